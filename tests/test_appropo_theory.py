"""The theorems behind ApproPO, on seeded random sets and games."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import minimize

import fastfb
from fastfb.models.oracle import Column
from fastfb.solvers.appropo import Game, approach
from fastfb.solvers.cone import LiftedCone, gradient_step, onto_polar_ball

KINDS = ("bounds", "half-space", "ball", "intersection", "product", "projection")


def random_set(kind, rng):
    center = rng.normal(size=3)
    ball, box = fastfb.Ball(center, rng.uniform(0.2, 1)), fastfb.Bounds(center - rng.random(3), center + rng.random(3))
    return {
        "bounds": box,
        "half-space": fastfb.HalfSpace(rng.normal(size=3), rng.normal()),
        "ball": ball,
        "intersection": fastfb.Intersection(ball, box),
        "product": fastfb.Product(fastfb.Ball(center[:2], 0.5), fastfb.Bounds(high=center[2])),
        "projection": fastfb.Projection(lambda point: np.full(3, point.mean().clip(0, 1)), 3),
    }[kind]


@pytest.mark.parametrize("kind", KINDS)
def test_a_projection_is_idempotent_and_makes_an_obtuse_angle_with_the_set(kind):
    rng = np.random.default_rng(1)
    for _ in range(30):
        target, (point, other) = random_set(kind, rng), 3 * rng.normal(size=(2, 3))
        nearest = target.project(point)
        assert target.project(nearest) == pytest.approx(nearest, abs=1e-7)
        assert (point - nearest) @ (target.project(other) - nearest) <= 1e-6


@pytest.mark.parametrize("kind", KINDS)
def test_the_distance_to_a_cone_is_the_best_payoff_in_its_polar_ball(kind):
    """Moreau's decomposition, and Lemma 3.2."""
    rng = np.random.default_rng(2)
    for _ in range(5):
        cone, (point, *others) = LiftedCone(random_set(kind, rng), 2.0), 3 * rng.normal(size=(5, 4))
        inside = cone.project(point)
        assert inside @ (point - inside) == pytest.approx(0, abs=1e-5)
        assert onto_polar_ball(cone, 1e3 * point) @ point == pytest.approx(cone.distance(point), abs=1e-4)
        for other in others:
            multipliers = onto_polar_ball(cone, other)
            assert np.linalg.norm(multipliers) <= 1 + 1e-9 and multipliers @ inside <= 1e-5
            assert multipliers @ point <= cone.distance(point) + 1e-5


@pytest.mark.parametrize("delta", [1.0, 0.1, 0.01])
def test_lifting_keeps_distances_within_lemma_3_5(delta):
    rng = np.random.default_rng(3)
    for _ in range(50):
        ball, point = random_set("ball", rng), 3 * rng.normal(size=3)
        kappa = (np.linalg.norm(ball.center) + ball.radius) / np.sqrt(2 * delta)
        lifted = LiftedCone(ball, kappa).distance(np.append(point, kappa))
        assert lifted - 1e-7 <= ball.distance(point) <= (1 + delta) * lifted + 1e-7


@pytest.mark.parametrize("seed", range(5))
def test_online_gradient_descent_keeps_its_regret_bound(seed):
    """Regret <= D G sqrt(T) at the rate D / (G sqrt(T)); here D = 1 from the start, and G = 1."""
    rng, rounds = np.random.default_rng(seed), 400
    cone = LiftedCone(random_set("ball", rng), 2.0)
    gradients = rng.normal(size=(rounds, 4)) + 2 * rng.normal(size=4)
    gradients /= np.linalg.norm(gradients, axis=1, keepdims=True)
    point, loss = np.zeros(4), 0.0
    for gradient in gradients:
        loss += gradient @ point
        point = gradient_step(point, gradient, rounds**-0.5, partial(onto_polar_ball, cone))
    assert loss + cone.distance(-gradients.sum(axis=0)) <= np.sqrt(rounds)


@pytest.mark.parametrize("seed", range(8))
def test_the_mixture_comes_as_close_as_theorem_3_4_says_and_infeasibility_is_real(seed):
    rng, rounds = np.random.default_rng(seed), 1500
    vertices, ball = rng.uniform(-1, 1, (6, 3)), fastfb.Ball(rng.uniform(-0.6, 0.6, 3), 0.2)
    columns = [Column(None, vertex) for vertex in vertices]
    oracle = SimpleNamespace(size=3, samples=0, respond=lambda weights, _: columns[(vertices @ weights).argmax()])
    simplex = {"bounds": [(0, 1)] * 6, "constraints": {"type": "eq", "fun": lambda weights: weights.sum() - 1}}
    least = ball.distance(
        minimize(lambda w: np.sum((w @ vertices - ball.center) ** 2), np.ones(6) / 6, **simplex).x @ vertices
    )
    kappa = 7.0
    longest, delta = np.sqrt(3 + kappa**2), (np.linalg.norm(ball.center) + 0.2) ** 2 / (2 * kappa**2)
    game = {"iterations": rounds, "rate": 1 / (longest * np.sqrt(rounds)), "kappa": kappa, "aim": 0.0}
    closest = approach(oracle, np.eye(3), ball, Game(**game, slack=None), np.ones(3))
    assert ball.distance(closest.values) <= (1 + delta) * (least + longest / np.sqrt(rounds))
    decided = approach(oracle, np.eye(3), ball, Game(**game), np.ones(3))
    assert (not decided.exhausted and ball.distance(decided.values) > 0) == (least > 1e-3)
