"""Run the replicates of one estimator, and deliver their predictions in order."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits

from fastlearn._refit import Refit
from fastlearn._replicates import Family, Replicate, Rows, prepare_pool
from fastlearn._threads import Workers, blocks
from fastlearn.study._samplers import Bootstrap
from fastlearn.study._split import Split
from fastlearn_kernels.arrays import Array, Floats

# Refits that would take less than this in all are over before worker processes have started.
_PROCESS_SECONDS = 4.0
# Nearly every replicate shows two classes among this many rows.
_GLANCE_ROWS = 256


class Outcome(NamedTuple):
    predictions: Array  # positions among the classes, or numbers
    is_degenerate: bool


@dataclass(frozen=True)
class _Job:
    """Everything that a thread or process needs to run a block of replicates."""

    prepared: Family
    sampler: Bootstrap
    labels: Array | None
    weights: Floats | None
    test_shape: tuple[int, ...]
    name: str

    def __call__(self, block: slice) -> list[Outcome]:
        try:
            replicates = [self.sampler.draw(index) for index in range(block.start, block.stop)]
            only_classes = [self._only_class(each) for each in replicates]
            sound = [
                each for each, only in zip(replicates, only_classes, strict=True) if only is None
            ]
            fitted = (model.predict(Rows()) for model in self.prepared.fit(sound))
            return [
                Outcome(self._checked(next(fitted)[0]), False)
                if only is None
                else Outcome(np.broadcast_to(only, self.test_shape), True)
                for only in only_classes
            ]
        except Exception as error:
            last = block.stop - 1
            which = (
                f"replicate {last}" if block.start == last else f"replicates {block.start}-{last}"
            )
            error.add_note(f"This happened in {which} of the study of {self.name}.")
            raise

    def _only_class(self, replicate: Replicate) -> Array | None:
        """Return the class of a replicate that has just one. Many learners refuse to fit that."""
        if self.labels is None:
            return None
        for rows in (slice(_GLANCE_ROWS), slice(None)):
            present = replicate.counts[rows] > 0
            if self.weights is not None:
                present &= self.weights[rows] > 0
            labels = self.labels[rows][present]
            if (labels != labels[:1]).any():
                return None
        return np.asarray(labels[0]) if len(labels) else None

    def _checked(self, predictions: Array) -> Array:
        if self.labels is None and not np.isfinite(predictions).all():
            raise ValueError("The estimator predicted NaN or infinity.")
        return predictions


class Runner:
    """Prepares the pool for an estimator, then yields an `Outcome` per replicate."""

    def __init__(self, estimator: Any, split: Split, sampler: Bootstrap, workers: Workers) -> None:
        pool = split.pool
        shared = prepare_pool([estimator], pool, workers)
        self.path = "shared" if shared else "refit"
        self._workers = workers
        self._job = _Job(
            prepared=shared[0] if shared else Refit(estimator, 0, pool),
            sampler=sampler,
            labels=None if pool.classes is None else split.pool_truth,
            weights=pool.sample_weight,
            test_shape=split.test_truth.shape,
            name=repr(estimator),
        )

    def run(self, n_replicates: int) -> Iterator[Outcome]:
        parts = blocks(n_replicates, self._job.prepared.block_size)
        shared = self.path == "shared"
        for outcomes in self._workers.stream(self._job, parts) if shared else self._refit(parts):
            yield from outcomes

    def _refit(self, parts: list[slice]) -> Iterator[list[Outcome]]:
        # Other libraries' estimators may hold the GIL, or draw from one global generator, as
        # libsvm and liblinear do. Only processes make them both parallel and repeatable.
        n_processes = self._workers.n_threads
        with threadpool_limits(1):
            for n_done, part in enumerate(parts, start=1):
                start = time.perf_counter()
                outcomes = self._job(part)
                seconds_left = (time.perf_counter() - start) * (len(parts) - n_done)
                yield outcomes
                # The first fit may include imports and compilation.
                if n_processes > 1 and n_done > 1 and seconds_left > _PROCESS_SECONDS:
                    break
        if n_done < len(parts):
            parallel = Parallel(n_processes, backend="loky", return_as="generator")
            yield from parallel(delayed(_run_alone)(self._job, part) for part in parts[n_done:])


def _run_alone(job: _Job, block: slice) -> list[Outcome]:
    with threadpool_limits(1):
        return job(block)
