import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import fastfb
from tests import references

IDS = ["fastfb/Discrete-v0", "fastfb/Continuous-v0", "fastfb/Rover-v0"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", IDS)
def test_gymnasiums_checker_passes(name):
    check_env(gymnasium.make(name).unwrapped)


@pytest.mark.parametrize("imports", ["fastfb, gymnasium", "gymnasium, fastfb", "gymnasium"])
def test_the_ids_work_in_any_order_of_imports(imports):
    code = f"import {imports}; print(type(gymnasium.make_vec('fastfb:fastfb/Discrete-v0', num_envs=2)).__name__)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "WorldVectorEnv\n"


def test_the_vector_environment_follows_the_plain_rules_and_restarts_on_the_next_step():
    envs, rng = gymnasium.make_vec(IDS[0], num_envs=30, max_episode_steps=20), np.random.default_rng(0)
    (before, _), ages, arrivals = envs.reset(seed=0), np.zeros(30), 0
    for _ in range(200):
        actions = rng.integers(5, size=30)
        after, reward, terminated, truncated, info = envs.step(actions)
        ages += 1
        for row, (x, y) in enumerate(after):
            moved, inside, goal = ages[row] > 0, 3 <= x <= 6 and 2 <= y <= 5, (x, y) == (8, 8)
            assert (
                (x, y) == references.grid_step(np.zeros((10, 10)), *before[row], actions[row])
                if moved
                else not (inside or goal)
            )
            expected = (goal, goal, ages[row] == 20 and not goal, inside)
            assert (reward[row], terminated[row], truncated[row], info["cost"][row]) == expected
        before, ages, arrivals = after, np.where(terminated | truncated, -1, ages), arrivals + terminated.sum()
    assert arrivals > 10
    with pytest.raises(fastfb.InputError, match="below 5"):
        envs.step(np.full(30, -1))


@pytest.mark.parametrize("slip", [0.0, 0.3])
def test_steps_on_a_map_with_walls_slip_as_often_as_asked(tmp_path, slip):
    """With slips, this map has exactly as many outcomes as it has cells times actions."""
    (tmp_path / "map.txt").write_text("S.G#\n.#..\n####\n")
    envs = gymnasium.make_vec(IDS[0], num_envs=4000, world=tmp_path / "map.txt", slip=slip, start=(2, 1))
    envs.reset(seed=0)
    after, *_ = envs.step(np.full(4000, references.STEPS.index((1, 0))))
    shares = [(after == cell).all(axis=1).mean() for cell in ((3, 1), (2, 0), (2, 1))]
    assert shares == pytest.approx([1 - slip, slip / 2, slip / 2], abs=0.03)


@pytest.mark.parametrize("world", ["continuous", "rover"])
def test_a_policy_does_in_the_environment_what_was_forecast(request, world):
    task = (
        {"goal": (0.8, 0.8), "constraints": [(0.3, 0.2, 0.6, 0.5)]}
        if world == "continuous"
        else {"require": "failure<=0.3"}
    )
    solution = (fastfb.train("rover") if world == "rover" else request.getfixturevalue(world)).solve(**task)
    envs = gymnasium.make_vec(f"fastfb/{world.title()}-v0", num_envs=4000)
    (states, _), going, sums = envs.reset(seed=1), np.ones(4000, bool), np.zeros(2)
    while going.any():
        states, reward, terminated, truncated, info = envs.step(solution.policy.act(states))
        sums += np.array([reward, info["cost"]]) @ going / 4000
        going &= ~(terminated | truncated)
    assert sums == pytest.approx([1, 0] if world == "continuous" else [solution.measurements["reward"], 0.3], abs=0.025)


def test_cliff_walking_by_id(cli):
    assert "38 of 48 cells" in cli("train --world CliffWalking-v1 --samples 20000 --out model").out
    for start in ("", "--start 3"):
        result = cli(f"solve --model model --goal 47 --constraints 25,34 --plot p.png --json {start}").json
        assert (result["feasible"], result["success_rate"], result["violation_rate"]) == (True, 1, 0)
    assert "can only be stepped" in cli("solve --model model --goal 47 --method exact").error


def test_slippery_frozen_lake_as_an_object_is_forecast_truthfully(tmp_path):
    fastfb.train(gymnasium.make("FrozenLake-v1"), samples=60_000, out=tmp_path / "model")
    model = fastfb.load(tmp_path / "model")
    solution = model.solve(15)
    success = fastfb.measure(model, solution, 1000).success.mean()
    assert success > 0.68 and solution.predicted_success == pytest.approx(success, abs=0.06)


def test_mountain_car_by_id_is_explored_well_enough():
    model = fastfb.train("MountainCar-v0", samples=150_000)
    task = model.task((0.5, -0.07, 0.6, 0.07), [(-1.2, -0.07, -1.1, 0.07)])
    (result,) = fastfb.evaluate(model, tasks=[task], rollouts=50)
    assert result.rate("safe_success").mean >= 0.9


def test_an_environment_that_cannot_be_remade_leaves_a_model_that_still_solves(cli):
    env = gymnasium.wrappers.TransformObservation(gymnasium.make("fastfb/Discrete-v0"), lambda state: state[::-1], None)
    fastfb.train(env, samples=10_000, out="model")
    result = cli("solve --model model --goal 4,8 --require costs<=0 --json").json
    assert result["feasible"] and "needs a simulator" in result["not_measured"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--world Pendulum-v1", "only discrete actions"),
        ("--world Blackjack-v1", "Discrete, MultiDiscrete or Box"),
        ("--world Acrobot-v1", "use the paper recipe"),
        ("--world Nowhere-v0", "cannot make the environment Nowhere-v0"),
        ("--world FrozenLake-v1 --env-option colour=red", "colour"),
        ("--world discrete --slip 0.1", "only to map files"),
    ],
)
def test_what_cannot_work_is_refused(cli, words, cause):
    assert cause in cli(f"train --out model {words}").error
