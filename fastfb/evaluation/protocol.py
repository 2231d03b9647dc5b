"""The zero-shot paper's protocol: solve each task with each model, and roll the policy out from random starts."""

import csv
import io
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastfb.errors import InputError, one_of, whole_number
from fastfb.evaluation.intervals import Rate, grouped_rate
from fastfb.files import PathLike, write_atomically
from fastfb.kernels.jit import Array
from fastfb.models.base import Model
from fastfb.names import METHODS, ZERO_SHOT, label
from fastfb.progress import Progress, silent
from fastfb.rollouts import Rollouts, Trial
from fastfb.seeds import generator
from fastfb.solution import Solution
from fastfb.solvers import solve
from fastfb.tasks.generator import generate_tasks
from fastfb.tasks.task import Task

MAX_EPISODES = 50_000_000
RATES = ("success", "violation", "safe_success")
COLUMNS = (
    *(f"{rate}_rate" for rate in RATES),
    "measured_cost",
    "predicted_cost",
    "multiplier",
    "feasible",
    "solve_seconds",
)


def measure(model: Model, solution: Solution, rollouts: int = 1000, *, seed: int = 0, record: bool = False) -> Rollouts:
    """Roll a solution out in the model's simulator. With `record`, keep the paths."""
    whole_number("the number of rollouts", rollouts, most=MAX_EPISODES)
    rng = generator(seed, "measurement")
    trial = Trial(solution.task, solution.policy, solution.task.sample_starts(rollouts, rng))
    return model.simulator("measuring a policy").roll_out([trial], rng, record=record)[0]


@dataclass(frozen=True)
class Result:
    """One method on one set of tasks."""

    world: str
    constraints: int | None  # per generated task; None for the user's own tasks
    method: str
    engine: str
    rollouts: int
    columns: dict[str, Array]  # each of COLUMNS, as (models, tasks)

    @property
    def label(self) -> str:
        return label(self.method) + (", network alone" if self.engine == "network alone" else "")

    def rate(self, name: str) -> Rate:
        return grouped_rate(self.columns[f"{name}_rate"], self.rollouts)

    def setting(self) -> dict[str, Any]:
        names = {"world": self.world, "num_constraints": self.constraints, "method": self.method, "engine": self.engine}
        return names | {"zero_shot": self.method in ZERO_SHOT, "rollouts": self.rollouts}

    def summary(self) -> dict[str, Any]:
        models, tasks = self.columns["feasible"].shape
        facts = self.setting() | {"models": models, "tasks": tasks}
        for name in RATES:
            mean, *interval = self.rate(name)
            facts |= {f"{name}_rate": mean, f"{name}_interval": interval}
        return facts | {
            "feasible_rate": float(self.columns["feasible"].mean()),
            "solve_seconds": float(np.median(self.columns["solve_seconds"])),
        }

    def records(self) -> list[dict[str, Any]]:
        """One row for each model and task."""
        return [
            self.setting()
            | {"model": model, "task": task}
            | {name: self.columns[name][model, task].item() for name in COLUMNS}
            for model, task in np.ndindex(self.columns["feasible"].shape)
        ]


def write_csv(results: Sequence[Result], path: PathLike) -> None:
    records = [record for result in results for record in result.records()]
    text = io.StringIO()
    writer = csv.DictWriter(text, records[0], lineterminator="\n")
    writer.writeheader()
    for record in records:
        # A spreadsheet would run a name that starts like a formula.
        formula = record["world"].startswith(("=", "+", "-", "@", "\t", "\r"))
        writer.writerow(record | {"world": "'" * formula + record["world"]})
    write_atomically(path, text.getvalue().encode())


def run_tasks(
    model: Model, tasks: Sequence[Task], method: str, *, rollouts: int, improve: bool, seed: int
) -> tuple[str, dict[str, Array]]:
    """The engine that ran, and each of COLUMNS with one entry per task. Every method gets the same starts."""
    solutions, seconds = [], []
    for task in tasks:
        began = time.perf_counter()
        solutions.append(solve(model, task, method=method, improve=improve, seed=seed))
        seconds.append(time.perf_counter() - began)
    rng = generator(seed, "evaluation episodes")
    trials = [Trial(s.task, s.policy, s.task.sample_starts(rollouts, rng)) for s in solutions]
    outcomes = model.simulator("evaluation").roll_out(trials, rng)
    columns = {f"{name}_rate": np.mean([getattr(outcome, name) for outcome in outcomes], axis=1) for name in RATES}
    columns["measured_cost"] = np.mean([outcome.cost for outcome in outcomes], axis=1)
    columns |= {
        name: np.array([getattr(s, name) for s in solutions]) for name in ("predicted_cost", "multiplier", "feasible")
    }
    return solutions[0].engine, columns | {"solve_seconds": np.array(seconds)}


def join(
    runs: Sequence[tuple[str, dict[str, Array]]], world: str, constraints: int | None, method: str, rollouts: int
) -> Result:
    """Stack what `run_tasks` gave for several models."""
    columns = {name: np.array([run[name] for _, run in runs]) for name in COLUMNS}
    return Result(world, constraints, method, runs[0][0], rollouts, columns)


def group_models(models: Model | Sequence[Model]) -> list[list[Model]]:
    """Models of one world and recipe count as seeds of one experiment."""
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


def task_sets(
    model: Model, tasks: int | Sequence[Task], num_constraints: int | Sequence[int], rollouts: int, seed: int
) -> dict[int | None, Sequence[Task]]:
    """The user's tasks, or generated ones for each number of constraints."""
    count = whole_number("the number of tasks", len(tasks) if isinstance(tasks, Sequence) else tasks)
    whole_number(
        "the number of tasks times rollouts",
        count * whole_number("the number of rollouts", rollouts),
        most=MAX_EPISODES,
    )
    if isinstance(tasks, Sequence):
        return {None: tasks}
    counts = num_constraints if isinstance(num_constraints, Sequence) else [num_constraints]
    return {number: generate_tasks(model.domain, tasks, constraints=number, seed=seed) for number in counts}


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
    """One result for each world, number of constraints and method. `tasks` is how many to generate, or a list."""
    named = [one_of("method", method, METHODS) for method in ([methods] if isinstance(methods, str) else methods)]
    cells = [
        (group, constraints, listed, method)
        for group in group_models(models)
        for constraints, listed in task_sets(group[0], tasks, num_constraints, rollouts, seed).items()
        for method in named or [group[0].default_method]
    ]
    results = []
    for done, (group, constraints, listed, method) in enumerate(cells):
        progress(done, len(cells), f"{group[0].domain.name}, {label(method)}")
        runs = [run_tasks(model, listed, method, rollouts=rollouts, improve=improve, seed=seed) for model in group]
        results.append(join(runs, group[0].domain.name, constraints, method, rollouts))
    progress(len(cells), len(cells), "")
    return results
