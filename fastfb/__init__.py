"""Zero-shot constrained reinforcement learning. Names load on first use, so importing the package is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastfb.errors import InputError as InputError
    from fastfb.evaluation.protocol import evaluate as evaluate
    from fastfb.evaluation.protocol import measure as measure
    from fastfb.models.base import Model as Model
    from fastfb.models.cache import default_model as default_model
    from fastfb.models.loading import load as load
    from fastfb.solution import Solution as Solution
    from fastfb.solution import load_solution as load_solution
    from fastfb.tasks.generator import generate_tasks as generate_tasks
    from fastfb.tasks.regions import Box as Box
    from fastfb.tasks.regions import Circle as Circle
    from fastfb.tasks.regions import Mask as Mask
    from fastfb.tasks.regions import Polygon as Polygon
    from fastfb.training import train as train

__version__ = "0.1.0"

_MODULES = {
    "errors": ("InputError",),
    "evaluation.protocol": ("evaluate", "measure"),
    "models.base": ("Model",),
    "models.cache": ("default_model",),
    "models.loading": ("load",),
    "solution": ("Solution", "load_solution"),
    "tasks.generator": ("generate_tasks",),
    "tasks.regions": ("Box", "Circle", "Mask", "Polygon"),
    "training": ("train",),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fastfb' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"fastfb.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
