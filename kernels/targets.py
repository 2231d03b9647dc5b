"""Optimal action values for many rewards at once: the training targets of the fast recipe."""

import numpy as np

from fastfb.kernels.dynamics import Rows
from fastfb.kernels.jit import Array, simd_kernel

# Rewards handled together, innermost, so that each backup is a few vector instructions.
LANES = 64
WORST_GAP = np.float32(1e4)


@simd_kernel
def action_gaps(rows: Rows, orders: Array, rewards: Array, carries: Array, sweeps: int, gaps: Array) -> None:
    """Fill `gaps` (tasks, actions, states) with V(s) - Q(s, a) after Gauss-Seidel sweeps that cycle through `orders`.

    `rewards` and `carries` are (tasks, states), with a multiple of LANES tasks.
    """
    states = rewards.shape[1]
    reward, carry = np.empty((states, LANES), np.float32), np.empty((states, LANES), np.float32)
    value, worth = np.empty((states, LANES), np.float32), np.empty((rows.actions, states, LANES), np.float32)
    expected, best = np.empty(LANES, np.float32), np.empty(LANES, np.float32)
    for first in range(0, len(rewards), LANES):
        for lane in range(LANES):
            for state in range(states):
                reward[state, lane], carry[state, lane] = rewards[first + lane, state], carries[first + lane, state]
                value[state, lane] = reward[state, lane]
        for sweep in range(sweeps):
            for state in orders[sweep % len(orders)]:
                for lane in range(LANES):
                    best[lane] = -WORST_GAP
                for action in range(rows.actions):
                    row = state * rows.actions + action
                    for lane in range(LANES):
                        expected[lane] = 0.0 if rows.begin[row] < rows.begin[row + 1] else -WORST_GAP
                    for entry in range(rows.begin[row], rows.begin[row + 1]):
                        successor, probability = rows.successor[entry], np.float32(rows.probability[entry])
                        for lane in range(LANES):
                            expected[lane] += probability * value[successor, lane]
                    for lane in range(LANES):
                        best[lane] = expected[lane] if expected[lane] > best[lane] else best[lane]
                    if sweep == sweeps - 1:
                        for lane in range(LANES):
                            worth[action, state, lane] = expected[lane]
                for lane in range(LANES):
                    value[state, lane] = reward[state, lane] + carry[state, lane] * best[lane]
                if sweep == sweeps - 1:
                    for action in range(rows.actions):
                        for lane in range(LANES):
                            worth[action, state, lane] = best[lane] - worth[action, state, lane]
        for action in range(rows.actions):
            for lane in range(LANES):
                for state in range(states):
                    gaps[first + lane, action, state] = worth[action, state, lane]
