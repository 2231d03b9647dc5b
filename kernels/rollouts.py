"""Whole episodes. A job is one policy on one task, with its own range of episodes."""

from typing import NamedTuple

import numpy as np

from fastfb.kernels.dynamics import Motion, Rows, move, pick_successor
from fastfb.kernels.grid import Grid, greedy_action, nearest
from fastfb.kernels.jit import Array, kernel
from fastfb.kernels.noise import stream, uniform
from fastfb.kernels.shapes import in_union

# Bits that describe both a state and how an episode went.
GOAL, CONSTRAINT, TERMINAL, UNKNOWN = 1, 2, 4, 8


class Jobs(NamedTuple):
    task: Array  # (jobs,) int64; job j follows policy j
    first_episode: Array  # (jobs + 1,) int64
    discount: Array  # (tasks,) float64
    horizon: int
    seed: int


class Episodes(NamedTuple):
    steps: Array  # (episodes,) int32
    flags: Array  # (episodes,) uint8
    cost: Array  # (episodes,) float64, discounted


@kernel
def roll_out_finite(
    rows: Rows,
    policies: Array,
    marks: Array,
    jobs: Jobs,
    starts: Array,
    out: Episodes,
    paths: Array,
    low: int,
    high: int,
) -> None:
    """Run episodes `low` to `high`. `marks` is (tasks, states); `paths` records the first `len(paths)` episodes."""
    states = policies.shape[1]
    chancy = np.uint32(states)
    certain = np.empty(states, np.uint32)
    for job in range(len(policies)):
        begin, end = max(low, jobs.first_episode[job]), min(high, jobs.first_episode[job + 1])
        if begin >= end:
            continue
        policy, mark, discount = policies[job], marks[jobs.task[job]], jobs.discount[jobs.task[job]]
        # Tabling the policy's certain moves leaves one dependent load per step.
        for index in range(states):
            row = index * rows.actions + policy[index]
            single = rows.begin[row + 1] - rows.begin[row] == 1
            certain[index] = rows.successor[rows.begin[row]] if single else chancy
        for episode in range(begin, end):
            state = np.uint32(starts[episode])
            counter = stream(jobs.seed, episode)
            flags, steps, cost, weight = 0, 0, 0.0, 1.0
            while True:
                if episode < len(paths):
                    paths[episode, steps] = state
                if mark[state]:
                    flags |= mark[state]
                    if mark[state] & CONSTRAINT:
                        cost += weight
                    if flags & (GOAL | TERMINAL):
                        break
                if steps == jobs.horizon:
                    break
                if certain[state] != chancy:
                    state = certain[state]
                else:
                    draw, counter = uniform(counter)
                    state = np.uint32(pick_successor(rows, state * rows.actions + policy[state], draw))
                steps += 1
                weight *= discount
            out.steps[episode], out.flags[episode], out.cost[episode] = steps, flags, cost


@kernel
def roll_out_continuous(
    motion: Motion,
    grid: Grid,
    policies: Array,
    shapes: Array,
    bounds: Array,
    jobs: Jobs,
    starts: Array,
    out: Episodes,
    paths: Array,
    low: int,
    high: int,
) -> None:
    """Like `roll_out_finite`. Task t's goal is `shapes[bounds[2t]:bounds[2t+1]]`, and its constraints follow."""
    dims = len(grid.shape)
    point, step = np.empty(dims), np.empty(dims)
    for job in range(len(policies)):
        task, preferences = jobs.task[job], policies[job]
        goal, constraints, last = bounds[2 * task], bounds[2 * task + 1], bounds[2 * task + 2]
        for episode in range(max(low, jobs.first_episode[job]), min(high, jobs.first_episode[job + 1])):
            for axis in range(dims):
                point[axis] = starts[episode, axis]
            counter = stream(jobs.seed, episode)
            flags, steps, cost, weight = 0, 0, 0.0, 1.0
            while True:
                if episode < len(paths):
                    for axis in range(dims):
                        paths[episode, steps, axis] = point[axis]
                if in_union(shapes, constraints, last, point, dims):
                    flags |= CONSTRAINT
                    cost += weight
                if in_union(shapes, goal, constraints, point, dims):
                    flags |= GOAL
                elif len(motion.terminal) and motion.terminal[nearest(motion.grid, point)]:
                    flags |= TERMINAL
                if flags & (GOAL | TERMINAL) or steps == jobs.horizon:
                    break
                known, counter = move(motion, point, greedy_action(grid, preferences, point), counter, step)
                if not known:
                    flags |= UNKNOWN | CONSTRAINT
                    cost += weight
                    break
                steps += 1
                weight *= jobs.discount[task]
            out.steps[episode], out.flags[episode], out.cost[episode] = steps, flags, cost
