"""Episodes of a stochastic policy, summarised for an actor-critic."""

import numpy as np

from fastfb.kernels.dynamics import Rows, pick_successor
from fastfb.kernels.jit import Array, kernel
from fastfb.kernels.noise import stream, uniform

# How far returns look ahead before they lean on the critic, as in TD(lambda).
TRACE = 0.9


@kernel
def sample_episodes(
    rows: Rows,
    policy: Array,
    ends: Array,
    starts: Array,
    horizon: int,
    discount: float,
    rewards: Array,
    values: Array,
    seed: int,
    tallies: Array,
) -> int:
    """Run one episode from each start, and return the steps taken.

    `policy` and `rewards` are (states, actions). `tallies` is (3, states, actions), and gains each pair's visits,
    its discounted visits, and the sum of its returns.
    """
    states, actions, steps = np.empty(horizon + 1, np.int64), np.empty(horizon + 1, np.int64), 0
    for episode in range(len(starts)):
        counter, state, weight, last = stream(seed, episode), starts[episode], 1.0, 0
        while True:
            draw, counter = uniform(counter)
            action = 0
            while action < rows.actions - 1 and draw >= policy[state, action]:
                draw -= policy[state, action]
                action += 1
            states[last], actions[last] = state, action
            tallies[0, state, action] += 1.0
            tallies[1, state, action] += weight
            if ends[state] or last == horizon:
                break
            draw, counter = uniform(counter)
            state = pick_successor(rows, state * rows.actions + action, draw)
            weight *= discount
            last += 1
        steps += last
        ahead = 0.0
        for time in range(last, -1, -1):
            state, action = states[time], actions[time]
            cut_short = time == last and not ends[state]
            total = values[state] if cut_short else rewards[state, action] + discount * ahead
            tallies[2, state, action] += total
            ahead = total if time == last else TRACE * total + (1.0 - TRACE) * values[state]
    return steps
