"""What may be known about a world without stepping it: its states, actions and conventions."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from fastfb.archive import Archive
from fastfb.errors import InputError, brief, finite_number, whole_number
from fastfb.kernels.grid import Grid, number_cells
from fastfb.kernels.jit import Array

MAX_ANCHORS = 2**24
MAX_ACTIONS = 127
MAX_HORIZON = 10**8
CELL_MASKS = ("free", "ends", "goal", "start")


def spell(point: Any, digits: int = 9) -> str:
    """A position as users type it."""
    return ",".join(f"{value:.{digits}g}" for value in np.ravel(point))


@dataclass(frozen=True)
class Lattice:
    """A regular grid of anchors from `low` to `high`, numbered with the first axis fastest."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    shape: tuple[int, ...]

    def __post_init__(self) -> None:
        whole_number("the number of cells or anchors", self.size, most=MAX_ANCHORS)

    @cached_property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def grid(self) -> Grid:
        spans = zip(self.low, self.high, self.shape, strict=True)
        density = tuple((count - 1) / (high - low) if count > 1 else 1.0 for low, high, count in spans)
        return Grid(self.low, self.high, density, self.shape)

    @cached_property
    def points(self) -> Array:
        """(size, dims) positions of the anchors."""
        indices = np.stack(np.unravel_index(np.arange(self.size), self.shape, order="F"), axis=1)
        return self.low + indices / np.array(self.grid.density)


@dataclass(frozen=True, eq=False)
class Table:
    """A measurement that comes with a world, or with logged data."""

    values: Array  # (..., y, x, actions or 1, size): one entry per cell, or equal tiles over a continuous world
    skips_start: bool = False  # counted on arrivals only
    distance: str = ""  # if set, requirements may bound the distance from `center` under this name
    center: tuple[float, ...] = ()
    points: Array | None = None  # in many dimensions, `values` has one entry for each, and the nearest counts


