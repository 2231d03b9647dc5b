"""Pretraining on reward-free transitions."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fastfb.data.layouts import MAX_TRANSITIONS
from fastfb.data.logs import read_log
from fastfb.data.transitions import Transitions
from fastfb.errors import InputError, one_of, whole_number
from fastfb.files import PathLike, check_writable
from fastfb.models.base import Model
from fastfb.models.loading import load
from fastfb.names import DEVICES, RECIPES
from fastfb.progress import Progress, silent
from fastfb.seeds import generator
from fastfb.training.checkpoint import checkpoint_path, refuse_changes
from fastfb.training.fast import check_dims, train_fast
from fastfb.training.settings import describe_run, paper_settings
from fastfb.worlds import make_world
from fastfb.worlds.base import World

SOURCE_OPTIONS = ("data", "states", "horizon", "slip", "env_options", "samples")


def _gather(
    world: Any,
    seeds: Sequence[int],
    recipe: str,
    progress: Progress,
    *,
    data: Any = None,
    states: str = "auto",
    horizon: int | None = None,
    slip: float = 0.0,
    env_options: Mapping[str, Any] | None = None,
    samples: int | None = None,
) -> tuple[World | None, list[Transitions]]:
    """The simulator, if there is one, and the data of each seed."""
    if data is not None:
        if world is not None or slip or env_options or samples is not None:
            raise InputError("give a world and its options, or data, but not both")
        return None, [read_log(data, states=states, horizon=horizon)] * len(seeds)
    if states != "auto" or horizon is not None:
        raise InputError("states and horizon describe logged data; a world knows its own")
    if isinstance(world, Mapping) or Path(str(world)).suffix.lower() in (".npz", ".csv", ".hdf5", ".h5"):
        raise InputError("that is a log, not a world; give it as --data, or data= in Python")
    simulator = make_world("discrete" if world is None else world, slip=slip, env_options=env_options)
    samples = None if samples is None else whole_number("samples", samples, most=MAX_TRANSITIONS)
    if recipe == "fast":
        check_dims(simulator.continuous_dims)
    if not simulator.readable:
        progress(0, 1, "exploring the environment")
    # Models that train together need one domain, and an environment's is found from its data.
    own = [simulator.collect(generator(seed, "data"), samples) for seed in seeds[: None if simulator.readable else 1]]
    return simulator, own * (len(seeds) // len(own))


def _split(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those that describe the source of the data, and the recipe's settings."""
    given = {name: value for name, value in options.items() if value is not None}
    return {name: given.pop(name) for name in SOURCE_OPTIONS if name in given}, given


def train_seeds(
    world: Any = None,
    seeds: Sequence[int] = (0, 1, 2),
    *,
    recipe: str = "fast",
    device: str = "auto",
    checkpoint: PathLike | None = None,
    progress: Progress = silent,
    **options: Any,
) -> list[Model]:
    """One model for each seed. The paper recipe trains them together, which pays on a GPU, and resumes `checkpoint`."""
    one_of("recipe", recipe, RECIPES)
    if one_of("device", device, DEVICES) == "cuda":
        from fastfb.training.device import pick_device  # it brings torch

        pick_device(device)
    seeds = [whole_number("the seed", seed, least=0) for seed in seeds]
    whole_number("the number of seeds", len(seeds), most=1000)
    source, settings = _split(options)
    simulator, data = _gather(world, seeds, recipe, progress, **source)
    if recipe == "fast":
        pairs = zip(data, seeds, strict=True)
        return [train_fast(part, simulator, seed, settings, device, progress) for part, seed in pairs]
    chosen = paper_settings(finite=data[0].domain.finite, **settings)
    from fastfb.training.paper import train_paper  # it brings torch

    path = None if checkpoint is None else Path(checkpoint)
    return list(train_paper(data, simulator, seeds, chosen, device=device, checkpoint=path, progress=progress))


def _finished(out: PathLike, world: Any, seed: int, options: Mapping[str, Any]) -> Model:
    """The model of a run that was stopped only after it had ended."""
    model, (source, settings) = load(out), _split(options)
    refuse_changes(out, {"recipe": model.recipe}, {"recipe": "paper"})
    _, (data,) = _gather(world, [seed], "paper", silent, **source)
    refuse_changes(out, model.training, describe_run(data, seed, paper_settings(finite=data.domain.finite, **settings)))
    return model


def train(
    world: Any = None,
    *,
    recipe: str = "fast",
    seed: int = 0,
    device: str = "auto",
    out: PathLike | None = None,
    resume: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Model:
    """Pretrain on reward-free transitions. A seed reproduces its model on one machine.

    `world` is a built-in name (by default "discrete"), a map file, or a Gymnasium id or environment, and takes the
    options `slip`, `env_options` and `samples`. In its place, `data` names a log, with `states` and `horizon`.
    Other options are `updates` and the recipe's settings. With `out`, the model is saved there, and the paper recipe
    keeps a checkpoint beside it until then, from which `resume` goes on.
    """
    common: dict[str, Any] = {"recipe": recipe, "device": device, "progress": progress, **options}
    if out is None:
        if resume:
            raise InputError("resuming needs `out`, beside which the checkpoint is kept")
        return train_seeds(world, [seed], **common)[0]
    check_writable(out)
    checkpoint = checkpoint_path(out)
    if checkpoint.exists() and not resume:
        raise InputError(f"{checkpoint} holds an unfinished run; go on with --resume, or delete it to start again")
    if checkpoint.exists():
        refuse_changes(checkpoint, {"recipe": "paper"}, {"recipe": recipe})
    elif resume and recipe == "paper" and Path(out).exists():
        return _finished(out, world, seed, options)
    (model,) = train_seeds(world, [seed], checkpoint=checkpoint, **common)
    model.save(out)
    checkpoint.unlink(missing_ok=True)
    return model
