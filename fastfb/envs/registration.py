"""Register the ids with Gymnasium, whichever of the two packages is imported first, without importing it."""

import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

IDS = {"fastfb/Discrete-v0": "discrete", "fastfb/Continuous-v0": "continuous", "fastfb/Rover-v0": "rover"}


def _register(gymnasium: ModuleType) -> None:
    points = {"entry_point": "fastfb.envs.single:WorldEnv", "vector_entry_point": "fastfb.envs.vector:WorldVectorEnv"}
    for name, world in IDS.items():
        if name not in gymnasium.registry:
            gymnasium.register(name, kwargs={"world": world}, **points)


class _AfterImport:
    """Gymnasium has no plugins, and `fastfb:` before an id does nothing once fastfb is imported."""

    searching = False

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name != "gymnasium" or self.searching:
            return None
        self.searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.searching = False
        if spec is not None and spec.loader is not None:
            run = spec.loader.exec_module

            def run_then_register(module: ModuleType) -> None:
                run(module)
                _register(module)

            spec.loader.exec_module = run_then_register  # type: ignore[method-assign]
        return spec


def register() -> None:
    if gymnasium := sys.modules.get("gymnasium"):
        _register(gymnasium)
    else:
        sys.meta_path.insert(0, _AfterImport())
