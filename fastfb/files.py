"""Reading text, and writing files so that a failure or Ctrl-C leaves no partial one and harms no existing one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fastfb.errors import InputError

type PathLike = str | os.PathLike[str]


def read_text(path: PathLike, most_bytes: int) -> str:
    try:
        if (size := Path(path).stat().st_size) > most_bytes:
            raise InputError(f"{path} has {size:,} bytes, and the limit for its kind is {most_bytes:,}")
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text (at byte {error.start:,}); save it as UTF-8") from error


@contextmanager
def _draft_beside(path: PathLike) -> Iterator[tuple[Path, Path]]:
    """An empty file next to the target, removed afterwards unless it was renamed."""
    try:
        target = Path(os.path.realpath(path))
        if target.exists() and not target.is_file():
            raise InputError(f"cannot write {path}: it is {'a folder' if target.is_dir() else 'not a regular file'}")
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"cannot write {path}: it is read-only")
        if not target.parent.is_dir():
            raise InputError(f"cannot write {path}: the folder {Path(path).parent} does not exist")
        draft = target.with_name(f".fastfb-{secrets.token_hex(6)}.tmp")
        try:
            draft.touch(target.stat().st_mode & 0o777 if target.exists() else 0o666)
            yield draft, target
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def check_writable(path: PathLike) -> None:
    """Fail now, before the work whose result would be lost."""
    with _draft_beside(path):
        pass


def write_atomically(path: PathLike, content: bytes) -> None:
    with _draft_beside(path) as (draft, target):
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
