"""A simulator. Zero-shot solvers are never handed one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from fastfb.archive import Archive
from fastfb.data.summary import Dynamics
from fastfb.data.transitions import Transitions
from fastfb.domain import Domain
from fastfb.rollouts import Rollouts, Trial

# Left, down, right, up, stay; y grows downward.
MOVES = np.array([(-1, 0), (0, 1), (1, 0), (0, -1), (0, 0)])


class World(ABC):
    domain: Domain

    @abstractmethod
    def collect(self, rng: np.random.Generator) -> Transitions:
        """Reward-free training data."""

    @abstractmethod
    def roll_out(self, trials: Sequence[Trial], rng: np.random.Generator, *, record: bool = False) -> list[Rollouts]:
        """Run real episodes."""

    @abstractmethod
    def true_dynamics(self) -> Dynamics:
        """What the `exact` method plans on."""

    @abstractmethod
    def store(self, archive: Archive) -> None:
        """Record how to rebuild this world."""
