"""Policy evaluation and improvement on sparse dynamics.

All solve V(s) = reward(s) + carry(s) * E[V(s')], where `carry` is the discount times the chance
that the episode goes on.
"""

import numpy as np

from fastfb.kernels.dynamics import Rows
from fastfb.kernels.jit import Array, helper, kernel

# One array over the states for each channel. Tuples of one length share one compiled kernel.
type Channels = tuple[Array, ...]


@helper
def _backup(rows: Rows, row: int, state: int, reward: float, carry: float, values: Array) -> float:
    """The value of repeating one action until the state changes, which settles a self-loop in one go."""
    elsewhere, loop = 0.0, 0.0
    for entry in range(rows.begin[row], rows.begin[row + 1]):
        successor, probability = rows.successor[entry], rows.probability[entry]
        loop += probability if successor == state else 0.0
        elsewhere += 0.0 if successor == state else probability * values[successor]
    total = reward + carry * elsewhere
    return total if loop == 0.0 or total == 0.0 else total / (1.0 - carry * loop)


@kernel
def downstream_first(rows: Rows, policy: Array, ends: Array, order: Array) -> bool:
    """Sort the states in `order` so that each follows its likeliest successor. True if one sweep is then exact."""
    states, roots, seen_in = len(order), np.empty(len(order), np.int32), np.ones(len(policy), np.int32)
    for place in range(states):
        roots[place], seen_in[order[place]] = order[place], 0
    filled, exact = 0, True
    for root in range(1, states + 1):
        # The chain is stacked in the unused tail of `order`, so its far end comes out first.
        top, state = states, np.int64(roots[root - 1])
        while seen_in[state] == 0:
            seen_in[state] = root + 1
            top -= 1
            order[top] = state
            row = state * rows.actions + policy[state]
            if ends[state]:
                break
            exact &= rows.begin[row + 1] - rows.begin[row] <= 1
            likeliest, best = state, 0.0
            for entry in range(rows.begin[row], rows.begin[row + 1]):
                if rows.probability[entry] > best and rows.successor[entry] != state:
                    likeliest, best = np.int64(rows.successor[entry]), rows.probability[entry]
            exact &= likeliest == state or seen_in[likeliest] != root + 1
            state = likeliest
        for place in range(top, states):
            order[filled] = order[place]
            filled += 1
    return exact


@kernel
def evaluate(
    rows: Rows,
    policy: Array,
    order: Array,
    rewards: Channels,
    carries: Channels,
    values: Array,
    sweeps: int,
    tolerance: float,
) -> None:
    """Gauss-Seidel sweeps on `values`, in place. `rewards`, `carries` and `values` are (channels, states)."""
    for channel in range(len(values)):
        reward, carry, value = rewards[channel], carries[channel], values[channel]
        for _ in range(sweeps):
            moving = False
            for state in order:
                new = _backup(rows, state * rows.actions + policy[state], state, reward[state], carry[state], value)
                moving |= abs(new - value[state]) > tolerance * abs(new)
                value[state] = new
            if not moving:
                break


@kernel
def evaluate_within(
    rows: Rows, policy: Array, rewards: Channels, carries: Channels, values: Array, horizon: int
) -> None:
    """Fill `values` with the sums over steps 0 to `horizon`."""
    states = len(policy)
    later = np.empty(states)
    for channel in range(len(values)):
        reward, carry, value = rewards[channel], carries[channel], values[channel]
        for state in range(states):
            value[state] = reward[state]
        for _ in range(horizon):
            for state in range(states):
                later[state] = value[state]
            moving = False
            for state in range(states):
                row, expected = state * rows.actions + policy[state], 0.0
                for entry in range(rows.begin[row], rows.begin[row + 1]):
                    expected += rows.probability[entry] * later[rows.successor[entry]]
                value[state] = reward[state] + carry[state] * expected
                moving |= abs(value[state] - later[state]) > 1e-12
            if not moving:
                break


