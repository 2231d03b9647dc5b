"""Policies. They hold all that they need to act, so they outlive their model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastfb.archive import Archive
from fastfb.domain import Domain, Lattice
from fastfb.errors import InputError
from fastfb.kernels.grid import greedy_actions
from fastfb.kernels.jit import Array


class Policy(ABC):
    domain: Domain

    @abstractmethod
    def act(self, states: Any) -> Array:
        """(n, dims) positions -> (n,) actions."""

    def reset(self, rows: Any = None) -> None:  # noqa: B027 (only a mixture has anything to forget)
        """Start new episodes in these rows of the batch (indices or a mask), or in all of them."""

    @property
    def components(self) -> list[tuple[float, Policy]]:
        """(weight, deterministic policy) pairs."""
        return [(1.0, self)]

    def store(self, archive: Archive, name: str) -> None:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class TablePolicy(Policy):
    """One action for each cell."""

    domain: Domain
    table: Array  # (cells,) int8

    def act(self, states: Any) -> Array:
        return self.table[self.domain.cell_numbers(self.domain.positions(states))].astype(np.int64)

    def store(self, archive: Archive, name: str) -> None:
        archive.arrays[f"{name}.table"] = self.table


@dataclass(frozen=True, eq=False)
class AnchorPolicy(Policy):
    """Greedy in action preferences that are interpolated between anchors."""

    domain: Domain
    lattice: Lattice
    preferences: Array  # (anchors, actions) float32

    def act(self, states: Any) -> Array:
        points = self.domain.positions(states)
        actions = np.empty(len(points), np.int64)
        greedy_actions(self.lattice.grid, self.preferences, points, actions)
        return actions

    def store(self, archive: Archive, name: str) -> None:
        archive.arrays[f"{name}.preferences"] = self.preferences.reshape(*self.lattice.shape[::-1], -1)


@dataclass(eq=False)
class Mixture(Policy):
    """Draws one deterministic policy per episode. Row i of a batch is one episode until `reset` says otherwise."""

    domain: Domain
    weighted: list[tuple[float, Policy]]
    rng: np.random.Generator = field(repr=False)
    _drawn: Array = field(default_factory=lambda: np.empty(0, np.int64), repr=False)

    @property
    def components(self) -> list[tuple[float, Policy]]:
        return list(self.weighted)

    def _draw(self, count: int) -> Array:
        return self.rng.choice(len(self.weighted), count, p=[weight for weight, _ in self.weighted])

    def reset(self, rows: Any = None) -> None:
        if rows is None or not len(self._drawn):
            self._drawn = self._drawn[:0]
        else:
            self._drawn[rows] = self._draw(np.size(self._drawn[rows])).reshape(np.shape(self._drawn[rows]))

    def act(self, states: Any) -> Array:
        points = self.domain.positions(states)
        if not len(self._drawn):
            self._drawn = self._draw(len(points))
        if len(points) != len(self._drawn):
            raise InputError(
                f"this mixture is following {len(self._drawn)} episodes, one per row, but got {len(points)} states; "
                "keep finished rows in the batch, or call policy.reset() to start new episodes"
            )
        actions = np.empty(len(points), np.int64)
        for index in np.unique(self._drawn):
            rows = self._drawn == index
            actions[rows] = self.weighted[index][1].act(points[rows])
        return actions


def mix(weighted: list[tuple[float, Policy]], seed: int) -> Policy:
    first = weighted[0][1]
    return first if len(weighted) == 1 else Mixture(first.domain, weighted, np.random.default_rng(seed))


def restore_policy(archive: Archive, name: str, domain: Domain) -> Policy:
    if domain.finite:
        return TablePolicy(domain, archive.array(f"{name}.table", np.int8, domain.cells.size, below=domain.actions))
    if f"{name}.latents" in archive.arrays:
        from fastfb.models.neural_policy import NeuralPolicy  # it brings torch

        return NeuralPolicy.restore(archive, name, domain)
    preferences = archive.array(f"{name}.preferences", np.float32, *[None] * domain.dims, domain.actions)
    return AnchorPolicy(domain, domain.lattice(preferences.shape[-2::-1]), preferences.reshape(-1, domain.actions))
