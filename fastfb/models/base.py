"""What every pretrained model offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from fastfb.archive import Archive
from fastfb.data.summary import Dynamics
from fastfb.domain import Domain, Lattice
from fastfb.errors import InputError
from fastfb.files import PathLike
from fastfb.kernels.jit import Array
from fastfb.models.embedding import Embedding
from fastfb.models.oracle import Oracle
from fastfb.models.problem import Problem
from fastfb.solution import Solution
from fastfb.solvers import solve
from fastfb.tasks.checking import make_task
from fastfb.tasks.task import Task
from fastfb.worlds.base import World


@dataclass(eq=False, repr=False, kw_only=True)
class Model(ABC):
    recipe: ClassVar[str]
    default_method: ClassVar[str]

    domain: Domain
    world: World | None  # the source of the data; only evaluation and the methods labelled so may use it
    dynamics: Dynamics | None  # a summary of the data; None if states have too many dimensions for one
    training: dict[str, Any] = field(default_factory=dict)  # the seed, settings and curve, as JSON values

    def __repr__(self) -> str:
        return f"<fastfb model: recipe {self.recipe}, world {self.domain.name}>"

    def solve(
        self,
        goal: Any = None,
        constraints: Any = (),
        *,
        start: Any = None,
        budget: float = 0.0,
        discount: float | None = None,
        measurements: Mapping[str, Any] | None = None,
        require: Any = (),
        maximize: str | None = None,
        method: str | None = None,
        improve: bool = True,
        seed: int = 0,
    ) -> Solution:
        """A policy that reaches `goal` while its discounted steps inside `constraints` stay within `budget`.

        `require` bounds the long-run sums of the world's or your own `measurements`, and `maximize` names one of them.

        An impossible task is not an error: the solution then has `feasible` false, a `reason`, and the best attempt.
        """
        extras: dict[str, Any] = {"measurements": measurements, "require": require, "maximize": maximize}
        task = self.task(goal, constraints, start=start, budget=budget, discount=discount, **extras)
        return solve(self, task, method=method, improve=improve, seed=seed)

    def task(self, goal: Any = None, constraints: Any = (), **more: Any) -> Task:
        """A checked task, from the arguments of `solve`."""
        return make_task(self.domain, goal, constraints, **more)

    def simulator(self, purpose: str) -> World:
        if self.world is None:
            raise InputError(f"{purpose} needs a simulator, but this model was trained on logged data and has none")
        return self.world

    def save(self, path: PathLike) -> None:
        archive = Archive({"recipe": self.recipe, "training": self.training})
        self.domain.store(archive)
        if self.world is not None:
            self.world.store(archive)
        if self.dynamics is not None:
            self.dynamics.store(archive)
        self.store(archive)
        archive.save(path, "model")

    def embedding(self, task: Task, seed: int = 0) -> Embedding:
        """The task on the stored dynamics."""
        if self.dynamics is None:
            raise InputError("this needs stored dynamics, and this model's states have too many dimensions for them")
        return Embedding(task, *self.dynamics, seed)

    @abstractmethod
    def problem(self, task: Task, *, improve: bool, seed: int) -> Problem:
        """A goal task, with one policy for each multiplier."""

    def family(self, task: Task, *, improve: bool, seed: int) -> Problem:
        """A goal task, with policies that each draw on a whole family of multipliers."""
        raise InputError(
            "the method average needs a model of the paper recipe; the fast recipe improves its policies anyway"
        )

    def oracle(self, task: Task, *, improve: bool, seed: int) -> Oracle:
        """A task with requirements."""
        from fastfb.models.operator_oracle import OperatorOracle  # it brings SciPy

        if not improve:
            raise InputError("the network alone knows only goals and constraints, so this task needs improvement")
        return OperatorOracle(self.embedding(task, seed))

    def value_map(self, solution: Solution) -> tuple[Lattice, Array]:
        """The forecast of reward minus multiplier times cost, at each anchor of a lattice."""
        embedding = self.embedding(solution.task)
        lattice = embedding.operator.lattice
        tables = [(weight, policy.act(lattice.points).astype(np.int8)) for weight, policy in solution.mixture]
        reward, cost = np.sum([weight * embedding.evaluate(table) for weight, table in tables], axis=0)
        return lattice, reward - solution.multiplier * cost

    @abstractmethod
    def store(self, archive: Archive) -> None:
        """Add what is particular to the recipe."""
