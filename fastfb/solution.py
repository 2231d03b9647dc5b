"""The result of a solve."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastfb.archive import Archive, open_archive
from fastfb.domain import Domain
from fastfb.files import PathLike
from fastfb.kernels.jit import Array
from fastfb.policies import Policy, mix, restore_policy
from fastfb.tasks.storage import restore_task, store_task
from fastfb.tasks.task import Task

FACTS = (
    "reason",
    "method",
    "engine",
    "zero_shot",
    "multiplier",
    "predicted_reward",
    "predicted_cost",
    "predicted_success",
    "predicted_violation",
    "predicted_uncovered",
    "measurements",
    "requirements",
    "objective",
    "samples",
    "status",
    "seed",
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Solution:
    """A policy with its verdict. Forecasts are means over the starts, and use `task.discount` where discounted."""

    task: Task = field(repr=False)
    policy: Policy = field(repr=False)
    status: str  # "met", "infeasible", or "not found" if the method missed without proving that nothing can succeed
    reason: str  # why the task was not met; empty if it was
    method: str
    engine: str  # what made the policies: the network, planning, or both
    zero_shot: bool  # false if the method used the simulator or its true dynamics
    multiplier: float
    predicted_reward: float
    predicted_cost: float
    predicted_success: float | None  # None if there is no goal, or the method has no forecast of it
    predicted_violation: float | None
    predicted_uncovered: float | None  # the chance of needing a state or action that the data do not cover
    cut_off: Array = field(repr=False)  # (k, dims) starts from which the policy does not reach the goal
    measurements: dict[str, Any] = field(default_factory=dict, repr=False)  # forecast long-run values, by name
    requirements: dict[str, bool] = field(default_factory=dict)  # whether each is met
    objective: str | None = None  # the measurement that was maximized
    samples: int = 0  # simulator steps that the solve took
    seed: int = field(repr=False)
    seconds: float = field(default=0.0, repr=False)  # that the solve took; not stored
    history: Array | None = field(default=None, repr=False)  # sampling methods: rows of samples, then measurements

    @property
    def feasible(self) -> bool:
        """The requirements hold, and any goal is reached from every start within the budget."""
        return self.status == "met"

    @property
    def mixture(self) -> list[tuple[float, Policy]]:
        """(weight, deterministic policy) pairs. An episode follows one of them throughout."""
        return self.policy.components

    def facts(self) -> dict[str, Any]:
        """The verdict and forecasts, as JSON values."""
        facts = {"feasible": self.feasible} | {name: getattr(self, name) for name in FACTS}
        return facts | {"weights": [weight for weight, _ in self.mixture]}

    def save(self, path: PathLike) -> None:
        archive = Archive({"solution": self.facts()}, {"cut_off": self.cut_off})
        if self.history is not None:
            archive.arrays["history"] = self.history
        self.task.domain.store(archive)
        store_task(self.task, archive)
        for index, (_, policy) in enumerate(self.mixture):
            policy.store(archive, f"policy.{index}")
        archive.save(path, "solution")


def load_solution(path: PathLike) -> Solution:
    """Open a solution that `Solution.save` or `fastfb solve --out` wrote. It needs no model."""
    with open_archive(path, "solution") as archive:
        domain, facts = Domain.restore(archive), dict(archive.facts["solution"])
        weights = facts.pop("weights")
        del facts["feasible"]
        if min(weights) < 0 or not np.isclose(sum(weights), 1):
            raise ValueError("the weights of its policies do not sum to 1")
        weighted = [(weight, restore_policy(archive, f"policy.{i}", domain)) for i, weight in enumerate(weights)]
        return Solution(
            task=restore_task(archive, domain),
            policy=mix(weighted, facts["seed"]),
            cut_off=archive.array("cut_off", np.float64, None, domain.dims),
            history=archive.arrays.get("history"),
            **facts,
        )
