"""Worlds of cells, with walls, holes and slips."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fastfb.archive import Archive
from fastfb.data.summary import Dynamics
from fastfb.data.transitions import Transitions
from fastfb.domain import Domain
from fastfb.errors import InputError
from fastfb.kernels.jit import Array
from fastfb.operators import Operator
from fastfb.rollouts import Rollouts, Trial, roll_out
from fastfb.worlds.base import MOVES, KernelWorld


@dataclass(frozen=True, eq=False)
class GridWorld(KernelWorld):
    """A move into a wall or the border stays put."""

    domain: Domain
    outcomes: Array  # (actions, 5): the chance that each action makes each of the five moves
    draws: int = 1  # per state and action, when data are collected
    gets_network: bool = False

    @property
    def terminal(self) -> Array:
        return np.asarray(self.domain.ends)

    @cached_property
    def operator(self) -> Operator:
        lattice, free = self.domain.cells, np.asarray(self.domain.free)
        cells = np.flatnonzero(free)
        width, height = lattice.shape
        y, x = np.divmod(cells[:, None], width)
        arrivals = np.clip(x + MOVES[:, 0], 0, width - 1) + width * np.clip(y + MOVES[:, 1], 0, height - 1)
        arrivals = np.where(free[arrivals] & ~self.terminal[cells, None], arrivals, cells[:, None])
        actions, moves = np.nonzero(self.outcomes)
        rows = cells[:, None] * self.domain.actions + actions
        chances = np.tile(self.outcomes[actions, moves], len(cells))
        terminal = self.terminal.astype(np.float64)
        return Operator.from_entries(
            lattice, self.domain.actions, rows.ravel(), arrivals[:, moves].ravel(), chances, terminal
        )

    def collect(self, rng: np.random.Generator, samples: int | None = None) -> Transitions:
        """Every action from every state where episodes go on, `draws` times, with evenly spaced random numbers.

        Each outcome owns an interval of those numbers, so its count follows without stepping once for each.
        """
        if samples is not None:
            raise InputError("a grid's data cover every state and action, so it takes no number of samples")
        operator, points = self.operator, self.domain.cells.points
        rows, probabilities = operator.entry_rows, operator.rows.probability
        running = np.cumsum(probabilities)
        upper = running - (running - probabilities)[operator.rows.begin[rows]]
        counts = np.rint(upper * self.draws) - np.rint((upper - probabilities) * self.draws)
        cells, actions = np.divmod(rows, self.domain.actions)
        kept = (counts > 0) & ~self.terminal[cells]
        arrivals = operator.rows.successor[kept]
        repeats = counts[kept] if self.draws > 1 else None
        return Transitions(
            self.domain, points[cells[kept]], actions[kept], points[arrivals], self.terminal[arrivals], repeats
        )

    def roll_out(self, trials: Sequence[Trial], rng: np.random.Generator, *, record: bool = False) -> list[Rollouts]:
        return roll_out(self.operator, trials, rng, record=record)

    def adopt(self, domain: Domain) -> Domain:
        if (np.asarray(super().adopt(domain).free) & ~np.asarray(self.domain.free)).any():
            raise InputError(f"the model knows cells that are walls in the world {self.domain.name}")
        return domain

    def true_dynamics(self) -> Dynamics:
        return Dynamics(self.operator, None)

    def store(self, archive: Archive) -> None:
        archive.facts["world"] = {"kind": "grid", "draws": self.draws}
        archive.arrays["world.cells"] = np.array([self.domain.free, self.terminal])
        archive.arrays["world.outcomes"] = self.outcomes

    @classmethod
    def restore(cls, archive: Archive, domain: Domain) -> GridWorld:
        outcomes = archive.array("world.outcomes", np.float64, domain.actions, len(MOVES), below=1 + 1e-9)
        free, ends = archive.array("world.cells", np.bool_, 2, domain.cells.size)
        if not domain.finite or domain.low != (0, 0) or not np.allclose(outcomes.sum(axis=1), 1):
            raise ValueError("its world is not a valid grid")
        return cls(replace(domain, free=free, ends=ends), outcomes, archive.facts["world"]["draws"])


def grid_domain(name: str, free: Array, ends: Array, **more: Any) -> Domain:
    """From pictures indexed [y, x]."""
    height, width = free.shape
    return Domain(
        name, (0.0, 0.0), (width - 1.0, height - 1.0), free=free.ravel(), ends=ends.ravel(), compass=True, **more
    )


def discrete_world() -> GridWorld:
    free = np.ones((10, 10), np.bool_)
    return GridWorld(grid_domain("discrete", free, ~free, actions=5, horizon=100), np.eye(5), gets_network=True)
