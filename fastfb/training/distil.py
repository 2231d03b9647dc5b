"""Train the fast recipe's network to give the operator's optimal actions."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from fastfb.domain import Domain
from fastfb.errors import InputError
from fastfb.kernels.jit import Array, in_threads
from fastfb.kernels.targets import LANES, action_gaps
from fastfb.models.network import encode, forward, layer_shapes
from fastfb.operators import Operator
from fastfb.seeds import draw_seed
from fastfb.tasks import DEFAULT_DISCOUNT
from fastfb.training.latents import LatentSampler
from fastfb.training.optimiser import FlatAdam

BATCHES_PER_DRAW = 8
WARM_UP = 0.05
REPORTS = 10


@dataclass(frozen=True)
class Schedule:
    updates: int
    width: int
    batch: int
    rate: float
    sweeps: int
    sharpness: float  # of the target distribution, per step lost


FINITE = Schedule(updates=2000, width=256, batch=256, rate=3e-3, sweeps=8, sharpness=4.0)
CONTINUOUS = Schedule(updates=1500, width=256, batch=256, rate=3e-3, sweeps=8, sharpness=3.0)


def _sweep_orders(operator: Operator) -> Array:
    """Raster orders in every direction, so that values cross the world in a few sweeps whichever way they flow."""
    shape = operator.lattice.shape[::-1]
    numbers = np.arange(operator.lattice.size, dtype=np.uint32).reshape(shape)
    flips = ([axis for axis in range(len(shape)) if code >> axis & 1] for code in range(2 ** len(shape)))
    return np.array([np.flip(numbers, tuple(axes)).ravel() for axes in flips])


def optimal_gaps(operator: Operator, goals: Array, costs: Array, multipliers: Array, sweeps: int) -> Array:
    """(latents, actions, anchors): how much worse than the best each action is. The latents fill whole LANES."""
    rewards = goals / np.float32(1 - DEFAULT_DISCOUNT) - multipliers[:, None] * costs
    carries = DEFAULT_DISCOUNT * (
        1 - np.maximum(goals, np.maximum(operator.terminal, operator.blind), dtype=np.float32)
    )
    gaps = np.empty((len(goals), operator.rows.actions, operator.lattice.size), np.float32)
    orders = _sweep_orders(operator)

    def run(first: int, last: int) -> None:
        part = slice(first * LANES, last * LANES)
        action_gaps(operator.rows, orders, rewards[part], carries[part], sweeps, gaps[part])

    in_threads(run, len(goals) // LANES, work=gaps.size)
    return gaps


def _batches(
    operator: Operator, sampler: LatentSampler, schedule: Schedule, like: torch.Tensor
) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    while True:
        latents = sampler.draw(BATCHES_PER_DRAW * schedule.batch)
        inputs = torch.from_numpy(encode(*latents)).to(like)
        gaps = torch.from_numpy(optimal_gaps(operator, *latents, schedule.sweeps)).to(like.device)
        yield from zip(inputs.split(schedule.batch), gaps.split(schedule.batch), strict=True)


def _initial_weights(operator: Operator, width: int, rng: np.random.Generator) -> dict[str, torch.Tensor]:
    source = torch.Generator().manual_seed(draw_seed(rng))
    return {
        name: torch.randn(shape, generator=source) * (0.5 * shape[0] ** -0.5 if len(shape) > 1 else 0.0)
        for name, shape in layer_shapes(operator.lattice.size, operator.rows.actions, width).items()
    }


def loss(preferences: torch.Tensor, gaps: torch.Tensor, sharpness: float) -> torch.Tensor:
    """Cross-entropy against a softmax of the optimal action values."""
    targets = torch.softmax(gaps * -sharpness, dim=1)
    return -(targets * torch.log_softmax(preferences.float(), dim=1)).mean()


def distil(
    domain: Domain, operator: Operator, schedule: Schedule, device: torch.device, rng: np.random.Generator
) -> Iterator[tuple[int, dict[str, Array]]]:
    """Yields the number of updates done and the weights, at even intervals and at the end."""
    adam = FlatAdam(_initial_weights(operator, schedule.width, rng), device, betas=(0.9, 0.99))
    batches = _batches(operator, LatentSampler(domain, operator.lattice, rng), schedule, adam.working)
    for update, (inputs, gaps) in zip(range(1, schedule.updates + 1), batches, strict=False):
        done = (update - 0.5) / schedule.updates
        adam.rate.fill_(schedule.rate * min(done / WARM_UP, (1 - done) / (1 - WARM_UP)))
        adam.step([loss(forward(adam.weights, inputs), gaps, schedule.sharpness)])
        if update * REPORTS % schedule.updates < REPORTS:
            if not adam.master.isfinite().all():
                raise InputError(f"training diverged before update {update:,}; try another seed")
            yield update, {name: weight.cpu().numpy().copy() for name, weight in adam.split(adam.master).items()}
