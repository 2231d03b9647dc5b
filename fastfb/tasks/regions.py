"""Sets of states: the shapes that users give, and their unions on a domain."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastfb.domain import Domain, Lattice, spell
from fastfb.errors import InputError, brief
from fastfb.kernels import shapes as kernels
from fastfb.kernels.jit import Array

FLOAT32 = 2.0**-23


@dataclass(frozen=True)
class Box:
    """All positions from the low corner to the high corner, both included."""

    low: Sequence[float]
    high: Sequence[float]


@dataclass(frozen=True)
class Circle:
    """All positions within `radius` of `center`. A radius per axis gives an ellipse."""

    center: Sequence[float]
    radius: float | Sequence[float]


@dataclass(frozen=True)
class Polygon:
    """The inside and the edge of a polygon, given as (x, y) corners in order."""

    vertices: Sequence[Sequence[float]]


@dataclass(frozen=True, eq=False)
class Mask:
    """The true entries of an array indexed `[y, x]`: one per cell, or equal tiles over a continuous world."""

    cells: Any


Shape = Box | Circle | Polygon | Mask  # not a `type` statement, which isinstance refuses
SHAPES: dict[str, type[Shape]] = {"box": Box, "circle": Circle, "polygon": Polygon, "mask": Mask}


def _numbers(value: Any, role: str) -> Array:
    try:
        numbers = np.asarray(value, dtype=np.float64)
    except TypeError, ValueError:
        raise InputError(f"{role} must be numbers, not {brief(value)}") from None
    if not np.isfinite(numbers).all():
        raise InputError(f"{role} must be finite, but {brief(spell(numbers))} has NaN or infinity")
    return numbers


def _point(value: Any, domain: Domain, role: str) -> tuple[float, ...]:
    numbers = _numbers(value, role)
    if numbers.size != domain.dims:
        raise InputError(f"{role} needs {domain.dims} numbers, not {brief(value)}")
    return tuple(numbers.ravel().tolist())


def _checked_box(box: Box, domain: Domain, role: str) -> Box:
    low, high = (
        _point(box.low, domain, f"the low corner of {role}"),
        _point(box.high, domain, f"the high corner of {role}"),
    )
    if any(first > last for first, last in zip(low, high, strict=True)):
        raise InputError(f"{role} {spell(low + high)} is malformed: give its low corner first, then its high corner")
    if domain.finite and not all(value.is_integer() for value in low + high):
        raise InputError(f"{role} {spell(low + high)} is malformed: this world has whole-numbered positions")
    if not domain.finite:
        # A border at -1.2 is -1.20000005 in float32, and a box typed up to it must hold the states clipped there.
        low = tuple(
            min(ours, edge) if math.isclose(ours, edge, rel_tol=FLOAT32) else ours
            for ours, edge in zip(low, domain.low, strict=True)
        )
        high = tuple(
            max(ours, edge) if math.isclose(ours, edge, rel_tol=FLOAT32) else ours
            for ours, edge in zip(high, domain.high, strict=True)
        )
    return Box(low, high)


def _checked_mask(mask: Mask, domain: Domain, role: str) -> Mask:
    cells = _numbers(mask.cells, role)
    if domain.finite and cells.shape != domain.cells.shape[::-1]:
        raise InputError(
            f"{role} is a mask of shape {cells.shape}, but needs {domain.cells.shape[::-1]}, indexed [y, x]"
        )
    if cells.ndim != domain.dims or cells.size == 0:
        raise InputError(f"{role} is a mask of shape {cells.shape}, but needs {domain.dims} non-empty axes")
    if ((cells != 0) & (cells != 1)).any():
        raise InputError(f"{role} is a mask, so it may hold only true and false")
    return Mask(cells.astype(np.bool_))


def _bounds(shape: Box | Circle | Polygon) -> tuple[Sequence[float], Sequence[float]]:
    if isinstance(shape, Box):
        return shape.low, shape.high
    if isinstance(shape, Circle):
        return np.subtract(shape.center, shape.radius).tolist(), np.add(shape.center, shape.radius).tolist()
    return np.min(shape.vertices, axis=0).tolist(), np.max(shape.vertices, axis=0).tolist()


def checked_shape(given: Any, domain: Domain, role: str) -> Shape:
    """A valid shape from a `Shape`, a boolean array, or the lows and then the highs of a box."""
    if isinstance(given, Mask) or (isinstance(given, np.ndarray) and given.dtype == np.bool_):
        return _checked_mask(given if isinstance(given, Mask) else Mask(given), domain, role)
    shape: Box | Circle | Polygon
    if isinstance(given, Circle):
        radii = _numbers(given.radius, f"the radius of {role}")
        radius = _point(np.full(domain.dims, radii) if radii.ndim == 0 else radii, domain, f"the radius of {role}")
        if min(radius) <= 0:
            raise InputError(f"the radius of {role} must be positive, not {brief(given.radius)}")
        shape = Circle(_point(given.center, domain, f"the center of {role}"), radius)
    elif isinstance(given, Polygon):
        vertices = _numbers(given.vertices, role)
        if domain.dims != 2 or vertices.ndim != 2 or vertices.shape[1] != 2 or len(vertices) < 3:
            raise InputError(f"{role} is a polygon, so it needs three or more (x, y) corners and a world of two axes")
        shape = Polygon(tuple(map(tuple, vertices.tolist())))
    elif isinstance(given, Box):
        shape = _checked_box(given, domain, role)
    else:
        numbers = _numbers(given, role)
        if numbers.shape not in ((2 * domain.dims,), (2, domain.dims)):
            raise InputError(
                f"{role} {brief(spell(numbers))} is malformed: a box is {2 * domain.dims} numbers, "
                "its low corner and then its high corner"
            )
        shape = _checked_box(Box(*numbers.reshape(2, -1).tolist()), domain, role)
    low, high = _bounds(shape)
    if any(low[axis] > domain.high[axis] or high[axis] < domain.low[axis] for axis in range(domain.dims)):
        raise InputError(f"{role} {spell([*low, *high])} is outside the world, which spans {domain.extent}")
    return shape


def checked_goal(given: Any, domain: Domain) -> Shape:
    """Like `checked_shape`, but a point is allowed too: one cell, or a disc of the domain's goal radius."""
    if isinstance(given, Shape) or (isinstance(given, np.ndarray) and given.dtype == np.bool_):
        return checked_shape(given, domain, "the goal")
    numbers = _numbers(given, "the goal")
    if numbers.size == 2 * domain.dims:
        return checked_shape(numbers, domain, "the goal")
    if numbers.size != domain.dims:
        raise InputError(
            f"the goal {brief(spell(numbers))} is malformed: "
            f"it needs {domain.dims} numbers for a point or {2 * domain.dims} for a box"
        )
    domain.check_states(numbers.reshape(1, -1), "the goal")
    point = tuple(numbers.ravel().tolist())
    return Box(point, point) if domain.finite else Circle(point, domain.goal_radius)


