"""Algorithm 1 of the zero-shot paper.

Its cost forecast depends on one scalar, so the model is asked at a few multipliers, the 10,000 steps run in a kernel
on the interpolated curve, and the curve is refined wherever the answer depends on it.
"""

import numpy as np

from fastfb.kernels.dual import ascend
from fastfb.kernels.jit import Array
from fastfb.models.problem import Problem
from fastfb.seeds import draw_seed, generator

# Table 3.
FIRST_MULTIPLIER, RATE, STEPS, BATCH, ALPHA = 0.01, 1e-3, 10_000, 528, 0.05

FIRST_KNOTS = 5
# Refinement stops when each answer lies between knots this close, relative to the multiplier.
PRECISION = 0.05
MAX_ROUNDS = 12


def select(multipliers: Array, costs: Array) -> dict[str, float]:
    """Both answers of a run: the least multiplier whose cost is within ALPHA of the range's bottom, and the last."""
    threshold = costs.min() + ALPHA * (costs.max() - costs.min())
    return {
        "relaxed-min-cost": float(multipliers[:-1][costs <= threshold].min()),
        "last-iterate": float(multipliers[-1]),
    }


def dual_ascent(problem: Problem, seed: int, steps: int = STEPS) -> dict[str, float]:
    curve: dict[float, tuple[float, float]] = {}

    def measure(knots: list[float]) -> None:
        for knot, costs in zip(knots, problem.start_costs(knots), strict=True):
            curve[knot] = (costs.mean() - problem.task.budget, costs.std() / np.sqrt(BATCH))

    measure([FIRST_MULTIPLIER])
    # The penalty stops the ascent where cost = 2 * multiplier, so the first cost tells how far it can go.
    reach = curve[FIRST_MULTIPLIER][0] / 2
    wanted = [0.0] if reach <= FIRST_MULTIPLIER else np.geomspace(FIRST_MULTIPLIER, reach, FIRST_KNOTS)[1:].tolist()
    noise = draw_seed(generator(seed, "minibatches"))
    multipliers, costs = np.full(steps + 1, FIRST_MULTIPLIER), np.empty(steps)
    for _ in range(MAX_ROUNDS):
        measure(wanted)
        knots = np.array(sorted(curve))
        means, errors = np.array([curve[knot] for knot in knots]).T.copy()
        ascend(knots, means, errors, RATE, noise, multipliers, costs)
        answers = select(multipliers, costs)
        wanted = sorted({knot for answer in answers.values() for knot in _refinements(knots, answer)} - set(curve))
        if not wanted:
            break
    return answers


def _refinements(knots: Array, answer: float) -> list[float]:
    slack = PRECISION * max(answer, FIRST_MULTIPLIER)
    if answer > knots[-1] + slack:
        return [answer]
    above = min(max(int(np.searchsorted(knots, answer)), 1), len(knots) - 1)
    low, high = knots[above - 1 : above + 1]
    return [float(low + high) / 2] if high - low > slack and answer not in (low, high) else []
