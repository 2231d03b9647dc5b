"""Trade-offs: success against violation over multipliers, and the best objective against the budget."""

from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from fastfb.evaluation.sweeps import SweepResult
from fastfb.files import PathLike
from fastfb.plots import drawing

if TYPE_CHECKING:
    from fastfb.solvers.frontier import TradeOff

RATES = ("violation_rate", "success_rate")


def draw_sweeps(axes: Axes, sweeps: Sequence[SweepResult]) -> None:
    """The mean of the sweeps, with each method's mean marked."""
    curve = (100 * np.mean([swept.curve[name].mean(axis=(0, 1)) for swept in sweeps], axis=0) for name in RATES)
    axes.plot(*curve, ".-", color="grey", label="one multiplier for all tasks (true dynamics)")
    methods = zip(*(swept.methods for swept in sweeps), strict=True)
    for rank, (results, marker) in enumerate(zip(methods, cycle("s^D*ov"))):
        point = (100 * np.mean([result.columns[name].mean() for result in results]) for name in RATES)
        size = 17 if marker == "*" else 10
        style = {"marker": marker, "markersize": size, "fillstyle": "none", "markeredgewidth": 1.8, "linestyle": ""}
        axes.plot(*point, **style, color=f"C{rank}", label=results[0].label)  # type: ignore[arg-type]
    axes.set(xlabel="violation, %", ylabel="success, %")
    axes.margins(0.07)
    bottom = min(axes.get_ylim()[0], 90.0)
    axes.set_ylim(bottom, 100 + (100 - bottom) / 20)


def plot_sweeps(sweeps: Sequence[SweepResult], path: PathLike) -> None:
    with drawing(path, max(7.5, 4.8 * len(sweeps)), 5.0) as figure:
        for axes, swept in zip(figure.subplots(1, len(sweeps), squeeze=False)[0], sweeps, strict=True):
            draw_sweeps(axes, [swept])
            axes.set_title(f"{swept.methods[0].heading}, recipe {swept.methods[0].recipe}")
            axes.legend(loc="lower right", fontsize=8, labelspacing=0.9)


def plot_tradeoff(tradeoff: TradeOff, path: PathLike) -> None:
    task, rows = tradeoff.solutions[0].task, tradeoff.rows()
    with drawing(path, 6.4, 4.4) as figure:
        axes = figure.subplots()
        axes.plot(tradeoff.budgets, [row["best"] for row in rows], "o-")
        if missed := [(row["budget"], row["best"]) for row in rows if not row["feasible"]]:
            axes.plot(*np.transpose(missed), "rx", markersize=11, label="task not met")
            axes.legend(frameon=False)
        axes.set(xlabel=f"budget on {tradeoff.measurement}", ylabel=f"best forecast {task.objective}")
        axes.set_title(f"{task.domain.name}, discount {task.discount:g}")
        axes.grid(alpha=0.3)