@kernel
def improve(
    rows: Rows,
    source_begin: Array,
    sources: Array,
    rewards: Array,
    carry: Array,
    values: Array,
    policy: Array,
    order: Array,
    urgent: int,
    backups: int,
    tolerance: float,
) -> None:
    """Make `policy` greedy and `values` optimal, in place, revisiting only states whose successors moved.

    `rewards` is (states, actions), or (states, 1) if the action does not matter. The first `urgent` states of
    `order` start the queue, and the rest join once it has drained. `sources` lists the states that lead to each state.
    """
    states = len(policy)
    per_action = 1 if rewards.shape[1] > 1 else 0
    queue, queued, visited = np.empty(states, np.int32), np.zeros(states, np.bool_), np.zeros(states, np.bool_)
    for admitted in (urgent, states):
        head, waiting = 0, 0
        for state in order[:admitted]:
            if not visited[state]:
                queue[waiting], queued[state] = state, True
                waiting += 1
        for _ in range(backups):
            if waiting == 0:
                break
            state = queue[head]
            head = head + 1 if head + 1 < states else 0
            waiting -= 1
            visited[state] = True
            best, held, chosen = -np.inf, -np.inf, np.int64(policy[state])
            for action in range(rows.actions):
                row = state * rows.actions + action
                if rows.begin[row] < rows.begin[row + 1] or action == policy[state]:
                    value = _backup(rows, row, state, rewards[state, action * per_action], carry[state], values)
                    held = value if action == policy[state] else held
                    chosen = np.int64(action) if value > best else chosen
                    best = value if value > best else best
            # Only a clear gain changes the action, so that ties cannot undo a settled path.
            if best - held > 1e-13 * abs(best):
                policy[state] = chosen
            if abs(best - values[state]) > tolerance * abs(best):
                for source in sources[source_begin[state] : source_begin[state + 1]]:
                    if not queued[source]:
                        tail = head + waiting
                        queue[tail if tail < states else tail - states], queued[source] = source, True
                        waiting += 1
            values[state], queued[state] = best, False


@kernel
def expected_next(rows: Rows, values: Array, expected: Array) -> None:
    """E[V(s')] for every row."""
    for row in range(len(expected)):
        total = 0.0
        for entry in range(rows.begin[row], rows.begin[row + 1]):
            total += rows.probability[entry] * values[rows.successor[entry]]
        expected[row] = total


@kernel
def list_sources(rows: Rows, begin: Array, sources: Array) -> None:
    """Invert the dynamics without repeats or self-loops, by counting and then filling. `begin` starts at zero."""
    states = len(begin) - 1
    latest, filled = np.empty(states, np.int64), np.zeros(states, np.int64)
    for counting in (True, False):
        for state in range(states):
            latest[state] = -1
        for state in range(states):
            for entry in range(rows.begin[state * rows.actions], rows.begin[(state + 1) * rows.actions]):
                successor = rows.successor[entry]
                if successor != state and latest[successor] != state:
                    latest[successor] = state
                    if counting:
                        begin[successor + 1] += 1
                    else:
                        sources[begin[successor] + filled[successor]] = state
                        filled[successor] += 1
        if counting:
            for state in range(states):
                begin[state + 1] += begin[state]


@kernel
def occupy_within(rows: Rows, policy: Array, carry: Array, starts: Array, occupancy: Array, horizon: int) -> None:
    """Add to `occupancy` the expected visits to each state in steps 0 to `horizon`, from the distribution `starts`."""
    now, later = starts.copy(), np.zeros(len(policy))
    for _ in range(horizon + 1):
        remaining = 0.0
        for state in range(len(policy)):
            occupancy[state] += now[state]
            row, onward = state * rows.actions + policy[state], now[state] * carry[state]
            for entry in range(rows.begin[row], rows.begin[row + 1]):
                later[rows.successor[entry]] += onward * rows.probability[entry]
            remaining += onward
            now[state] = 0.0
        now, later = later, now
        if remaining < 1e-14:
            break
