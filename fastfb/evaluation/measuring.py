"""What a solution really does, according to the simulator."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastfb.errors import whole_number
from fastfb.models.base import Model
from fastfb.models.embedding import Embedding
from fastfb.rollouts import Rollouts, Trial, path_sums
from fastfb.seeds import generator
from fastfb.solution import Solution
from fastfb.worlds.grid import GridWorld

MAX_EPISODES = 50_000_000
RECORDED_STEPS = 2_000_000


def measure(model: Model, solution: Solution, rollouts: int = 1000, *, seed: int = 0, record: bool = False) -> Rollouts:
    """Roll a solution out in the model's simulator. With `record`, keep the paths."""
    whole_number("the number of rollouts", rollouts, most=MAX_EPISODES)
    rng = generator(seed, "measurement")
    trial = Trial(solution.task, solution.policy, solution.task.sample_starts(rollouts, rng))
    return model.simulator("measuring a policy").roll_out([trial], rng, record=record)[0]


def true_measurements(model: Model, solution: Solution, rollouts: int = 1000, *, seed: int = 0) -> dict[str, Any]:
    """The long-run value of each measurement: exact on a grid's true dynamics, and otherwise a mean over rollouts."""
    task, world = solution.task, model.simulator("measuring a policy")
    if isinstance(world, GridWorld):
        from fastfb.models.operator_oracle import OperatorOracle  # it brings SciPy

        oracle, cells = OperatorOracle(Embedding(task, *world.true_dynamics(), seed)), task.domain.cells.points
        sums = [oracle.column(policy.act(cells).astype(np.int8)).values for _, policy in solution.mixture]
    else:
        rollouts = min(rollouts, max(1, RECORDED_STEPS // task.horizon))
        parts = [replace(solution, policy=policy) for _, policy in solution.mixture]
        sums = [path_sums(task, s.policy, measure(model, s, rollouts, seed=seed, record=True)) for s in parts]
    return task.named(np.array([weight for weight, _ in solution.mixture]) @ np.array(sums))
