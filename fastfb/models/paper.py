"""The paper recipe's model: F and B are networks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fastfb.archive import Archive
from fastfb.domain import Domain, Lattice
from fastfb.errors import InputError, one_of
from fastfb.kernels.jit import Array
from fastfb.models.base import Model
from fastfb.models.fb_networks import Features, backward_map, expected, forecasts, state_layer, weight_shapes
from fastfb.models.neural import AveragedProblem, NeuralProblem, network_guess
from fastfb.models.neural_policy import NeuralPolicy
from fastfb.models.oracle import Oracle
from fastfb.models.problem import Problem
from fastfb.models.sure import planner_for
from fastfb.names import DEVICES
from fastfb.policies import AnchorPolicy, Policy, TablePolicy
from fastfb.solution import Solution
from fastfb.tasks.task import Task
from fastfb.training.device import pick_device

# Twice as fine as the Gaussian features, so that interpolating the networks loses next to nothing.
POLICY_ANCHORS = 41


@dataclass(eq=False, repr=False, kw_only=True)
class PaperModel(Model):
    recipe = "paper"
    default_method = "average"

    weights: dict[str, Tensor]
    support: Array  # (n, dims) states of the data
    shares: Array  # (n,) their weights in the data
    resting: Array  # (n,) bool: states where episodes had ended, which training treats as absorbing

    @property
    def discount(self) -> float:
        return float(self.training["discount"])

    def to(self, device: str) -> PaperModel:
        """The same model, solving on "cpu" or "cuda"."""
        chosen = pick_device(one_of("device", device, DEVICES))
        return replace(self, weights={name: weight.to(chosen) for name, weight in self.weights.items()})

    def state_layer(self, points: Array) -> Tensor:
        return state_layer(self.weights, self.domain, points)

    def backward(self, points: Array) -> Tensor:
        """B: (members, n, d)."""
        return backward_map(self.weights, Features(self.domain).of(points, self.weights))

    @cached_property
    def _support_map(self) -> Tensor:
        return torch.cat(
            [self.backward(part) for part in np.array_split(self.support, len(self.support) // 1024 + 1)], dim=1
        )

    def embed(self, values: Array) -> Tensor:
        """z = E[B(s) r(s)] for each row of values on the support: (members, rows, d)."""
        return torch.from_numpy(values * self.shares).to(self._support_map) @ self._support_map

    @cached_property
    def lattice(self) -> Lattice | None:
        """Where policies are tabled, so that they act and roll out without torch. None in many dimensions."""
        if not self.domain.finite and self.domain.dims <= 2:
            return self.domain.lattice([POLICY_ANCHORS] * self.domain.dims)
        return None if self.dynamics is None else self.dynamics.operator.lattice

    @cached_property
    def _lattice_layer(self) -> Tensor:
        assert self.lattice is not None
        return self.state_layer(self.lattice.points)

    def policy(self, latents: Tensor, probe: Tensor) -> Policy:
        """Greedy in F(s, a, z) . probe, averaged over the (members, k, d) latents."""
        if self.lattice is None:
            forward = {name: weight for name, weight in self.weights.items() if name.startswith("F")}
            return NeuralPolicy(self.domain, forward, latents, probe)
        return self.greedy(self.on_lattice(latents, probe)[..., 0])

    def on_lattice(self, latents: Tensor, probes: Tensor) -> Array:
        """(anchors, actions, probes): F(s, a, z) . probe, averaged over the latents."""
        return expected(self.weights, self._lattice_layer, latents, probes).mean(axis=0)

    def greedy(self, values: Array) -> Policy:
        assert self.lattice is not None
        if not self.domain.finite:
            return AnchorPolicy(self.domain, self.lattice, np.ascontiguousarray(values))
        assert self.dynamics is not None
        return TablePolicy(self.domain, self.dynamics.operator.best_known(values))

    def goal_values(self, goals: Array, states: Array) -> Tensor:
        """(goals, states, actions): F(s, a, z) . z with z = B(goal)."""
        layer, latents = self.state_layer(states), self.backward(goals).split(1, dim=1)
        return torch.cat([forecasts(self.weights, layer, z, z).mean((0, 1))[..., 0] for z in latents])

    def task(self, goal: Any = None, constraints: Any = (), **more: Any) -> Task:
        if self.dynamics is None and more.get("discount") is None:
            more["discount"] = self.discount
        return super().task(goal, constraints, **more)

    def check_discount(self, task: Task) -> None:
        if task.discount != self.discount:
            raise InputError(
                f"these networks forecast only at their training discount {self.discount:g}, not {task.discount:g}"
            )

    def problem(self, task: Task, *, improve: bool, seed: int) -> Problem:
        self.check_discount(task)
        return NeuralProblem(self, task, seed)

    def family(self, task: Task, *, improve: bool, seed: int) -> Problem:
        if improve and self.dynamics is not None:
            return planner_for(self.embedding(task, seed), lambda _: network_guess(self, task))
        self.check_discount(task)
        return AveragedProblem(self, task, seed)

    def oracle(self, task: Task, *, improve: bool, seed: int) -> Oracle:
        from fastfb.models.neural_oracle import NeuralOracle  # it brings SciPy

        return (
            super().oracle(task, improve=True, seed=seed)
            if improve and self.dynamics is not None
            else NeuralOracle(self, task, seed)
        )

    def value_map(self, solution: Solution) -> tuple[Lattice, Array]:
        if (
            solution.method in ("relaxed-min-cost", "last-iterate", "privileged", "bracket")
            and self.lattice is not None
        ):
            return self.lattice, NeuralProblem(self, solution.task, 0).values(solution.multiplier, self._lattice_layer)
        return super().value_map(solution)

    def store(self, archive: Archive) -> None:
        archive.arrays |= {f"network.{name}": weight.cpu().numpy() for name, weight in self.weights.items()}
        archive.arrays |= {f"support.{name}": getattr(self, name) for name in ("support", "shares", "resting")}

    @classmethod
    def restore(cls, archive: Archive, domain: Domain, training: Mapping[str, Any], **common: Any) -> PaperModel:
        shapes = weight_shapes(Features(domain), training["width"], training["dim"], training["heads"])
        weights = {
            name: torch.from_numpy(archive.array(f"network.{name}", np.float32, training["ensemble"], *shape))
            for name, shape in shapes.items()
        }
        support = archive.array("support.support", np.float64, None, domain.dims)
        shares = archive.array("support.shares", np.float64, len(support), below=1 + 1e-9)
        resting = archive.array("support.resting", np.bool_, len(support))
        return cls(
            domain=domain,
            training=dict(training),
            weights=weights,
            support=support,
            shares=shares,
            resting=resting,
            **common,
        )
