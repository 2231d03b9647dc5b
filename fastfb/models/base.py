"""What every pretrained model offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from fastfb.archive import Archive
from fastfb.data.summary import Dynamics
from fastfb.domain import Domain, Lattice
from fastfb.errors import InputError, NoSimulatorError, brief, one_of
from fastfb.files import PathLike
from fastfb.kernels.jit import Array
from fastfb.models.embedding import Embedding
from fastfb.models.oracle import Oracle
from fastfb.models.problem import Problem
from fastfb.solution import Solution
from fastfb.solvers import solve
from fastfb.tasks.checking import MAX_DISCOUNT, TASK_KEYS, make_task
from fastfb.tasks.task import Task
from fastfb.worlds import make_world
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
        return solve(self, [task], method, improve, seed)[0]

    def solve_many(
        self,
        tasks: Iterable[Task | Mapping[str, Any]],
        *,
        method: str | None = None,
        improve: bool = True,
        seed: int = 0,
    ) -> list[Solution]:
        """What `solve` gives for each task, on all cores where that pays. A task may be a dict of its arguments."""
        return solve(self, [self.own_task(task) for task in tasks], method, improve, seed)

    def read_tasks(self, path: PathLike) -> list[Task]:
        """The tasks of a TOML file or a MovingAI `.scen` file."""
        from fastfb.tasks.files import read_tasks

        return read_tasks(path, self.task)

    def own_task(self, task: Task | Mapping[str, Any]) -> Task:
        if isinstance(task, Mapping):
            return self.task(**{one_of("task key", key, TASK_KEYS): value for key, value in task.items()})
        if not isinstance(task, Task):
            raise InputError(
                f"a task is a dict such as {{'goal': (8, 8)}}, or what model.task gives, not {brief(task)}"
            )
        if task.domain is not self.domain and not task.domain.same_as(self.domain):
            raise InputError(f"a task made for the world {task.domain.name} does not fit a model of {self.domain.name}")
        return task

    def task(self, goal: Any = None, constraints: Any = (), **more: Any) -> Task:
        """A checked task, from the arguments of `solve`."""
        return make_task(self.domain, goal, constraints, **more)

    @property
    def coverage(self) -> dict[str, float] | None:
        """How many states the data come to, and what share of their actions they show."""
        return None if self.dynamics is None else self.dynamics.operator.coverage

    def simulator(self, purpose: str) -> World:
        if self.world is None:
            raise NoSimulatorError(f"{purpose} needs a simulator, but this model has none; name one with --world")
        return self.world

    def in_world(self, world: Any, **options: Any) -> Self:
        """The same model, to be measured in another simulator: a name, a map file, or a Gymnasium id or object."""
        simulator = make_world(world, **options)
        return replace(self, domain=simulator.adopt(self.domain), world=simulator)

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
        """At each anchor of a lattice, the forecast of reward minus multiplier times cost, or else of the objective."""
        embedding = self.embedding(solution.task)
        lattice = embedding.operator.lattice
        tables = [(weight, policy.act(lattice.points).astype(np.int8)) for weight, policy in solution.mixture]
        if not (task := solution.task).plain:
            from fastfb.models.operator_oracle import OperatorOracle  # it brings SciPy

            oracle, discount = OperatorOracle(embedding), min(task.discount, MAX_DISCOUNT)
            rewards = oracle.rewards(oracle.weights(task.places[task.objective or next(iter(task.places))]))
            return lattice, np.sum(
                [weight * oracle.values(table, rewards, discount) for weight, table in tables], axis=0
            )
        reward, cost = np.sum([weight * embedding.evaluate(table) for weight, table in tables], axis=0)
        return lattice, reward - solution.multiplier * cost

    @abstractmethod
    def store(self, archive: Archive) -> None:
        """Add what is particular to the recipe."""
