"""The fast recipe's model: local features B, the dynamics from which F is computed, and a policy network."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastfb.archive import Archive
from fastfb.data.summary import Dynamics
from fastfb.domain import Domain
from fastfb.errors import InputError
from fastfb.kernels.jit import Array
from fastfb.models.base import Model
from fastfb.models.network import AMPLE_MULTIPLIER, NetworkProblem, layer_shapes, preferences
from fastfb.models.problem import Problem
from fastfb.models.sure import planner_for
from fastfb.tasks.task import Task


@dataclass(eq=False, repr=False, kw_only=True)
class FastModel(Model):
    recipe = "fast"
    default_method = "bracket"

    dynamics: Dynamics
    weights: dict[str, Array]  # empty if the model has no network

    def problem(self, task: Task, *, improve: bool, seed: int) -> Problem:
        embedding = self.embedding(task, seed)

        def network(multiplier: float) -> Array:
            return preferences(self.weights, embedding, [min(multiplier, AMPLE_MULTIPLIER)])[0]

        if improve:
            return planner_for(embedding, network if self.weights else None)
        if not self.weights:
            raise InputError("this model only plans; to use a network alone, train one with --updates 2000")
        return NetworkProblem(embedding, self.weights)

    def store(self, archive: Archive) -> None:
        archive.facts["width"] = len(self.weights.get("input.bias", ()))
        archive.arrays |= {f"network.{name}": weight for name, weight in self.weights.items()}

    @classmethod
    def restore(cls, archive: Archive, domain: Domain, **common: Any) -> FastModel:
        width, anchors = archive.facts["width"], common["dynamics"].operator.lattice.size
        shapes = layer_shapes(anchors, domain.actions, width) if width else {}
        weights = {name: archive.array(f"network.{name}", np.float32, *shape) for name, shape in shapes.items()}
        return cls(domain=domain, weights=weights, **common)