def _tiles(mask: Mask, domain: Domain) -> list[Box]:
    """A mask over a continuous world, as one box for each run of true entries along x."""
    cells = mask.cells
    tile = (np.array(domain.high) - domain.low) / cells.shape[::-1]
    edges = np.argwhere(np.diff(cells, prepend=False, append=False))[:, ::-1]
    first, last = edges[::2], edges[1::2] + (np.arange(domain.dims) > 0)
    return [Box(low, high) for low, high in zip(domain.low + first * tile, domain.low + last * tile, strict=True)]


def _records(shapes: Sequence[Shape], domain: Domain) -> Array:
    numbers: list[float] = []
    for whole in shapes:
        for shape in _tiles(whole, domain) if isinstance(whole, Mask) else [whole]:
            low, high = _bounds(shape)
            corners = np.ravel(shape.vertices).tolist() if isinstance(shape, Polygon) else []
            kind = {Box: kernels.BOX, Circle: kernels.ELLIPSOID, Polygon: kernels.POLYGON}[type(shape)]
            numbers += [kind, kernels.HEADER + 2 * domain.dims + len(corners), *low, *high, *corners]
    return np.array(numbers, np.float64)


def _inside(records: Array, points: Array) -> Array:
    inside = np.empty(len(points), np.bool_)
    kernels.contains(records, points, inside)
    return inside


@dataclass(frozen=True, eq=False)
class Region:
    """A union of checked shapes on one domain."""

    domain: Domain
    shapes: tuple[Shape, ...]

    @cached_property
    def records(self) -> Array:
        """The shapes as the kernels read them."""
        return _records(self.shapes, self.domain)

    @cached_property
    def cells(self) -> Array:
        """Which cells of a finite domain are inside."""
        lattice = self.domain.cells
        picture = np.zeros(lattice.shape[::-1], np.bool_)
        for shape in self.shapes:
            if isinstance(shape, Mask):
                picture |= shape.cells
                continue
            spans = zip(*_bounds(shape), lattice.low, strict=True)
            window = tuple(slice(max(int(low - origin), 0), int(high - origin) + 1) for low, high, origin in spans)[
                ::-1
            ]
            if isinstance(shape, Box):
                picture[window] = True
            else:
                points = lattice.points.reshape(*picture.shape, -1)[window]
                inside = _inside(_records([shape], self.domain), np.ascontiguousarray(points.reshape(-1, len(window))))
                picture[window] |= inside.reshape(points.shape[:-1])
        return picture.ravel()

    def contains(self, points: Array) -> Array:
        return self.cells[self.domain.cell_numbers(points)] if self.domain.finite else _inside(self.records, points)

    def shares(self, lattice: Lattice) -> Array:
        """The embedding of the region's indicator: how much of each anchor's feature it covers."""
        if self.domain.finite:
            return self.cells.astype(np.float64)
        shares = np.zeros(lattice.size)
        kernels.rasterize(self.records, lattice.grid, shares)
        return shares
