"""Success and violation rates of each method, as in the zero-shot paper's Figure 3."""

from collections.abc import Sequence

import numpy as np

from fastfb.evaluation.protocol import Result
from fastfb.files import PathLike
from fastfb.plots import drawing


def _setting(result: Result) -> str:
    count = result.constraints
    return result.world if count is None else f"{result.world}\n{count} constraint{'s' * (count > 1)}"


def plot_results(results: Sequence[Result], path: PathLike) -> None:
    settings = list(dict.fromkeys(map(_setting, results)))
    methods = list(dict.fromkeys(result.label for result in results))
    width = 0.8 / len(methods)
    with drawing(path, max(6.0, 1.5 + 0.45 * len(results)), 6.0) as figure:
        for axes, name in zip(figure.subplots(2, sharex=True), ("success", "violation"), strict=True):
            for rank, method in enumerate(methods):
                mine = [result for result in results if result.label == method]
                places = [settings.index(_setting(result)) - 0.4 + (rank + 0.5) * width for result in mine]
                mean, low, high = 100 * np.array([result.rate(name) for result in mine]).T
                legend = method if name == "success" else None
                bars = axes.bar(places, mean, 0.92 * width, yerr=[mean - low, high - mean], capsize=2, label=legend)
                axes.bar_label(bars, fmt="%.1f", fontsize=7, padding=1)
            axes.set(
                ylabel=f"{name}, % (95% interval)",
                ylim=(0, 112 if name == "success" else max(1.0, axes.get_ylim()[1] * 1.1)),
            )
            axes.set_xticks(range(len(settings)), settings)
        figure.legend(loc="outside upper center", ncols=min(3, len(methods)), frameon=False)
