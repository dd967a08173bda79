"""Forests and bagging on a pool. Settings that differ only in size are cut from the largest."""

import collections
import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from fastlearn._data.seeds import as_seed
from fastlearn._parallel.threads import current_workers
from fastlearn.ensemble._bags import Repeats, member_seed
from fastlearn.ensemble._members import Members, align_alike
from fastlearn.replicates import FittedModel, Pool, Query, Replicate
from fastlearn_kernels.arrays import Array, Floats

# Given a replicate's rows: the function from a member's seed to its own replicate.
BagSampler = Callable[[Repeats], Callable[[int], Replicate]]


class Averages:
    """A `SharedFit` of ensembles that average their members' numbers, probabilities or votes."""

    block_size = 1

    def __init__(
        self,
        settings: Sequence[Any],
        positions: list[int],
        pool: Pool,
        members: Members,
        bag_sampler: BagSampler,
        *,
        by_vote: bool = False,
    ) -> None:
        self.positions, self._members, self._bag_sampler = positions, members, bag_sampler
        self._random_state = settings[0].random_state
        self.sizes, self.by_vote = [int(each.n_estimators) for each in settings], by_vote
        self.has_importances = hasattr(type(settings[0]), "feature_importances_")
        classes = members.pool.classes
        self.pool, self.outcomes = pool, None if classes is None else pool.encode(classes)

    def fit(self, replicates: Sequence[Replicate]) -> list["Averaged"]:
        return [self._fit(each) for each in replicates]

    def _fit(self, replicate: Replicate) -> "Averaged":
        seed = as_seed(copy.deepcopy(replicate.random_state(self._random_state)))
        draw_bag = self._bag_sampler(Repeats(replicate.counts))
        seeds = (member_seed(seed, index) for index in range(max(self.sizes)))
        members = current_workers().map(lambda each: self._members.fit(draw_bag(each)), seeds)
        return Averaged(self, members)


class Averaged:
    def __init__(self, shared_fit: Averages, models: Sequence[FittedModel]) -> None:
        self._shared_fit, self._models = shared_fit, models
        self._averaged: tuple[Query, list[Floats]] | None = None  # by the last whole pass

    def sizes(self) -> list[float]:
        totals = np.cumsum([model.sizes()[0] for model in self._models])
        return [float(totals[size - 1]) for size in self._shared_fit.sizes]

    def predict(self, query: Query) -> list[Array]:
        outcomes, means = self._shared_fit.outcomes, self._means(query)
        return means if outcomes is None else [outcomes[each.argmax(axis=-1)] for each in means]

    def predict_proba(self, query: Query) -> list[Floats]:
        return [
            align_alike(self._shared_fit.pool, each, self._shared_fit.outcomes)
            for each in self._means(query)
        ]

    def predict_members(self, query: Query, probabilities: bool) -> Iterator[Array]:
        pool, outcomes = self._shared_fit.pool, self._shared_fit.outcomes
        for answer in self._answers(query):
            if outcomes is None:
                yield answer
            elif probabilities:
                yield align_alike(pool, answer, outcomes)
            else:
                yield outcomes.take(_likeliest(answer))

    def attribute(self, name: str) -> list[Floats] | None:
        if name != "feature_importances_" or not self._shared_fit.has_importances:
            return None
        # A bag of one class has no tree, and so no important feature.
        grown = [getattr(each, "attribute", lambda _: [0.0])(name)[0] for each in self._models]
        totals = np.cumsum(np.broadcast_arrays(*grown), axis=0)
        chosen = [totals[size - 1] for size in self._shared_fit.sizes]
        return [each / (each.sum() or 1) for each in chosen] if totals.ndim == 2 else None

    def _means(self, query: Query) -> list[Floats]:
        asked = self._averaged and self._averaged[0]
        if not (asked and asked.name == query.name and asked.positions is query.positions):
            collections.deque(self._answers(query), maxlen=0)
        assert self._averaged is not None
        return self._averaged[1]

    def _answers(self, query: Query) -> Iterator[Floats]:
        """Yield each member's answer. Their means are kept, so that no member is asked twice."""
        shared_fit, means = self._shared_fit, {}
        total: Any = 0.0
        answers = current_workers().stream(
            lambda model: answer_of(model, query, shared_fit.outcomes, shared_fit.by_vote),
            self._models,
        )
        for size, answer in enumerate(answers, start=1):
            total += answer
            if size in shared_fit.sizes:
                means[size] = total / size
            yield answer
        self._averaged = query, [means[size] for size in shared_fit.sizes]


def _likeliest(shares: Floats) -> Array:
    """Over a last axis of two, a comparison is many times quicker than `argmax`."""
    if shares.shape[-1] == 2:
        return np.greater(shares[..., 1], shares[..., 0]).view(np.uint8)
    positions: Array = shares.argmax(axis=-1)
    return positions


def answer_of(model: FittedModel, query: Query, classes: Array | None, by_vote: bool) -> Floats:
    """Return what a member adds to the mean."""
    if classes is not None and not by_vote:
        return model.predict_proba(query)[0]
    predictions = model.predict(query)[0]
    return predictions if classes is None else votes_of(predictions, len(classes))


def votes_of(codes: Array, n_classes: int) -> Floats:
    votes: Floats = (codes[..., None] == np.arange(n_classes)).astype(np.float64)
    return votes
