"""Real success and violation at each fixed multiplier, beside what each method chooses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fastfb.errors import InputError
from fastfb.evaluation.protocol import Experiment, experiments, run_method
from fastfb.evaluation.results import Result, stacked
from fastfb.kernels.jit import Array
from fastfb.models.base import Model
from fastfb.progress import Progress, silent
from fastfb.solvers import each_task
from fastfb.solvers.privileged import MULTIPLIERS, sweep
from fastfb.tasks.task import Task

PAPER_METHODS = ("last-iterate", "relaxed-min-cost", "privileged")


@dataclass(frozen=True)
class SweepResult:
    curve: dict[str, Array]  # success_rate, violation_rate and measured_cost, each (models, tasks, multipliers)
    methods: list[Result]

    def means(self) -> list[dict[str, float]]:
        """One row for each multiplier."""
        return [
            {"multiplier": multiplier} | {name: float(values[..., place].mean()) for name, values in self.curve.items()}
            for place, multiplier in enumerate(MULTIPLIERS)
        ]

    def summary(self) -> dict[str, Any]:
        methods = [result.summary() for result in self.methods]
        setting = {name: methods[0][name] for name in ("world", "recipe", "num_constraints", "models", "tasks")}
        return setting | {"zero_shot": False, "sweep": self.means(), "methods": methods}


def _curves(model: Model, tasks: Sequence[Task], rollouts: int, improve: bool, seed: int) -> dict[str, Array]:
    world = model.simulator("the privileged sweep")

    def curve(task: Task) -> dict[str, Array]:
        swept = sweep(model.problem(task, improve=improve, seed=seed), world, seed, rollouts)
        return {"success_rate": swept.success, "violation_rate": swept.violation, "measured_cost": swept.cost}

    return stacked(each_task(model, curve, tasks, in_world=True))


def run_sweep(experiment: Experiment, *, rollouts: int, improve: bool, seed: int) -> SweepResult:
    if not experiment.tasks[0].plain:
        raise InputError("the privileged sweep needs tasks with a goal and no requirements")
    curves = [_curves(model, experiment.tasks, rollouts, improve, seed) for model in experiment.models]
    options: dict[str, Any] = {"rollouts": rollouts, "improve": improve, "seed": seed}
    return SweepResult(
        stacked(curves), [run_method(experiment, method, **options) for method in (*PAPER_METHODS, None)]
    )


def privileged_sweep(
    models: Model | Sequence[Model],
    *,
    tasks: int | Sequence[Task] = 50,
    num_constraints: int | Sequence[int] = (1, 2),
    rollouts: int = 100,
    improve: bool = True,
    seed: int = 0,
    progress: Progress = silent,
) -> list[SweepResult]:
    """Like `evaluate`, for the paper's three methods and the default. Each choice is measured on fresh rollouts."""
    listed, results = list(experiments(models, tasks, num_constraints, rollouts, seed)), []
    for done, experiment in enumerate(listed):
        progress(done, len(listed), "")
        results.append(run_sweep(experiment, rollouts=rollouts, improve=improve, seed=seed))
    return results
