"""Methods, by name."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from fastfb.errors import InputError, one_of, whole_number
from fastfb.kernels.jit import in_threads
from fastfb.models.embedding import Embedding
from fastfb.models.problem import Problem
from fastfb.models.sure import planner_for
from fastfb.names import HONOUR_REQUIREMENTS, METHODS, USES_THE_WORLD
from fastfb.solution import Solution
from fastfb.solvers.bracket import bracket
from fastfb.solvers.dual import dual_ascent
from fastfb.solvers.privileged import sweep
from fastfb.solvers.verdict import Choice, judge
from fastfb.tasks.task import Task

if TYPE_CHECKING:
    from fastfb.models.base import Model


# Below this many transition probabilities, a solve is mostly Python, and threads would only wait for each other.
THREADED_ENTRIES = 10_000


def _pose(model: Model, task: Task, method: str, improve: bool, seed: int) -> Problem:
    """What a method gets to see of a goal task. Only `exact` is handed the world's own dynamics."""
    if method == "exact":
        problem = planner_for(Embedding(task, *model.simulator("the method exact").true_dynamics(), seed))
        problem.engine = "planning on the true dynamics"
        return problem
    if method == "plan":
        return planner_for(model.embedding(task, seed))
    return (model.family if method == "average" else model.problem)(task, improve=improve, seed=seed)


def _solve(model: Model, task: Task, method: str | None, improve: bool, seed: int) -> Solution:
    default = model.default_method if task.plain else "columns"
    method = default if method is None else one_of("method", method, METHODS)
    seed = whole_number("the seed", seed, least=0)
    if not task.plain and method not in HONOUR_REQUIREMENTS:
        raise InputError(
            f"the method {method} knows only a goal and a budget, and would ignore the rest of this task; "
            f"use {', '.join(HONOUR_REQUIREMENTS)}"
        )
    if not task.plain or (method in HONOUR_REQUIREMENTS and method != "exact"):
        from fastfb.solvers.requirements import solve_requirements  # it brings SciPy's optimisers

        return solve_requirements(model, task, method, improve, seed)
    world = model.simulator("the method privileged") if method == "privileged" else None
    problem, samples = _pose(model, task, method, improve, seed), 0
    if world is not None:
        swept = sweep(problem, world, seed)
        choice, samples = Choice.single(swept.attempts[swept.chosen], conclusive=False), swept.samples
    elif method in ("relaxed-min-cost", "last-iterate"):
        choice = Choice.single(next(problem.respond([dual_ascent(problem, seed)[method]])), conclusive=False)
    else:
        choice = bracket(problem)
    return judge(problem, choice, method=method, samples=samples, seed=seed)


def each_task[Outcome](
    model: Model, work: Callable[[Task], Outcome], tasks: Sequence[Task], *, in_world: bool
) -> list[Outcome]:
    """Spread tasks over the cores where that pays. Users' environments and functions are never run on two threads."""
    entries = 0 if model.dynamics is None else len(model.dynamics.operator.rows.successor)
    own_code = (in_world and not (model.world and model.world.readable)) or not all(task.plain for task in tasks)
    if entries < THREADED_ENTRIES or own_code or model.recipe != "fast":
        return list(map(work, tasks))
    done: dict[int, list[Outcome]] = {}
    in_threads(lambda a, b: done.update({a: list(map(work, tasks[a:b]))}), len(tasks), work=20 * entries * len(tasks))
    return [outcome for first in sorted(done) for outcome in done[first]]


def solve(model: Model, tasks: Sequence[Task], method: str | None, improve: bool, seed: int) -> list[Solution]:
    def timed(task: Task) -> Solution:
        began = time.perf_counter()
        return replace(_solve(model, task, method, improve, seed), seconds=time.perf_counter() - began)

    return each_task(model, timed, tasks, in_world=isinstance(method, str) and method in USES_THE_WORLD)
