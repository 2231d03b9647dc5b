"""The metric of the zero-shot paper's Figure 5. It uses the simulator to watch training, and never steers it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from fastfb.domain import Domain
from fastfb.kernels.jit import Array
from fastfb.models.paper import PaperModel
from fastfb.operators import Operator
from fastfb.policies import Policy
from fastfb.rollouts import Trial, roll_out_stepwise
from fastfb.seeds import generator
from fastfb.tasks.checking import make_task
from fastfb.worlds.continuous import ContinuousWorld
from fastfb.worlds.grid import GridWorld

# Table 1's evaluation policies.
BOLTZMANN_TEMPERATURE, EPSILON = 1.0, 0.02
GOALS, ROLLOUTS = 20, 10
MAX_DENSE_CELLS = 256


def _normalised_return(model: PaperModel, operator: Operator) -> float:
    """The exact return of the Boltzmann policy over the optimal one, averaged over all goals."""
    size, discount = operator.lattice.size, model.discount
    moves = np.zeros((size * model.domain.actions, size))
    moves[operator.entry_rows, operator.rows.successor] = operator.rows.probability
    dynamics = torch.from_numpy(moves).view(size, -1, size)
    goals = np.flatnonzero(np.asarray(model.domain.free))
    values = model.goal_values(operator.lattice.points[goals], operator.lattice.points).double()
    rewards = torch.eye(size, dtype=torch.float64)[goals]

    def returns(policies: torch.Tensor) -> torch.Tensor:
        flows = torch.einsum("gsa,sat->gst", policies, dynamics)
        return torch.linalg.solve(torch.eye(size) - discount * flows, rewards)[:, goals].mean(1)

    best = torch.zeros_like(rewards)
    for _ in range(size):
        expected = torch.einsum("sat,gt->gsa", dynamics, best)
        best = rewards + discount * expected.amax(2)
    expert = torch.eye(model.domain.actions, dtype=torch.float64)[expected.argmax(2)]
    return float((returns(torch.softmax(values / BOLTZMANN_TEMPERATURE, dim=2)) / returns(expert)).mean())


@dataclass(frozen=True)
class _Exploring(Policy):
    domain: Domain
    model: PaperModel
    goal: Array
    rng: np.random.Generator

    def act(self, states: Any) -> Array:
        greedy = self.model.goal_values(self.goal[None], states)[0].argmax(1).numpy()
        return np.where(
            self.rng.random(len(greedy)) < EPSILON, self.rng.integers(self.domain.actions, size=len(greedy)), greedy
        )


def _sampled_success(model: PaperModel, world: ContinuousWorld) -> float:
    rng = generator(0, "monitoring")

    def success(goal: Array) -> Array:
        task = make_task(model.domain, goal)
        positions = task.sample_starts(ROLLOUTS, rng)

        def step(rows: Array, actions: Array) -> tuple[Array, Array]:
            positions[rows] = world.step(positions[rows], actions, rng)
            return positions[rows], np.zeros(len(rows), np.bool_)

        return roll_out_stepwise(
            Trial(task, _Exploring(model.domain, model, goal, rng), positions), step, False
        ).success

    return float(np.mean([success(goal) for goal in rng.random((GOALS, 2))]))


def goal_reaching(model: PaperModel) -> float | None:
    """None where the paper defines no such metric, or it would cost more than the training."""
    if isinstance(model.world, ContinuousWorld):
        return _sampled_success(model, model.world)
    if isinstance(model.world, GridWorld) and model.domain.cells.size <= MAX_DENSE_CELLS:
        return _normalised_return(model, model.world.operator)
    return None
