import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import fastfb


@pytest.mark.parametrize(("world", "unit"), [("discrete", 1), ("continuous", 0.1)])
@pytest.mark.parametrize("budget", [0, 0.3])
def test_models_and_solutions_act_the_same_after_saving(request, tmp_path, world, unit, budget):
    model = request.getfixturevalue(world)
    model.save(tmp_path / "model")
    mask = np.zeros((10, 10), bool)
    mask[2:8, 3:5] = True
    task = {
        "goal": (8 * unit, 4 * unit),
        "constraints": [mask, fastfb.Circle((6 * unit, 4 * unit), unit)],
        "budget": budget,
    }
    solution = model.solve(**task)
    solution.save(tmp_path / "solution")
    states = solution.task.sample_starts(200, np.random.default_rng(0))
    expected = solution.policy.act(states)
    for other in (fastfb.load(tmp_path / "model").solve(**task), fastfb.load_solution(tmp_path / "solution")):
        assert other.facts() == solution.facts()
        np.testing.assert_array_equal(other.policy.act(states), expected)
        np.testing.assert_array_equal(other.task.constraints.records, solution.task.constraints.records)


def rewrite(source, target, change):
    with safetensors.safe_open(source, "numpy") as file:
        facts = json.loads(file.metadata()["fastfb"])
    arrays = safetensors.numpy.load_file(source)
    change(facts, arrays)
    safetensors.numpy.save_file(arrays, target, {"fastfb": json.dumps(facts)})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda facts, arrays: facts.update(version=99), "version 99, newer"),
        (lambda facts, arrays: facts.update(version="one"), "header is malformed"),
        (lambda facts, arrays: facts.update(kind="solution"), "holds a solution, not a model"),
        (lambda facts, arrays: facts["domain"].update(high=[4, 4]), "bounds of its states"),
        (lambda facts, arrays: arrays.pop("operator.begin"), "'operator.begin' is missing"),
        (lambda facts, arrays: arrays["operator.successor"].put(3, 100), "successor is out of range"),
        (lambda facts, arrays: arrays["operator.begin"].put(3, 400), "begin is out of order"),
        (lambda facts, arrays: arrays["operator.probability"].put(3, 0.5), "do not sum to 1"),
        (lambda facts, arrays: arrays["network.input.weight"].put(3, np.nan), "holds NaN"),
        (lambda facts, arrays: facts.update(width=8), "has type float32 and shape"),
    ],
)
def test_a_damaged_model_is_refused(discrete_file, tmp_path, change, cause):
    rewrite(discrete_file, tmp_path / "bad", change)
    with pytest.raises(fastfb.InputError, match=cause):
        fastfb.load(tmp_path / "bad")


@pytest.mark.parametrize("kept", [0, 5, 300, -1])
def test_a_truncated_model_is_refused(discrete_file, tmp_path, kept):
    (tmp_path / "cut").write_bytes(discrete_file.read_bytes()[:kept])
    with pytest.raises(fastfb.InputError, match="truncated"):
        fastfb.load(tmp_path / "cut")


def test_a_foreign_file_is_refused(tmp_path):
    safetensors.numpy.save_file({"weight": np.ones(2)}, tmp_path / "other")
    with pytest.raises(fastfb.InputError, match="another program"):
        fastfb.load(tmp_path / "other")


def test_an_interrupted_save_keeps_the_old_file_and_leaves_no_other(discrete, tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    (tmp_path / "model").write_text("old")
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        discrete.save(tmp_path / "model")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("model", "old")]


@pytest.mark.skipif(sys.platform != "linux", reason="the cache folder is redirected through XDG_CACHE_HOME")
def test_two_first_uses_at_once_both_work_and_train_once(private_cache):
    command = [sys.executable, "-m", "fastfb", "solve", "--goal", "8,8", "--json"]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    outputs = [run.communicate() for run in runs]
    assert [json.loads(out)["success_rate"] for out, _ in outputs] == [1, 1]
    assert sum("validation safe success" in err for _, err in outputs) == 1
    assert len(list(private_cache.glob("*.safetensors"))) == 1


def test_the_wheel_has_one_top_level_name_and_runs_elsewhere(discrete_file, tmp_path):
    root = Path(__file__).parent.parent
    shutil.copytree(
        root,
        tmp_path / "source",
        symlinks=True,
        ignore=shutil.ignore_patterns(".*", "build", "__pycache__", "*.egg-info"),
    )
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--no-build-isolation", "./source"]
    subprocess.run(build, cwd=tmp_path, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    assert {path.name for path in (tmp_path / "site").iterdir() if path.suffix != ".dist-info"} == {"fastfb"}
    assert len(list((tmp_path / "site").rglob("*.py"))) == sum(
        len(list((root / part).rglob("*.py"))) for part in ("fastfb", "kernels", "cli")
    )
    solved = f"fastfb.load({str(discrete_file)!r}).solve((8, 8)).feasible"
    code = f"import fastfb; assert {solved}; print(fastfb.kernels.__file__)"
    found = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path / "site", capture_output=True, text=True, check=True
    )
    assert Path(found.stdout.strip()).is_relative_to(tmp_path)
