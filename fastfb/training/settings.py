"""Settings of the paper recipe. The defaults are the paper's Table 1, except where noted."""

from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from fastfb.data.transitions import Transitions
from fastfb.errors import InputError, finite_number, one_of, whole_number

LATENTS = ("sphere", "constraint-aware")
LIMITS = {"updates": 10**9, "width": 8192, "dim": 4096, "batch": 8192, "cycle": 1000, "heads": 2, "ensemble": 32}


@dataclass(frozen=True)
class PaperSettings:
    updates: int = 200_000
    width: int = 256  # of F; the paper states none
    dim: int = 100  # d
    heads: int = 1
    batch: int = 128
    cycle: int = 40  # updates between moves of the target networks
    learning_rate: float = 5e-4
    temperature: float = 50.0
    polyak: float = 0.99
    discount: float = 0.99
    orthonormality: float = 1.0
    latents: str = "sphere"
    ensemble: int = 1

    def __post_init__(self) -> None:
        for name, most in LIMITS.items():
            whole_number(name, getattr(self, name), least=2 if name in ("batch", "width") else 1, most=most)
        for name in ("learning_rate", "temperature"):
            if finite_number(name, getattr(self, name)) <= 0:
                raise InputError(f"{name} must be positive, not {getattr(self, name)}")
        for name in ("polyak", "discount"):
            if not 0 < finite_number(name, getattr(self, name)) < 1:
                raise InputError(f"{name} must lie between 0 and 1, not {getattr(self, name)}")
        if finite_number("orthonormality", self.orthonormality) < 0:
            raise InputError(f"orthonormality must not be negative, but it is {self.orthonormality}")
        one_of("kind of latents", self.latents, LATENTS)


FINITE = PaperSettings()
CONTINUOUS = PaperSettings(temperature=100.0, polyak=0.95, learning_rate=1e-4)


def paper_settings(*, finite: bool, **changes: Any) -> PaperSettings:
    for name in changes:
        one_of("setting", name, [field.name for field in fields(PaperSettings)])
    return replace(FINITE if finite else CONTINUOUS, **changes)


def describe_run(data: Transitions, seed: int, settings: PaperSettings) -> dict[str, Any]:
    """All that the trained weights depend on, apart from the device."""
    source = {"world": data.domain.name, "data": data.fingerprint, "samples": data.samples}
    return {"recipe": "paper", "seed": seed, **source, **asdict(settings)}
