"""Figures 4 to 6 of the ApproPO supplement."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.ticker import EngFormatter

from fastfb.files import PathLike
from fastfb.kernels.jit import Array
from fastfb.plots import drawing

# For each setting, each run's rows of samples and then measurements.
type Curves = Mapping[str, Sequence[Array]]


def plot_learning(
    title: str, curves: Curves, zero_shot: Sequence[float], limits: Mapping[str, float], path: PathLike
) -> None:
    """A run that has ended keeps its last values."""
    runs = [run for group in curves.values() for run in group]
    samples = np.geomspace(min(run[0, 0] for run in runs), max(run[-1, 0] for run in runs), 200)
    with drawing(path, 11.0, 4.3) as figure:
        for column, (axes, (name, limit)) in enumerate(zip(figure.subplots(1, 3), limits.items(), strict=True), 1):
            for setting, group in curves.items():
                values = np.array(
                    [run[(np.searchsorted(run[:, 0], samples, "right") - 1).clip(0), column] for run in group]
                )
                mean, spread = values.mean(axis=0), values.std(axis=0)
                (line,) = axes.plot(samples, mean, label=setting)
                axes.fill_between(
                    samples, mean - spread, mean + spread, color=line.get_color(), alpha=0.12, linewidth=0
                )
            axes.axhline(limit, color="grey", linestyle="--", label="the paper's threshold")
            axes.plot(
                zero_shot[0], zero_shot[column], "k*", markersize=14, label="zero-shot, at its pretraining samples"
            )
            axes.set(xscale="log", xlabel="simulator steps", ylabel=name)
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
            axes.xaxis.set_minor_formatter("")
            if name != "failure":
                axes.set_yscale("symlog", linthresh=0.3, linscale=2)
                axes.yaxis.set_major_formatter("{x:g}")
                axes.set_yticks([tick * np.sign(limit) + 0.0 for tick in (0, 0.1, 0.2, 0.3, 1, 3, 10)])
                axes.set_ylim((0, 25) if limit > 0 else (-4, 0))
        figure.suptitle(f"{title} (mean and standard deviation of {len(group)} runs)")
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
