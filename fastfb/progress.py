"""How long jobs report to whoever is watching."""

from collections.abc import Callable

# Called with the work done, the total, and a short note.
type Progress = Callable[[int, int, str], None]


def silent(done: int, total: int, note: str) -> None:
    """The default: tell no one."""
