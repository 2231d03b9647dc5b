"""The scalar recursion of Algorithm 1."""

import math

from fastfb.kernels.jit import Array, kernel
from fastfb.kernels.noise import normal_pair, stream


@kernel
def ascend(knots: Array, means: Array, errors: Array, rate: float, seed: int, multipliers: Array, costs: Array) -> None:
    """Iterate m <- max(0, m + rate * (C - 2 m)) from `multipliers[0]`, recording each m and its C.

    C is a minibatch mean: normal, with its mean and standard error interpolated between the sorted `knots`.
    """
    counter, below = stream(seed, 0), 0
    for step in range(len(costs)):
        multiplier = multipliers[step]
        while below > 0 and multiplier < knots[below]:
            below -= 1
        while below < len(knots) - 2 and multiplier > knots[below + 1]:
            below += 1
        share = min(max((multiplier - knots[below]) / (knots[below + 1] - knots[below]), 0.0), 1.0)
        noise, _, counter = normal_pair(counter)
        error = math.sqrt((1.0 - share) * errors[below] ** 2 + share * errors[below + 1] ** 2)
        costs[step] = (1.0 - share) * means[below] + share * means[below + 1] + error * noise
        multipliers[step + 1] = max(0.0, multiplier + rate * (costs[step] - 2.0 * multiplier))
