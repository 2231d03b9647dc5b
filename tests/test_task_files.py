import json
from pathlib import Path

import numpy as np
import pytest

import fastfb

BATCH = """
start = [0, 4]
[constraints]
shelf = { box = [3, 2, 6, 7] }

[[task]]
name = "[/red]"
goal = [8, 4]

[[task]]
goal = { circle = { center = [8, 4], radius = 1 } }
constraints = [[7, 0, 7, 1], { name = "wet floor", polygon = [[4, 8], [5, 8], [5, 9], [4, 9]], budget = 2 }]
"""


def read(model, folder, text, name="tasks.toml"):
    (folder / name).write_bytes(text.encode())
    return model.read_tasks(folder / name)


@pytest.mark.parametrize("seed", range(20))
def test_a_random_file_gives_the_task_that_python_does(discrete, tmp_path, seed):
    rng = np.random.default_rng(seed)
    low, center, start, goal = rng.integers(8, size=(4, 2)).tolist()
    corners, mask, budget = rng.uniform(0, 9, (3, 2)).tolist(), rng.random((10, 10)) < 0.1, rng.random()
    rows = json.dumps(["".join(".#"[int(cell)] for cell in row) for row in mask])
    shapes = [
        f"box = {low + low}",
        f"circle = {{center = {center}, radius = 1.5}}",
        f"polygon = {corners}",
        f"mask = {rows}",
    ]
    text = f"Goal = {[float(x) for x in goal]}\nstart = {start}\nbudget = {budget}\n"
    text += "".join(
        f"[[constraints]]\n{shape}\n" if seed % 2 else f"[constraints.c{i}]\n{shape}\n"
        for i, shape in enumerate(shapes)
    )
    (task,) = read(discrete, tmp_path, "\ufeff" + text.replace("\n", "\r\n") if seed % 3 else text)
    same = discrete.task(goal, [low + low, fastfb.Circle(center, 1.5), fastfb.Polygon(corners), mask], start=start)
    assert (task.goal.cells == same.goal.cells).all() and (task.constraints.cells == same.constraints.cells).all()
    assert (task.budget, task.start.tolist()) == (budget, [start])


def test_a_batch_shares_constraints_and_keeps_each_budget(cli, discrete_file):
    Path("tasks.toml").write_text(BATCH)
    first, second = cli("solve --task tasks.toml --out s.st --json --model", discrete_file).json["tasks"]
    assert (first["name"], first["violation_rate"]) == ("[/red]", 0)
    sums = second["true_measurements"]
    assert second["feasible"] and sums["shelf"] + sums["constraint 2"] < 1e-9 < sums["wet floor"] <= 2
    assert fastfb.load_solution("s-2.st").measurements == second["measurements"]
    assert "[/red]" in cli("solve --task tasks.toml --model", discrete_file).out
    assert cli("solve --task tasks.toml --constraints 1,0,1,9 --model", discrete_file).status == 3
    assert len(cli("evaluate --task tasks.toml --json --model", discrete_file).json["results"]) == 2


@pytest.mark.parametrize("world", ["discrete", "continuous"])
def test_a_batch_gives_what_single_solves_give(request, world):
    model = request.getfixturevalue(world)
    requests = [
        {"goal": t.goal.shapes[0], "constraints": t.constraints.shapes} for t in fastfb.generate_tasks(model.domain, 9)
    ]
    assert [s.facts() for s in model.solve_many(requests)] == [model.solve(**request).facts() for request in requests]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("goal = [1, 1]\nbugdet = 1", "unknown key 'bugdet' (did you mean 'budget'?)"),
        ("[[task]]\ngoal = [1, 1]\n[[task]]\ngoal = [1, 99]", "task 2: the goal 1,99 is outside"),
        ("goal = [1, 1]\n[constraints.a]\nboxx = [1, 1, 2, 2]", "a: unknown key 'boxx'"),
        ("goal = [1, 1]\n[constraints.a]\nbox = [2, 2, 3, 3]\nbudget = -1", "must not be negative"),
        ("goal = [1, 1]\n[[constraints]]\ncircle = {center = [1, 1]}", "center and radius"),
        ("goal = [1, 1]\n[[constraints]]\nmask = ['..', '.']", "row 2 of the mask"),
        ("goal = [nan, 1]", "NaN"),
        ("goal = [1, 1", "not valid TOML"),
        ("goal = " + "[" * 5000, "nested too deeply"),
        ("", "needs a goal"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(discrete, tmp_path, text, cause):
    with pytest.raises(fastfb.InputError) as raised:
        read(discrete, tmp_path, text)
    assert "tasks.toml" in str(raised.value) and cause in str(raised.value)


def test_scenarios_are_read_back_and_checked_against_the_map(discrete, tmp_path):
    ends = np.random.default_rng(0).integers(10, size=(50, 4)).tolist()
    rows = "".join("0\tmy map.map\t10\t10\t{}\t{}\t{}\t{}\t3.4\r\n".format(*row) for row in ends)
    tasks = read(discrete, tmp_path, f"\ufeffVersion 1\r\n{rows}\r\n", "a.scen")
    assert [[*task.start[0], *task.goal.shapes[0].low] for task in tasks] == ends
    for row, cause in (
        ("0 m 32 32 1 1 2 2 1", "line 2: it is for a map of 32 x 32"),
        ("0 m 10 10 1", "line 2: a row is"),
    ):
        with pytest.raises(fastfb.InputError, match=cause):
            read(discrete, tmp_path, f"version 1\n{row}\n", "a.scen")
