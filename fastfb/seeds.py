"""Independent random streams from one user seed, so that evaluation never sees what training drew."""

import zlib

import numpy as np

from fastfb.errors import whole_number


def generator(seed: int, purpose: str, *indices: int) -> np.random.Generator:
    return np.random.default_rng([whole_number("the seed", seed, least=0), zlib.crc32(purpose.encode()), *indices])


def draw_seed(rng: np.random.Generator) -> int:
    """A seed for a kernel or for torch."""
    return int(rng.integers(2**62))
