"""Samples of every stored kind. `python -m tests.stored.samples` adds those of a new format version."""

import json
import zipfile
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import fastfb
from fastfb.archive import VERSION, open_archive

FOLDER = Path(__file__).parent
PAPER = {"recipe": "paper", "width": 8, "dim": 4, "batch": 8, "updates": 40, "device": "cpu"}
TASKS = {
    "map": {"goal": (3, 0), "constraints": [(1, 0, 2, 0)], "start": (0, 0), "budget": 0.5},
    "line": {"goal": (0.8, 1.0), "constraints": [(0.0, 0.1)], "start": (0.4,)},
    "rover": {"require": ["failure<=0.1"], "maximize": "reward"},
    "lake": {"goal": 15},
    "paper": {"goal": (3, 0), "constraints": [(1, 0, 2, 0)], "improve": False},
    "wide": {"goal": (0.5, 0, 0, 0, 0, 1, 1, 1, 1, 1)},
}


def walk(dims, rng):
    states, actions = rng.uniform(size=(200, dims)).round(4), rng.integers(2, size=200)
    arrivals = (states + 0.2 * actions[:, None] - 0.1).clip(0, 1)
    return {"observations": states, "actions": actions, "next_observations": arrivals, "costs": states[:, 0]}


def thinned(array):
    """Mostly zeros, which compress."""
    kept = np.arange(array.size).reshape(array.shape) % 257 == 0
    return array * kept if array.size > 1000 else array


def paper_model(name, **source):
    """Trained to its last checkpoint, and then finished from a thinned copy of that."""
    out, checkpoint = Path(f"{name}.model"), Path(f"{name}.model.checkpoint")
    fastfb.train_seeds(seeds=[0], checkpoint=checkpoint, **PAPER, **source)
    with open_archive(checkpoint, "checkpoint") as archive:
        replace(archive, arrays={key: thinned(a) for key, a in archive.arrays.items()}).save(checkpoint, "checkpoint")
    fastfb.train_seeds(seeds=[0], checkpoint=checkpoint, **PAPER, **source)[0].save(out)


def write_samples():
    rng, expected = np.random.default_rng(0), {}
    Path("map.txt").write_text("....\n.#H.\n....\n")
    fastfb.train("map.txt", slip=0.1, updates=10, width=8, device="cpu", out="map.model")
    fastfb.train(data=walk(1, rng), out="line.model")
    fastfb.train("rover", out="rover.model")
    fastfb.train("FrozenLake-v1", samples=5000, out="lake.model")
    paper_model("paper", world="map.txt")
    paper_model("wide", data=walk(5, rng))
    Path("wide.model.checkpoint").unlink()
    for name, task in TASKS.items():
        solution = fastfb.load(f"{name}.model").solve(**task)
        solution.save(f"{name}.solution")
        states = solution.task.sample_starts(20, rng)
        policies = [[weight, policy.act(states).tolist()] for weight, policy in solution.mixture]
        expected[name] = {"reward": solution.predicted_reward, "states": states.tolist(), "policies": policies}
    Path("expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    with (
        zipfile.ZipFile(FOLDER.resolve() / f"version{VERSION}.zip", "x", zipfile.ZIP_LZMA) as bundle,
        TemporaryDirectory() as scratch,
        chdir(scratch),
    ):
        write_samples()
        for path in sorted(Path().iterdir()):
            bundle.write(path)
