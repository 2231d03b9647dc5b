"""The ApproPO supplement's experiments on the rover: measurements against samples, over many runs."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fastfb.errors import whole_number
from fastfb.evaluation.measuring import true_measurements
from fastfb.experiments.folder import claim, json_bytes, read_json, report
from fastfb.experiments.jobs import runner
from fastfb.kernels.jit import Array
from fastfb.models.embedding import Embedding
from fastfb.models.operator_oracle import OperatorOracle
from fastfb.plots.appropo import Curves, plot_learning
from fastfb.policies import TablePolicy
from fastfb.progress import Progress, silent
from fastfb.solvers.appropo import TOLERANCE, appropo
from fastfb.solvers.blend import objective_weights, stack
from fastfb.solvers.requirements import SAMPLED_GAME
from fastfb.tasks.checking import make_task
from fastfb.training import train
from fastfb.worlds.rover import rover_world

LIMITS = {"failure": 0.2, "reward": -0.17, "diversity": 0.12}
PLAIN = ("failure<=0.2", "reward>=-0.17")
GAMES = [(rate, episodes) for episodes in (10, 20) for rate in (0.01, 1.0)]
# For each figure: the method, its requirements, and each setting's (rate, episodes per update).
FIGURES = {
    4: ("appropo-a2c", PLAIN, GAMES),
    5: ("appropo-a2c", (*PLAIN, "diversity<=0.12"), GAMES),
    6: ("rcpo", PLAIN, [(rate, 10) for rate in (0.001, 0.01, 0.1)]),
}
MOST_SAMPLES = 3_000_000
KEPT_POINTS = 200


def _plotted(values: dict[str, Any]) -> list[float]:
    center = rover_world().domain.tables["visits"].center
    return [values["failure"], values["reward"], float(np.linalg.norm(np.subtract(values["visits"], center)))]


def _run(figure: int, rate: float, episodes: int, seed: int) -> bytes:
    from fastfb.solvers.actor_critic import ActorCritic  # it brings torch
    from fastfb.solvers.rcpo import rcpo

    method, require, _ = FIGURES[figure]
    world = rover_world()
    task = make_task(world.domain, require=require)
    embedding = Embedding(task, *world.true_dynamics(), seed)
    learner, judge = ActorCritic(embedding, episodes), OperatorOracle(embedding)
    gains, began = objective_weights(learner), time.perf_counter()
    if method == "rcpo":
        blend = rcpo(learner, task.requirements[:1], gains, rate=rate)
    else:
        game = replace(SAMPLED_GAME, rate=rate, samples=MOST_SAMPLES)
        blend = appropo(learner, task.requirements, gains, game, maximise=False)
    seconds = time.perf_counter() - began
    tables = [
        (weight, column.policy.table) for weight, column in blend.weighted if isinstance(column.policy, TablePolicy)
    ]
    true: Array = np.sum([weight * judge.column(table).values for weight, table in tables], axis=0)
    coordinates, target = stack(judge, task.requirements)
    history = np.asarray(blend.history)
    # Cached responses cost no samples, so many iterations share one count; the last of each stands for them.
    history = history[np.diff(history[:, 0], append=np.inf) > 0]
    history = history[np.unique(np.linspace(0, len(history) - 1, KEPT_POINTS).astype(int))]
    curve = [[row[0], *_plotted(task.named(row[1:]))] for row in history]
    facts = {"distance": target.distance(true[coordinates]), "samples": learner.samples, "seconds": seconds}
    return json_bytes(facts | {"curve": curve})


def _zero_shot(require: tuple[str, ...], seed: int) -> dict[str, Any]:
    model = train("rover", seed=seed)
    solution = [model.solve(require=require, method="appropo") for _ in range(2)][1]  # the first loads the kernels
    values = true_measurements(model, solution)
    misses = [need.target.distance(np.hstack([values[n] for n in need.names])) for need in solution.task.requirements]
    facts = {"distance": float(np.linalg.norm(misses)), "samples": 0, "seconds": solution.seconds}
    return facts | {"curve": [[model.training["samples"], *_plotted(values)]]}


def _summarise(setting: str, runs: list[dict[str, Any]]) -> dict[str, Any]:
    medians = {name: float(np.median([run[name] for run in runs])) for name in ("samples", "seconds")}
    return {"setting": setting, "runs": len(runs), "reached": sum(r["distance"] <= TOLERANCE for r in runs)} | medians


def reproduce_appropo(
    out: Path,
    *,
    seeds: int = 25,
    seed: int = 0,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """A run has reached the set if its true measurements, evaluated exactly, are within ApproPO's tolerance of it."""
    first = whole_number("the seed", seed, least=0)
    numbers = range(first, first + whole_number("the number of seeds", seeds, most=1000))
    raw = {
        (figure, rate, episodes, n): out / "raw" / f"figure{figure}-rate{rate}-episodes{episodes}-seed{n}.json"
        for figure, (_, _, settings) in FIGURES.items()
        for rate, episodes in settings
        for n in numbers
    }
    with runner(jobs, scheduler, progress) as run:
        claim(out, {"paper": "appropo"})
        run.make({path: partial(_run, *key) for key, path in raw.items()}, "runs")
    results, tables = {}, {}
    for figure, (method, require, settings) in FIGURES.items():
        runs = {
            f"{method}, rate {rate:g}, n = {episodes}": [read_json(raw[figure, rate, episodes, n]) for n in numbers]
            for rate, episodes in settings
        }
        zero_shot, title = _zero_shot(require, seed), f"Figure {figure}: {', '.join(require)}"
        curves: Curves = {setting: [np.array(one["curve"]) for one in group] for setting, group in runs.items()}
        plot_learning(title, curves, zero_shot["curve"][0], LIMITS, out / f"figure{figure}.png")
        rows = [_summarise(f"{setting} (real samples)", group) for setting, group in runs.items()]
        results[f"figure{figure}"] = rows = [*rows, _summarise("appropo, zero-shot", [zero_shot])]
        tables[title] = [
            {"method": row["setting"], "reached the set": f"{row['reached']} of {row['runs']}"}
            | {"median new samples": f"{row['samples']:,.0f}", "median seconds": f"{row['seconds']:.3f}"}
            for row in rows
        ]
    return report(out, {"paper": "appropo", "seed": seed, "seeds": seeds, "results": results}, tables)
