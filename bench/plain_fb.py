"""The baseline for training and for Algorithm 1: the paper's networks and loops in plain eager float32 torch."""

import copy
import math

import numpy as np
import torch
from torch import nn

from fastfb.data.transitions import Transitions
from fastfb.models.fb_networks import Features
from fastfb.training.settings import PaperSettings


def to_sphere(vectors: torch.Tensor) -> torch.Tensor:
    return math.sqrt(vectors.shape[-1]) * nn.functional.normalize(vectors, dim=-1)


def perceptron(*sizes: int) -> list[nn.Module]:
    layers: list[nn.Module] = []
    for place in range(len(sizes) - 1):
        layers += [nn.Linear(sizes[place], sizes[place + 1]), nn.ReLU()]
    return layers[:-1]


class PlainFB(nn.Module):
    def __init__(self, features: int, actions: int, width: int = 256, dim: int = 100) -> None:
        super().__init__()
        first = (nn.Linear(features + dim, width), nn.LayerNorm(width), nn.Tanh())
        self.f = nn.Sequential(*first, *perceptron(width, width, width, width, actions * dim))
        self.b = nn.Sequential(*perceptron(features, 256, 256, 256, dim))

    def forward_map(self, features: torch.Tensor, latents: torch.Tensor) -> torch.Tensor:
        return self.f(torch.cat([features, latents], dim=1)).unflatten(1, (-1, latents.shape[1]))

    def backward_map(self, features: torch.Tensor) -> torch.Tensor:
        return to_sphere(self.b(features))

    @torch.no_grad()
    def adopt(self, weights: dict[str, torch.Tensor]) -> PlainFB:
        """Take the first member of a fastfb model's weights."""
        own = {name: weight[0].float() for name, weight in weights.items()}
        own["F.state.weight"] = torch.cat([own["F.state.weight"], own["F.latent.weight"]])
        names = ("F.state", "F.1", "F.2", "F.head0", "F.out0", "B.0", "B.1", "B.2", "B.out")
        for name, layer in zip(names, (part for part in self.modules() if isinstance(part, nn.Linear)), strict=True):
            layer.weight.copy_(own[f"{name}.weight"].T)
            layer.bias.copy_(own[f"{name}.bias"][0])
        self.f[1].load_state_dict({"weight": own["F.norm.gain"][0], "bias": own["F.norm.shift"][0]})
        return self


class PlainTrainer:
    def __init__(self, data: Transitions, settings: PaperSettings, device: str = "cpu") -> None:
        self.features, self.settings, self.device = Features(data.domain), settings, device
        self.states, self.arrivals = (self.features.code(part).to(device) for part in (data.states, data.arrivals))
        self.actions = torch.from_numpy(data.actions).to(device)
        self.online = PlainFB(self.features.size, data.domain.actions, settings.width, settings.dim).to(device)
        self.target = copy.deepcopy(self.online)
        self.adam = torch.optim.Adam(self.online.parameters(), settings.learning_rate)

    def loss(self, rows: torch.Tensor, other_rows: torch.Tensor, latents: torch.Tensor) -> torch.Tensor:
        settings, expand = self.settings, self.features.expand
        states, others = expand(self.states[rows]), expand(self.states[other_rows])
        with torch.no_grad():
            following = self.target.forward_map(expand(self.arrivals[rows]), latents)
            policy = torch.softmax(torch.einsum("nad,nd->na", following, latents) / settings.temperature, dim=1)
            target = torch.einsum("nad,na->nd", following, policy) @ self.target.backward_map(others).T
        forward = self.online.forward_map(states, latents)[torch.arange(len(rows)), self.actions[rows]]
        own, other = self.online.backward_map(states), self.online.backward_map(others)
        error = forward @ other.T - settings.discount * target
        penalty = settings.orthonormality * (own @ other.T).square().mean()
        return error.square().mean() / 2 - (forward * own).sum(1).mean() + penalty

    def run_cycle(self) -> None:
        settings, half = self.settings, self.settings.batch // 2
        for _ in range(settings.cycle):
            rows, other_rows, goal_rows = torch.randint(len(self.actions), (3, settings.batch), device=self.device)
            with torch.no_grad():
                latents = to_sphere(torch.randn(settings.batch, settings.dim, device=self.device))
                latents[:half] = self.online.backward_map(self.features.expand(self.states[goal_rows[:half]]))
            self.adam.zero_grad()
            self.loss(rows, other_rows, latents).backward()
            self.adam.step()
        with torch.no_grad():
            for slow, fast in zip(self.target.parameters(), self.online.parameters(), strict=True):
                slow.lerp_(fast, 1 - settings.polyak)


@torch.no_grad()
def literal_algorithm_1(
    networks: PlainFB,
    starts: torch.Tensor,
    reward: torch.Tensor,
    cost: torch.Tensor,
    steps: int = 10_000,
    seed: int = 0,
) -> dict[str, float]:
    """Algorithm 1 as printed, with Table 3's settings. `starts` are features; `reward` and `cost` are embeddings."""
    rng, multipliers, costs = np.random.default_rng(seed), [0.01], []
    for _ in range(steps):
        latent = to_sphere(reward - multipliers[-1] * cost)
        forward = networks.forward_map(starts[rng.integers(len(starts), size=528)], latent.expand(528, -1))
        chosen = forward[torch.arange(528), (forward @ latent).argmax(1)]
        costs.append((chosen @ cost).relu().mean().item())
        multipliers.append(max(0.0, multipliers[-1] + 1e-3 * (costs[-1] - 2 * multipliers[-1])))
    threshold = min(costs) + 0.05 * (max(costs) - min(costs))
    relaxed = min(multiplier for multiplier, seen in zip(multipliers, costs, strict=False) if seen <= threshold)
    return {"relaxed-min-cost": relaxed, "last-iterate": multipliers[-1]}
