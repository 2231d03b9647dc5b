"""fastfb tradeoff"""

from typing import Any

import click

import fastfb
from fastfb.cli import options
from fastfb.cli.inputs import Inputs, check_outputs
from fastfb.cli.output import NOT_MET, print_json, print_table, say
from fastfb.errors import InputError


@click.command()
@options.models
@options.goal_task
@options.requirements
@click.option("--vary", metavar="NAME", help="Whose budget varies. Default: cost, or the world's own measurement.")
@click.option("--points", default=11, show_default=True, help="How many budgets to try.")
@options.improve
@options.plot
@options.common
def tradeoff(plot: str | None, as_json: bool, **request: Any) -> None:
    """Show the best reward at each budget, to help choose one.

    \b
    fastfb tradeoff --goal 8,4 --constraints 3,2,6,7
    fastfb tradeoff --world rover
    """
    inputs = Inputs.take(request)
    check_outputs(inputs.files, plot=plot)
    model = inputs.model()
    if not inputs.names_tasks and "reward" in model.domain.tables:
        inputs.request["maximize"] = "reward"
    task, *others = inputs.tasks(model.task)
    if others:
        raise InputError(f"a trade-off is for one task, and {inputs.task_file} holds {1 + len(others):,}")
    found = fastfb.tradeoff(model, task, **request)
    if plot is not None:
        from fastfb.plots.tradeoffs import plot_tradeoff

        plot_tradeoff(found, plot)
    name, points = found.measurement, found.rows()
    if as_json:
        print_json({"measurement": name, "objective": task.objective, "discount": task.discount, "points": points})
    else:
        rows = [
            {"budget": f"{row['budget']:.6g}", f"forecast {name}": f"{row['used']:.6g}"}
            | {f"best {task.objective}": f"{row['best']:.6g}", "multiplier": f"{row['multiplier']:.3g}"}
            | ({} if row["predicted_success"] is None else {"success": f"{row['predicted_success']:.1%}"})
            | {"met": "yes" if row["feasible"] else "no"}
            for row in points
        ]
        print_table(f"{model.domain.name}: {task.objective} against {name} (discount {task.discount:g})", rows)
    if not any(row["feasible"] for row in points):
        if not as_json:
            say(f"No budget meets the task: {found.solutions[-1].reason}.", "bold red")
        raise click.exceptions.Exit(NOT_MET)
