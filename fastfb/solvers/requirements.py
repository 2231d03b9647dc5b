"""Solve a task with requirements by any method, and explain a miss."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fastfb.errors import InputError
from fastfb.models.embedding import Embedding
from fastfb.models.operator_oracle import OperatorOracle, TabledOracle
from fastfb.models.oracle import Oracle
from fastfb.models.problem import Attempt, Problem
from fastfb.models.sure import planner_for
from fastfb.names import ZERO_SHOT
from fastfb.policies import mix
from fastfb.solution import Solution
from fastfb.solvers.appropo import Game, appropo
from fastfb.solvers.blend import Blend, objective_weights
from fastfb.solvers.columns import best_blend
from fastfb.solvers.program import occupancy_program
from fastfb.solvers.rcpo import rcpo
from fastfb.solvers.verdict import Choice, coverage_note, stranding
from fastfb.tasks.requirements import Requirement
from fastfb.tasks.task import Task

if TYPE_CHECKING:
    from fastfb.models.base import Model

# An oracle that learns can fail without the task being impossible, so it never takes Algorithm 4's exit.
SAMPLED_GAME = Game(iterations=20_000, aim=0.0005, slack=None, samples=20_000_000)


def _run(model: Model, task: Task, method: str, improve: bool, seed: int) -> tuple[Oracle, Blend]:
    requirements = task.all_requirements
    # ApproPO seeks any point of the set, so a goal counts as an objective unless a requirement speaks for it.
    bounded = any(task.goal_name in requirement.names for requirement in requirements)
    maximise = task.maximize is not None or (bool(task.goal.shapes) and not bounded)
    oracle: Oracle
    if method in ZERO_SHOT:
        oracle = model.oracle(task, improve=improve, seed=seed)
    else:
        embedding = Embedding(task, *model.simulator(f"the method {method}").true_dynamics(), seed)
        if method in ("rcpo", "appropo-a2c"):
            from fastfb.solvers.actor_critic import ActorCritic  # it brings torch

            learner = ActorCritic(embedding)
            if method == "rcpo":
                return learner, rcpo(learner, requirements, objective_weights(learner))
            if maximise:
                raise InputError(
                    f"the method appropo-a2c cannot maximize {task.objective}; require a level of it instead"
                )
            return learner, appropo(learner, requirements, objective_weights(learner), SAMPLED_GAME, maximise=False)
        oracle = OperatorOracle(embedding)
        oracle.engine = "planning on the true dynamics"
        if method == "exact":
            return oracle, occupancy_program(oracle, requirements, objective_weights(oracle))
    gains = objective_weights(oracle)
    if method == "columns":
        return oracle, best_blend(oracle, requirements, gains)
    blend = appropo(oracle, requirements, gains, Game(), maximise=maximise)
    if blend.exhausted or _meets_all(oracle, blend, requirements):
        return oracle, blend
    # Algorithm 4 stops as soon as it has proof of infeasibility, which is well before it has come closest.
    return oracle, replace(best_blend(oracle, requirements, gains), tolerance=oracle.tolerance)


def _meets_all(oracle: Oracle, blend: Blend, requirements: Sequence[Requirement]) -> bool:
    return all(blend.meets(oracle, requirement) for requirement in requirements)


def _state(oracle: Oracle, blend: Blend, requirements: Sequence[Requirement]) -> str:
    """The blend's values of what the requirements read."""
    parts: dict[str, str] = {}
    for requirement in requirements:
        values = blend.values[oracle.coordinates(requirement.names)]
        if len(values) == len(requirement.names):
            parts |= {name: f"{name} {value:.6g}" for name, value in zip(requirement.names, values, strict=True)}
        else:
            parts[requirement.text] = f"{requirement.target.distance(values):.3g} away from {requirement.text}"
    return ", ".join(parts.values())


