"""The paper recipe's networks F and B, as functions of named weights.

Every weight has a leading axis of members: independent models that are computed together.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fastfb.domain import Domain
from fastfb.kernels.jit import Array

type Weights = Mapping[str, Tensor]

MAX_ONE_HOT = 4096
GAUSSIANS_PER_AXIS, GAUSSIAN_WIDTH = 21, 0.05
BACKWARD_WIDTH = 256
# Rows of F computed together. On a CPU, more would outgrow the cache.
FORECAST_ROWS = {"cpu": 1024, "cuda": 2**18}


@dataclass(frozen=True)
class Features:
    """What the networks see of a state: its cell, Gaussian bumps over one or two axes, or else its scaled position."""

    domain: Domain

    @property
    def one_hot(self) -> bool:
        return self.domain.finite and self.domain.cells.size <= MAX_ONE_HOT

    @property
    def size(self) -> int:
        if self.one_hot:
            return self.domain.cells.size
        return GAUSSIANS_PER_AXIS**self.domain.dims if self.domain.dims <= 2 else self.domain.dims

    def code(self, points: Array) -> Tensor:
        """A compact form that `expand` completes on any device: cell numbers, or positions scaled to [0, 1]."""
        if self.one_hot:
            return torch.from_numpy(self.domain.cell_numbers(points))
        span = np.subtract(self.domain.high, self.domain.low)
        return torch.from_numpy((points - self.domain.low) / np.where(span > 0, span, 1.0)).float()

    def of(self, points: Array, weights: Weights) -> Tensor:
        """(members, n, size), on the device of the weights."""
        like = weights["F.norm.gain"]
        return self.expand(self.code(points).to(like.device)).expand(len(like), -1, -1)

    def expand(self, codes: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
        if self.one_hot:
            return codes.new_zeros((*codes.shape, self.size), dtype=dtype).scatter_(-1, codes[..., None], 1.0)
        if self.domain.dims > 2:
            return (2 * codes - 1).to(dtype)
        centres = torch.linspace(0, 1, GAUSSIANS_PER_AXIS, device=codes.device)
        # The floor keeps products out of the denormal range, where processors are very slow.
        exponents = (((codes[..., None] - centres) / GAUSSIAN_WIDTH) ** 2 / -2).clamp(min=-20)
        bumps = torch.softmax(exponents, dim=-1).to(dtype)
        return (
            bumps[..., 0, :] if self.domain.dims == 1 else (bumps[..., 1, :, None] * bumps[..., 0, None, :]).flatten(-2)
        )


def layer_sizes(features: Features, width: int, dim: int, heads: int) -> dict[str, tuple[int, int]]:
    """(inputs, outputs) of each layer."""
    sizes = {"F.state": (features.size, width), "F.latent": (dim, width), "F.1": (width, width), "F.2": (width, width)}
    for head in range(heads):
        sizes |= {f"F.head{head}": (width, width), f"F.out{head}": (width, features.domain.actions * dim)}
    inner = (BACKWARD_WIDTH, BACKWARD_WIDTH)
    return sizes | {"B.0": (features.size, BACKWARD_WIDTH), "B.1": inner, "B.2": inner, "B.out": (BACKWARD_WIDTH, dim)}


def weight_shapes(features: Features, width: int, dim: int, heads: int) -> dict[str, tuple[int, int]]:
    shapes = {"F.norm.gain": (1, width), "F.norm.shift": (1, width)}
    for name, size in layer_sizes(features, width, dim, heads).items():
        shapes[f"{name}.weight"] = size
        if name != "F.latent":
            shapes[f"{name}.bias"] = (1, size[1])
    return shapes


def linear(weights: Weights, name: str, inputs: Tensor) -> Tensor:
    return torch.baddbmm(weights[f"{name}.bias"], inputs, weights[f"{name}.weight"])


def on_sphere(vectors: Tensor) -> Tensor:
    """Scaled to length sqrt(d), as B and every latent are."""
    return vectors * (vectors.square().mean(-1, keepdim=True) + 1e-30).rsqrt()


def backward_map(weights: Weights, features: Tensor) -> Tensor:
    """B: (members, n, features) -> (members, n, d), in float32."""
    for layer in range(3):
        features = linear(weights, f"B.{layer}", features).relu_()
    return on_sphere(linear(weights, "B.out", features).float())


def head_inputs(weights: Weights, first_layer: Tensor) -> list[Tensor]:
    """F between its first and last linear layers, for each head."""
    normalised = functional.layer_norm(first_layer, first_layer.shape[-1:])
    hidden = torch.addcmul(weights["F.norm.shift"], normalised, weights["F.norm.gain"]).tanh_()
    hidden = linear(weights, "F.2", linear(weights, "F.1", hidden).relu_()).relu_()
    return [linear(weights, name, hidden).relu_() for name in ("F.head0", "F.head1") if f"{name}.bias" in weights]


def forward_map(weights: Weights, features: Tensor, latents: Tensor) -> list[Tensor]:
    """F for each head: (members, n, actions, d), with one latent for each state."""
    first_layer = torch.baddbmm(linear(weights, "F.state", features), latents, weights["F.latent.weight"])
    return [
        linear(weights, f"F.out{head}", hidden).unflatten(-1, (-1, latents.shape[-1]))
        for head, hidden in enumerate(head_inputs(weights, first_layer))
    ]


def state_layer(weights: Weights, domain: Domain, points: Array) -> Tensor:
    """The states' part of F's first layer, which every latent shares."""
    parts = np.array_split(points, len(points) // FORECAST_ROWS["cpu"] + 1)
    return torch.cat([linear(weights, "F.state", Features(domain).of(part, weights)) for part in parts], dim=1)


def forecasts(weights: Weights, states: Tensor, latents: Tensor, probes: Tensor) -> Tensor:
    """F(s, a, z) . w for every state, latent and probe w: (heads, members, latents, states, actions, probes).

    `states` is their `state_layer`, `latents` (members, k, d) and `probes` (members, p, d).
    Folding the probes into the last layer avoids ever forming F.
    """
    members, count, dim = latents.shape
    first_layer = states[:, None] + (latents @ weights["F.latent.weight"])[:, :, None]
    values = []
    for head, hidden in enumerate(head_inputs(weights, first_layer.flatten(1, 2))):
        weight, bias = (
            (weights[f"F.out{head}.{part}"].view(members, -1, dim) @ probes.mT).view(members, rows, -1)
            for part, rows in (("weight", hidden.shape[-1]), ("bias", 1))
        )
        values.append(torch.baddbmm(bias, hidden, weight).view(members, count, states.shape[1], -1, probes.shape[1]))
    return torch.stack(values)


def expected(weights: Weights, states: Tensor, latents: Tensor, probes: Tensor) -> Array:
    """`forecasts`, averaged over heads and members: (latents, states, actions, probes)."""
    rows = FORECAST_ROWS[states.device.type]
    blocks = [
        torch.cat(
            [forecasts(weights, part, some, probes).mean((0, 1)) for part in states.split(2 * rows, dim=1)], dim=1
        )
        for some in latents.split(max(1, rows // states.shape[1]), dim=1)
    ]
    return torch.cat(blocks).cpu().numpy()
