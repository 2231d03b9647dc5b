"""The paper recipe's transitions, and all that it draws at random. Draws are made on the host, for any device."""

from typing import NamedTuple

import numpy as np
import torch

from fastfb.data.transitions import Transitions
from fastfb.kernels.jit import Array
from fastfb.models.fb_networks import Features
from fastfb.training.settings import PaperSettings

# Constraint-aware latents embed their boxes with this many states of the batches.
BOX_SAMPLES = 1024
BOX_MULTIPLIERS = (0.03, 30.0)


class Draw(NamedTuple):
    """What one member needs for several updates."""

    rows: Array  # (3, updates, batch): the transitions, the other states u, and the goals
    noise: Array  # for the latents that are uniform on the sphere
    boxes: tuple[Array, ...]  # empty unless latents are constraint-aware


class Replay:
    """One member's transitions, on the device. Ended episodes stay where they ended, whatever the action."""

    def __init__(self, data: Transitions, features: Features, device: torch.device) -> None:
        ends = data.arrivals[data.terminated]
        if data.domain.finite:
            ends = np.unique(ends, axis=0)
        resting = np.repeat(ends, data.domain.actions, axis=0)
        self.domain, self.logged = data.domain, len(data.states)
        self.positions = np.concatenate([data.states, resting])
        self.states = features.code(self.positions).to(device)
        self.arrivals = features.code(np.concatenate([data.arrivals, resting])).to(device)
        actions = np.concatenate([data.actions, np.tile(np.arange(data.domain.actions), len(ends))])
        self.actions = torch.from_numpy(actions).to(device)
        self.cumulative = None
        if data.counts is not None:
            per_action = data.samples / len(np.unique(data.states, axis=0)) / data.domain.actions
            self.cumulative = np.cumsum(np.concatenate([data.counts, np.full(len(resting), per_action)]))

    def sample(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.typing.NDArray[np.int64]:
        if self.cumulative is None:
            return rng.integers(len(self.actions), size=shape)
        return np.searchsorted(self.cumulative, rng.random(shape) * self.cumulative[-1])

    def _boxes(self, rows: Array, count: int, rng: np.random.Generator) -> tuple[Array, ...]:
        """The states of `rows`, the boxes' centres and half sides, each (up to two axes, n), and the boxes' weights."""
        points, domain = self.positions[rows], self.domain
        reach = rng.uniform(0.05, 0.35, (count, domain.dims)) * np.subtract(domain.high, domain.low)
        centres = points[rng.integers(len(points), size=count)]
        axes = rng.permutation(domain.dims)[:2]
        multipliers = np.exp(rng.uniform(np.log(BOX_MULTIPLIERS[0]), np.log(BOX_MULTIPLIERS[1]), (count, 1)))
        # A point goal holds about one state in a hundred.
        parts = (points.T[axes], centres.T[axes], reach.T[axes], 100 * multipliers / len(points))
        return tuple(part.astype(np.float32) for part in parts)

    def draw(self, updates: int, settings: PaperSettings, rng: np.random.Generator) -> Draw:
        half = settings.batch // 2
        rows = self.sample((3, updates, settings.batch), rng)
        noise = rng.standard_normal((updates, settings.batch - half, settings.dim), np.float32)
        aware = settings.latents == "constraint-aware"
        return Draw(rows, noise, self._boxes(rows[1].ravel()[:BOX_SAMPLES], updates * half, rng) if aware else ())
