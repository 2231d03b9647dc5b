"""Compare the working tree with a git revision on this machine: python -m bench.compare REVISION [-k CASES]"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

ROOT = Path(__file__).parent.parent
ATTEMPTS = 4


def _checkout(revision: str, folder: Path) -> None:
    """The revision's product under the working tree's benchmarks, so that both run the same cases."""
    archive = subprocess.run(["git", "archive", "--end-of-options", revision], cwd=ROOT, capture_output=True)
    if archive.returncode:
        raise click.BadParameter(archive.stderr.decode().strip(), param_hint="REVISION")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    for part in ("bench", "tests"):
        shutil.copytree(ROOT / part, folder / part, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))


def _time(tree: Path, selection: list[str], report: Path) -> dict[str, float]:
    """Seconds for each case. The working tree must pass them all, but an old revision may lack a feature."""
    report.unlink(missing_ok=True)
    command = [sys.executable, "-m", "pytest", "-q", "--alone", f"--benchmark-json={report}", *selection]
    run = subprocess.run(command, cwd=tree, capture_output=True, text=True)
    if run.returncode not in ((0,) if tree == ROOT else (0, 1)) or not report.stat().st_size:
        raise click.ClickException(f"the benchmarks did not run in {tree}:\n{run.stdout[-3000:]}{run.stderr}")
    return {case["fullname"]: case["extra_info"]["seconds"] for case in json.loads(report.read_text())["benchmarks"]}


@click.command()
@click.argument("revision")
@click.option("-k", "cases", default="", help="Only cases that match this pytest expression.")
@click.option("--tolerance", default=1.25, show_default=True, help="The slowdown that counts as real.")
def compare(revision: str, cases: str, tolerance: float) -> None:
    """Exit 1 if a case is slower than at REVISION. Suspects are timed again, and each side keeps its best time."""
    with TemporaryDirectory() as scratch:
        (old := Path(scratch, "tree")).mkdir()
        _checkout(revision, old)
        best: dict[Path, dict[str, float]] = {old: {}, ROOT: {}}
        selection = ["bench", "-k", cases]
        for attempt in range(ATTEMPTS):
            for tree in (old, ROOT)[:: -1 if attempt % 2 else 1]:
                for name, seconds in _time(tree, selection, Path(scratch, "report.json")).items():
                    best[tree][name] = min(seconds, best[tree].get(name, seconds))
            ratios = {name: seconds / best[old][name] for name, seconds in best[ROOT].items() if name in best[old]}
            if not (selection := [name for name, ratio in ratios.items() if ratio > tolerance]):
                break
    for name in best[ROOT]:
        verdict = "SLOWER" if name in selection else "ok" if name in ratios else "new"
        click.echo(f"{verdict:7}{ratios.get(name, float('nan')):6.2f}x the time  {name.partition('::test_')[2]}")
    sys.exit(1 if selection else 0)


if __name__ == "__main__":
    compare()
