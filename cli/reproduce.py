"""fastfb reproduce"""

from typing import Any

import click

import fastfb
from fastfb.cli import options
from fastfb.cli.output import announce_compiling, print_json, print_table, progress_bar, say
from fastfb.errors import InputError
from fastfb.names import DEVICES, PAPERS, RECIPES

ZERO_SHOT_ONLY = ("recipe", "tasks", "rollouts", "updates", "device")


@click.command()
@click.option("--paper", default=PAPERS[0], metavar="|".join(PAPERS), show_default=True)
@click.option("--recipe", metavar="|".join(RECIPES), help="Default: fast.")
@click.option("--seeds", type=int, help="Models per world (default 3), or runs per setting for appropo (default 25).")
@click.option("--tasks", type=int, help="Per world and number of constraints. Default: 50.")
@click.option("--rollouts", type=int, help="Episodes per task. Default: 100.")
@click.option("--updates", type=int, help="Per model. Default: the recipe's own.")
@click.option("--device", metavar="|".join(DEVICES), help="Default: cpu, so that results do not depend on the worker.")
@click.option("--jobs", default=1, show_default=True, help="Local processes, of one thread each.")
@click.option("--scheduler", metavar="ADDRESS", help="Run the jobs on this Dask cluster instead.")
@click.option("--out", required=True, metavar="DIR", help="For figures, tables and raw results.")
@options.common
def reproduce(as_json: bool, **request: Any) -> None:
    """Run a paper's experiments and draw its figures. Finished work in --out is skipped."""
    given = {name: value for name, value in request.items() if value is not None}
    if given["paper"] == "appropo" and (misplaced := [name for name in ZERO_SHOT_ONLY if name in given]):
        raise InputError(f"--{misplaced[0]} applies only to the zero-shot paper")
    announce_compiling()
    with progress_bar("Reproducing") as progress:
        summary = fastfb.reproduce(**given, progress=progress)
    tables = summary.pop("tables")
    if as_json:
        print_json(summary)
        return
    for title, rows in tables.items():
        print_table(title, rows)
    say(f"Figures, tables and raw results are in {summary['out']}")
