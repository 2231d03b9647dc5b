"""The zero-shot paper's protocol: solve each task with each model, and roll the policy out from random starts."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastfb.errors import InputError, one_of, whole_number
from fastfb.evaluation.measuring import MAX_EPISODES, true_measurements
from fastfb.evaluation.results import RATES, Result, stacked
from fastfb.models.base import Model
from fastfb.names import METHODS
from fastfb.progress import Progress, silent
from fastfb.rollouts import Trial
from fastfb.seeds import generator
from fastfb.solution import Solution
from fastfb.tasks.generator import generate_limits, generate_tasks
from fastfb.tasks.task import Task


class Experiment(NamedTuple):
    models: list[Model]  # seeds of one recipe in one world
    constraints: int | None
    tasks: Sequence[Task]


def _episode_columns(model: Model, solutions: Sequence[Solution], rollouts: int, seed: int) -> dict[str, Any]:
    """Every method gets the same starts."""
    rng = generator(seed, "evaluation episodes")
    trials = [Trial(s.task, s.policy, s.task.sample_starts(rollouts, rng)) for s in solutions]
    outcomes = model.simulator("evaluation").roll_out(trials, rng)
    columns = {f"{name}_rate": np.mean([getattr(outcome, name) for outcome in outcomes], axis=1) for name in RATES}
    return columns | {"measured_cost": np.mean([outcome.cost for outcome in outcomes], axis=1)}


def _requirement_columns(model: Model, solutions: Sequence[Solution], rollouts: int, seed: int) -> dict[str, Any]:
    rows = []
    for solution in solutions:
        task, values = solution.task, true_measurements(model, solution, rollouts, seed=seed)
        distances = [need.target.distance(np.hstack([values[n] for n in need.names])) for need in task.all_requirements]
        rows.append({"objective": values.get(task.objective or "", 0.0), "excess": max(distances, default=0.0)})
    columns = stacked(rows)
    if model.simulator("evaluation").readable:
        optima = model.solve_many([solution.task for solution in solutions], method="exact", seed=seed)
        columns["shortfall"] = np.maximum([best.predicted_reward for best in optima] - columns["objective"], 0.0)
    return columns


def run_method(experiment: Experiment, method: str | None, *, rollouts: int, improve: bool, seed: int) -> Result:
    models, constraints, tasks = experiment
    runs = []
    for model in models:
        solutions = model.solve_many(tasks, method=method, improve=improve, seed=seed)
        run = _episode_columns(model, solutions, rollouts, seed) if tasks[0].goal.shapes else {}
        if not tasks[0].plain:
            run |= _requirement_columns(model, solutions, rollouts, seed)
        run |= {name: [getattr(s, name) for s in solutions] for name in ("predicted_cost", "multiplier", "feasible")}
        run["infeasible"] = [solution.status == "infeasible" for solution in solutions]
        runs.append(run | {"solve_seconds": [solution.seconds for solution in solutions]})
    first = solutions[0]
    return Result(model.domain.name, model.recipe, constraints, first.method, first.engine, rollouts, stacked(runs))


def _groups(models: Model | Sequence[Model]) -> list[list[Model]]:
    groups: list[list[Model]] = []
    for model in [models] if isinstance(models, Model) else models:
        model.simulator("evaluation")
        twins = [group for group in groups if group[0].recipe == model.recipe and group[0].domain.same_as(model.domain)]
        if twins:
            twins[0].append(model)
        else:
            groups.append([model])
    if not groups:
        raise InputError("evaluation needs at least one model")
    return groups


def experiments(
    models: Model | Sequence[Model],
    tasks: int | Sequence[Task],
    num_constraints: int | Sequence[int],
    rollouts: int,
    seed: int,
) -> Iterator[Experiment]:
    """Each group of models with each set of tasks: the user's, one set for each kind, or else generated ones."""
    count = whole_number("the number of tasks", len(tasks) if isinstance(tasks, Sequence) else tasks)
    episodes = count * whole_number("the number of rollouts", rollouts)
    whole_number("the number of tasks times rollouts", episodes, most=MAX_EPISODES)
    for group in _groups(models):
        domain = group[0].domain
        if isinstance(tasks, Sequence):
            kinds: dict[tuple[bool, bool], list[Task]] = {}
            for task in map(group[0].own_task, tasks):
                kinds.setdefault((task.plain, bool(task.goal.shapes)), []).append(task)
            yield from (Experiment(group, None, listed) for listed in kinds.values())
        elif domain.episodic:
            yield Experiment(group, None, generate_limits(domain, tasks, seed=seed))
        else:
            for number in num_constraints if isinstance(num_constraints, Sequence) else [num_constraints]:
                yield Experiment(group, number, generate_tasks(domain, tasks, constraints=number, seed=seed))


def evaluate(
    models: Model | Sequence[Model],
    *,
    tasks: int | Sequence[Task] = 50,
    num_constraints: int | Sequence[int] = (1, 2),
    rollouts: int = 100,
    methods: str | Sequence[str] = (),
    improve: bool = True,
    seed: int = 0,
    progress: Progress = silent,
) -> list[Result]:
    """One result for each world, number of constraints and method. `tasks` is how many to generate, or a list.

    Models of one world and recipe count as seeds of one experiment.
    """
    named = [one_of("method", method, METHODS) for method in ([methods] if isinstance(methods, str) else methods)]
    chosen: Sequence[str | None] = named or [None]
    cells = [
        (each, method) for each in experiments(models, tasks, num_constraints, rollouts, seed) for method in chosen
    ]
    results = []
    for done, (experiment, method) in enumerate(cells):
        progress(done, len(cells), "")
        results.append(run_method(experiment, method, rollouts=rollouts, improve=improve, seed=seed))
    return results
