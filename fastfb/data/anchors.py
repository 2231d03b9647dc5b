"""How fine a grid of anchors continuous data can fill."""

import numpy as np

from fastfb.domain import Domain
from fastfb.kernels.jit import Array

MAX_DIMS = 4
SAMPLES_PER_ROW, MAX_PER_AXIS, MAX_CHOSEN_ANCHORS = 24, 256, 65536
INSPECTED = 100_000


def _levels(values: Array, low: float, high: float) -> int | None:
    """The number of evenly spaced values from `low` to `high` on which an axis lies, if it does."""
    distinct = np.unique(((values - low) / (high - low)).round(5))
    if not 1 < len(distinct) <= min(MAX_PER_AXIS, len(values) / 4):
        return 2 if len(distinct) == 1 else None
    gaps = round(1 / np.diff(distinct).min())
    return gaps + 1 if gaps < MAX_PER_AXIS and np.abs(distinct * gaps - np.rint(distinct * gaps)).max() < 0.01 else None


def choose_anchors(domain: Domain, states: Array) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The anchors per axis, and the smooth axes.

    An axis of evenly spaced values gets exactly those. A smooth one gets as many as the data can fill where they go.
    """
    sample = (
        states[np.random.default_rng(0).integers(len(states), size=INSPECTED)] if len(states) > INSPECTED else states
    )
    levels = [_levels(*axis) for axis in zip(sample.T, domain.low, domain.high, strict=True)]
    if np.prod([count or 2 for count in levels]) > MAX_CHOSEN_ANCHORS:
        levels = [None] * domain.dims
    affordable = len(states) / (domain.actions * SAMPLES_PER_ROW)
    low, high = 2, MAX_PER_AXIS
    while low < high:
        middle = (low + high + 1) // 2
        picture = tuple(count or middle for count in levels[::-1])
        fits = np.prod(picture) <= MAX_CHOSEN_ANCHORS
        if (
            fits
            and np.count_nonzero(np.bincount(np.ravel_multi_index(domain.tiles(sample, picture), picture)))
            <= affordable
        ):
            low = middle
        else:
            high = middle - 1
    return tuple(count or low for count in levels), tuple(axis for axis, count in enumerate(levels) if not count)


def refine(anchors: tuple[int, ...], smooth: tuple[int, ...], total: int) -> tuple[int, ...]:
    """More anchors on the smooth axes, up to `total` in all."""
    room = total / np.prod([count for axis, count in enumerate(anchors) if axis not in smooth])
    per_axis = min(int(room ** (1 / max(len(smooth), 1)) + 1e-9), MAX_PER_AXIS)
    return tuple(max(count, per_axis) if axis in smooth else count for axis, count in enumerate(anchors))
