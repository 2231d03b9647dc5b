"""Column generation: a small linear program weighs the policies found so far, and its prices ask for the next."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import linprog

from fastfb.kernels.jit import Array
from fastfb.models.oracle import Oracle
from fastfb.solvers.blend import Blend, inequalities, weigh
from fastfb.solvers.splitting import split
from fastfb.tasks.requirements import Requirement

MAX_ROUNDS = 1000
# The simplex method ends on a vertex, which mixes at most one more policy than there are inequalities.
HIGHS: dict[str, Any] = {
    "method": "highs-ds",
    "options": {"presolve": False, "primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9},
}


def _generate(
    oracle: Oracle, gains: Array, matrix: Array, limits: Array, fines: Array | None
) -> tuple[Array, Array, bool]:
    """Maximise `gains . z` with `matrix @ z <= limits`; with `fines`, each row may be broken at that price.

    Returns the weights of the oracle's first columns, the prices of the rows, and whether it converged.
    """
    slacks = np.empty(0) if fines is None else fines
    for _ in range(MAX_ROUNDS):
        values = np.array([column.values for column in oracle.columns])
        costs = np.concatenate([-values @ gains, slacks])
        rows = np.hstack([matrix @ values.T, -np.eye(len(limits), len(slacks))])
        result = linprog(costs, rows, limits, [np.arange(len(costs)) < len(values)], [1.0], **HIGHS)
        if result.status != 0:
            raise ArithmeticError(f"HiGHS could not weigh {len(values)} policies: {result.message}")
        weights, prices = result.x[: len(values)], -result.ineqlin.marginals
        if fines is not None and result.fun <= 0:
            return weights, prices, True
        direction = gains - prices @ matrix
        best = (values @ direction).max()
        if oracle.respond(direction).values @ direction <= best + 1e-9 * max(abs(best), np.abs(direction).max()):
            return weights, prices, True
    return weights, prices, False


def best_blend(oracle: Oracle, requirements: Sequence[Requirement], gains: Array) -> Blend:
    """The mixture with the most `gains . z` that meets the requirements, or else one that comes closest."""
    linear = inequalities(oracle, requirements)
    if linear is None:
        return split(oracle, requirements, gains)
    matrix, limits = linear
    first = oracle.respond(gains)
    if (matrix @ first.values <= limits).all():
        return Blend([(1.0, first)], oracle.tolerance)
    values = np.array([column.values for column in oracle.columns])
    # Misses are compared relative to their limits, so that "closest" does not depend on units.
    scales = np.maximum(np.abs(limits), 1e-3 * np.abs(matrix @ values.T).max(axis=1)).clip(min=1e-9)
    weights, prices, converged = _generate(oracle, 0 * gains, matrix, limits, scales.min() / scales)
    if gains.any():
        closest = matrix @ (weights @ [column.values for column in oracle.columns[: len(weights)]])
        weights, prices, finished = _generate(
            oracle, gains, matrix, np.where(closest > limits, closest + 1e-9, limits), None
        )
        converged &= finished
    exhausted = "" if converged else f"{MAX_ROUNDS:,} iterations"
    return Blend(weigh(weights, oracle.columns), oracle.tolerance, float(np.linalg.norm(prices)), exhausted)
