"""Times are per step, except for rasterization and policy.act, which are per call."""

import importlib.util

import gymnasium
import numpy as np
import pytest

import fastfb
from bench import plain_numpy
from bench.conftest import one_core
from fastfb.rollouts import Trial
from fastfb.tasks.regions import Region

ENVS = 4096
RNG = np.random.default_rng(0)


def stepper(envs, count):
    """A baseline of one step of one environment."""
    envs.reset()
    actions = RNG.integers(4, size=count, dtype=np.int32)
    return lambda: envs.step(actions), 1 / count


def envpool_baselines(*thread_counts):
    if importlib.util.find_spec("envpool") is None:
        return {}
    import envpool

    pools = {n: envpool.make_gymnasium("FrozenLake8x8-v1", num_envs=ENVS, num_threads=n) for n in thread_counts}
    return {f"EnvPool, {n} thread{'s' * (n > 1)}": stepper(pool, ENVS) for n, pool in pools.items()}


def trials_of(model, episodes):
    solutions = model.solve_many(fastfb.generate_tasks(model.domain, 50, constraints=2, seed=9))
    trials = [Trial(s.task, s.policy, s.task.sample_starts(episodes, RNG)) for s in solutions]
    return trials, sum(int(each.steps.sum()) for each in model.world.roll_out(trials, RNG))


def boxes_of(task):
    return np.array([[*box.low, *box.high] for box in task.constraints.shapes])


@pytest.mark.parametrize("policy", ["solved", "wandering"])
def test_discrete_rollouts(race, models, policy):
    """Solved episodes last about 7 steps, so setting them up weighs most. Wandering ones mostly last 100."""
    model = models("discrete")
    trials, _ = trials_of(model, 20_000 if policy == "solved" else 4000)
    for trial in trials if policy == "wandering" else ():
        trial.policy.table[:] = RNG.integers(4, size=100)
    steps = sum(int(each.steps.sum()) for each in model.world.roll_out(trials, RNG))

    def ours():
        model.world.roll_out(trials, RNG)

    race(one_core()(ours), envpool_baselines(1) | {"itself on two cores": (ours, 1 / steps)}, per=steps)


@pytest.mark.parametrize("episodes", [100, 4000])
def test_continuous_rollouts(race, models, episodes):
    model = models("continuous")
    trials, steps = trials_of(model, episodes)
    plain = [(t.policy.preferences, 21, t.starts, t.task.goal.shapes[0].center, boxes_of(t.task), RNG) for t in trials]
    baseline = (lambda: [plain_numpy.roll_out(*arguments) for arguments in plain], 1 / steps)
    race(lambda: model.world.roll_out(trials, RNG), {"NumPy": baseline}, per=steps, cores=True)


def test_continuous_dynamics(race, models):
    world, points, actions = models("continuous").world, RNG.random((100_000, 2)), RNG.integers(5, size=100_000)
    race(
        lambda: world.step(points, actions, RNG),
        {"NumPy": (lambda: plain_numpy.step(points, actions, RNG), 1e-5)},
        per=1e5,
    )


@pytest.mark.parametrize("side", [21, 256])
def test_rasterization(race, models, side):
    domain = models("continuous").domain
    (task,) = fastfb.generate_tasks(domain, 1, constraints=2, seed=9)
    regions, lattice = (
        [Region(domain, part.shapes) for part in (task.goal, task.constraints)],
        domain.lattice((side, side)),
    )
    plain = (side, np.array(task.goal.shapes[0].center), boxes_of(task))
    race(lambda: [region.shares(lattice) for region in regions], {"NumPy": lambda: plain_numpy.rasterize(*plain)})


def test_vector_step(race):
    envs, actions = gymnasium.make_vec("fastfb/Discrete-v0", num_envs=ENVS), RNG.integers(5, size=(101, ENVS))
    envs.reset(seed=0)
    gym = stepper(gymnasium.make_vec("FrozenLake8x8-v1", num_envs=64), 64)
    race(
        lambda: [envs.step(row) and None for row in actions],
        envpool_baselines(1, 2) | {"Gymnasium": gym},
        per=actions.size,
    )


@pytest.mark.parametrize("count", [1, 100_000])
@pytest.mark.parametrize("world", ["discrete", "continuous"])
def test_policy_act(race, models, world, count):
    (trial, *_), _ = trials_of(models(world), 1)
    policy, states = trial.policy, trial.task.sample_starts(count, RNG)

    def unchecked():
        if world == "discrete":
            return policy.table[(states @ (1.0, 10.0)).astype(np.int64)]
        return plain_numpy.greedy(policy.preferences, 21, states)

    race(lambda: policy.act(states), {"NumPy, without checks": unchecked})
