"""ApproPO: approach a convex set by playing online gradient descent against an oracle's responses."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fastfb.kernels.jit import Array
from fastfb.models.oracle import Column, Oracle
from fastfb.solvers.blend import Blend, stack, weigh
from fastfb.solvers.cone import LiftedCone, gradient_step, onto_polar_ball
from fastfb.tasks.requirements import Requirement
from fastfb.tasks.sets import Bounds, ConvexSet, Product

TOLERANCE = 0.005


@dataclass(frozen=True)
class Game:
    iterations: int = 5000
    rate: float = 0.01  # eta
    kappa: float = 20.0
    aim: float = 0.8 * TOLERANCE  # stop this close to the set
    slack: float | None = 1e-6  # the oracles' errors in Algorithm 4's test of infeasibility; None gives Algorithm 2
    samples: float = np.inf  # stop after this many simulator steps


def approach(oracle: Oracle, view: Array, target: ConvexSet, game: Game, opening: Array) -> Blend:
    """The uniform mixture of the responses, whose `view @ values` approaches the target.

    The first multiplier is zero, so that any response qualifies; the oracle gives the one for `opening`.
    """
    column, multipliers = oracle.respond(opening, -np.inf), np.zeros(target.dims + 1)
    # Lifting keeps distances only while kappa dwarfs the measurements (Lemma 3.5).
    kappa = max(game.kappa, 5 * float(np.linalg.norm(target.project(view @ column.values))))
    cone = LiftedCone(target, kappa)
    chosen: Counter[Column] = Counter()
    total, history, exhausted = np.zeros(oracle.size), [], f"{game.iterations:,} iterations"
    for done in range(1, game.iterations + 1):
        if multipliers[:-1].any():
            column = oracle.respond(-multipliers[:-1] @ view, multipliers[-1] * kappa)
        chosen[column] += 1
        total += column.values
        history.append([oracle.samples, *total / done])
        lifted = np.append(view @ column.values, kappa)
        impossible = game.slack is not None and multipliers @ lifted > game.slack * np.sqrt(multipliers @ multipliers)
        if impossible or target.distance(view @ total / done) <= game.aim:
            exhausted = ""
            break
        if oracle.samples >= game.samples:
            exhausted = f"{game.samples:,.0f} samples"
            break
        multipliers = gradient_step(multipliers, -lifted, game.rate, partial(onto_polar_ball, cone))
    weighted = weigh(np.array(list(chosen.values()), np.float64), list(chosen))
    return Blend(weighted, TOLERANCE, float(np.linalg.norm(multipliers[:-1])), exhausted, np.array(history))


def appropo(oracle: Oracle, requirements: Sequence[Requirement], gains: Array, game: Game, *, maximise: bool) -> Blend:
    """Meet the requirements. To `maximise`, bisect on a further requirement that `gains . z` reach a level."""
    if not requirements:
        return Blend([(1.0, oracle.respond(gains))], TOLERANCE)
    coordinates, target = stack(oracle, requirements)
    view = np.eye(oracle.size)[coordinates]
    blend = approach(oracle, view, target, game, gains)
    if not maximise or target.distance(view @ blend.values) > TOLERANCE:
        return blend
    low, high = gains @ blend.values, gains @ oracle.respond(gains).values
    # The objective's range is shrunk to at most 1, so that it cannot drown the requirements.
    scale = 1 / max(high - low, 1.0)
    while scale * (high - low) > TOLERANCE:
        level = (low + high) / 2
        higher = Product(target, Bounds(low=scale * level))
        trial = approach(
            oracle, np.vstack([view, scale * gains]), higher, replace(game, iterations=game.iterations // 5), gains
        )
        if target.distance(view @ trial.values) <= TOLERANCE and gains @ trial.values > gains @ blend.values:
            blend = replace(trial, exhausted="")
        low, high = (level, high) if scale * (level - gains @ blend.values) <= TOLERANCE else (low, level)
    return blend
