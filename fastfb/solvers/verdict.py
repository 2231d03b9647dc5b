"""Turn a solver's choice into a solution, and say why if it is not one."""

import math
from dataclasses import dataclass

import numpy as np

from fastfb.domain import spell
from fastfb.kernels.jit import Array
from fastfb.models.problem import Attempt, Problem, mean
from fastfb.names import ZERO_SHOT
from fastfb.policies import mix
from fastfb.solution import Solution

LISTED_STARTS = 8


@dataclass(frozen=True)
class Choice:
    multiplier: float
    weighted: list[tuple[float, Attempt]]
    conclusive: bool = True  # the solver searched every multiplier, so a miss is not the method's fault

    @classmethod
    def single(cls, attempt: Attempt, *, conclusive: bool = True) -> Choice:
        return cls(attempt.multiplier, [(1.0, attempt)], conclusive)

    def expect(self, field: str) -> float:
        return sum(weight * mean(getattr(attempt.forecast, field)) for weight, attempt in self.weighted)

    def abandonment(self, problem: Problem) -> Array:
        """For each start, the chance of drawing a policy that gives up on it."""
        return np.sum([weight * problem.stranded(attempt) for weight, attempt in self.weighted], axis=0)


def _distinct(problem: Problem, starts: Array) -> Array:
    return starts if problem.task.listed_starts is None else np.unique(starts, axis=0)


def _which_starts(problem: Problem, stranded: Array) -> str:
    points, given = problem.starts[stranded], problem.task.start
    if given is None and not problem.task.domain.finite:
        return f"{mean(stranded):.1%} of the starts (between {spell(points.min(0), 3)} and {spell(points.max(0), 3)})"
    points, total = _distinct(problem, points), len(_distinct(problem, problem.starts))
    if total == 1:
        return f"the start {spell(points[0])}"
    if len(points) == total:
        return "any start"
    more = f" and {len(points) - LISTED_STARTS:,} more" if len(points) > LISTED_STARTS else ""
    return f"{len(points):,} of {total:,} starts ({'  '.join(map(spell, points[:LISTED_STARTS]))}{more})"


def _round_up(value: float) -> float:
    unit = 10.0 ** (math.floor(math.log10(value)) - 2)
    return math.ceil(value / unit) * unit


def _explain_stranding(problem: Problem, choice: Choice, stranded: Array) -> str:
    task, starts = problem.task, _which_starts(problem, stranded)
    if not (choice.conclusive and problem.optimal):
        return f"the policy found is forecast not to reach the goal from {starts}"
    persistent = problem.persistent()
    if persistent is None or problem.stranded(persistent)[stranded].all():
        return f"no path that the model knows leads to the goal within {task.domain.horizon:,} steps from {starts}"
    always = "always " if len(choice.weighted) > 1 else ""
    reason = f"the goal cannot {always}be reached within budget {task.budget:g} from {starts}"
    if task.domain.finite and not (task.goal.cells & ~task.constraints.cells).any():
        reason += ", because it lies inside a constraint"
    if persistent.cost > task.budget:
        reason += (
            f"; a budget of {_round_up(persistent.cost):.3g} (discount {task.discount:g}) would pay for the crossing"
        )
    return reason


def _explain_cost(problem: Problem, choice: Choice) -> str:
    task = problem.task
    risk = (
        f"forecast cost {choice.expect('cost'):.3g} (discount {task.discount:g}), "
        f"with a violation in {100 * choice.expect('violation'):.3g}% of episodes"
    )
    if task.start is not None and (inside := task.constraints.contains(task.start)).any():
        return f"the start {spell(task.start[inside.argmax()])} is inside a constraint: {risk}"
    if not problem.calibrated:
        forecast = f"a cost of {choice.expect('cost'):.3g} (discount {task.discount:g})"
        return f"the networks forecast {forecast}, over budget {task.budget:g}, and the model has no way to check that"
    if task.start is None and task.domain.origins is not None:
        risk += ", over starts that you can narrow by naming yours"
    if choice.conclusive:
        return f"the least risky policy found is over budget {task.budget:g}: {risk}"
    return f"the multiplier chosen leaves the policy over budget {task.budget:g}: {risk}"


def stranding(problem: Problem, choice: Choice) -> tuple[str, Array]:
    """Why the choice gives up on some starts, or nothing if it does not; and those starts."""
    abandonment = choice.abandonment(problem)
    if mean(abandonment) <= problem.tolerance:
        return "", problem.starts[:0].copy()
    return _explain_stranding(problem, choice, abandonment > 0), _distinct(problem, problem.starts[abandonment > 0])


def coverage_note(model_gaps: int, uncovered: float, tolerance: float) -> str:
    """How a miss depends on what the data do not show."""
    if uncovered > tolerance:
        return f"{uncovered:.1%} of episodes come to states that the data do not cover, which count as violations"
    return f"the data do not cover {model_gaps:,} pairs of state and action, which may hold a way" if model_gaps else ""


def judge(problem: Problem, choice: Choice, *, method: str, samples: int, seed: int) -> Solution:
    reward, cost, violation = map(choice.expect, ("reward", "cost", "violation"))
    stranded, cut_off = stranding(problem, choice)
    reasons = [] if problem.within_budget(cost, violation) else [_explain_cost(problem, choice)]
    if stranded:
        reasons.append(stranded)
    if reasons:
        reasons += filter(None, [coverage_note(problem.gaps, choice.expect("left_data"), problem.tolerance)])
    # Between the anchors of a continuous world, a way may be too narrow for the planner to see.
    proven = choice.conclusive and problem.optimal and not problem.gaps and problem.task.domain.finite
    return Solution(
        task=problem.task,
        policy=mix([(weight, attempt.policy) for weight, attempt in choice.weighted], seed),
        status="met" if not reasons else "infeasible" if proven else "not found",
        reason="; ".join(reasons),
        method=method,
        engine=problem.engine,
        zero_shot=method in ZERO_SHOT,
        samples=samples,
        multiplier=choice.multiplier,
        predicted_reward=reward,
        predicted_cost=cost,
        predicted_success=choice.expect("success") if problem.calibrated else None,
        predicted_violation=violation if problem.calibrated else None,
        predicted_uncovered=choice.expect("left_data") if problem.calibrated else None,
        cut_off=cut_off,
        measurements={problem.task.goal_name: reward, "cost": cost},
        objective=problem.task.goal_name,
        seed=seed,
    )
