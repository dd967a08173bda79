"""The job that makes the extra fits: a few settings on one training set, or on bootstraps of it."""

import copy
import itertools
import textwrap
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import sklearn
from sklearn.pipeline import Pipeline

from fastlearn._compat.scikit_learn import take_rows
from fastlearn._data.seeds import numbers_of, stream_key
from fastlearn._parallel.processes import on_one_thread
from fastlearn.replicates import Pool, Replicate, SharedFit, prepare_pool
from fastlearn.replicates._capabilities import shares_work
from fastlearn.replicates._refit import Refit, copy_rows, is_pairwise, single_threaded
from fastlearn.study.design._resampling import Draw
from fastlearn.study.engine._collectors import FittedReplicate, Fitter
from fastlearn.study.engine._jobs import Job, Mapper
from fastlearn.study.engine._merging import PartialSums
from fastlearn_kernels.arrays import Ints


class Batch(NamedTuple):
    """Settings that are prepared together. Each is fitted on the training set.

    The first is also fitted on some bootstraps of it, whose *slots* follow those of the settings.
    """

    changes: Sequence[dict[str, Any]]  # to the estimator's parameters
    shares_fits: bool
    n_alone: int  # of the settings that share no fit, only those among the first so many are fitted
    n_bootstraps: int = 0

    @property
    def n_slots(self) -> int:
        return len(self.changes) + self.n_bootstraps


@dataclass(frozen=True, kw_only=True)
class TrialJob(Job):
    """Its "settings" are the batches' slots, each of which has one replicate.

    No error leaves it, since advice must not cost anyone their study.
    """

    sample: Callable[[], tuple[Pool, Replicate]]
    tested: Ints
    batches: Sequence[Batch]
    n_cells: int

    def count_cells(self) -> int:
        return self.n_cells

    def prepare(self) -> Sequence[Mapper]:
        cause = ""
        try:
            with sklearn.config_context(**self.config):
                trials: list[Any] = list(self._trials())
        except CancelledError:
            raise
        except Exception as error:
            trials, cause = [], _describe(error)
        served = {at for each in trials for at in each.settings}
        left = [at for at in range(len(self.estimators)) if at not in served]
        return [*trials, _LeftOut(self, left, cause)] if left else trials

    def _trials(self) -> Iterator["_Trial"]:
        pool, replicate = self.sample()
        estimator = single_threaded(self.estimators[0])
        pool = _training_set(pool, replicate, self.tested, is_pairwise(estimator))
        pool, estimator, prefix = _transformed(pool, estimator, replicate)
        whole = Replicate(np.ones(len(pool.y), np.uint32), replicate.seed, prefix=prefix)
        # Another library's `fit` may not be safe on threads.
        parts = estimator, *estimator.get_params().values()
        is_foreign = any(hasattr(each, "fit") and not shares_work(each) for each in parts)
        starts = itertools.accumulate((each.n_slots for each in self.batches), initial=0)
        for batch, start in zip(self.batches, starts, strict=False):
            settings = [
                copy.deepcopy(estimator).set_params(
                    **{name.removeprefix(prefix): value for name, value in each.items()}
                )
                for each in batch.changes
            ]
            shared_fits = prepare_pool(settings, pool) if batch.shares_fits else []
            served = {at for each in shared_fits for at in each.positions}
            alone = (at for at in range(len(settings))[: batch.n_alone] if at not in served)
            for fit in [*shared_fits, *(Refit(settings[at], at, pool) for at in alone)]:
                slots = {place: start + at for place, at in enumerate(fit.positions)}
                yield _Trial(self, fit, pool, whole, slots, is_foreign)
                for bag in range(batch.n_bootstraps * (0 in fit.positions)):
                    slots = {list(fit.positions).index(0): start + len(settings) + bag}
                    yield _Trial(self, fit, pool, _bootstrap(whole, bag), slots, is_foreign)


def _training_set(pool: Pool, replicate: Replicate, tested: Ints, pairwise: bool) -> Pool:
    """Return a pool of only the replicate's rows, whose preparation costs no more than they do."""
    X, y, weights, queries = (
        pool.X,
        pool.y,
        pool.sample_weight,
        take_rows(pool.queries["test"], tested),
    )
    if (replicate.counts != 1).any():
        rows = replicate.rows()
        X, y, weights = take_rows(X, rows), y[rows], None if weights is None else weights[rows]
        if pairwise:
            X, queries = (take_rows(each, rows, axis=1) for each in (X, queries))
    return pool._replace(X=X, y=y, sample_weight=weights, queries={"test": queries}, train_share=1)


def _transformed(pool: Pool, estimator: Any, replicate: Replicate) -> tuple[Pool, Any, str]:
    """Fit a Pipeline's transformers once. Return what they give, its last step and that step's prefix."""
    prefix = ""
    while type(estimator) is Pipeline:
        if len(estimator) > 1:
            front = replicate._replace(prefix=prefix).seeded(estimator[:-1])
            with on_one_thread():
                X = front.fit_transform(copy_rows(pool.X), pool.y)
                # The Pipeline's own `transform` would take a last step without state for unfitted.
                queries = pool.queries["test"]
                for _, step in front.steps:
                    queries = queries if step in (None, "passthrough") else step.transform(queries)
            pool = pool._replace(X=X, queries={"test": queries})
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return pool, estimator, prefix


def _bootstrap(whole: Replicate, number: int) -> Replicate:
    n_rows, key = len(whole.counts), stream_key(whole.seed, "bagging", number)
    rows = (numbers_of(key, n_rows) % np.uint64(n_rows)).astype(np.int64)
    return whole._replace(
        counts=np.bincount(rows, minlength=n_rows).astype(np.uint32), seed=int(key)
    )


def _describe(error: Exception) -> str:
    return textwrap.shorten(f"{type(error).__name__}: {error}", 160)


@dataclass
class _LeftOut:
    """The `Mapper` of slots that get no fit."""

    job: Job
    settings: Sequence[int]
    cause: str
    block_size: int = 1
    refits: bool = False

    def map(self, size_index: int, numbers: range) -> list[PartialSums]:
        return [
            PartialSums(self.job.positions[at][0], 0, "", (), self.cause) for at in self.settings
        ]


class _Trial:
    """The `Mapper` of one fit. `slots` has the slot of each of the fit's settings that is wanted."""

    block_size = 1

    def __init__(
        self,
        job: Job,
        fit: SharedFit,
        pool: Pool,
        replicate: Replicate,
        slots: dict[int, int],
        refits: bool,
    ) -> None:
        self._job, self._fit, self._pool, self._slots = job, fit, pool, slots
        self._draw, self.refits = Draw(0, replicate, None), refits
        self.settings: Sequence[int] = list(slots.values())

    def map(self, size_index: int, numbers: range) -> list[PartialSums]:
        job, fit = self._job, self._fit
        fitter = Fitter(fit.positions, lambda draw: fit.fit([draw.replicate])[0], self.refits)
        try:
            fitted = FittedReplicate(fitter.fit(self._draw), self._pool, self._draw, fitter, 0)
            parts = list(zip(*(each.collect(fitted) for each in job.collectors), strict=True))
        except CancelledError:
            raise
        except Exception as error:
            return _LeftOut(job, self.settings, _describe(error)).map(size_index, numbers)
        return [
            PartialSums(job.positions[slot][0], 0, "", parts[place])
            for place, slot in self._slots.items()
        ]
