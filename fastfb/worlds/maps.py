"""Map files: plain text, FrozenLake text and MovingAI."""

import math
from pathlib import Path

import numpy as np

from fastfb.domain import MAX_ANCHORS, Table
from fastfb.errors import InputError, brief, finite_number
from fastfb.files import PathLike, read_text
from fastfb.kernels.jit import Array
from fastfb.worlds.grid import GridWorld, grid_domain

# What each tile of a format means: # wall, . free, H hole, S start, G goal.
TEXT_TILES = {"#": "#", ".": ".", " ": ".", "F": ".", "H": "H", "S": "S", "G": "G"}
MOVING_AI_TILES = dict.fromkeys(".GS", ".") | dict.fromkeys("@OTW", "#")
MOVING_AI_HEADER = ("type", "height", "width", "map")
LEAST_HORIZON = 100
# Evenly spaced draws meet slips that are multiples of 1/600, such as 2/3 or 0.05, in exact proportion.
DRAWS = 1200


def _tiles(path: PathLike, rows: list[str], first_line: int, width: int, meanings: dict[str, str]) -> Array:
    """(height, width) meanings as ASCII codes."""
    if len(rows) * width > MAX_ANCHORS:
        raise InputError(f"{path} has {width:,} x {len(rows):,} cells, and the limit is {MAX_ANCHORS:,}")
    known, translation = dict.fromkeys(map(ord, meanings)), str.maketrans(meanings)
    for line, row in enumerate(rows, first_line):
        if unknown := row.translate(known):
            where = f"{path}, line {line}, column {row.index(unknown[0]) + 1}"
            raise InputError(f"{where}: unknown tile {unknown[0]!r}; known: {' '.join(map(repr, meanings))}")
        if len(row) != width:
            raise InputError(f"{path}, line {line}: this row has {len(row):,} tiles, but the map is {width:,} wide")
    return np.frombuffer("".join(rows).translate(translation).encode(), np.uint8).reshape(len(rows), width)


def _moving_ai(path: PathLike, lines: list[str]) -> Array:
    header: dict[str, str] = {}
    for line, text in enumerate(lines[:4], 1):
        key, *value = text.lower().split() or [""]
        if key not in MOVING_AI_HEADER or key in header or (key == "map") != (line == 4):
            raise InputError(f"{path}, line {line}: the header is type, height, width and map, not {brief(text)}")
        header[key] = " ".join(value)
        if key in ("height", "width") and not (header[key].isdecimal() and 0 < float(header[key]) <= MAX_ANCHORS):
            raise InputError(f"{path}, line {line}: the {key} must be from 1 to {MAX_ANCHORS:,}, not {brief(text)}")
    if "map" not in header:
        raise InputError(f"{path}, line {len(lines)}: the file ends inside its header")
    rows, width, height = [text.rstrip() for text in lines[4:]], int(header["width"]), int(header["height"])
    if width * height > MAX_ANCHORS:
        raise InputError(f"{path} has {width:,} x {height:,} cells, and the limit is {MAX_ANCHORS:,}")
    if len(rows) != height:
        raise InputError(
            f"{path}, line {len(lines)}: the header says height {height:,}, but there are {len(rows):,} rows"
        )
    return _tiles(path, rows, 5, width, MOVING_AI_TILES)


def read_map(path: PathLike) -> Array:
    lines = read_text(path, 4 * MAX_ANCHORS).split("\n")
    filled = [number for number, text in enumerate(lines) if text.strip()]
    if not filled:
        raise InputError(f"{path} is empty")
    first, last = filled[0], filled[-1] + 1
    if lines[first].split()[0].lower() in MOVING_AI_HEADER:
        return _moving_ai(path, lines[first:last])
    rows = [text.rstrip() for text in lines[first:last]]
    # Spaces at the end of a row are free cells only in a map that draws free cells with spaces.
    if any(" " in row for row in rows) or not any("." in row or "F" in row for row in rows):
        if len({len(text) for text in lines[first:last]}) == 1:
            blank = " " * len(lines[first])
            while lines[last : last + 1] == [blank]:
                last += 1
            while first and lines[first - 1] == blank:
                first -= 1
        if len(set(map(len, rows))) > 1 or len({len(text) for text in lines[first:last]}) == 1:
            rows = lines[first:last]
    return _tiles(path, rows, first + 1, len(rows[0]), TEXT_TILES)


def map_world(path: PathLike, slip: float = 0.0) -> GridWorld:
    """With chance `slip`, a move goes to one of the two perpendicular directions instead."""
    if not 0 <= finite_number("the slip", slip) < 1:
        raise InputError(f"the slip must be at least 0 and below 1, not {slip:g}")
    tiles = read_map(path)
    walls, holes, starts, goals = (tiles == ord(letter) for letter in "#HSG")
    if (walls | holes).all():
        raise InputError(f"{path} has no free cell")
    cells = int((~walls).sum())
    domain = grid_domain(
        Path(path).name + (f" with slip {slip:g}" if slip else ""),
        ~walls,
        holes,
        actions=5,
        horizon=max(LEAST_HORIZON, math.ceil(4 * cells / max(1 - slip, 1 / 3)) if slip else cells),
        start=starts.ravel() if starts.any() else None,
        goal=goals.ravel() if goals.any() else None,
        tables={"failure": Table(holes[..., None, None] * 1.0)} if holes.any() else {},
    )
    outcomes, turn = np.eye(5), np.roll(np.eye(4), 1, axis=1)
    outcomes[:4, :4] = (1 - slip) * np.eye(4) + slip / 2 * (turn + turn.T)
    return GridWorld(domain, outcomes, DRAWS * math.ceil(0.01 / max(slip, 1e-6)) if slip else 1)
