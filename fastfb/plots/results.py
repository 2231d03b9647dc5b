"""Success and violation rates of each method, as in the zero-shot paper's Figure 3."""

from collections.abc import Sequence

import numpy as np

from fastfb.evaluation.results import Result
from fastfb.files import PathLike
from fastfb.plots import drawing


def _setting(result: Result, recipes: int) -> str:
    return result.heading.replace(", ", "\n") + (f"\nrecipe {result.recipe}" if recipes > 1 else "")


def _bar(result: Result, name: str) -> tuple[float, ...]:
    """Its height, and the ends of its interval."""
    if result.has_goals:
        return tuple(100 * value for value in result.rate(name))
    return (result.summary().get(f"worst_{name}", 0.0),) * 3


def plot_results(results: Sequence[Result], path: PathLike) -> None:
    """Tasks without a goal are drawn only if there are no others."""
    results = [result for result in results if result.has_goals] or results
    goals, recipes = results[0].has_goals, len({result.recipe for result in results})
    settings = list(dict.fromkeys(_setting(result, recipes) for result in results))
    methods = list(dict.fromkeys(result.label for result in results))
    width, names = 0.8 / len(methods), ("success", "violation") if goals else ("shortfall", "excess")
    with drawing(path, max(7.5, 1.5 + 0.4 * len(results)), 6.0) as figure:
        for axes, name in zip(figure.subplots(2, sharex=True), names, strict=True):
            for rank, method in enumerate(methods):
                mine = [result for result in results if result.label == method]
                places = [settings.index(_setting(result, recipes)) - 0.4 + (rank + 0.5) * width for result in mine]
                mean, low, high = np.array([_bar(result, name) for result in mine]).T
                bars = axes.bar(places, mean, 0.92 * width, yerr=[mean - low, high - mean], capsize=2, label=method)
                axes.bar_label(bars, fmt="%.1f" if goals else "%.2g", fontsize=7, padding=1)
            top = 112 if name == "success" else max(1.0 if goals else 1e-3, axes.get_ylim()[1] * 1.1)
            axes.set(ylabel=f"{name}, % (95% interval)" if goals else f"worst {name}", ylim=(0, top))
            axes.set_xticks(range(len(settings)), settings)
        columns = min(len(methods), int(figure.get_figwidth() // 3))
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=columns, frameon=False)
