"""A solution's value map, constraints and paths."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_rgba
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from fastfb.domain import Domain, Lattice
from fastfb.errors import InputError, NoSimulatorError
from fastfb.evaluation.measuring import measure
from fastfb.files import PathLike
from fastfb.kernels.jit import Array
from fastfb.models.base import Model
from fastfb.names import label
from fastfb.plots import drawing
from fastfb.solution import Solution
from fastfb.tasks.task import Task

PATHS = 12
PIXELS = 400
CONSTRAINT, GOAL, WALL, HOLE, PATH = "#d62728", "#ffd21f", "#303030", "#7b3294", "#111111"


def check_drawable(domain: Domain) -> None:
    if domain.dims > 2:
        raise InputError(f"only worlds of one or two axes can be drawn, and this one has {domain.dims}")


def _extent(lattice: Lattice) -> tuple[float, float, float, float]:
    (left, right), (top, bottom) = [
        *((low - 0.5 / per, high + 0.5 / per) for low, high, per in zip(*lattice.grid[:3], strict=True)),
        (-0.5, 0.5),
    ][:2]
    return left, right, bottom, top


def paint(axes: Axes, lattice: Lattice, inside: Array, colour: str, opacity: float = 1.0) -> None:
    """Colour the marked anchors."""
    picture = inside.reshape(-1, lattice.shape[0], 1) * np.array(to_rgba(colour, opacity))
    picture[..., :3] = to_rgba(colour)[:3]
    axes.imshow(picture, extent=_extent(lattice), interpolation="nearest", aspect=axes.get_aspect())


def draw_values(axes: Axes, domain: Domain, lattice: Lattice, values: Array, hidden: Array | None = None) -> AxesImage:
    """A heat map. `hidden` anchors do not stretch its colour scale."""
    shown = np.ones(lattice.size, np.bool_) if domain.free is None else domain.free
    if hidden is not None and (shown & ~hidden).any():
        shown = shown & ~hidden
    low, high = np.percentile(values[shown], [2, 100])
    image = axes.imshow(
        values.reshape(-1, lattice.shape[0]),
        extent=_extent(lattice),
        cmap=ListedColormap(colormaps["GnBu"](np.linspace(0, 0.87, 256))),  # paths would vanish in its darkest blue
        vmin=low,
        vmax=high,
        interpolation="nearest" if domain.finite else "bilinear",
        aspect="equal" if domain.compass else "auto",
    )
    if domain.free is not None:
        paint(axes, lattice, ~domain.free, WALL)
    if domain.ends is not None:
        paint(axes, lattice, domain.ends, HOLE)
    axes.set(xlabel="x", ylabel="y")
    if domain.dims == 1:
        axes.set(xlabel="state", ylabel="time, downward", yticks=[])
    return image


def draw_task(axes: Axes, task: Task) -> None:
    domain = task.domain
    fine = domain.cells if domain.finite else domain.lattice([PIXELS] * domain.dims)
    paint(axes, fine, task.constraints.contains(fine.points), CONSTRAINT, 0.8)
    goal = task.goal.contains(fine.points)
    paint(axes, fine, goal, GOAL)
    if 0 < goal.mean() < 0.03:
        axes.plot(
            *_plane(fine.points[goal]).mean(axis=0), "*", color=GOAL, markeredgecolor=PATH, markersize=15, zorder=5
        )
    left, right, bottom, top = _extent(fine)
    axes.set(xlim=(left, right), ylim=(bottom, top))


def _plane(points: Array) -> Array:
    return np.pad(points, ((0, 0), (0, 2 - points.shape[1])))


def draw_paths(axes: Axes, domain: Domain, paths: Sequence[Array]) -> None:
    # Paths through cells overlap exactly, so each gets its own lane.
    lanes = np.linspace(-0.2, 0.2, len(paths)) * (domain.finite and len(paths) > 1)
    for path, lane in zip(paths, lanes, strict=True):
        x, y = (_plane(path) + lane).T
        if domain.dims == 1:
            y = np.linspace(-0.45, 0.45, len(x))  # time runs downward
        axes.plot(x, y, color=PATH, linewidth=1.1, alpha=0.75)
        axes.plot(x[0], y[0], "o", color="white", markeredgecolor=PATH, markersize=6)


def plot_solution(model: Model, solution: Solution, path: PathLike, *, seed: int = 0) -> None:
    """Draw the value map, the constraints and, where there is a simulator, some real episodes."""
    task, domain = solution.task, model.domain
    check_drawable(domain)
    with drawing(path, 6.4, 5.8) as figure:
        axes = figure.subplots()
        lattice, values = model.value_map(solution)
        image = draw_values(axes, domain, lattice, values, task.constraints.shares(lattice) > 0)
        meaning = "reward - multiplier * cost" if task.plain else task.objective or next(iter(task.measurements))
        figure.colorbar(image, shrink=0.8, label=f"forecast {meaning} (discount {task.discount:g})")
        draw_task(axes, task)
        present = {
            ("constraint", CONSTRAINT): task.constraints.shapes,
            ("goal", GOAL): task.goal.shapes,
            ("wall or unseen", WALL): domain.free is not None and not domain.free.all(),
            ("episode ends", HOLE): domain.ends is not None and domain.ends.any(),
        }
        keys: list[Patch | Line2D] = [Patch(color=colour, label=name) for (name, colour), on in present.items() if on]
        with suppress(NoSimulatorError):
            draw_paths(axes, domain, measure(model, solution, PATHS, seed=seed, record=True).paths)
            keys.append(Line2D([], [], color=PATH, marker="o", markerfacecolor="white", label="start and path"))
        verdict = "task met" if solution.feasible else "task not met"
        axes.set_title(f"{domain.name}, {label(solution.method)}: {verdict}, multiplier {solution.multiplier:.3g}")
        figure.legend(
            handles=keys, loc="outside lower center", ncols=3 if len(keys) > 4 else max(1, len(keys)), frameon=False
        )
