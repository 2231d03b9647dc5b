"""Bad input: one exception, and the checks that several stages share."""

import difflib
import importlib
import math
import numbers
from collections.abc import Iterable
from typing import Any


class InputError(ValueError):
    """Something that the user gave cannot be used. The message is one line that names the cause."""


class NoSimulatorError(InputError):
    """Real episodes were asked for, but there is nothing that can run them."""


def optional_module(name: str, extra: str, purpose: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise InputError(f"{purpose} needs {name}; install it with: pip install 'fastfb[{extra}]'") from error


def brief(value: object, limit: int = 60) -> str:
    """A value as it should appear inside a one-line message."""
    text = repr(value) if isinstance(value, str) else " ".join(repr(value).split())
    return text if len(text) <= limit else text[: limit - 3] + "..."


def one_of(kind: str, name: object, known: Iterable[str], also: str = "") -> str:
    """Return `name` if it is known; otherwise list what is."""
    options = list(known)
    if isinstance(name, str) and name in options:
        return name
    close = difflib.get_close_matches(str(name), options, n=1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    raise InputError(
        f"unknown {kind} {brief(name)}{hint}; known: {', '.join(filter(None, [*options, also])) or 'none'}"
    )


def finite_number(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {brief(value)}")
    return float(value)


def whole_number(name: str, value: Any, least: int = 1, most: int = 2**63 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise InputError(f"{name} must be a whole number, not {brief(value)}")
    if int(value) < least:
        raise InputError(f"{name} must be at least {least:,}, not {value}")
    if int(value) > most:
        raise InputError(f"{name} must be at most {most:,}, not {value}")
    return int(value)
