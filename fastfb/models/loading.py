"""Reading model files."""

from typing import Any

from fastfb.archive import open_archive
from fastfb.data.summary import Dynamics
from fastfb.domain import Domain
from fastfb.errors import one_of
from fastfb.files import PathLike
from fastfb.models.base import Model
from fastfb.models.fast import FastModel
from fastfb.names import RECIPES
from fastfb.worlds import restore_world


def load(path: PathLike) -> Model:
    """Open and validate a model that `Model.save` or `fastfb train` wrote."""
    with open_archive(path, "model") as archive:
        domain = Domain.restore(archive)
        common: dict[str, Any] = {
            "world": restore_world(archive, domain),
            "dynamics": Dynamics.restore(archive, domain) if domain.finite or "anchors" in archive.facts else None,
            "training": dict(archive.facts["training"]),
        }
        if one_of("recipe", archive.facts["recipe"], RECIPES) == "paper":
            from fastfb.models.paper import PaperModel  # it brings torch

            return PaperModel.restore(archive, domain, **common)
        return FastModel.restore(archive, domain, **common)
