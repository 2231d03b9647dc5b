import json
from typing import NamedTuple

import pytest

import fastfb
from fastfb.cli.main import run


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "cache"))
    monkeypatch.setenv("COLUMNS", "120")
    return home / "cache" / "fastfb"


@pytest.fixture(scope="session")
def discrete():
    return fastfb.train("discrete", device="cpu")


@pytest.fixture(scope="session")
def continuous():
    return fastfb.train("continuous", device="cpu")


@pytest.fixture(scope="session")
def discrete_file(discrete, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "discrete.safetensors"
    discrete.save(path)
    return path


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def error(self):
        """The one line of a refusal."""
        assert (self.status, self.out) == (2, "")
        (line,) = (line for line in self.err.splitlines() if not line.startswith("Compiling"))
        return line.removeprefix("error: ")


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(words, *more):
        status = run([*words.split(), *map(str, more)])
        return Outcome(status, *capsys.readouterr())

    return call
