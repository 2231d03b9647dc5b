from pathlib import Path

import numpy as np
import pytest

import fastfb
from fastfb.worlds import make_world
from tests import references

UNTIDY = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "blank lines": lambda text: text + "\n\n",
    "no last newline": lambda text: text[:-1],
}


def written(walls, style="plain"):
    tiles = {"plain": ".#", "spaces": " #", "moving ai": ".T"}[style]
    header = "Type octile\nHEIGHT {}\nwidth {}\nmap\n".format(*walls.shape) * (style == "moving ai")
    return header + "".join("".join(tiles[int(wall)] for wall in row) + "\n" for row in walls)


def saved(folder, text, name="map.txt"):
    (folder / name).write_bytes(text.encode())
    return folder / name


@pytest.mark.parametrize("style", ["plain", "spaces", "moving ai"])
@pytest.mark.parametrize("untidy", UNTIDY)
def test_random_maps_are_read_back_however_they_were_saved(tmp_path, style, untidy):
    rng = np.random.default_rng(0)
    for _ in range(30):
        walls = rng.random(rng.integers(2, 9, 2)) < 0.3
        walls[1, 0], walls[0, 1] = True, False
        domain = make_world(saved(tmp_path, UNTIDY[untidy](written(walls, style)))).domain
        assert domain.cells.shape == walls.shape[::-1] and (domain.free == ~walls.ravel()).all()


def test_s_and_g_are_start_and_goal_except_under_a_moving_ai_header(tmp_path):
    lake = fastfb.train(saved(tmp_path, "SFF  \nHHF\nGFF \n"))
    assert len(fastfb.measure(lake, lake.solve(), 1, record=True).paths[0]) == 7
    domain = make_world(saved(tmp_path, "type octile\nheight 1\nwidth 3\nmap\nS.G\n")).domain
    assert domain.free.all() and domain.start is None and domain.goal is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("...\n..\n", "map.txt, line 2: this row has 2 tiles"),
        ("...\n.x.\n", "line 2, column 2: unknown tile 'x'"),
        ("\n\n", "is empty"),
        ("##\n", "no free cell"),
        ("type octile\nheight 2\nwidth 2\nmap\n..\n", "height 2, but there are 1 rows"),
        ("type octile\nheight two\nwidth 2\nmap\n..\n", "line 2"),
        ("type octile\nheight 99999\nwidth 99999\nmap\n", "the limit is 16,777,216"),
    ],
)
def test_a_bad_map_is_refused_by_line(cli, tmp_path, text, cause):
    assert cause in cli("train --out model --world", saved(tmp_path, text)).error


@pytest.mark.parametrize("seed", range(15))
def test_any_map_gets_shortest_safe_paths_and_the_least_multiplier(tmp_path, seed):
    rng = np.random.default_rng(seed)
    walls, keep_out = rng.random((2, 7, 12)) < 0.17
    free = np.argwhere(~(walls | keep_out))[:, ::-1]
    goal, start = map(tuple, rng.choice(free, 2, replace=False).tolist())
    model = fastfb.train(saved(tmp_path, written(walls)))
    solution = model.solve(goal, keep_out, start=start if seed % 2 else None)
    distances = references.safe_distances(walls | keep_out, goal)
    for cell, distance in distances.items():
        path = references.walk(solution.policy, walls, cell, goal)
        assert len(path) - 1 == distance and not any(keep_out[y, x] for x, y in path)
    assert solution.feasible == (start in distances if seed % 2 else len(distances) == len(free))

    def best(multiplier):
        reward = solution.task.goal.cells - multiplier * keep_out.ravel()
        values = references.optimal_values(references.dense(model.dynamics.operator), reward, 0.99)
        return values[solution.task.start_cells].mean()

    assert best(solution.multiplier) == pytest.approx(solution.predicted_reward, abs=1e-6)
    assert solution.multiplier == 0 or best(0.99 * solution.multiplier) > solution.predicted_reward + 1e-7


@pytest.mark.parametrize("budget", [0, 1e-30])
def test_a_corridor_of_five_thousand_steps_is_followed_past_a_shortcut(tmp_path, budget):
    walls = np.zeros((101, 100), bool)
    walls[1::4, :-1] = walls[3::4, 1:] = True
    walls[1, 0] = False
    model = fastfb.train(saved(tmp_path, written(walls)))
    solution = model.solve((50, 100), [(0, 1, 0, 1)], start=(0, 0), budget=budget)
    episodes = fastfb.measure(model, solution, 2)
    assert solution.feasible and episodes.safe_success.all() and episodes.steps.min() > 5000


@pytest.mark.parametrize(("slip", "side"), [(0.1, 9), (2 / 3, 9), (0.137, 9), (0.2, 70)])
def test_slippery_forecasts_and_verdicts_agree_with_exact_and_with_rollouts(tmp_path, slip, side):
    rng = np.random.default_rng(side)
    tiles = rng.choice(list("FH"), (side, side), p=[0.95, 0.05])
    tiles[0, 0], tiles[-1, -1] = "S", "G"
    model = fastfb.train(saved(tmp_path, "\n".join(map("".join, tiles))), slip=slip)
    ours, exact = (model.solve(constraints=[(3, 3, 5, 5)], method=method) for method in (None, "exact"))
    episodes = fastfb.measure(model, ours, 4000)
    assert ours.feasible == exact.feasible and ours.predicted_success > 0.3
    for name in ("success", "violation"):
        assert getattr(ours, f"predicted_{name}") == pytest.approx(getattr(exact, f"predicted_{name}"), abs=0.01)
        assert getattr(ours, f"predicted_{name}") == pytest.approx(getattr(episodes, name).mean(), abs=0.03)


def test_an_edited_map_is_never_answered_from_a_cache(cli, tmp_path):
    for text, status in (("S.G\n", 0), ("S#G\n", 3)):
        assert cli("solve --world", saved(tmp_path, text, "discrete")).status == status


def test_every_command_works_on_a_large_map(cli, tmp_path):
    saved(tmp_path, written(np.zeros((90, 200), bool)))
    Path("rows.scen").write_text("version 1\n0\tmap.txt\t200\t90\t0\t0\t199\t89\t235.9\n")
    assert "no network" in cli("train --world map.txt --out model").out
    task = "--model model --goal 199,89 --constraints 50,20,90,70 --plot p.png"
    assert max(map(len, cli(f"solve {task}").out.splitlines())) <= 120
    assert cli(f"privileged-sweep {task} --rollouts 5").status == cli(f"tradeoff {task} --points 2").status == 0
    for tasks in ("--tasks 2", "--task rows.scen"):
        assert {row["success_rate"] for row in cli(f"evaluate --model model {tasks} --json").json["results"]} == {1}
