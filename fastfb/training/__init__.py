"""Pretraining on reward-free transitions."""

from fastfb.errors import one_of, whole_number
from fastfb.models.base import Model
from fastfb.names import DEVICES, RECIPES
from fastfb.progress import Progress, silent
from fastfb.seeds import generator
from fastfb.training.fast import train_fast
from fastfb.worlds import make_world
from fastfb.worlds.base import World


def train(
    world: str | World = "discrete",
    *,
    recipe: str = "fast",
    seed: int = 0,
    updates: int | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> Model:
    """Collect reward-free transitions from a world and pretrain on them. A seed reproduces its model on one machine."""
    one_of("recipe", recipe, RECIPES)
    one_of("device", device, DEVICES)
    seed = whole_number("the seed", seed, least=0)
    updates = None if updates is None else whole_number("the number of updates", updates)
    simulator = make_world(world)
    data = simulator.collect(generator(seed, "data"))
    return train_fast(data, simulator, seed=seed, updates=updates, device=device, progress=progress)
