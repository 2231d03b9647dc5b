"""Simulators: built in, from a map file, or from Gymnasium."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from fastfb.archive import Archive
from fastfb.domain import Domain
from fastfb.errors import InputError, one_of
from fastfb.worlds.base import World
from fastfb.worlds.continuous import ContinuousWorld
from fastfb.worlds.environment import EnvironmentWorld
from fastfb.worlds.grid import GridWorld, discrete_world
from fastfb.worlds.maps import map_world
from fastfb.worlds.rover import rover_world

BUILT_IN: dict[str, Callable[[], GridWorld | ContinuousWorld]] = {
    "discrete": discrete_world,
    "continuous": ContinuousWorld,
    "rover": rover_world,
}


def is_built_in(world: Any) -> bool:
    return isinstance(world, str) and world in BUILT_IN


def make_world(world: Any, *, slip: float = 0.0, env_options: Mapping[str, Any] | None = None) -> World:
    """From a built-in name, a map file, or a Gymnasium id or environment."""
    named = isinstance(world, str) and not is_built_in(world)
    is_id = named and not Path(world).is_file() and re.search(r"-v\d+$", world)
    is_map = isinstance(world, os.PathLike) or (
        named and not is_id and (Path(world).exists() or re.search(r"[./\\]", world))
    )
    if slip and not is_map:
        raise InputError("slip applies only to map files")
    if env_options and not is_id:
        raise InputError("environment options apply only to a Gymnasium id, such as FrozenLake-v1")
    if is_map:
        return map_world(world, slip)
    if is_id:
        return EnvironmentWorld.from_id(world, dict(env_options or {}))
    if isinstance(world, str):
        return BUILT_IN[one_of("world", world, BUILT_IN, also="a map file, or a Gymnasium id such as FrozenLake-v1")]()
    return world if isinstance(world, World) else EnvironmentWorld.from_object(world)


def restore_world(archive: Archive, domain: Domain) -> World | None:
    """The simulator that a model's data came from, if there was one."""
    if "world" not in archive.facts:
        return None
    facts = archive.facts["world"]
    if one_of("kind of world", facts["kind"], ("grid", "continuous", "gymnasium")) == "grid":
        return GridWorld.restore(archive, domain)
    if facts["kind"] == "gymnasium":
        return EnvironmentWorld(str(facts["id"]), dict(facts["options"]))
    if domain.finite or (domain.dims, domain.actions) != (2, 5):
        raise ValueError("its world does not match its states")
    return ContinuousWorld()
