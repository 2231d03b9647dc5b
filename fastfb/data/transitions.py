"""The one form in which training sees data."""

import hashlib
from dataclasses import dataclass

from fastfb.domain import Domain
from fastfb.kernels.jit import Array


@dataclass(frozen=True, eq=False)
class Transitions:
    domain: Domain
    states: Array  # (n, dims) float64
    actions: Array  # (n,) int64
    arrivals: Array  # (n, dims) float64
    terminated: Array  # (n,) bool: the episode ended for good on arrival, rather than being cut short
    counts: Array | None = None  # (n,) how often each row occurred, if repeats were merged
    anchors: tuple[int, ...] | None = None  # per axis; None if there are too many axes for anchors
    smooth: tuple[int, ...] = ()  # the axes on which a model may put anchors between those
    unseen_ends: tuple[Array, Array] | None = None  # states and actions that ended an episode nobody knows where

    @property
    def samples(self) -> int:
        return len(self.actions) if self.counts is None else int(self.counts.sum())

    @property
    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for array in (self.states, self.actions, self.arrivals, self.terminated, self.counts):
            digest.update(b"" if array is None else array.tobytes())
        return digest.hexdigest()[:12]
