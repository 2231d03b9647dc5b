"""The Mars rover of the ApproPO paper."""

import numpy as np

from fastfb.domain import Table
from fastfb.worlds.grid import GridWorld, grid_domain

# S start, H rock, G goal.
TILES = ("SFFFFFFF", "FFFFFFFF", "FFFHFFHF", "FFFFFFFF", "FFFFFFFF", "FHHFFFFF", "FHFFHFHF", "FFFHFFFG")
RANDOM_ACTION = 0.05
STEP_REWARD = -0.01
# The paper divides visits by each episode's own length, which is not a sum over steps.
# They are divided here by the longest mean length that its reward requirement allows.
VISIT_SCALE = 17
# A multiple of 80, so that evenly spaced draws meet each slip, of chance 1/80, in exact proportion.
DRAWS = 240


def rover_world() -> GridWorld:
    tiles = np.array([list(row) for row in TILES])
    ends = np.isin(tiles, ("H", "G"))
    y, x = np.indices(tiles.shape)
    triangle = ((x >= y) & (tiles == "F")).ravel()
    visits = np.eye(tiles.size).reshape(*tiles.shape, 1, -1) / VISIT_SCALE
    tables = {
        "failure": Table((tiles == "H")[..., None, None] * 1.0),
        "reward": Table(~ends[..., None, None] * STEP_REWARD, skips_start=True),
        "visits": Table(visits, skips_start=True, distance="diversity", center=tuple(triangle / triangle.sum())),
    }
    start = (tiles == "S").ravel()
    domain = grid_domain("rover", tiles != "", ends, actions=4, horizon=300, start=start, episodic=True, tables=tables)
    moves = (1 - RANDOM_ACTION) * np.eye(4) + RANDOM_ACTION / 4
    return GridWorld(domain, np.pad(moves, ((0, 0), (0, 1))), DRAWS)
