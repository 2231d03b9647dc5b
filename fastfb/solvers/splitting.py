"""Curved sets, known only by their projections: alternate between the set and the hull of the policies found."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linprog, nnls

from fastfb.kernels.jit import Array
from fastfb.models.oracle import Oracle
from fastfb.solvers.blend import Blend, stack, weigh
from fastfb.tasks.requirements import Requirement
from fastfb.tasks.sets import ConvexSet

TOLERANCE = 1e-4
MAX_ROUNDS = 3000
# ADMM's pull toward the objective in each round, relative to the spread of the measurements.
PULL = 0.3


class _Hull:
    """The mixtures of the oracle's policies, seen through a linear map of their measurements."""

    def __init__(self, oracle: Oracle, view: Array) -> None:
        self.oracle, self.view = oracle, view
        self.points, self.weights = np.empty((0, len(view))), np.empty(0)

    def nearest(self, target: Array) -> tuple[Array, float]:
        """The nearest mixture so far, and how much further toward `target` the oracle's next policy then reaches."""
        fresh = [self.view @ column.values for column in self.oracle.columns[len(self.points) :]]
        self.points = np.vstack([self.points, *fresh])
        offsets = (self.points - target).T
        # The nearest point of a hull is a non-negative least squares solution, rescaled.
        weights, _ = nnls(
            np.vstack([offsets, np.ones(len(self.points))]), np.eye(len(offsets) + 1)[-1], maxiter=100_000
        )
        self.weights = weights / weights.sum()
        point = self.weights @ self.points
        direction = (target - point) / max(float(np.linalg.norm(target - point)), 1e-300)
        return point, float((self.view @ self.oracle.respond(direction @ self.view).values - point) @ direction)


def _approach(hull: _Hull, target: ConvexSet, point: Array, tolerance: float) -> tuple[Array, bool]:
    """Alternating projections, until the set is met or no policy leads closer. Says whether either happened."""
    for _ in range(MAX_ROUNDS):
        before = point
        point, reach = hull.nearest(target.project(point))
        distance = target.distance(point)
        if distance <= tolerance / 2 or max(reach, float(np.linalg.norm(point - before))) <= 1e-3 * distance:
            return point, True
    return point, False


def _maximise(
    oracle: Oracle, view: Array, target: ConvexSet, gains: Array, tolerance: float
) -> tuple[Array, float, bool]:
    """ADMM, with the objective as one more coordinate. Returns the measurements, the multiplier, and convergence."""
    best = oracle.respond(gains).values
    spread = max(target.distance(view @ best), tolerance)
    gaps = [gap for column in oracle.columns if (gap := abs(gains @ (column.values - best))) > 1e-9 * abs(gains @ best)]
    scale = spread / (float(np.median(gaps)) if gaps else 1.0)
    hull, pull = _Hull(oracle, np.vstack([view, scale * gains])), PULL * spread
    wanted, prices, converged = hull.view @ best, np.zeros(len(view) + 1), False
    for _ in range(MAX_ROUNDS):
        point, reach = hull.nearest(wanted - prices)
        before, shifted = wanted, point + prices
        wanted = np.append(target.project(shifted[:-1]), shifted[-1] + pull)
        prices = shifted - wanted
        if converged := max(reach, math.dist(point, wanted), math.dist(wanted, before)) <= tolerance / 2:
            break
    return hull.weights, float(np.linalg.norm(prices[:-1]) / (pull * scale)), converged


def _pruned(oracle: Oracle, view: Array, gains: Array, weights: Array) -> Array:
    """The best mixture with the same view. It drops the traces of poor policies that iterating leaves behind."""
    values = np.array([column.values for column in oracle.columns[: len(weights)]])
    kept = np.vstack([view @ values.T, np.ones(len(weights))])
    result = linprog(-values @ gains, A_eq=kept, b_eq=kept @ weights, method="highs-ds")
    return result.x if result.status == 0 else weights


def split(oracle: Oracle, requirements: Sequence[Requirement], gains: Array) -> Blend:
    """Like `best_blend`, for any convex sets."""
    coordinates, target = stack(oracle, requirements)
    view, tolerance = np.eye(oracle.size)[coordinates], max(TOLERANCE, oracle.tolerance)
    first = oracle.respond(gains)
    if target.distance(view @ first.values) <= tolerance:
        return Blend([(1.0, first)], tolerance)
    hull = _Hull(oracle, view)
    point, converged = _approach(hull, target, view @ first.values, tolerance)
    weights, multiplier = hull.weights, 0.0
    if gains.any() and target.distance(point) <= tolerance:
        improved, multiplier, converged = _maximise(oracle, view, target, gains, tolerance)
        point = view @ Blend(weigh(improved, oracle.columns), tolerance).values
        if target.distance(point) > tolerance:
            point, improved = _approach(hull, target, point, tolerance)[0], hull.weights
        if target.distance(point) <= tolerance:
            weights = _pruned(oracle, view, gains, improved)
    return Blend(
        weigh(weights, oracle.columns), tolerance, multiplier, "" if converged else f"{MAX_ROUNDS:,} iterations"
    )
