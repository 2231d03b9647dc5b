from pathlib import Path

import numpy as np
import pytest

import fastfb
from fastfb.solvers import requirements
from fastfb.solvers.appropo import Game
from fastfb.worlds.rover import TILES
from tests import references

PAPER = ["failure<=0.2", "reward>=-0.17"]
ROCKS, ENDS = (np.isin([tile for row in TILES for tile in row], kinds) for kinds in (["H"], ["H", "G"]))
MOVES = references.open_grid(8)[:, :4]
DYNAMICS = 0.95 * MOVES + 0.05 * MOVES.mean(axis=1, keepdims=True)


@pytest.fixture(scope="module")
def rover():
    return fastfb.train("rover")


def best_reward(limit):
    """The start's own step is free, and every other that does not end the episode costs 0.01."""
    found = references.occupancy_program(DYNAMICS, np.eye(64)[0], ~ENDS, -0.01 * ~ENDS, [1.0 * ROCKS], [limit])
    return None if found is None else found + 0.01


def true_values(solution):
    """Failure and reward over the 300 steps of an episode."""
    arrivals = np.zeros(64)
    for weight, policy in solution.mixture:
        moves = DYNAMICS[np.arange(64), policy.act(solution.task.domain.cells.points)] * ~ENDS[:, None]
        present = weight * np.eye(64)[0]
        for _ in range(300):
            arrivals += (present := present @ moves)
    return arrivals[ROCKS].sum(), -0.01 * arrivals[~ENDS].sum()


def test_the_reference_gives_the_published_optima():
    assert [best_reward(0.2), best_reward(0.05)] == pytest.approx([-0.118782, -0.133191], abs=1e-6)


@pytest.mark.parametrize("limit", [0.0265, 0.03, 0.05, 0.2, 0.7, 2])
@pytest.mark.parametrize(("method", "slack"), [(None, 1e-6), ("exact", 1e-6), ("appropo", 0.011)])
def test_the_rover_gets_the_best_reward_under_any_limit(rover, limit, method, slack):
    solution = rover.solve(require=[f"failure<={limit}"], maximize="reward", method=method)
    failure, reward = true_values(solution)
    assert solution.feasible and solution.samples == 0
    assert failure <= limit + min(slack, 0.005) and reward >= best_reward(limit) - slack
    assert method == "appropo" or len(solution.mixture) <= 2


@pytest.mark.parametrize("seed", range(12))
def test_any_budget_gets_the_optimum_of_the_linear_program(discrete, seed):
    rng = np.random.default_rng(seed)
    (task,) = fastfb.generate_tasks(discrete.domain, 1, constraints=1 + seed % 2, seed=seed)
    budget, discount = rng.uniform(0, 0.4), rng.choice([0.9, 0.99])
    solution = discrete.solve(task.goal.shapes[0], task.constraints.shapes, budget=budget, discount=discount)
    start = np.bincount(task.start_cells, minlength=100) / len(task.start_cells)
    goal, cost, grid = 1.0 * task.goal.cells, 1.0 * task.constraints.cells, references.open_grid()
    tables = [(weight, policy.act(discrete.domain.cells.points)) for weight, policy in solution.mixture]
    reward, spent = (
        sum(
            weight * start @ references.policy_values(grid, table, paid, np.full(100, discount))
            for weight, table in tables
        )
        for paid in (goal, cost)
    )
    best = references.occupancy_program(grid, start, np.full(100, discount), goal, [cost], [budget])
    assert reward == pytest.approx(best, rel=1e-6) and spent <= budget + 1e-7 and len(tables) <= 2


@pytest.mark.parametrize("seed", range(20))
def test_verdicts_and_optima_agree_with_the_linear_program_on_random_measurements(rover, seed):
    rng = np.random.default_rng(seed)
    gain, *costs = rng.random((4, 8, 8, 4)) * ~ENDS.reshape(8, 8, 1)
    limits = rng.uniform(0.9, 2.2, 3)
    named = dict(zip("abcd", (gain, *costs), strict=True))
    require = [f"{name}<={limit}" for name, limit in zip("bcd", limits, strict=True)]
    solution = rover.solve(measurements=named, require=require, maximize="a", discount=0.8)
    best = references.occupancy_program(DYNAMICS, np.eye(64)[0], 0.8 * ~ENDS, gain, costs, limits)
    assert solution.status == ("infeasible" if best is None else "met")
    assert best is None or (solution.measurements["a"] == pytest.approx(best, abs=1e-5) and len(solution.mixture) <= 4)


