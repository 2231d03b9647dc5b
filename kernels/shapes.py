"""Membership and rasterization of shapes.

A union of shapes is one float array of records: kind, record length, the lows and highs of the bounding box,
then a polygon's x, y pairs. An ellipsoid is the one that fills its bounding box.
"""

import math

import numpy as np

from fastfb.kernels.grid import Grid
from fastfb.kernels.jit import Array, helper, kernel

BOX, ELLIPSOID, POLYGON = 0, 1, 2
HEADER = 2
# Rounding must not push a point on a curved or slanted edge outside.
EDGE = 1e-9
# A flat shape still gets this thickness, in anchor spacings: clipping puts real probability on a border.
LEAST_THICKNESS = 0.1
SAMPLES_PER_ANCHOR = 64


@helper
def _in_polygon(shapes: Array, begin: int, end: int, x: float, y: float) -> bool:
    within = False
    x0, y0 = shapes[end - 2], shapes[end - 1]
    for vertex in range(begin, end, 2):
        x1, y1 = shapes[vertex], shapes[vertex + 1]
        along, across = (x - x0) * (y1 - y0), (y - y0) * (x1 - x0)
        between = min(x0, x1) <= x <= max(x0, x1) and min(y0, y1) <= y <= max(y0, y1)
        if between and abs(along - across) <= EDGE * abs(along):
            return True
        if (y0 > y) != (y1 > y) and (along < across) == (y1 > y0):
            within = not within
        x0, y0 = x1, y1
    return within


@helper
def _in_shape(shapes: Array, at: int, point: Array, dims: int) -> bool:
    low, high = at + HEADER, at + HEADER + dims
    within = True
    for axis in range(dims):
        within &= (shapes[low + axis] <= point[axis]) & (point[axis] <= shapes[high + axis])
    if not within or shapes[at] == BOX:
        return within
    if shapes[at] == POLYGON:
        return _in_polygon(shapes, high + dims, at + int(shapes[at + 1]), point[0], point[1])
    square = 0.0
    for axis in range(dims):
        offset = 2.0 * (point[axis] - shapes[low + axis]) / (shapes[high + axis] - shapes[low + axis]) - 1.0
        square += offset * offset
    return square <= 1.0 + EDGE


@helper
def in_union(shapes: Array, begin: int, end: int, point: Array, dims: int) -> bool:
    while begin < end:
        if _in_shape(shapes, begin, point, dims):
            return True
        begin += int(shapes[begin + 1])
    return False


@kernel
def contains(shapes: Array, points: Array, inside: Array) -> None:
    for row in range(len(points)):
        inside[row] = in_union(shapes, 0, len(shapes), points[row], points.shape[1])


@helper
def _hat_area(offset: float) -> float:
    """The area under a unit hat to the left of `offset` in [-1, 1]."""
    return 0.5 + offset - 0.5 * offset * abs(offset)


@helper
def _sampled_share(shapes: Array, at: int, grid: Grid, window: Array, point: Array) -> float:
    """The hat-weighted share of a window that a curved shape fills. Rows of `window`: centre, begin, end."""
    dims = len(grid.shape)
    per_axis = max(2, int(SAMPLES_PER_ANCHOR ** (1.0 / dims) + 0.5))
    filled, total = 0.0, 0.0
    for sample in range(per_axis**dims):
        weight = 1.0
        for axis in range(dims):
            offset = window[1, axis] + (window[2, axis] - window[1, axis]) * (sample % per_axis + 0.5) / per_axis
            point[axis] = grid.low[axis] + (window[0, axis] + offset) / grid.density[axis]
            weight *= 1.0 - abs(offset)
            sample //= per_axis
        total += weight
        filled += weight * _in_shape(shapes, at, point, dims)
    return filled / total


@kernel
def rasterize(shapes: Array, grid: Grid, shares: Array) -> None:
    """Add to `shares` the part of each anchor's hat that the shapes cover, capped at 1. Exact for a box."""
    dims = len(grid.shape)
    span, window, point = np.empty((4, dims)), np.empty((3, dims)), np.empty(dims)
    at = 0
    while at < len(shapes):
        touched = 1
        for axis in range(dims):
            low = (shapes[at + HEADER + axis] - grid.low[axis]) * grid.density[axis]
            high = (shapes[at + HEADER + dims + axis] - grid.low[axis]) * grid.density[axis]
            padding = max(0.0, LEAST_THICKNESS - (high - low)) / 2.0
            low, high = max(low - padding, 0.0), min(high + padding, grid.shape[axis] - 1.0)
            first = math.floor(min(low + EDGE, grid.shape[axis] - 1.0))
            count = math.ceil(high - EDGE) - first + 1 if high > low else 0
            span[0, axis], span[1, axis], span[2, axis], span[3, axis] = low, high, first, count
            touched *= count
        for item in range(touched):
            anchor, stride, share = 0, 1, 1.0
            for axis in range(dims):
                centre = int(span[2, axis]) + item % int(span[3, axis])
                item //= int(span[3, axis])
                begin, end = max(span[0, axis] - centre, -1.0), min(span[1, axis] - centre, 1.0)
                window[0, axis], window[1, axis], window[2, axis] = centre, begin, end
                halved = centre == 0 or centre == grid.shape[axis] - 1
                share *= (_hat_area(end) - _hat_area(begin)) * (2.0 if halved else 1.0)
                anchor += centre * stride
                stride *= grid.shape[axis]
            if shapes[at] != BOX and share > 0.0:
                share *= _sampled_share(shapes, at, grid, window, point)
            shares[anchor] = min(1.0, shares[anchor] + share)
        at += int(shapes[at + 1])
