"""Solutions as JSON and as text."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from fastfb.cli.output import print_facts, print_table, say
from fastfb.errors import NoSimulatorError
from fastfb.evaluation.measuring import measure, true_measurements
from fastfb.evaluation.results import RATES
from fastfb.models.base import Model
from fastfb.names import label
from fastfb.solution import Solution

SAMPLE_PATHS = 16
LISTED_WEIGHTS = 6


def describe(model: Model, solution: Solution, rollouts: int | None, seed: int) -> dict[str, Any]:
    task = solution.task
    facts = solution.facts() | {"world": model.domain.name, "name": task.name, "seconds": solution.seconds}
    facts |= {"budget": task.budget, "discount": task.discount}
    facts["cut_off"] = solution.cut_off.astype(int if model.domain.finite else float).tolist()
    rollouts = rollouts or (1000 if model.world and model.world.readable else 100)
    try:
        if task.goal.shapes:
            episodes = measure(model, solution, rollouts, seed=seed)
            facts |= {f"{name}_rate": float(getattr(episodes, name).mean()) for name in RATES}
            facts |= {"measured_cost": float(episodes.cost.mean()), "rollouts": rollouts}
        if not task.plain:
            facts["true_measurements"] = true_measurements(model, solution, rollouts, seed=seed)
    except NoSimulatorError as error:
        facts["not_measured"] = str(error)
    return facts


def _percent(chance: float | None) -> str:
    return "-" if chance is None else f"{chance:.1%}"


def _rates(success: float | None, violation: float | None, cost: float) -> str:
    return ("" if success is None else f"success {success:.1%}, violation {_percent(violation)}, ") + f"cost {cost:.4g}"


def _values(named: dict[str, Any]) -> str:
    return ", ".join(f"{name} {value:.6g}" for name, value in named.items() if isinstance(value, float))


def _lines(solution: Solution, facts: dict[str, Any]) -> Iterator[tuple[str, str]]:
    task, samples = solution.task, f", {solution.samples:,} real steps" if solution.samples else ""
    yield "method", f"{label(solution.method)}: {solution.engine}{samples}"
    yield "multiplier", f"{solution.multiplier:.4g}"
    if task.plain:
        yield "budget", f"{task.budget:g} (costs use discount {task.discount:g})"
    else:
        yield "discount", f"{task.discount:g}"
        if solution.requirements:
            yield (
                "requires",
                ", ".join(f"{text} ({'met' if met else 'missed'})" for text, met in solution.requirements.items()),
            )
    if task.goal.shapes:
        yield "forecast", _rates(solution.predicted_success, solution.predicted_violation, solution.predicted_cost)
    if "rollouts" in facts:
        rates = _rates(facts["success_rate"], facts["violation_rate"], facts["measured_cost"])
        yield "measured", f"{rates} ({facts['rollouts']:,} rollouts)"
    if not task.plain:
        yield "forecast sums", _values(solution.measurements)
    if "true_measurements" in facts:
        yield "true sums", f"{_values(facts['true_measurements'])} (simulator)"
    if "not_measured" in facts:
        yield "measured", f"no: {facts['not_measured']}"
    if len(weights := sorted(facts["weights"], reverse=True)) > 1:
        listed = ", ".join(map(_percent, weights[:LISTED_WEIGHTS])) + ", ..." * (len(weights) > LISTED_WEIGHTS)
        yield "mixture", f"{len(weights)} policies: {listed} (the likeliest is drawn)"


def show_one(model: Model, solution: Solution, facts: dict[str, Any], seed: int) -> None:
    from fastfb.cli.picture import print_picture

    path = None
    if "not_measured" not in facts:
        likeliest = replace(solution, policy=max(solution.mixture, key=lambda pair: pair[0])[1])
        episodes = measure(model, likeliest, SAMPLE_PATHS, seed=seed, record=True)
        path = episodes.paths[int((episodes.success * (episodes.steps + 1)).argmax())]
    print_picture(solution, path)
    print_facts(_lines(solution, facts))
    if solution.feasible:
        say(
            "Task met." if model.dynamics is not None else "Task met, by the networks' unchecked forecast.",
            "bold green",
        )
    else:
        say(f"Task not met: {solution.reason}. The best attempt is shown.", "bold red")


def show_many(tasks: Sequence[dict[str, Any]]) -> None:
    names = [facts["name"] or f"task {number}" for number, facts in enumerate(tasks, 1)]
    source, keys = (
        ("measured", "{}_rate") if any("rollouts" in facts for facts in tasks) else ("forecast", "predicted_{}")
    )
    rows = [
        {"task": name, "verdict": facts["status"], "multiplier": f"{facts['multiplier']:.3g}"}
        | {"forecast cost": f"{facts['predicted_cost']:.3g}", "discount": f"{facts['discount']:g}"}
        | {rate: _percent(facts.get(keys.format(rate))) for rate in ("success", "violation")}
        for name, facts in zip(names, tasks, strict=True)
    ]
    methods = ", ".join(dict.fromkeys(label(facts["method"]) for facts in tasks))
    print_table(
        f"{sum(facts['feasible'] for facts in tasks):,} of {len(tasks):,} tasks met by {methods}; {source} rates", rows
    )
    for name, facts in zip(names, tasks, strict=True):
        if not facts["feasible"]:
            say(f"{name} not met: {facts['reason']}.", "red")
