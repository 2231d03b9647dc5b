"""Reward-free exploration of an environment that can only be reset and stepped."""

from collections import Counter
from collections.abc import Hashable

import numpy as np

from fastfb.kernels.jit import Array

DISCOUNT, SWEEPS = 0.98, 150
RANDOM_SHARE = 0.2


class Explorer:
    """Heads for the places and actions that it has tried least, by planning on the moves seen so far."""

    def __init__(self, actions: int) -> None:
        self.actions = actions
        self.numbers: dict[Hashable, int] = {}
        self.tries: list[int] = []  # by row: place * actions + action
        self.ahead: list[float] = []  # by row: the novelty expected after it
        self.moves: Counter[tuple[int, int]] = Counter()

    def place(self, key: Hashable) -> int:
        if key not in self.numbers:
            self.numbers[key] = len(self.numbers)
            self.tries += [0] * self.actions
            self.ahead += [0.0] * self.actions
        return self.numbers[key]

    def choose(self, place: int, draw: float) -> int:
        if draw < RANDOM_SHARE:
            return int(draw / RANDOM_SHARE * self.actions)
        rows = range(place * self.actions, (place + 1) * self.actions)
        scores = [self.ahead[row] + 1 / self.tries[row] if self.tries[row] else 1e9 for row in rows]
        return scores.index(max(scores))

    def record(self, place: int, action: int, arrival: int, terminated: bool) -> None:
        row = place * self.actions + action
        self.tries[row] += 1
        # A reset is as good as its start, which is taken to be like the first one.
        self.moves[row, 0 if terminated else arrival] += 1

    def plan(self) -> None:
        tries, (rows, arrivals) = np.array(self.tries), np.array(list(self.moves)).T
        chances = DISCOUNT * np.fromiter(self.moves.values(), np.float64) / tries[rows]
        novelty = 1 / np.maximum(tries, 0.05)
        ahead: Array = np.zeros(len(tries))
        for _ in range(SWEEPS):
            values = np.ascontiguousarray((novelty + ahead).reshape(-1, self.actions).T).max(axis=0)
            ahead = np.bincount(rows, chances * values[arrivals], len(tries))
        self.ahead = ahead.tolist()
