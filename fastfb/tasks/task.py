"""A goal task: where to go, what to avoid, and from where."""

import numbers
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from fastfb.archive import Archive
from fastfb.domain import Domain
from fastfb.errors import InputError, brief, finite_number
from fastfb.kernels.jit import Array
from fastfb.tasks.regions import SHAPES, Mask, Region, Shape, checked_goal, checked_shape

DEFAULT_DISCOUNT = 0.99
MAX_DISCOUNT = 1 - 1e-6
MAX_CONSTRAINTS = 100_000


@dataclass(frozen=True, eq=False)
class Task:
    """A checked task. `make_task` builds one from what users type."""

    goal: Region
    constraints: Region
    start: Array | None = None  # (k, dims), equally likely; None: anywhere outside the goal and the constraints
    budget: float = 0.0
    discount: float = DEFAULT_DISCOUNT
    start_margin: float = 0.0  # how far continuous starts keep from box constraints

    @property
    def domain(self) -> Domain:
        return self.goal.domain

    @cached_property
    def start_cells(self) -> Array:
        """The equally likely starts of a finite domain, as cell numbers."""
        if self.start is not None:
            return self.domain.cell_numbers(self.start)
        cells = np.flatnonzero(~(self.goal.cells | self.constraints.cells) & np.asarray(self.domain.free))
        if not len(cells):
            raise InputError("the goal and the constraints cover every free state, so there is nowhere to start")
        return cells

    def sample_starts(self, count: int, rng: np.random.Generator) -> Array:
        """(count, dims) starting positions."""
        domain = self.domain
        if self.start is not None:
            return self.start[rng.integers(len(self.start), size=count)]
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

    def store(self, archive: Archive) -> None:
        archive.facts["task"] = {
            "goal": _store_shape(self.goal.shapes[0], archive, "task.goal"),
            "constraints": [
                _store_shape(shape, archive, f"task.constraint.{index}")
                for index, shape in enumerate(self.constraints.shapes)
            ],
            "start": None if self.start is None else self.start.tolist(),
            "budget": self.budget,
            "discount": self.discount,
            "start_margin": self.start_margin,
        }

    @classmethod
    def restore(cls, archive: Archive, domain: Domain) -> "Task":
        facts = dict(archive.facts["task"])
        goal = _restore_shape(facts.pop("goal"), archive)
        return make_task(domain, goal, [_restore_shape(shape, archive) for shape in facts.pop("constraints")], **facts)


def box_distances(low: Array, high: Array, boxes: Any) -> Array:
    """The Euclidean distance from each box (low, high) to the nearest of `boxes`."""
    least = np.full(len(low), np.inf)
    for box in boxes:
        gaps = np.maximum(np.maximum(box.low - high, low - box.high), 0.0)
        least = np.minimum(least, np.einsum("ij,ij->i", gaps, gaps))
    return np.sqrt(least)


def _store_shape(shape: Shape, archive: Archive, name: str) -> dict[str, Any]:
    if isinstance(shape, Mask):
        archive.arrays[name] = shape.cells
        return {"mask": name}
    return {type(shape).__name__.lower(): [getattr(shape, field.name) for field in fields(shape)]}


def _restore_shape(facts: dict[str, Any], archive: Archive) -> Shape:
    ((kind, content),) = facts.items()
    return Mask(archive.arrays[content]) if kind == "mask" else SHAPES[kind](*content)


def _listed(constraints: Any) -> list[Any]:
    """Constraints as a list, also when one was given alone."""
    if constraints is None:
        return []
    if isinstance(constraints, np.ndarray) and constraints.dtype == np.bool_:
        return [constraints]
    if isinstance(constraints, Shape | str):
        return [constraints]
    try:
        listed = list(constraints)
    except TypeError:
        raise InputError(f"constraints must be a list of boxes or other shapes, not {brief(constraints)}") from None
    return [listed] if listed and all(isinstance(item, numbers.Real) for item in listed) else listed


def make_task(
    domain: Domain,
    goal: Any,
    constraints: Any = (),
    *,
    start: Any = None,
    budget: float = 0.0,
    discount: float | None = None,
    start_margin: float = 0.0,
) -> Task:
    """Check what the user gave against the domain."""
    if goal is None:
        raise InputError("a goal is needed")
    target = Region(domain, (checked_goal(goal, domain),))
    if domain.finite and not (target.cells & domain.free).any():
        raise InputError("the goal holds no free cell")
    listed = _listed(constraints)
    if len(listed) > MAX_CONSTRAINTS:
        raise InputError(f"a task may have {MAX_CONSTRAINTS:,} constraints, not {len(listed):,}; join them in a mask")
    keep_out = Region(domain, tuple(checked_shape(shape, domain, "the constraint") for shape in listed))
    if start is not None:
        start = domain.positions(start, "the start").copy()
        if not len(start):
            raise InputError("the list of starts is empty")
        domain.check_states(start, "the start")
    budget = finite_number("the budget", budget)
    if budget < 0:
        raise InputError(f"the budget must not be negative, but it is {budget:g}")
    discount = DEFAULT_DISCOUNT if discount is None else finite_number("the discount", discount)
    if not 0 < discount <= MAX_DISCOUNT:
        raise InputError(f"the discount of a goal task must be above 0 and at most {MAX_DISCOUNT}, not {discount:g}")
    return Task(target, keep_out, start, budget, discount, start_margin)
