"""Options that several commands share. The library checks the values, so both interfaces give one message."""

import json
from collections.abc import Callable
from typing import Any

import click

from fastfb.names import METHODS, label


class Numbers(click.ParamType):  # type: ignore[type-arg]
    name = "numbers"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return tuple(float(part) for part in value.strip().strip("()[]").split(","))
        except ValueError:
            return value


def _pairs(parse: Callable[[str], Any]) -> Callable[..., dict[str, Any]]:
    def callback(_: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, Any]:
        found = {}
        for text in given:
            name, sign, value = map(str.strip, text.partition("="))
            if not (name and sign) or name in found:
                raise click.BadParameter(f"write {option.metavar} with a new name each time, not {text!r}")
            found[name] = parse(value)
        return found

    return callback


def _literal(text: str) -> Any:
    try:
        return json.loads(text.lower() if text.lower() in ("true", "false") else text)
    except ValueError:
        return text


def together[Command: Callable[..., Any]](*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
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
world = together(
    click.option(
        "--world",
        metavar="NAME|MAPFILE|ID",
        help="discrete (the default), continuous, rover, a map file, or a Gymnasium id.",
    ),
    click.option("--slip", default=0.0, help="On a map, the chance that a move goes sideways. Default: 0."),
    click.option(
        "--env-option",
        "env_options",
        metavar="KEY=VALUE",
        multiple=True,
        callback=_pairs(_literal),
        help="For gymnasium.make. May repeat.",
    ),
)
models = together(
    click.option(
        "--model",
        "paths",
        metavar="FILE",
        multiple=True,
        help="A trained model, measured in --world if that is given. Default: the world's own, trained on first use.",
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
    click.option("--budget", type=float, help="Most expected discounted steps inside constraints. Default: 0."),
    click.option("--discount", type=float, help="Default: 0.99, or 1 on the rover."),
    click.option("--task", "task_file", metavar="FILE", help="Read the tasks from a TOML or MovingAI .scen file."),
)
requirements = together(
    click.option(
        "--measure",
        "measurements",
        metavar="NAME=BOX",
        multiple=True,
        callback=_pairs(lambda text: Numbers().convert(text, None, None)),
        help="Count the steps inside a box under a name. May repeat.",
    ),
    click.option(
        "--require", metavar="'NAME<=X'", multiple=True, help="Bound a measurement with <= or >=. May repeat."
    ),
    click.option("--maximize", metavar="NAME", help="Default: the goal's or the world's reward."),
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
