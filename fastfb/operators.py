"""Transition probabilities between anchors: a finite world's true ones, or a model's summary of its data."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastfb.archive import Archive
from fastfb.domain import Lattice
from fastfb.kernels import bellman
from fastfb.kernels.dynamics import Rows
from fastfb.kernels.jit import Array


def offsets_of(counts: Array) -> Array:
    """Where each run begins when runs of these lengths lie end to end, and where the last ends."""
    begin = np.zeros(len(counts) + 1, np.uint32)
    np.cumsum(counts, out=begin[1:])
    return begin


@dataclass(frozen=True, eq=False)
class Operator:
    lattice: Lattice
    rows: Rows
    terminal: Array  # (anchors,) chance that arriving here ends the episode

    @classmethod
    def from_entries(
        cls, lattice: Lattice, actions: int, rows: Array, successors: Array, weights: Array, terminal: Array
    ) -> Operator:
        """Merge weighted (row, successor) pairs and normalise each row."""
        keys, pair = np.unique(rows.astype(np.int64) * lattice.size + successors, return_inverse=True)
        weights = np.bincount(pair, weights)
        rows, successors = np.divmod(keys[weights > 0], lattice.size)
        weights = weights[weights > 0]
        begin = offsets_of(np.bincount(rows, minlength=lattice.size * actions))
        probabilities = weights / np.bincount(rows, weights)[rows]
        return cls(lattice, Rows(begin, successors.astype(np.uint32), probabilities, actions), terminal)

    @cached_property
    def _lengths(self) -> Array:
        return np.diff(self.rows.begin)

    @cached_property
    def entry_rows(self) -> Array:
        """The row of each entry."""
        return np.repeat(np.arange(len(self._lengths)), self._lengths)

    @cached_property
    def known(self) -> Array:
        """(anchors, actions): whether the outcome of an action is known."""
        return (self._lengths > 0).reshape(self.lattice.size, -1)

    @cached_property
    def _any_known(self) -> Array:
        return np.diff(self.rows.begin[:: self.rows.actions]) > 0

    @cached_property
    def blind(self) -> Array:
        """Anchors where episodes go on, but no action is known."""
        return ~self._any_known & (self.terminal < 0.5)

    @cached_property
    def met(self) -> Array:
        """Anchors that the data come to."""
        return (np.bincount(self.rows.successor, minlength=self.lattice.size) > 0) | ~self.blind

    @cached_property
    def _going_on(self) -> Array:
        return self.met & (self.terminal < 0.5)

    @cached_property
    def gaps(self) -> int:
        """How many actions are unknown at anchors that the data come to, and where episodes go on."""
        return int(np.count_nonzero(~self.known & self._going_on[:, None]))

    @property
    def coverage(self) -> dict[str, float]:
        pairs = int(self._going_on.sum()) * self.rows.actions
        states = {"states": int(self.met.sum()), "states_in_range": self.lattice.size}
        return states | {"unseen_pairs": self.gaps, "pairs_seen": 1 - self.gaps / max(pairs, 1)}

    @cached_property
    def live_states(self) -> int:
        return int(self._any_known.sum())

    @cached_property
    def deterministic(self) -> bool:
        return bool(self._lengths.max() <= 1 and np.isin(self.terminal, (0, 1)).all())

    @cached_property
    def _staying(self) -> Array:
        """(anchors, actions) chances of staying put; -1 for an unknown action."""
        loops = self.entry_rows // self.rows.actions == self.rows.successor
        staying = np.where(self.known, 0.0, -1.0)
        staying.ravel()[self.entry_rows[loops]] = self.rows.probability[loops]
        return staying

    @cached_property
    def idle(self) -> Array:
        """The policy that is likeliest to stay put. The last action, which is stay in a grid, wins ties."""
        return (self.rows.actions - 1 - self._staying[:, ::-1].argmax(axis=1)).astype(np.int8)

    @cached_property
    def can_wait(self) -> Array:
        """Anchors where `idle` surely stays put."""
        return self._staying.max(axis=1) == 1.0

    @cached_property
    def sources(self) -> tuple[Array, Array]:
        """For each anchor, the other anchors that lead to it: offsets, then the anchors."""
        begin = np.zeros(self.lattice.size + 1, np.uint32)
        sources = np.empty(len(self.rows.successor), np.int32)
        bellman.list_sources(self.rows, begin, sources)
        return begin, sources[: begin[-1]]

    def best_known(self, preferences: Array) -> Array:
        """The preferred action at each anchor, among those whose outcome is known."""
        return np.where(self.known, preferences, -np.inf).argmax(axis=1).astype(np.int8)

    def expected_next(self, values: Array) -> Array:
        """(anchors, actions) expectations of `values` after one step."""
        expected = np.empty(len(self._lengths))
        bellman.expected_next(self.rows, values, expected)
        return expected.reshape(self.lattice.size, -1)

    def store(self, archive: Archive) -> None:
        for name in ("begin", "successor", "probability"):
            archive.arrays[f"operator.{name}"] = getattr(self.rows, name)
        archive.arrays["operator.terminal"] = self.terminal

    @classmethod
    def restore(cls, archive: Archive, lattice: Lattice, actions: int) -> Operator:
        successor = archive.array("operator.successor", np.uint32, None, below=lattice.size)
        probability = archive.array("operator.probability", np.float64, len(successor), below=1 + 1e-9)
        begin = archive.offsets("operator.begin", lattice.size * actions, len(successor))
        terminal = archive.array("operator.terminal", np.float64, lattice.size, below=1 + 1e-9)
        operator = cls(lattice, Rows(begin, successor, probability, actions), terminal)
        if np.abs(np.bincount(operator.entry_rows, probability)[operator.entry_rows] - 1).max() > 1e-6:
            raise ValueError("its transition probabilities do not sum to 1")
        return operator
