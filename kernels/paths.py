"""Searches that stand in for Bellman sweeps in a deterministic world."""

import numpy as np

from fastfb.kernels.dynamics import Rows
from fastfb.kernels.jit import Array, kernel

CLEAR_GAIN = 1 + 1e-9


@kernel
def shortest_paths(
    rows: Rows, source_begin: Array, sources: Array, goal: Array, passable: Array, steps: Array, policy: Array
) -> None:
    """Search outward from the goal. Each passable state that it reaches gets an action and its `steps`."""
    queue, waiting = np.empty(len(steps), np.uint32), 0
    for index in range(len(steps)):
        if goal[index]:
            queue[waiting], steps[index] = index, 0
            waiting += 1
    head = 0
    while head < waiting:
        state = queue[head]
        head += 1
        for place in range(source_begin[state], source_begin[state + 1]):
            source = np.uint32(sources[place])
            if steps[source] < 0 and passable[source]:
                queue[waiting], steps[source] = source, steps[state] + 1
                waiting += 1
    for index in range(len(steps)):
        for action in range(rows.actions if steps[index] > 0 else 0):
            row = index * rows.actions + action
            if rows.begin[row] < rows.begin[row + 1]:
                closer = steps[rows.successor[rows.begin[row]]] == steps[index] - 1
                policy[index] = action if closer else policy[index]


@kernel
def break_even(
    rows: Rows,
    source_begin: Array,
    sources: Array,
    cost: Array,
    carry: Array,
    safe: Array,
    is_start: Array,
    multiplier: float,
) -> float:
    """Spread better paths outward from the constraints, and return the multiplier that deters all of those found.

    `safe` is (2, states): the discounted reward and cost of the safest policy. Whenever a path would tempt a safe
    start, the multiplier rises to where that path breaks even. An unchanged multiplier is therefore the least one.
    """
    states = len(cost)
    reward, spent = safe[0].copy(), safe[1].copy()
    queue, queued, head, waiting = np.empty(states, np.int32), np.zeros(states, np.bool_), 0, 0
    for state in range(states):
        if spent[state] > 0.0:
            for entry in range(rows.begin[state * rows.actions], rows.begin[(state + 1) * rows.actions] + 1):
                near = rows.successor[entry] if entry < rows.begin[(state + 1) * rows.actions] else np.uint32(state)
                if not queued[near]:
                    queue[waiting], queued[near] = near, True
                    waiting += 1
    while waiting:
        state = queue[head]
        head, waiting, queued[state] = head + 1 if head + 1 < states else 0, waiting - 1, False
        for place in range(source_begin[state], source_begin[state + 1]):
            source = sources[place]
            gain, price = carry[source] * reward[state], cost[source] + carry[source] * spent[state]
            if gain - multiplier * price <= CLEAR_GAIN * max(reward[source] - multiplier * spent[source], 0.0):
                continue
            if is_start[source] and safe[1, source] == 0.0 and price > 0.0:
                multiplier = (gain - safe[0, source]) / price
                continue
            reward[source], spent[source] = gain, price
            if not queued[source]:
                tail = head + waiting
                queue[tail if tail < states else tail - states], queued[source] = source, True
                waiting += 1
    return multiplier
