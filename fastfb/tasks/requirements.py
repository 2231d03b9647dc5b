"""Requirements on measurements: parsed from text, never evaluated, or given as convex sets."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastfb.domain import Domain
from fastfb.errors import InputError, brief, one_of
from fastfb.tasks.measurements import Measurement
from fastfb.tasks.sets import Ball, Bounds, ConvexSet

COMPARISON = re.compile(r"([^<>=≤≥]+)(<=|>=|≤|≥)([^<>=≤≥]+)")
MAX_REQUIREMENTS = 1000


@dataclass(frozen=True)
class Within:
    """The long-run values of the named measurements, joined in order, must lie in a convex set."""

    names: str | Sequence[str]
    target: ConvexSet


@dataclass(frozen=True)
class Requirement:
    text: str
    names: tuple[str, ...]
    target: ConvexSet


def _parse(text: str, measurements: Mapping[str, Measurement], domain: Domain) -> Requirement:
    try:
        name, sign, number = map(str.strip, COMPARISON.fullmatch(text).groups())  # type: ignore[union-attr]
        limit = float(number.replace("\N{MINUS SIGN}", "-"))
    except AttributeError, ValueError:
        raise InputError(f"the requirement {brief(text)} is malformed: write NAME<=NUMBER or NAME>=NUMBER") from None
    if not math.isfinite(limit):
        raise InputError(f"the requirement {brief(text)} needs a finite limit")
    at_most = sign in ("<=", "≤")
    text = f"{name}{'<=' if at_most else '>='}{limit:.10g}"
    distances = {table.distance: (measured, table) for measured, table in domain.tables.items() if table.distance}
    if one_of("measurement", name, [*measurements, *distances]) in measurements:
        limits = np.full(measurements[name].size, limit)
        return Requirement(text, (name,), Bounds(high=limits) if at_most else Bounds(low=limits))
    if not at_most:
        raise InputError(f"{name} is a distance, so it can only be bounded from above: {text} is not convex")
    measured, table = distances[name]
    return Requirement(text, (measured,), Ball(table.center, limit))


def _checked(given: Any, measurements: Mapping[str, Measurement], domain: Domain) -> Requirement:
    if isinstance(given, str):
        return _parse(given, measurements, domain)
    if not (isinstance(given, Within) and isinstance(given.target, ConvexSet)):
        raise InputError(f"a requirement is text such as 'failure<=0.2', or Within(names, set), not {brief(given)}")
    listed = [given.names] if isinstance(given.names, str) else given.names
    names = tuple(one_of("measurement", name, measurements) for name in listed)
    size = sum(measurements[name].size for name in names)
    if size != given.target.dims:
        raise InputError(f"the set has {given.target.dims} dimensions, but {', '.join(names)} make {size}")
    return Requirement(f"({', '.join(names)}) within {type(given.target).__name__}", names, given.target)


def checked_requirements(
    given: Any, measurements: Mapping[str, Measurement], domain: Domain
) -> tuple[Requirement, ...]:
    listed = list(given) if isinstance(given, list | tuple) else [] if given is None else [given]
    if len(listed) > MAX_REQUIREMENTS:
        raise InputError(f"a task may have {MAX_REQUIREMENTS:,} requirements, not {len(listed):,}")
    requirements = tuple(_checked(item, measurements, domain) for item in listed)
    boxes = [(item, item.target) for item in requirements if isinstance(item.target, Bounds)]
    for first, above in boxes:
        for second, below in boxes:
            if first.names == second.names and (above.low > below.high).any():
                raise InputError(f"the set is empty: no value meets both {first.text} and {second.text}")
    return requirements
