"""The entry point, and the exit statuses."""

import gc
import sys

import click

from fastfb import __version__
from fastfb.cli.evaluate import evaluate
from fastfb.cli.output import printable
from fastfb.cli.reproduce import reproduce
from fastfb.cli.solve import solve
from fastfb.cli.sweep import privileged_sweep
from fastfb.cli.tradeoff import tradeoff
from fastfb.cli.train import train
from fastfb.errors import InputError

BAD_INPUT, INTERRUPTED = 2, 130


@click.group(
    commands=[train, solve, evaluate, privileged_sweep, tradeoff, reproduce],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="fastfb")
def commands() -> None:
    """Zero-shot constrained reinforcement learning: train once, then solve any goal under any constraints.

    Exit status: 0 done, 2 bad input, 3 the task was not met.
    """


def run(arguments: list[str]) -> int:
    try:
        return commands.main(arguments or ["--help"], "fastfb", standalone_mode=False) or 0
    except (InputError, click.ClickException) as error:
        message = str(error) if isinstance(error, InputError) else error.format_message()
        click.echo(f"error: {printable(message)}", err=True)
        return BAD_INPUT
    except click.Abort:
        click.echo("interrupted", err=True)
        return INTERRUPTED


def main() -> None:
    # Nearly all objects come from imports and live to the end, so looking for garbage among them is wasted time.
    gc.set_threshold(200_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
