"""One step of many episodes in a finite world, each of which restarts on the step after it ends."""

import numpy as np

from fastfb.kernels.dynamics import Rows, pick_successor
from fastfb.kernels.jit import Array, kernel
from fastfb.kernels.noise import stream, uniform

CELL = np.dtype([("x", np.int32), ("y", np.int32), ("reward", float), ("cost", float), ("ends", bool)], align=True)
ENDED = -1


@kernel
def step_episodes(
    rows: Rows,
    sure: Array,
    cells: Array,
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

    `sure` is each row's only successor, or empty in a world of chance. `cells` holds CELL records.
    `episodes` is (2, n): the cell of each, and its steps so far or ENDED. `positions` is n pairs, flat.
    `pay` is (2, n) rewards and costs, and `flags` is (2, n) terminated and truncated.
    """
    worst = np.uint64(0)
    for index in range(len(actions)):
        worst = max(worst, np.uint64(actions[index]))
    if worst >= np.uint64(rows.actions):
        return False
    here, steps, terminated, truncated, rewards, costs = episodes[0], episodes[1], flags[0], flags[1], pay[0], pay[1]
    # Several short loops beat one that does everything, since each keeps its arrays in registers.
    if len(sure):
        for index in range(len(actions)):
            here[index] = sure[np.uint64(here[index] * rows.actions + actions[index])]
    else:
        for index in range(len(actions)):
            row = here[index] * rows.actions + actions[index]
            here[index] = pick_successor(rows, row, uniform(stream(seed, index))[0])
    for index in range(len(actions)):
        if steps[index] == ENDED:
            cell = np.uint64(starts[int(uniform(stream(seed, index))[0] * len(starts))])
            here[index], rewards[index], costs[index], terminated[index] = cell, 0.0, 0.0, False
        else:
            cell = np.uint64(here[index])
            rewards[index], costs[index], terminated[index] = cells[cell].reward, cells[cell].cost, cells[cell].ends
        positions[2 * index], positions[2 * index + 1] = cells[cell].x, cells[cell].y
    for index in range(len(actions)):
        late = steps[index] + 1 >= horizon
        truncated[index] = late > terminated[index]
        steps[index] = ENDED if late | terminated[index] else steps[index] + 1
    return True