@dataclass(frozen=True, eq=False)
class Domain:
    """States are the points from `low` to `high`: all of them, or the whole-numbered cells marked in `free`."""

    name: str
    low: tuple[float, ...]
    high: tuple[float, ...]
    actions: int
    horizon: int
    free: Array | None = None  # (cells,) bool; None if states are continuous
    goal_radius: tuple[float, ...] = ()  # of a point goal, per axis, if states are continuous
    compass: bool = False  # actions are left, down, right, up and stay
    ends: Array | None = None  # (cells,) bool: arriving there ends the episode
    goal: Array | None = None  # (cells,) bool: the goal of a task that names none
    start: Array | None = None  # (cells,) bool: the starts of a task that names neither goal nor start
    origins: Array | None = None  # (k, dims): the starts of a task that names none, if not simply anywhere
    episodic: bool = False  # every policy ends its episodes, and measurements are undiscounted by default
    tables: dict[str, Table] = field(default_factory=dict)

    def __post_init__(self) -> None:
        whole_number("the number of actions", self.actions, most=MAX_ACTIONS)
        whole_number("the horizon", self.horizon, most=MAX_HORIZON)

    @property
    def dims(self) -> int:
        return len(self.low)

    @property
    def finite(self) -> bool:
        return self.free is not None

    @cached_property
    def live(self) -> Array:
        """The free cells where episodes go on."""
        return np.asarray(self.free) & (True if self.ends is None else ~self.ends)

    @cached_property
    def cells(self) -> Lattice:
        """The lattice of a finite domain."""
        return self.lattice([int(high - low) + 1 for low, high in zip(self.low, self.high, strict=True)])

    def lattice(self, shape: Any) -> Lattice:
        least = 1 if self.finite else 2
        if len(shape) != self.dims:
            raise InputError(f"the anchors need one count for each of {self.dims} axes, not {brief(shape)}")
        return Lattice(self.low, self.high, tuple(whole_number("an anchor count", count, least) for count in shape))

    def same_as(self, other: Domain) -> bool:
        mine, theirs = ((d.name, d.low, d.high, d.actions, d.horizon) for d in (self, other))
        return mine == theirs and all(np.array_equal(getattr(self, n), getattr(other, n)) for n in CELL_MASKS)

    @property
    def extent(self) -> str:
        return f"{spell(self.low, 7)} to {spell(self.high, 7)}"

    def positions(self, states: Any, role: str = "states") -> Array:
        """`states` as a finite (n, dims) float array. One position alone gives one row."""
        try:
            points = np.asarray(states, dtype=np.float64, order="C")
        except TypeError, ValueError:
            raise InputError(f"{role} must be numbers, not {brief(states)}") from None
        if points.ndim < 2 and (self.dims == 1 or points.size in (0, self.dims)):
            points = points.reshape(-1, self.dims)
        if points.ndim != 2 or points.shape[1] != self.dims:
            raise InputError(f"{role} must have {self.dims} coordinates per position, not shape {points.shape}")
        if not np.isfinite(points).all():
            raise InputError(f"{role} must be finite, but there is NaN or infinity")
        return points

    def cell_numbers(self, points: Array, role: str = "the state") -> Array:
        numbers = np.empty(len(points), np.int64)
        bad = number_cells(self.cells.grid, points, numbers)
        if bad >= 0:
            self.check_within(points[bad : bad + 1], role)
            raise InputError(f"{role} {spell(points[bad])} is not a cell: this world has whole-numbered positions")
        return numbers

    def tiles(self, points: Array, picture: tuple[int, ...]) -> tuple[Array, ...]:
        """Where points fall in an array indexed [..., y, x] that covers the domain."""
        counts, spans = np.array(picture[::-1]), np.subtract(self.high, self.low) + self.finite
        places = (points - self.low + 0.5 * self.finite) * (counts / spans)
        return tuple(places.astype(np.int64).clip(0, counts - 1).T[::-1])

    def check_within(self, points: Array, role: str) -> None:
        outside = ((points < self.low) | (points > self.high)).any(axis=1)
        if outside.any():
            raise InputError(
                f"{role} {spell(points[outside.argmax()])} is outside the world, which spans {self.extent}"
            )

    def check_states(self, points: Array, role: str) -> None:
        """Refuse points where an agent cannot be."""
        if self.free is None:
            self.check_within(points, role)
        elif not (free := self.free[self.cell_numbers(points, role)]).all():
            raise InputError(f"{role} {spell(points[free.argmin()])} is a wall, or a cell that the data never visit")

    def store(self, archive: Archive) -> None:
        names = ("name", "low", "high", "actions", "horizon", "goal_radius", "compass", "episodic")
        tables = [[name, table.skips_start, table.distance, table.center] for name, table in self.tables.items()]
        archive.facts["domain"] = {name: getattr(self, name) for name in names} | {"tables": tables}
        archive.arrays |= {f"domain.table.{name}": table.values for name, table in self.tables.items()}
        optional = {f"domain.{name}": getattr(self, name) for name in (*CELL_MASKS, "origins")}
        optional |= {f"domain.points.{name}": table.points for name, table in self.tables.items()}
        archive.arrays |= {name: array for name, array in optional.items() if array is not None}

    @classmethod
    def restore(cls, archive: Archive) -> Domain:
        facts = dict(archive.facts["domain"])
        for name in ("low", "high", "goal_radius"):
            facts[name] = tuple(finite_number(name, value) for value in facts[name])

        def points(name: str) -> Array | None:
            return archive.array(name, np.float64, None, len(facts["low"])) if name in archive.arrays else None

        def table(name: str, skips_start: bool, distance: str, center: list[float]) -> Table:
            nearest = points(f"domain.points.{name}")
            axes = [None] * len(facts["low"]) if nearest is None else [len(nearest)]
            values = archive.array(f"domain.table.{name}", np.float64, *axes, None, None)
            return Table(values, skips_start, distance, tuple(center), nearest)

        facts.update(tables={entry[0]: table(*entry) for entry in facts["tables"]}, origins=points("domain.origins"))
        stored = [name for name in CELL_MASKS if f"domain.{name}" in archive.arrays]
        masks = {name: archive.array(f"domain.{name}", np.bool_, None) for name in stored}
        facts.update(masks, name=str(facts["name"]))
        domain = cls(**facts)
        if domain.finite:
            sound = domain.dims > 0 and all(len(mask) == domain.cells.size for mask in masks.values())
        else:
            sound = len(domain.goal_radius) == domain.dims and min(domain.goal_radius) > 0
            sound = sound and all(low < high for low, high in zip(domain.low, domain.high, strict=True))
        if not sound:
            raise ValueError("the bounds of its states are inconsistent")
        return domain
