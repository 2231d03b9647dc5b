"""Checkpoints of the paper recipe, kept beside the model that they will become."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fastfb.archive import Archive, open_archive
from fastfb.errors import InputError, whole_number
from fastfb.files import PathLike

if TYPE_CHECKING:
    from torch import Tensor


def checkpoint_path(out: PathLike) -> Path:
    return Path(f"{out}.checkpoint")


def refuse_changes(path: PathLike, stored: dict[str, Any], wanted: dict[str, Any]) -> None:
    changes = [
        f"{name} was {stored.get(name)}, now {value}" for name, value in wanted.items() if stored.get(name) != value
    ]
    if changes:
        raise InputError(f"cannot resume {path} with changed settings: {'; '.join(changes)}")


@dataclass(frozen=True)
class Checkpoint:
    run: dict[str, Any]  # every setting that the weights depend on
    done: int
    curve: list[Any]
    state: dict[str, Tensor]  # on the training device

    def save(self, path: PathLike) -> None:
        arrays = {name: tensor.cpu().numpy() for name, tensor in self.state.items()}
        Archive({"run": self.run, "done": self.done, "curve": self.curve}, arrays).save(path, "checkpoint")

    def resumed_from(self, path: PathLike) -> Checkpoint:
        """The stored checkpoint of the same run as this one."""
        with open_archive(path, "checkpoint") as archive:
            stored = dict(archive.facts["run"])
        refuse_changes(path, stored, self.run)
        with open_archive(path, "checkpoint") as archive:
            state = {
                name: own.new_tensor(archive.array(name, np.float32, *own.shape)) for name, own in self.state.items()
            }
            done = whole_number("its number of updates", archive.facts["done"], 0, self.run["updates"])
            return Checkpoint(self.run, done, list(archive.facts["curve"]), state)
