"""The container of every stored object: safetensors, with one metadata key of sorted, versioned JSON."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import DTypeLike

from fastfb.errors import InputError
from fastfb.files import PathLike, write_atomically
from fastfb.kernels.jit import Array

KEY = "fastfb"
VERSION = 1


@dataclass
class Archive:
    """Named facts (JSON values) and arrays. Arrays are checked as they are taken out, since kernels trust them."""

    facts: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)

    def array(self, name: str, dtype: DTypeLike, *shape: int | None, below: float | None = None) -> Array:
        """A finite array of this type and shape (None: any length). With `below`, its values lie in [0, below)."""
        array = self.arrays[name]
        fits = array.ndim == len(shape) and all(
            want in (None, got) for want, got in zip(shape, array.shape, strict=True)
        )
        if array.dtype != dtype or not fits:
            raise ValueError(f"{name} has type {array.dtype} and shape {array.shape}")
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise ValueError(f"{name} holds NaN or infinity")
        if below is not None and array.size and not (array.min() >= 0 and array.max() < below):
            raise ValueError(f"{name} is out of range")
        return array

    def offsets(self, name: str, groups: int, items: int) -> Array:
        """Where each of `groups` consecutive runs of `items` begins, and where the last ends."""
        begin = self.array(name, np.uint32, groups + 1)
        if begin[0] != 0 or begin[-1] != items or (begin[1:] < begin[:-1]).any():
            raise ValueError(f"{name} is out of order")
        return begin

    def save(self, path: PathLike, kind: str) -> None:
        header = json.dumps({"kind": kind, "version": VERSION, **self.facts}, sort_keys=True, allow_nan=False)
        arrays = {name: np.asarray(array, order="C") for name, array in self.arrays.items()}
        write_atomically(path, safetensors.numpy.save(arrays, {KEY: header}))


@contextmanager
def open_archive(path: PathLike, *kinds: str) -> Iterator[Archive]:
    """Read a file of one of these kinds. Whatever the block finds missing or malformed is reported as damage."""
    wanted = " or ".join(kinds)
    if not Path(path).is_file():
        raise InputError(f"cannot read {path}: {'it is a folder' if Path(path).is_dir() else 'no such file'}")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = (file.metadata() or {}).get(KEY)
            if header is None:
                raise InputError(f"{path} is not a fastfb {wanted}: another program wrote this safetensors file")
            facts = json.loads(header)
            if facts["version"] > VERSION:
                raise InputError(
                    f"{path} has format version {facts['version']}, newer than version {VERSION} "
                    "that this fastfb reads; upgrade fastfb"
                )
            if facts["kind"] not in kinds:
                raise InputError(f"{path} holds a {facts['kind']}, not a {wanted}")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a mapping)
    except InputError:
        raise
    except safetensors.SafetensorError as error:
        raise InputError(f"{path} is truncated or is not a fastfb {wanted} ({error})") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error}") from error
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged: its header is malformed") from error
    try:
        yield Archive(facts, arrays)
    except KeyError as error:
        raise InputError(f"{path} is damaged: {error} is missing") from error
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged: {error}") from error
