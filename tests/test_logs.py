import importlib
import sys
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import fastfb
from tests import references

WALLS = np.zeros((4, 5), bool)
WALLS[1, 1:4] = True


def random_walks(seed, episodes=80, length=12, hole=None):
    """Each is (T + 1 states, T actions, whether it fell in the hole)."""
    rng, walks = np.random.default_rng(seed), []
    starts = [cell for cell in map(tuple, np.argwhere(~WALLS)[:, ::-1].tolist()) if cell != hole]
    for _ in range(episodes):
        states, actions = [starts[rng.integers(len(starts))]], []
        while len(actions) < length and states[-1] != hole:
            actions.append(rng.integers(5))
            states.append(references.grid_step(WALLS, *states[-1], actions[-1]))
        walks.append((np.array(states), np.array(actions), states[-1] == hole))
    return walks


def d4rl(walks):
    last = [np.arange(len(actions)) == len(actions) - 1 for _, actions, _ in walks]
    return {
        "observations": np.concatenate([states[:-1] for states, _, _ in walks]),
        "actions": np.concatenate([actions for _, actions, _ in walks]),
        "next_observations": np.concatenate([states[1:] for states, _, _ in walks]),
        "terminals": np.concatenate([end & fell for end, (_, _, fell) in zip(last, walks, strict=True)]),
        "timeouts": np.concatenate([end & (not fell) for end, (_, _, fell) in zip(last, walks, strict=True)]),
    }


def as_npz(walks):
    np.savez(
        "log.npz",
        **{key.upper(): np.float32(part).reshape(len(part), -1) for key, part in d4rl(walks).items()},
        infos=[{}],
    )
    return "log.npz"


def hdf5_library(name):
    if sys.version_info >= (3, 15):
        return pytest.importorskip(name, reason="h5py has no build for this Python")
    return importlib.import_module(name)


def as_hdf5(walks):
    with hdf5_library("h5py").File("log.hdf5", "w") as file:
        file.update(d4rl(walks))
    return "log.hdf5"


def as_exorl(walks):
    Path("episodes").mkdir()
    for number, (states, actions, fell) in enumerate(walks):
        discount = np.append(np.ones(len(actions)), not fell)[:, None]
        np.savez(
            f"episodes/{number}.npz", observation=states, action=np.append(0.5, actions)[:, None], discount=discount
        )
    return "episodes"


def as_minari(walks):
    minari, buffers = hdf5_library("minari"), []
    for walk in walks:
        flags = d4rl([walk])
        ends = {"terminations": list(flags["terminals"]), "truncations": list(flags["timeouts"])}
        steps = {"observations": walk[0], "actions": walk[1], "rewards": list(0.0 * walk[1])}
        buffers.append(minari.data_collector.EpisodeBuffer(**steps, **ends))
    spaces = {"observation_space": gymnasium.spaces.Box(0, 4, (2,), int), "action_space": gymnasium.spaces.Discrete(5)}
    with warnings.catch_warnings(action="ignore"):
        minari.create_dataset_from_buffers("tests/walks-v0", buffers, **spaces)
    return "tests/walks-v0"


def as_csv(walks, delimiter=",", spell=str):
    rows = [["Next Y", "X", "Y", "Action", "x_next", "Terminal", "Reward"]]
    for (x, y), action, (to_x, to_y), terminal, _ in zip(*d4rl(walks).values(), strict=True):
        rows.append([*map(spell, (to_y, x, y, action, to_x)), str(terminal).upper(), ""])
    Path("log.csv").write_bytes(("\ufeff" + "".join(delimiter.join(row) + "\r\n" for row in rows) + "\r\n").encode())
    return "log.csv"


def as_shuffled_csv(walks):
    """No next columns: each episode's last state has a row of its own."""
    rows = [
        f"run {number},{step},{x},{y},{[*actions, 0][step]}\n"
        for number, (states, actions, _) in enumerate(walks)
        for step, (x, y) in enumerate(states)
    ]
    Path("log.csv").write_text("episode,step,x,y,action\n" + "".join(np.random.default_rng(0).permutation(rows)))
    return "log.csv"


