"""From parsed options to models and tasks."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from fastfb.cli.output import announce_compiling, progress_bar
from fastfb.errors import InputError
from fastfb.files import check_writable
from fastfb.plots import check_plot_path

if TYPE_CHECKING:
    from fastfb.models.base import Model
    from fastfb.tasks.task import Task

TASK_OPTIONS = ("goal", "constraints", "start", "budget", "discount", "measurements", "require", "maximize")


def check_outputs(inputs: Sequence[str | None], **outputs: str | None) -> None:
    """Before any work: each output can be written, and would replace neither an input nor another output."""
    taken = {os.path.realpath(path): "an input" for path in inputs if path is not None}
    for option, path in outputs.items():
        if path is None:
            continue
        if (real := os.path.realpath(path)) in taken:
            raise InputError(f"cannot write {path}: it is also {taken[real]} of this command")
        taken[real] = f"the --{option}"
        (check_plot_path if option == "plot" else check_writable)(path)


@dataclass(frozen=True)
class Inputs:
    paths: Sequence[str]
    world: str | None
    world_options: dict[str, Any]
    task_file: str | None
    request: dict[str, Any]  # the task's options that were given

    @classmethod
    def take(cls, options: dict[str, Any]) -> Inputs:
        """Remove from a command's options those that name its models and tasks."""
        request = {name: value for name in TASK_OPTIONS if (value := options.pop(name, None)) not in (None, (), {})}
        world_options = {name: options.pop(name) for name in ("slip", "env_options")}
        inputs = cls(options.pop("paths"), options.pop("world"), world_options, options.pop("task_file"), request)
        if inputs.task_file is not None and (clash := request.keys() - {"constraints", "budget", "discount"}):
            raise InputError(f"--task takes the place of --{min(clash).removesuffix('ments')}; put that in the file")
        if inputs.paths and inputs.world is None and any(world_options.values()):
            raise InputError("--slip and --env-option describe a --world; a model already knows its own")
        return inputs

    @property
    def files(self) -> list[str | None]:
        return [*self.paths, self.world, self.task_file]

    @property
    def names_tasks(self) -> bool:
        return self.task_file is not None or bool(self.request)

    def tasks(self, make: Callable[..., Task]) -> list[Task]:
        """Options replace a file's budget and discount, and add to its constraints."""
        if self.task_file is None:
            return [make(**self.request)]
        from fastfb.tasks.files import read_tasks

        def amended(**own: Any) -> Task:
            constraints = [*own.get("constraints", ()), *self.request.get("constraints", ())]
            return make(**own | self.request | {"constraints": constraints})

        return read_tasks(self.task_file, amended)

    def models(self) -> list[Model]:
        announce_compiling()
        if self.paths:
            from fastfb.models.loading import load

            models = [load(path) for path in self.paths]
            return models if self.world is None else [m.in_world(self.world, **self.world_options) for m in models]
        from fastfb.models.cache import default_model
        from fastfb.tasks.checking import make_task
        from fastfb.worlds import BUILT_IN

        world = "discrete" if self.world is None else self.world
        if world in BUILT_IN and self.names_tasks:
            self.tasks(partial(make_task, BUILT_IN[world]().domain))  # a typo should not cost a training
        with progress_bar(f"Training the default {world} model") as progress:
            return [default_model(world, progress=progress, **self.world_options)]

    def model(self) -> Model:
        if len(self.paths) > 1:
            raise InputError("this command takes one --model")
        return self.models()[0]
