"""Many episodes of one task, stepped in the kernels."""

from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from fastfb.errors import InputError, brief, whole_number
from fastfb.kernels.episodes import CELL, ENDED, step_episodes
from fastfb.kernels.jit import Array
from fastfb.seeds import draw_seed
from fastfb.tasks.checking import make_task
from fastfb.worlds import make_world
from fastfb.worlds.continuous import ContinuousWorld
from fastfb.worlds.grid import GridWorld

DEFAULT_TASKS: dict[str, dict[str, Any]] = {
    "discrete": {"goal": (8, 8), "constraints": [(3, 2, 6, 5)]},
    "continuous": {"goal": (0.8, 0.8), "constraints": [(0.3, 0.2, 0.6, 0.5)]},
    "rover": {"maximize": "reward"},
}


class WorldVectorEnv(VectorEnv[Array, Array, Array]):
    """Observations are (x, y). Reaching the goal pays 1 and ends the episode; `info["cost"]` is 1 in a constraint.

    The rover pays its own reward, and a rock or a map's hole costs 1. `task` is `goal`, `constraints` and `start`.
    """

    metadata: ClassVar[dict[str, Any]] = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # type: ignore[misc]

    def __init__(
        self,
        num_envs: int = 1,
        world: Any = "discrete",
        slip: float = 0.0,
        max_episode_steps: int | None = None,
        **task: Any,
    ) -> None:
        simulator = make_world(world, slip=slip)
        if not isinstance(simulator, GridWorld | ContinuousWorld):
            raise InputError(f"the world must be built in or a map file, not {brief(world)}")
        self.world, domain = simulator, simulator.domain
        self.task = make_task(domain, **(task if "goal" in task else DEFAULT_TASKS.get(str(world), {}) | task))
        self.num_envs = whole_number("the number of environments", num_envs)
        self.horizon = whole_number("max_episode_steps", max_episode_steps or domain.horizon)
        self.single_action_space = spaces.Discrete(domain.actions)
        self.single_observation_space = (
            spaces.MultiDiscrete(list(domain.cells.shape)) if domain.finite else spaces.Box(0.0, 1.0, (2,), np.float64)
        )
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self._episodes, self._points = np.zeros((2, num_envs), np.int32), np.empty((0, 2))
        self._everywhere, self._seed = np.broadcast_to(True, num_envs), 0
        if isinstance(simulator, GridWorld):
            points, cells = domain.cells.points, np.empty(domain.cells.size, CELL)
            cells["x"], cells["y"] = points.T
            cells["reward"], cells["cost"] = self._pay(points)
            cells["ends"] = simulator.terminal | self.task.goal.cells
            rows = simulator.operator.rows
            sure = rows.successor.take(rows.begin[: -1 if simulator.operator.deterministic else 0], mode="clip")
            self._tables = (rows, sure, cells, self.task.start_cells, self.horizon)

    def _pay(self, points: Array) -> tuple[Array, Array]:
        """The reward and the cost of arriving at these points."""
        own = {name: table.values.ravel() for name, table in self.task.domain.tables.items()}
        goal, inside = self.task.goal.contains(points), self.task.constraints.contains(points)
        return goal + own.get("reward", 0.0), np.maximum(inside, own.get("failure", 0.0))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._points, self._seed = self.task.sample_starts(self.num_envs, self.np_random), draw_seed(self.np_random)
        self._episodes[:] = 0
        if self.task.domain.finite:
            self._episodes[0] = self.task.domain.cell_numbers(self._points)
        info = {"cost": self.task.constraints.contains(self._points) * 1.0, "_cost": self._everywhere}
        return self._points.astype(self.single_observation_space.dtype), info

    def _step_continuous(self, world: ContinuousWorld, actions: Array, pay: Array, flags: Array) -> bool:
        if actions.min() < 0 or actions.max() >= world.domain.actions:
            return False
        steps = self._episodes[1]
        steps += 1
        self._points = world.step(self._points, actions, self.np_random)
        if len(fresh := np.flatnonzero(steps == 0)):
            self._points[fresh] = self.task.sample_starts(len(fresh), self.np_random)
        pay[:] = self._pay(self._points)
        pay[:, fresh] = 0.0
        flags[0] = pay[0] > 0
        flags[1] = (steps >= self.horizon) & ~flags[0]
        steps[flags[0] | flags[1]] = ENDED
        return True

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        count, actions = self.num_envs, np.asarray(actions)
        if not len(self._points):
            raise ResetNeeded("call reset before step")
        pay, flags = np.empty((2, count)), np.empty((2, count), np.bool_)
        if valid := actions.shape == (count,) and actions.dtype.kind in "iu":
            actions = np.ascontiguousarray(actions, np.int64)
            if isinstance(self.world, ContinuousWorld):
                valid, positions = self._step_continuous(self.world, actions, pay, flags), self._points.copy()
            else:
                self._seed += 1
                positions = np.empty((count, 2), np.int64)
                valid = step_episodes(*self._tables, self._seed, actions, self._episodes, positions.ravel(), pay, flags)
        if not valid:
            raise InputError(
                f"the actions must be {count} whole numbers below {self.task.domain.actions}, not {brief(actions)}"
            )
        return positions, pay[0], flags[0], flags[1], {"cost": pay[1], "_cost": self._everywhere}
