"""A task: where to go, what to avoid, from where, and what else is required."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from fastfb.domain import Domain
from fastfb.errors import InputError
from fastfb.kernels.jit import Array
from fastfb.tasks import DEFAULT_DISCOUNT
from fastfb.tasks.measurements import Measurement, indicator, tabulated
from fastfb.tasks.regions import Region
from fastfb.tasks.requirements import Requirement
from fastfb.tasks.sets import Bounds

# Without a goal, episodes run until the discount has shrunk to this.
NEGLIGIBLE_WEIGHT = 1e-4


@dataclass(frozen=True, eq=False)
class Task:
    """A checked task. `make_task` builds one from what users type."""

    goal: Region  # may be empty if there are requirements
    constraints: Region
    start: Array | None = None  # (k, dims), equally likely; None: anywhere outside the goal and the constraints
    budget: float = 0.0
    discount: float = DEFAULT_DISCOUNT
    start_margin: float = 0.0  # how far continuous starts keep from box constraints
    own_measurements: Mapping[str, Measurement] = field(default_factory=dict)
    requirements: tuple[Requirement, ...] = ()
    maximize: str | None = None
    name: str = ""

    @property
    def domain(self) -> Domain:
        return self.goal.domain

    @property
    def plain(self) -> bool:
        """Whether it asks for no more than a goal within a budget."""
        return not self.requirements and self.maximize in (None, self.goal_name) and bool(self.goal.shapes)

    @property
    def goal_name(self) -> str:
        return "goal" if "reward" in self.domain.tables or "reward" in self.own_measurements else "reward"

    @property
    def horizon(self) -> int:
        if self.goal.shapes or self.domain.episodic:
            return self.domain.horizon
        return math.ceil(math.log(NEGLIGIBLE_WEIGHT) / math.log(self.discount))

    @cached_property
    def measurements(self) -> dict[str, Measurement]:
        """The world's, the goal's pay, the steps inside constraints, and the user's own."""
        found = {name: tabulated(table, self.domain) for name, table in self.domain.tables.items()}
        if self.goal.shapes:
            # Episodes end at the goal, so it pays at once for all the steps that would be spent there.
            found[self.goal_name] = indicator(self.goal, 1 / (1 - self.discount))
        if self.constraints.shapes:
            found["cost"] = indicator(self.constraints)
        return found | dict(self.own_measurements)

    @cached_property
    def places(self) -> dict[str, Array]:
        """Where each measurement lies in a vector that holds them all, end to end."""
        ends = accumulate(part.size for part in self.measurements.values())
        return {
            name: np.arange(end - self.measurements[name].size, end)
            for name, end in zip(self.measurements, ends, strict=True)
        }

    def named(self, values: Array) -> dict[str, Any]:
        return {name: values[at].tolist() if len(at) > 1 else values[at].item() for name, at in self.places.items()}

    @property
    def objective(self) -> str | None:
        """Among policies that meet the requirements, standing still should not win."""
        default = self.goal_name if self.goal.shapes else "reward" if "reward" in self.domain.tables else None
        return self.maximize or default

    @property
    def all_requirements(self) -> tuple[Requirement, ...]:
        """With the budget."""
        budget = Requirement(f"cost<={self.budget:g}", ("cost",), Bounds(high=self.budget))
        return (*self.requirements, budget) if self.constraints.shapes else self.requirements

    @cached_property
    def listed_starts(self) -> Array | None:
        """The task's own starts, or else the domain's that lie outside the goal and the constraints."""
        origins = self.domain.origins
        if self.start is not None or origins is None:
            return self.start
        allowed = ~(self.goal.contains(origins) | self.constraints.contains(origins))
        if not allowed.any():
            raise InputError("the goal and the constraints cover every state where episodes begin, so give a start")
        return origins[allowed]

    @cached_property
    def start_cells(self) -> Array:
        """The equally likely starts of a finite domain, as cell numbers."""
        if self.listed_starts is not None:
            return self.domain.cell_numbers(self.listed_starts)
        cells = np.flatnonzero(~(self.goal.cells | self.constraints.cells) & self.domain.live)
        if not len(cells):
            raise InputError("the goal and the constraints cover every free state, so there is nowhere to start")
        return cells

    def sample_starts(self, count: int, rng: np.random.Generator) -> Array:
        """(count, dims) starting positions."""
        domain = self.domain
        if self.listed_starts is not None:
            return self.listed_starts[rng.integers(len(self.listed_starts), size=count)]
        if domain.finite:
            return domain.cells.points[self.start_cells[rng.integers(len(self.start_cells), size=count)]]
        found, missing = [], count
        for attempt in range(1, 200):
            points = domain.low + rng.random((2 * count * attempt, domain.dims)) * np.subtract(domain.high, domain.low)
            allowed = ~(self.goal.contains(points) | self.constraints.contains(points))
            if self.start_margin:
                allowed &= box_distances(points, points, self.constraints.shapes) >= self.start_margin
            found.append(points[allowed][:missing])
            missing -= len(found[-1])
            if not missing:
                return np.concatenate(found)
        raise InputError("the goal and the constraints cover almost every state, so give a start")


def box_distances(low: Array, high: Array, boxes: Any) -> Array:
    """The Euclidean distance from each box (low, high) to the nearest of `boxes`."""
    least = np.full(len(low), np.inf)
    for box in boxes:
        gaps = np.maximum(np.maximum(box.low - high, low - box.high), 0.0)
        least = np.minimum(least, np.einsum("ij,ij->i", gaps, gaps))
    return np.sqrt(least)
