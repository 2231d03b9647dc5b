"""Maps for the benchmarks."""

from pathlib import Path

import numpy as np


def write_map(folder: Path, side: int, kind: str) -> Path:
    walls = np.zeros((side, side), np.bool_)
    if kind == "scattered":
        walls = np.random.default_rng(side).random(walls.shape) < 0.15
    elif kind == "corridor":
        walls[1::4, :-1] = walls[3::4, 1:] = True
    elif kind == "rooms":
        walls[::16] = walls[:, ::16] = True
        walls[8::16, ::16] = walls[::16, 8::16] = False
    walls[2, 2] = walls[-2, -2] = False
    (folder / "map.txt").write_text("\n".join(map("".join, np.where(walls, "#", "."))))
    return folder / "map.txt"
