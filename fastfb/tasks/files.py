"""Task files: TOML, and MovingAI scenarios."""

import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from fastfb.errors import InputError, brief, finite_number, one_of
from fastfb.files import PathLike, read_text
from fastfb.tasks.checking import TASK_KEYS
from fastfb.tasks.generator import MAX_TASKS
from fastfb.tasks.regions import SHAPES, Circle, Mask, Polygon
from fastfb.tasks.requirements import Within
from fastfb.tasks.sets import HalfSpace
from fastfb.tasks.task import Task

MAX_BYTES = 2**26
MASK_TILES = dict.fromkeys("#X1", True) | dict.fromkeys(". 0", False)
PLURALS = {"starts": "start", "constraint": "constraints", "requirements": "require", "tasks": "task"}
SHAPE_KEYS = (*SHAPES, "name", "budget")
# Builds a checked task from the arguments of `Model.solve`.
type Maker = Callable[..., Task]


@contextmanager
def _at(where: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from error


def _keys(table: Any, known: tuple[str, ...]) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise InputError(f"a table of keys is needed, not {brief(table)}")
    found = {one_of("key", PLURALS.get(key.lower(), key.lower()), known): value for key, value in table.items()}
    if len(found) < len(table):
        raise InputError(f"one of the keys {', '.join(table)} is given twice")
    return found


def _mask(given: Any) -> Mask:
    """From rows of text, or rows of numbers or booleans."""
    rows = given.split() if isinstance(given, str) else given
    if not (isinstance(rows, list) and all(isinstance(row, str) for row in rows)):
        return Mask(rows)
    for number, row in enumerate(rows, 1):
        if unknown := set(row.upper()) - MASK_TILES.keys():
            raise InputError(
                f"row {number} of the mask has the tile {min(unknown)!r}; use # for inside and . for outside"
            )
        if len(row) != len(rows[0]):
            raise InputError(f"row {number} of the mask has {len(row)} tiles, but row 1 has {len(rows[0])}")
    return Mask([[MASK_TILES[tile] for tile in row.upper()] for row in rows])


def _shape(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    table = _keys(given, SHAPE_KEYS)
    if len(kinds := [kind for kind in SHAPES if kind in table]) != 1:
        raise InputError(f"a shape needs exactly one of the keys {', '.join(SHAPES)}")
    content = table[kinds[0]]
    if kinds == ["circle"]:
        if len(parts := _keys(content, ("center", "radius"))) < 2:
            raise InputError("a circle needs the keys center and radius")
        return Circle(**parts)
    return Polygon(content) if kinds == ["polygon"] else _mask(content) if kinds == ["mask"] else content


def _entries(given: Any) -> Iterator[tuple[str | None, Any]]:
    """Names and shapes, from a table of them or from a list whose entries may have a `name`."""
    if isinstance(given, dict) and not given.keys() & SHAPES.keys():
        yield from given.items()
    else:
        single = not isinstance(given, list) or any(isinstance(item, int | float) for item in given)
        for entry in [given] if single else given:
            yield entry.get("name") if isinstance(entry, dict) else None, entry


def _own_budget(entry: Any) -> float | None:
    budget = _keys(entry, SHAPE_KEYS).get("budget") if isinstance(entry, dict) else None
    if budget is not None and finite_number("its budget", budget) < 0:
        raise InputError(f"its budget must not be negative, but it is {budget:g}")
    return budget


def _share_budgets(request: dict[str, Any], names: list[str], budgets: dict[str, float]) -> None:
    """A constraint with a budget is bounded on its own. The others share the task's."""
    request["measurements"] |= dict(zip(names, request["constraints"], strict=True))
    common, rest = finite_number("the budget", request.get("budget", 0)), [n for n in names if n not in budgets]
    if len(rest) == 1:
        request["require"].append(f"{rest[0]}<={common!r}")
    elif rest:
        request["require"].append(Within(rest, HalfSpace(np.ones(len(rest)), common)))
    if rest or "budget" not in request:
        request["budget"] = common + sum(budgets.get(name, 0.0) for name in names)


def _task(make: Maker, shared: Mapping[str, Any], own: Mapping[str, Any]) -> Task:
    """A task's own keys replace the file's, except that constraints, measurements and requirements add up."""
    request: dict[str, Any] = {**shared, **own, "constraints": [], "measurements": {}, "require": []}
    names, budgets = [], {}
    for table, key in product((shared, own), ("constraints", "measurements")):
        for name, entry in _entries(table.get(key, [])):
            label = f"{key[:-1]} {len(request[key]) + 1}" if name is None else str(name)
            with _at(label):
                if label in request["measurements"]:
                    raise InputError("this name is used twice")
                shape = _shape(entry)
                if name is not None or key == "measurements":
                    request["measurements"][label] = shape
                if key == "constraints":
                    request[key].append(shape)
                    names.append(label)
                if (budget := _own_budget(entry)) is not None:
                    budgets[label] = budget
    for require in (table.get("require", []) for table in (shared, own)):
        request["require"] += require if isinstance(require, list) else [require]
    request["require"] += [f"{name}<={budget!r}" for name, budget in budgets.items()]
    if budgets.keys() & names:
        _share_budgets(request, names, budgets)
    if not isinstance(request.get("name", ""), str):
        raise InputError(f"the name must be text, not {brief(request['name'])}")
    with _at("goal"):
        if isinstance(request.get("goal"), dict):
            request["goal"] = _shape(_keys(request["goal"], tuple(SHAPES)))
    return make(**request)


def _read_toml(path: PathLike, text: str, make: Maker) -> list[Task]:
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error
    except RecursionError:
        raise InputError(f"{path} is nested too deeply") from None
    with _at(str(path)):
        shared = _keys(document, (*TASK_KEYS, "task"))
        if "task" not in shared:
            return [_task(make, shared, {})]
        listed = shared.pop("task")
        listed = listed if isinstance(listed, list) else [listed]
        if not 0 < len(listed) <= MAX_TASKS:
            raise InputError(f"a file holds from 1 to {MAX_TASKS:,} tasks, not {len(listed):,}")
    tasks = []
    for number, table in enumerate(listed, 1):
        with _at(f"{path}, task {number}"):
            tasks.append(_task(make, shared, _keys(table, TASK_KEYS)))
    return tasks


def _read_scenarios(path: PathLike, text: str, make: Maker) -> list[Task]:
    """The length in each row allows diagonal moves, so it is not used."""
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines or not re.fullmatch(r"version\s+1(\.0)?", lines[0][1].strip(), re.IGNORECASE):
        raise InputError(f"{path}, line 1: a scenario file starts with 'version 1'")
    if not 1 < len(lines) <= MAX_TASKS + 1:
        raise InputError(f"{path} must hold from 1 to {MAX_TASKS:,} scenarios, not {len(lines) - 1:,}")
    tasks = []
    for number, line in lines[1:]:
        with _at(f"{path}, line {number}"):
            words = line.split()
            if len(words) < 9 or not all(word.isdecimal() and len(word) < 10 for word in words[-7:-1]):
                raise InputError("a row is bucket, map, width, height, start x, start y, goal x, goal y and length")
            width, height, *ends = map(int, words[-7:-1])
            tasks.append(make(goal=ends[2:], start=ends[:2], name=f"line {number}"))
            if not tasks[-1].domain.finite or tasks[-1].domain.cells.shape != (width, height):
                raise InputError(
                    f"it is for a map of {width} x {height}, but the world spans {tasks[-1].domain.extent}"
                )
    return tasks


def read_tasks(path: PathLike, make: Maker) -> list[Task]:
    read = _read_scenarios if Path(path).suffix.lower() == ".scen" else _read_toml
    return read(path, read_text(path, MAX_BYTES), make)
