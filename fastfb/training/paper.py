"""The paper recipe: F and B trained jointly on the FB loss, with checkpoints."""

import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import torch

from fastfb.data.summary import summarise
from fastfb.data.transitions import Transitions
from fastfb.errors import InputError
from fastfb.kernels.jit import Array
from fastfb.models.paper import PaperModel
from fastfb.progress import Progress
from fastfb.seeds import draw_seed, generator
from fastfb.training.checkpoint import Checkpoint
from fastfb.training.device import pick_device
from fastfb.training.fb_trainer import Trainer
from fastfb.training.monitor import goal_reaching
from fastfb.training.settings import PaperSettings, describe_run
from fastfb.worlds.base import World

SUPPORT = 16384
CURVE_POINTS, LEAST_CURVE_GAP = 25, 200
CHECKPOINT_SECONDS = 10.0


def _support(trainer: Trainer, member: int) -> dict[str, Array]:
    """States of the data and their shares of it, over which rewards are embedded."""
    replay = trainer.replays[member]
    if not trainer.features.domain.finite:
        rows = replay.sample((SUPPORT,), generator(trainer.seeds[member], "support"))
        return {
            "support": replay.positions[rows],
            "shares": np.full(SUPPORT, 1 / SUPPORT),
            "resting": rows >= replay.logged,
        }
    _, rows, owner = np.unique(trainer.features.domain.cell_numbers(replay.positions), True, True)
    counts = np.bincount(owner, None if replay.cumulative is None else np.diff(replay.cumulative, prepend=0))
    return {"support": replay.positions[rows], "shares": counts / counts.sum(), "resting": rows >= replay.logged}


def train_paper(
    data: Sequence[Transitions],
    world: World | None,
    seeds: Sequence[int],
    settings: PaperSettings,
    *,
    device: str,
    checkpoint: Path | None,
    progress: Progress,
) -> list[PaperModel]:
    """One model for each seed and its data, trained together. An existing checkpoint is resumed."""
    size, chosen = settings.ensemble, pick_device(device)
    members = [draw_seed(generator(seed, "member", rank)) if rank else seed for seed in seeds for rank in range(size)]
    trainer = Trainer([part for part in data for _ in range(size)], members, settings, chosen)
    supports = [_support(trainer, place * size) for place in range(len(seeds))]
    summaries = [summarise(part, generator(seed, "summary")) for part, seed in zip(data, seeds, strict=True)]
    runs = [
        describe_run(part, seed, settings) | {"device": chosen.type} for part, seed in zip(data, seeds, strict=True)
    ]
    run = runs[0] | ({"seed": list(seeds)} if len(seeds) > 1 else {})

    def snapshot(done: int, curve: list[list[float]]) -> Checkpoint:
        return Checkpoint(run, done, curve, {name: tensor.clone() for name, tensor in trainer.state().items()})

    def models(curve: list[list[float]]) -> list[PaperModel]:
        weights = {name: weight.cpu() for name, weight in trainer.named("master", torch.float32).items()}
        return [
            PaperModel(
                domain=data[place].domain,
                world=world,
                training=runs[place] | {"curve": [[point[0], point[1 + place]] for point in curve]},
                weights={name: weight[place * size : (place + 1) * size] for name, weight in weights.items()},
                dynamics=summaries[place],
                **supports[place],
            )
            for place in range(len(seeds))
        ]

    good = snapshot(0, [])
    if checkpoint is not None and checkpoint.exists():
        good = good.resumed_from(checkpoint)
        trainer.restore(good.state)
    gap, saved_at = max(LEAST_CURVE_GAP, settings.updates // CURVE_POINTS), -np.inf
    try:
        with closing(trainer.cycles(good.done)) as cycles:
            for done, loss in cycles:
                # F . B has no reason to exceed d / (1 - discount), so neither has the root of the loss.
                if not abs(loss) < (settings.dim / (1 - settings.discount)) ** 2 + 1e6:
                    kept = (
                        ""
                        if checkpoint is None
                        else f"; the checkpoint of update {good.done:,} is kept in {checkpoint}"
                    )
                    raise InputError(
                        f"the loss diverged to {loss:.3g} by update {done:,}; lower the learning rate{kept}"
                    )
                curve, note = good.curve, ""
                if done // gap > good.done // gap or done == settings.updates:
                    scores = [score for model in models([]) if (score := goal_reaching(model)) is not None]
                    curve = [*curve, [done, *scores]] if scores else curve
                    note = f"goal reaching {np.mean(scores):.1%} (simulator)" if scores else f"loss {loss:.4g}"
                good = snapshot(done, curve)
                if checkpoint is not None and time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                    good.save(checkpoint)
                    saved_at = time.monotonic()
                progress(done, settings.updates, note)
    finally:
        # Ctrl-C may land in the middle of an update, so what is saved is the end of the last whole cycle.
        if checkpoint is not None:
            good.save(checkpoint)
    return models(good.curve)