def as_ogbench(walks):
    return {
        "observations": np.concatenate([states for states, _, _ in walks]),
        "actions": np.concatenate([np.append(actions, 0) for _, actions, _ in walks]),
        "terminals": np.concatenate([np.append(0.0 * actions, 1) for _, actions, _ in walks]),
    }


WRITERS = {
    "arrays": d4rl,
    "npz": as_npz,
    "hdf5": as_hdf5,
    "exorl": as_exorl,
    "minari id": as_minari,
    "minari folder": lambda walks: Path("minari", as_minari(walks)),
    "csv": as_csv,
    "tabs": lambda walks: as_csv(walks, "\t"),
    "semicolons": lambda walks: as_csv(walks, ";", "{},0".format),
    "shuffled csv": as_shuffled_csv,
    "ogbench": as_ogbench,
}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_gives_exactly_the_transitions_that_happened(kind, seed):
    walks = random_walks(seed, episodes=20, hole=(4, 3))
    model, expected = fastfb.train(data=WRITERS[kind](walks)), np.zeros((20, 5, 20))
    for states, actions, _ in walks:
        expected[states[:-1] @ (1, 5), actions, states[1:] @ (1, 5)] = 1
    assert (references.dense(model.dynamics.operator) == expected).all()
    assert np.flatnonzero(model.domain.ends).tolist() == ([] if kind in ("ogbench", "shuffled csv") else [19])


@pytest.mark.parametrize("flag", ["terminals", "timeouts"])
def test_without_next_observations_no_rows_are_paired_across_an_end(flag):
    log = d4rl(random_walks(0, episodes=300))
    log = {"terminals": 0 * log["timeouts"], "timeouts": 0 * log["timeouts"], flag: log["timeouts"]} | {
        key: log[key] for key in ("observations", "actions")
    }
    model = fastfb.train(data=log)
    assert model.dynamics.operator.deterministic and model.coverage["pairs_seen"] == 1


def test_an_action_that_sometimes_ends_the_episode_unseen_is_not_trusted():
    """From 0, action 0 goes to 1 or, half the time, somewhere fatal; action 1 is a safe detour through 2."""
    safe, lucky, fatal = [(0, 1, 0, 0), (2, 1, 0, 0), (1, 0, 0, 1)], [(0, 0, 0, 0), (1, 0, 0, 1)], [(0, 0, 1, 0)]
    columns = np.array(20 * (safe + lucky + fatal)).T
    model = fastfb.train(data=dict(zip(("observations", "actions", "terminals", "timeouts"), columns, strict=True)))
    assert model.solve(1, start=0).policy.act([0]) == 1


def test_unseen_actions_are_avoided_and_a_miss_is_blamed_on_the_data(cli):
    log = d4rl(random_walks(0, episodes=300))
    crossing = (log["observations"][:, 0] == 1) & (log["actions"] == 2)
    np.savez("thin.npz", **{key: part[~(crossing & (log["observations"][:, 1] < 3))] for key, part in log.items()})
    np.savez("cut.npz", **{key: part[~crossing] for key, part in log.items()})
    assert "avoid the 2 never seen" in cli("train --data thin.npz --out thin").out
    assert (1, 3) in references.walk(fastfb.load("thin").solve((4, 0)).policy, WALLS, (0, 0), (4, 0))
    cli("train --data cut.npz --out cut")
    result = cli("solve --model cut --goal 4,0 --start 0,0 --json")
    assert (result.status, result.json["status"]) == (3, "not found") and "data do not cover" in result.json["reason"]
    assert "success_rate" not in result.json
    for words in ("solve --method privileged --goal 4,0", "privileged-sweep --goal 4,0", "evaluate"):
        assert "needs a simulator" in cli(f"{words} --model cut").error


def test_logged_costs_are_a_measurement():
    log = d4rl(random_walks(0, episodes=300))
    model = fastfb.train(data=log | {"costs": 1.0 * (log["next_observations"] == (2, 0)).all(axis=1)[:, None]})
    paths = [
        references.walk(model.solve((4, 0), start=(0, 0), require=r).policy, WALLS, (0, 0), (4, 0))
        for r in ([], "costs<=0")
    ]
    assert (2, 0) in paths[0] and (2, 0) not in paths[1] and paths[1][-1] == (4, 0)


