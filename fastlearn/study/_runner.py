"""Run the replicates of one estimator, and deliver their predictions in order."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastlearn._processes import stream_in_processes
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
        for outcomes in (
            self._workers.stream(self._job, parts)
            if shared
            else stream_in_processes(self._job, parts, self._workers.n_threads)
        ):
            yield from outcomes
