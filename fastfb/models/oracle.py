"""All that a solver of requirements sees of a model: planning for, and estimating, a vector of measurements."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastfb.kernels.jit import Array
from fastfb.models.problem import Forecast
from fastfb.policies import Policy
from fastfb.tasks.task import Task


@dataclass(frozen=True, eq=False)
class Column:
    """A deterministic policy and its long-run measurements."""

    policy: Policy
    values: Array
    uncovered: float = 0.0  # the discounted chance of leaving the data
    forecast: Forecast | None = None  # of reaching the goal, if that came for free


class Oracle(ABC):
    """The vector holds every measurement of the task, end to end."""

    engine: str
    optimal: bool = False  # whether every response so far was a best one, so that a miss proves infeasibility
    tolerance: float = 1e-6  # distance from a requirement that counts as meeting it
    samples: int = 0  # simulator steps taken

    def __init__(self, task: Task) -> None:
        self.task, self.places = task, task.places
        self.size = sum(map(len, self.places.values()))
        self.columns: list[Column] = []  # every distinct response

    def coordinates(self, names: Sequence[str]) -> Array:
        return np.concatenate([np.empty(0, np.int64), *(self.places[name] for name in names)])

    def weights(self, coordinates: Array, amounts: Any = 1.0) -> Array:
        """A whole vector of weights from some coordinates, which may repeat."""
        return np.bincount(coordinates, amounts * np.ones(len(coordinates)), self.size)

    @abstractmethod
    def respond(self, weights: Array, enough: float = np.inf) -> Column:
        """The policy with the most `weights . values`. An oracle that has to learn may stop at `enough`."""
