"""One step of a finite or a continuous world."""

from typing import NamedTuple

import numpy as np

from fastfb.kernels.grid import Grid, corner, nearest
from fastfb.kernels.jit import Array, helper, kernel
from fastfb.kernels.noise import normal_pair, stream, uniform


class Rows(NamedTuple):
    """Sparse transition probabilities. Row `state * actions + action` is empty if that action is unknown."""

    begin: Array  # (states * actions + 1,) uint32
    successor: Array  # (entries,) uint32
    probability: Array  # (entries,) float64
    actions: int


class Motion(NamedTuple):
    """Continuous dynamics: next = clip(state + drift + disturbance).

    With one anchor in `drift`, the drift is the same everywhere and the disturbance is Gaussian.
    Otherwise the drift is interpolated and the disturbance is one that was recorded at the nearest anchor.
    """

    grid: Grid
    drift: Array  # (anchors, actions, dims) float64
    deviation: float
    recorded_begin: Array  # (anchors * actions + 1,) uint32
    recorded: Array  # (entries, dims) float32
    terminal: Array  # (anchors,) bool


@helper
def pick_successor(rows: Rows, row: int, draw: float) -> int:
    entry = np.int64(rows.begin[row])
    last = np.int64(rows.begin[row + 1]) - 1
    while entry < last:
        draw -= rows.probability[entry]
        if draw < 0.0:
            break
        entry += 1
    return np.int64(rows.successor[entry])  # type: ignore[return-value]


@helper
def interpolate_drift(grid: Grid, drift: Array, point: Array, action: int, step: Array) -> None:
    for axis in range(len(grid.shape)):
        total = 0.0
        for which in range(1 << len(grid.shape)):
            anchor, weight = corner(grid, point, which)
            total += weight * drift[anchor, action, axis]
        step[axis] = total


@helper
def move(motion: Motion, point: Array, action: int, counter: np.uint64, step: Array) -> tuple[bool, np.uint64]:
    """Advance `point` in place, using `step` as scratch. Returns whether the move is known, and the next counter."""
    grid = motion.grid
    dims = len(grid.shape)
    if len(motion.drift) == 1:
        for axis in range(0, dims, 2):
            first, second, counter = normal_pair(counter)
            step[axis] = motion.drift[0, action, axis] + motion.deviation * first
            if axis + 1 < dims:
                step[axis + 1] = motion.drift[0, action, axis + 1] + motion.deviation * second
    else:
        row = nearest(grid, point) * motion.drift.shape[1] + action
        begin = np.int64(motion.recorded_begin[row])
        count = np.int64(motion.recorded_begin[row + 1]) - begin
        if count == 0:
            return False, counter
        draw, counter = uniform(counter)
        interpolate_drift(grid, motion.drift, point, action, step)
        for axis in range(dims):
            step[axis] += motion.recorded[begin + int(draw * count), axis]
    for axis in range(dims):
        point[axis] = min(max(point[axis] + step[axis], grid.low[axis]), grid.high[axis])
    return True, counter


@kernel
def step_continuous(motion: Motion, points: Array, actions: Array, seed: int) -> None:
    """Advance every point in place."""
    step = np.empty(points.shape[1])
    for row in range(len(points)):
        move(motion, points[row], actions[row], stream(seed, row), step)
