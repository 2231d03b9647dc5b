"""ApproPO's geometry: online gradient descent, cone lifting, and the polar cone within the unit ball."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

from fastfb.kernels.jit import Array
from fastfb.tasks.sets import ConvexSet


def gradient_step(point: Array, gradient: Array, rate: float, project: Callable[[Array], Array]) -> Array:
    """One step of online gradient descent (Algorithm 3)."""
    return project(point - rate * gradient)


class LiftedCone(ConvexSet):
    """The cone over C x {kappa} (Lemma 3.5)."""

    def __init__(self, base: ConvexSet, kappa: float) -> None:
        self.base, self.kappa, self.dims = base, kappa, base.dims + 1

    def project(self, point: Array) -> Array:
        """The nearest point is a * (P(x / a), kappa) for some a >= 0, and its squared distance is convex in a."""
        head, height, kappa = point[:-1], point[-1], self.kappa

        def slope(scale: float) -> float:
            nearest = self.base.project(head / scale)
            return (scale * nearest - head) @ nearest + kappa * (scale * kappa - height)

        most = float(1.001 * np.sqrt(point @ point) / kappa)
        if most == 0:
            return point
        least = 1e-9 * most
        scale = least if slope(least) >= 0 else brentq(slope, least, most, xtol=1e-13 * most)
        return scale * np.append(self.base.project(head / scale), kappa)


def onto_polar_ball(cone: ConvexSet, point: Array) -> Array:
    """By Moreau's decomposition, what projection onto a cone leaves over is the projection onto its polar."""
    polar = point - cone.project(point)
    return polar / max(1.0, np.sqrt(polar @ polar))
