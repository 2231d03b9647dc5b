"""Updates of the paper recipe, for several independent members at once."""

import math
from collections.abc import Generator, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fastfb.data.transitions import Transitions
from fastfb.kernels.jit import Array
from fastfb.models.fb_networks import Features, Weights, backward_map, forward_map, on_sphere, weight_shapes
from fastfb.seeds import draw_seed, generator
from fastfb.training.device import replayed, second_lane
from fastfb.training.fb_loss import bootstrap, fb_loss, target_measure
from fastfb.training.optimiser import FlatAdam
from fastfb.training.replay import Draw, Replay
from fastfb.training.settings import PaperSettings

# Rows whose targets are computed together. On a CPU, more would outgrow the cache.
TARGET_ROWS = {"cpu": 640, "cuda": 65536}


class Batch(NamedTuple):
    """One update's inputs, each (members, batch, ...); or several updates', each (members, updates, batch, ...)."""

    features: Tensor
    actions: Tensor
    latents: Tensor
    embedded: Tensor  # the states s and then u, as features, or as cell numbers if B is computed for every cell
    target: Tensor


def initial_weights(features: Features, settings: PaperSettings, seeds: Sequence[int]) -> dict[str, Tensor]:
    """Uniform within 1 / sqrt(inputs), as torch's linear layers start."""
    shapes = weight_shapes(features, settings.width, settings.dim, settings.heads)
    sources = [torch.Generator().manual_seed(draw_seed(generator(seed, "weights"))) for seed in seeds]
    weights = {
        "F.norm.gain": torch.ones(len(seeds), 1, settings.width),
        "F.norm.shift": torch.zeros(len(seeds), 1, settings.width),
    }
    for name, shape in shapes.items():
        if name not in weights:
            layer = name.rpartition(".")[0]
            inputs = features.size + settings.dim if layer in ("F.state", "F.latent") else shapes[f"{layer}.weight"][0]
            weights[name] = torch.stack(
                [2 * torch.rand(shape, generator=source) - 1 for source in sources]
            ) / math.sqrt(inputs)
    return weights


