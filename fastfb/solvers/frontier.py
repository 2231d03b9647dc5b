"""The best objective at each budget, so that users can choose one."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastfb.errors import InputError, one_of, whole_number
from fastfb.models.base import Model
from fastfb.solution import Solution
from fastfb.solvers.blend import objective_weights
from fastfb.solvers.columns import best_blend
from fastfb.tasks.requirements import checked_requirements
from fastfb.tasks.task import Task

MAX_POINTS = 1000


@dataclass(frozen=True)
class TradeOff:
    """Solutions from the tightest budget on `measurement` that can be met to the first that no longer binds."""

    measurement: str
    budgets: list[float]
    solutions: list[Solution]

    def rows(self) -> list[dict[str, Any]]:
        return [
            {"budget": budget, "used": s.measurements[self.measurement], "best": s.predicted_reward}
            | {"multiplier": s.multiplier, "feasible": s.feasible, "predicted_success": s.predicted_success}
            for budget, s in zip(self.budgets, self.solutions, strict=True)
        ]


def _with_budget(task: Task, name: str, budget: float) -> Task:
    if name == "cost" and task.constraints.shapes:
        return replace(task, budget=budget)
    limit = checked_requirements(f"{name}<={budget!r}", task.measurements, task.domain)
    return replace(task, requirements=task.requirements + limit)


def tradeoff(
    model: Model, task: Task, vary: str | None = None, *, points: int = 11, improve: bool = True, seed: int = 0
) -> TradeOff:
    """Vary the budget of one measurement: by default `cost`, or else the world's own. Other requirements stay."""
    whole_number("the number of points", points, least=2, most=MAX_POINTS)
    if task.objective is None:
        raise InputError("a trade-off needs a goal or something to maximize")
    scalars = [name for name, part in task.measurements.items() if part.size == 1 and name != task.objective]
    if not scalars:
        raise InputError("a trade-off needs a constraint or a measurement whose budget can vary")
    name = one_of("measurement to vary", vary or ("cost" if "cost" in scalars else scalars[0]), scalars)
    task = replace(task, requirements=tuple(need for need in task.requirements if need.names != (name,)))
    oracle = model.oracle(task, improve=improve, seed=seed)
    others, varied = [need for need in task.all_requirements if need.names != (name,)], oracle.places[name]
    most, least = (
        best_blend(oracle, others, gains).values[varied].item()
        for gains in (objective_weights(oracle), -oracle.weights(varied))
    )
    # Rounding must not turn a zero budget into a tiny one of either sign.
    budgets = np.unique(np.linspace(least, max(least, most), points).round(12)).tolist()
    tasks = [_with_budget(task, name, budget + 0.0) for budget in budgets]
    return TradeOff(name, budgets, model.solve_many(tasks, improve=improve, seed=seed))
