"""The paper recipe's model: F and B are networks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fastfb.archive import Archive
from fastfb.domain import Domain, Lattice
from fastfb.kernels.jit import Array
from fastfb.models.base import Model
from fastfb.models.fb_networks import Features, backward_map, forecasts, linear, weight_shapes
from fastfb.models.problem import Problem
from fastfb.solution import Solution
from fastfb.tasks.task import Task


@dataclass(eq=False, repr=False, kw_only=True)
class PaperModel(Model):
    recipe = "paper"
    default_method = "gpi"

    weights: dict[str, Tensor]
    support: Array  # (n, dims) states of the data
    shares: Array  # (n,) their weights in the data

    @property
    def discount(self) -> float:
        return float(self.training["discount"])

    def features(self, points: Array) -> Tensor:
        features = Features(self.domain)
        return features.expand(features.code(points)).expand(len(self.weights["B.0.bias"]), -1, -1)

    def goal_values(self, goals: Array, states: Array) -> Tensor:
        """(goals, states, actions): F(s, a, z) . z with z = B(goal)."""
        layer, latents = (
            linear(self.weights, "F.state", self.features(states)),
            backward_map(self.weights, self.features(goals)),
        )
        return torch.cat(
            [forecasts(self.weights, layer, z, z).amin(0).mean(0)[..., 0] for z in latents.split(1, dim=1)]
        )

    def problem(self, task: Task, *, improve: bool, seed: int) -> Problem:
        raise NotImplementedError

    def oracle(self, task, *, improve, seed):
        raise NotImplementedError

    def value_map(self, solution: Solution) -> tuple[Lattice, Array]:
        raise NotImplementedError

    def store(self, archive: Archive) -> None:
        archive.arrays |= {f"network.{name}": weight.cpu().numpy() for name, weight in self.weights.items()}
        archive.arrays |= {"support.states": self.support, "support.shares": self.shares}

    @classmethod
    def restore(cls, archive: Archive, domain: Domain, **common: Any) -> "PaperModel":
        settings = common["training"]
        shapes = weight_shapes(Features(domain), settings["width"], settings["dim"], settings["heads"])
        weights = {
            name: torch.from_numpy(archive.array(f"network.{name}", np.float32, settings["ensemble"], *shape))
            for name, shape in shapes.items()
        }
        support = archive.array("support.states", np.float64, None, domain.dims)
        shares = archive.array("support.shares", np.float64, len(support), below=1 + 1e-9)
        return cls(domain=domain, weights=weights, support=support, shares=shares, **common)
