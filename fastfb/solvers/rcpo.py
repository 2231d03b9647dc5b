"""Reward constrained policy optimisation: an actor-critic on the Lagrangian, with slower ascent on the multipliers."""

from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fastfb.errors import InputError
from fastfb.kernels.jit import Array
from fastfb.solvers.appropo import TOLERANCE
from fastfb.solvers.blend import Blend, inequalities
from fastfb.tasks.requirements import Requirement

if TYPE_CHECKING:
    from fastfb.solvers.actor_critic import ActorCritic

SNAPSHOT_STEPS = 20_000
UPDATES, RATE = 3000, 0.01
SMOOTHING, SNAPSHOTS = 20, 10


def rcpo(
    learner: ActorCritic,
    requirements: Sequence[Requirement],
    gains: Array,
    *,
    rate: float = RATE,
    updates: int = UPDATES,
) -> Blend:
    """Each update is followed by m <- max(0, m + rate * (measured - limit)).

    The iterates circle the optimum, so the answer is the best of some greedy snapshots rather than the last.
    """
    if (linear := inequalities(learner, requirements)) is None:
        raise InputError("the method rcpo takes only linear requirements; use appropo or the default for other sets")
    matrix, limits = linear
    multipliers, history = np.zeros(len(limits)), []
    recent: deque[Array] = deque(maxlen=SMOOTHING)
    snapshots = []
    for update in range(1, updates + 1):
        recent.append(learner.learn(gains - multipliers @ matrix))
        multipliers = np.maximum(0.0, multipliers + rate * (matrix @ recent[-1] - limits))
        history.append([learner.samples, *np.mean(recent, axis=0)])
        if update * SNAPSHOTS % updates < SNAPSHOTS:
            snapshots.append(learner.estimate(SNAPSHOT_STEPS))
    best = max(snapshots, key=lambda column: (-(matrix @ column.values - limits).max(initial=0), gains @ column.values))
    return Blend(
        [(1.0, best)], TOLERANCE, float(np.linalg.norm(multipliers)), f"{updates:,} iterations", np.array(history)
    )
