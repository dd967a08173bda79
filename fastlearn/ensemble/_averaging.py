"""Forests and bagging on a pool. Settings that differ only in size are cut from the largest."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fastlearn._random import as_seed
from fastlearn._replicates import Model, Pool, Replicate, Rows
from fastlearn._threads import stop_if_abandoned
from fastlearn.ensemble._bags import Repeats, member_seed
from fastlearn.ensemble._members import Members
from fastlearn_kernels.arrays import Array, Floats

# Given a replicate's rows: the function from a member's seed to its own replicate.
Dealer = Callable[[Repeats], Callable[[int], Replicate]]


class Averages:
    """A `Family` of ensembles that average their members' numbers, probabilities or votes."""

    block_size = 1

    def __init__(
        self,
        settings: Sequence[Any],
        positions: list[int],
        pool: Pool,
        members: Members,
        dealer: Dealer,
        *,
        by_vote: bool = False,
    ) -> None:
        self.positions, self._members, self._dealer = positions, members, dealer
        self._random_state = settings[0].random_state
        self.sizes, self.by_vote = [int(each.n_estimators) for each in settings], by_vote
        classes = members.pool.classes
        self.pool, self.outcomes = pool, None if classes is None else pool.encode(classes)

    def fit(self, replicates: Sequence[Replicate]) -> list["Averaged"]:
        return [self._fit(each) for each in replicates]

    def _fit(self, replicate: Replicate) -> "Averaged":
        seed = as_seed(copy.deepcopy(replicate.random_state(self._random_state)))
        deal = self._dealer(Repeats(replicate.counts))
        seeds = (member_seed(seed, index) for index in range(max(self.sizes)))
        return Averaged(self, [self._members.fit(deal(each)) for each in seeds])


class Averaged:
    def __init__(self, family: Averages, models: Sequence[Model]) -> None:
        self._family, self._models = family, models

    def sizes(self) -> list[float]:
        totals = np.cumsum([model.sizes()[0] for model in self._models])
        return [float(totals[size - 1]) for size in self._family.sizes]

    def predict(self, rows: Rows) -> list[Array]:
        outcomes, means = self._family.outcomes, self._means(rows)
        return means if outcomes is None else [outcomes[each.argmax(axis=-1)] for each in means]

    def predict_proba(self, rows: Rows) -> list[Floats]:
        return [self._family.pool.widen(each, self._family.outcomes) for each in self._means(rows)]

    def _means(self, rows: Rows) -> list[Floats]:
        family, means = self._family, {}
        total: Any = 0.0
        for size, model in enumerate(self._models, start=1):
            stop_if_abandoned()
            total += answer_of(model, rows, family.outcomes, family.by_vote)
            if size in family.sizes:
                means[size] = total / size
        return [means[size] for size in family.sizes]


def answer_of(model: Model, rows: Rows, classes: Array | None, by_vote: bool) -> Floats:
    """Return what a member adds to the mean."""
    if classes is not None and not by_vote:
        return model.predict_proba(rows)[0]
    predictions = model.predict(rows)[0]
    return predictions if classes is None else votes_of(predictions, len(classes))


def votes_of(codes: Array, n_classes: int) -> Floats:
    votes: Floats = (codes[..., None] == np.arange(n_classes)).astype(np.float64)
    return votes
