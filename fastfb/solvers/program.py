"""The occupancy linear program, solved whole by HiGHS."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from fastfb.kernels.jit import Array
from fastfb.models.operator_oracle import OperatorOracle
from fastfb.solvers.blend import Blend, inequalities, weigh
from fastfb.solvers.columns import best_blend
from fastfb.tasks.requirements import Requirement


def _peel(oracle: OperatorOracle, occupancy: Array) -> tuple[list[float], list[Array]]:
    """Split an (anchors, actions) occupancy into deterministic policies, taking as much of one at a time as fits."""
    weights: list[float] = []
    tables: list[Array] = []
    while 1 - sum(weights) > 1e-7 and len(tables) < occupancy.size:
        table = np.where(
            occupancy.max(axis=1) > 1e-12, occupancy.argmax(axis=1), (tables or [oracle.operator.idle])[-1]
        )
        tables.append(table.astype(np.int8))
        visits = oracle.occupancy(tables[-1])
        # Where the program is sure of its action, what is left is too small to tell from rounding.
        mixed = ((occupancy > 1e-12).sum(axis=1) > 1) & (visits > 1e-12)
        weights.append((occupancy[oracle.anchors, table][mixed] / visits[mixed]).min(initial=1 - sum(weights)))
        occupancy[oracle.anchors, table] -= weights[-1] * visits
    return weights, tables


def occupancy_program(oracle: OperatorOracle, requirements: Sequence[Requirement], gains: Array) -> Blend:
    """What the program cannot state, or cannot meet, goes to column generation on the same dynamics."""
    linear, operator, task = inequalities(oracle, requirements), oracle.operator, oracle.task
    if linear is None or not task.domain.finite:
        return best_blend(oracle, requirements, gains)
    matrix, limits = linear
    allowed = operator.known.copy()
    allowed[oracle.anchors, operator.idle] = True
    pairs = np.flatnonzero(allowed)
    owners = pairs // task.domain.actions
    leaving = sparse.csr_array((np.ones(len(pairs)), (np.arange(len(pairs)), owners)), (len(pairs), len(allowed)))
    flow = (leaving - oracle.moves[pairs] * (task.discount * oracle.embedding.going_on)[owners, None]).T
    measured = oracle.table.reshape(-1, oracle.size)[pairs]
    result = linprog(-measured @ gains, matrix @ measured.T, limits - matrix @ oracle.offset, flow, oracle.start_shares)
    if result.status == 0:
        occupancy = np.zeros(allowed.shape)
        occupancy[allowed] = result.x
        weights, tables = _peel(oracle, occupancy)
        columns = [oracle.column(table) for table in tables]
        blend = Blend(
            weigh(np.array(weights), columns), oracle.tolerance, float(np.linalg.norm(result.ineqlin.marginals))
        )
        # The program knows no horizon, so it may count on lingering for longer than an episode lasts.
        if all(blend.meets(oracle, requirement) for requirement in requirements):
            oracle.engine = "the occupancy linear program"
            return blend
    return best_blend(oracle, requirements, gains)
