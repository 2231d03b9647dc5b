"""A mixture of an oracle's policies, as the solvers of requirements return it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastfb.kernels.jit import Array
from fastfb.models.oracle import Column, Oracle
from fastfb.tasks.requirements import Requirement
from fastfb.tasks.sets import Product

LEAST_WEIGHT = 1e-10


@dataclass(frozen=True)
class Blend:
    weighted: list[tuple[float, Column]]
    tolerance: float  # distance from a requirement that the method counts as meeting it
    multiplier: float = 0.0  # the length of the vector of multipliers
    exhausted: str = ""  # what ran out, if the method stopped before it had an answer
    history: Array | None = None

    @property
    def values(self) -> Array:
        return np.sum([weight * column.values for weight, column in self.weighted], axis=0)

    def meets(self, oracle: Oracle, requirement: Requirement) -> bool:
        return requirement.target.distance(self.values[oracle.coordinates(requirement.names)]) <= self.tolerance


def weigh(weights: Array, columns: Sequence[Column]) -> list[tuple[float, Column]]:
    """The columns that carry weight, heaviest first."""
    kept = [place for place in np.argsort(-weights, kind="stable") if weights[place] > LEAST_WEIGHT * weights.sum()]
    return [(float(weights[place] / weights[kept].sum()), columns[place]) for place in kept]


def stack(oracle: Oracle, requirements: Sequence[Requirement]) -> tuple[Array, Product]:
    """The coordinates that the requirements read, end to end, and the one set in which they must lie."""
    coordinates = oracle.coordinates([name for requirement in requirements for name in requirement.names])
    return coordinates, Product(*(requirement.target for requirement in requirements))


def inequalities(oracle: Oracle, requirements: Sequence[Requirement]) -> tuple[Array, Array] | None:
    """(A, b) over the oracle's whole vector, if every requirement is linear."""
    if not requirements:
        return np.empty((0, oracle.size)), np.empty(0)
    coordinates, target = stack(oracle, requirements)
    if (linear := target.inequalities()) is None:
        return None
    return linear[0] @ np.eye(oracle.size)[coordinates], linear[1]


def objective_weights(oracle: Oracle) -> Array:
    name = oracle.task.objective
    return oracle.weights(oracle.coordinates([] if name is None else [name]))
