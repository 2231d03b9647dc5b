"""The fast recipe: summarise the data, then train a network on the summary."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from fastfb.data.anchors import MAX_DIMS
from fastfb.data.summary import PLANNED_ANCHORS, summarise
from fastfb.data.transitions import Transitions
from fastfb.errors import InputError, one_of, whole_number
from fastfb.models.embedding import Embedding
from fastfb.models.fast import FastModel
from fastfb.models.network import AMPLE_MULTIPLIER, NetworkProblem
from fastfb.models.sure import planner_for
from fastfb.progress import Progress
from fastfb.seeds import generator
from fastfb.tasks.checking import make_task
from fastfb.training.latents import random_box, random_point
from fastfb.training.settings import LIMITS
from fastfb.worlds.base import World

MAX_NETWORK_ANCHORS = 4096
VALIDATION_TASKS = 24


def _validation_tasks(model: FastModel, rng: np.random.Generator) -> list[Embedding]:
    """Random tasks that have a safe answer. They are scored by the model's forecast, so no simulator is needed."""
    domain, embeddings = model.domain, []
    for _ in range(8 * VALIDATION_TASKS):
        boxes = [random_box(domain, 0.5, rng) for _ in range(rng.integers(1, 3))]
        try:
            embedding = model.embedding(make_task(domain, random_point(domain, rng), boxes))
            planner = planner_for(embedding)
        except InputError:  # the boxes left nowhere to start
            continue
        if planner.safest().merit > 0.995:
            embeddings.append(embedding)
        if len(embeddings) == VALIDATION_TASKS:
            break
    return embeddings


def _train_network(model: FastModel, seed: int, settings: dict[str, Any], device: str, progress: Progress) -> None:
    # torch loads only here, so that everything else starts quickly.
    from fastfb.training.device import pick_device
    from fastfb.training.distil import CONTINUOUS, FINITE, distil

    schedule = FINITE if model.domain.finite else CONTINUOUS
    schedule = replace(schedule, **settings)
    chosen = pick_device(device)
    progress(0, schedule.updates, "")
    validation = _validation_tasks(model, generator(seed, "validation"))
    model.training |= {**asdict(schedule), "device": chosen.type}
    for update, weights in distil(model.domain, model.dynamics.operator, schedule, chosen, generator(seed, "network")):
        model.weights, note = weights, ""
        attempts = [next(NetworkProblem(task, weights).respond([AMPLE_MULTIPLIER])) for task in validation]
        if attempts:
            score = float(np.mean([attempt.forecast.safe_success.mean() for attempt in attempts]))
            model.training["curve"].append([update, score])
            note = f"validation safe success {score:.1%}"
        progress(update, schedule.updates, note)


def check_dims(continuous_dims: int) -> None:
    if continuous_dims > MAX_DIMS:
        raise InputError(
            f"the fast recipe serves up to {MAX_DIMS} continuous dimensions, and these observations have "
            f"{continuous_dims}; use the paper recipe (--recipe paper)"
        )


def train_fast(
    data: Transitions, world: World | None, seed: int, settings: dict[str, Any], device: str, progress: Progress
) -> FastModel:
    for name in settings:
        one_of("setting of the fast recipe", name, ("updates", "width"))
    settings = {name: whole_number(name, value, most=LIMITS[name]) for name, value in settings.items()}
    check_dims(0 if data.domain.finite else data.domain.dims)
    networked = bool(settings) or (world is not None and world.gets_network)
    dynamics = summarise(data, generator(seed, "summary"), MAX_NETWORK_ANCHORS if networked else PLANNED_ANCHORS)
    assert dynamics is not None
    training = {"seed": seed, "samples": data.samples, "updates": 0, "device": "cpu", "curve": []}
    model = FastModel(domain=data.domain, world=world, training=training, dynamics=dynamics, weights={})
    if networked:
        whole_number("the number of anchors under a network", dynamics.operator.lattice.size, most=MAX_NETWORK_ANCHORS)
        _train_network(model, seed, settings, device, progress)
    return model
