"""Policy improvement on an operator: the zero-shot paper's equation 4, repeated until nothing changes."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from fastfb.kernels import bellman
from fastfb.kernels.jit import Array
from fastfb.models.embedding import Embedding
from fastfb.models.problem import Attempt, Problem, mean
from fastfb.operators import Operator
from fastfb.policies import Policy, TablePolicy

WARM_SWEEPS = 4
MAX_SWEEPS = 3000
# With noise, the search for a safe policy tries these multipliers in turn.
NOISY_LADDER = (16.0, 128.0, 1024.0, 8192.0, 65536.0)
HASTY_LADDER = (16.0, 4.0, 1.0, 0.25, 0.0)
# The expected steps inside constraints that a policy accepts before it gives up.
PERSISTENCE, CAUTION = 8.0, 0.5


def optimise(
    operator: Operator,
    rewards: Array,
    carry: Array,
    values: Array,
    table: Array,
    order: Array | None,
    tolerance: float,
    sweeps: int = MAX_SWEEPS,
) -> None:
    """Improve `values` and `table` in place. Without an order, values spread outward from the rewarding anchors."""
    urgent = len(table)
    if order is None:
        rewarding = rewards[:, 0] > 0
        order = np.concatenate([np.flatnonzero(rewarding), np.flatnonzero(~rewarding)], dtype=np.int32)
        urgent = int(np.count_nonzero(rewarding))
    backups = sweeps * len(table)
    bellman.improve(operator.rows, *operator.sources, rewards, carry, values, table, order, urgent, backups, tolerance)


class PlannerProblem(Problem):
    """Optimal policies for an operator, starting from the network's if there is one."""

    optimal = True

    def __init__(self, embedding: Embedding, network: Callable[[float], Array] | None = None) -> None:
        """`network` gives (anchors, actions) preferences for a multiplier."""
        self.embedding, self.network = embedding, network
        self.task, self.starts, self.tolerance = embedding.task, embedding.starts, embedding.tolerance
        self.gaps = embedding.operator.gaps
        self.engine = "network, then improvement" if network else "planning from scratch"
        self._latest: Array | None = None

    def _first_guess(self, multiplier: float) -> Array | None:
        if self._latest is None and self.network:
            return self.embedding.operator.best_known(self.network(multiplier))
        return self._latest

    def _valued(self, multiplier: float, payoff: float) -> tuple[Array, Array, Array]:
        """Rewards, carries and first values when the goal is worth `payoff`, at the discount 1 - 1 / payoff."""
        reward = payoff * self.embedding.goal - multiplier * self.embedding.cost
        carry = (1.0 - 1.0 / payoff) * self.embedding.going_on
        # Values start low, at those of staying put: high ones would sink only by one discount per lap of a loop.
        return reward, carry, np.minimum(reward, reward / (1.0 - carry))

    def _plan(self, multiplier: float, payoff: float, guess: Array | None) -> Policy:
        embedding, operator = self.embedding, self.embedding.operator
        reward, carry, values = self._valued(multiplier, payoff)
        table = (operator.idle if guess is None else guess).copy()
        order = (
            None if guess is None else embedding.sweep(table, (reward,) * 6, (carry,) * 6, values[None], WARM_SWEEPS)
        )
        steps_of_error = 1e-2 if embedding.motion is not None else 0.0 if embedding.sure else 1e-7
        optimise(operator, reward[:, None], carry, values, table, order, max(steps_of_error / payoff, 1e-13))
        self._latest = table
        if embedding.motion is not None:
            return embedding.greedy(operator.expected_next(values))
        # Where there is nothing to gain, wait rather than wander.
        np.copyto(table, operator.idle, where=(values == 0.0) & operator.can_wait)
        return TablePolicy(self.task.domain, table)

    def _attempt(self, multiplier: float, payoff: float) -> Attempt:
        policy = self._plan(multiplier, payoff, self._first_guess(multiplier))
        return Attempt(multiplier, policy, self.embedding.forecast(policy))

    @property
    def _payoff(self) -> float:
        return 1.0 / (1.0 - self.task.discount)

    @cached_property
    def _unconstrained(self) -> Attempt:
        return self._attempt(0.0, self._payoff)

    def respond(self, multipliers: Sequence[float]) -> Iterator[Attempt]:
        for multiplier in multipliers:
            yield self._attempt(multiplier, self._payoff) if multiplier else self._unconstrained

    def stranded(self, attempt: Attempt) -> Array:
        if self.embedding.sure or self.embedding.motion is not None:
            return super().stranded(attempt)
        # Slips into holes can make even the best chance a poor one.
        return attempt.forecast.success <= 0.5 * self._unconstrained.forecast.success

    def safest(self) -> Attempt:
        return self.first_safe(self._noisy_attempts())

    def persistent(self) -> Attempt:
        multiplier = NOISY_LADDER[1]
        policy = self._plan(multiplier, multiplier * self.embedding.operator.lattice.size, None)
        patient = Attempt(multiplier, policy, self.embedding.forecast(policy))
        return min(patient, self._unconstrained, key=lambda attempt: mean(self.stranded(attempt)))

    def _noisy_attempts(self) -> Iterator[Attempt]:
        """Risk never vanishes, so at the task's discount a large multiplier would make standing still the optimum.

        Raising the discount along with the multiplier keeps the goal worth the risk.
        """
        imagined = self.embedding.motion is not None
        # A policy that ignores the constraints may miss them from the named starts, and hit them from just beside.
        if not (imagined and self.task.start is not None and self.task.constraints.shapes):
            yield self._unconstrained
        tried: list[Attempt] = []
        for multiplier in NOISY_LADDER:
            yield (attempt := self._attempt(multiplier, self._payoff + PERSISTENCE * multiplier))
            tried.append(attempt)
            if imagined and len(tried) > 1 and attempt.merit <= tried[-2].merit:
                break
        # On a coarse grid, blur makes waiting look like progress, and a patient policy then never arrives.
        if imagined and min(mean(self.stranded(attempt)) for attempt in tried) > self.tolerance:
            yield from self.respond(HASTY_LADDER)
        payoff = max(self._payoff, 10.0 * self.task.domain.horizon)
        yield self._attempt(payoff / CAUTION, payoff)
