"""Naive Bayes in a study: the pool is read once, and each replicate is one more weighing of it."""

import copy
from collections.abc import Sequence
from typing import Any

from sklearn.base import clone

from fastlearn._data.validation import check_labels, check_weights
from fastlearn._parallel.threads import Workers, current_workers
from fastlearn.naive_bayes._base import NaiveBayes
from fastlearn.preprocessing._frequencies import Weighing
from fastlearn.replicates import (
    Capabilities,
    NotCoveredError,
    Pool,
    Query,
    Replicate,
    Rescaler,
    SharedFit,
    group_settings,
)
from fastlearn_kernels.arrays import Array, Floats, readonly

# The weighings of one block of replicates hold at most this many rows in all.
_BLOCK_ROWS = 2**22


def prepare_sums(
    settings: Sequence[NaiveBayes], pool: Pool, rescaler: Rescaler | None = None
) -> list[SharedFit]:
    """Share the sums among settings that differ only in smoothing and priors."""
    if pool.y.ndim != 1:
        return []  # refitting explains that there can be only one output
    if rescaler is not None and (
        rescaler.moves_gaps
        or rescaler.noise > CAPABILITIES.tolerance / 10
        or not all(each._follows_rescaling() for each in settings)
    ):
        return []
    return [
        _SharedSums([settings[at] for at in positions], positions, pool, rescaler)
        for positions in group_settings(settings, ignoring=(*settings[0]._SMOOTHING, "n_jobs"))
    ]


CAPABILITIES = Capabilities(
    prepare_sums,
    prepare_rescaled=prepare_sums,
    serves_ensembles=True,
    gives_estimators=True,
    fits_one_class=True,
    fits_in_one_pass=True,
)


class _SharedSums:
    """The `SharedFit`. Its models keep the pool's classes, and never predict one that they lack."""

    def __init__(
        self,
        settings: Sequence[NaiveBayes],
        positions: list[int],
        pool: Pool,
        rescaler: Rescaler | None,
    ) -> None:
        self.positions, self.pool, self._rescaler = positions, pool, rescaler
        reader = clone(settings[0])
        X = readonly(reader._read_rows(pool.X, reset=True))
        reader.classes_, labels = check_labels(reader, pool.y, len(X))
        self.outcomes = pool.encode(reader.classes_)
        self.queries = pool.read_queries(
            lambda each: X if each is pool.X else readonly(reader._read_rows(each, reset=False))
        )
        self.block_size = max(min(reader._WEIGHINGS_PER_PASS, _BLOCK_ROWS // len(X)), 1)
        self._weights = check_weights(pool.sample_weight, X)
        self._summarise = reader._summariser(X, labels, current_workers(), is_first=True)
        # Estimators that know the pool's features and classes, and lack only the sums.
        self._blanks = [copy.copy(reader).set_params(**each.get_params()) for each in settings]

    def fit(self, replicates: Sequence[Replicate]) -> list["_Fitted"]:
        if not replicates:
            return []
        weighings = [Weighing.of_replicate(each, self._weights) for each in replicates]
        return list(map(self._finish, self._summarise(weighings, Workers(1)), replicates))

    def estimator(self, model: "_Fitted") -> NaiveBayes:
        return model.estimators[0]

    def _finish(self, sums: Any, replicate: Replicate) -> "_Fitted":
        estimators = [copy.copy(blank) for blank in self._blanks]
        if self._rescaler is None:
            for estimator in estimators:
                estimator._absorb(sums, is_first=True)
            return _Fitted(self, estimators)
        pooled = sums[0].pooled()
        moments = (pooled.means, pooled.variances) if self._weights is None else None
        rescaling = self._rescaler.fit(replicate.counts, moments=moments)
        if rescaling.moves.any():
            raise NotCoveredError("it fills the gaps with other values than the pool")
        for estimator in estimators:
            estimator._absorb(sums, is_first=True, factors=rescaling.factors)
            estimator.n_features_in_ = len(rescaling.kept)  # which only its size reads
        return _Fitted(self, estimators)


class _Fitted:
    def __init__(self, shared_fit: _SharedSums, estimators: Sequence[NaiveBayes]) -> None:
        self._shared_fit, self.estimators = shared_fit, estimators
        self._scorers = [each._scorer() for each in estimators]

    def sizes(self) -> list[float]:
        return [each._size() for each in self.estimators]

    def predict(self, query: Query) -> list[Array]:
        X, outcomes = query.of(self._shared_fit.queries), self._shared_fit.outcomes
        return [outcomes[scorer.winners(X, 1)] for scorer in self._scorers]

    def predict_proba(self, query: Query) -> list[Floats]:
        shared_fit, X = self._shared_fit, query.of(self._shared_fit.queries)
        return [
            shared_fit.pool.align([scorer.shares(X, 1)], [shared_fit.outcomes])
            for scorer in self._scorers
        ]
