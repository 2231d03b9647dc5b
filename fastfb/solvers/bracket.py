"""The least multiplier that meets the budget, and the best mixture there."""

from fastfb.models.problem import Attempt, Problem, mean
from fastfb.solvers.verdict import Choice

MAX_ROUNDS = 100


def _narrow(problem: Problem, over: Attempt, under: Attempt) -> Choice:
    """Close in from a policy over the budget and one under it.

    This is column generation for one constraint: at the multiplier where the two tie, a better response replaces
    the one on its side. When there is none, their mixture that spends the budget is optimal.
    """
    budget = problem.task.budget
    for _ in range(MAX_ROUNDS):
        multiplier = (over.reward - under.reward) / (over.cost - under.cost)
        if multiplier <= 0:
            return Choice(0.0, [(1.0, under)])
        response = next(problem.respond([multiplier]))
        if response.reward - multiplier * response.cost <= over.reward - multiplier * over.cost + 1e-10 * over.reward:
            break
        over, under = (response, under) if response.cost > budget else (over, response)
    share = (budget - under.cost) / (over.cost - under.cost)
    return Choice(multiplier, [(weight, part) for weight, part in ((1 - share, under), (share, over)) if weight > 0])


def bracket(problem: Problem) -> Choice:
    budget = problem.task.budget
    if budget == 0:
        return Choice.single(problem.safest())
    unconstrained = next(problem.respond([0.0]))
    if unconstrained.cost <= budget and not problem.stranded(unconstrained).any():
        return Choice.single(unconstrained)
    safest = problem.safest()
    if safest.cost > budget or unconstrained.cost <= budget:
        return Choice.single(safest)
    choice = _narrow(problem, unconstrained, safest)
    if mean(choice.abandonment(problem)) > problem.tolerance:
        # Discounting can make giving up on a start pay, but arriving comes first where the budget allows it.
        persistent = problem.persistent()
        if persistent is not None and persistent.cost <= budget and not problem.stranded(persistent).any():
            return Choice.single(persistent)
    return choice
