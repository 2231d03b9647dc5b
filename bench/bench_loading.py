"""Training from a file includes reading it. The baselines only read it, and so are floors."""

import numpy as np
import pytest
import safetensors.numpy

import fastfb
from bench.inputs import write_map
from tests.references import mountain_car_log


@pytest.mark.parametrize("side", [256, 810])
def test_train_from_map(race, timed, tmp_path, side):
    path = write_map(tmp_path, side if timed else 32, "rooms")
    race(
        lambda: fastfb.train(path), {"NumPy, reading only": lambda: np.array(list(map(list, path.read_text().split())))}
    )


@pytest.mark.parametrize(("kind", "rows"), [("npz", 300_000), ("npz", 3_000_000), ("csv", 300_000)])
def test_train_from_log(race, timed, tmp_path, kind, rows):
    log, path = mountain_car_log(rows if timed else 3000, np.random.default_rng(0)), tmp_path / f"log.{kind}"
    if kind == "npz":
        np.savez(path, **log)
    else:
        np.savetxt(
            path,
            np.column_stack(list(log.values())),
            "%.7g",
            ",",
            header="x,v,action,next_x,next_v,terminal",
            comments="",
        )
    read = (lambda: dict(np.load(path))) if kind == "npz" else lambda: np.loadtxt(path, delimiter=",", skiprows=1)
    race(lambda: fastfb.train(data=path), {"NumPy, reading only": read})


@pytest.mark.parametrize(("world", "recipe"), [("discrete", "fast"), ("continuous", "fast"), ("discrete", "paper")])
def test_load_model(race, models, tmp_path, world, recipe):
    models(world, recipe).save(path := tmp_path / "model")
    race(lambda: fastfb.load(path), {"safetensors, without checks": lambda: safetensors.numpy.load_file(path)})
