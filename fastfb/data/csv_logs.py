"""Logs as CSV: one row for each step, under a header that names the columns."""

import csv
import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from fastfb.data.layouts import CANONICAL, check_size
from fastfb.errors import InputError, brief
from fastfb.files import read_text
from fastfb.kernels.jit import Array

MAX_BYTES = 2**31
EPISODE, STEP = ("episode", "episode_id", "trajectory"), ("step", "t", "time", "timestep", "timestamp")
IGNORED = ("", "index", "reward", "rewards", "discount", "discounts", "note", "notes", "comment", "remarks")


def _column_name(header: str) -> str:
    """`Next X`, `next-x` and `x_next` all mean `next_x`."""
    return re.sub(r"^(.+)_next$", r"next_\1", re.sub(r"[\s-]+", "_", header.strip()))


def _first_fault(path: Path, lines: list[str], delimiter: str, names: list[str]) -> InputError:
    """Read again slowly, to name the line."""
    for line, row in enumerate(csv.reader(lines, delimiter=delimiter), 2):
        if row and len(row) != len(names):
            return InputError(f"{path}, line {line}: this row has {len(row)} values, but the header has {len(names)}")
        for name, value in zip(names, row, strict=False):
            try:
                sound = name in EPISODE + IGNORED or math.isfinite(float(value))
            except ValueError:
                sound = False
            if not sound:
                return InputError(f"{path}, line {line}: {name!r} must be a finite number, not {brief(value)}")
    return InputError(f"{path} is not a table of numbers")


def _table(path: Path) -> dict[str, Array]:
    header, _, body = read_text(path, MAX_BYTES).lower().partition("\n")
    delimiter = max(",;\t", key=header.count)
    names = list(map(_column_name, next(csv.reader([header], delimiter=delimiter), [])))
    check_size(str(path), "the table", (body.count("\n") + 1, len(names)))
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{path}, line 1: the column {twice[0]!r} appears twice")
    # Spreadsheets write TRUE and FALSE, pad with empty rows, and pair semicolons with decimal commas.
    body = body.replace("true", "1").replace("false", "0")
    body = body.replace(",", ".") if delimiter == ";" else body
    lines = [line if line.strip(" \t,;") else "" for line in body.split("\n")]
    if not any(lines):
        raise InputError(f"{path} has no rows under its header")
    episodes: dict[str, int] = {}
    converters: dict[Any, Any] = {at: (lambda _: 0) for at, name in enumerate(names) if name in IGNORED}
    converters |= {
        at: lambda key: episodes.setdefault(key.strip(), len(episodes)) for at, n in enumerate(names) if n in EPISODE
    }
    values: Array
    try:
        values = np.loadtxt(lines, delimiter=delimiter, ndmin=2, comments=None, quotechar='"', converters=converters)
    except ValueError:
        values = np.empty((0, 0))
    if values.shape[1] != len(names) or not np.isfinite(values).all():
        raise _first_fault(path, lines, delimiter, names)
    return {name: values[:, at] for at, name in enumerate(names) if name not in IGNORED}


def _mark_ends(columns: dict[str, Array], episodes: Array | None, steps: Array | None) -> dict[str, Array]:
    """Bring each episode's rows together, and cut wherever the next row is not the next step."""
    last = np.zeros(len(columns["observations"]), np.bool_)
    if episodes is not None:
        order = np.lexsort((episodes,) if steps is None else (steps, episodes))
        columns = {name: values[order] for name, values in columns.items()}
        last[:-1], steps = np.diff(episodes[order]) != 0, None if steps is None else steps[order]
    if steps is not None:
        gaps = np.diff(steps)
        last[:-1] |= (gaps <= 0) | (gaps > 1.5 * np.median(gaps[gaps > 0]) if (gaps > 0).any() else True)
    return columns | {"timeouts": np.where(last, 1, columns.get("timeouts", 0))}


def read_csv(path: Path) -> dict[str, Array]:
    """Columns that have no other meaning are the observation, in order, and `next_NAME` is their next value."""
    table = _table(path)
    if unclear := [name for name in table if name in ("done", "dones")]:
        raise InputError(f"{path}: {unclear[0]!r} could mean a true end or a time limit; name it terminal or timeout")
    episodes, steps = (next(iter([table.pop(n) for n in names if n in table]), None) for names in (EPISODE, STEP))
    special = [name for name in table if not CANONICAL.get(name, "observations").endswith("observations")]
    columns = {CANONICAL[name]: table.pop(name) for name in special}
    observed = [name for name in table if not name.startswith("next_")]
    for key, present in (("action", "actions" in columns), ("observation", observed)):
        if not present:
            raise InputError(f"{path}, line 1: the header names no {key} column")
    if observed[:2] == ["y", "x"]:
        observed[:2] = "x", "y"
    columns["observations"] = np.column_stack([table[name] for name in observed])
    if len(observed) == len(table):
        return columns if episodes is None and steps is None else _mark_ends(columns, episodes, steps)
    if lone := sorted({name.removeprefix("next_") for name in table.keys() - observed} ^ set(observed)):
        raise InputError(f"{path}, line 1: the columns {lone[0]!r} and 'next_{lone[0]}' must both be there, or neither")
    return columns | {"next_observations": np.column_stack([table[f"next_{name}"] for name in observed])}
