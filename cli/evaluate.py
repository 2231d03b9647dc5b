"""fastfb evaluate"""

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

from fastfb.cli import options
from fastfb.cli.inputs import Inputs, check_outputs
from fastfb.cli.output import print_json, print_table, progress_bar, say
from fastfb.errors import one_of
from fastfb.names import METHODS

if TYPE_CHECKING:
    from fastfb.evaluation.results import Result


def _title(result: Result) -> str:
    facts, parts = result.summary(), ("models", "tasks", "rollouts")[: 2 + result.has_goals]
    sizes = " x ".join(f"{facts[name]:,} {name[:-1] if facts[name] == 1 else name}" for name in parts)
    return f"{result.heading}, recipe {result.recipe}: {sizes}"


def print_results(results: Sequence[Result]) -> None:
    for (title, _), group in groupby(results, lambda result: (_title(result), result.columns.keys())):
        listed = list(group)
        print_table(title, [result.cells() for result in listed])
        if impossible := max(int(result.columns["infeasible"].sum(axis=1).max()) for result in listed):
            say(f"Forecast to be impossible, at least from some starts: {impossible:,} of these tasks.")


@click.command()
@options.models
@options.generated_tasks
@options.goal_task
@options.requirements
@click.option("--method", "methods", metavar="NAME", multiple=True, help=f"{options.METHOD_LIST}. May repeat.")
@options.improve
@click.option("--csv", metavar="FILE", help="Write one row for each model and task.")
@options.plot
@options.common
def evaluate(csv: str | None, plot: str | None, as_json: bool, **protocol: Any) -> None:
    """Measure methods on generated tasks, or on your own, with 95% intervals.

    Several models of one world and recipe count as seeds of one experiment.
    """
    inputs = Inputs.take(protocol)
    check_outputs(inputs.files, plot=plot, csv=csv)
    for method in protocol["methods"]:
        one_of("method", method, METHODS)
    import fastfb
    from fastfb.evaluation.results import write_csv

    models = inputs.models()
    if inputs.names_tasks:
        protocol["tasks"] = inputs.tasks(models[0].task)
    with progress_bar("Evaluating") as progress:
        results = fastfb.evaluate(models, **protocol, progress=progress)
    if csv is not None:
        write_csv(results, csv)
    if plot is not None:
        from fastfb.plots.results import plot_results

        plot_results(results, plot)
    if as_json:
        print_json({"seed": protocol["seed"], "results": [result.summary() for result in results]})
    else:
        print_results(results)