class Trainer:
    """The target networks stand still during a cycle, so targets are computed for many updates at once."""

    def __init__(
        self, data: Sequence[Transitions], seeds: Sequence[int], settings: PaperSettings, device: torch.device
    ) -> None:
        self.seeds, self.settings, self.device = seeds, settings, device
        self.features = Features(data[0].domain)
        replays = {id(member): Replay(member, self.features, device) for member in data}
        self.replays = [replays[id(member)] for member in data]
        initial = initial_weights(self.features, settings, seeds)
        self.adams = {
            network: FlatAdam(
                {name: weight for name, weight in initial.items() if name[0] == network}, device, (0.9, 0.999)
            )
            for network in "FB"
        }
        self.targets = {network: adam.master.clone() for network, adam in self.adams.items()}
        self.weights = self.adams["F"].weights | self.adams["B"].weights
        self.dtype = self.adams["F"].working.dtype
        for adam in self.adams.values():
            adam.rate.fill_(settings.learning_rate)
        self.every_cell = None
        # On CUDA, the gradient of looking cells up is summed in no fixed order, so a seed would not reproduce.
        if device.type == "cpu" and self.features.one_hot and self.features.size <= 2 * settings.batch:
            self.every_cell = torch.eye(self.features.size, dtype=self.dtype, device=device).repeat(len(seeds), 1, 1)
        self.first_cells = self.features.size * torch.arange(len(seeds), device=device)[:, None]

    def state(self) -> dict[str, Tensor]:
        """Everything that the next cycle depends on."""
        state = {f"{network}.target": target for network, target in self.targets.items()}
        for network, adam in self.adams.items():
            state |= {f"{network}.{name}": getattr(adam, name) for name in ("master", "mean", "square", "steps")}
        return state

    def restore(self, state: dict[str, Tensor]) -> None:
        for name, tensor in self.state().items():
            tensor.copy_(state[name])
        for adam in self.adams.values():
            adam.working.copy_(adam.master)

    def named(self, part: str, dtype: torch.dtype) -> dict[str, Tensor]:
        """A copy of the "master" or "target" weights of both networks."""
        flat = {network: self.state()[f"{network}.{part}"].to(dtype, copy=True) for network in self.adams}
        return self.adams["F"].split(flat["F"]) | self.adams["B"].split(flat["B"])

    def _embeddable(self, codes: Tensor) -> Tensor:
        return codes if self.every_cell is not None else self.features.expand(codes, self.dtype)

    def _embed(self, weights: Weights, states: Tensor) -> Tensor:
        """B of `_embeddable` states. In a small finite world it is computed once for each cell."""
        if self.every_cell is None:
            return backward_map(weights, states)
        table = backward_map(weights, self.every_cell)
        return table.flatten(0, 1).index_select(0, (states + self.first_cells).flatten()).view(*states.shape, -1)

    def _gather(self, name: str, rows: Tensor) -> Tensor:
        return torch.stack([getattr(replay, name)[own] for replay, own in zip(self.replays, rows, strict=True)])

    def _uploaded(self, arrays: Sequence[Array]) -> Tensor:
        return torch.from_numpy(np.array(arrays)).to(self.device)

    def _box_penalties(self, rows: Tensor, points: Tensor, centres: Tensor, reach: Tensor, weights: Tensor) -> Tensor:
        """multiplier * z_c of one random box for each latent, on the scale where a goal's z_r is B(goal)."""
        inside = ((points[:, :, None] - centres[..., None]).abs_() <= reach[..., None]).all(1)
        states = self._gather("states", rows[:, : points.shape[-1]])
        return (inside * weights) @ self._embed(self.weights, self._embeddable(states))

    @torch.no_grad()
    def prepare(self, draws: Sequence[Draw], frozen: Weights) -> Batch:
        """The batches of several updates, with their targets, from each member's draw."""
        settings = self.settings
        drawn, noise, boxes = zip(*draws, strict=True)
        rows, other_rows, goal_rows = self._uploaded(drawn).unbind(1)
        shape, half = rows.shape[1:], settings.batch // 2
        states, others = self._gather("states", rows), self._gather("states", other_rows)
        embedded = self._embeddable(torch.cat([states, others], dim=2))

        goals = self._embed(self.weights, self._embeddable(self._gather("states", goal_rows[..., :half].flatten(1))))
        latents = torch.cat([goals.unflatten(1, (-1, half)), self._uploaded(noise)], dim=2)
        if settings.latents == "constraint-aware":
            # Half of each kind gives way to a goal minus a box.
            aware = slice(half // 2, half // 2 + half)
            penalties = self._box_penalties(other_rows.flatten(1), *map(self._uploaded, zip(*boxes, strict=True)))
            latents[:, :, aware] = (goals - penalties).unflatten(1, (-1, half))
        latents = on_sphere(latents)

        arrivals = self.features.expand(self._gather("arrivals", rows.flatten(1)), self.dtype)
        flat_latents = latents.flatten(1, 2)
        following = bootstrap(
            forward_map(frozen, arrivals, flat_latents.to(self.dtype)), flat_latents, settings.temperature
        )
        frozen_others = self._embed(frozen, embedded[:, :, settings.batch :].flatten(1, 2)).unflatten(1, shape)
        target = target_measure([head.unflatten(1, shape) for head in following], frozen_others, settings.discount)
        features = self.features.expand(states, self.dtype)
        return Batch(features, self._gather("actions", rows), latents.to(self.dtype), embedded, target)

    def outputs(self, batch: Batch, lane: Executor) -> tuple[list[Tensor], Tensor]:
        """F(s, a, z) of each head, and B of the states s and then u."""
        embedding = lane.submit(self._embed, self.weights, batch.embedded)
        taken = batch.actions[..., None, None].expand(-1, -1, 1, self.settings.dim)
        heads = forward_map(self.weights, batch.features, batch.latents)
        return [head.gather(2, taken).squeeze(2).float() for head in heads], embedding.result()

    def _update(self, lane: Executor, *parts: Tensor) -> Tensor:
        batch = Batch(*parts)
        heads, embedded = self.outputs(batch, lane)
        own, others = embedded.chunk(2, dim=1)
        loss = fb_loss(heads, own, others, batch.target, self.settings.orthonormality)
        *head_slopes, embedded_slope = torch.autograd.grad(loss, [*heads, embedded])
        stepping = lane.submit(self.adams["B"].step, [embedded], [embedded_slope])
        self.adams["F"].step(heads, head_slopes)
        stepping.result()
        return loss.detach()

    def draw_cycle(self, first: int) -> list[list[Draw]]:
        """Each member's draws for the cycle that follows `first` updates, in parts that are prepared together."""
        settings = self.settings
        together = max(1, TARGET_ROWS[self.device.type] // settings.batch)
        last = min(first + settings.cycle, settings.updates)
        return [
            [
                replay.draw(min(together, last - at), settings, generator(seed, "batches", at))
                for replay, seed in zip(self.replays, self.seeds, strict=True)
            ]
            for at in range(first, last, together)
        ]

    def cycles(self, done: int) -> Generator[tuple[int, float]]:
        """Go on from `done` updates, a whole number of cycles. Yields the updates done and the loss after each cycle.

        Draws depend only on the seeds and on the number of updates done, so a run can resume exactly.
        """
        settings, draws = self.settings, self.draw_cycle(done)
        with second_lane(self.device) as lane:
            update = replayed(partial(self._update, lane), self.device)
            while draws:
                frozen = self.named("target", self.dtype)
                jobs = [partial(self.prepare, part, frozen) for part in draws]
                elsewhere = [lane.submit(job) for job in jobs[len(jobs) // 2 :]]
                for batches in [*(job() for job in jobs[: len(jobs) // 2]), *(job.result() for job in elsewhere)]:
                    for batch in zip(*(part.unbind(1) for part in batches), strict=True):
                        loss = update(*batch)
                        done += 1
                for network, target in self.targets.items():
                    target.lerp_(self.adams[network].master, 1 - settings.polyak)
                # Reading the loss waits for a GPU, so the next cycle is drawn first.
                draws = self.draw_cycle(done)
                yield done, loss.item() / len(self.seeds)
