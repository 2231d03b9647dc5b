"""Pretraining on reward-free transitions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fastfb.errors import InputError, one_of, whole_number
from fastfb.files import PathLike, check_writable
from fastfb.models.base import Model
from fastfb.models.loading import load
from fastfb.names import DEVICES, RECIPES
from fastfb.progress import Progress, silent
from fastfb.seeds import generator
from fastfb.training.checkpoint import checkpoint_path, refuse_changes
from fastfb.training.fast import train_fast
from fastfb.training.settings import describe_run, paper_settings
from fastfb.worlds import make_world
from fastfb.worlds.base import World


def train_seeds(
    world: str | World,
    seeds: Sequence[int],
    *,
    recipe: str = "fast",
    device: str = "auto",
    checkpoint: PathLike | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> list[Model]:
    """One model for each seed. The paper recipe trains them together, which pays on a GPU, and resumes `checkpoint`."""
    one_of("recipe", recipe, RECIPES)
    one_of("device", device, DEVICES)
    seeds = [whole_number("the seed", seed, least=0) for seed in seeds]
    settings = {name: value for name, value in settings.items() if value is not None}
    simulator = make_world(world)
    data = [simulator.collect(generator(seed, "data")) for seed in seeds]
    if recipe == "fast":
        return [
            train_fast(part, simulator, seed, settings, device, progress)
            for part, seed in zip(data, seeds, strict=True)
        ]
    chosen = paper_settings(finite=simulator.domain.finite, **settings)
    from fastfb.training.paper import train_paper  # it brings torch

    path = None if checkpoint is None else Path(checkpoint)
    return list(train_paper(data, simulator, seeds, chosen, device=device, checkpoint=path, progress=progress))


def _finished(out: PathLike, world: str | World, seed: int, settings: dict[str, Any]) -> Model:
    """The model of a run that was stopped only after it had ended."""
    model, data = load(out), make_world(world).collect(generator(seed, "data"))
    refuse_changes(out, {"recipe": model.recipe}, {"recipe": "paper"})
    given = {name: value for name, value in settings.items() if value is not None}
    refuse_changes(out, model.training, describe_run(data, seed, paper_settings(finite=data.domain.finite, **given)))
    return model


def train(
    world: str | World = "discrete",
    *,
    recipe: str = "fast",
    seed: int = 0,
    device: str = "auto",
    out: PathLike | None = None,
    resume: bool = False,
    progress: Progress = silent,
    **settings: Any,
) -> Model:
    """Collect reward-free transitions and pretrain on them. A seed reproduces its model on one machine.

    `settings` are `updates` and the recipe's others. With `out`, the model is saved there, and the paper recipe
    keeps a checkpoint beside it until then, from which `resume` goes on.
    """
    if out is None:
        if resume:
            raise InputError("resuming needs `out`, beside which the checkpoint is kept")
        return train_seeds(world, [seed], recipe=recipe, device=device, progress=progress, **settings)[0]
    check_writable(out)
    checkpoint = checkpoint_path(out)
    if checkpoint.exists() and not resume:
        raise InputError(f"{checkpoint} holds an unfinished run; go on with --resume, or delete it to start again")
    if checkpoint.exists():
        refuse_changes(checkpoint, {"recipe": "paper"}, {"recipe": recipe})
    elif resume and recipe == "paper" and Path(out).exists():
        return _finished(out, world, seed, settings)
    options: dict[str, Any] = {"recipe": recipe, "device": device, "checkpoint": checkpoint, "progress": progress}
    (model,) = train_seeds(world, [seed], **options, **settings)
    model.save(out)
    checkpoint.unlink(missing_ok=True)
    return model
