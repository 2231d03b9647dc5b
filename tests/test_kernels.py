import numba
import numpy as np
import pytest
from matplotlib.path import Path
from scipy import stats
from scipy.interpolate import RegularGridInterpolator

from fastfb import Box, Circle, Mask, Polygon
from fastfb.domain import Lattice
from fastfb.kernels import bellman
from fastfb.models.planner import optimise
from fastfb.operators import Operator
from fastfb.policies import AnchorPolicy, TablePolicy
from fastfb.rollouts import Trial, roll_out_stepwise
from fastfb.tasks.checking import make_task
from fastfb.training.distil import optimal_gaps
from fastfb.worlds import make_world
from tests import references

SEEDS = range(6)


def random_operator(rng, size=30, actions=3):
    """Either sure moves, with their loops, or three outcomes for each action."""
    rows = np.repeat(np.arange(size * actions), rng.choice([1, 3]))
    lattice = Lattice((0.0,), (size - 1.0,), (size,))
    return Operator.from_entries(
        lattice, actions, rows, rng.integers(size, size=len(rows)), rng.random(len(rows)), np.zeros(size)
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_policy_evaluation_solves_the_linear_system(seed):
    rng = np.random.default_rng(seed)
    operator, table = random_operator(rng), rng.integers(3, size=30).astype(np.int8)
    reward, carry = rng.normal(size=30), 0.9 * (rng.random(30) > 0.2)
    order, values = np.arange(30, dtype=np.int32), np.zeros((1, 30))
    exact = bellman.downstream_first(operator.rows, table, carry == 0, order)
    bellman.evaluate(operator.rows, table, order, (reward,), (carry,), values, 1 if exact else 1000, 1e-13)
    assert sorted(order) == list(range(30))
    np.testing.assert_allclose(values[0], references.policy_values(references.dense(operator), table, reward, carry))


@pytest.mark.parametrize("seed", SEEDS)
def test_finite_horizon_evaluation_sums_matrix_powers(seed):
    rng = np.random.default_rng(seed)
    operator, table, reward = random_operator(rng), rng.integers(3, size=30).astype(np.int8), rng.normal(size=30)
    values, flow = np.empty((1, 30)), references.dense(operator)[np.arange(30), table]
    bellman.evaluate_within(operator.rows, table, (reward,), (np.ones(30),), values, 7)
    np.testing.assert_allclose(values[0], sum(np.linalg.matrix_power(flow, step) @ reward for step in range(8)))


@pytest.mark.parametrize("seed", SEEDS)
def test_improvement_matches_value_iteration(seed):
    rng = np.random.default_rng(seed)
    operator, reward, carry = random_operator(rng), rng.normal(size=30), 0.9 * (rng.random(30) > 0.2)
    values, table, dynamics = np.zeros(30), operator.idle.copy(), references.dense(operator)
    optimise(operator, reward[:, None], carry, values, table, None, 1e-13)
    best = references.optimal_values(dynamics, reward, carry, 400)
    np.testing.assert_allclose(values, best)
    np.testing.assert_allclose(references.policy_values(dynamics, table, reward, carry), best)


def test_training_targets_are_the_optimal_action_gaps():
    rng = np.random.default_rng(0)
    goals = np.eye(100, dtype=np.float32)[rng.integers(100, size=64)]
    costs, multipliers = (rng.random((64, 100)) < 0.1) * (1 - goals), rng.uniform(0, 9, 64).astype(np.float32)
    gaps = optimal_gaps(make_world("discrete").operator, goals, costs, multipliers, sweeps=40)
    dynamics = references.open_grid()
    for task in (0, 17, 63):
        reward = 100 * goals[task] - multipliers[task] * costs[task]
        expected = dynamics @ references.optimal_values(dynamics, reward, 0.99 * (1 - goals[task]), 100)
        np.testing.assert_allclose(gaps[task].T, expected.max(axis=1, keepdims=True) - expected, atol=1e-3)


def test_discrete_dynamics_follow_the_interface():
    np.testing.assert_array_equal(references.dense(make_world("discrete").operator), references.open_grid())


def test_continuous_steps_are_the_move_plus_independent_gaussian_noise():
    world, rng = make_world("continuous"), np.random.default_rng(0)
    actions = rng.integers(5, size=20_000)
    noise = world.step(np.full((20_000, 2), 0.5), actions, rng) - 0.5 - 0.1 * np.array(references.STEPS)[actions]
    assert min(stats.kstest(axis, stats.norm(0, 0.01).cdf).pvalue for axis in noise.T) > 0.001
    assert abs(np.corrcoef(noise.T)[0, 1]) < 0.03
    assert (world.step(np.zeros((99, 2)), np.zeros(99, int), rng)[:, 0] == 0).all()


SHAPES = [
    (Box((0.21, 0.3), (0.64, 0.42)), lambda p: (p >= (0.21, 0.3)).all(1) & (p <= (0.64, 0.42)).all(1)),
    (Box((-1, 0.93), (0.5, 2)), lambda p: (p[:, 0] <= 0.5) & (p[:, 1] >= 0.93)),
    (Circle((0.4, 0.7), 0.23), lambda p: np.hypot(*(p - (0.4, 0.7)).T) <= 0.23),
    (Polygon(corners := [(0.1, 0.1), (0.9, 0.2), (0.4, 0.4), (0.3, 0.9)]), Path(corners).contains_points),
    (Mask([[0, 1, 1, 0], [1, 0, 0, 1]]), lambda p: (p[:, 1] < 0.5) == (abs(p[:, 0] - 0.5) < 0.25)),
]


@pytest.mark.parametrize(("shape", "inside"), SHAPES)
def test_shapes_contain_and_rasterize_as_a_fine_sum_does(shape, inside):
    domain = make_world("continuous").domain
    region, axis = make_task(domain, (0, 0), [shape]).constraints, (np.arange(500) + 0.4999) / 500
    points = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    assert (region.contains(points) != inside(points)).mean() < 1e-4
    hats = np.maximum(0, 1 - 10 * abs(axis - np.linspace(0, 1, 11)[:, None]))
    hats /= hats.sum(axis=1, keepdims=True)
    expected = hats @ inside(points).reshape(500, 500) @ hats.T
    np.testing.assert_allclose(region.shares(domain.lattice((11, 11))), expected.ravel(), atol=0.06)


def test_a_polygon_on_cells_includes_its_edges():
    task = make_task(make_world("discrete").domain, (9, 9), [Polygon([(0, 0), (6, 0), (0, 6)])])
    np.testing.assert_array_equal(task.constraints.cells.reshape(10, 10), np.add(*np.indices((10, 10))) <= 6)


def random_policy(domain, rng):
    if domain.finite:
        return TablePolicy(domain, rng.integers(5, size=100).astype(np.int8))
    return AnchorPolicy(domain, domain.lattice((4, 6)), rng.normal(size=(24, 5)).astype(np.float32))


def test_anchor_policies_interpolate_bilinearly():
    rng = np.random.default_rng(0)
    policy, points = random_policy(make_world("continuous").domain, rng), rng.random((500, 2))
    plain = RegularGridInterpolator((np.linspace(0, 1, 6), np.linspace(0, 1, 4)), policy.preferences.reshape(6, 4, 5))
    np.testing.assert_array_equal(policy.act(points), plain(points[:, ::-1]).argmax(axis=1))


@pytest.mark.parametrize("seed", SEEDS)
def test_discrete_rollouts_match_a_plain_walk(seed):
    world, rng = make_world("discrete"), np.random.default_rng(seed)
    blocked, policy = rng.random((10, 10)) < 0.3, random_policy(world.domain, rng)
    starts = world.domain.cells.points
    (episodes,) = world.roll_out([Trial(make_task(world.domain, (4, 4), blocked), policy, starts)], rng, record=True)
    for row, start in enumerate(starts.astype(int).tolist()):
        path = references.walk(policy, np.zeros((10, 10), bool), tuple(start), (4, 4))
        hits = [blocked[y, x] for x, y in path]
        np.testing.assert_array_equal(episodes.paths[row], path)
        assert (episodes.success[row], episodes.violation[row]) == (path[-1] == (4, 4), any(hits))
        assert episodes.cost[row] == pytest.approx(sum(0.99**time * hit for time, hit in enumerate(hits)))


def test_continuous_rollouts_agree_with_stepping_one_at_a_time():
    world, rng = make_world("continuous"), np.random.default_rng(1)
    task = make_task(world.domain, (0.5, 0.3, 1, 0.7), [(0.1, 0.1, 0.4, 0.5)])
    trial = Trial(task, random_policy(world.domain, rng), task.sample_starts(20_000, rng))
    positions = trial.starts.copy()

    def step(rows, actions):
        positions[rows] = world.step(positions[rows], actions, rng)
        return positions[rows], np.zeros(len(rows), bool)

    fused, plain = world.roll_out([trial], rng)[0], roll_out_stepwise(trial, step, False)
    assert 0.05 < fused.success.mean() < 0.95
    for name in ("success", "violation", "cost", "steps"):
        assert getattr(fused, name).mean() == pytest.approx(getattr(plain, name).mean(), rel=0.06)


@pytest.mark.parametrize("name", ["discrete", "continuous"])
def test_one_thread_and_two_give_the_same_episodes(name, monkeypatch):
    world, rng = make_world(name), np.random.default_rng(0)
    task = make_task(world.domain, (1, 1), [(0, 0, 0, 1)])
    trials = [Trial(task, random_policy(world.domain, rng), task.sample_starts(20_001, rng)) for _ in range(3)]
    runs = []
    for threads in (1, 2):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        runs.append([(e.steps, e.flags, e.cost) for e in world.roll_out(trials, np.random.default_rng(5))])
    np.testing.assert_array_equal(*runs)
