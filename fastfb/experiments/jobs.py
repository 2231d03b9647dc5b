"""Jobs that each make one file, run here, in local processes, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from fastfb.errors import InputError, optional_module, whole_number
from fastfb.files import check_writable, write_atomically
from fastfb.progress import Progress

type Job = Callable[[], bytes]
CONNECT_SECONDS = 10


def _on_one_thread(job: Job) -> bytes:
    """Sums depend on how they are split over threads, so every job gets one, wherever it runs."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        return job()
    finally:
        torch.set_num_threads(threads)


def _start_worker() -> None:
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1")
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def leave_with_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()


@dataclass(frozen=True)
class Runner:
    """Jobs hand their bytes back, so workers need not share a disk with the caller."""

    executor: Executor | None
    progress: Progress

    def make(self, jobs: Mapping[Path, Job], what: str) -> None:
        """Run the jobs whose files are missing."""
        missing = {path: job for path, job in jobs.items() if not path.exists()}
        for path in missing:
            path.parent.mkdir(exist_ok=True)
            check_writable(path)
        if self.executor is None:
            finished = ((path, _on_one_thread(job)) for path, job in missing.items())
        else:
            running = {self.executor.submit(_on_one_thread, job): path for path, job in missing.items()}
            finished = ((running[future], future.result()) for future in as_completed(running))
        self.progress(len(jobs) - len(missing), len(jobs), what)
        for done, (path, content) in enumerate(finished, len(jobs) - len(missing) + 1):
            write_atomically(path, content)
            self.progress(done, len(jobs), what)


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    distributed = optional_module("distributed", "dask", "a scheduler")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        yield client.get_executor(pure=False)


@contextmanager
def _processes(count: int) -> Iterator[Executor]:
    others = multiprocessing.active_children()
    with ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start_worker) as pool:
        try:
            yield pool
        except BaseException:
            for worker in set(multiprocessing.active_children()) - set(others):
                worker.terminate()
            raise


@contextmanager
def runner(jobs: int, scheduler: str | None, progress: Progress) -> Iterator[Runner]:
    if whole_number("the number of jobs", jobs, most=1024) == 1 and scheduler is None:
        yield Runner(None, progress)
        return
    with _processes(jobs) if scheduler is None else _cluster(scheduler) as executor:
        yield Runner(executor, progress)
