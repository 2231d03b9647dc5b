"""fastfb privileged-sweep"""

from typing import Any

import click

import fastfb
from fastfb.cli import options
from fastfb.cli.evaluate import print_results
from fastfb.cli.inputs import Inputs, check_outputs
from fastfb.cli.output import print_json, print_table, progress_bar, say
from fastfb.tasks import DEFAULT_DISCOUNT


@click.command("privileged-sweep")
@options.models
@options.goal_task
@options.generated_tasks
@options.improve
@options.plot
@options.common
def privileged_sweep(plot: str | None, as_json: bool, **protocol: Any) -> None:
    """Roll out every multiplier in the simulator, and compare the methods' choices. This is not zero-shot.

    Give one task as in solve, or none to use generated tasks as in evaluate.
    """
    inputs, discounts = Inputs.take(protocol), [DEFAULT_DISCOUNT]
    check_outputs(inputs.files, plot=plot)
    models = inputs.models()
    if inputs.names_tasks:
        protocol["tasks"] = inputs.tasks(models[0].task)
        discounts = sorted({task.discount for task in protocol["tasks"]})
    with progress_bar("Sweeping") as progress:
        sweeps = fastfb.privileged_sweep(models, **protocol, progress=progress)
    if plot is not None:
        from fastfb.plots.tradeoffs import plot_sweeps

        plot_sweeps(sweeps, plot)
    if as_json:
        print_json({"seed": protocol["seed"], "discounts": discounts, "results": [swept.summary() for swept in sweeps]})
        return
    for swept in sweeps:
        rows = [
            {"multiplier": f"{row['multiplier']:.3g}", "success": f"{row['success_rate']:.1%}"}
            | {"violation": f"{row['violation_rate']:.1%}", "cost": f"{row['measured_cost']:.3g}"}
            for row in swept.means()
        ]
        print_table(f"{swept.methods[0].heading}: true dynamics, discount {', '.join(map(str, discounts))}", rows)
        print_results(swept.methods)
        say("Median multipliers: " + ", ".join(f"{r.method} {r.summary()['multiplier']:.3g}" for r in swept.methods))
