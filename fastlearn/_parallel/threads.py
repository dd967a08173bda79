"""Threads for kernels that release the GIL.

A pool lives for one call, so there is none to inherit in a broken state after a fork.
"""

import collections
import contextlib
import functools
import itertools
import numbers
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Self, TypeVar

import joblib
import psutil

Item = TypeVar("Item")
Result = TypeVar("Result")


class _ThreadState(threading.local):
    limit: int | None = None  # the most threads that a call from this one may use
    workers: "Workers | None" = None
    # The thread should stop once any of these is set: one for each pool that it works for.
    abandoned: tuple[threading.Event, ...] = ()


_state = _ThreadState()


def thread_count(n_jobs: int | None) -> int:
    """Return how many threads `n_jobs` asks for here. Inside a worker that is one, unless some are lent."""
    if n_jobs is not None and (not isinstance(n_jobs, numbers.Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or a non-zero integer, got {n_jobs!r}.")
    if _state.limit == 1:
        return 1
    asked = _count_asked(n_jobs)
    return min(asked, _state.limit or asked)


def _count_asked(n_jobs: int | None) -> int:
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    # joblib honours CPU affinity and cgroup quotas, and sets OMP_NUM_THREADS in its own workers.
    cores: int = joblib.cpu_count()
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if limit.isdecimal() and int(limit) > 0 and not _is_left_by_dask(limit):
        cores = min(cores, int(limit))
    return cores if n_jobs is None else max(cores + 1 + int(n_jobs), 1)


def _is_left_by_dask(limit: str) -> bool:
    """Say whether `OMP_NUM_THREADS` is meant for the workers of a `LocalCluster`, not for this process.

    Unless the user has set it, Dask puts it in this process's environment for the workers to inherit,
    right after `MALLOC_TRIM_THRESHOLD_`. A worker has it from its start, and there it does count.
    """
    return (
        limit == "1"
        and "distributed" in sys.modules
        and ("MALLOC_TRIM_THRESHOLD_", "OMP_NUM_THREADS") in itertools.pairwise(os.environ)
        and "OMP_NUM_THREADS" not in psutil.Process().environ()
    )


@contextlib.contextmanager
def thread_limit(n_threads: int) -> Iterator[None]:
    """Let calls from this thread use this many at most, whatever `n_jobs` says.

    A limit above 1 lends threads to a task that is itself on a worker.
    """
    before = _state.limit, _state.workers
    _state.limit, _state.workers = n_threads, None
    try:
        yield
    finally:
        _state.limit, _state.workers = before


def serial() -> contextlib.AbstractContextManager[None]:
    """Make fastlearn use only the calling thread."""
    return thread_limit(1)


def current_workers() -> "Workers":
    """Return the threads that this one may give tasks to: those of the `with Workers` around it."""
    return _state.workers or _SERIAL


@contextlib.contextmanager
def abandoned_on(event: threading.Event) -> Iterator[None]:
    """Make `stop_if_abandoned` raise once the event is set, here and in threads started from here."""
    before, _state.abandoned = _state.abandoned, (*_state.abandoned, event)
    try:
        yield
    finally:
        _state.abandoned = before


def stop_if_abandoned() -> None:
    """In a long task, call this between kernels, so that Ctrl-C or an error elsewhere ends it."""
    for event in _state.abandoned:
        if event.is_set():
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
            events = (*_state.abandoned, self._abandoned)
            self._pool = ThreadPoolExecutor(self.n_threads, "fastlearn", _start_thread, (events,))
        self._outer, _state.workers = _state.workers, self
        return self

    def __exit__(self, *_: object) -> None:
        if _state.workers is self:  # a generator that holds a pool may be closed much later
            _state.workers = self._outer
        if self._pool is not None:
            self._abandoned.set()
            self._pool.shutdown(cancel_futures=True)
            self._pool = None

    def submit(self, task: Callable[[], Result]) -> Future[Result]:
        """Start a task beside the caller. With one thread, run it now."""
        if self._pool is not None:
            return self._pool.submit(task)
        done: Future[Result] = Future()
        done.set_result(task())
        return done

    def map(self, task: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Return the results in the order of `items`."""
        if self._pool is None:
            return list(self.stream(task, items))
        guarded, listed = functools.partial(_unless_abandoned, task), list(items)
        if len(listed) == 1:  # no thread need wake up
            return self.share(guarded, listed)
        return list(self._pool.map(guarded, listed))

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


_SERIAL = Workers(1)


def _unless_abandoned(task: Callable[[Item], Result], item: Item) -> Result:
    stop_if_abandoned()
    return task(item)


def _start_thread(abandoned: tuple[threading.Event, ...]) -> None:
    _state.limit, _state.abandoned = 1, abandoned


def blocks(size: int, block_size: int, first: int = 0) -> list[slice]:
    """Cut `range(first, size)` into consecutive slices."""
    step = max(block_size, 1)
    return [slice(start, min(start + step, size)) for start in range(first, size, step)]
