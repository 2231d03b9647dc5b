"""Pictures. matplotlib loads only when one is drawn."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from fastfb.errors import InputError
from fastfb.files import PathLike, check_writable, write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("png", "svg", "pdf", "jpg", "jpeg")
# User text such as a file name must not be read as mathematics.
STYLE = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "font.size": 10}


def check_plot_path(path: PathLike) -> str:
    """The picture format of a path that can be written."""
    kind = Path(path).suffix[1:].lower()
    if kind not in FORMATS:
        raise InputError(f"cannot plot to {path}: the name must end in .png, .svg, .pdf or .jpg")
    check_writable(path)
    return kind


@contextmanager
def drawing(path: PathLike, width: float, height: float) -> Iterator[Figure]:
    """A figure that is saved when the block ends."""
    import matplotlib
    from matplotlib.figure import Figure

    kind, content = check_plot_path(path), io.BytesIO()
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        figure = Figure((width, height), dpi=130, layout="constrained")
        yield figure
        figure.savefig(content, format=kind)
    write_atomically(path, content.getvalue())
