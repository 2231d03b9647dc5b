"""The folder of a reproduction: its settings, its raw results and its report."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fastfb.errors import InputError
from fastfb.files import write_atomically
from fastfb.training.checkpoint import refuse_changes


def json_bytes(document: Any) -> bytes:
    return json.dumps(document, allow_nan=False, default=lambda array: array.tolist()).encode()


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path} ({error}); delete it to have it made again") from error


def claim(folder: Path, settings: dict[str, Any]) -> None:
    """Finished work may be reused only under the settings that made it."""
    record = folder / "settings.json"
    if record.exists():
        refuse_changes(folder, dict(read_json(record)), settings)
        return
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot create the folder {folder}: {error.strerror}") from error
    patterns = ("results.*", "figure?.png", "raw/*.json")
    if taken := [path for pattern in patterns for path in folder.glob(pattern)]:
        raise InputError(f"{taken[0]} is not from this reproduction and would be replaced; choose another folder")
    write_atomically(record, json_bytes(settings))


def report(folder: Path, summary: dict[str, Any], tables: Mapping[str, Sequence[Mapping[str, str]]]) -> dict[str, Any]:
    """Write the summary as JSON and the tables as Markdown."""
    lines = []
    for title, rows in tables.items():
        cells = [rows[0].keys(), ["---"] * len(rows[0]), *(row.values() for row in rows)]
        lines += [f"## {title}", "", *(f"| {' | '.join(row)} |" for row in cells), ""]
    write_atomically(folder / "results.md", "\n".join(lines).encode())
    write_atomically(folder / "results.json", json_bytes(summary))
    return summary | {"tables": tables, "out": str(folder)}
