"""Tasks inside saved solutions."""

from dataclasses import fields
from typing import Any

from fastfb.archive import Archive
from fastfb.domain import Domain
from fastfb.tasks.checking import checked_start
from fastfb.tasks.regions import SHAPES, Mask, Region, Shape, checked_shape
from fastfb.tasks.task import Task


def _store_shape(shape: Shape, archive: Archive, name: str) -> dict[str, Any]:
    if isinstance(shape, Mask):
        archive.arrays[name] = shape.cells
        return {"mask": name}
    return {type(shape).__name__.lower(): [getattr(shape, part.name) for part in fields(shape)]}


def _restore_shape(facts: dict[str, Any], archive: Archive) -> Shape:
    ((kind, content),) = facts.items()
    return Mask(archive.arrays[content]) if kind == "mask" else SHAPES[kind](*content)


def store_task(task: Task, archive: Archive) -> None:
    """Measurements and sets may be functions, so a solution keeps only their names and values."""
    archive.facts["task"] = {
        "goal": _store_shape(task.goal.shapes[0], archive, "task.goal") if task.goal.shapes else None,
        "name": task.name,
        "constraints": [
            _store_shape(shape, archive, f"task.constraint.{index}")
            for index, shape in enumerate(task.constraints.shapes)
        ],
        "start": None if task.start is None else task.start.tolist(),
        "budget": task.budget,
        "discount": task.discount,
        "start_margin": task.start_margin,
    }


def restore_task(archive: Archive, domain: Domain) -> Task:
    facts = dict(archive.facts["task"])
    stored = {"goal": [goal] if (goal := facts.pop("goal")) else [], "constraints": facts.pop("constraints")}
    for role, shapes in stored.items():
        facts[role] = Region(domain, tuple(checked_shape(_restore_shape(s, archive), domain, role) for s in shapes))
    facts["start"] = checked_start(facts["start"], domain)
    return Task(**facts)
