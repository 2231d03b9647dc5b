"""Methods, by name."""

from typing import TYPE_CHECKING

from fastfb.errors import InputError, one_of, whole_number
from fastfb.models.embedding import Embedding
from fastfb.models.planner import PlannerProblem
from fastfb.models.problem import Problem
from fastfb.names import HONOUR_REQUIREMENTS, METHODS, ZERO_SHOT
from fastfb.solution import Solution
from fastfb.solvers.bracket import bracket
from fastfb.solvers.dual import dual_ascent
from fastfb.solvers.verdict import Choice, judge
from fastfb.tasks.task import Task

if TYPE_CHECKING:
    from fastfb.models.base import Model


def _problem(model: "Model", task: Task, method: str, improve: bool, seed: int) -> Problem:
    if method == "exact":
        problem = PlannerProblem(Embedding(task, *model.simulator("the method exact").true_dynamics(), seed))
        problem.engine = "planning on the true dynamics"
        return problem
    learned = model.problem(task, improve=improve or method == "plan", seed=seed)
    if method != "plan":
        return learned
    if not isinstance(learned, PlannerProblem):
        raise InputError("the method plan needs a model of the fast recipe, which stores an operator")
    return PlannerProblem(learned.embedding)


def solve(model: "Model", task: Task, *, method: str | None = None, improve: bool = True, seed: int = 0) -> Solution:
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
    problem = _problem(model, task, method, improve, seed)
    if method in ("relaxed-min-cost", "last-iterate"):
        multiplier = dual_ascent(problem, seed)[method]
        choice = Choice.single(next(problem.respond([multiplier])), conclusive=False)
    else:
        choice = bracket(problem)
    return judge(problem, choice, method=method, zero_shot=method in ZERO_SHOT, seed=seed)
