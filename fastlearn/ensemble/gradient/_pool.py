"""Gradient boosting on a pool. Settings that differ only in `n_estimators` are cut from the longest.

The pool is read once. A replicate then writes out its own rows and boosts them as a plain fit does,
so every draw and every sum is the same, and no stage passes over the rest of the pool. Ranking those
rows anew costs about as much as a few of the trees.
"""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from fastlearn._data.seeds import as_seed
from fastlearn._parallel.threads import current_workers
from fastlearn.ensemble.gradient._booster import (
    Booster,
    Rows,
    Scored,
    first_scores,
    fit_first_model,
    hold_out,
)
from fastlearn.ensemble.gradient._joined import JoinedTrees
from fastlearn.ensemble.gradient._losses import likeliest
from fastlearn.replicates import Capabilities, Pool, Query, Replicate, SharedFit, group_settings
from fastlearn.replicates._capacity import of_stages
from fastlearn_kernels.arrays import Array, Floats


def prepare_gradient_boosting(settings: Sequence[Any], pool: Pool) -> list[SharedFit]:
    if pool.y.ndim > 1:
        return []
    shared_fits: list[SharedFit] = []
    others = set(settings[0].get_params(deep=False)) - {"categorical_features"}
    for alike in group_settings(settings, ignoring=others):
        # An initial estimator would see the pool's codes of the categories, not the replicate's.
        served = [at for at in alike if isinstance(settings[at].init, str | None)]
        if not served:
            continue
        read = _ReadPool(clone(settings[served[0]]), pool)
        for group in group_settings([settings[at] for at in served], ignoring=("n_estimators",)):
            positions = [served[at] for at in group]
            shared_fits.append(_Boosting([settings[at] for at in positions], positions, read))
    return shared_fits


CAPABILITIES = Capabilities(prepare_gradient_boosting, capacity=of_stages, tolerance=0)


class _ReadPool:
    def __init__(self, reader: Any, pool: Pool) -> None:
        self.reader, self.pool = reader, pool
        self.rows: Rows = reader._read(pool.X, pool.y, pool.sample_weight)
        self.queries = pool.read_queries(lambda each: reader._check_features(each, reset=False))
        self.outcomes = pool.encode(reader.classes_) if is_classifier(reader) else None


class _Boosting:
    block_size = 1

    def __init__(self, settings: list[Any], positions: list[int], read: _ReadPool) -> None:
        self.positions, self.read = positions, read
        self.lengths = [int(each.n_estimators) for each in settings]
        self.setting = copy.copy(read.reader).set_params(**settings[0].get_params(deep=False))
        self.setting._warn_of_criterion()

    def fit(self, replicates: Sequence[Replicate]) -> list["_Boosted"]:
        return [_Boosted(self, each) for each in replicates]


class _Boosted:
    def __init__(self, shared_fit: _Boosting, replicate: Replicate) -> None:
        setting, self._read = shared_fit.setting, shared_fit.read
        rows, self._outcomes = self._read.rows.take(replicate.rows()), self._read.outcomes
        if self._outcomes is not None:
            seen, codes = np.unique(rows.y, return_inverse=True)
            rows = rows._replace(y=codes.astype(np.float64))
            self._outcomes = self._outcomes[seen.astype(np.intp)]
        self._loss = setting._choose_loss(rows)
        seed = as_seed(copy.deepcopy(replicate.random_state(setting.random_state)))
        parts = hold_out(setting, rows, seed)
        self._first = fit_first_model(setting.init, self._loss, parts[0])
        scored = [Scored(each, first_scores(self._first, self._loss, each.X)) for each in parts]
        booster = Booster(setting, self._loss, scored, np.random.RandomState(seed))
        stages = [each.trees for each in booster.stages(range(max(shared_fit.lengths)))]
        self._lengths = [min(each, len(stages)) for each in shared_fit.lengths]
        self._n_leaves = np.cumsum([sum(tree.n_leaves for tree in each) for each in stages])
        self._trees = JoinedTrees([tree for each in stages for tree in each], setting.learning_rate)

    def sizes(self) -> list[float]:
        return [float(self._n_leaves[length - 1]) for length in self._lengths]

    def predict(self, query: Query) -> list[Array]:
        outcomes = self._outcomes
        return [
            each[0] if outcomes is None else outcomes[likeliest(each)]
            for each in self._scores(query)
        ]

    def predict_proba(self, query: Query) -> list[Floats]:
        assert self._outcomes is not None
        return [
            self._read.pool.align([self._loss.probabilities(each)], [self._outcomes])
            for each in self._scores(query)
        ]

    def decision_function(self, query: Query) -> list[Floats]:
        return [each[0] if len(each) == 1 else each.T for each in self._scores(query)]

    def _scores(self, query: Query) -> list[Floats]:
        X = query.of(self._read.queries)
        scores, kept, done = first_scores(self._first, self._loss, X), {}, 0
        for length in sorted(set(self._lengths)):
            self._trees.add(X, scores, range(done, length), current_workers())
            kept[length], done = scores.copy(), length
        return [kept[length] for length in self._lengths]
