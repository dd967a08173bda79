"""Run a study's tasks on this machine: in the calling thread, on threads, or in processes."""

import functools
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import NamedTuple

from fastlearn._parallel.blas import one_blas_thread
from fastlearn._parallel.processes import Processes, count_passes, processes_pay
from fastlearn._parallel.threads import Workers, abandoned_on, thread_count, thread_limit
from fastlearn.replicates._capabilities import capabilities_of
from fastlearn.study.engine._jobs import Job, Mapper
from fastlearn.study.engine._merging import Merger, PartialSums

# A replicate of fewer cells is mostly Python, and threads would only fight for the interpreter.
_THREADED_CELLS = 2**11
_THREADED_CELLS_IN_ONE_PASS = 2**16


class _Task(NamedTuple):
    map: Callable[[], list[PartialSums]]
    in_parallel: bool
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
        self._failed, self._errors = threading.Event(), list[Exception]()

    def run(self, stop: int) -> Iterator[int]:
        """Bring every configuration to `stop` replicates. Yield how many fits each task has added."""
        with (
            one_blas_thread(),
            abandoned_on(self._failed),
            Processes(self._n_threads) as processes,
            Workers(self._n_threads) as workers,
        ):
            # The queue is filled lazily, so a job is prepared while the last tasks before it run.
            queue = (
                task
                for index in range(len(self._jobs))
                for task in self._tasks(index, stop, processes)
            )
            try:
                for in_parallel, tasks in itertools.groupby(queue, lambda task: task.in_parallel):
                    yield from (workers if in_parallel else Workers(1)).stream(self._run, tasks)
            except CancelledError:
                if self._errors:
                    raise self._errors[0] from self._errors[0].__cause__
                raise

    def _tasks(self, index: int, stop: int, processes: Processes) -> Iterator[_Task]:
        job, prepared = self._jobs[index], {} if self._prepared is None else self._prepared
        if index not in prepared:
            prepared[index] = job.prepare()
        mappers, n_cells, n_jobs_left = prepared[index], job.count_cells(), len(self._jobs) - index
        if sharing := [each for each in mappers if not each.refits]:
            pays = self._threads_pay(job, sharing, n_cells)
            n_left = sum(len(starts) for _, _, starts in self._starts(job, sharing, stop))
            # The last tasks may be too few for all the threads, so each is lent a share of them.
            n_last = n_left % self._n_threads if pays else 0
            for block in self._blocks(job, sharing, stop):
                n_lent = self._n_threads // (n_last * n_jobs_left) if n_left <= n_last else 1
                yield _Task(functools.partial(_map, job, sharing, *block), pays, max(n_lent, 1))
                n_left -= 1
        if refitting := [each for each in mappers if each.refits]:
            n_passes = sum(
                len(starts) * count_passes(job.estimators[refitting[at].settings[0]])
                for at, _, starts in self._starts(job, refitting, stop)
            )
            pays = self._n_threads > 1 and processes_pay(self._n_jobs, n_passes, n_cells)
            refit = functools.partial(_map, job, refitting)
            run = processes.remote(refit) if pays else refit
            for block in self._blocks(job, refitting, stop):
                yield _Task(functools.partial(run, *block), pays)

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

    def _blocks(
        self, job: Job, mappers: Sequence[Mapper], stop: int
    ) -> Iterator[tuple[int, int, range]]:
        for at, size, starts in self._starts(job, mappers, stop):
            for start in starts:
                yield at, size, range(start, min(start + starts.step, stop))

    def _threads_pay(self, job: Job, mappers: Sequence[Mapper], n_cells: int) -> bool:
        estimators = [job.estimators[at] for mapper in mappers for at in mapper.settings]
        is_quick = capabilities_of(estimators[0]).fits_in_one_pass
        least = _THREADED_CELLS_IN_ONE_PASS if is_quick else _THREADED_CELLS
        return self._n_jobs is not None or any(
            n_cells * count_passes(each) >= least for each in estimators
        )

    def _run(self, task: _Task) -> int:
        try:
            with thread_limit(task.n_threads), Workers(task.n_threads):
                return self._merger.add(task.map())
        except CancelledError:
            raise
        except Exception as error:
            # The caller may be waiting for an earlier task, which this ends at its next check.
            self._errors.append(error)
            self._failed.set()
            raise


def _map(
    job: Job, mappers: Sequence[Mapper], at: int, size_index: int, numbers: range
) -> list[PartialSums]:
    return job.map(mappers[at], size_index, numbers)