def _conflict(oracle: Oracle, requirements: Sequence[Requirement]) -> str:
    """Drop each requirement in turn if the rest still cannot be met; what remains is a least conflicting set."""
    nothing, core = np.zeros(oracle.size), list(requirements)
    for requirement in reversed(requirements):
        rest = [other for other in core if other is not requirement]
        if rest and not _meets_all(oracle, best_blend(oracle, rest, nothing), rest):
            core = rest
    if len(core) > 1:
        return f"{', '.join(item.text for item in core[:-1])} and {core[-1].text} conflict"
    if len(requirements) == 1:
        return f"{core[0].text} cannot be met"
    return (
        f"{core[0].text} cannot be met even alone (at best {_state(oracle, best_blend(oracle, core, nothing), core)})"
    )


def _explain(oracle: Oracle, blend: Blend, missed: Sequence[Requirement]) -> tuple[str, str]:
    """The status and the reason."""
    requirements, texts = oracle.task.all_requirements, ", ".join(item.text for item in missed)
    state, discount = _state(oracle, blend, requirements), f"discount {oracle.task.discount:g}"
    if blend.exhausted:
        stopped = f"ran out of its {blend.exhausted} before meeting {texts}, which may yet be possible"
        return "not found", f"{stopped}; it ended at {state} ({discount})"
    conflict = _conflict(oracle, requirements)
    if oracle.optimal:
        return "infeasible", f"{conflict}; the closest values that can be met are {state} ({discount})"
    return "not found", f"among the policies found, {conflict}; the closest values found are {state} ({discount})"


def _goal_facts(model: Model, oracle: Oracle, blend: Blend, seed: int) -> tuple[str, dict[str, Any]]:
    """Why the goal is not reached, if it is not, and the forecasts that concern it."""
    task = oracle.task
    if not task.goal.shapes:
        return "", {"predicted_success": None, "predicted_violation": None, "cut_off": np.empty((0, task.domain.dims))}
    problem: Problem
    if isinstance(oracle, TabledOracle) or model.dynamics is not None:
        embedding = oracle.embedding if isinstance(oracle, TabledOracle) else model.embedding(task, seed)
        problem, forecasts = (
            planner_for(embedding),
            [embedding.forecast(column.policy) for _, column in blend.weighted],
        )
    else:
        problem = model.problem(task, improve=False, seed=seed)
        forecasts = [column.forecast for _, column in blend.weighted if column.forecast is not None]
    attempts = [
        (w, Attempt(0.0, column.policy, forecast))
        for (w, column), forecast in zip(blend.weighted, forecasts, strict=True)
    ]
    choice = Choice(blend.multiplier, attempts, conclusive=False)
    reason, cut_off = stranding(problem, choice)
    chances = {
        f"predicted_{name}": choice.expect(name) if problem.calibrated else None for name in ("success", "violation")
    }
    return reason, {**chances, "cut_off": cut_off}


def solve_requirements(model: Model, task: Task, method: str, improve: bool, seed: int) -> Solution:
    oracle, blend = _run(model, task, method, improve, seed)
    missed = [requirement for requirement in task.all_requirements if not blend.meets(oracle, requirement)]
    stranded, goal_facts = _goal_facts(model, oracle, blend, seed)
    status, reason = _explain(oracle, blend, missed) if missed else ("not found" if stranded else "met", stranded)
    uncovered = sum(weight * column.uncovered for weight, column in blend.weighted)
    if reason or uncovered > oracle.tolerance:
        gaps = oracle.operator.gaps if isinstance(oracle, TabledOracle) else 0
        reason = "; ".join(filter(None, [reason, coverage_note(gaps, uncovered, oracle.tolerance)]))
        status = "not found" if status == "met" else status
    values = task.named(blend.values)
    return Solution(
        task=task,
        policy=mix([(weight, column.policy) for weight, column in blend.weighted], seed),
        status=status,
        reason=reason,
        method=method,
        engine=oracle.engine,
        zero_shot=method in ZERO_SHOT,
        multiplier=blend.multiplier,
        predicted_reward=values.get(task.objective or "", 0.0),
        predicted_cost=values["cost"] if task.constraints.shapes else 0.0,
        predicted_uncovered=uncovered,
        measurements=values,
        requirements={requirement.text: requirement not in missed for requirement in task.all_requirements},
        objective=task.objective,
        samples=oracle.samples,
        seed=seed,
        history=blend.history,
        **goal_facts,
    )
