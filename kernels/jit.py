"""How kernels are compiled and spread over threads."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numba
from numpy.typing import NDArray

type Array = NDArray[Any]

# Below this many elementary steps, starting a thread costs more than it saves.
WORK_PER_THREAD = 200_000
SLICES_PER_THREAD = 8

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, and keep the result on disk."""
    return numba.njit(cache=True, **_OPTIONS)(function)


def simd_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `kernel`, with the freedom to reorder arithmetic that vector instructions need."""
    return numba.njit(cache=True, fastmath=True, **_OPTIONS)(function)


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call. It cannot allocate, so it need not count references to arrays."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function)


def in_threads(run: Callable[[int, int], None], items: int, *, work: int) -> None:
    """Call `run(begin, end)` on slices of `range(items)`, on up to NUMBA_NUM_THREADS threads.

    Plain threads over kernels that release the GIL compile faster than `prange`, survive a fork,
    and leave torch's thread pool alone.
    """
    threads = min(numba.config.NUMBA_NUM_THREADS, items, work // WORK_PER_THREAD)
    if threads <= 1:
        run(0, items)
        return
    parts = min(items, threads * SLICES_PER_THREAD, work // WORK_PER_THREAD)
    slices = iter(list(pairwise(items * part // parts for part in range(parts + 1))))

    def take_slices() -> None:
        try:
            for begin, end in slices:
                run(begin, end)
        finally:
            deque(slices, maxlen=0)  # after an error or Ctrl-C, the other threads find nothing left

    with ThreadPoolExecutor(threads - 1) as pool:
        running = [pool.submit(take_slices) for _ in range(threads - 1)]
        take_slices()
        for future in running:
            future.result()
