"""Batches of whole episodes on given dynamics: a world's true ones, or a model's own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from fastfb.kernels import rollouts as kernels
from fastfb.kernels.dynamics import Motion
from fastfb.kernels.jit import Array, in_threads
from fastfb.operators import Operator
from fastfb.policies import Policy
from fastfb.seeds import draw_seed
from fastfb.tasks.task import Task


@dataclass(frozen=True)
class Trial:
    """One policy on one task, for one episode from each start."""

    task: Task
    policy: Policy
    starts: Array  # (episodes, dims)


@dataclass(frozen=True)
class Rollouts:
    """How each episode of a trial went."""

    steps: Array
    flags: Array
    cost: Array  # discounted
    paths: list[Array]  # the positions of each episode, if they were recorded

    @classmethod
    def joined(cls, parts: Sequence[Rollouts]) -> Rollouts:
        steps, flags, cost = (
            np.concatenate([getattr(part, name) for part in parts]) for name in ("steps", "flags", "cost")
        )
        return cls(steps, flags, cost, [path for part in parts for path in part.paths])

    @property
    def success(self) -> Array:
        return (self.flags & kernels.GOAL) > 0

    @property
    def violation(self) -> Array:
        return (self.flags & kernels.CONSTRAINT) > 0

    @property
    def safe_success(self) -> Array:
        return (self.flags & (kernels.GOAL | kernels.CONSTRAINT)) == kernels.GOAL

    @property
    def left_data(self) -> Array:
        """Imagined episodes that took an action whose outcome the data do not show."""
        return (self.flags & kernels.UNKNOWN) > 0


def _jobs(trials: Sequence[Trial], rng: np.random.Generator) -> tuple[kernels.Jobs, list[Any]]:
    """One job for each deterministic policy, with a mixture's episodes dealt among its components."""
    tasks, counts = [], [0]
    policies: list[Policy] = []
    for index, trial in enumerate(trials):
        weights, components = zip(*trial.policy.components, strict=True)
        tasks += [index] * len(components)
        counts += [len(trial.starts)] if len(components) == 1 else rng.multinomial(len(trial.starts), weights).tolist()
        policies += components
    discounts = np.array([trial.task.discount for trial in trials])
    horizon = max(trial.task.horizon for trial in trials)
    return kernels.Jobs(np.array(tasks), np.cumsum(counts), discounts, horizon, draw_seed(rng)), policies


def roll_out(
    dynamics: Operator | Motion, trials: Sequence[Trial], rng: np.random.Generator, *, record: bool = False
) -> list[Rollouts]:
    """Run every trial in the kernels. The policies must be tables, or share one lattice of anchors."""
    domain = trials[0].task.domain
    jobs, policies = _jobs(trials, rng)
    spans = list(pairwise(accumulate((len(trial.starts) for trial in trials), initial=0)))
    total = spans[-1][1]
    out = kernels.Episodes(np.empty(total, np.int32), np.empty(total, np.uint8), np.empty(total))
    path_shape = (total, jobs.horizon + 1) if record else (0, 0)
    if isinstance(dynamics, Operator):
        ends = (dynamics.terminal > 0.5) * np.uint8(kernels.TERMINAL)
        goal, constraint = np.uint8(kernels.GOAL), np.uint8(kernels.CONSTRAINT)
        marks = np.array([ends | t.task.goal.cells * goal | t.task.constraints.cells * constraint for t in trials])
        paths: Array = np.empty(path_shape, np.uint32)
        tables, cells = np.array([policy.table for policy in policies]), np.empty(total, np.uint32)

        def number_starts(first: int, last: int) -> None:
            for trial, (begin, end) in zip(trials[first:last], spans[first:last], strict=True):
                cells[begin:end] = domain.cell_numbers(trial.starts)

        in_threads(number_starts, len(trials), work=total * 4)
        in_threads(
            lambda *span: kernels.roll_out_finite(dynamics.rows, tables, marks, jobs, cells, out, paths, *span),
            total,
            work=total * 10,
        )
    else:
        records = [region.records for trial in trials for region in (trial.task.goal, trial.task.constraints)]
        shapes, bounds = np.concatenate(records), np.cumsum([0, *map(len, records)])
        paths, starts = np.empty((*path_shape, domain.dims)), np.concatenate([trial.starts for trial in trials])
        grid, preferences = policies[0].lattice.grid, np.array([policy.preferences for policy in policies])
        in_threads(
            lambda *span: kernels.roll_out_continuous(
                dynamics, grid, preferences, shapes, bounds, jobs, starts, out, paths, *span
            ),
            total,
            work=total * 200,
        )
    walked = [paths[episode, : out.steps[episode] + 1] for episode in range(len(paths))]
    if domain.finite:
        walked = [domain.cells.points[path] for path in walked]
    return [Rollouts(out.steps[a:b], out.flags[a:b], out.cost[a:b], walked[a:b]) for a, b in spans]


def roll_out_stepwise(trial: Trial, step: Callable[[Array, Array], tuple[Array, Array]], record: bool) -> Rollouts:
    """Run any policy on any simulator, one step at a time.

    `step(rows, actions)` advances those episodes, and gives their positions and whether each has ended.
    """
    task, count = trial.task, len(trial.starts)
    steps, flags, cost = np.zeros(count, np.int32), np.zeros(count, np.uint8), np.zeros(count)
    positions, rows, ended = trial.starts.copy(), np.arange(count), np.zeros(count, np.bool_)
    mixed, history = len(trial.policy.components) > 1, []
    trial.policy.reset()
    for time in range(task.horizon + 1):
        if record:
            history.append(positions.copy())
        inside, arrived = task.constraints.contains(positions[rows]), task.goal.contains(positions[rows])
        flags[rows] |= (inside * kernels.CONSTRAINT | arrived * kernels.GOAL | ended * kernels.TERMINAL).astype(
            np.uint8
        )
        cost[rows] += inside * task.discount**time
        steps[rows] = time
        rows = rows[~(arrived | ended)]
        if not len(rows) or time == task.horizon:
            break
        # A mixture tells its episodes apart by their rows, so it has to see them all.
        actions = trial.policy.act(positions)[rows] if mixed else trial.policy.act(positions[rows])
        positions[rows], ended = step(rows, actions)
    trial.policy.reset()
    walked = np.array(history)
    return Rollouts(steps, flags, cost, [walked[: steps[row] + 1, row] for row in range(count if record else 0)])


def path_sums(task: Task, policy: Policy, episodes: Rollouts) -> Array:
    """The mean discounted sum of each of the task's measurements, end to end, along a deterministic policy's paths."""
    states = np.concatenate(episodes.paths)
    times = np.concatenate([np.arange(len(path)) for path in episodes.paths])
    weights, actions = task.discount**times / len(episodes.paths), policy.act(states)
    parts = task.measurements.values()
    return np.concatenate([(weights * (times >= part.skips_start)) @ part.at(states, actions) for part in parts])
