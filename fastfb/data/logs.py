"""Reading logged transitions: .npz, HDF5, CSV, episode folders, Minari, or arrays. Nothing is ever unpickled."""

import os
import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from fastfb.data.csv_logs import read_csv
from fastfb.data.framing import Frame, frame
from fastfb.data.layouts import Steps, check_size, checked_steps, episode_steps, wanted_keys
from fastfb.data.transitions import Transitions
from fastfb.errors import InputError, brief, one_of, optional_module, whole_number
from fastfb.kernels.jit import Array
from fastfb.names import STATE_KINDS


def _read_npz(path: Path) -> dict[str, Array]:
    columns, npy = {}, np.lib.format
    try:
        with zipfile.ZipFile(path) as archive:
            for name, key in wanted_keys(str(path), (n[:-4] for n in archive.namelist() if n.endswith(".npy"))).items():
                with archive.open(f"{key}.npy") as member:
                    read_header = (
                        npy.read_array_header_1_0 if npy.read_magic(member) == (1, 0) else npy.read_array_header_2_0
                    )
                    shape, _, dtype = read_header(member)
                    if dtype.kind not in "biuf" or not shape:
                        raise InputError(
                            f"{path}: {key!r} must be rows of plain numbers, not {dtype}; pickles are never read"
                        )
                    check_size(str(path), key, shape)
                    member.seek(0)
                    columns[name] = npy.read_array(member, allow_pickle=False)
    except InputError:
        raise
    except (OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not a readable .npz file: {error}") from error
    return columns


def _read_hdf5(path: Path) -> dict[str, Array]:
    h5py, columns = optional_module("h5py", "hdf5", f"reading {path}"), {}
    try:
        with h5py.File(path, "r") as file:
            for name, key in wanted_keys(str(path), file).items():
                if not isinstance(file.get(key), h5py.Dataset) or not file[key].shape:
                    raise InputError(f"{path}: {key!r} must be an array of numbers")
                check_size(str(path), key, file[key].shape)
                columns[name] = file[key][()]
    except OSError as error:
        raise InputError(f"{path} is not a readable HDF5 file: {error}") from error
    return columns


def _read_episodes(folder: Path) -> Steps:
    parts, rows = [], 0
    for path in sorted(folder.glob("[!.]*.npz")) or sorted(folder.glob("buffer/[!.]*.npz")):
        columns = _read_npz(path)
        # Only ExORL's files lack every sign of where episodes end; others are shards of a log.
        shard = columns.keys() & {"next_observations", "terminals", "timeouts"}
        parts.append((checked_steps if shard else episode_steps)(str(path), columns))
        rows += len(parts[-1].actions)
        check_size(str(folder), "observations", (rows, parts[-1].states.shape[1]))
    if not parts:
        raise InputError(f"the folder {folder} holds neither .npz episodes nor a Minari dataset")
    return Steps.joined(parts, str(folder))


def _read_minari(dataset: Any) -> Steps:
    source, parts = f"the Minari dataset {dataset.id}", []
    if dataset.observation_space.shape is None:
        raise InputError(f"{source} has the observations {brief(dataset.observation_space)}; they must be arrays")
    check_size(source, "observations", (dataset.total_steps, *dataset.observation_space.shape))
    for episode in dataset.iterate_episodes():
        states, actions = episode.observations, episode.actions
        columns = {"observations": states[:-1], "next_observations": states[1:], "actions": actions}
        if (costs := (episode.infos or {}).get("cost")) is not None:
            columns["costs"] = costs[-len(actions) :]
        parts.append(checked_steps(f"{source}, episode {episode.id}", columns | {"terminals": episode.terminations}))
    return Steps.joined(parts, source)


def _open_minari(name: str, folder: Path | None) -> Any:
    minari = optional_module("minari", "minari", f"reading the Minari dataset {name}")
    try:
        return minari.load_dataset(name) if folder is None else minari.MinariDataset(folder)
    except (ImportError, KeyError, OSError, ValueError) as error:
        raise InputError(f"cannot open the Minari dataset {name}: {' '.join(str(error).split())}") from error


def _read_path(source: str) -> Steps:
    path = Path(source)
    if not path.exists():
        if not re.search(r"-v\d+$", source):
            raise InputError(f"cannot read {path}: no such file")
        return _read_minari(_open_minari(source.removeprefix("minari:"), None))
    if path.is_dir():
        stores = [
            folder for folder in (path / "data", path) if any(folder.glob("main_data.*")) or (folder / "0").is_dir()
        ]
        return _read_minari(_open_minari(source, stores[0])) if stores else _read_episodes(path)
    readers = (
        {".npz": _read_npz} | dict.fromkeys((".hdf5", ".h5"), _read_hdf5) | dict.fromkeys((".csv", ".tsv"), read_csv)
    )
    if path.suffix.lower() not in readers:
        raise InputError(f"cannot read {path}: a log is a folder, or a file ending in {', '.join(readers)}")
    return checked_steps(source, readers[path.suffix.lower()](path))


def read_log(source: Any, *, states: str = "auto", horizon: int | None = None) -> Transitions:
    """From a path, a Minari id or dataset, or a mapping of arrays with D4RL's keys."""
    cells = {"cells": True, "continuous": False}.get(one_of("kind of states", states, STATE_KINDS))
    horizon = None if horizon is None else whole_number("the horizon", horizon)
    if isinstance(source, str | os.PathLike):
        name, steps = Path(source).name, _read_path(os.fspath(source))
    elif isinstance(source, Mapping):
        keys = wanted_keys("the data", source)
        name, steps = "arrays", checked_steps("the data", {name: source[key] for name, key in keys.items()})
    elif hasattr(source, "iterate_episodes"):
        name, steps = source.id, _read_minari(source)
    else:
        raise InputError(f"the data must be a path, a Minari dataset or a dict of arrays, not {brief(source)}")
    return frame(steps, Frame(name, cells, horizon))
