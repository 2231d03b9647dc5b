"""One step of many episodes in a finite world, each of which restarts on the step after it ends."""

import numpy as np

from fastfb.kernels.dynamics import Rows, pick_successor
from fastfb.kernels.jit import Array, kernel
from fastfb.kernels.noise import stream, uniform

# Columns of the table of cells.
X, Y, REWARD, COST = range(4)
ENDED = -1


@kernel
def step_episodes(
    rows: Rows,
    cells: Array,
    ends: Array,
    starts: Array,
    horizon: int,
    seed: int,
    actions: Array,
    episodes: Array,
    positions: Array,
    pay: Array,
    flags: Array,
) -> bool:
    """False, with nothing changed, if an action does not exist.

    `episodes` is (2, n): the cell of each, and its steps so far or ENDED. `pay` is (2, n) rewards and costs,
    and `flags` is (2, n) terminated and truncated.
    """
    worst = np.uint64(0)
    for index in range(len(actions)):
        worst = max(worst, np.uint64(actions[index]))
    if worst >= np.uint64(rows.actions):
        return False
    sure = len(rows.successor) == len(rows.begin) - 1
    for index in range(len(actions)):
        steps, row = episodes[1, index] + 1, np.uint64(episodes[0, index] * rows.actions + actions[index])
        if steps == 0:
            cell = np.uint64(starts[int(uniform(stream(seed, index))[0] * len(starts))])
        elif sure:
            cell = np.uint64(rows.successor[row])
        else:
            cell = np.uint64(pick_successor(rows, np.int64(row), uniform(stream(seed, index))[0]))  # type: ignore[arg-type]
        moved = steps > 0
        terminated = ends[cell] & moved
        truncated = (steps >= horizon) & (not terminated)
        episodes[0, index], episodes[1, index] = cell, ENDED if terminated | truncated else steps
        positions[index, X], positions[index, Y] = cells[cell, X], cells[cell, Y]
        pay[0, index], pay[1, index] = (cells[cell, REWARD], cells[cell, COST]) if moved else (0.0, 0.0)
        flags[0, index], flags[1, index] = terminated, truncated
    return True
