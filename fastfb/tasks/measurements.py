"""Per-step quantities whose long-run sums a task can bound or maximise."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastfb.domain import Domain, Lattice, Table
from fastfb.errors import InputError, brief
from fastfb.kernels.jit import Array
from fastfb.tasks.regions import Region, checked_shape


@dataclass(frozen=True, eq=False)
class Measurement:
    size: int  # 1 for a scalar
    at: Callable[[Array, Array], Array]  # (n, dims) states and (n,) actions -> (n, size)
    region: Region | None = None  # set if this is `scale` inside a region and 0 elsewhere
    scale: float = 1.0
    skips_start: bool = False  # counted on arrivals only

    def embed(self, lattice: Lattice, actions: int) -> Array:
        """(anchors, actions, size)."""
        if self.region is not None:
            return np.repeat(self.scale * self.region.shares(lattice), actions).reshape(-1, actions, 1)
        values = self.at(np.repeat(lattice.points, actions, axis=0), np.tile(np.arange(actions), lattice.size))
        return values.reshape(lattice.size, actions, self.size)


def indicator(region: Region, scale: float = 1.0) -> Measurement:
    return Measurement(1, lambda states, _: scale * region.contains(states)[:, None], region, scale)


def tabulated(table: Table, domain: Domain) -> Measurement:
    by_action = table.values.shape[-2] > 1

    def at(states: Array, actions: Array) -> Array:
        if table.points is None:
            return table.values[(*domain.tiles(states, table.values.shape[:-2]), actions * by_action)]
        known, asked = ((part - domain.low) / np.subtract(domain.high, domain.low) for part in (table.points, states))
        halves, batches = (known * known).sum(axis=1) / 2, np.array_split(asked, len(asked) // 256 + 1)
        return table.values[np.concatenate([(batch @ known.T - halves).argmax(axis=1) for batch in batches]), 0]

    return Measurement(table.values.shape[-1], at, skips_start=table.skips_start)


def _finite(name: str, values: Any) -> Array:
    try:
        numbers = np.asarray(values, dtype=np.float64)
    except TypeError, ValueError:
        raise InputError(f"the measurement {name!r} must be numbers, not {brief(values)}") from None
    if not np.isfinite(numbers).all():
        raise InputError(f"the measurement {name!r} must be finite, but it has NaN or infinity")
    return numbers


def _from_function(name: str, function: Callable[[Array, Array], Any], domain: Domain) -> Measurement:
    def at(states: Array, actions: Array) -> Array:
        values = _finite(name, function(states.astype(np.int64 if domain.finite else np.float64), actions))
        if values.ndim not in (1, 2) or len(values) != len(states) or not values.size:
            raise InputError(
                f"the measurement {name!r} gave shape {values.shape} for {len(states)} states; a function takes "
                "(n, dims) states and (n,) actions, and returns (n,) or (n, k) values"
            )
        return values.reshape(len(states), -1)

    # More rows than axes, so that a function written for one state at a time cannot pass by accident.
    rows = domain.dims + 3
    return Measurement(at(np.tile(domain.low, (rows, 1)), np.zeros(rows, np.int64)).shape[1], at)


def checked_measurement(name: str, given: Any, domain: Domain) -> Measurement:
    """From a shape, an array indexed `[y, x]` or `[y, x, action]`, or a function of states and actions."""
    if callable(given):
        return _from_function(name, given, domain)
    if not (isinstance(given, np.ndarray | list | tuple) and (values := _finite(name, given)).size != 2 * domain.dims):
        return indicator(Region(domain, (checked_shape(given, domain, f"the measurement {name!r}"),)))
    picture = domain.cells.shape[::-1] if domain.finite else values.shape[: domain.dims]
    if len(picture) != domain.dims or not values.size or values.shape not in (picture, (*picture, domain.actions)):
        wanted = f"{picture} or {(*picture, domain.actions)}" if domain.finite else f"{domain.dims} axes"
        raise InputError(
            f"the measurement {name!r} has shape {values.shape}; a box is {2 * domain.dims} numbers, "
            f"and an array needs {wanted}, indexed [y, x] or [y, x, action]"
        )
    return tabulated(Table(values.reshape(*picture, -1, 1)), domain)
