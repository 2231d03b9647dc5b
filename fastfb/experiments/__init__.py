"""Reproducing the two papers."""

from pathlib import Path
from typing import Any

from fastfb.errors import one_of
from fastfb.files import PathLike
from fastfb.names import PAPERS


def reproduce(out: PathLike, *, paper: str = "zero-shot", **options: Any) -> dict[str, Any]:
    """Run a paper's experiments into a folder, skipping what is finished there, and return the summary."""
    if one_of("paper", paper, PAPERS) == "appropo":
        from fastfb.experiments.appropo import reproduce_appropo

        return reproduce_appropo(Path(out), **options)
    from fastfb.experiments.zero_shot import reproduce_zero_shot

    return reproduce_zero_shot(Path(out), **options)
