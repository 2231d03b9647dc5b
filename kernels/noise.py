"""A counter-based generator (SplitMix64), so that a draw never depends on which thread makes it."""

import math

import numpy as np

from fastfb.kernels.jit import helper

STRIDE = np.uint64(0x9E3779B97F4A7C15)


@helper
def scramble(counter: np.uint64) -> np.uint64:
    bits = (counter ^ (counter >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@helper
def stream(seed: int, index: int) -> np.uint64:
    """The first counter of the stream that belongs to one episode or row."""
    return scramble(scramble(np.uint64(seed) + STRIDE) + np.uint64(index) * STRIDE)


@helper
def uniform(counter: np.uint64) -> tuple[float, np.uint64]:
    """A draw from [0, 1), and the next counter."""
    return float(np.int64(scramble(counter) >> np.uint64(11))) * 2.0**-53, counter + STRIDE


@helper
def normal_pair(counter: np.uint64) -> tuple[float, float, np.uint64]:
    """Two independent standard normal draws by the polar method, and the next counter."""
    while True:
        bits = scramble(counter)
        counter += STRIDE
        first = (float(np.int64(bits >> np.uint64(32))) + 0.5) * 2.0**-31 - 1.0
        second = (float(np.int64(bits & np.uint64(0xFFFFFFFF))) + 0.5) * 2.0**-31 - 1.0
        square = first * first + second * second
        if square < 1.0:
            scale = math.sqrt(-2.0 * math.log(square) / square)
            return first * scale, second * scale, counter
