"""Spread work over this process, several, or a cluster. The results keep their order."""

import gc
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from curt.errors import CurtError

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

Item = TypeVar("Item")
Done = TypeVar("Done")
Progress = Callable[[str, int, int], None]  # a stage, and how much of it is done out of how much


def quietly(stage: str, done: int, total: int) -> None:
    """A `Progress` that reports nothing."""


class Workers(NamedTuple):
    """Where work runs: in `jobs` processes, or on the Dask cluster at `scheduler`."""

    jobs: int = 1
    scheduler: str | None = None
    progress: Progress = quietly
    ahead: int = 8  # how many items each worker may go on with, while one slow item is awaited

    def map(
        self, stage: str, work: Callable[[Item], Done], items: Iterator[Item], total: int
    ) -> Iterator[Done]:
        """Apply `work` to each item, a few at a time so that memory stays flat."""
        if self.scheduler is None and min(self.jobs, total) <= 1:
            results: Iterator[Done] = map(work, items)
        else:
            results = self._spread(work, items, total)
        for done, result in enumerate(results, 1):
            self.progress(stage, done, total)
            yield result

    def each(
        self, stage: str, work: Callable[[Item], Done], items: Sequence[Item]
    ) -> Iterator[Done]:
        """`map` for items whose number is known."""
        return self.map(stage, work, iter(items), len(items))

    def _spread(
        self, work: Callable[[Item], Done], items: Iterator[Item], total: int
    ) -> Iterator[Done]:
        pool = _cluster(self.scheduler) if self.scheduler else _processes(min(self.jobs, total))
        with pool as (executor, size):
            under_way: deque[Future[Done]] = deque()
            for item in items:
                under_way.append(executor.submit(work, item))
                if len(under_way) > self.ahead * size:
                    yield under_way.popleft().result()
            while under_way:
                yield under_way.popleft().result()


def all_cores() -> int:
    usable = getattr(os, "sched_getaffinity", None)  # a container may not have them all
    return len(usable(0)) if usable else os.cpu_count() or 1


@contextmanager
def _processes(count: int) -> Iterator[tuple["Executor", int]]:
    import multiprocessing
    import sys
    import threading
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    # A fork has everything loaded already, but is not safe on macOS, or beside other threads.
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    context = multiprocessing.get_context("fork" if can_fork else "spawn")
    pool = ProcessPoolExecutor(count, context, initializer=_start_worker)
    try:
        yield pool, count
    except BrokenProcessPool:
        raise CurtError("a worker was killed", "if memory is short, try --jobs 1") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    gc.freeze()  # to search what a fork inherits for garbage would copy all its pages
    _exit_with_parent()


def _exit_with_parent() -> None:
    """Make this worker ignore Ctrl-C, which its parent handles, and exit when its parent does."""
    import multiprocessing
    import signal
    import threading

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[tuple["Executor", int]]:
    try:
        from distributed import Client
    except ImportError:
        raise CurtError("--scheduler needs Dask", "install curt with its `dask` extra") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CurtError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        threads = sum(client.nthreads().values())
        if not threads:
            raise CurtError(f"the Dask cluster at {address} has no workers")
        yield client.get_executor(pure=False), threads
