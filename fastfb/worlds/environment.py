"""Any Gymnasium environment with discrete actions, as a world. Gymnasium loads only when it is stepped."""

import json
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fastfb.archive import Archive
from fastfb.data.anchors import MAX_DIMS
from fastfb.data.framing import Frame, frame
from fastfb.data.layouts import checked_steps
from fastfb.data.summary import Dynamics
from fastfb.data.transitions import Transitions
from fastfb.domain import Domain, spell
from fastfb.errors import InputError, NoSimulatorError, brief
from fastfb.kernels.jit import Array
from fastfb.rollouts import Rollouts, Trial, roll_out_stepwise
from fastfb.seeds import draw_seed
from fastfb.tasks.task import Task
from fastfb.worlds.base import World
from fastfb.worlds.exploration import RANDOM_SHARE, Explorer

SAMPLES, ORIGINS = 300_000, 1000
LONGEST_EPISODE = 1000
EXPLORATION_TILES = 1024
COPIES = 50


def _flat(observation: Any) -> Array:
    return np.array(observation, np.float64).ravel()


def _frame_of(env: Any, name: str) -> Frame:
    from gymnasium import spaces

    actions, seen = env.action_space, env.observation_space
    if not isinstance(actions, spaces.Discrete):
        raise InputError(f"{name} has the actions {brief(actions)}; only discrete actions work, not continuous ones")
    if actions.start != 0:
        raise InputError(f"the actions of {name} must be numbered from 0; wrap it in gymnasium's TransformAction")
    if isinstance(seen, spaces.Box):
        low, high, cells = seen.low, seen.high, None if seen.dtype.kind in "iub" else False
    elif isinstance(seen, spaces.Discrete | spaces.MultiDiscrete):
        counts = seen.n if isinstance(seen, spaces.Discrete) else seen.nvec
        low, high, cells = seen.start, seen.start + counts - 1, True
    else:
        raise InputError(f"{name} has the observations {brief(seen)}; they must be Discrete, MultiDiscrete or Box")
    horizon = getattr(env.spec, "max_episode_steps", None)
    return Frame(name, cells, horizon, int(actions.n), (_flat(low), _flat(high)))


