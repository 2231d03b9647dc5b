"""Where training runs, and in which precision."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import torch
from llvmlite import binding

from fastfb.errors import InputError

WARM_UP_CALLS = 3


def pick_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("the device cuda was asked for, but torch finds no CUDA device; use cpu or auto")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def compute_type(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has instructions for it. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = binding.get_host_cpu_features().get("avx512bf16", False)
    return torch.bfloat16 if native else torch.float32


def replayed(update: Callable[..., torch.Tensor], device: torch.device) -> Callable[..., torch.Tensor]:
    """`update` itself on a CPU. On CUDA it is captured as a graph after a few eager calls, then replayed.

    Its arguments must be tensors of fixed shapes, and it must not read any value back to the host.
    """
    if device.type != "cuda":
        return update
    graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    inputs: list[torch.Tensor] = []
    result, calls = torch.empty(0), 0

    def run(*arguments: torch.Tensor) -> torch.Tensor:
        nonlocal result, calls
        calls += 1
        if calls <= WARM_UP_CALLS:
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                result = update(*arguments)
            torch.cuda.current_stream().wait_stream(side)
            return result
        if not inputs:
            inputs.extend(argument.clone() for argument in arguments)
            with torch.cuda.graph(graph):
                result = update(*inputs)
        for fixed, argument in zip(inputs, arguments, strict=True):
            fixed.copy_(argument)
        graph.replay()
        return result

    return run


class _AtOnce(Executor):
    def submit(self, job: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future[Any]:
        done: Future[Any] = Future()
        done.set_result(job(*arguments, **options))
        return done


@contextmanager
def second_lane(device: torch.device) -> Iterator[Executor]:
    """Somewhere to run an independent branch: a thread with half of torch's cores, or the caller itself.

    Products this small gain little from being split over cores, but two branches side by side gain a lot.
    """
    threads = torch.get_num_threads()
    if device.type != "cpu" or threads == 1:
        yield _AtOnce()
        return
    torch.set_num_threads(threads // 2)
    try:
        with ThreadPoolExecutor(1, initializer=torch.set_num_threads, initargs=(threads // 2,)) as lane:
            yield lane
    finally:
        torch.set_num_threads(threads)
