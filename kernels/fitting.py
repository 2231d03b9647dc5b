"""Summarise continuous transitions on a grid of anchors."""

import numpy as np

from fastfb.kernels.dynamics import interpolate_drift
from fastfb.kernels.grid import Grid, corner
from fastfb.kernels.jit import Array, kernel


@kernel
def fit_residuals(
    grid: Grid, drift: Array, points: Array, actions: Array, arrivals: Array, residuals: Array, sums: Array
) -> None:
    """Fill `residuals` with what `drift` leaves unexplained.

    Their hat-weighted totals are added to `sums` (anchors, actions, dims + 1), with the weights last.
    """
    dims = len(grid.shape)
    step = np.empty(dims)
    for row in range(len(points)):
        point, action = points[row], actions[row]
        interpolate_drift(grid, drift, point, action, step)
        for axis in range(dims):
            residuals[row, axis] = arrivals[row, axis] - point[axis] - step[axis]
        for which in range(1 << dims):
            anchor, weight = corner(grid, point, which)
            sums[anchor, action, dims] += weight
            for axis in range(dims):
                sums[anchor, action, axis] += weight * residuals[row, axis]


@kernel
def project_rows(grid: Grid, centres: Array, begin: Array, residuals: Array, successors: Array, weights: Array) -> None:
    """For each row, the mean hat heights at `centres[row] + residuals[begin[row]:begin[row + 1]]`.

    `successors` and `weights` are (rows, kept), start at zero, and receive the largest heights.
    """
    dims = len(grid.shape)
    anchors = 1
    for size in grid.shape:
        anchors *= size
    heights, touched, point = np.zeros(anchors), np.empty(anchors, np.int64), np.empty(dims)
    for row in range(len(centres)):
        count = 0
        for sample in range(begin[row], begin[row + 1]):
            for axis in range(dims):
                point[axis] = centres[row, axis] + residuals[sample, axis]
            for which in range(1 << dims):
                anchor, weight = corner(grid, point, which)
                if weight > 0.0 and heights[anchor] == 0.0:
                    touched[count] = anchor
                    count += 1
                heights[anchor] += weight
        for anchor in touched[:count]:
            weakest = 0
            for slot in range(weights.shape[1]):
                weakest = slot if weights[row, slot] < weights[row, weakest] else weakest
            height = heights[anchor] / (begin[row + 1] - begin[row])
            if height > weights[row, weakest]:
                successors[row, weakest], weights[row, weakest] = anchor, height
            heights[anchor] = 0.0


@kernel
def group_by_row(rows: Array, order: Array, begin: Array, residuals: Array, grouped: Array) -> None:
    """A counting sort of `residuals` by row, taking them in the given order."""
    filled = np.zeros(len(begin), np.int64)
    for item in order:
        row = rows[item]
        for axis in range(residuals.shape[1]):
            grouped[begin[row] + filled[row], axis] = residuals[item, axis]
        filled[row] += 1
