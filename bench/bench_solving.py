"""Times are per solve."""

import numpy as np
import pytest
import torch
from scipy import sparse
from scipy.optimize import linprog
from scipy.sparse.csgraph import dijkstra

import fastfb
from bench.inputs import write_map
from bench.plain_fb import PlainFB, literal_algorithm_1
from fastfb.models.fb_networks import Features
from fastfb.solvers.dual import STEPS

WORLDS = ["discrete", "continuous"]
ROVER_SET = ["failure<=0.2", "reward>=-0.17"]
LITERAL_STEPS = 100


def literal(model):
    """The baseline of one solve by Algorithm 1 as printed, on a network of width 256."""
    features = Features(model.domain)
    starts = features.expand(features.code(model.dynamics.operator.lattice.points))
    networks, latents = PlainFB(features.size, model.domain.actions), torch.randn(2, 100)
    return {
        "literal Algorithm 1, scaled": (
            lambda: literal_algorithm_1(networks, starts, *latents, LITERAL_STEPS),
            STEPS / LITERAL_STEPS,
        )
    }


def requests_for(model, count):
    tasks = fastfb.generate_tasks(model.domain, count, constraints=2, seed=9)
    return [{"goal": task.goal.shapes[0], "constraints": task.constraints.shapes} for task in tasks]


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize(
    ("recipe", "method"),
    [
        *(("fast", method) for method in ("bracket", "alone", "plan", "exact", "relaxed-min-cost", "privileged")),
        *(("paper", method) for method in ("average", "alone", "relaxed-min-cost", "last-iterate")),
    ],
)
def test_solve(race, models, timed, world, recipe, method):
    model, options = models(world, recipe), {"improve": False} if method == "alone" else {"method": method}
    requests = requests_for(model, 10 if timed else 1)
    race(lambda: [model.solve(**request, **options) for request in requests], literal(model), per=len(requests))


@pytest.mark.parametrize("world", [*WORLDS, "map"])
def test_solve_many(race, models, timed, tmp_path, world):
    model = fastfb.train(write_map(tmp_path, 256 if timed else 32, "rooms")) if world == "map" else models(world)
    requests = requests_for(model, 50)
    race(
        lambda: model.solve_many(requests),
        {"a loop over solve": (lambda: [model.solve(**r) for r in requests], 1 / 50)},
        per=50,
    )


@pytest.mark.parametrize("world", WORLDS)
def test_evaluate(race, models, world):
    model = models(world)
    race(lambda: fastfb.evaluate(model, num_constraints=2, seed=9), literal(model), cores=True)


def highs(task, operator, gain, cost, limit):
    """The occupancy linear program, built beforehand so that only HiGHS is timed."""
    rows, size = operator.rows, operator.lattice.size
    moves = sparse.csr_array((rows.probability, rows.successor, rows.begin), (size * rows.actions, size))
    pairs = np.flatnonzero(operator.known | (operator.terminal > 0)[:, None])
    owner, carry = pairs // rows.actions, task.discount * (1 - np.maximum(operator.terminal, task.goal.cells))
    flow = (sparse.eye_array(size, format="csr")[owner] - moves[pairs] * carry[owner, None]).T.tocsc()
    start = np.bincount(task.start_cells, minlength=size) / len(task.start_cells)

    def run():
        assert linprog(-gain[owner], cost[None, owner], [limit], flow, start).status == 0

    return {"HiGHS, whole program": run}


@pytest.mark.parametrize("side", [10, 64])
def test_budget(race, timed, tmp_path, side):
    side = side if timed else 10
    model, box = fastfb.train(write_map(tmp_path, side, "open")), np.array([3, 2, 6, 7]) * side // 10
    task = model.task((side - 2, side // 2), [box], budget=0.2)
    baseline = highs(task, model.dynamics.operator, 1.0 * task.goal.cells, 1.0 * task.constraints.cells, 0.2)
    race(lambda: model.solve((side - 2, side // 2), [box], budget=0.2), baseline)


def test_rover_optimum(race, models):
    model = models("rover")
    reward, failure = (model.domain.tables[name].values.ravel() for name in ("reward", "failure"))
    baseline = highs(model.task(maximize="reward"), model.dynamics.operator, reward, failure, 0.05)
    race(lambda: model.solve(require="failure<=0.05", maximize="reward"), baseline)


@pytest.mark.parametrize("more", ["", "diversity<=0.12"])
def test_rover_appropo(race, models, more):
    model, require = models("rover"), [*ROVER_SET, *more.split()]
    sampled = ["appropo-a2c"] if more else ["appropo-a2c", "rcpo"]
    baselines = {f"our {name}": lambda name=name: model.solve(require=require, method=name) for name in sampled}
    race(lambda: model.solve(require=require, method="appropo"), baselines)


@pytest.mark.parametrize(
    ("side", "kind"), [(256, "open"), (256, "rooms"), (256, "scattered"), (256, "corridor"), (810, "rooms")]
)
def test_map_solve(race, timed, tmp_path, side, kind):
    side = side if timed else 32
    model = fastfb.train(write_map(tmp_path, side, kind))
    operator, goal = model.dynamics.operator, (side - 2, side - 2)
    edges = (operator.rows.successor.astype(np.int32), (operator.entry_rows // 5).astype(np.int32))
    graph = sparse.csr_array((np.ones(len(edges[0])), edges), (side * side,) * 2)
    boxes = [(4, 3, 9, 3)] if kind == "corridor" else np.array([(4, 4, 8, 8), (10, 2, 12, 14)]) * side // 16
    race(lambda: model.solve(goal, boxes), {"SciPy's Dijkstra": lambda: dijkstra(graph, indices=goal[0] * (side + 1))})


def test_slippery_map_solve(race, timed, tmp_path):
    side = 256 if timed else 32
    model = fastfb.train(write_map(tmp_path, side, "rooms"), slip=0.2)
    rows, goal, box = model.dynamics.operator.rows, (side - 2, side - 2), np.array([4, 4, 8, 8]) * side // 16
    moves, task = sparse.csr_array((rows.probability, rows.successor, rows.begin)), model.task(goal, [box])
    reward, by_action = task.goal.cells - 16.0 * task.constraints.cells, [moves[action::5] for action in range(5)]

    def value_iteration():
        values = np.zeros(side * side)
        for _ in range(3 * side):  # about the fewest sweeps that carry the goal's value across the map
            values = reward + 0.99 * np.maximum.reduce([part @ values[: part.shape[1]] for part in by_action])

    race(lambda: model.solve(goal, [box], start=(2, 2)), {"SciPy value iteration, one multiplier": value_iteration})
