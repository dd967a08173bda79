"""mlxtend's draws, and its way of refitting, as a design on the study's engine."""

import collections
import copy
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from fastlearn._compat.scikit_learn import take_rows
from fastlearn._data.seeds import as_seed, stream_key
from fastlearn._parallel.threads import Workers
from fastlearn.replicates import Pool, Replicate
from fastlearn.replicates._capabilities import shares_work
from fastlearn.replicates._degenerate import Fallback
from fastlearn.replicates._refit import Refitted, is_pairwise
from fastlearn.study.design._resampling import Draw
from fastlearn.study.engine._collectors import Collector, Costs
from fastlearn.study.engine._jobs import PoolJob, PoolMapper
from fastlearn.study.engine._local import LocalExecutor
from fastlearn.study.engine._merging import Merger, Totals
from fastlearn_kernels.arrays import Ints

_KERAS_MODELS = ("Sequential", "Functional")
# Small samples are drawn several at a time, which gives the same numbers.
_ROWS_PER_CALL = 2**12


def run_rounds(
    estimator: Any,
    pool: Pool,
    terms: Collector,
    n_rounds: int,
    random_seed: Any,
    fit_params: dict[str, Any],
) -> Totals:
    may_share = shares_work(estimator) and not fit_params
    collectors, draws = [terms, Costs()], _Draws(len(pool.y), random_seed)
    merger = Merger(collectors, {0: Totals.start(collectors)})
    job = _Rounds(
        estimators=[clone(estimator) if may_share else estimator],
        sizes=[None],
        positions=[[0]],
        names=[[""]],
        collectors=collectors,
        pool=pool,
        draw=draws.draw,
    )
    n_jobs = getattr(estimator, "n_jobs", None) if may_share else 1
    with Workers(n_jobs):
        prepared = job.prepare() if may_share else []
    if prepared and not prepared[0].refits:
        executor = LocalExecutor([job], merger, n_jobs, prepared={0: prepared})
        collections.deque(executor.run(n_rounds), maxlen=0)
    else:
        # Each round goes on from the one before, and keeps the estimator's own threads.
        one_copy = _OneCopy(estimator, pool, draws, fit_params)
        mapper = PoolMapper(job, pool, Fallback(pool), one_copy, [0], tries_one_class=True)
        for number in range(n_rounds):
            merger.add(mapper.map(0, range(number, number + 1)))
    return merger.totals[0]


@dataclass(frozen=True, kw_only=True)
class _Rounds(PoolJob):
    def locate(self, names: list[str], number: int | None) -> str:
        when = "the preparation" if number is None else f"round {number}"
        return f"This happened in {when} of bias_variance_decomp."


class _Draws:
    """Bootstrap samples from one `RandomState`, which gives them only in order. Each is asked for once."""

    def __init__(self, n_rows: int, random_seed: Any) -> None:
        self._n_rows, self._rng = n_rows, np.random.RandomState(random_seed)
        # From a generator of its own, since the first must give the draws and nothing else.
        self._seed = as_seed(np.random.RandomState(random_seed))
        self._lock, self._n_drawn, self._unclaimed = threading.Lock(), 0, dict[int, Ints]()
        self.latest_rows: Ints

    def draw(self, number: int, _size: int | None) -> Draw:
        with self._lock:
            while self._n_drawn <= number:
                shape = max(_ROWS_PER_CALL // self._n_rows, 1), self._n_rows
                self._unclaimed |= enumerate(self._rng.randint(0, shape[1], shape), self._n_drawn)
                self._n_drawn += shape[0]
            self.latest_rows = rows = self._unclaimed.pop(number)
        counts = np.bincount(rows, minlength=self._n_rows).astype(np.uint32)
        return Draw(number, Replicate(counts, int(stream_key(self._seed, "round", number))), None)


class _OneCopy:
    """A `SharedFit` that fits one copy again and again, on the rows in the order drawn.

    That is mlxtend's way, and it shows: a `RandomState` or a warm start carries over between rounds.
    """

    positions, block_size = (0,), 1

    def __init__(
        self, estimator: Any, pool: Pool, draws: _Draws, fit_params: dict[str, Any]
    ) -> None:
        self._original, self._copy = estimator, copy.deepcopy(estimator)
        self._pool, self._draws, self._fit_params = pool, draws, fit_params

    def fit(self, replicates: Sequence[Replicate]) -> list[Refitted]:
        # Their `fit` would go on from the last round's weights.
        is_keras = type(self._original).__name__ in _KERAS_MODELS
        model, rows = (
            copy.deepcopy(self._original) if is_keras else self._copy,
            self._draws.latest_rows,
        )
        X = take_rows(self._pool.X, rows)
        X = take_rows(X, rows, axis=1) if is_pairwise(model) else X
        model.fit(X, self._pool.y[rows], **self._fit_params)
        return [Refitted(model, self._pool, rows)]
