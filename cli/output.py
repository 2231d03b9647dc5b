"""Writing to the terminal. Results go to stdout, and progress to stderr."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

import click

from fastfb.progress import Progress

if TYPE_CHECKING:
    from rich.console import Console

NOT_MET = 3


def printable(text: str) -> str:
    """Text on one line, with nothing that a terminal would act on."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


@cache
def console(*, stderr: bool = False) -> Console:
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def say(text: str, style: str = "") -> None:
    console().print(printable(text), style=style, soft_wrap=True)


def print_json(document: Any) -> None:
    click.echo(json.dumps(document, allow_nan=False))


def print_facts(facts: Iterable[tuple[str, str]]) -> None:
    from rich.table import Table

    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for name, value in facts:
        table.add_row(printable(name), printable(value))
    console().print(table)


def print_table(title: str, rows: Sequence[Mapping[str, str]]) -> None:
    """Each row maps the headers to its cells."""
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for place, header in enumerate(rows[0]):
        table.add_column(printable(header), justify="right" if place else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row.values()))
    say(title, "bold")
    console().print(table, "")


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """A bar that appears at the first report. Away from a terminal, each new note is a line of its own."""
    with ExitStack() as stack:
        bar = None

        def report(done: int, total: int, note: str) -> None:
            nonlocal bar
            from rich import progress

            left = progress.TimeRemainingColumn(compact=True)
            if bar is None:
                words = progress.TextColumn("{task.description}", markup=False)
                columns = (words, progress.BarColumn(16), progress.TaskProgressColumn(), left, "left")
                notes = progress.TextColumn("{task.fields[note]}", markup=False)
                screen = console(stderr=True)
                options: dict[str, Any] = {
                    "transient": True,
                    "disable": not screen.is_terminal,
                    "redirect_stdout": False,
                }
                bar = stack.enter_context(
                    progress.Progress(*columns, notes, console=screen, refresh_per_second=4, **options)
                )
                bar.add_task(printable(title), note="")
            (task,) = bar.tasks
            changed = note and printable(note) != task.fields["note"]
            bar.update(task.id, completed=done, total=total, note=printable(note) or task.fields["note"])
            if changed and bar.disable:
                remaining = "" if task.time_remaining is None else f", {task.time_remaining:.0f} s left"
                click.echo(f"{task.description} {done / total:.0%}{remaining}: {task.fields['note']}", err=True)

        yield report


def announce_compiling() -> None:
    """Explain the pause the first time that this command has to compile a kernel."""
    from numba.core import event

    class Notice(event.Listener):  # type: ignore[misc]
        said = False

        def on_start(self, _: object) -> None:
            if not self.said:
                self.said = True
                click.echo("Compiling kernels, once for this installation ...", err=True)

        def on_end(self, _: object) -> None:
            pass

    click.get_current_context().with_resource(event.install_listener("numba:compile", Notice()))
