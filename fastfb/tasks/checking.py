"""From what users give to a checked task."""

import numbers
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fastfb.domain import Domain
from fastfb.errors import InputError, brief, finite_number, one_of
from fastfb.kernels.jit import Array
from fastfb.tasks import DEFAULT_DISCOUNT
from fastfb.tasks.measurements import checked_measurement
from fastfb.tasks.regions import Mask, Region, Shape, checked_goal, checked_shape
from fastfb.tasks.requirements import checked_requirements
from fastfb.tasks.task import Task

TASK_KEYS = ("goal", "constraints", "start", "budget", "discount", "measurements", "require", "maximize", "name")
MAX_DISCOUNT = 1 - 1e-6
MAX_CONSTRAINTS = 100_000
MAX_MEASUREMENTS = 1000


def _listed(constraints: Any) -> list[Any]:
    """Constraints as a list, also when one was given alone."""
    if constraints is None:
        return []
    if isinstance(constraints, np.ndarray) and constraints.dtype == np.bool_:
        return [constraints]
    if isinstance(constraints, Mapping):
        return list(constraints.values())
    if isinstance(constraints, Shape | str):
        return [constraints]
    try:
        listed = list(constraints)
    except TypeError:
        raise InputError(f"constraints must be a list of boxes or other shapes, not {brief(constraints)}") from None
    return [listed] if listed and all(isinstance(item, numbers.Real) for item in listed) else listed


def checked_start(start: Any, domain: Domain) -> Array | None:
    if start is None:
        return None
    points = domain.positions(start, "the start").copy()
    if not len(points):
        raise InputError("the list of starts is empty")
    domain.check_states(points, "the start")
    return points


def _checked_discount(discount: float | None, *, may_be_one: bool) -> float:
    if discount is None:
        return 1.0 if may_be_one else DEFAULT_DISCOUNT
    discount = finite_number("the discount", discount)
    if not (0 < discount <= MAX_DISCOUNT or (discount == 1 and may_be_one)):
        raise InputError(
            f"the discount must be above 0 and at most {1 if may_be_one else MAX_DISCOUNT}, not {discount:.9g}"
        )
    return discount


def _with_requirements(task: Task, named: Mapping[str, Any], require: Any, maximize: str | None) -> Task:
    if len(named) > MAX_MEASUREMENTS:
        raise InputError(f"a task may have {MAX_MEASUREMENTS:,} measurements, not {len(named):,}")
    for name in named:
        if not (isinstance(name, str) and name.strip()):
            raise InputError(f"the name of a measurement must be text, not {brief(name)}")
        if name in task.measurements:
            raise InputError(f"the measurement {name!r} exists already; choose another name")
    task = replace(task, own_measurements={name: checked_measurement(name, named[name], task.domain) for name in named})
    if maximize is not None and task.measurements[one_of("measurement", maximize, task.measurements)].size > 1:
        raise InputError(f"{maximize} is a vector, so it cannot be maximized")
    return replace(task, requirements=checked_requirements(require, task.measurements, task.domain), maximize=maximize)


def make_task(
    domain: Domain,
    goal: Any = None,
    constraints: Any = (),
    *,
    start: Any = None,
    budget: float = 0.0,
    discount: float | None = None,
    measurements: Mapping[str, Any] | None = None,
    require: Any = (),
    maximize: str | None = None,
    name: str = "",
    start_margin: float = 0.0,
) -> Task:
    """Check what the user gave against the domain."""
    if goal is None and start is None and domain.start is not None:
        start = domain.cells.points[domain.start]
    if goal is None and domain.goal is not None:
        goal = Mask(domain.goal.reshape(domain.cells.shape[::-1]))
    if goal is None and not require and maximize is None:
        raise InputError("a task needs a goal, a requirement, or something to maximize")
    target = Region(domain, () if goal is None else (checked_goal(goal, domain),))
    if goal is not None and domain.finite and not (target.cells & domain.free).any():
        raise InputError("the goal holds no free cell")
    listed = _listed(constraints)
    if len(listed) > MAX_CONSTRAINTS:
        raise InputError(f"a task may have {MAX_CONSTRAINTS:,} constraints, not {len(listed):,}; join them in a mask")
    keep_out = Region(domain, tuple(checked_shape(shape, domain, "the constraint") for shape in listed))
    budget = finite_number("the budget", budget)
    if budget < 0:
        raise InputError(f"the budget must not be negative, but it is {budget:g}")
    discount = _checked_discount(discount, may_be_one=domain.episodic and goal is None)
    task = Task(target, keep_out, checked_start(start, domain), budget, discount, start_margin, name=name)
    if measurements is not None and not isinstance(measurements, Mapping):
        raise InputError(f"measurements must map names to definitions, not {brief(measurements)}")
    named = dict(measurements or {})
    if isinstance(constraints, Mapping):
        if twice := named.keys() & constraints.keys():
            raise InputError(f"{twice.pop()!r} names both a constraint and a measurement")
        named |= dict(zip(constraints, keep_out.shapes, strict=True))
    return _with_requirements(task, named, require, maximize) if named or require or maximize is not None else task