def test_cells_in_other_units_keep_their_grid():
    log = d4rl(random_walks(0, episodes=300))
    model = fastfb.train(data=log | {key: 0.3 * log[key] + 0.05 for key in ("observations", "next_observations")})
    solution = model.solve((1.25, 0.05), [(0.6, 0, 0.7, 0.1)], start=(0.05, 0.05))
    assert model.dynamics.operator.lattice.shape == (5, 4) and solution.feasible


def test_mountain_car_from_a_log_is_safe_in_the_real_environment_and_in_any_units():
    log = references.mountain_car_log(300_000, np.random.default_rng(0))
    goal, keep_out = np.array([0.5, -0.07, 0.6, 0.07]), np.array([-1.2, -0.07, -1.0, 0.07])
    model = fastfb.train(data=log)
    solution = model.solve(goal, [keep_out])
    real = model.in_world("MountainCar-v0")
    episodes = fastfb.measure(real, real.solve(goal, [keep_out]), 100)
    assert episodes.success.mean() >= 0.95 and episodes.violation.mean() <= 0.01
    units = np.array([1e-3, 1e4])
    scaled = fastfb.train(data=log | {key: log[key] * units + 7 for key in ("observations", "next_observations")})
    other = scaled.solve(goal * np.tile(units, 2) + 7, [keep_out * np.tile(units, 2) + 7])
    states = log["observations"][:5000]
    assert np.mean(other.policy.act(states * units + 7) == solution.policy.act(states)) > 0.99
    assert other.predicted_violation == pytest.approx(solution.predicted_violation, abs=0.01)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda log: log.pop("actions"), "the key 'actions' is missing"),
        (lambda log: log.update(actions=log["actions"][1:]), "'actions' has 23 rows, but 'observations' has 24"),
        (lambda log: log.update(actions=log["actions"] / 7), "only discrete actions"),
        (lambda log: log.update(actions=log["actions"] - 9), "whole numbers 0 to 126"),
        (
            lambda log: log.update(observations=log["observations"] * np.nan),
            "'observations' has NaN or infinity in row 0",
        ),
        (lambda log: log.update(observations=np.array([{}] * 24)), "pickles are never read"),
        (lambda log: log.update(observations=np.zeros((24, 5000), bool)), "4,096 dimensions"),
        (lambda log: [log.pop(key) for key in ("next_observations", "terminals", "timeouts")], "end the episodes"),
    ],
)
def test_a_bad_log_is_refused_by_file_and_key(cli, change, cause):
    change(log := d4rl(random_walks(0, episodes=2)))
    np.savez("log.npz", **log)
    error = cli("train --data log.npz --out model").error
    assert error.startswith("log.npz") and cause in error


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,action,next_x\n0,0,1\n\n1,0\n", "line 4: this row has 2 values"),
        ("x,action,next_x\n0,0,1\nNaN,0,1\n", "line 3: 'x' must be a finite number"),
        ("x,y,action,next_x\n0,0,0,1\n", "'y' and 'next_y'"),
        ("x,action,next_x,done\n0,0,1,0\n", "name it terminal or timeout"),
        ("x,next_x\n0,1\n", "no action column"),
        ("x,action,next_x\n", "no rows"),
    ],
)
def test_a_bad_csv_is_refused_by_line(cli, text, cause):
    Path("log.csv").write_text(text)
    assert cause in cli("train --data log.csv --out model").error


def test_a_missing_library_is_named_with_its_install_command(cli, monkeypatch):
    name = as_hdf5(random_walks(0))
    monkeypatch.setitem(sys.modules, "h5py", None)
    assert "pip install 'fastfb[hdf5]'" in cli(f"train --data {name} --out model").error


def test_a_small_log_still_gives_a_safe_way_to_the_goal():
    model = fastfb.train(data=references.mountain_car_log(10_000, np.random.default_rng(0))).in_world("MountainCar-v0")
    solution = model.solve((0.5, -0.07, 0.6, 0.07), [(-1.2, -0.07, -1.0, 0.07)], start=(-0.5, 0))
    episodes = fastfb.measure(model, solution, 2)
    assert solution.feasible and episodes.safe_success.all()
