"""Naive Bayes in a study: the pool is read once, and each replicate is one more weighing of it."""

import copy
from collections.abc import Sequence
from typing import Any

from sklearn.base import clone

from fastlearn._replicates import Family, Pool, Replicate, Rows, group_settings
from fastlearn._threads import Workers
from fastlearn._validation import check_labels, check_weights
from fastlearn.naive_bayes._base import NaiveBayes
from fastlearn.preprocessing._frequencies import Weighing
from fastlearn_kernels.arrays import Array, Floats, readonly

# The weighings of one block of replicates hold at most this many rows in all.
_BLOCK_ROWS = 2**22


def prepare_sums(settings: Sequence[NaiveBayes], pool: Pool, workers: Workers) -> list[Family]:
    """Share the sums among settings that differ only in smoothing and priors."""
    if pool.y.ndim != 1:
        return []  # refitting explains that there can be only one output
    return [
        _SharedSums([settings[at] for at in positions], positions, pool, workers)
        for positions in group_settings(settings, ignoring=(*settings[0]._SMOOTHING, "n_jobs"))
    ]


class _SharedSums:
    """The `Family`. Its models keep the pool's classes, and never predict one that they lack."""

    fits_one_class = True

    def __init__(
        self, settings: Sequence[NaiveBayes], positions: list[int], pool: Pool, workers: Workers
    ) -> None:
        self.positions, self.pool = positions, pool
        reader = clone(settings[0])
        X = readonly(reader._read_rows(pool.X, reset=True))
        reader.classes_, labels = check_labels(reader, pool.y, len(X))
        self.outcomes = pool.encode(reader.classes_)
        self.queries = [
            X if each is pool.X else readonly(reader._read_rows(each, reset=False))
            for each in pool.queries
        ]
        self.block_size = max(min(reader._WEIGHINGS_PER_PASS, _BLOCK_ROWS // len(X)), 1)
        self._weights = check_weights(pool.sample_weight, X)
        self._summarise = reader._summariser(X, labels, workers, is_first=True)
        # Estimators that know the pool's features and classes, and lack only the sums.
        self._blanks = [copy.copy(reader).set_params(**each.get_params()) for each in settings]

    def fit(self, replicates: Sequence[Replicate]) -> list["_Fitted"]:
        if not replicates:
            return []
        weighings = [Weighing.of_replicate(each, self._weights) for each in replicates]
        return [self._finish(sums) for sums in self._summarise(weighings, Workers(1))]

    def estimator(self, model: "_Fitted") -> NaiveBayes:
        return model.estimators[0]

    def _finish(self, sums: Any) -> "_Fitted":
        estimators = [copy.copy(blank) for blank in self._blanks]
        for estimator in estimators:
            estimator._absorb(sums, is_first=True)
        return _Fitted(self, estimators)


class _Fitted:
    def __init__(self, family: _SharedSums, estimators: Sequence[NaiveBayes]) -> None:
        self._family, self.estimators = family, estimators
        self._scorers = [each._scorer() for each in estimators]

    def sizes(self) -> list[float]:
        return [each._size() for each in self.estimators]

    def predict(self, rows: Rows) -> list[Array]:
        X, outcomes = rows.of(self._family.queries), self._family.outcomes
        return [outcomes[scorer.winners(X, 1)] for scorer in self._scorers]

    def predict_proba(self, rows: Rows) -> list[Floats]:
        family, X = self._family, rows.of(self._family.queries)
        return [
            family.pool.spread([scorer.shares(X, 1)], [family.outcomes]) for scorer in self._scorers
        ]
