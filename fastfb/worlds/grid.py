"""Worlds of cells, with walls, holes and slips."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastfb.archive import Archive
from fastfb.data.transitions import Transitions
from fastfb.domain import Domain
from fastfb.kernels.dynamics import step_finite
from fastfb.kernels.jit import Array
from fastfb.operators import Operator
from fastfb.rollouts import Rollouts, Trial, roll_out
from fastfb.worlds.base import MOVES, World


@dataclass(frozen=True, eq=False)
class GridWorld(World):
    """A move into a wall or the border stays put."""

    domain: Domain
    terminal: Array  # (cells,) bool
    outcomes: Array  # (actions, 5): the chance that each action makes each of the five moves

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

    def step_cells(self, cells: Array, actions: Array, draws: Array) -> Array:
        arrivals = np.empty(len(cells), np.int64)
        step_finite(self.operator.rows, cells, actions, draws, arrivals)
        return arrivals

    def collect(self, rng: np.random.Generator) -> Transitions:
        """Every action from every state where episodes go on."""
        live = np.flatnonzero(np.asarray(self.domain.free) & ~self.terminal)
        cells, actions = np.repeat(live, self.domain.actions), np.tile(np.arange(self.domain.actions), len(live))
        arrivals = self.step_cells(cells, actions, rng.random(len(cells)))
        points = self.domain.cells.points
        return Transitions(self.domain, points[cells], actions, points[arrivals], self.terminal[arrivals])

    def roll_out(self, trials: Sequence[Trial], rng: np.random.Generator, *, record: bool = False) -> list[Rollouts]:
        return roll_out(self.operator, trials, rng, record=record)

    def true_dynamics(self) -> tuple[Operator, None]:
        return self.operator, None

    def store(self, archive: Archive) -> None:
        archive.facts["world"] = {"kind": "grid"}
        archive.arrays |= {"world.terminal": self.terminal, "world.outcomes": self.outcomes}

    @classmethod
    def restore(cls, archive: Archive, domain: Domain) -> "GridWorld":
        outcomes = archive.array("world.outcomes", np.float64, domain.actions, len(MOVES), below=1 + 1e-9)
        if not (domain.finite and domain.low == (0, 0) and np.allclose(outcomes.sum(axis=1), 1)):
            raise ValueError("its world is not a valid grid")
        return cls(domain, archive.array("world.terminal", np.bool_, domain.cells.size), outcomes)


def discrete_world() -> GridWorld:
    domain = Domain(
        "discrete", (0.0, 0.0), (9.0, 9.0), actions=5, horizon=100, free=np.ones(100, np.bool_), compass=True
    )
    return GridWorld(domain, np.zeros(100, np.bool_), np.eye(5))
