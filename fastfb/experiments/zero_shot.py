"""The zero-shot paper's experiments: seeds x worlds x numbers of constraints x tasks x rollouts."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from fastfb.errors import one_of, whole_number
from fastfb.evaluation.protocol import experiments, run_method
from fastfb.evaluation.results import Result, write_csv
from fastfb.evaluation.sweeps import SweepResult, run_sweep
from fastfb.experiments.folder import claim, json_bytes, read_json, report
from fastfb.experiments.jobs import runner
from fastfb.models.loading import load
from fastfb.names import DEVICES, RECIPES
from fastfb.plots.results import plot_results
from fastfb.plots.zero_shot import plot_cost_curves, plot_pareto, plot_training, plot_value_maps
from fastfb.progress import Progress, silent
from fastfb.training import train_seeds
from fastfb.training.checkpoint import checkpoint_path

WORLDS, CONSTRAINTS = ("discrete", "continuous"), (1, 2)
# Beside the paper's methods and the default: (method, improve).
BASELINES = ((None, False), ("plan", True), ("exact", True))


@contextmanager
def _scratch_file() -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        yield Path(folder, "model")


def _train(world: str, seed: int, **options: Any) -> bytes:
    with _scratch_file() as path:
        train_seeds(world, [seed], **options)[0].save(path)
        return path.read_bytes()


def _evaluate(model: bytes, constraints: int, tasks: int, rollouts: int, seed: int) -> bytes:
    with _scratch_file() as path:
        path.write_bytes(model)
        (experiment,) = experiments(load(path), tasks, constraints, rollouts, seed)
    swept = run_sweep(experiment, rollouts=rollouts, improve=True, seed=seed)
    others = [run_method(experiment, m, rollouts=rollouts, improve=improve, seed=seed) for m, improve in BASELINES]
    return json_bytes(asdict(SweepResult(swept.curve, swept.methods + others)))


def _join(runs: list[Any]) -> SweepResult:
    """One result from those of each seed."""

    def joined(parts: list[dict[str, Any]]) -> dict[str, Any]:
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    methods = zip(*(run["methods"] for run in runs), strict=True)
    results = [Result(**seeds[0] | {"columns": joined([one["columns"] for one in seeds])}) for seeds in methods]
    return SweepResult(joined([run["curve"] for run in runs]), results)


def reproduce_zero_shot(
    out: Path,
    *,
    recipe: str = "fast",
    seeds: int = 3,
    seed: int = 0,
    tasks: int = 50,
    rollouts: int = 100,
    updates: int | None = None,
    device: str = "cpu",
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Models take the seeds from `seed` on. Asking for more seeds later adds to the folder."""
    first = whole_number("the seed", seed, least=0)
    numbers = range(first, first + whole_number("the number of seeds", seeds, most=1000))
    training: dict[str, Any] = {
        "recipe": one_of("recipe", recipe, RECIPES),
        "device": one_of("device", device, DEVICES),
        "updates": None if updates is None else whole_number("updates", updates),
    }
    protocol = {"tasks": whole_number("tasks", tasks), "rollouts": whole_number("rollouts", rollouts), "seed": seed}
    settings = {"paper": "zero-shot", **training, **protocol}
    models = {(world, n): out / "models" / f"{world}-seed{n}.safetensors" for world in WORLDS[::-1] for n in numbers}
    raw = {
        (w, n, count): out / "raw" / f"{w}-seed{n}-constraints{count}.json" for w, n in models for count in CONSTRAINTS
    }
    with runner(jobs, scheduler, progress) as run:
        claim(out, settings)
        checkpoints = {path: None if scheduler else checkpoint_path(path) for path in models.values()}
        run.make(
            {p: partial(_train, *key, checkpoint=checkpoints[p], **training) for key, p in models.items()}, "models"
        )
        for path in models.values():
            checkpoint_path(path).unlink(missing_ok=True)
        loaded = {world: [load(models[world, n]) for n in numbers] for world in WORLDS}
        run.make(
            {
                path: partial(_evaluate, models[w, n].read_bytes(), count, **protocol)
                for (w, n, count), path in raw.items()
            },
            "evaluations",
        )
    sweeps = [_join([read_json(raw[world, n, count]) for n in numbers]) for world in WORLDS for count in CONSTRAINTS]
    results = [result for swept in sweeps for result in swept.methods]
    plot_cost_curves([group[0] for group in loaded.values()], seed, out / "figure1.png")
    plot_value_maps(loaded["continuous"][0], seed, out / "figure2.png")
    plot_results(results, out / "figure3.png")
    plot_pareto(sweeps, out / "figure4.png")
    plot_training(loaded, out / "figure5.png")
    write_csv(results, out / "results.csv")
    curves = {world: [model.training["curve"] for model in group] for world, group in loaded.items()}
    summary = settings | {"seeds": seeds, "results": [swept.summary() for swept in sweeps], "training": curves}
    return report(out, summary, {s.methods[0].heading: [result.cells() for result in s.methods] for s in sweeps})
