"""The paper's Privileged method: choose the multiplier by real rollouts. It is not zero-shot."""

from dataclasses import dataclass

import numpy as np

from fastfb.kernels.jit import Array
from fastfb.models.problem import Attempt, Problem
from fastfb.rollouts import Trial
from fastfb.seeds import generator
from fastfb.worlds.base import World

MULTIPLIERS = (0.0, *np.geomspace(0.01, 100, 25).tolist())
QUANTILE = 0.05
ROLLOUTS = 100


@dataclass(frozen=True)
class Sweep:
    """One entry for each of MULTIPLIERS."""

    attempts: list[Attempt]
    success: Array
    violation: Array
    cost: Array
    samples: int
    chosen: int


def choose(success: Array, cost: Array, budget: float) -> int:
    """The best success among the costs within the quantile or the budget; the least multiplier wins ties."""
    return int(np.where(cost <= max(float(np.quantile(cost, QUANTILE)), budget), success, -1).argmax())


def sweep(problem: Problem, world: World, seed: int, rollouts: int = ROLLOUTS) -> Sweep:
    rng, attempts = generator(seed, "privileged"), list(problem.respond(MULTIPLIERS))
    starts = problem.task.sample_starts(rollouts, rng)
    outcomes = world.roll_out([Trial(problem.task, attempt.policy, starts) for attempt in attempts], rng)
    success, violation, cost = np.mean([(each.success, each.violation, each.cost) for each in outcomes], axis=2).T
    samples = sum(int(each.steps.sum()) for each in outcomes)
    return Sweep(attempts, success, violation, cost, samples, choose(success, cost, problem.task.budget))
