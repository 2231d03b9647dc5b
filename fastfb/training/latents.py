"""Training latents, drawn as users will ask: a goal minus a multiple of some constraints."""

import numpy as np

from fastfb.domain import Domain, Lattice
from fastfb.kernels.jit import Array
from fastfb.tasks.regions import Box, Region, checked_goal

POOL = 4096
MULTIPLIERS = (0.3, 300.0)
# The chances of zero, one, two and three boxes.
BOX_COUNTS = (0.03, 0.37, 0.45, 0.15)
LARGEST_SIDE = 0.7
BOX_GOALS = 0.05
SCATTERED = 0.05


def random_box(domain: Domain, largest_side: float, rng: np.random.Generator) -> Box:
    extent = np.subtract(domain.high, domain.low) + domain.finite
    sides = rng.uniform(0.02, largest_side, domain.dims) * extent
    if domain.finite:
        sides = np.ceil(sides)
        low = domain.low + np.floor(rng.random(domain.dims) * (extent - sides + 1))
        return Box(low.tolist(), (low + sides - 1).tolist())
    low = domain.low + rng.random(domain.dims) * (extent - sides)
    return Box(low.tolist(), (low + sides).tolist())


def random_point(domain: Domain, rng: np.random.Generator) -> Array:
    if domain.free is None:
        return rng.uniform(domain.low, domain.high)
    return domain.cells.points[rng.choice(np.flatnonzero(domain.free))]


class LatentSampler:
    """Rasterizes pools of goals and boxes once, and combines them afresh for every batch."""

    def __init__(self, domain: Domain, lattice: Lattice, rng: np.random.Generator) -> None:
        self.rng, self.scatter = rng, domain.finite
        goals = [
            random_box(domain, 0.3, rng)
            if rng.random() < BOX_GOALS
            else checked_goal(random_point(domain, rng), domain)
            for _ in range(POOL)
        ]
        boxes = [random_box(domain, LARGEST_SIDE, rng) for _ in range(POOL)]
        self.goals = np.array([Region(domain, (goal,)).shares(lattice) for goal in goals], np.float32)
        self.boxes = np.array(
            [np.zeros(lattice.size), *(Region(domain, (b,)).shares(lattice) for b in boxes)], np.float32
        )
        self.peaks = self.goals.argmax(axis=1)

    def draw(self, count: int) -> tuple[Array, Array, Array]:
        """(count, anchors) goals and costs, and (count,) multipliers."""
        rng = self.rng
        used = rng.choice(len(BOX_COUNTS), count, p=BOX_COUNTS) > np.arange(len(BOX_COUNTS) - 1)[:, None]
        costs = self.boxes[rng.integers(1, POOL + 1, used.shape) * used].max(axis=0)
        if self.scatter:
            rows = int(SCATTERED * count)
            costs[:rows] = rng.random((rows, costs.shape[1])) < rng.uniform(0.0, 0.25, (rows, 1))
        # A goal inside a constraint teaches little, so take the clearest of a few.
        options = rng.integers(POOL, size=(count, 4))
        clearest = np.take_along_axis(costs, self.peaks[options], axis=1).argmin(axis=1)
        multipliers = np.exp(rng.uniform(np.log(MULTIPLIERS[0]), np.log(MULTIPLIERS[1]), count)).astype(np.float32)
        return self.goals[options[np.arange(count), clearest]], costs, multipliers
