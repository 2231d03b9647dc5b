"""Each case races its baselines, round by round, so that a busy machine slows both alike."""

import os
import subprocess
import sys
import time
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

import numba
import pytest
import torch
from rich import box
from rich.console import Console
from rich.table import Table

import fastfb

ROUND_SECONDS, CASE_SECONDS = 0.03, 1.5
REPORT = {}


def pytest_addoption(parser):
    parser.addoption("--alone", action="store_true", help="Time fastfb only, without baselines or memory.")


@pytest.fixture(scope="session")
def timed(pytestconfig):
    """False under --benchmark-disable, when cases only have to run, and may be small."""
    return not pytestconfig.getoption("benchmark_disable")


@contextmanager
def one_core():
    threads = torch.get_num_threads()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
        for name in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"):
            patch.setenv(name, "1")
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


def seconds(work, calls=1):
    began = time.perf_counter()
    for _ in range(calls):
        work()
    return (time.perf_counter() - began) / calls


class Command:
    """A whole run of the interpreter, which remembers its peak memory."""

    def __init__(self, words, folder, cold=False):
        self.words, self.folder, self.cold, self.peak = words.split(), folder, cold, 0

    def __call__(self):
        scratch = self.folder / str(time.perf_counter_ns())
        scratch.mkdir()
        settings = {"PYTHONPATH": str(Path(fastfb.__file__).parent.parent), "XDG_CACHE_HOME": str(self.folder)}
        settings |= {"PYTHONDONTWRITEBYTECODE": ""} | ({"NUMBA_CACHE_DIR": str(scratch)} if self.cold else {})
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([sys.executable, *self.words], cwd=scratch, env=os.environ | settings, **quiet) as run:
            status = Path(f"/proc/{run.pid}/status")
            # The child's own rusage would include this process, from which it was forked.
            while run.poll() is None and status.exists():
                lines = status.read_text().splitlines()
                self.peak = next((1024 * int(line.split()[1]) for line in lines if line[:5] == "VmHWM"), self.peak)
                time.sleep(0.005)
        assert run.returncode == 0


def peak_bytes(work):
    """Resident for a command; otherwise what Python, NumPy and Numba allocate during the call."""
    if isinstance(work, Command):
        return work.peak
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture
def race(benchmark, request, timed):
    def run(ours, baselines, *, per=1, cores=False, slow=False):
        """`ours` does the job `per` times. A baseline is a call, or (call, how many such calls make one job)."""
        alone = request.config.getoption("alone")
        rivals = {} if alone else {name: r if isinstance(r, tuple) else (r, 1) for name, r in baselines.items()}
        if not timed:
            benchmark(ours)
            for call, _ in rivals.values():
                call()
            return
        if cores and not alone:
            rivals["itself on one core"] = (one_core()(ours), 1 / per)
        warm = [1.0 if slow else min(seconds(work), seconds(work)) for work in (ours, *(r[0] for r in rivals.values()))]
        calls, *rival_calls = (max(1, int(ROUND_SECONDS / each)) for each in warm)
        best = dict.fromkeys(rivals, float("inf"))

        def run_rivals():
            for (name, (call, scale)), count in zip(rivals.items(), rival_calls, strict=True):
                best[name] = min(best[name], scale * seconds(call, count))

        rounds = 1 if slow else min(15, max(3, int(CASE_SECONDS / sum(warm))))
        benchmark.pedantic(lambda: seconds(ours, calls), setup=run_rivals, rounds=rounds)
        own = benchmark.stats.stats.min / calls / per
        facts = {"seconds": own, "baselines": best, "peak_bytes": 0 if alone else peak_bytes(ours)}
        benchmark.extra_info.update(facts)
        REPORT[request.node.name.removeprefix("test_")] = facts

    return run


@pytest.fixture(scope="session")
def models(timed):
    """Models by world and recipe, trained when first asked for. Paper networks are full size but trained briefly."""
    trained = {}

    def get(world, recipe="fast"):
        if (world, recipe) not in trained:
            updates = None if world == "rover" else 40 if not timed else 2000 if recipe == "paper" else None
            trained[world, recipe] = fastfb.train(world, recipe=recipe, updates=updates, device="cpu")
        return trained[world, recipe]

    return get


def spell(duration):
    unit, name = next((pair for pair in ((1, "s"), (1e-3, "ms"), (1e-6, "us")) if duration >= pair[0]), (1e-9, "ns"))
    return f"{duration / unit:.3g} {name}" if duration < 1000 else f"{duration:,.0f} s"


def pytest_terminal_summary():
    table = Table("case", "fastfb", "peak MB", "baseline", "its time", "ratio", box=box.MARKDOWN)
    for case, facts in REPORT.items():
        ours = [case, spell(facts["seconds"]), f"{facts['peak_bytes'] / 1e6:,.1f}"]
        for name, theirs in facts["baselines"].items() or [("", None)]:
            table.add_row(*ours, *([name, spell(theirs), f"{theirs / facts['seconds']:,.2f}x"] if theirs else []))
            ours = [""] * 3
    if REPORT:
        Console(markup=False, width=160).print(table)
