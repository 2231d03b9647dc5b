"""Planning in a deterministic world, where a zero budget is a question of shortest paths."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from fastfb.kernels import paths
from fastfb.kernels.jit import Array
from fastfb.models.embedding import Embedding
from fastfb.models.planner import PlannerProblem, optimise
from fastfb.models.problem import Attempt
from fastfb.policies import TablePolicy

# What a step inside a constraint costs a policy that has to cross, in steps outside.
CROSSING = 1000.0


class SureProblem(PlannerProblem):
    """Plans use a discount close to 1, so that values never underflow in a long corridor."""

    @cached_property
    def _safe_paths(self) -> tuple[Array, Array]:
        """The steps to the goal along safe states, or -1, and the actions that take them."""
        embedding, operator = self.embedding, self.embedding.operator
        steps, table, safe = np.full(len(embedding.goal), -1, np.int32), operator.idle.copy(), embedding.cost == 0
        arrived = (embedding.goal > 0) & safe
        paths.shortest_paths(operator.rows, *operator.sources, arrived, safe & ~embedding.ends, steps, table)
        return steps, table

    def _completed(self, multiplier: float, payoff: float) -> tuple[TablePolicy, Array]:
        """Follow a safe path where there is one, and plan only for the other states. Gives `Forecast`'s fields too."""
        embedding, operator = self.embedding, self.embedding.operator
        (steps, table), discount = self._safe_paths, self.task.discount
        settled, lengths, table = steps >= 0, np.arange(steps.max() + 1), table.copy()
        rest = np.flatnonzero(~settled & (operator.met | np.asarray(self.task.domain.free))).astype(np.int32)
        reward, carry, values = self._valued(multiplier, payoff)
        np.copyto(values, np.append(payoff * (1 - 1 / payoff) ** lengths, 0.0).take(steps), where=settled)
        np.copyto(reward, values, where=settled)
        carry *= ~settled
        optimise(operator, reward[:, None], carry, values, table, rest, 1e-13)
        table[rest] = np.where((values[rest] == 0.0) & operator.can_wait[rest], operator.idle[rest], table[rest])
        fields = np.zeros((6, len(table)))
        fields[0] = np.append(discount**lengths / (1 - discount), 0.0).take(steps)
        fields[2] = fields[4] = settled
        embedding.complete(table, fields, rest)
        return TablePolicy(self.task.domain, table), fields

    def safest(self) -> Attempt:
        """Shortest safe paths, then the least multiplier at which no start gains by leaving them."""
        embedding, operator = self.embedding, self.embedding.operator
        payoff = 10.0 * operator.lattice.size
        if self.network is None:
            policy, fields = self._completed(2.0 * payoff, payoff)
            self._latest = policy.table
        else:
            policy = self._plan(2.0 * payoff, payoff, self._first_guess(2.0 * payoff))  # type: ignore[assignment]
            fields = embedding.evaluate(policy.table, 6)
        is_start = np.zeros(len(policy.table), np.bool_)
        is_start[self.task.start_cells] = True
        search = (*operator.sources, embedding.cost, self.task.discount * embedding.going_on, fields[:2], is_start)
        multiplier = 0.0
        while (raised := paths.break_even(operator.rows, *search, multiplier)) > multiplier:
            multiplier = raised
        return Attempt(multiplier, policy, embedding.at_starts(fields))

    def persistent(self) -> Attempt:
        policy, fields = self._completed(CROSSING, CROSSING * self.embedding.operator.lattice.size)
        return Attempt(CROSSING, policy, self.embedding.at_starts(fields))


def planner_for(embedding: Embedding, network: Callable[[float], Array] | None = None) -> PlannerProblem:
    return (SureProblem if embedding.sure else PlannerProblem)(embedding, network)
