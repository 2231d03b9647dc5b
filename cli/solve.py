"""fastfb solve"""

import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from fastfb.cli import options
from fastfb.cli.output import NOT_MET, console, print_facts, print_json, say
from fastfb.errors import InputError, one_of
from fastfb.names import METHODS, label

if TYPE_CHECKING:
    from fastfb.models.base import Model
    from fastfb.solution import Solution

SAMPLE_PATHS = 16


def _describe(model: "Model", solution: "Solution", rollouts: int, seed: int) -> dict[str, Any]:
    from fastfb.evaluation.protocol import RATES, measure

    task = solution.task
    facts = solution.facts() | {"world": model.domain.name, "budget": task.budget, "discount": task.discount}
    facts["cut_off"] = solution.cut_off.astype(int if model.domain.finite else float).tolist()
    if model.world is not None:
        episodes = measure(model, solution, rollouts, seed=seed)
        facts |= {f"{name}_rate": float(getattr(episodes, name).mean()) for name in RATES}
        facts |= {"measured_cost": float(episodes.cost.mean()), "rollouts": rollouts}
    return facts


def _rates(success: float, violation: float, cost: float) -> str:
    return f"success {success:.1%}, violation {violation:.1%}, cost {cost:.4g}"


def _show(model: "Model", solution: "Solution", facts: dict[str, Any], seed: int) -> None:
    from fastfb.cli.picture import print_picture
    from fastfb.evaluation.protocol import measure

    path = None
    if model.world is not None:
        likeliest = replace(solution, policy=max(solution.mixture, key=lambda pair: pair[0])[1])
        episodes = measure(model, likeliest, SAMPLE_PATHS, seed=seed, record=True)
        path = episodes.paths[int((episodes.success * (episodes.steps + 1)).argmax())]
    print_picture(solution, path)
    console().print()
    lines = [
        ("method", f"{label(solution.method)}: {solution.engine}"),
        ("multiplier", f"{solution.multiplier:.4g}"),
        ("budget", f"{facts['budget']:g} (costs use discount {facts['discount']:g})"),
        (
            "forecast",
            _rates(solution.predicted_success, solution.predicted_violation, solution.predicted_cost),
        ),
    ]
    if "rollouts" in facts:
        rates = _rates(facts["success_rate"], facts["violation_rate"], facts["measured_cost"])
        lines.append(("measured", f"{rates} ({facts['rollouts']:,} rollouts)"))
    if len(solution.mixture) > 1:
        lines.append(
            ("mixture", ", ".join(f"{weight:.1%}" for weight in facts["weights"]) + " (the likeliest is drawn)")
        )
    print_facts(lines)
    if solution.feasible:
        say("Task met.", "bold green")
    else:
        say(f"Task not met: {solution.reason}. The best attempt is shown.", "bold red")


@click.command()
@options.models
@options.goal_task
@click.option("--method", metavar="NAME", help=f"{options.METHOD_LIST}. Default: the model's own.")
@options.improve
@click.option("--rollouts", default=1000, show_default=True, help="Episodes for the measured rates.")
@options.plot
@click.option("--out", metavar="FILE", help="Save the solution; it loads and acts without the model.")
@options.common
def solve(
    paths: tuple[str, ...],
    world: str | None,
    method: str | None,
    improve: bool,
    rollouts: int,
    plot: str | None,
    out: str | None,
    seed: int,
    as_json: bool,
    **request: Any,
) -> None:
    """Find a policy that reaches a goal and stays out of constraints.

    Example: fastfb solve --goal 8,8 --constraints 3,2,6,5
    """
    options.check_outputs(paths, plot=plot, out=out)
    if len(paths) > 1:
        raise InputError("solve takes one --model")
    if method is not None:
        one_of("method", method, METHODS)
    from fastfb.tasks.checking import make_task

    (model,) = options.open_models(paths, world, lambda domain: make_task(domain, **request))
    began = time.perf_counter()
    solution = model.solve(**request, method=method, improve=improve, seed=seed)
    seconds = time.perf_counter() - began
    facts = _describe(model, solution, rollouts, seed) | {"seconds": seconds}
    if out is not None:
        solution.save(out)
    if plot is not None:
        from fastfb.plots.solution import plot_solution

        plot_solution(model, solution, plot, seed=seed)
    if as_json:
        print_json(facts)
    else:
        _show(model, solution, facts, seed)
    if not solution.feasible:
        raise click.exceptions.Exit(NOT_MET)
