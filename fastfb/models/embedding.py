"""A task embedded in local features, and F . w computed for any policy on it."""

from functools import cached_property

import numpy as np

from fastfb.kernels import bellman
from fastfb.kernels.bellman import Channels
from fastfb.kernels.dynamics import Motion
from fastfb.kernels.jit import Array
from fastfb.models.problem import Forecast
from fastfb.operators import Operator
from fastfb.policies import AnchorPolicy, Policy, TablePolicy
from fastfb.rollouts import Trial, roll_out
from fastfb.seeds import generator
from fastfb.tasks.task import Task

IMAGINED_EPISODES = 1000
# Gaussian noise makes every risk positive, so a zero budget in a continuous world needs some slack.
CONTINUOUS_TOLERANCE = 0.005
FINITE_TOLERANCE = 1e-9
UNKNOWN_ACTION = -1e9
LARGE_WORLD = 4096


class Embedding:
    """`goal` and `cost` are z_r and z_c. A state with no known action counts as a constraint that ends the episode."""

    def __init__(self, task: Task, operator: Operator, motion: Motion | None, seed: int) -> None:
        self.task, self.operator, self.motion, self.seed = task, operator, motion, seed
        self.goal = task.goal.shares(operator.lattice)
        self.lost = operator.blind * (1.0 - self.goal)
        self.cost = np.maximum(task.constraints.shares(operator.lattice), self.lost)
        self.going_on = 1.0 - np.maximum(np.maximum(self.goal, operator.terminal), operator.blind)
        self.ends = self.going_on == 0.0
        self.tolerance = FINITE_TOLERANCE if motion is None else CONTINUOUS_TOLERANCE
        self._sweeps = int(30 / max(1.0 - task.discount, 1e-6))
        # A sure path that outlasts the horizon would have to repeat a state.
        self.sure = operator.deterministic and motion is None and task.domain.horizon >= operator.live_states

    @cached_property
    def starts(self) -> Array:
        if self.motion is None:
            return self.operator.lattice.points.take(self.task.start_cells, axis=0)
        return self.task.sample_starts(IMAGINED_EPISODES, generator(self.seed, "imagined starts"))

    def greedy(self, preferences: Array) -> Policy:
        """The policy that follows (anchors, actions) preferences among the known actions."""
        if self.motion is None:
            return TablePolicy(self.task.domain, self.operator.best_known(preferences))
        preferences = np.where(self.operator.known, preferences, UNKNOWN_ACTION)
        best = preferences.max(axis=1, keepdims=True)
        # Rounding must not break ties, or the policy would depend on the units of the observations.
        preferences = np.where(best - preferences > 1e-7 * np.abs(best), preferences - best, 0.0)
        return AnchorPolicy(self.task.domain, self.operator.lattice, preferences.astype(np.float32))

    def sweep(
        self, table: Array, rewards: Channels, carries: Channels, values: Array, sweeps: int, only: Array | None = None
    ) -> Array:
        """Move (channels, anchors) `values` toward those of a policy, everywhere or `only` at some anchors.

        Returns the order of the sweeps.
        """
        order = np.arange(len(table), dtype=np.int32) if only is None else only.copy()
        exact = bellman.downstream_first(self.operator.rows, table, self.ends, order)
        bellman.evaluate(self.operator.rows, table, order, rewards, carries, values, 1 if exact else sweeps, 1e-12)
        return order

    @cached_property
    def _channels(self) -> tuple[Channels, Channels]:
        """Rewards and carries whose values are the fields of `Forecast`, in order."""
        discount, safe = self.task.discount, 1.0 - self.cost
        discounted, safely = discount * self.going_on, self.going_on * safe
        rewards = (self.goal / (1.0 - discount), self.cost, self.goal, self.cost, self.goal * safe, self.lost)
        return rewards, (discounted, discounted, self.going_on, safely, safely, self.going_on)

    def evaluate(self, table: Array, channels: int = 2) -> Array:
        """(channels, anchors): the discounted reward and cost of a policy, then any further fields of `Forecast`."""
        rewards, carries = self._channels
        values = np.zeros((channels, len(table)))
        self.sweep(table, rewards, carries, values, self._sweeps)
        return values

    def complete(self, table: Array, values: Array, rest: Array) -> None:
        """Fill in the fields of `Forecast` at the anchors `rest`, given those at the others."""
        self.sweep(table, *self._channels, values, self._sweeps, rest)

    def forecast(self, policy: Policy) -> Forecast:
        if not isinstance(policy, TablePolicy):
            return self._imagine(policy)
        states, horizon = self.operator.live_states, self.task.domain.horizon
        # Counting steps to the horizon takes far more sweeps, and in a large world it is too far off to matter.
        if self.sure or (states > LARGE_WORLD and horizon >= 4 * states):
            values = self.evaluate(policy.table, 6)
        else:
            rewards, carries = self._channels
            chances = np.empty((4, len(policy.table)))
            bellman.evaluate_within(self.operator.rows, policy.table, rewards[2:], carries[2:], chances, horizon)
            values = np.concatenate([self.evaluate(policy.table), chances])
        return self.at_starts(values)

    def at_starts(self, values: Array) -> Forecast:
        return Forecast(*values.take(self.task.start_cells, axis=1))

    def _imagine(self, policy: Policy) -> Forecast:
        """Episodes on the model's own motion: hats blur the edges of constraints, so the operator overstates risk."""
        assert self.motion is not None
        (episodes,) = roll_out(
            self.motion, [Trial(self.task, policy, self.starts)], generator(self.seed, "imagination")
        )
        reward = episodes.success * self.task.discount**episodes.steps / (1.0 - self.task.discount)
        chances = (episodes.success, episodes.violation, episodes.safe_success, episodes.left_data)
        return Forecast(reward, episodes.cost, *np.array(chances, np.float64))
