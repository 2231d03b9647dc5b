"""The results of an evaluation, and their raw form."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastfb.evaluation.intervals import Rate, grouped_rate
from fastfb.files import PathLike, write_atomically
from fastfb.kernels.jit import Array
from fastfb.names import ZERO_SHOT, label

RATES = ("success", "violation", "safe_success")


@dataclass(frozen=True)
class Result:
    """One method on one set of tasks.

    Tasks with a goal have the columns of RATES. Tasks with requirements have `objective`, its `shortfall` from that of
    the method `exact`, and `excess`, the largest distance from a requirement.
    """

    world: str
    recipe: str
    constraints: int | None  # per generated goal task; None for other tasks
    method: str
    engine: str
    rollouts: int
    columns: dict[str, Array]  # each (models, tasks)

    @property
    def label(self) -> str:
        return label(self.method) + (", network alone" if self.engine == "network alone" else "")

    @property
    def heading(self) -> str:
        count = self.constraints
        return self.world if count is None else f"{self.world}, {count} constraint{'s' * (count > 1)}"

    @property
    def has_goals(self) -> bool:
        return "success_rate" in self.columns

    def rate(self, name: str) -> Rate:
        return grouped_rate(self.columns[f"{name}_rate"], self.rollouts)

    def setting(self) -> dict[str, Any]:
        source = {"world": self.world, "recipe": self.recipe, "num_constraints": self.constraints}
        solver = {"method": self.method, "engine": self.engine, "zero_shot": self.method in ZERO_SHOT}
        return source | solver | {"rollouts": self.rollouts}

    def summary(self) -> dict[str, Any]:
        columns = self.columns
        facts = self.setting() | dict(zip(("models", "tasks"), columns["feasible"].shape, strict=True))
        for name in RATES if self.has_goals else ():
            mean, *interval = self.rate(name)
            facts |= {f"{name}_rate": mean, f"{name}_interval": interval}
        facts |= {f"worst_{name}": float(columns[name].max()) for name in ("shortfall", "excess") if name in columns}
        facts |= {name: float(np.median(columns[name])) for name in ("multiplier", "solve_seconds")}
        return facts | {"feasible_rate": float(columns["feasible"].mean())}

    def cells(self) -> dict[str, str]:
        """This result as a row of a table, by header."""
        facts, cells = self.summary(), {"method": self.label}
        if self.has_goals:
            cells |= {f"{name} % [95%]": str(self.rate(name)) for name in ("success", "violation")}
        else:
            cells["met"] = f"{facts['feasible_rate']:.0%}"
        cells |= {name.replace("_", " "): f"{facts[name]:.2g}" for name in facts if name.startswith("worst")}
        return cells | {"ms/solve": f"{1000 * facts['solve_seconds']:,.2f}"}

    def records(self) -> list[dict[str, Any]]:
        """One row for each model and task."""
        return [
            self.setting()
            | {"model": model, "task": task}
            | {name: column[model, task].item() for name, column in self.columns.items()}
            for model, task in np.ndindex(self.columns["feasible"].shape)
        ]


def stacked(runs: Sequence[Mapping[str, Any]]) -> dict[str, Array]:
    """The columns of several models, as one row each."""
    return {name: np.array([run[name] for run in runs]) for name in runs[0]}


def write_csv(results: Sequence[Result], path: PathLike) -> None:
    records = [record for result in results for record in result.records()]
    text = io.StringIO()
    writer = csv.DictWriter(text, dict.fromkeys(name for record in records for name in record), lineterminator="\n")
    writer.writeheader()
    for record in records:
        # A spreadsheet would run a name that starts like a formula.
        formula = record["world"].startswith(("=", "+", "-", "@", "\t", "\r"))
        writer.writerow(record | {"world": "'" * formula + record["world"]})
    write_atomically(path, text.getvalue().encode())
