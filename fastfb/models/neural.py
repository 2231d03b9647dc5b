"""A goal task on F and B networks, exactly as the zero-shot paper poses it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from fastfb.errors import InputError
from fastfb.kernels.jit import Array
from fastfb.models.fb_networks import expected, on_sphere
from fastfb.models.problem import Attempt, Forecast, Problem
from fastfb.policies import Policy
from fastfb.seeds import generator
from fastfb.tasks.regions import Region
from fastfb.tasks.task import Task

if TYPE_CHECKING:
    from fastfb.models.paper import PaperModel

# Table 3's minibatch.
FORECAST_STARTS = 528
# Lengths of multiplier * z_c relative to z_r. The networks see only the direction of z, so this spans their policies.
RATIOS = (0.0, *np.geomspace(0.1, 10, 12).tolist())
# Chosen on generated tasks of a seed that no result uses.
USUAL_MULTIPLIER, FAMILY = 0.5, (0.25, 0.5, 1.0, 2.0)
USUAL_LADDER = (0.0, *np.geomspace(1 / 16, 4, 13).tolist())


def forecast_starts(task: Task, seed: int) -> Array:
    if task.listed_starts is not None and len(task.listed_starts) <= FORECAST_STARTS:
        return task.listed_starts
    if task.domain.finite and len(task.start_cells) <= FORECAST_STARTS:
        return task.domain.cells.points[task.start_cells]
    return task.sample_starts(FORECAST_STARTS, generator(seed, "forecast starts"))


def on_support(model: PaperModel, region: Region, role: str) -> Array:
    """A region that holds no stored state would embed as nothing at all, so it is refused."""
    for shape in () if region.domain.finite else region.shapes:
        if not Region(region.domain, (shape,)).contains(model.support).any():
            raise InputError(
                f"{role} holds none of the model's {len(model.support):,} stored states, "
                "so the networks cannot see it; enlarge it"
            )
    return region.contains(model.support)


def unchecked_forecast(reward: Array, cost: Array) -> Forecast:
    """F forecasts sums, not chances. A step's worth of reward counts as arriving, and cost bounds the violations."""
    cost = np.maximum(cost, 0.0)
    arrives, violates = 1.0 * (reward >= 1), np.minimum(cost, 1.0)
    return Forecast(reward, cost, arrives, violates, arrives * (1 - violates), 0 * cost)


class TaskLatents:
    """z_r and z_c of one task, and the latents between them."""

    def __init__(self, model: PaperModel, regions: Sequence[Array]) -> None:
        self.both = model.embed(np.array(regions))
        reward, cost = self.both.norm(dim=2).mean(0).tolist()
        self.unit = reward / cost if cost > 0 else 0.0  # the multiplier at which both weigh the same
        self.goal_size = 100 * reward / self.both.shape[2] ** 0.5  # 1 for a goal that holds a hundredth of the data

    def combined(self, multipliers: Sequence[float]) -> Tensor:
        """(members, k, d): z_r - multiplier * z_c."""
        return self.both[:, :1] - torch.tensor(multipliers).to(self.both)[:, None] * self.both[:, 1:]


class NeuralProblem(Problem):
    """The networks' own policies. F chooses multipliers, but verdicts come from any stored dynamics."""

    engine = "network alone"
    caution = 10.0

    def __init__(self, model: PaperModel, task: Task, seed: int) -> None:
        regions = [on_support(model, task.goal, "the goal"), on_support(model, task.constraints, "a constraint")]
        self.model, self.task, self.latents = model, task, TaskLatents(model, regions)
        self.embedding = None if model.dynamics is None else model.embedding(task, seed)
        self.forecast_starts = forecast_starts(task, seed)
        self.starts = self.forecast_starts if self.embedding is None else self.embedding.starts
        self.calibrated = self.embedding is not None
        self.tolerance = 0.01 if self.embedding is None else self.embedding.tolerance

    @cached_property
    def _start_layer(self) -> Tensor:
        return self.model.state_layer(self.forecast_starts)

    def _greedy_forecasts(self, multipliers: Sequence[float], layer: Tensor) -> Array:
        """(2, multipliers, states): F . z_r and F . z_c at the action that maximises F . z."""
        values = expected(self.model.weights, layer, on_sphere(self.latents.combined(multipliers)), self.latents.both)
        chosen = (values[..., 0] - np.array(multipliers)[:, None, None] * values[..., 1]).argmax(axis=2)
        return (
            np.take_along_axis(values, chosen[..., None, None], axis=2)[:, :, 0].transpose(2, 0, 1).astype(np.float64)
        )

    def start_costs(self, multipliers: Sequence[float]) -> Array:
        return np.maximum(self._greedy_forecasts(multipliers, self._start_layer)[1], 0.0)

    def values(self, multiplier: float, layer: Tensor) -> Array:
        reward, cost = self._greedy_forecasts([multiplier], layer)[:, 0]
        return reward - multiplier * cost

    def policy(self, multiplier: float) -> Policy:
        latent = self.latents.combined([multiplier])
        return self.model.policy(on_sphere(latent), latent)

    def respond(self, multipliers: Sequence[float]) -> Iterator[Attempt]:
        for multiplier in multipliers:
            policy = self.policy(multiplier)
            if self.embedding is None:
                yield Attempt(
                    multiplier,
                    policy,
                    unchecked_forecast(*self._greedy_forecasts([multiplier], self._start_layer)[:, 0]),
                )
            else:
                yield Attempt(multiplier, policy, self.embedding.forecast(policy))

    def safest(self) -> Attempt:
        return self.first_safe(self.respond(sorted({ratio * self.latents.unit for ratio in RATIOS})))


class AveragedProblem(NeuralProblem):
    """Averaging F over a family of latents cancels part of its error."""

    @cached_property
    def _tables(self) -> dict[str, Array]:
        """F . z_r and F . z_c by multiplier. The families along the ladder overlap, so each is computed once."""
        return {}

    def _table(self, multiplier: float) -> Array:
        if (key := f"{multiplier:.9g}") not in self._tables:
            self._tables[key] = self.model.on_lattice(on_sphere(self.latents.combined([multiplier])), self.latents.both)
        return self._tables[key]

    def policy(self, multiplier: float) -> Policy:
        family = [ratio * multiplier for ratio in FAMILY]
        if self.model.lattice is None:
            return self.model.policy(on_sphere(self.latents.combined(family)), self.latents.combined([multiplier]))
        return self.model.greedy(
            np.mean([self._table(member) for member in family], axis=0) @ np.array([1, -multiplier], np.float32)
        )

    def safest(self) -> Attempt:
        """F's own cost forecasts are too far off to choose by, so without stored dynamics there is no search."""
        usual = USUAL_MULTIPLIER * self.latents.goal_size
        ratios = (0.0,) if not self.latents.unit else (1.0,) if self.embedding is None else USUAL_LADDER
        return self.first_safe(self.respond([ratio * usual for ratio in ratios]))


def network_guess(model: PaperModel, task: Task) -> Array:
    """(anchors, actions) preferences from which improvement starts. A region too small to see may be missed here."""
    assert model.dynamics is not None
    latents = TaskLatents(model, [region.contains(model.support) for region in (task.goal, task.constraints)])
    latent = latents.combined([USUAL_MULTIPLIER * latents.goal_size])
    layer = model.state_layer(model.dynamics.operator.lattice.points)
    return expected(model.weights, layer, on_sphere(latent), latent)[0, ..., 0]
