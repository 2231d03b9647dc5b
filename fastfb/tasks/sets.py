"""Convex sets of measurement vectors. A set is known by its projection, and by its inequalities if it is linear."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from fastfb.errors import InputError, brief, finite_number, whole_number
from fastfb.kernels.jit import Array

DYKSTRA_ROUNDS, DYKSTRA_TOLERANCE = 5000, 1e-11


def _vector(name: str, value: Any, *, infinite: bool = False) -> Array:
    try:
        vector = np.array(value, dtype=np.float64).ravel()
    except TypeError, ValueError:
        raise InputError(f"{name} must be numbers, not {brief(value)}") from None
    if not vector.size or np.isnan(vector).any() or not (infinite or np.isfinite(vector).all()):
        raise InputError(f"{name} must be finite numbers, not {brief(value)}")
    return vector


class ConvexSet(ABC):
    dims: int

    @abstractmethod
    def project(self, point: Array) -> Array:
        """The nearest point of the set."""

    def inequalities(self) -> tuple[Array, Array] | None:
        """(A, b) if the set is A x <= b."""
        return None

    def distance(self, point: Array) -> float:
        return float(np.linalg.norm(point - self.project(point)))


class Bounds(ConvexSet):
    """A box: low <= x <= high. A side left out, or infinite, is open."""

    def __init__(self, low: Any = -np.inf, high: Any = np.inf) -> None:
        low, high = _vector("the low bounds", low, infinite=True), _vector("the high bounds", high, infinite=True)
        self.dims = max(len(low), len(high))
        if {len(low), len(high)} - {1, self.dims}:
            raise InputError(f"there are {len(low)} low bounds but {len(high)} high ones")
        self.low, self.high = np.broadcast_arrays(low, high)
        if ((self.low > self.high) | (self.low == np.inf) | (self.high == -np.inf)).any():
            raise InputError(f"the set is empty: nothing lies between {brief(low.tolist())} and {brief(high.tolist())}")

    def project(self, point: Array) -> Array:
        return np.minimum(np.maximum(point, self.low), self.high)

    def inequalities(self) -> tuple[Array, Array]:
        limits = np.concatenate([self.high, -self.low])
        return np.concatenate([np.eye(self.dims), -np.eye(self.dims)])[np.isfinite(limits)], limits[np.isfinite(limits)]


class HalfSpace(ConvexSet):
    """normal . x <= bound."""

    def __init__(self, normal: Any, bound: float) -> None:
        self.normal, self.bound = _vector("the normal", normal), finite_number("the bound", bound)
        self.dims = len(self.normal)
        if not self.normal.any():
            raise InputError("the normal of a half-space must not be zero")

    def project(self, point: Array) -> Array:
        return point - max(0.0, self.normal @ point - self.bound) / (self.normal @ self.normal) * self.normal

    def inequalities(self) -> tuple[Array, Array]:
        return self.normal[None], np.array([self.bound])


class Ball(ConvexSet):
    """Within a Euclidean distance of `center`."""

    def __init__(self, center: Any, radius: float) -> None:
        self.center, self.radius = _vector("the center", center), finite_number("the radius", radius)
        self.dims = len(self.center)
        if self.radius < 0:
            raise InputError(f"the set is empty: its radius is {self.radius:g}")

    def project(self, point: Array) -> Array:
        offset = point - self.center
        length = float(np.sqrt(offset @ offset))
        return point if length <= self.radius else self.center + offset * (self.radius / length)


class Projection(ConvexSet):
    """Any closed convex set, given by a function from a point to the set's nearest point."""

    def __init__(self, function: Callable[[Array], Any], dims: int) -> None:
        self.function, self.dims = function, whole_number("the number of dimensions", dims)

    def project(self, point: Array) -> Array:
        nearest = _vector("the result of the projection", self.function(point.copy()))
        if len(nearest) != self.dims:
            raise InputError(f"the projection must return {self.dims} numbers, not {len(nearest)}")
        return nearest


class _Compound(ConvexSet):
    def __init__(self, *parts: ConvexSet) -> None:
        if not parts or not all(isinstance(part, ConvexSet) for part in parts):
            raise InputError(f"{type(self).__name__} takes one or more convex sets, not {brief(parts)}")
        self.parts = parts
        self.places = [slice(None)] * len(parts)

    def inequalities(self) -> tuple[Array, Array] | None:
        matrices, limits = [], []
        for part, place in zip(self.parts, self.places, strict=True):
            if (linear := part.inequalities()) is None:
                return None
            matrices.append(np.zeros((len(linear[1]), self.dims)))
            matrices[-1][:, place] = linear[0]
            limits.append(linear[1])
        return np.concatenate(matrices), np.concatenate(limits)


class Product(_Compound):
    """Each set constrains its own run of coordinates, in order."""

    def __init__(self, *parts: ConvexSet) -> None:
        super().__init__(*parts)
        ends = np.cumsum([part.dims for part in parts]).tolist()
        self.dims, self.places = ends[-1], [slice(end - part.dims, end) for part, end in zip(parts, ends, strict=True)]

    def project(self, point: Array) -> Array:
        return np.concatenate([part.project(point[place]) for part, place in zip(self.parts, self.places, strict=True)])


class Intersection(_Compound):
    """All the sets at once, projected onto by Dykstra's algorithm."""

    def __init__(self, *parts: ConvexSet) -> None:
        super().__init__(*parts)
        self.dims = parts[0].dims
        if any(part.dims != self.dims for part in parts):
            raise InputError(f"sets of {', '.join(str(part.dims) for part in parts)} dimensions cannot be intersected")
        # Plain alternating projections find some common point, if there is one.
        point = np.zeros(self.dims)
        for _ in range(10 * DYKSTRA_ROUNDS):
            before = point
            for part in parts:
                point = part.project(point)
            if np.abs(point - before).max() <= DYKSTRA_TOLERANCE:
                break
        if max(part.distance(point) for part in parts) > 1e-4 * (1 + np.abs(point).max()):
            raise InputError("the set is empty: the intersected sets have no point in common")

    def project(self, point: Array) -> Array:
        corrections = np.zeros((len(self.parts), self.dims))
        for _ in range(DYKSTRA_ROUNDS):
            before = corrections.copy()
            for part, correction in zip(self.parts, corrections, strict=True):
                shifted = point + correction
                point = part.project(shifted)
                correction[:] = shifted - point
            if np.abs(corrections - before).max() <= DYKSTRA_TOLERANCE * (1 + np.abs(point).max()):
                break
        return point
