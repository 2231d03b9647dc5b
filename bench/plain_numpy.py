"""Baselines for the kernels, vectorised over episodes or anchors."""

import numpy as np

from fastfb.kernels.jit import Array
from fastfb.worlds.base import MOVES


def step(points: Array, actions: Array, rng: np.random.Generator) -> Array:
    return np.clip(points + 0.1 * MOVES[actions] + 0.01 * rng.standard_normal(points.shape), 0, 1)


def greedy(preferences: Array, side: int, points: Array) -> Array:
    """Bilinear interpolation on the unit square."""
    places = points * (side - 1)
    below = np.minimum(places.astype(np.int64), side - 2)
    right, down = (places - below).T.astype(np.float32)[..., None]
    first = below[:, 0] + side * below[:, 1]
    top, bottom = ((1 - right) * preferences[at] + right * preferences[at + 1] for at in (first, first + side))
    return ((1 - down) * top + down * bottom).argmax(axis=1)


def roll_out(
    preferences: Array, side: int, points: Array, goal: Array, boxes: Array, rng: np.random.Generator
) -> Array:
    """The discounted cost of each episode. Finished ones leave the batch."""
    rows, cost = np.arange(len(points)), np.zeros(len(points))
    for time in range(101):
        x, y = points.T
        inside = np.logical_or.reduce([(x0 <= x) & (x <= x1) & (y0 <= y) & (y <= y1) for x0, y0, x1, y1 in boxes])
        cost[rows[inside]] += 0.99**time
        going = (x - goal[0]) ** 2 + (y - goal[1]) ** 2 > 0.05**2
        rows, points = rows[going], points[going]
        if not len(rows):
            break
        points = step(points, greedy(preferences, side, points), rng)
    return cost


def rasterize(side: int, goal: Array, boxes: Array) -> tuple[Array, Array]:
    """The share of each anchor's hat that a disc covers, by 8x8 samples near it, and that boxes cover, exactly."""
    anchors, covered, reached = np.arange(side), np.zeros((side, side)), np.zeros((side, side))
    for box in boxes:
        offsets = np.clip(box[:, None] * (side - 1) - anchors, -1, 1)
        areas = offsets - offsets * np.abs(offsets) / 2
        covered += np.outer(areas[3] - areas[1], areas[2] - areas[0])
    samples = (np.arange(8) + 0.5) / 4 - 1
    hat = (1 - np.abs(samples)) / 4
    columns, rows = (np.flatnonzero(np.abs(anchors / (side - 1) - centre) < 0.05 + 1 / (side - 1)) for centre in goal)
    x, y = (
        ((near[:, None] + samples) / (side - 1) - centre) ** 2
        for near, centre in zip((columns, rows), goal, strict=True)
    )
    reached[np.ix_(rows, columns)] = (
        hat @ ((y[:, None, :, None] + x[None, :, None, :] <= 0.05**2) @ hat)[..., None] @ [1.0]
    )
    return reached, covered.clip(max=1)
