"""Simulators, by name."""

from collections.abc import Callable

from fastfb.archive import Archive
from fastfb.domain import Domain
from fastfb.errors import one_of
from fastfb.worlds.base import World
from fastfb.worlds.continuous import ContinuousWorld
from fastfb.worlds.grid import GridWorld, discrete_world
from fastfb.worlds.rover import rover_world

BUILT_IN: dict[str, Callable[[], World]] = {
    "discrete": discrete_world,
    "continuous": ContinuousWorld,
    "rover": rover_world,
}


def make_world(world: str | World) -> World:
    return world if isinstance(world, World) else BUILT_IN[one_of("world", world, BUILT_IN)]()


def restore_world(archive: Archive, domain: Domain) -> World | None:
    """The simulator that a model's data came from, if there was one."""
    if "world" not in archive.facts:
        return None
    if one_of("kind of world", archive.facts["world"]["kind"], ("grid", "continuous")) == "grid":
        return GridWorld.restore(archive, domain)
    if domain.finite or (domain.dims, domain.actions) != (2, 5):
        raise ValueError("its world does not match its states")
    return ContinuousWorld()
