"""fastfb solve"""

from pathlib import Path
from typing import Any

import click

from fastfb.cli import options
from fastfb.cli.inputs import Inputs, check_outputs
from fastfb.cli.output import NOT_MET, print_json
from fastfb.errors import one_of, whole_number
from fastfb.names import METHODS


def _numbered(path: str | None, count: int) -> list[str | None]:
    if path is None or count == 1:
        return [path] * count
    return [str(Path(path).with_stem(f"{Path(path).stem}-{number}")) for number in range(1, count + 1)]


@click.command()
@options.models
@options.goal_task
@options.requirements
@click.option("--method", metavar="NAME", help=f"{options.METHOD_LIST}. Default: the model's own.")
@options.improve
@click.option("--rollouts", type=int, help="Episodes for the measured rates. Default: 1,000; 100 in Gymnasium.")
@options.plot
@click.option("--out", metavar="FILE", help="Save the solution; it loads and acts without the model.")
@options.common
def solve(rollouts: int | None, plot: str | None, out: str | None, as_json: bool, **request: Any) -> None:
    """Find a policy that reaches a goal and stays out of constraints.

    With several tasks in a file, --out and --plot get a number for each.

    \b
    fastfb solve --goal 8,8 --constraints 3,2,6,5
    fastfb solve --world rover --require 'failure<=0.05' --maximize reward
    """
    inputs, seed = Inputs.take(request), request["seed"]
    check_outputs(inputs.files, plot=plot, out=out)
    if request["method"] is not None:
        one_of("method", request["method"], METHODS)
    if rollouts is not None:
        whole_number("the number of rollouts", rollouts)
    from fastfb.cli import solutions as report

    model = inputs.model()
    tasks = inputs.tasks(model.task)
    outputs = list(zip(_numbered(plot, len(tasks)), _numbered(out, len(tasks)), strict=True))
    for picture, saved in outputs if len(tasks) > 1 else ():
        check_outputs(inputs.files, plot=picture, out=saved)
    solutions = model.solve_many(tasks, **request)
    for solution, (picture, saved) in zip(solutions, outputs, strict=True):
        if saved is not None:
            solution.save(saved)
        if picture is not None:
            from fastfb.plots.solution import plot_solution

            plot_solution(model, solution, picture, seed=seed)
    facts = [report.describe(model, solution, rollouts, seed) for solution in solutions]
    feasible = all(solution.feasible for solution in solutions)
    if as_json:
        print_json(facts[0] if len(facts) == 1 else {"feasible": feasible, "tasks": facts})
    elif len(facts) == 1:
        report.show_one(model, solutions[0], facts[0], seed)
    else:
        report.show_many(facts)
    if not feasible:
        raise click.exceptions.Exit(NOT_MET)
