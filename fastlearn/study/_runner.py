"""Run a job's replicates on this machine, and deliver their outcomes in order."""

import copy
from collections.abc import Generator

from fastlearn._blas import one_blas_thread
from fastlearn._processes import stream_in_processes
from fastlearn._threads import Workers, blocks, serial
from fastlearn.study._job import Fresh, Job, Outcome, Prepared


def run_here(job: Job, first: int, stop: int, n_jobs: int | None) -> Generator[Outcome, None, None]:
    """Our learners run on threads, and other libraries' estimators in processes."""
    with Workers(n_jobs) as workers:
        task = job.prepare(workers)
        if isinstance(task, Fresh):
            yield from (_on_threads if job.is_ours else _in_processes)(task, first, stop, workers)
            return
        shared, refitted = copy.copy(task), copy.copy(task)
        shared.refitted, refitted.shared = [], []
        if task.shared:
            yield from _on_threads(shared, first, stop, workers)
        if task.refitted:
            yield from _in_processes(refitted, first, stop, workers)


def _on_threads(
    task: Prepared | Fresh, first: int, stop: int, workers: Workers
) -> Generator[Outcome, None, None]:
    def run(block: slice) -> list[Outcome]:
        with serial():
            return task(block)

    with one_blas_thread():
        for outcomes in workers.stream(run, blocks(stop, task.block_size, first)):
            yield from outcomes


def _in_processes(
    task: Prepared | Fresh, first: int, stop: int, workers: Workers
) -> Generator[Outcome, None, None]:
    for outcomes in stream_in_processes(task, blocks(stop, 1, first), workers.n_threads):
        yield from outcomes
