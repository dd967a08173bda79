"""Run a study's tasks on this machine: in the calling thread, on threads, or in processes."""

import collections
import concurrent.futures
import functools
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from fastlearn._parallel.blas import one_blas_thread
from fastlearn._parallel.processes import Processes, count_passes, processes_pay
from fastlearn._parallel.threads import (
    Workers,
    abandoned_on,
    serial,
    stop_if_abandoned,
    thread_count,
    thread_limit,
)
from fastlearn.replicates._capabilities import capabilities_of
from fastlearn.study.engine._jobs import Job, Mapper
from fastlearn.study.engine._merging import Merger, PartialSums

# A replicate of fewer cells is mostly Python, and threads would only fight for the interpreter.
_THREADED_CELLS = 2**11
_THREADED_CELLS_IN_ONE_PASS = 2**16
# Partial sums wait in memory for those of earlier replicates. So the queue runs only this many tasks
# for each thread ahead of a slow one. A fit of the whole pool can take as long as 64 of its eighths.
_TASKS_AHEAD = 32
_SECONDS_BETWEEN_REPORTS = 0.1


class _Task(NamedTuple):
    map: Callable[[], list[PartialSums]]
    n_threads: int = 1


class LocalExecutor:
    """Puts the tasks of all jobs in one queue. A thread takes one, maps it and merges the result.

    For a refit, the thread waits while a worker process maps it. Work that is too small to pay for
    either stays in the calling thread, unless the user has set `n_jobs`.
    """

    def __init__(
        self,
        jobs: Sequence[Job],
        merger: Merger,
        n_jobs: int | None,
        prepared: dict[int, Sequence[Mapper]] | None = None,
    ) -> None:
        """`prepared` keeps the jobs' mappers by position. Without it, each is freed after its tasks."""
        self._prepared = prepared
        self._jobs, self._merger, self._n_jobs = jobs, merger, n_jobs
        self._n_threads = thread_count(n_jobs)

    def run(self, stop: int) -> Iterator[int]:
        """Bring every configuration to `stop` replicates. Yield how many fits have been added since."""
        failed = threading.Event()
        with (
            one_blas_thread(),
            abandoned_on(failed),
            Processes(self._n_threads) as processes,
            Workers(self._n_threads) as workers,
        ):
            queue = _Queue(workers, self._map_and_merge, failed)
            try:
                # A job is prepared while the last tasks of the one before it run.
                for index in range(len(self._jobs)):
                    for tasks, in_parallel in self._tasks(index, stop, processes):
                        if in_parallel and self._n_threads > 1:
                            yield from queue.hand_out(tasks)
                        else:
                            yield from queue.finish()
                            for task in tasks:
                                with serial():
                                    n_fits = self._map_and_merge(task)
                                yield n_fits
                yield from queue.finish()
            except concurrent.futures.CancelledError:
                if queue.errors:
                    raise queue.errors[0] from queue.errors[0].__cause__
                raise

    def _tasks(
        self, index: int, stop: int, processes: Processes
    ) -> Iterator[tuple[Iterator[_Task], bool]]:
        """Yield a job's shared tasks and then its refits, with whether they should run in parallel."""
        job, prepared = self._jobs[index], {} if self._prepared is None else self._prepared
        if index not in prepared:
            prepared[index] = job.prepare()
        mappers, n_cells, n_jobs_left = prepared[index], job.count_cells(), len(self._jobs) - index
        if sharing := [each for each in mappers if not each.refits]:
            pays = self._threads_pay(job, sharing, n_cells)
            starts = self._starts(job, sharing, stop)
            # The last tasks may be too few for all the threads, so each is lent a share of them.
            n_last = sum(len(each) for _, _, each in starts) % self._n_threads if pays else 0
            n_lent = max(self._n_threads // (n_last * n_jobs_left), 1) if n_last else 1
            yield _cut(functools.partial(_map, job, sharing), starts, n_last, n_lent), pays
        if refitting := [each for each in mappers if each.refits]:
            starts = self._starts(job, refitting, stop)
            n_passes = sum(
                len(each) * count_passes(job.estimators[refitting[at].settings[0]])
                for at, _, each in starts
            )
            pays = self._n_threads > 1 and processes_pay(self._n_jobs, n_passes, n_cells)
            refit = functools.partial(_map, job, refitting)
            if remote := pays and processes.remote(refit):
                yield _cut(functools.partial(_map_remotely, remote, job, refitting), starts), True
            else:
                yield _cut(refit, starts), False

    def _starts(
        self, job: Job, mappers: Sequence[Mapper], stop: int
    ) -> list[tuple[int, int, range]]:
        """Return, for each mapper and size, the first replicates of the blocks that are left to do."""
        starts = []
        for (at, mapper), size in itertools.product(enumerate(mappers), range(len(job.sizes))):
            positions = (job.positions[setting][size] for setting in mapper.settings)
            first = min(self._merger.totals[each].n_replicates for each in positions)
            step = min(mapper.block_size, (stop - first) // self._n_threads)
            starts.append((at, size, range(first, stop, max(step, 1))))
        return starts

    def _threads_pay(self, job: Job, mappers: Sequence[Mapper], n_cells: int) -> bool:
        estimators = [job.estimators[at] for mapper in mappers for at in mapper.settings]
        is_quick = capabilities_of(estimators[0]).fits_in_one_pass
        least = _THREADED_CELLS_IN_ONE_PASS if is_quick else _THREADED_CELLS
        return self._n_jobs is not None or any(
            n_cells * count_passes(each) >= least for each in estimators
        )

    def _map_and_merge(self, task: _Task) -> int:
        stop_if_abandoned()
        if task.n_threads == 1:
            return self._merger.add(task.map())
        with thread_limit(task.n_threads), Workers(task.n_threads):
            return self._merger.add(task.map())


class _Queue:
    """Threads take its tasks in turn. No task wakes the calling thread, which looks in now and then."""

    def __init__(
        self, workers: Workers, run: Callable[[_Task], int], failed: threading.Event
    ) -> None:
        """`run` returns a count of fits. The first error sets `failed`, and is kept in `errors`."""
        self._workers, self._run, self._failed = workers, run, failed
        self.errors: list[BaseException] = []
        self._counts: collections.deque[int] = collections.deque()
        self._takers: list[concurrent.futures.Future[None]] = []

    def hand_out(self, tasks: Iterator[_Task]) -> Iterator[int]:
        """Yield counts of finished fits, until every task has been taken."""
        n_threads, lock, all_taken = self._workers.n_threads, threading.Lock(), threading.Event()
        # A task holds a ticket while it runs, so the next one with that ticket has to wait for it.
        tickets = itertools.cycle(threading.Semaphore() for _ in range(_TASKS_AHEAD * n_threads))
        queued = zip(tasks, tickets, strict=False)

        def following() -> tuple[_Task, threading.Semaphore] | None:
            with lock:
                return next(queued, None)

        def take() -> None:
            try:
                for task, ticket in iter(following, None):
                    with ticket:
                        self._counts.append(self._run(task))
            except BaseException as error:
                self.errors.append(error)
                self._failed.set()
            all_taken.set()

        self._takers += [self._workers.submit(take) for _ in range(n_threads)]
        while not all_taken.wait(_SECONDS_BETWEEN_REPORTS):
            yield self._report()
        yield self._report()

    def finish(self) -> Iterator[int]:
        """Yield counts of finished fits, until every task has ended."""
        while self._takers:
            running = concurrent.futures.wait(self._takers, _SECONDS_BETWEEN_REPORTS).not_done
            self._takers = list(running)
            yield self._report()

    def _report(self) -> int:
        stop_if_abandoned()
        return sum(self._counts.popleft() for _ in range(len(self._counts)))


def _cut(
    map_block: Callable[..., list[PartialSums]],
    starts: list[tuple[int, int, range]],
    n_last: int = 0,
    n_lent: int = 1,
) -> Iterator[_Task]:
    """Yield a task for each block. Each of the `n_last` is lent `n_lent` threads."""
    n_left = sum(len(each) for _, _, each in starts)
    for at, size, firsts in starts:
        for first in firsts:
            numbers = range(first, min(first + firsts.step, firsts.stop))
            n_threads = n_lent if n_left <= n_last else 1
            yield _Task(functools.partial(map_block, at, size, numbers), n_threads)
            n_left -= 1


def _map(
    job: Job, mappers: Sequence[Mapper], at: int, size_index: int, numbers: range
) -> list[PartialSums]:
    return job.map(mappers[at], size_index, numbers)


def _map_remotely(
    remote: Callable[..., list[PartialSums]],
    job: Job,
    mappers: Sequence[Mapper],
    at: int,
    size_index: int,
    numbers: range,
) -> list[PartialSums]:
    try:
        return remote(at, size_index, numbers)
    except concurrent.futures.BrokenExecutor as error:
        # All tasks that were running get this error, and none can tell whose process it was.
        with job.naming(mappers[at].settings, size_index, numbers[0]):
            raise RuntimeError(
                f"A worker process died, in this fit or one beside it. {error}"
            ) from None