def _tiling(known: Frame, sample: Array) -> Callable[[Array], Hashable]:
    """Which observations the explorer takes for one place. In many dimensions all are, so it acts at random."""
    if known.cells or (known.cells is None and sample.shape[1] <= MAX_DIMS):
        return np.ndarray.tobytes
    if sample.shape[1] > MAX_DIMS:
        return len
    assert known.bounds is not None
    low, high = known.bounds
    spans = np.where(high - low < 1e30, high - low, 2 * np.ptp(sample, axis=0) + 1e-300)
    sides = spans.clip(min=1e-300) / EXPLORATION_TILES ** (1 / sample.shape[1])
    return lambda point: (point // sides).tobytes()


@dataclass(eq=False)
class EnvironmentWorld(World):
    env_id: str | None  # None if Gymnasium's registry cannot make the environment again
    options: dict[str, Any] = field(default_factory=dict)
    given: Any = None  # the user's own object, which is never copied
    _copies: list[Any] = field(default_factory=list)

    @classmethod
    def from_id(cls, env_id: str, options: dict[str, Any]) -> EnvironmentWorld:
        """A prefix `module:` is imported here, and never from a model file."""
        import gymnasium

        try:
            env = gymnasium.make(env_id, **options)
        except (gymnasium.error.Error, ImportError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"cannot make the environment {env_id}: {' '.join(str(error).split())}") from error
        world = cls.from_object(env)
        return world if world.env_id is None else replace(world, given=None, _copies=[env])

    @classmethod
    def from_object(cls, env: Any) -> EnvironmentWorld:
        import gymnasium

        if isinstance(env, gymnasium.vector.VectorEnv):
            raise InputError("give a single environment or its id, not a vector environment")
        if not isinstance(env, gymnasium.Env):
            raise InputError(f"a world is a name, a map file, or a Gymnasium id or environment, not {brief(env)}")
        if env.spec is not None and env.spec.id in gymnasium.registry and not env.spec.additional_wrappers:
            with suppress(TypeError, ValueError):
                options = env.spec.kwargs | {"max_episode_steps": env.spec.max_episode_steps}
                return cls(env.spec.id, json.loads(json.dumps(options, allow_nan=False)), env)
        return cls(None, given=env)

    def _envs(self, count: int) -> list[Any]:
        """Up to `count` environments that can run side by side."""
        if self.given is not None:
            return [self.given]
        import gymnasium

        if self.env_id not in gymnasium.registry:
            raise NoSimulatorError(
                f"the environment {self.env_id} is not registered; name it with --world module:{self.env_id}"
            )
        options = {name: value for name, value in self.options.items() if name != "render_mode"}
        self._copies += [gymnasium.make(str(self.env_id), **options) for _ in range(count - len(self._copies))]
        return self._copies[:count]

    @property
    def continuous_dims(self) -> int:
        known = self._known(np.random.default_rng(0), 1)
        return len(known.bounds[0]) if known.bounds and known.cells is False else 0

    def _known(self, rng: np.random.Generator, resets: int = ORIGINS) -> Frame:
        (env,) = self._envs(1)
        known = _frame_of(env, self.env_id or type(env.unwrapped).__name__)
        env.reset(seed=draw_seed(rng))
        return replace(known, origins=np.array([_flat(env.reset()[0]) for _ in range(resets)]))

    def collect(self, rng: np.random.Generator, samples: int | None = None) -> Transitions:
        known, (env,), count = self._known(rng), self._envs(1), samples or SAMPLES
        assert known.actions is not None and known.origins is not None
        explorer, limit = Explorer(known.actions), known.horizon or LONGEST_EPISODE
        tile: Callable[[Array], Hashable] = len
        rows: list[tuple[Any, ...]] = []
        state, time, replan = known.origins[0], limit, 200
        for done, draw in enumerate(rng.random(count).tolist()):
            if done == 200:  # the first steps were random, and show the scale of unbounded observations
                explorer, tile = Explorer(known.actions), _tiling(known, np.array([row[2] for row in rows]))
                time = limit
            elif done > replan:
                explorer.plan()
                replan = done + 100 + done // 20
            if time == limit:
                state, time = _flat(env.reset()[0]), 0
                place = explorer.place(tile(state))
            action = explorer.choose(place, draw * RANDOM_SHARE if tile is len else draw)
            observation, _, terminated, truncated, info = env.step(action)
            arrival = _flat(observation)
            rows.append((state, action, arrival, terminated, info.get("cost", np.nan)))
            explorer.record(place, action, place := explorer.place(tile(arrival)), terminated)
            state, time = arrival, limit if terminated or truncated else time + 1
        names = ("observations", "actions", "next_observations", "terminals", "costs")
        columns = {name: np.array([row[at] for row in rows]) for at, name in enumerate(names)}
        costs = columns.pop("costs")
        columns |= {} if np.isnan(costs).all() else {"costs": np.nan_to_num(costs, nan=0.0)}
        return frame(checked_steps(known.name, columns), known)

    def adopt(self, domain: Domain) -> Domain:
        known = self._known(np.random.default_rng(0))
        assert known.origins is not None
        ours, theirs = (known.actions, known.origins.shape[1]), (domain.actions, domain.dims)
        if ours != theirs:
            raise InputError(f"the model's actions and dimensions are {theirs}, but those of {known.name} are {ours}")
        domain.check_states(known.origins, f"the start of {known.name}")
        return replace(domain, origins=known.origins, horizon=known.horizon or domain.horizon)

    def _start(self, env: Any, task: Task, start: Array, rng: np.random.Generator) -> Array:
        """Episodes begin at the environment's own reset, unless the task names starts."""
        state = _flat(env.reset(seed=draw_seed(rng))[0])
        if task.start is None:
            for _ in range(100):
                if not (task.goal.contains(state[None]) | task.constraints.contains(state[None])).any():
                    break
                state = _flat(env.reset()[0])
            return state
        if np.array_equal(state, start):
            return state
        # Gymnasium's toy-text and classic-control environments keep their observation under these names.
        for name in ("s", "state"):
            held = np.asarray(getattr(env.unwrapped, name, ()))
            if held.dtype.kind in "iuf" and held.size == state.size and np.allclose(held.ravel(), state):
                placed = start.reshape(held.shape).astype(held.dtype)
                setattr(env.unwrapped, name, placed if placed.ndim else placed.item())
                return start
        raise NoSimulatorError(f"the environment cannot be put at the start {spell(start)}; leave the start out")

    def _roll_out_together(self, envs: Sequence[Any], trial: Trial, rng: np.random.Generator, record: bool) -> Rollouts:
        def step(rows: Array, actions: Array) -> tuple[Array, Array]:
            results = [envs[row].step(action) for row, action in zip(rows.tolist(), actions.tolist(), strict=True)]
            observations = np.array([result[0] for result in results], np.float64).reshape(len(rows), -1)
            return observations, np.array([result[2] or result[3] for result in results], np.bool_)

        starts = [self._start(env, trial.task, start, rng) for env, start in zip(envs, trial.starts, strict=False)]
        return roll_out_stepwise(replace(trial, starts=np.array(starts)), step, record)

    def roll_out(self, trials: Sequence[Trial], rng: np.random.Generator, *, record: bool = False) -> list[Rollouts]:
        envs, outcomes = self._envs(min(COPIES, len(trials[0].starts))), []
        for trial in trials:
            batches = (
                replace(trial, starts=trial.starts[at : at + len(envs)])
                for at in range(0, len(trial.starts), len(envs))
            )
            outcomes.append(Rollouts.joined([self._roll_out_together(envs, batch, rng, record) for batch in batches]))
        return outcomes

    def true_dynamics(self) -> Dynamics:
        raise InputError("this method reads the true dynamics, and a Gymnasium environment can only be stepped")

    def store(self, archive: Archive) -> None:
        if self.env_id is not None:
            archive.facts["world"] = {"kind": "gymnasium", "id": self.env_id, "options": self.options}
