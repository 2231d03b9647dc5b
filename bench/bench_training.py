import numpy as np
import pytest
import torch

from bench.conftest import Command
from bench.plain_fb import PlainTrainer
from fastfb.training.fb_trainer import Trainer
from fastfb.training.settings import paper_settings
from fastfb.worlds import make_world

WORLDS = ["discrete", "continuous"]
CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


def plain_cycle(world, device):
    data = make_world(world).collect(np.random.default_rng(0))
    plain = PlainTrainer(data, paper_settings(finite=data.domain.finite), device)

    def cycle():
        plain.run_cycle()
        plain.target.f[0].bias.sum().item()  # waits for the device

    return cycle, data, plain.settings


@pytest.mark.parametrize(("device", "seeds"), [("cpu", 1), *(pytest.param("cuda", n, marks=CUDA) for n in (1, 3))])
@pytest.mark.parametrize("world", WORLDS)
def test_paper_update(race, world, device, seeds):
    cycle, data, settings = plain_cycle(world, device)
    cycles = Trainer([data] * seeds, range(seeds), settings, torch.device(device)).cycles(0)
    race(lambda: next(cycles), {"plain torch": (cycle, 1 / settings.cycle)}, per=seeds * settings.cycle)


@pytest.mark.parametrize("world", WORLDS)
def test_fast_train_command(race, timed, tmp_path, world):
    cycle, _, settings = plain_cycle(world, "cpu")
    words, cycles = f"-m fastfb train --world {world} --device cpu --out model", 10 if timed else 1
    Command(f"{words} --updates 10", tmp_path)()
    cycle()
    baseline = (lambda: [cycle() for _ in range(cycles)], settings.updates / settings.cycle / cycles)
    ours = Command(words + " --updates 10" * (not timed), tmp_path)
    race(ours, {"200,000 plain updates, scaled": baseline}, cores=True, slow=True)
