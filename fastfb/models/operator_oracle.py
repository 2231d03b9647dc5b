"""Planning and estimation on an operator, for rewards of any sign."""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from fastfb.errors import whole_number
from fastfb.kernels import bellman
from fastfb.kernels.jit import Array
from fastfb.models.embedding import Embedding
from fastfb.models.oracle import Column, Oracle
from fastfb.models.planner import optimise
from fastfb.policies import Policy, TablePolicy
from fastfb.rollouts import Trial, path_sums, roll_out
from fastfb.seeds import generator

MAX_ENTRIES = 2**28
MAX_ROUNDS, SWEEPS_PER_ROUND = 200, 8
CACHED_ANCHORS = 200_000
IMAGINED_STEPS = 200_000
# Leaving the data stops every measurement, which must never look like a bargain.
LOST_PENALTY = 100.0


class TabledOracle(Oracle):
    """An oracle whose measurements are tabled at the anchors of an embedding."""

    def __init__(self, embedding: Embedding) -> None:
        super().__init__(task := embedding.task)
        self.embedding, self.operator = embedding, embedding.operator
        lattice, actions = self.operator.lattice, task.domain.actions
        whole_number("states x actions x measurements", lattice.size * actions * self.size, most=MAX_ENTRIES)
        self.table = np.concatenate([part.embed(lattice, actions) for part in task.measurements.values()], axis=2)
        if "cost" in self.places and task.constraints.shapes:
            self.table[..., self.places["cost"][0]] = embedding.cost[:, None]
        self.start_shares = np.zeros(lattice.size)
        if task.domain.finite:
            np.add.at(self.start_shares, task.start_cells, 1 / len(task.start_cells))
        skipped = self.coordinates([name for name, part in task.measurements.items() if part.skips_start])
        self.offset = -self.weights(skipped) * (self.start_shares @ self.table[:, 0])

    def rewards(self, weights: Array) -> Array:
        """(anchors, actions)."""
        return (self.table.reshape(-1, self.size) @ weights).reshape(self.table.shape[:2])


class OperatorOracle(TabledOracle):
    """Policy iteration. Policies that loop make sweeps converge slowly, so evaluation is a sparse factorisation."""

    engine = "planning on the model"

    def __init__(self, embedding: Embedding) -> None:
        super().__init__(embedding)
        self.optimal = embedding.motion is None and not self.operator.gaps
        self.tolerance = max(self.tolerance, embedding.tolerance)
        rows, size = self.operator.rows, self.operator.lattice.size
        self.anchors = np.arange(size)
        self.moves = sparse.csr_array((rows.probability, rows.successor, rows.begin), (size * rows.actions, size))
        self._factorised = lru_cache(max(2, CACHED_ANCHORS // size))(self._factorise)
        self._latest = self.operator.idle
        self._known: dict[bytes, Column] = {}

    def _factorise(self, table: bytes, discount: float) -> Any:
        """I - carry * P for one policy, transposed."""
        flow = self.moves[self.anchors * self.task.domain.actions + np.frombuffer(table, np.int8)]
        flow.data *= np.repeat(-discount * self.embedding.going_on, np.diff(flow.indptr))
        ends = flow.indptr[1:]
        parts = (
            np.insert(flow.data, ends, 1.0),
            np.insert(flow.indices, ends, self.anchors),
            flow.indptr + np.arange(len(ends) + 1),
        )
        return splu(sparse.csc_array(parts, flow.shape))

    def values(self, table: Array, rewards: Array, discount: float) -> Array:
        """The discounted sum of (anchors, actions) rewards from each anchor."""
        return self._factorised(table.tobytes(), discount).solve(rewards[self.anchors, table], "T")

    def occupancy(self, table: Array) -> Array:
        """Expected discounted visits to each anchor, over episodes of any length."""
        return self._factorised(table.tobytes(), self.task.discount).solve(self.start_shares)

    def _imagined(self, policy: Policy) -> Column:
        assert self.embedding.motion is not None
        starts = self.embedding.starts[: max(100, IMAGINED_STEPS // self.task.horizon)]
        trial, rng = Trial(self.task, policy, starts), generator(self.embedding.seed, "imagination")
        (episodes,) = roll_out(self.embedding.motion, [trial], rng, record=True)
        return Column(policy, path_sums(self.task, policy, episodes), float(episodes.left_data.mean()))

    def _evaluated(self, table: Array) -> Column:
        if self.task.discount < 1:
            visits = self.occupancy(table)
        else:
            visits = np.zeros(len(table))
            bellman.occupy_within(
                self.operator.rows, table, self.embedding.going_on, self.start_shares, visits, self.task.horizon
            )
        values = visits @ self.table[self.anchors, table] + self.offset
        return Column(TablePolicy(self.task.domain, table), values, float(visits @ self.embedding.lost))

    def column(self, table: Array, between: Policy | None = None) -> Column:
        """The measurements of a policy, given by its actions at the anchors and, if states are continuous, between."""
        if (key := table.tobytes()) not in self._known:
            self._known[key] = self._evaluated(table) if between is None else self._imagined(between)
            self.columns.append(self._known[key])
        return self._known[key]

    def respond(self, weights: Array, enough: float = np.inf) -> Column:
        rewards, discount, ends = self.rewards(weights), self.task.discount, self.embedding.ends
        if discount < 1:
            return self._best(rewards, discount)
        # Of equally good policies, take one that gets on with it.
        haste = 1e-9 * np.abs(rewards).max()
        brisk = self._best(np.where(ends[:, None], rewards, np.minimum(rewards, 0.0)) - haste, 1.0)
        if rewards[~ends].max() <= haste or brisk.values @ weights >= enough:
            return brisk
        # Lingering pays until the horizon, and a discount is the nearest that a stationary policy comes to that.
        self.optimal = False
        return max(
            brisk, self._best(rewards, 1 - 1 / self.task.horizon), key=lambda column: float(column.values @ weights)
        )

    def _best(self, rewards: Array, discount: float) -> Column:
        embedding = self.embedding
        rewards -= (LOST_PENALTY * np.abs(rewards).max() / max(1 - discount, 1 / self.task.horizon)) * embedding.lost[
            :, None
        ]
        carry, table = discount * embedding.going_on, self._latest
        for _ in range(MAX_ROUNDS):
            values = self.values(table, rewards, discount)
            raised, better = values.copy(), table.copy()
            optimise(
                self.operator, rewards, carry, raised, better, self.anchors.astype(np.int32), 1e-11, SWEEPS_PER_ROUND
            )
            if (raised - values).max() <= 1e-11 * np.abs(values).max():
                break
            table = better
        self._latest = table
        if embedding.motion is None:
            return self.column(table)
        return self.column(table, embedding.greedy(rewards + carry[:, None] * self.operator.expected_next(values)))
