"""The fast recipe's model: local features B, a summary of the data from which F is computed, and a policy network."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastfb.archive import Archive
from fastfb.data.summary import restore_motion, store_motion
from fastfb.domain import Domain, Lattice
from fastfb.errors import InputError
from fastfb.kernels.dynamics import Motion
from fastfb.kernels.jit import Array
from fastfb.models.base import Model
from fastfb.models.embedding import Embedding
from fastfb.models.network import NetworkProblem, layer_shapes
from fastfb.models.oracle import Oracle
from fastfb.models.planner import PlannerProblem
from fastfb.models.problem import Problem
from fastfb.operators import Operator
from fastfb.solution import Solution
from fastfb.tasks.task import Task


@dataclass(eq=False, repr=False, kw_only=True)
class FastModel(Model):
    recipe = "fast"
    default_method = "bracket"

    operator: Operator
    motion: Motion | None  # for continuous states
    weights: dict[str, Array]  # empty if the model has no network

    def embed(self, task: Task, seed: int = 0) -> Embedding:
        return Embedding(task, self.operator, self.motion, seed)

    def problem(self, task: Task, *, improve: bool, seed: int) -> Problem:
        if improve:
            return PlannerProblem(self.embed(task, seed), self.weights)
        if not self.weights:
            raise InputError("this model has no network and only plans, so improvement cannot be turned off")
        return NetworkProblem(self.embed(task, seed), self.weights)

    def oracle(self, task: Task, *, improve: bool, seed: int) -> Oracle:
        from fastfb.models.operator_oracle import OperatorOracle  # it brings SciPy

        if not improve:
            raise InputError("the network alone knows only goals and constraints, so this task needs improvement")
        return OperatorOracle(self.embed(task, seed))

    def value_map(self, solution: Solution) -> tuple[Lattice, Array]:
        lattice, embedding = self.operator.lattice, self.embed(solution.task)
        tables = [(weight, policy.act(lattice.points).astype(np.int8)) for weight, policy in solution.mixture]
        reward, cost = np.sum([weight * embedding.evaluate(table) for weight, table in tables], axis=0)
        return lattice, reward - solution.multiplier * cost

    def store(self, archive: Archive) -> None:
        archive.facts["anchors"] = self.operator.lattice.shape
        archive.facts["width"] = len(self.weights.get("input.bias", ()))
        self.operator.store(archive)
        if self.motion is not None:
            store_motion(self.motion, archive)
        archive.arrays |= {f"network.{name}": weight for name, weight in self.weights.items()}

    @classmethod
    def restore(cls, archive: Archive, domain: Domain, **common: Any) -> "FastModel":
        lattice = domain.cells if domain.finite else domain.lattice(archive.facts["anchors"])
        operator = Operator.restore(archive, lattice, domain.actions)
        motion = None if domain.finite else restore_motion(archive, operator)
        width = archive.facts["width"]
        shapes = layer_shapes(lattice.size, domain.actions, width) if width else {}
        weights = {name: archive.array(f"network.{name}", np.float32, *shape) for name, shape in shapes.items()}
        return cls(domain=domain, operator=operator, motion=motion, weights=weights, **common)