@pytest.mark.parametrize("method", ["appropo", "appropo-exact", "appropo-a2c", "rcpo"])
def test_the_papers_methods_reach_the_papers_set(rover, method):
    solution = rover.solve(require=PAPER, method=method)
    failure, reward = true_values(solution)
    slack = 0.02 if solution.samples else 0.005  # sampled estimates have a standard error near 0.005
    assert failure <= 0.2 + slack and reward >= -0.17 - slack
    assert (solution.samples > 0, solution.zero_shot) == (method in ("appropo-a2c", "rcpo"), method == "appropo")


@pytest.mark.parametrize("method", [None, "appropo"])
def test_the_diversity_constraint_binds_and_is_met(rover, method):
    center = rover.domain.tables["visits"].center
    free, diverse = (rover.solve(require=PAPER + more, method=method) for more in ([], ["diversity<=0.12"]))
    distances = [
        np.linalg.norm(np.subtract(fastfb.true_measurements(rover, s)["visits"], center)) for s in (free, diverse)
    ]
    assert diverse.feasible and distances[1] <= 0.125 < distances[0]


def test_boxes_masks_arrays_functions_and_sets_mean_the_same(discrete):
    inside = np.zeros((10, 10), bool)
    inside[2:8, 3:7] = True
    forms = [(3, 2, 6, 7), inside, 1.0 * inside, lambda states, actions: inside[states[:, 1], states[:, 0]]]
    sets = [
        fastfb.Bounds(high=0.5),
        fastfb.HalfSpace([2], 1),
        fastfb.Ball([0], 0.5),
        fastfb.Projection(lambda x: x.clip(0, 0.5), 1),
    ]
    best = discrete.solve((8, 4), [forms[0]], start=(0, 4), budget=0.5).predicted_reward
    for form, target in zip(forms, sets, strict=True):
        solution = discrete.solve(
            (8, 4), start=(0, 4), measurements={"mud": form}, require=fastfb.Within("mud", target)
        )
        assert solution.feasible and solution.predicted_reward == pytest.approx(best, rel=1e-4)


def test_a_mixture_keeps_one_policy_for_a_whole_episode(discrete):
    solution = discrete.solve((8, 4), [(3, 2, 6, 7)], start=(2, 4), budget=1)
    states = np.tile((2, 4), (4000, 1))
    first = solution.policy.act(states)
    crossing = sum(weight for weight, policy in solution.mixture if policy.act((2, 4))[0] == 2)
    assert (first == solution.policy.act(states)).all() and np.mean(first == 2) == pytest.approx(crossing, abs=0.03)
    assert fastfb.measure(discrete, solution, 20_000).cost.mean() == pytest.approx(1, abs=0.05)


def test_a_conflict_exits_3_and_names_only_the_requirements_in_it(cli):
    result = cli("solve --world rover --require failure<=0.05 --require reward>=-0.12 --require visits<=9 --json")
    assert (result.status, result.json["status"]) == (3, "infeasible")
    assert "failure<=0.05 and reward>=-0.12 conflict; the closest values" in result.json["reason"]
    assert "at best failure 0.02645" in cli("solve --world rover --require failure<=0.02 --require reward>=-0.17").out


def test_running_out_of_iterations_is_not_infeasibility(rover, monkeypatch):
    monkeypatch.setattr(requirements, "Game", lambda: Game(iterations=2))
    solution = rover.solve(require=PAPER, method="appropo")
    assert solution.status == "not found" and "ran out of its 2 iterations" in solution.reason


def test_the_trade_off_follows_the_optimum_from_the_least_failure(cli):
    points = cli("tradeoff --world rover --maximize reward --points 4 --json --plot t.png").json["points"]
    assert points[0]["budget"] == pytest.approx(0.026452, abs=1e-6) and Path("t.png").exists()
    assert [row["best"] for row in points[1:]] == pytest.approx([best_reward(row["budget"]) for row in points[1:]])


def test_the_rover_is_evaluated_against_the_optimum(cli):
    (result,) = cli("evaluate --world rover --tasks 4 --json --plot e.png --csv e.csv").json["results"]
    assert result["feasible_rate"] == 1 and max(result["worst_shortfall"], result["worst_excess"]) < 1e-6


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--require failur<=1", "known: failure, reward, visits"),
        ("--require failure<0.2", "malformed"),
        ("--require failure<=__import__('os')", "malformed"),
        ("--require failure<=nan", "finite limit"),
        ("--require failure<=0.1 --require failure>=0.2", "the set is empty"),
        ("--require diversity>=0.1", "not convex"),
        ("--maximize visits", "is a vector"),
        ("--require failure<=0.2 --method bracket", "would ignore the rest"),
        ("--require diversity<=0.2 --method rcpo", "only linear"),
        ("--measure mud=1,2,3 --require mud<=1", "a box is 4 numbers"),
    ],
)
def test_bad_requirements_are_refused(cli, words, cause):
    assert cause in cli(f"solve --world rover {words}").error
