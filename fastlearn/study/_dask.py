"""Run jobs on a Dask cluster."""

import collections
import math
import threading
import time
import uuid
from collections.abc import Generator, Sequence
from typing import Any

import distributed
import numpy as np

from fastlearn._blas import one_blas_thread
from fastlearn._processes import run_alone
from fastlearn._threads import Workers, blocks, serial
from fastlearn.study._job import Fresh, Job, Outcome, Prepared

# Long enough to hide the scheduler, and short enough to keep the workers level and lose little.
_TASK_SECONDS = 0.5
# Tasks in flight for each thread of the cluster.
_TASKS_AHEAD = 3
# Other libraries' estimators may draw from one global generator, so a process fits one at a time.
_ONE_AT_A_TIME = threading.Lock()


class _Resident(distributed.WorkerPlugin):
    """The study's data on a worker. The scheduler gives it to each once, also to one that joins late."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self.jobs = jobs

    def setup(self, worker: Any) -> None:
        self._lock, self._n_threads = threading.Lock(), worker.state.nthreads
        self._prepared: dict[int, Prepared | Fresh] = {}

    def prepared(self, index: int) -> Prepared | Fresh:
        with self._lock:
            if index not in self._prepared:
                self._prepared.clear()
                with Workers(self._n_threads) as workers:
                    self._prepared[index] = self.jobs[index].prepare(workers)
            return self._prepared[index]


def _run_block(name: str, index: int, block: slice) -> tuple[list[Outcome], float, int]:
    """Return the outcomes, the seconds that a replicate took, and the block size that suits the job."""
    task = distributed.get_worker().plugins[name].prepared(index)

    def run(block: slice) -> tuple[list[Outcome], float, int]:
        start, parts = time.perf_counter(), blocks(block.stop, task.block_size, block.start)
        outcomes = [_compact(outcome) for part in parts for outcome in task(part)]
        return outcomes, (time.perf_counter() - start) / (block.stop - block.start), task.block_size

    if not task.refitted:
        with serial(), one_blas_thread():
            return run(block)
    with _ONE_AT_A_TIME:
        return run_alone(run, block)


def _compact(outcome: Outcome) -> Outcome:
    """Labels travel in as few bytes as they need."""
    labels = outcome.predictions
    if labels.dtype.kind not in "iu":
        return outcome
    return outcome._replace(predictions=labels.astype(np.min_scalar_type(labels.max(initial=0))))


class Cluster:
    """Lends a client's workers to some jobs, for one `with` block."""

    def __init__(self, client: Any, jobs: Sequence[Job]) -> None:
        self._client, self._jobs, self._name = client, jobs, f"fastlearn-{uuid.uuid4().hex}"
        self._running: collections.deque[Any] = collections.deque()

    def __enter__(self) -> "Cluster":
        self._client.register_plugin(_Resident(self._jobs), name=self._name)
        return self

    def __exit__(self, *_: object) -> None:
        if self._client.status == "running":
            self._client.cancel(list(self._running))
            self._client.unregister_worker_plugin(self._name)

    def run(self, index: int, first: int, stop: int) -> Generator[list[Outcome], None, None]:
        """Yield the outcomes of a job's replicates in order."""
        size, running, counted = 1, self._running, -math.inf
        while first < stop or running:
            if time.monotonic() - counted > _TASK_SECONDS * 10:  # workers come and go
                n_threads, counted = max(sum(self._client.nthreads().values()), 1), time.monotonic()
            while first < stop and len(running) < _TASKS_AHEAD * n_threads:
                block = slice(first, first + min(size, -(-(stop - first) // n_threads)))
                running.append(
                    self._client.submit(_run_block, self._name, index, block, pure=False)
                )
                first = block.stop
            outcomes, seconds, block_size = running[0].result()
            running.popleft()
            size = max(int(_TASK_SECONDS / (seconds * block_size)), 1) * block_size
            yield outcomes
