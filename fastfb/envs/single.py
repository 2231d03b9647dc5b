"""One episode at a time."""

from typing import Any

import gymnasium
import numpy as np

from fastfb.envs.vector import WorldVectorEnv
from fastfb.errors import one_of
from fastfb.kernels.jit import Array


class WorldEnv(gymnasium.Env[Array, int]):
    """A `WorldVectorEnv` of one, with the same options. To draw a policy, use `fastfb solve --plot`."""

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        if render_mode is not None:
            one_of("render mode", render_mode, ())
        self._batch = WorldVectorEnv(1, **options)
        self.task = self._batch.task
        self.action_space, self.observation_space = (
            self._batch.single_action_space,
            self._batch.single_observation_space,
        )

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._batch.np_random = self.np_random
        positions, info = self._batch.reset()
        return positions[0], {"cost": info["cost"].item()}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        positions, reward, terminated, truncated, info = self._batch.step(np.reshape(action, -1))
        return positions[0], reward.item(), terminated.item(), truncated.item(), {"cost": info["cost"].item()}
