"""How kernels are compiled and spread over threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeAlias, TypeVar

import numba
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# Below this many elementary steps, starting a thread costs more than it saves.
WORK_PER_THREAD = 200_000

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the result on disk."""
    return numba.njit(cache=True, **_OPTIONS)(function)


def simd_kernel(function: Function) -> Function:
    """Like `kernel`, with the freedom to reorder arithmetic that vector instructions need."""
    return numba.njit(cache=True, fastmath=True, **_OPTIONS)(function)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def in_threads(run: Callable[[int, int], None], items: int, *, work: int) -> None:
    """Call `run(begin, end)` on slices of `range(items)`, on up to NUMBA_NUM_THREADS threads.

    Plain threads over kernels that release the GIL compile faster than `prange`, survive a fork,
    and leave torch's thread pool alone.
    """
    threads = min(numba.config.NUMBA_NUM_THREADS, items, work // WORK_PER_THREAD)
    if threads <= 1:
        run(0, items)
        return
    own, *others = pairwise(items * part // threads for part in range(threads + 1))
    with ThreadPoolExecutor(len(others)) as pool:
        running = [pool.submit(run, *bounds) for bounds in others]
        run(*own)
        for future in running:
            future.result()
