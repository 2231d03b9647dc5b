"""A simulator. Zero-shot solvers are never handed one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from fastfb.archive import Archive
from fastfb.data.summary import Dynamics
from fastfb.data.transitions import Transitions
from fastfb.domain import Domain
from fastfb.errors import InputError
from fastfb.rollouts import Rollouts, Trial

# Left, down, right, up, stay; y grows downward.
MOVES = np.array([(-1, 0), (0, 1), (1, 0), (0, -1), (0, 0)])


class World(ABC):
    readable: ClassVar[bool] = False  # whether it has `true_dynamics`, and rolls out in the kernels
    gets_network: bool = False  # by default; elsewhere the fast recipe only plans, which measures faster

    @property
    def continuous_dims(self) -> int:
        """How many continuous dimensions its states have, where that is worth knowing before data are collected."""
        return 0

    @abstractmethod
    def collect(self, rng: np.random.Generator, samples: int | None = None) -> Transitions:
        """Reward-free training data."""

    @abstractmethod
    def roll_out(self, trials: Sequence[Trial], rng: np.random.Generator, *, record: bool = False) -> list[Rollouts]:
        """Run real episodes."""

    @abstractmethod
    def true_dynamics(self) -> Dynamics:
        """What the `exact` method plans on."""

    @abstractmethod
    def adopt(self, domain: Domain) -> Domain:
        """Check that a model of this domain can act here, and give the domain that it then has."""

    @abstractmethod
    def store(self, archive: Archive) -> None:
        """Record how to rebuild this world."""


class KernelWorld(World):
    readable = True
    domain: Domain

    def adopt(self, domain: Domain) -> Domain:
        ours, theirs = (
            f"{d.actions} actions and {'cells' if d.finite else 'states'} {d.extent}" for d in (self.domain, domain)
        )
        if ours != theirs:
            raise InputError(f"the model has {theirs}, but the world {self.domain.name} has {ours}")
        return domain
