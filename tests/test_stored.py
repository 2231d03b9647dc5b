"""Files of every released format version still open, whole."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import fastfb
from fastfb.archive import VERSION
from tests.stored.samples import FOLDER, PAPER, TASKS


@pytest.fixture(params=range(1, VERSION + 1))
def expected(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with zipfile.ZipFile(FOLDER / f"version{request.param}.zip") as bundle:
        bundle.extractall()
    return json.loads(Path("expected.json").read_text())


@pytest.mark.parametrize("name", TASKS)
def test_a_stored_model_loses_nothing_and_solves_as_it_did(expected, name):
    model = fastfb.load(f"{name}.model")
    assert model.solve(**TASKS[name]).predicted_reward == pytest.approx(expected[name]["reward"], rel=1e-3, abs=1e-6)
    model.save("again")
    np.testing.assert_equal(*map(safetensors.numpy.load_file, ("again", f"{name}.model")))


@pytest.mark.parametrize("name", TASKS)
def test_a_stored_solution_acts_as_it_did(expected, name):
    solution, then = fastfb.load_solution(f"{name}.solution"), expected[name]
    assert [[weight, policy.act(then["states"]).tolist()] for weight, policy in solution.mixture] == then["policies"]
    assert solution.predicted_reward == then["reward"]


def test_a_stored_checkpoint_resumes_to_its_model(expected):
    then = fastfb.load("paper.model")
    resumed = fastfb.train("map.txt", out="paper.model", resume=True, **PAPER)
    np.testing.assert_equal(*({key: w.numpy() for key, w in model.weights.items()} for model in (resumed, then)))
