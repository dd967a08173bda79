"""Threads for kernels that release the GIL.

A pool lives for one call, so there is none to inherit in a broken state after a fork.
"""

import collections
import contextlib
import numbers
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Self, TypeVar

import joblib

Item = TypeVar("Item")
Result = TypeVar("Result")


class _ThreadState(threading.local):
    serial = False
    abandoned: threading.Event | None = None


_state = _ThreadState()


def thread_count(n_jobs: int | None) -> int:
    """Return how many threads `n_jobs` asks for here. Inside a worker that is always one."""
    if n_jobs is not None and (not isinstance(n_jobs, numbers.Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or a non-zero integer, got {n_jobs!r}.")
    if _state.serial:
        return 1
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    # joblib honours CPU affinity and cgroup quotas, and sets OMP_NUM_THREADS in its own workers.
    cores: int = joblib.cpu_count()
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if limit.isdecimal() and int(limit) > 0:
        cores = min(cores, int(limit))
    return cores if n_jobs is None else max(cores + 1 + int(n_jobs), 1)


@contextlib.contextmanager
def serial() -> Iterator[None]:
    """Make fastlearn use only the calling thread, whatever `n_jobs` says."""
    was_serial, _state.serial = _state.serial, True
    try:
        yield
    finally:
        _state.serial = was_serial


def stop_if_abandoned() -> None:
    """In a long task, call this between kernels, so that Ctrl-C or an error elsewhere ends it."""
    if _state.abandoned is not None and _state.abandoned.is_set():
        raise CancelledError


class Workers:
    """A thread pool for one `with` block. With one thread, tasks run in the caller's."""

    def __init__(self, n_jobs: int | None, *, worthwhile: bool = True) -> None:
        """`worthwhile=False` says that the work is too small to pay for starting threads."""
        self.n_threads = thread_count(n_jobs if worthwhile or n_jobs == 0 else 1)
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        if self.n_threads > 1:
            self._abandoned = threading.Event()
            self._pool = ThreadPoolExecutor(self.n_threads, "fastlearn", self._start_thread)
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool is not None:
            self._abandoned.set()
            self._pool.shutdown(cancel_futures=True)
            self._pool = None

    def here(self) -> "Workers":
        """Return these workers if the calling thread may give them tasks, or else serial ones."""
        return self if self._pool is not None and not _state.serial else Workers(1)

    def _start_thread(self) -> None:
        _state.serial, _state.abandoned = True, self._abandoned

    def map(self, task: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Return the results in the order of `items`."""
        if self._pool is None:
            return list(self.stream(task, items))
        return list(self._pool.map(task, items))

    def share(self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Like `map`, for an item per thread. The caller does the first, so fewer must wake up."""
        if self._pool is None:
            return self.map(task, items)
        others = [self._pool.submit(task, item) for item in items[1:]]
        with serial():
            return [task(items[0]), *(each.result() for each in others)]

    def stream(self, task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield the results in the order of `items`, keeping only a few of them in memory."""
        if self._pool is None:
            for item in items:
                stop_if_abandoned()
                yield task(item)
            return
        running: collections.deque[Future[Result]] = collections.deque()
        for item in items:
            running.append(self._pool.submit(task, item))
            if len(running) > 2 * self.n_threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def blocks(size: int, block_size: int, first: int = 0) -> list[slice]:
    """Cut `range(first, size)` into consecutive slices."""
    step = max(block_size, 1)
    return [slice(start, min(start + step, size)) for start in range(first, size, step)]
