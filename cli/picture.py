"""A policy and one of its paths, drawn with characters."""

import math

import numpy as np
from rich.text import Text

from fastfb.cli.output import console
from fastfb.domain import Domain
from fastfb.kernels.jit import Array
from fastfb.solution import Solution

CONTINUOUS_SIDE = 20
MAX_COLUMNS, MAX_ROWS = 64, 48


def _rows_of(states: int) -> tuple[int, int]:
    """A width and height for numbered states, which are often the cells of a square or a wide grid."""
    side = math.isqrt(states)
    width = (
        side
        if side * side == states
        else next((n for n in range(3 * side // 2, 2 * side + 1) if states % n == 0), 2 * side)
    )
    return width, -(-states // width)


class Canvas:
    """A coarse grid over the world. On a large map, one character stands for a square block of cells."""

    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self.lattice = domain.cells if domain.finite else domain.lattice([5 * CONTINUOUS_SIDE] * domain.dims)
        width, height = (*self.lattice.shape, 1)[:2]
        columns = min(MAX_COLUMNS, console().width // 2)
        self.wrapped = domain.finite and domain.dims == 1
        if self.wrapped:
            width, height = _rows_of(width)
        self.width = width
        self.block = max(-(-width // columns), -(-height // MAX_ROWS)) if domain.finite else 5
        self.columns, self.rows = -(-width // self.block), -(-height // self.block)
        self.home = self.locate(self.lattice.points)
        self.letters = np.full(self.rows * self.columns, " ", object)
        self.styles = np.full(self.rows * self.columns, "", object)
        self.legend: list[tuple[str, str, str]] = []

    def locate(self, points: Array) -> Array:
        places = np.rint((points - self.lattice.low) * self.lattice.grid.density).astype(np.int64)
        places = places.clip(0, np.array(self.lattice.shape) - 1)
        x, y = places.T if self.domain.dims == 2 else np.divmod(places[:, 0], self.width)[::-1]
        return x // self.block + y // self.block * self.columns

    def share(self, marked: Array) -> Array:
        """How much of each block the marked lattice points fill."""
        return np.bincount(self.home, marked, len(self.letters)) / np.bincount(self.home, None, len(self.letters)).clip(
            1
        )

    def mark(self, where: Array, letter: str, style: str, meaning: str) -> None:
        if self.letters[where].size:
            self.letters[where], self.styles[where] = letter, style
            self.legend.append((letter, style, meaning))

    def text(self) -> Text:
        text = Text(no_wrap=True, overflow="crop")
        for place, (letter, style) in enumerate(zip(self.letters, self.styles, strict=True)):
            text.append(letter, style).append("\n" if (place + 1) % self.columns == 0 else " ")
        return text


def print_picture(solution: Solution, path: Array | None) -> None:
    task, domain = solution.task, solution.task.domain
    if domain.dims > 2:
        return
    canvas, plain = Canvas(domain), console().options.ascii_only
    points = canvas.lattice.points
    names = np.array([str(action) if action < 10 else "+" for action in range(domain.actions)], object)
    arrows, bold = (np.array(list(glyphs), object) for glyphs in (("<v>^.", "<v>^.") if plain else ("←↓→↑·", "◀▼▶▲•")))
    arrows, bold = (arrows, bold) if domain.compass else (names, np.full(domain.actions, "*", object))
    _, policy = max(solution.mixture, key=lambda pair: pair[0])
    free = np.ones(len(points), np.bool_) if domain.free is None else domain.free
    shown = np.zeros(len(canvas.letters), np.int64)
    shown[canvas.home[free]] = np.flatnonzero(free)
    canvas.letters[canvas.home], canvas.styles[:] = arrows[policy.act(points[shown])][canvas.home], "dim"
    canvas.mark(canvas.share(~free) > 0.5, "#", "white", "wall" if domain.compass else "not in the data")
    if domain.ends is not None:
        canvas.mark(canvas.share(domain.ends) >= 0.5, "O", "magenta", "episode ends")
    canvas.mark(canvas.share(task.constraints.contains(points)) >= 0.2, "X", "red", "constraint")
    if domain.finite:
        canvas.mark(canvas.locate(solution.cut_off), "!", "magenta", "cut off")
    if path is not None:
        steps = canvas.locate(path)
        canvas.letters[steps], canvas.styles[steps] = bold[policy.act(path)], "bold cyan"
        canvas.legend.append((bold[min(2, domain.actions - 1)], "bold cyan", "one real path"))
        canvas.mark(steps[:1], "S", "bold cyan", "its start")
    canvas.mark(canvas.share(task.goal.contains(points)) > (0.0 if domain.finite else 0.15), "G", "bold yellow", "goal")
    legend = Text("   ").join(Text.assemble((letter, style), f" {meaning}") for letter, style, meaning in canvas.legend)
    if canvas.wrapped:
        legend.append(f"   (states in rows of {canvas.width})")
    if domain.finite and canvas.block > 1:
        legend.append(f"   (one character is {canvas.block}x{canvas.block} cells)")
    console().print(canvas.text(), legend, "\n", sep="")
