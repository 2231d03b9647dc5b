"""The noisy unit square of the zero-shot paper."""

from collections.abc import Sequence
from functools import cached_property
from statistics import NormalDist

import numpy as np

from fastfb.archive import Archive
from fastfb.data.summary import Dynamics, project
from fastfb.data.transitions import Transitions
from fastfb.domain import Domain
from fastfb.kernels.dynamics import Motion, step_continuous
from fastfb.kernels.jit import Array
from fastfb.operators import Operator, offsets_of
from fastfb.rollouts import Rollouts, Trial, roll_out
from fastfb.seeds import draw_seed
from fastfb.worlds.base import MOVES, KernelWorld

STEP, NOISE = 0.1, 0.01
# Appendix B: a replay buffer of random-policy episodes that start away from the border.
TRANSITIONS, START_BORDER = 1_000_000, 0.15
ANCHORS = (21, 21)
EXACT_ANCHORS, EXACT_QUANTILES = (41, 41), 8


class ContinuousWorld(KernelWorld):
    gets_network = True
    domain = Domain(
        "continuous", (0.0, 0.0), (1.0, 1.0), actions=5, horizon=100, goal_radius=(0.05, 0.05), compass=True
    )
    motion = Motion(
        domain.lattice((2, 2)).grid,
        STEP * MOVES[None],
        NOISE,
        np.empty(0, np.uint32),
        np.empty((0, 2), np.float32),
        np.empty(0, np.bool_),
    )

    def step(self, points: Array, actions: Array, rng: np.random.Generator) -> Array:
        arrivals = points.copy()
        step_continuous(self.motion, arrivals, actions, draw_seed(rng))
        return arrivals

    def collect(self, rng: np.random.Generator, samples: int | None = None) -> Transitions:
        horizon = self.domain.horizon
        episodes = -(-(samples or TRANSITIONS) // horizon)
        actions = rng.integers(self.domain.actions, size=(horizon, episodes))
        visits = np.empty((horizon + 1, episodes, 2))
        visits[0] = rng.uniform(START_BORDER, 1 - START_BORDER, (episodes, 2))
        for time in range(horizon):
            visits[time + 1] = self.step(visits[time], actions[time], rng)
        states, arrivals = visits[:-1].reshape(-1, 2), visits[1:].reshape(-1, 2)
        return Transitions(
            self.domain, states, actions.ravel(), arrivals, np.zeros(actions.size, np.bool_), anchors=ANCHORS
        )

    def roll_out(self, trials: Sequence[Trial], rng: np.random.Generator, *, record: bool = False) -> list[Rollouts]:
        return roll_out(self.motion, trials, rng, record=record)

    @cached_property
    def _operator(self) -> Operator:
        """The true step from each anchor of a fine lattice, with the noise taken at evenly spaced quantiles."""
        lattice = self.domain.lattice(EXACT_ANCHORS)
        levels = [NormalDist(0, NOISE).inv_cdf((rank + 0.5) / EXACT_QUANTILES) for rank in range(EXACT_QUANTILES)]
        noise = np.array([(x, y) for x in levels for y in levels], np.float32)
        rows = lattice.size * self.domain.actions
        begin = offsets_of(np.full(rows, len(noise)))
        return project(lattice, self.motion.drift, begin, np.tile(noise, (rows, 1)), np.zeros(lattice.size))

    def true_dynamics(self) -> Dynamics:
        return Dynamics(self._operator, self.motion)

    def store(self, archive: Archive) -> None:
        archive.facts["world"] = {"kind": "continuous"}
