"""All that a solver sees of a model: the policy of z = z_r - multiplier * z_c for one task, and its forecast."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fastfb.kernels.jit import Array
from fastfb.policies import Policy
from fastfb.tasks.task import Task

# A policy may take a risk when safe success is at least this likely, relative to violation.
WORTHWHILE_ODDS = 0.05


@dataclass(frozen=True)
class Forecast:
    """Each field has one entry per start. Reward and cost are discounted; the rest are chances within the horizon."""

    reward: Array
    cost: Array
    success: Array
    violation: Array
    safe_success: Array
    left_data: Array  # of reaching a state or action that the data do not cover, which counts as a violation


@dataclass(frozen=True)
class Attempt:
    multiplier: float
    policy: Policy
    forecast: Forecast

    @property
    def reward(self) -> float:
        return mean(self.forecast.reward)

    @property
    def cost(self) -> float:
        return mean(self.forecast.cost)

    @property
    def merit(self) -> float:
        """Ranks attempts that miss a zero budget."""
        return mean(self.forecast.safe_success) - WORTHWHILE_ODDS * mean(self.forecast.violation)


def mean(values: Array) -> float:
    """Several times quicker than `values.mean()` on the short arrays of a solve."""
    return float(np.add.reduce(values)) / len(values)


class Problem(ABC):
    task: Task
    starts: Array  # (starts, dims)
    engine: str  # what makes the policies, for reports
    optimal: bool = False  # whether `respond` is optimal for the model, so that a failure says the task is impossible
    calibrated: bool = True  # whether forecasts of success and violation are chances, rather than stand-ins
    caution: float = 0.0  # extra weight on violations, where they come from errors rather than from noise
    gaps: int = 0  # pairs of state and action that the model can come to but has not seen
    tolerance: float = 0.0  # forecast chances of failing that count as none

    @abstractmethod
    def respond(self, multipliers: Sequence[float]) -> Iterator[Attempt]:
        """The policy of each multiplier, lazily."""

    @abstractmethod
    def safest(self) -> Attempt:
        """The answer to a zero budget: safe at the least multiplier, or else the attempt with the most merit."""

    def persistent(self) -> Attempt | None:
        """A policy that reaches the goal wherever that is possible at all, at little cost, if the model has one."""
        return None

    def start_costs(self, multipliers: Sequence[float]) -> Array:
        """(multipliers, starts) forecast costs, never negative."""
        return np.array([attempt.forecast.cost for attempt in self.respond(multipliers)])

    def stranded(self, attempt: Attempt) -> Array:
        """Which starts the attempt gives up on."""
        return attempt.forecast.success <= 0.5

    def within_budget(self, cost: float, violation: float) -> bool:
        # A zero budget is judged undiscounted: a violation far in the future costs next to nothing.
        return violation <= self.tolerance or (self.task.budget > 0 and cost <= self.task.budget * (1 + 1e-9))

    def first_safe(self, attempts: Iterable[Attempt]) -> Attempt:
        """The first attempt that is safe and arrives from every start, or else the first with the most merit."""
        tried = []
        for attempt in attempts:
            if mean(attempt.forecast.violation) <= 1e-9 and mean(self.stranded(attempt)) <= self.tolerance / 2:
                return attempt
            tried.append(attempt)
        return max(tried, key=lambda attempt: round(attempt.merit - self.caution * mean(attempt.forecast.violation), 6))
