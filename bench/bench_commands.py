"""Whole commands. A cold one starts without compiled kernels."""

import pytest

from bench.conftest import Command
from bench.inputs import write_map

TASK = "--goal 8,4 --constraints 3,2,6,7"
COMMANDS = {
    "help": "--help",
    "solve": f"solve --model ../discrete {TASK}",
    "solve-json": f"solve --model ../discrete {TASK} --json",
    "solve-continuous": "solve --model ../continuous --goal .8,.4 --constraints .3,.2,.6,.7",
    "solve-rover": "solve --model ../rover --require failure<=0.05",
    "train-10-updates": "train --updates 10 --device cpu --out model",
    "train-map": "train --world ../map.txt --out model",
    "evaluate": "evaluate --model ../discrete",
    "privileged-sweep": f"privileged-sweep --model ../discrete {TASK}",
    "tradeoff": f"tradeoff --model ../discrete {TASK}",
}


@pytest.fixture(scope="module")
def folder(models, tmp_path_factory):
    path = tmp_path_factory.mktemp("commands")
    for world in ("discrete", "continuous", "rover"):
        models(world).save(path / world)
    write_map(path, 256, "rooms")
    return path


@pytest.mark.parametrize("name", COMMANDS)
def test_warm(race, folder, name):
    race(Command(f"-m fastfb {COMMANDS[name]}", folder), {"import torch": Command("-c __import__('torch')", folder)})


@pytest.mark.parametrize("name", [name for name in COMMANDS if name not in ("help", "solve-json")])
def test_cold(race, timed, folder, name):
    words = f"-m fastfb {COMMANDS[name]}"
    Command(words, folder)()
    race(Command(words, folder, cold=timed), {"itself, warm": Command(words, folder)}, slow=True)


def test_reproduce(race, timed, folder):
    from bench.bench_training import plain_cycle

    cycle, _, settings = plain_cycle("discrete", "cpu")
    cycle()
    size = "--seeds 3 --jobs 2" if timed else "--seeds 1 --tasks 1 --updates 10"
    baseline = (lambda: [cycle() for _ in range(5)], settings.updates / settings.cycle / 5)
    race(
        Command(f"-m fastfb reproduce {size} --out out", folder), {"200,000 plain updates, scaled": baseline}, slow=True
    )
