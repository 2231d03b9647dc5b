import csv
import subprocess
import sys
from pathlib import Path

import pytest

import fastfb


def test_solve_prints_one_json_document_and_saves_what_was_asked(cli, discrete_file):
    result = cli("solve --goal 8,4 --constraints 3,2,6,7 --json --plot p.png --out s --model", discrete_file)
    assert result.status == 0
    assert (
        result.json.items()
        >= {"feasible": True, "success_rate": 1, "violation_rate": 0, "predicted_cost": 0, "discount": 0.99}.items()
    )
    assert fastfb.load_solution("s").multiplier == result.json["multiplier"] > 0
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_solve_draws_the_task_where_it_is(cli, discrete_file):
    out = cli("solve --goal 8,4 --constraints 3,2,6,7 --start 0,5 --model", discrete_file).out
    rows = [line.split() for line in out.splitlines()[:10]]
    assert (rows[4][8], rows[5][0], rows[2][3], rows[7][6]) == ("G", "S", "X", "X")
    assert "discount 0.99" in out and "Task met" in out


def test_an_impossible_task_exits_3_with_the_reason_and_the_best_attempt(cli, discrete_file):
    result = cli("solve --goal 4,4 --constraints 3,2,6,7 --json --out s --model", discrete_file)
    assert (result.status, result.json["feasible"], result.json["violation_rate"]) == (3, False, 0)
    assert "inside a constraint" in fastfb.load_solution("s").reason


@pytest.mark.parametrize(
    ("words", "arguments", "cause"),
    [
        ("--goal 10,3", {"goal": (10, 3)}, "the goal 10,3 is outside the world"),
        ("--goal nan,3", {"goal": (float("nan"), 3)}, "NaN"),
        ("--goal 1.5,3", {"goal": (1.5, 3)}, "is not a cell"),
        ("--goal 1,2,3", {"goal": (1, 2, 3)}, "needs 2 numbers for a point or 4"),
        ("--goal [/red]", {"goal": "[/red]"}, "[/red]"),
        ("--goal 1,1 --constraints 6,5,3,2", {"constraints": [(6, 5, 3, 2)]}, "low corner first"),
        ("--goal 1,1 --constraints 3,2,6", {"constraints": [(3, 2, 6)]}, "a box is 4 numbers"),
        ("--goal 1,1 --constraints .3,.2,.6,.5", {"constraints": [(0.3, 0.2, 0.6, 0.5)]}, "whole-numbered"),
        ("--goal 1,1 --constraints 11,2,16,5", {"constraints": [(11, 2, 16, 5)]}, "outside the world"),
        ("--goal 1,1 --constraints 0,0,9,9", {"constraints": [(0, 0, 9, 9)]}, "nowhere to start"),
        ("--goal 1,1 --start -1,0", {"start": (-1, 0)}, "the start -1,0 is outside"),
        ("--goal 1,1 --budget -1", {"budget": -1}, "must not be negative"),
        ("--goal 1,1 --budget nan", {"budget": float("nan")}, "finite number"),
        ("--goal 1,1 --discount 1.5", {"discount": 1.5}, "discount"),
        ("--goal 1,1 --method braket", {"method": "braket"}, "did you mean 'bracket'"),
        ("--goal 1,1 --seed -1", {"seed": -1}, "seed must be at least 0"),
    ],
)
def test_bad_input_gives_the_same_line_from_both_interfaces(cli, discrete, discrete_file, words, arguments, cause):
    with pytest.raises(fastfb.InputError) as raised:
        discrete.solve(**{"goal": (1, 1)} | arguments)
    assert cause in str(raised.value)
    assert cli(f"solve {words} --model", discrete_file).error == str(raised.value)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("train --out missing/model", "the folder missing does not exist"),
        ("train --out .", "it is a folder"),
        ("train --out m --updates 0", "updates must be at least 1"),
        ("train --out m --recipe slow", "unknown recipe"),
        ("train --out m --world moon", "unknown world 'moon'"),
        ("train", "--out"),
        ("solve --goal 99,9", "outside the world"),
        ("solve --goal 1,1 --plot p.txt", "must end in .png"),
        ("solve --goal 1,1 --model m --out m", "also an input"),
        ("solve --goal 1,1 --model \x1b[31m", "\\x1b[31m: no such file"),
    ],
)
def test_mistakes_are_found_before_any_training(cli, private_cache, tmp_path, words, cause):
    assert cause in cli(words).error
    assert not private_cache.exists() and not list(tmp_path.iterdir())


def test_train_then_evaluate(cli):
    Path("[").mkdir()
    assert "[/red] (discrete" in cli("train --updates 20 --out [/red]").out
    methods = "--method bracket --method exact"
    result = cli(f"evaluate --model [/red] --tasks 4 --rollouts 10 {methods} --json --csv t.csv --plot p.svg")
    assert [(row["method"], row["zero_shot"], row["success_rate"]) for row in result.json["results"]] == 2 * [
        ("bracket", True, 1),
        ("exact", False, 1),
    ]
    assert len(list(csv.DictReader(Path("t.csv").read_text().splitlines()))) == 2 * 2 * 4
    assert "exact (true dynamics)" in cli("evaluate --model [/red] --tasks 2 --method exact").out


def loaded_by(*arguments):
    code = "import sys; from fastfb.cli.main import run; assert run(sys.argv[1:]) == 0; print(*sys.modules)"
    return subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True
    ).stdout.split()


def test_help_loads_neither_torch_nor_numba():
    assert not {"torch", "numba", "numpy"} & set(loaded_by("solve", "--help"))


def test_a_fast_model_solves_without_torch(discrete_file):
    modules = loaded_by("solve", "--goal", "8,8", "--model", discrete_file)
    assert "numba" in modules and not {"torch", "matplotlib", "scipy.optimize"} & set(modules)
