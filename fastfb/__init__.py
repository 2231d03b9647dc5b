"""Zero-shot constrained reinforcement learning. Names load on first use, so importing the package is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastfb.envs.registration import register as _register

if TYPE_CHECKING:
    from fastfb.errors import InputError as InputError
    from fastfb.evaluation.measuring import measure as measure
    from fastfb.evaluation.measuring import true_measurements as true_measurements
    from fastfb.evaluation.protocol import evaluate as evaluate
    from fastfb.evaluation.sweeps import privileged_sweep as privileged_sweep
    from fastfb.experiments import reproduce as reproduce
    from fastfb.models.base import Model as Model
    from fastfb.models.cache import default_model as default_model
    from fastfb.models.loading import load as load
    from fastfb.solution import Solution as Solution
    from fastfb.solution import load_solution as load_solution
    from fastfb.solvers.frontier import tradeoff as tradeoff
    from fastfb.tasks.generator import generate_tasks as generate_tasks
    from fastfb.tasks.regions import Box as Box
    from fastfb.tasks.regions import Circle as Circle
    from fastfb.tasks.regions import Mask as Mask
    from fastfb.tasks.regions import Polygon as Polygon
    from fastfb.tasks.requirements import Within as Within
    from fastfb.tasks.sets import Ball as Ball
    from fastfb.tasks.sets import Bounds as Bounds
    from fastfb.tasks.sets import ConvexSet as ConvexSet
    from fastfb.tasks.sets import HalfSpace as HalfSpace
    from fastfb.tasks.sets import Intersection as Intersection
    from fastfb.tasks.sets import Product as Product
    from fastfb.tasks.sets import Projection as Projection
    from fastfb.training import train as train
    from fastfb.training import train_seeds as train_seeds

__version__ = "0.1.0"

_MODULES = {
    "errors": ("InputError",),
    "evaluation.measuring": ("measure", "true_measurements"),
    "evaluation.protocol": ("evaluate",),
    "evaluation.sweeps": ("privileged_sweep",),
    "experiments": ("reproduce",),
    "models.base": ("Model",),
    "models.cache": ("default_model",),
    "models.loading": ("load",),
    "solution": ("Solution", "load_solution"),
    "solvers.frontier": ("tradeoff",),
    "tasks.generator": ("generate_tasks",),
    "tasks.regions": ("Box", "Circle", "Mask", "Polygon"),
    "tasks.requirements": ("Within",),
    "tasks.sets": ("Ball", "Bounds", "ConvexSet", "HalfSpace", "Intersection", "Product", "Projection"),
    "training": ("train", "train_seeds"),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)
_register()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fastfb' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"fastfb.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
