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


@helper
def _start() -> int:
    """A literal 0 has a type of its own, for which Numba would compile each helper a second time."""
    return int(0)  # noqa: RUF046, UP018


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
        inside[row] = in_union(shapes, _start(), len(shapes), points[row], points.shape[1])


@helper
def _hat_area(offset: float) -> float:
    """The area under a unit hat to the left of `offset` in [-1, 1]."""
    return 0.5 + offset - 0.5 * offset * abs(offset)


@helper
def _lay_axis(shapes: Array, at: int, grid: Grid, axis: int, cover: Array, samples: Array) -> tuple[int, int]:
    """The first and the last anchor whose hat meets a shape's bounding box along one axis.

    For each, `cover` gets the part of its hat inside the box, and a curved shape's `samples` get even steps across
    that part: their hat weights, and a polygon's positions or an ellipsoid's squared offsets from its center.
    """
    least, most, last = shapes[at + HEADER + axis], shapes[at + HEADER + len(grid.shape) + axis], grid.shape[axis] - 1
    low, high = (least - grid.low[axis]) * grid.density[axis], (most - grid.low[axis]) * grid.density[axis]
    padding = max(0.0, LEAST_THICKNESS - (high - low)) / 2.0
    low, high = max(low - padding, 0.0), min(high + padding, float(last))
    if high <= low:
        return 0, -1
    first, final, count = math.floor(min(low + EDGE, float(last))), math.ceil(high - EDGE), _per_axis(grid)
    for anchor in range(first, final + 1):
        begin, end = max(low - anchor, -1.0), min(high - anchor, 1.0)
        cover[axis, anchor] = (_hat_area(end) - _hat_area(begin)) * (2.0 if anchor == 0 or anchor == last else 1.0)
        if shapes[at] != BOX:
            total = 0.0
            for step in range(count):
                offset = begin + (end - begin) * (step + 0.5) / count
                place = grid.low[axis] + (anchor + offset) / grid.density[axis]
                radial = (2.0 * place - least - most) / (most - least)
                samples[axis, anchor, 0, step] = 1.0 - abs(offset)
                samples[axis, anchor, 1, step] = place if shapes[at] == POLYGON else radial * radial
                total += 1.0 - abs(offset)
            for step in range(count):
                samples[axis, anchor, 0, step] /= total
    return first, final


@helper
def _per_axis(grid: Grid) -> int:
    return 8 if len(grid.shape) <= 2 else 4 if len(grid.shape) == 3 else 3


@helper
def _filled(shapes: Array, at: int, grid: Grid, samples: Array, index: Array) -> float:
    """The hat-weighted share of the samples around one anchor that lie inside a curved shape."""
    dims, count, filled = len(grid.shape), _per_axis(grid), 0.0
    if shapes[at] == ELLIPSOID:
        farthest = 0.0
        for axis in range(dims):
            farthest += max(samples[axis, index[axis], 1, 0], samples[axis, index[axis], 1, count - 1])
        if farthest <= 1.0:
            return 1.0
    for line in range(count ** (dims - 1)):
        weight, across, along = 1.0, 0.0, 0.0
        for axis in range(1, dims):
            weight *= samples[axis, index[axis], 0, line % count]
            across += samples[axis, index[axis], 1, line % count]
            line //= count
        if shapes[at] == POLYGON:
            corners, end = at + HEADER + 2 * dims, at + int(shapes[at + 1])
            for step in range(count):
                along += samples[0, index[0], 0, step] * _in_polygon(
                    shapes, corners, end, samples[0, index[0], 1, step], across
                )
        else:
            for step in range(count):
                along += samples[0, index[0], 0, step] if samples[0, index[0], 1, step] + across <= 1.0 + EDGE else 0.0
        filled += weight * along
    return filled


@kernel
def rasterize(shapes: Array, grid: Grid, shares: Array) -> None:
    """Add to `shares` the part of each anchor's hat that the shapes cover, capped at 1. Exact for a box."""
    dims, longest = len(grid.shape), max(grid.shape)
    cover, samples = np.empty((dims, longest)), np.empty((dims, longest, 2, 8))
    first, count, index = np.empty(dims, np.int64), np.empty(dims, np.int64), np.empty(dims, np.int64)
    at = _start()
    while at < len(shapes):
        lines = 1
        for axis in range(dims):
            first[axis], final = _lay_axis(shapes, at, grid, axis, cover, samples)
            count[axis] = max(0, final + 1 - first[axis])
            lines *= count[axis] if axis else 1
        for line in range(lines):
            origin, stride, share = first[0], grid.shape[0], 1.0
            for axis in range(1, dims):
                index[axis] = first[axis] + line % count[axis]
                line //= count[axis]
                origin += index[axis] * stride
                stride *= grid.shape[axis]
                share *= cover[axis, index[axis]]
            row, along = shares[origin : origin + count[0]], cover[0, first[0] :]
            if shapes[at] == BOX:
                for x in range(len(row)):
                    row[x] = min(1.0, row[x] + share * along[x])
            else:
                for x in range(len(row)):
                    index[0] = first[0] + x
                    row[x] = min(1.0, row[x] + share * along[x] * _filled(shapes, at, grid, samples, index))
        at += int(shapes[at + 1])
