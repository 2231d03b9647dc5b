"""The fast recipe's network: one pass maps a latent z to action preferences at every anchor.

It uses only operations that NumPy arrays and torch tensors share, so training and solving run one definition,
and solving never imports torch.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fastfb.kernels.jit import Array
from fastfb.models.embedding import Embedding
from fastfb.models.problem import Attempt, Problem

BLOCKS = 3
# Enough for any detour in a small world, and well inside the range that training covers.
AMPLE_MULTIPLIER = 30.0
LADDER = (0.0, *np.geomspace(0.5, 256, 19).tolist())


def layer_shapes(anchors: int, actions: int, width: int) -> dict[str, tuple[int, ...]]:
    sizes = {"input": (2 * anchors, width), "output": (width, actions * anchors)}
    sizes |= {f"block{block}": (width, width) for block in range(BLOCKS)}
    return {f"{name}.weight": size for name, size in sizes.items()} | {
        f"{name}.bias": size[1:] for name, size in sizes.items()
    }


def encode(goals: Array, costs: Array, multipliers: Array) -> Array:
    """(latents, 2 * anchors) inputs: the reward, then the cost times a compressed multiplier."""
    inputs = np.empty((len(multipliers), 2, goals.shape[-1]), np.float32)
    inputs[:, 0] = goals * (4.0 / goals.max(axis=-1, keepdims=True).clip(min=1e-6))
    inputs[:, 1] = costs * (np.arcsinh(multipliers[:, None]) / 4.0).astype(np.float32)
    return inputs.reshape(len(multipliers), -1)


def forward(weights: Mapping[str, Any], inputs: Any) -> Any:
    """(latents, actions, anchors) preferences."""

    def linear(name: str, hidden: Any) -> Any:
        return hidden @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def normalise(hidden: Any) -> Any:
        return hidden * ((hidden * hidden).mean(-1)[:, None] + 1e-5) ** -0.5

    hidden = linear("input", inputs)
    for block in range(BLOCKS):
        hidden = hidden + linear(f"block{block}", normalise(hidden)).clip(min=0)
    return linear("output", normalise(hidden)).reshape(len(inputs), -1, inputs.shape[1] // 2)


def preferences(weights: Mapping[str, Array], embedding: Embedding, multipliers: Sequence[float]) -> Array:
    """(multipliers, anchors, actions) for one task."""
    return forward(weights, encode(embedding.goal, embedding.cost, np.array(multipliers))).transpose(0, 2, 1)


class NetworkProblem(Problem):
    """The network's own policies, with no improvement."""

    engine = "network alone"

    def __init__(self, embedding: Embedding, weights: Mapping[str, Array]) -> None:
        self.embedding, self.weights = embedding, weights
        self.task, self.starts, self.tolerance = embedding.task, embedding.starts, embedding.tolerance

    def respond(self, multipliers: Sequence[float]) -> Iterator[Attempt]:
        for multiplier, liked in zip(multipliers, preferences(self.weights, self.embedding, multipliers), strict=True):
            policy = self.embedding.greedy(liked)
            yield Attempt(multiplier, policy, self.embedding.forecast(policy))

    def safest(self) -> Attempt:
        return self.first_safe(self.respond(LADDER))
