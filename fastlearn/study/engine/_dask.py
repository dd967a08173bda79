"""Run a study's tasks on a Dask cluster.

The partial sums stay on the workers, and are merged there. Only the totals come back. All that the
study puts on the cluster is a future, so nothing is left behind, however the study ends.
"""

import collections
import contextlib
import copy
import itertools
import pickle
import threading
import time
import uuid
import warnings
import weakref
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import cloudpickle
import distributed

from fastlearn._parallel.blas import one_blas_thread
from fastlearn._parallel.threads import Workers, serial
from fastlearn.study.engine._collectors import Collector
from fastlearn.study.engine._jobs import Job, Mapper
from fastlearn.study.engine._merging import Merger, PartialSums, Totals

# A job is cut into enough tasks to keep the workers level, and to make an adaptive cluster grow.
_TASKS_PER_THREAD, _LEAST_TASKS = 4, 32
# A task that reads more cells than this would lose too much with its worker.
_TASK_CELLS = 2**26
# Merging takes at most this share of the time, however large the totals are.
_MERGING_SHARE = 0.1
# Other libraries' estimators may draw from one global generator, so a process fits one at a time.
_ONE_AT_A_TIME = threading.Lock()


class _PickledJobs:
    """The jobs, as one future's value. A worker that gets it prepares each job once.

    They travel as bytes. A worker that cannot import an estimator then fails a task, and lives on.
    """

    def __init__(self, name: str, pickled: bytes) -> None:
        self._name, self._pickled, self._lock = name, pickled, threading.Lock()
        self._jobs: Sequence[Job] = ()
        self._mappers: dict[int, Sequence[Mapper]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _receive, (self._name, self._pickled)

    def prepared(self, index: int) -> tuple[Job, Sequence[Mapper]]:
        with self._lock:
            self._jobs = self._jobs or pickle.loads(self._pickled)
            if index not in self._mappers:
                # Tasks of the job before may still arrive. Older ones' memory is freed.
                self._mappers = dict(list(self._mappers.items())[-1:])
                with Workers(distributed.get_worker().state.nthreads):
                    self._mappers[index] = self._jobs[index].prepare()
            return self._jobs[index], self._mappers[index]


_RECEIVED = weakref.WeakValueDictionary[str, _PickledJobs]()


def _receive(name: str, pickled: bytes) -> _PickledJobs:
    """Jobs that reach a process again are those that it has prepared, while something holds them."""
    return _RECEIVED.setdefault(name, _PickledJobs(name, pickled))


def _hold(pickled_jobs: _PickledJobs) -> _PickledJobs:
    """Dask drops an idle worker's copy of a future's value, but not the result of a task of its own."""
    return pickled_jobs


class _Task(NamedTuple):
    """A block of replicates, for every `n_shares`-th mapper of a job. Only workers know how many it has."""

    job: int
    share: int
    n_shares: int
    numbers: range


def _map(task: _Task, pickled_jobs: _PickledJobs) -> list[PartialSums]:
    job, mappers = pickled_jobs.prepared(task.job)
    partial_sums = []
    for mapper in mappers[task.share :: task.n_shares]:
        lock = _ONE_AT_A_TIME if mapper.refits else contextlib.nullcontext()
        starts = range(0, len(task.numbers), mapper.block_size)
        with lock, serial(), one_blas_thread():
            for size, start in itertools.product(range(len(job.sizes)), starts):
                partial_sums += job.map(mapper, size, task.numbers[start : start + starts.step])
    return partial_sums


def _merge(pickled: bytes, *mapped: list[PartialSums]) -> dict[int, Totals]:
    collectors: Sequence[Collector]
    collectors, totals = pickle.loads(pickled)
    merger = Merger(collectors, totals)
    merger.add(itertools.chain.from_iterable(mapped))
    return merger.totals


class DaskExecutor:
    """Submits the tasks of all jobs at once, and has the finished ones merged now and then."""

    def __init__(self, jobs: Sequence[Job], merger: Merger, client: Any, interval: float) -> None:
        """`interval` is the seconds between merges, each of which brings the totals up to date."""
        self._jobs, self._merger, self._client, self._interval = jobs, merger, client, interval
        self._pickled_jobs = self._submit(_receive, uuid.uuid4().hex, cloudpickle.dumps(jobs))
        self._held: dict[str, Any] = {}  # by worker

    def run(self, stop: int) -> Iterator[int]:
        """Bring every configuration to `stop` replicates. Yield how many fits each task has made."""
        tasks = [task for index in range(len(self._jobs)) for task in self._tasks(index, stop)]
        futures = self._start(tasks)
        unmerged = collections.deque(zip(tasks, futures, strict=True))
        n_fits = {future.key: self._count_fits(task) for task, future in unmerged}
        finishing, due = distributed.as_completed(futures), time.monotonic() + self._interval
        del futures  # a merged one must be free to go
        try:
            for future in finishing:
                if future.status != "finished":
                    future.result()  # raises its error, or waits while a lost one is made again
                if (start := time.monotonic()) >= due:
                    self._merge(unmerged)
                    seconds = time.monotonic() - start
                    due = start + max(self._interval, seconds / _MERGING_SHARE)
                yield n_fits[future.key]
            self._merge(unmerged, all_of_them=True)
        finally:
            if self._client.status == "running":
                self._client.cancel([future for _, future in unmerged])

    def close(self) -> None:
        """Free the data on the workers, also while a traceback keeps this object alive."""
        if self._client.status == "running":
            self._client.cancel([self._pickled_jobs, *self._held.values()])

    def _tasks(self, index: int, stop: int) -> Iterator[_Task]:
        job, n_threads = self._jobs[index], sum(self._client.nthreads().values())
        first = min(self._merger.totals[at].n_replicates for at in itertools.chain(*job.positions))
        numbers, n_wanted = range(first, stop), max(_TASKS_PER_THREAD * n_threads, _LEAST_TASKS)
        n_shares = min(-(-n_wanted // max(len(numbers), 1)), len(job.estimators))
        step = max(min(-(-len(numbers) // n_wanted), _TASK_CELLS // max(job.count_cells(), 1)), 1)
        for start, share in itertools.product(range(0, len(numbers), step), range(n_shares)):
            yield _Task(index, share, n_shares, numbers[start : start + step])

    def _start(self, tasks: list[_Task]) -> list[Any]:
        """Dask would put few tasks all where their data are. So each thread is dealt its first two."""
        n_threads = self._client.nthreads()
        for worker in n_threads.keys() - self._held.keys():
            self._held[worker] = self._submit(
                _hold, self._pickled_jobs, workers=worker, allow_other_workers=True
            )
        turns = range(2 * max(n_threads.values(), default=0))
        first_workers = [
            worker for turn in turns for worker, n in n_threads.items() if turn < 2 * n
        ]
        dealt = [
            self._client.submit(
                _map, task, self._pickled_jobs, workers=worker, allow_other_workers=True, pure=False
            )
            for task, worker in zip(tasks, first_workers, strict=False)
        ]
        others = tasks[len(dealt) :]
        return [
            *dealt,
            *self._client.map(_map, others, pickled_jobs=self._pickled_jobs, pure=False),
        ]

    def _count_fits(self, task: _Task) -> int:
        job = self._jobs[task.job]
        return len(task.numbers) * len(job.sizes) * len(job.estimators[task.share :: task.n_shares])

    def _merge(
        self, unmerged: collections.deque[tuple[_Task, Any]], all_of_them: bool = False
    ) -> None:
        """Have a worker add the finished tasks at the head of the queue to the totals."""
        ready = list(
            itertools.takewhile(lambda each: all_of_them or each[1].status == "finished", unmerged)
        )
        if not ready:
            return
        jobs = (self._jobs[index] for index in {task.job for task, _ in ready})
        totals = {
            at: self._merger.totals[at] for job in jobs for at in itertools.chain(*job.positions)
        }
        pickled = cloudpickle.dumps((self._merger.collectors, totals))
        merged = self._submit(_merge, pickled, *(future for _, future in ready)).result()
        for position, each in merged.items():
            # Arrays arrive in Dask's own buffers, which may be read-only.
            vars(totals[position]).update(vars(copy.deepcopy(each)))
        for _ in ready:
            unmerged.popleft()

    def _submit(self, function: Any, *arguments: Any, **options: Any) -> Any:
        # Unlike scattered data, the arguments of a task outlive the worker that holds its result.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(function, *arguments, pure=False, priority=1, **options)
