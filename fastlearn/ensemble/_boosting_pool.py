"""AdaBoost on a pool. Settings that differ only in their number of rounds are cut from the longest."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from fastlearn._data.seeds import as_seed
from fastlearn.ensemble._bags import Repeats
from fastlearn.ensemble._boosting import Booster, probabilities_of, staged_votes, weighted_median
from fastlearn.ensemble._members import (
    Members,
    align_alike,
    unseeded,
    with_checked_rows,
    with_own_classes,
)
from fastlearn.replicates import Capabilities, Pool, Query, Replicate, SharedFit, group_settings
from fastlearn.replicates._capabilities import capabilities_of
from fastlearn.replicates._capacity import of_stages
from fastlearn_kernels.arrays import Array, Floats


def prepare_boosting(settings: Sequence[Any], pool: Pool) -> list[SharedFit]:
    shared_fits: list[SharedFit] = []
    for positions in group_settings(settings, ignoring=("n_estimators",)):
        setting = clone(settings[positions[0]])
        base = unseeded(setting._get_estimator())
        # Each round would blow up the differences that such a learner's law allows.
        if pool.y.ndim > 1 or capabilities_of(base).tolerance > 0:
            continue
        inner = with_checked_rows(setting, base, with_own_classes(setting, pool))
        members = Members.sharing(base, inner._replace(queries={**inner.queries, "train": inner.X}))
        if members.is_shared:
            shared_fits.append(
                _Boosting([settings[at] for at in positions], positions, pool, members)
            )
    return shared_fits


CAPABILITIES = Capabilities(prepare_boosting, capacity=of_stages)


class _Boosting:
    block_size = 1

    def __init__(
        self, settings: list[Any], positions: list[int], pool: Pool, members: Members
    ) -> None:
        self.positions, self.pool, self.random_state = positions, pool, settings[0].random_state
        self.sizes = [int(each.n_estimators) for each in settings]
        self.booster = Booster(settings[0], members, pool.sample_weight)
        classes = members.pool.classes
        self.outcomes = None if classes is None else pool.encode(classes)
        self.labels = None if classes is None else members.pool.encode(pool.y)

    def fit(self, replicates: Sequence[Replicate]) -> list["_Boosted"]:
        return [_Boosted(self, each) for each in replicates]


class _Boosted:
    def __init__(self, shared_fit: _Boosting, replicate: Replicate) -> None:
        seed = as_seed(copy.deepcopy(replicate.random_state(shared_fit.random_state)))
        rounds = shared_fit.booster.rounds(Repeats(replicate.counts), seed, max(shared_fit.sizes))
        self._models, self._weights = zip(
            *((each.model, each.weight) for each in rounds), strict=True
        )
        self._shared_fit, self._counts = shared_fit, replicate.counts
        self._lengths = [min(size, len(self._models)) for size in shared_fit.sizes]

    def sizes(self) -> list[float]:
        totals = np.cumsum([model.sizes()[0] for model in self._models])
        return [float(totals[length - 1]) for length in self._lengths]

    def predict(self, query: Query) -> list[Array]:
        outcomes = self._shared_fit.outcomes
        if outcomes is not None:
            return [outcomes[votes.argmax(axis=1)] for votes in self._votes(query, len(outcomes))]
        predictions = np.column_stack([model.predict(query)[0] for model in self._models])
        weights = np.array(self._weights)
        return [weighted_median(predictions[:, :length], weights) for length in self._lengths]

    def predict_proba(self, query: Query) -> list[Floats]:
        shared_fit = self._shared_fit
        assert shared_fit.outcomes is not None
        assert shared_fit.labels is not None
        seen = np.unique(shared_fit.labels[self._counts > 0])
        return [
            align_alike(
                shared_fit.pool, probabilities_of(votes[:, seen]), shared_fit.outcomes[seen]
            )
            for votes in self._votes(query, len(shared_fit.outcomes))
        ]

    def _votes(self, query: Query, n_classes: int) -> list[Floats]:
        codes = (model.predict(query)[0] for model in self._models)
        stages = enumerate(staged_votes(codes, self._weights, n_classes), start=1)
        kept = {length: votes.copy() for length, votes in stages if length in self._lengths}
        return [kept[length] for length in self._lengths]
