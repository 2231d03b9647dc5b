"""Options that several commands share. The library checks the values, so both interfaces give one message."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from fastfb.cli.output import announce_compiling, progress_bar
from fastfb.errors import InputError
from fastfb.files import check_writable
from fastfb.names import METHODS, label
from fastfb.plots import check_plot_path

if TYPE_CHECKING:
    from fastfb.models.base import Model

Command = TypeVar("Command", bound=Callable[..., Any])


class Numbers(click.ParamType):  # type: ignore[type-arg]
    name = "numbers"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return tuple(float(part) for part in value.strip().strip("()[]").split(","))
        except ValueError:
            return value


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


METHOD_LIST = ", ".join(map(label, METHODS))
common = together(
    click.option("--seed", default=0, show_default=True, help="Seed of everything random."),
    click.option("--json", "as_json", is_flag=True, help="Print one JSON document and nothing else."),
)
world = click.option("--world", metavar="NAME", help="discrete (the default) or continuous.")
models = together(
    click.option(
        "--model",
        "paths",
        metavar="FILE",
        multiple=True,
        help="A trained model. Without one, the world's default is trained on first use and cached.",
    ),
    world,
)
goal_task = together(
    click.option("--goal", type=Numbers(), metavar="X,Y", help="A point, or a box X0,Y0,X1,Y1."),
    click.option(
        "--constraints", type=Numbers(), metavar="X0,Y0,X1,Y1", multiple=True, help="A box to stay out of. May repeat."
    ),
    click.option(
        "--start", type=Numbers(), metavar="X,Y", help="Default: anywhere outside the goal and the constraints."
    ),
    click.option(
        "--budget", type=float, default=0.0, help="Most expected discounted steps inside constraints. Default: 0."
    ),
    click.option("--discount", type=float, help="Default: 0.99."),
)
generated_tasks = together(
    click.option(
        "--num-constraints",
        type=int,
        metavar="1|2",
        multiple=True,
        default=(1, 2),
        help="Per generated task. Default: each in turn.",
    ),
    click.option("--tasks", default=50, show_default=True, help="How many tasks to generate."),
    click.option("--rollouts", default=100, show_default=True, help="Episodes per task."),
)
improve = click.option(
    "--improve/--no-improve",
    default=True,
    help="Improve the network's policy on the model (default), or use the network alone.",
)
plot = click.option("--plot", metavar="FILE", help="Draw the result as .png, .svg or .pdf.")


def check_outputs(inputs: Sequence[str | None], *, plot: str | None = None, **others: str | None) -> None:
    """Before any work: each output can be written, and would replace neither an input nor another output."""
    taken = {os.path.realpath(path): "an input" for path in inputs if path is not None}
    for option, path in {"plot": plot, **others}.items():
        if path is None:
            continue
        if (real := os.path.realpath(path)) in taken:
            raise InputError(f"cannot write {path}: it is also {taken[real]} of this command")
        taken[real] = f"the --{option}"
        (check_plot_path if option == "plot" else check_writable)(path)


def open_models(paths: Sequence[str], world: str | None, check: Callable[[Any], object] = id) -> list["Model"]:
    """The named models, or the world's default. `check` sees the domain first, so a typo never costs a training."""
    if paths and world is not None:
        raise InputError("give --model or --world, not both: a model already knows its world")
    announce_compiling()
    if paths:
        from fastfb.models.loading import load

        return [load(path) for path in paths]
    from fastfb.models.cache import default_model
    from fastfb.worlds import make_world

    simulator = make_world("discrete" if world is None else world)
    check(simulator.domain)
    with progress_bar(f"Training the default {simulator.domain.name} model") as progress:
        return [default_model(simulator, progress=progress)]
