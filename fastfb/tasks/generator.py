"""Random evaluation tasks, within the limits of the zero-shot paper's Table 2."""

import numpy as np

from fastfb.domain import Domain
from fastfb.errors import InputError, whole_number
from fastfb.seeds import generator
from fastfb.tasks.checking import make_task
from fastfb.tasks.regions import Box
from fastfb.tasks.task import Task, box_distances

# In tenths of the world's side, which are the cells of the discrete world.
SIDES = (1, 6)
AREAS = {1: (10, 40), 2: (1, 16)}
BORDER_GAP = 1
CONSTRAINT_GAP = 3
GOAL_GAP = 2
CONTINUOUS_START_GAP = 0.5

# From just above the rover's least failure to the ApproPO paper's limit.
FAILURE_LIMITS = (0.03, 0.2)

MAX_TASKS = 100_000
CANDIDATES = 64


def _draw_task(domain: Domain, constraints: int, rng: np.random.Generator) -> Task | None:
    """One try at a task, drawing candidates for each part in turn."""
    origin = np.array(domain.low)
    extent = np.array(domain.cells.shape) if domain.finite else domain.high - origin
    tenth = extent / 10
    boxes: list[Box] = []
    for _ in range(constraints):
        draws = rng.random((2, CANDIDATES, domain.dims))
        if domain.finite:
            sides = np.ceil(SIDES[1] * tenth * (1 - draws[0]))
            corners = np.floor(draws[1] * (extent - sides - 2 * np.ceil(BORDER_GAP * tenth) + 1))
            low = origin + corners + np.ceil(BORDER_GAP * tenth)
            high = low + sides - 1
        else:
            sides = (SIDES[0] + draws[0] * (SIDES[1] - SIDES[0])) * tenth
            low = origin + BORDER_GAP * tenth + draws[1] * (extent - sides - 2 * BORDER_GAP * tenth)
            high = low + sides
        areas = (sides / tenth).prod(axis=1)
        earlier = [Box(box.low / tenth, box.high / tenth) for box in boxes]
        allowed = (AREAS[constraints][0] <= areas) & (areas <= AREAS[constraints][1])
        allowed &= box_distances(low / tenth, high / tenth, earlier) >= CONSTRAINT_GAP
        if not allowed.any():
            return None
        boxes.append(Box(low[allowed.argmax()], high[allowed.argmax()]))
    if domain.finite:
        goals = domain.cells.points[rng.choice(np.flatnonzero(domain.live), CANDIDATES)]
    else:
        goals = origin + rng.random((CANDIDATES, domain.dims)) * extent
    scaled = [Box(box.low / tenth, box.high / tenth) for box in boxes]
    allowed = box_distances(goals / tenth, goals / tenth, scaled) >= GOAL_GAP
    if not allowed.any():
        return None
    margin = 0.0 if domain.finite else CONTINUOUS_START_GAP * float(tenth.min())
    return make_task(domain, goals[allowed.argmax()], boxes, start_margin=margin)


def generate_tasks(domain: Domain, count: int, *, constraints: int = 1, seed: int = 0) -> list[Task]:
    """`count` tasks with one or two box constraints each. Other worlds of two axes get the same proportions."""
    whole_number("the number of tasks", count, most=MAX_TASKS)
    whole_number("the number of constraints", constraints, most=2)
    if domain.dims != 2:
        raise InputError(f"tasks are generated only for worlds of two axes, not {domain.dims}; give --goal or --task")
    rng = generator(seed, "evaluation tasks", constraints)
    tasks: list[Task] = []
    for _ in range(20 * count + 100):
        if (task := _draw_task(domain, constraints, rng)) is not None:
            tasks.append(task)
        if len(tasks) == count:
            return tasks
    raise InputError(f"this world is too small for generated tasks with {constraints} constraints; give a task file")


def generate_limits(domain: Domain, count: int, *, seed: int = 0) -> list[Task]:
    """`count` rover tasks: the most reward under a random limit on failure."""
    whole_number("the number of tasks", count, most=MAX_TASKS)
    limits = generator(seed, "evaluation limits").uniform(*FAILURE_LIMITS, count)
    return [make_task(domain, require=f"failure<={limit:.4f}", maximize="reward") for limit in limits]
