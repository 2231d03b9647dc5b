"""95% intervals for rates whose episodes are grouped by model and by task."""

import math
from typing import NamedTuple

from fastfb.kernels.jit import Array

Z = 1.959963984540054


class Rate(NamedTuple):
    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{100 * self.mean:.2f} [{100 * self.low:.2f}, {100 * self.high:.2f}]"


def wilson(rate: float, trials: float) -> Rate:
    shrink = Z * Z / trials
    centre = (rate + shrink / 2) / (1 + shrink)
    half = math.sqrt(shrink * rate * (1 - rate) + shrink * shrink / 4) / (1 + shrink)
    return Rate(rate, min(rate, max(0.0, centre - half)), max(rate, min(1.0, centre + half)))


def grouped_rate(rates: Array, episodes: int) -> Rate:
    """The mean of (models, tasks) rates of `episodes` each.

    Episodes of one task or one model fail together, so the Wilson interval uses the number of independent trials
    that would give the spread seen between tasks and between models.
    """
    rate, trials = float(rates.mean()), float(rates.size * episodes)
    variance = sum(
        means.var(ddof=1) / len(means) for means in (rates.mean(axis=0), rates.mean(axis=1)) if len(means) > 1
    )
    if variance > 0:
        trials = min(trials, rate * (1 - rate) / float(variance))
    return wilson(rate, trials)
