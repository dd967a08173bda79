"""Run a job's replicates on this machine, and deliver their outcomes in order, block by block."""

import copy
import functools
import itertools
import threading
import time
from collections.abc import Generator, Iterator

from fastlearn._blas import one_blas_thread
from fastlearn._processes import stream_in_processes
from fastlearn._threads import Workers, serial
from fastlearn.study._job import Fresh, Job, Outcome, Prepared

# A replicate this quick is mostly Python, and threads would only fight for the interpreter.
_QUICK_SECONDS = 6e-4
_GRACE_SECONDS = 3e-3


def run_here(
    job: Job, first: int, stop: int, n_jobs: int | None
) -> Generator[list[Outcome], None, None]:
    """Our learners run on threads, and other libraries' estimators in processes."""
    with Workers(n_jobs) as workers:
        task = job.prepare(workers)
        if isinstance(task, Fresh):
            yield from (_in_processes if task.refitted else _on_threads)(task, first, stop, workers)
            return
        shared, refitted = copy.copy(task), copy.copy(task)
        shared.refitted, refitted.shared = [], []
        if task.shared:
            yield from _on_threads(shared, first, stop, workers)
        if task.refitted:
            yield from _in_processes(refitted, first, stop, workers)


def _on_threads(
    task: Prepared | Fresh, first: int, stop: int, workers: Workers
) -> Generator[list[Outcome], None, None]:
    """Stay on one thread for as long as the replicates are quick, and use all from then on."""
    size, has_ended = task.block_size, threading.Event()
    starts = iter(range(first, stop, size))
    deadline = time.perf_counter() + _GRACE_SECONDS + size * _QUICK_SECONDS

    def run(start: int) -> list[Outcome]:
        outcomes = _run_block(task, size, stop, start)
        has_ended.set()
        return outcomes

    def first_or_all() -> Iterator[int]:
        yield from itertools.islice(starts, 1)
        if not has_ended.wait(_GRACE_SECONDS + size * _QUICK_SECONDS):
            yield from starts

    with one_blas_thread():
        yield from workers.stream(run, first_or_all())
        while time.perf_counter() < deadline and (start := next(starts, None)) is not None:
            yield run(start)
            deadline += size * _QUICK_SECONDS
        yield from workers.stream(run, starts)


def _in_processes(
    task: Prepared | Fresh, first: int, stop: int, workers: Workers
) -> Generator[list[Outcome], None, None]:
    yield from stream_in_processes(
        functools.partial(_run_block, task, 1, stop), range(first, stop), workers.n_threads
    )


def _run_block(task: Prepared | Fresh, size: int, stop: int, start: int) -> list[Outcome]:
    with serial():
        return task(slice(start, min(start + size, stop)))
