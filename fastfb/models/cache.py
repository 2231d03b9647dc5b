"""Each world's default model: trained on first use, then kept in the user's cache folder."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs

from fastfb import __version__
from fastfb.errors import InputError
from fastfb.files import check_writable
from fastfb.models.base import Model
from fastfb.models.loading import load
from fastfb.progress import Progress, silent
from fastfb.worlds import is_built_in


def _cached(path: Path) -> Model | None:
    # A missing or damaged entry is simply made again.
    with suppress(InputError):
        return load(path)
    return None


def default_model(world: Any = "discrete", *, progress: Progress = silent, **options: Any) -> Model:
    """The fast model of seed 0. If two processes ask at once, one trains and the other waits for it.

    Only built-in worlds are cached: a map or an environment may have changed since.
    """
    path = platformdirs.user_cache_path("fastfb") / f"{world}-{__version__}.safetensors"
    cacheable = is_built_in(world) and not any(options.values())
    if cacheable and (model := _cached(path)):
        return model
    from fastfb.training import train

    if not cacheable:
        return train(world, progress=progress, **options)
    from filelock import FileLock

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot create the cache folder {path.parent}: {error.strerror}; give a model") from error
    check_writable(path)
    progress(0, 1, "")
    with FileLock(path.with_suffix(".lock")):
        if model := _cached(path):
            return model
        model = train(world, progress=progress)
        model.save(path)
    return model
