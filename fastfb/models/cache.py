"""Each world's default model: trained on first use, then kept in the user's cache folder."""

from contextlib import suppress
from pathlib import Path

import platformdirs

from fastfb import __version__
from fastfb.errors import InputError
from fastfb.files import check_writable
from fastfb.models.base import Model
from fastfb.models.loading import load
from fastfb.progress import Progress, silent
from fastfb.worlds import make_world
from fastfb.worlds.base import World


def _cached(path: Path) -> Model | None:
    # A missing or damaged entry is simply made again.
    with suppress(InputError):
        return load(path)
    return None


def default_model(world: str | World = "discrete", *, progress: Progress = silent) -> Model:
    """The fast model of seed 0. If two processes ask at once, one trains and the other waits for it."""
    simulator = make_world(world)
    path = platformdirs.user_cache_path("fastfb") / f"{simulator.domain.name}-{__version__}.safetensors"
    if model := _cached(path):
        return model
    from filelock import FileLock

    from fastfb.training import train

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot create the cache folder {path.parent}: {error.strerror}; give a model") from error
    check_writable(path)
    progress(0, 1, "")
    with FileLock(path.with_suffix(".lock")):
        if model := _cached(path):
            return model
        model = train(simulator, progress=progress)
        model.save(path)
    return model
