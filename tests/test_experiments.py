import csv
import json
import subprocess
import sys
import threading
import time
from pathlib import Path

import distributed
import numpy as np
import pytest

from fastfb.experiments import appropo
from fastfb.solvers.privileged import choose

SMALL = "reproduce --seeds 1 --tasks 2 --rollouts 10 --updates 10 --json"


def test_privileged_takes_the_best_success_among_the_lowest_costs():
    success, cost = np.array([1, 0.9, 0.5, 0.7, 0.1]), np.array([3, 1, 0, 0, 0])
    assert [choose(success, cost, budget) for budget in (0, 1)] == [3, 1]


def test_the_sweep_shows_the_trade_off_and_each_methods_choice(cli, discrete_file):
    (swept,) = cli("privileged-sweep --goal 8,4 --constraints 3,2,6,7 --json --plot p.png --model", discrete_file).json[
        "results"
    ]
    assert swept["sweep"][0]["violation_rate"] > 0.2 and swept["sweep"][-1]["violation_rate"] == 0
    chosen = {row["method"]: (row["zero_shot"], row["safe_success_rate"] == 1) for row in swept["methods"]}
    assert (
        chosen.items() >= {"privileged": (False, True), "bracket": (True, True), "last-iterate": (True, False)}.items()
    )
    assert cli("privileged-sweep --tasks 2 --model", discrete_file).out.count("privileged (true dynamics)") == 2


def outcome(folder):
    rows = csv.DictReader(Path(folder, "results.csv").read_text().splitlines())
    return [row | {"solve_seconds": ""} for row in rows], [
        p.read_bytes() for p in sorted(Path(folder, "models").iterdir())
    ]


def test_results_are_the_same_here_in_processes_and_on_a_cluster_that_loses_a_worker(cli):
    assert cli(f"{SMALL} --out here").status == cli(f"{SMALL} --jobs 2 --out processes").status == 0
    cluster = distributed.LocalCluster(
        n_workers=0, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    )
    with cluster:
        command = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            cluster.scheduler_address,
            "--host",
            "127.0.0.1",
        ]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--name"]
        workers = {name: subprocess.Popen([*command, name], stderr=subprocess.DEVNULL) for name in "ab"}

        def kill_a_busy_worker():
            while not (busy := [w.name for w in list(cluster.scheduler.workers.values()) if w.processing]):
                time.sleep(0.01)
            workers[busy[0]].kill()

        threading.Thread(target=kill_a_busy_worker, daemon=True).start()
        try:
            assert cli(f"{SMALL} --out cluster --scheduler", cluster.scheduler_address).status == 0
            assert sorted(str(worker.poll()) for worker in workers.values()) == ["-9", "None"]
        finally:
            for worker in workers.values():
                worker.kill()
                worker.wait()
    assert outcome("here") == outcome("processes") == outcome("cluster")
    assert len(outcome("here")[0]) == 2 * 2 * 7 * 2 and len(list(Path("here").glob("figure?.png"))) == 5

    finished = {path: path.stat().st_mtime_ns for path in Path("here").glob("*/*")}
    (lost := Path("here/raw/discrete-seed0-constraints2.json")).unlink()
    assert cli(f"{SMALL} --out here").status == 0 and outcome("here") == outcome("cluster")
    assert [path for path, stamp in finished.items() if path.stat().st_mtime_ns != stamp] == [lost]
    assert "tasks was 2, now 3" in cli(f"{SMALL} --tasks 3 --out here").error


def test_the_appropo_figures_are_drawn_from_real_runs(cli, monkeypatch):
    monkeypatch.setattr(appropo, "FIGURES", {n: (*parts[:2], parts[2][:1]) for n, parts in appropo.FIGURES.items()})
    results = cli("reproduce --paper appropo --seeds 1 --json --out out").json["results"]
    assert sorted(path.name for path in Path("out").glob("*.png")) == [f"figure{n}.png" for n in (4, 5, 6)]
    *sampled, zero_shot = results["figure4"]
    assert (zero_shot["reached"], zero_shot["samples"]) == (1, 0) and all(row["samples"] > 1000 for row in sampled)
    assert json.loads(Path("out/results.json").read_text())["results"] == results


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--seeds 0", "at least 1"),
        ("--paper appropo --recipe fast", "only to the zero-shot"),
        ("", "would be replaced"),
    ],
)
def test_mistakes_cost_no_work_and_no_file(cli, words, cause):
    Path("results.csv").write_text("mine")
    assert cause in cli(f"reproduce --out . {words}").error
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]
