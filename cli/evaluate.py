"""fastfb evaluate"""

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

from fastfb.cli import options
from fastfb.cli.output import console, print_json, print_table, progress_bar
from fastfb.errors import one_of
from fastfb.names import METHODS

if TYPE_CHECKING:
    from fastfb.evaluation.protocol import Result


def print_results(results: Sequence["Result"]) -> None:
    for (world, constraints), group in groupby(results, lambda result: (result.world, result.constraints)):
        rows, facts = [], {}
        for result in group:
            facts = result.summary()
            rates = (str(result.rate(name)) for name in ("success", "violation"))
            rows.append([result.label, *rates, f"{1000 * facts['solve_seconds']:.3g}"])
        kind = "" if constraints is None else f", {constraints} constraint{'s' * (constraints > 1)}"
        sizes = " x ".join(
            f"{facts[name]:,} {name[:-1] if facts[name] == 1 else name}" for name in ("models", "tasks", "rollouts")
        )
        print_table(f"{world}{kind}: {sizes}", ["method", "success % [95%]", "violation % [95%]", "ms/solve"], rows)
        console().print()


@click.command()
@options.models
@options.generated_tasks
@click.option("--method", "methods", metavar="NAME", multiple=True, help=f"{options.METHOD_LIST}. May repeat.")
@options.improve
@click.option("--csv", metavar="FILE", help="Write one row for each model and task.")
@options.plot
@options.common
def evaluate(
    paths: tuple[str, ...], world: str | None, csv: str | None, plot: str | None, as_json: bool, **protocol: Any
) -> None:
    """Measure methods on generated tasks, with 95% intervals.

    Several models of one world and recipe count as seeds of one experiment.
    """
    options.check_outputs(paths, plot=plot, csv=csv)
    for method in protocol["methods"]:
        one_of("method", method, METHODS)
    from fastfb.evaluation import protocol as evaluation

    models = options.open_models(paths, world)
    with progress_bar("Evaluating") as progress:
        results = evaluation.evaluate(models, **protocol, progress=progress)
    if csv is not None:
        evaluation.write_csv(results, csv)
    if plot is not None:
        from fastfb.plots.results import plot_results

        plot_results(results, plot)
    if as_json:
        print_json({"seed": protocol["seed"], "results": [result.summary() for result in results]})
    else:
        print_results(results)
