"""Multilinear interpolation on a regular grid of anchors."""

from typing import NamedTuple

import numpy as np

from fastfb.kernels.jit import Array, helper, kernel


class Grid(NamedTuple):
    """Anchors are numbered with the first axis fastest. Tuples let the compiler unroll loops over axes."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    density: tuple[float, ...]  # anchor spacings per unit of length
    shape: tuple[int, ...]  # at least 2 on each axis


@helper
def corner(grid: Grid, point: Array, which: int) -> tuple[int, float]:
    """One of the 2^dims anchors around a point, and the height of its hat there."""
    anchor, stride, weight = 0, 1, 1.0
    for axis in range(len(grid.shape)):
        place = min(max((point[axis] - grid.low[axis]) * grid.density[axis], 0.0), grid.shape[axis] - 1.0)
        below = min(int(place), grid.shape[axis] - 2)
        above = (which >> axis) & 1
        weight *= place - below if above else 1.0 - (place - below)
        anchor += (below + above) * stride
        stride *= grid.shape[axis]
    return anchor, weight


@helper
def nearest(grid: Grid, point: Array) -> int:
    anchor, stride = 0, 1
    for axis in range(len(grid.shape)):
        place = min(max((point[axis] - grid.low[axis]) * grid.density[axis], 0.0), grid.shape[axis] - 1.0)
        anchor += int(place + 0.5) * stride
        stride *= grid.shape[axis]
    return anchor


@helper
def greedy_action(grid: Grid, preferences: Array, point: Array) -> int:
    """The action whose interpolated preference is largest; `preferences` is (anchors, actions)."""
    best, chosen = -np.inf, 0
    for action in range(preferences.shape[1]):
        preference = 0.0
        for which in range(1 << len(grid.shape)):
            anchor, weight = corner(grid, point, which)
            preference += weight * preferences[np.uint64(anchor), action]
        chosen = action if preference > best else chosen
        best = preference if preference > best else best
    return chosen


@kernel
def greedy_actions(grid: Grid, preferences: Array, points: Array, actions: Array) -> None:
    for row in range(len(points)):
        actions[row] = greedy_action(grid, preferences, points[row])


@kernel
def spread_over_anchors(grid: Grid, points: Array, mass: Array) -> None:
    """Add each point's hat heights to `mass`."""
    for row in range(len(points)):
        for which in range(1 << len(grid.shape)):
            anchor, weight = corner(grid, points[row], which)
            mass[anchor] += weight


@kernel
def number_cells(grid: Grid, points: Array, numbers: Array) -> int:
    """Number the cell of each point. Returns the first row that is not a cell, or -1."""
    for row in range(len(points)):
        number, stride = 0, 1
        for axis in range(len(grid.shape)):
            place = points[row, axis] - grid.low[axis]
            if not (0.0 <= place < grid.shape[axis] and place == int(place)):
                return row
            number += int(place) * stride
            stride *= grid.shape[axis]
        numbers[row] = number
    return -1


@kernel
def nearest_anchors(grid: Grid, points: Array, anchors: Array) -> None:
    for row in range(len(points)):
        anchors[row] = nearest(grid, points[row])
