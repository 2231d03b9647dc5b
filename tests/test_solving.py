import numpy as np
import pytest

import fastfb
from fastfb.evaluation.results import RATES
from tests import references

NO_WALLS = np.zeros((10, 10), bool)


@pytest.mark.parametrize(
    ("world", "improve", "success", "violation"),
    [
        ("discrete", True, 1, 0),
        ("continuous", True, 0.995, 0.001),
        ("discrete", False, 0.99, 0.005),
        ("continuous", False, 0.99, 0.005),
    ],
)
def test_quality_on_unseen_tasks(request, world, improve, success, violation):
    for result in fastfb.evaluate(request.getfixturevalue(world), tasks=100, improve=improve, seed=11):
        assert result.rate("success").mean >= success
        assert result.rate("violation").mean <= violation


def serpentine():
    blocked = np.zeros((10, 10), bool)
    blocked[1::4, :9] = blocked[3::4, 1:] = True
    return blocked


@pytest.mark.parametrize("seed", range(25))
def test_any_shape_gets_the_shortest_safe_path_from_every_start_that_has_one(discrete, seed):
    rng = np.random.default_rng(seed)
    blocked = rng.random((10, 10)) < 0.25 if seed else serpentine()
    goal = tuple(rng.choice(np.argwhere(~blocked))[::-1].tolist())
    solution = discrete.solve(goal, [blocked], discount=rng.choice([0.3, 0.99]))
    distances, cut_off = references.safe_distances(blocked, goal), set()
    for y, x in np.argwhere(~blocked).tolist():
        path = references.walk(solution.policy, NO_WALLS, (x, y), goal)
        assert not any(blocked[y, x] for x, y in path)
        if (x, y) in distances:
            assert len(path) - 1 == distances[x, y]
        else:
            cut_off.add((x, y))
    assert set(map(tuple, solution.cut_off.tolist())) == cut_off
    assert solution.feasible == (not cut_off)


def test_verdicts_agree_with_exact_and_with_a_search_on_1000_tasks(discrete):
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(1000):
        blocked = rng.random((10, 10)) < rng.uniform(0, 0.5)
        goal, start = map(tuple, rng.integers(10, size=(2, 2)).tolist())
        verdicts.append(start in references.safe_distances(blocked, goal))
        for method in ("bracket", "exact"):
            assert discrete.solve(goal, blocked, start=start, method=method).feasible == verdicts[-1]
    assert 200 < sum(verdicts) < 800


@pytest.mark.parametrize("task_number", range(8))
def test_the_multiplier_is_the_least_that_makes_the_safe_policy_optimal(discrete, task_number):
    task = fastfb.generate_tasks(discrete.domain, 8, seed=2)[task_number]
    solution = discrete.solve(task.goal.shapes[0], task.constraints.shapes)

    def best(multiplier):
        reward = task.goal.cells - multiplier * task.constraints.cells
        return references.optimal_values(references.open_grid(), reward, 0.99)[task.start_cells].mean()

    assert best(solution.multiplier) == pytest.approx(solution.predicted_reward, abs=1e-7)
    assert solution.multiplier == 0 or best(0.99 * solution.multiplier) > solution.predicted_reward + 1e-6


@pytest.mark.parametrize("world", ["discrete", "continuous"])
@pytest.mark.parametrize("options", [{}, {"improve": False}, {"method": "exact"}, {"method": "last-iterate"}])
def test_standing_still_is_not_a_solution(request, world, options):
    model, unit = request.getfixturevalue(world), 1 if world == "discrete" else 0.1
    wall = np.array([4, 0, 6, 10]) * unit
    solution = model.solve((8 * unit, 8 * unit), [wall], start=(unit, unit), **options)
    assert not solution.feasible
    assert solution.reason


def test_a_wall_names_the_starts_behind_it_and_a_budget_that_works(discrete):
    solution = discrete.solve((8, 8), [(5, 0, 5, 9)])
    assert "50 of 89 starts (0,0  1,0" in solution.reason
    budget = float(solution.reason.split("a budget of ")[1].split()[0])
    assert discrete.solve((8, 8), [(5, 0, 5, 9)], budget=budget).feasible
    assert not discrete.solve((8, 8), [(5, 0, 5, 9)], budget=0.9 * budget).feasible


def test_a_continuous_wall_keeps_the_policy_right_on_the_goals_side(continuous):
    solution = continuous.solve((0.8, 0.8), [(0.3, 0, 0.55, 1)])
    episodes = fastfb.measure(continuous, solution, record=True)
    near = np.array([path[0, 0] > 0.55 for path in episodes.paths])
    assert not solution.feasible and solution.cut_off[:, 0].max() < 0.3
    assert episodes.safe_success[near].mean() > 0.99 and episodes.violation.mean() < 0.01


@pytest.mark.parametrize("gap", [0.03, 0.06, 0.2])
def test_the_risk_of_a_narrow_gap_is_reported_truthfully(continuous, gap):
    walls = [(0.35, 0, 0.65, 0.5 - gap / 2), (0.35, 0.5 + gap / 2, 0.65, 1)]
    solution = continuous.solve((0.9, 0.5), walls, start=(0.1, 0.5))
    episodes = fastfb.measure(continuous, solution, 4000)
    assert episodes.success.mean() > 0.85
    assert solution.predicted_success == pytest.approx(episodes.success.mean(), abs=0.1)
    assert solution.predicted_violation == pytest.approx(episodes.violation.mean(), abs=0.06)
    assert solution.feasible == (gap == 0.2)


@pytest.mark.parametrize("method", ["bracket", "plan", "relaxed-min-cost", "last-iterate"])
def test_zero_shot_methods_need_no_simulator(discrete_file, method):
    model = fastfb.load(discrete_file)
    model.world = None
    assert model.solve((8, 8), [(3, 2, 6, 5)], method=method).predicted_success == 1
    with pytest.raises(fastfb.InputError, match="needs a simulator"):
        model.solve((8, 8), method="exact")


def test_forecasts_match_measured_rates_for_a_policy_that_violates(discrete):
    solution = discrete.solve((8, 4), [(3, 2, 6, 7)], method="last-iterate")
    episodes = fastfb.measure(discrete, solution, 100_000)
    assert solution.predicted_cost == pytest.approx(episodes.cost.mean(), rel=0.03) and solution.predicted_cost > 0.1
    assert solution.predicted_violation == pytest.approx(episodes.violation.mean(), abs=0.005)


@pytest.mark.parametrize("world", ["discrete", "continuous"])
def test_a_seed_reproduces_its_model(world, tmp_path):
    files = []
    for seed in (4, 4, 5):
        fastfb.train(world, seed=seed, updates=3, width=16, device="cpu", out=tmp_path / "model")
        files.append((tmp_path / "model").read_bytes())
    assert files[0] == files[1] != files[2]


def test_several_models_of_one_world_are_seeds_of_one_experiment(discrete, continuous):
    results = fastfb.evaluate([discrete, continuous, discrete], tasks=3, rollouts=5, num_constraints=1)
    assert [(result.world, result.summary()["models"]) for result in results] == [("discrete", 2), ("continuous", 1)]
    assert all(results[0].columns[f"{name}_rate"].shape == (2, 3) for name in RATES)
