"""Figures 1, 2, 4 and 5 of the zero-shot paper."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import stats

from fastfb.evaluation.sweeps import SweepResult
from fastfb.files import PathLike
from fastfb.models.base import Model
from fastfb.plots import drawing
from fastfb.plots.solution import draw_task, draw_values
from fastfb.plots.tradeoffs import RATES, draw_sweeps
from fastfb.solvers.privileged import MULTIPLIERS
from fastfb.solvers.verdict import Choice, judge
from fastfb.tasks.generator import generate_tasks

CURVES = 6


def plot_cost_curves(models: Sequence[Model], seed: int, path: PathLike) -> None:
    with drawing(path, 9.0, 3.8) as figure:
        for axes, model in zip(figure.subplots(1, len(models)), models, strict=True):
            for task in generate_tasks(model.domain, CURVES, seed=seed):
                costs = model.problem(task, improve=True, seed=seed).start_costs(MULTIPLIERS[1:])
                axes.plot(MULTIPLIERS[1:], costs.mean(axis=1))
            axes.set(xscale="log", xlabel="multiplier", ylabel=f"forecast cost (discount {task.discount:g})")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.set(title=f"{model.domain.name}: the first {CURVES} tasks", ylim=(0, None))


def plot_value_maps(model: Model, seed: int, path: PathLike) -> None:
    (task,) = generate_tasks(model.domain, 1, seed=seed)
    chosen = model.solve_many([task], method="relaxed-min-cost", seed=seed)[0].multiplier
    problem = model.problem(task, improve=True, seed=seed)
    scale = max(chosen, MULTIPLIERS[1])
    panels = {"lower": scale / 20, "Algorithm 1": chosen, "higher": 20 * scale}
    with drawing(path, 13.0, 3.3) as figure:
        first, *others = figure.subplots(1, 4)
        draw_task(first, task)
        first.set(title="constraint and goal", xlabel="x", ylabel="y", aspect="equal")
        for axes, name, attempt in zip(others, panels, problem.respond(list(panels.values())), strict=True):
            solution = judge(problem, Choice.single(attempt), method="relaxed-min-cost", samples=0, seed=seed)
            figure.colorbar(draw_values(axes, model.domain, *model.value_map(solution)), shrink=0.8)
            axes.set_title(f"{name}: multiplier {attempt.multiplier:.2g}")


def plot_pareto(sweeps: Sequence[SweepResult], path: PathLike) -> None:
    with drawing(path, 7.5, 5.5) as figure:
        axes = figure.subplots()
        relaxed = [result for swept in sweeps for result in swept.methods if result.method == "relaxed-min-cost"]
        x, y = (100 * np.concatenate([result.columns[name].mean(axis=0) for result in relaxed]) for name in RATES)
        axes.scatter(x, y, s=9, color="C1", alpha=0.3, label="relaxed-min-cost, each task")
        draw_sweeps(axes, [SweepResult(swept.curve, swept.methods[:5]) for swept in sweeps])
        axes.legend(loc="lower right", fontsize=8, labelspacing=0.9)
        axes.set_title("Both worlds, one and two constraints")


def plot_training(models: Mapping[str, Sequence[Model]], path: PathLike) -> None:
    with drawing(path, 9.0, 3.8) as figure:
        for axes, (world, group) in zip(figure.subplots(1, len(models)), models.items(), strict=True):
            curves = np.array([model.training["curve"] for model in group])
            scores, seeds = 100 * curves[..., 1], len(group)
            half = stats.t.ppf(0.975, seeds - 1) * stats.sem(scores) if seeds > 1 else None
            axes.errorbar(curves[0, :, 0], scores.mean(axis=0), half, capsize=2)
            metric = "goal reaching" if group[0].recipe == "paper" else "forecast safe success"
            axes.set(title=f"{world}, {seeds} seeds", xlabel="updates", ylabel=f"{metric}, % (95% interval)")
            axes.set_ylim(0, 105)
            axes.locator_params(axis="x", nbins=5)
