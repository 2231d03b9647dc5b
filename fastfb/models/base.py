"""What every pretrained model offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from fastfb.archive import Archive
from fastfb.domain import Domain, Lattice
from fastfb.errors import InputError
from fastfb.files import PathLike
from fastfb.kernels.jit import Array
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
        self.store(archive)
        archive.save(path, "model")

    @abstractmethod
    def problem(self, task: Task, *, improve: bool, seed: int) -> Problem:
        """Embed a task."""

    @abstractmethod
    def oracle(self, task: Task, *, improve: bool, seed: int) -> Oracle:
        """Embed a task's measurements."""

    @abstractmethod
    def value_map(self, solution: Solution) -> tuple[Lattice, Array]:
        """The forecast of reward minus multiplier times cost, at each anchor of a lattice."""

    @abstractmethod
    def store(self, archive: Archive) -> None:
        """Add what is particular to the recipe."""
