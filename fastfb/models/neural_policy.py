"""The policy of a neural model whose states have too many dimensions to table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fastfb.archive import Archive
from fastfb.domain import Domain
from fastfb.kernels.jit import Array
from fastfb.models.fb_networks import Features, expected, state_layer, weight_shapes
from fastfb.policies import Policy


@dataclass(frozen=True, eq=False)
class NeuralPolicy(Policy):
    """Greedy in F(s, a, z) . probe, averaged over latents."""

    domain: Domain
    weights: dict[str, Tensor]  # of F
    latents: Tensor  # (members, k, d)
    probe: Tensor  # (members, 1, d)

    def act(self, states: Any) -> Array:
        points = self.domain.positions(states)
        if not len(points):
            return np.empty(0, np.int64)
        layer = state_layer(self.weights, self.domain, points)
        return expected(self.weights, layer, self.latents, self.probe).mean(axis=0)[..., 0].argmax(axis=1)

    def store(self, archive: Archive, name: str) -> None:
        # The policies of a mixture share one F.
        tensors = {f"network.{part}": weight for part, weight in self.weights.items()}
        tensors |= {f"{name}.latents": self.latents, f"{name}.probe": self.probe}
        archive.arrays |= {part: tensor.cpu().numpy() for part, tensor in tensors.items()}

    @classmethod
    def restore(cls, archive: Archive, name: str, domain: Domain) -> NeuralPolicy:
        def tensor(part: str, *shape: int | None) -> Tensor:
            return torch.from_numpy(archive.array(part, np.float32, *shape))

        members, dim, width = tensor("network.F.latent.weight", None, None, None).shape
        shapes = weight_shapes(Features(domain), width, dim, 1 + ("network.F.head1.bias" in archive.arrays))
        weights = {part: tensor(f"network.{part}", members, *shape) for part, shape in shapes.items() if part[0] == "F"}
        return cls(
            domain, weights, tensor(f"{name}.latents", members, None, dim), tensor(f"{name}.probe", members, 1, dim)
        )
