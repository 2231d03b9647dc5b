"""From named columns to transitions, without ever pairing rows of different episodes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from fastfb.domain import MAX_ACTIONS
from fastfb.errors import InputError, brief
from fastfb.kernels.jit import Array

MAX_TRANSITIONS, MAX_OBSERVATION_DIMS, MAX_VALUES = 100_000_000, 4096, 2**29
# Each column's name here, and the names that it goes by.
COLUMNS = {
    "observations": ("observations", "observation", "obs", "states", "state"),
    "next_observations": ("next_observations", "next_observation", "next_obs", "next_states", "next_state"),
    "actions": ("actions", "action"),
    "terminals": ("terminals", "terminal", "terminated", "terminations"),
    "timeouts": ("timeouts", "timeout", "truncated", "truncations"),
    "costs": ("costs", "cost"),
    "discounts": ("discounts", "discount"),
}
CANONICAL = {alias: name for name, aliases in COLUMNS.items() for alias in aliases}


@dataclass(frozen=True)
class Steps:
    """Checked rows. Where `seen` is false, the episode ended in a state that the log does not show."""

    states: Array
    actions: Array
    arrivals: Array
    terminated: Array
    seen: Array
    costs: Array | None

    @classmethod
    def joined(cls, parts: Sequence[Steps], source: str) -> Steps:
        if len({part.states.shape[1] for part in parts}) != 1 or len({part.costs is None for part in parts}) != 1:
            raise InputError(f"{source} needs one or more episodes, all with the same keys and size of observation")
        columns = ([getattr(part, column.name) for part in parts] for column in fields(cls))
        return cls(*(None if column[0] is None else np.concatenate(column) for column in columns))  # type: ignore[arg-type]


def wanted_keys(source: str, keys: Iterable[Any]) -> dict[str, Any]:
    """The keys that matter, by their name here, whatever their letter case."""
    found: dict[str, Any] = {}
    for key in keys:
        if (name := CANONICAL.get(str(key).strip().lower())) in found:
            raise InputError(f"{source}: the keys {brief(found[name])} and {brief(key)} mean the same; keep one")
        if name is not None:
            found[name] = key
    return found


def check_size(source: str, key: str, shape: Sequence[int]) -> None:
    rows, width = (*shape, 1)[0], int(np.prod(shape[1:], dtype=np.float64))
    if rows > MAX_TRANSITIONS or width > MAX_OBSERVATION_DIMS or rows * width > MAX_VALUES:
        raise InputError(
            f"{source}: {key!r} has {rows:,} rows of {width:,} values; the limits are {MAX_TRANSITIONS:,} rows, "
            f"{MAX_OBSERVATION_DIMS:,} dimensions and {MAX_VALUES:,} values in all"
        )


def _numbers(source: str, key: str, given: Any) -> Array:
    """(rows, width), finite."""
    try:
        values = np.asarray(given)
    except ValueError:
        raise InputError(f"{source}: the rows of {key!r} have unequal lengths") from None
    if values.dtype.kind not in "biuf" or not values.ndim or not values.size:
        raise InputError(f"{source}: {key!r} must hold rows of numbers, not {values.dtype} of shape {values.shape}")
    check_size(source, key, values.shape)
    values = values.reshape(len(values), -1)
    if not (finite := np.isfinite(values)).all():
        raise InputError(f"{source}: {key!r} has NaN or infinity in row {finite.all(axis=1).argmin():,}")
    return values


def _column(source: str, key: str, values: Array) -> Array:
    """One checked number for each row."""
    if key == "actions" and (values.shape[1] > 1 or (values.dtype.kind == "f" and (values != np.rint(values)).any())):
        raise InputError(f"{source}: 'actions' are continuous or vectors; only discrete actions, numbered from 0, work")
    if values.shape[1] > 1:
        raise InputError(f"{source}: {key!r} must have one value per row, not {values.shape[1]}")
    column = values[:, 0]
    if key in ("costs", "discounts"):
        return column.astype(np.float64)
    most = MAX_ACTIONS - 1 if key == "actions" else 1
    if (bad := (column < 0) | (column > most) | (column != column.astype(np.int64))).any():
        row = bad.argmax()
        raise InputError(f"{source}: {key!r} must be whole numbers 0 to {most}, but row {row:,} has {column[row]:g}")
    return column.astype(np.int64 if key == "actions" else np.bool_)


def _checked(source: str, given: Mapping[str, Any]) -> dict[str, Array]:
    for key in ("observations", "actions"):
        if key not in given:
            raise InputError(f"{source}: the key {key!r} is missing")
    columns = {key: _numbers(source, key, values) for key, values in given.items()}
    for key, values in columns.items():
        if len(values) != len(columns["observations"]):
            rows = len(columns["observations"])
            raise InputError(f"{source}: {key!r} has {len(values):,} rows, but 'observations' has {rows:,}")
        is_state = key.endswith("observations")
        columns[key] = np.ascontiguousarray(values, np.float64) if is_state else _column(source, key, values)
    if columns.get("next_observations", columns["observations"]).shape != columns["observations"].shape:
        raise InputError(f"{source}: 'next_observations' and 'observations' have different numbers of dimensions")
    return columns


def checked_steps(source: str, given: Mapping[str, Any]) -> Steps:
    """The layout of D4RL, DSRL and OGBench: one row for each step."""
    columns = _checked(source, given)
    states, actions, costs = columns["observations"], columns["actions"], columns.get("costs")
    terminals = columns.get("terminals", np.zeros(len(states), np.bool_))
    if "next_observations" in columns:
        return Steps(states, actions, columns["next_observations"], terminals, np.ones(len(states), np.bool_), costs)
    if not {"terminals", "timeouts"} & columns.keys():
        raise InputError(
            f"{source}: the key 'next_observations' is missing, and no 'terminals' or 'timeouts' end the episodes"
        )
    last = terminals | columns.get("timeouts", False)
    last[-1] = True
    # OGBench has no timeouts, and its terminals only mark the last row of a trajectory.
    ended = terminals & ("timeouts" in columns)
    rows = np.flatnonzero(~last | ended)
    arrivals = states[rows + ~last[rows]]
    return Steps(
        states[rows], actions[rows], arrivals, ended[rows], ~last[rows], None if costs is None else costs[rows]
    )


def episode_steps(source: str, given: Mapping[str, Any]) -> Steps:
    """The layout of ExORL: T + 1 rows, of which the first has a dummy action, and a discount of 0 at a true end."""
    if len(states := given.get("observations", ())) == 1:
        raise InputError(f"{source}: an episode needs at least two observations")
    columns = {key: values[1:] for key, values in given.items()} | (
        {"observations": states[:-1]} if len(states) else {}
    )
    if "discounts" in columns:
        columns["terminals"] = columns.pop("discounts") == 0
    return checked_steps(source, columns | {"next_observations": states[1:]})
