"""AdaBoost's rounds, and how their members are combined.

Weights are kept by position among a replicate's repeated rows, so that every sum is the very one
that a plain fit on those rows makes.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from fastlearn._data.validation import require_some_weight
from fastlearn._parallel.threads import stop_if_abandoned
from fastlearn.ensemble._bags import IndexSampler, Repeats, draw_seed, member_seed
from fastlearn.ensemble._members import Members, refuse_pairwise
from fastlearn.replicates import DegenerateError, FittedModel, Query, Replicate
from fastlearn_kernels.arrays import Array, Floats, readonly
from fastlearn_kernels.ensemble.boosting import LIGHTEST, add_votes, reweigh, weigh_errors


class Round(NamedTuple):
    replicate: Replicate  # its weights are valid only until the next round
    model: FittedModel
    weight: float
    error: float


class Booster:
    """Boosts a learner on replicates of a pool, whose query "train" is its own X."""

    def __init__(self, setting: Any, members: Members, sample_weight: Floats | None) -> None:
        self._setting, self._members, self._sample_weight = setting, members, sample_weight
        self._rate = min(float(setting.learning_rate), _HIGHEST_RATE)
        self._training_rows = Query("train")
        self._truth = members.pool.encode(members.pool.y)
        self._takes_weights = has_fit_parameter(members.base, "sample_weight")
        if members.pool.classes is None or not self._takes_weights:
            refuse_pairwise(members.base, "Here AdaBoost resamples the rows")

    def rounds(self, repeats: Repeats, seed: int, n_rounds: int) -> Iterator[Round]:
        weights = np.ones(repeats.size)
        if self._sample_weight is not None:
            weights *= repeats.expand(self._sample_weight)
        require_some_weight(np.count_nonzero(weights))
        weights = np.where(weights > 0, np.maximum(weights / weights.sum(), LIGHTEST), 0.0)
        seeds = (member_seed(seed, index) for index in range(n_rounds))
        boost = self._boost_numbers if self._members.pool.classes is None else self._boost_labels
        return boost(repeats, weights, seeds)

    def _fit(self, replicate: Replicate) -> tuple[FittedModel, Array]:
        stop_if_abandoned()
        model = self._members.fit(replicate)
        return model, model.predict(self._training_rows)[0]

    def _boost_labels(
        self, repeats: Repeats, weights: Floats, seeds: Iterator[int]
    ) -> Iterator[Round]:
        """SAMME (Zhu et al., 2009), which is AdaBoost.M1 if it takes every problem for two classes."""
        is_original = self._setting.algorithm == "M1"
        n_classes = 2 if is_original else len(np.unique(self._truth[repeats.counts > 0]))
        total = 0.0
        for index, seed in enumerate(seeds):
            if self._takes_weights:
                replicate = Replicate(repeats.counts, seed, repeats.contract(weights))
            else:
                replicate = _resample(repeats, weights, seed)
            model, predictions = self._fit(replicate)
            is_wrong = repeats.expand(predictions != self._truth).view(np.int8)
            right, wrong = weigh_errors(weights, is_wrong)
            error = wrong / (right + wrong)
            if wrong == 0:
                # Its weight in M1 is infinite, which is to say more than all the others'.
                yield Round(replicate, model, 1.0 + total * is_original, 0.0)
                return
            if right * (n_classes - 1) <= wrong * (1 + _CHANCE_TOLERANCE):
                if index == 0:
                    raise DegenerateError(
                        "BaseClassifier in AdaBoostClassifier ensemble is worse than random, "
                        f"ensemble can not be fit: its weighted error is {error:.3g}."
                    )
                return
            weight = self._rate * math.log(right / wrong * (n_classes - 1))
            yield Round(replicate, model, weight, error)
            # Shrinking the right rows, in place of raising the wrong ones, cannot overflow.
            total, shrink = total + weight, math.exp(-weight)
            scale = 1 / (right * shrink + wrong)
            reweigh(weights, is_wrong, shrink * scale, scale)

    def _boost_numbers(
        self, repeats: Repeats, weights: Floats, seeds: Iterator[int]
    ) -> Iterator[Round]:
        """AdaBoost.R2 (Drucker, 1997)."""
        counted = weights > 0
        for index, seed in enumerate(seeds):
            replicate = _resample(repeats, weights, seed)
            model, predictions = self._fit(replicate)
            losses = np.where(counted, repeats.expand(np.abs(predictions - self._truth)), 0.0)
            losses = _LOSSES[self._setting.loss](losses / (losses.max() or 1.0))
            error = float((weights * losses).sum())
            if error <= 0 or error >= 0.5:
                if error <= 0 or index == 0:
                    yield Round(replicate, model, float(error <= 0), error)
                return
            weight = self._rate * math.log((1 - error) / error)
            yield Round(replicate, model, weight, error)
            # The worst row keeps its weight, so that not all can underflow.
            weights = weights * np.exp(weight * (losses - losses.max()))
            weights = np.where(counted, np.maximum(weights / weights.sum(), LIGHTEST), 0.0)


# After a round, its own learner is exactly at chance. Rounding must not make it seem better.
_CHANCE_TOLERANCE = 1e-12
# The sum of the members' weights must be finite. Only their ratios matter this far out.
_HIGHEST_RATE = 1e280
_LOSSES: dict[str, Callable[[Floats], Floats]] = {
    "linear": lambda losses: losses,
    "square": np.square,
    "exponential": lambda losses: -np.expm1(-losses),
}


def _resample(repeats: Repeats, weights: Floats, seed: int) -> Replicate:
    draws = IndexSampler(repeats.size, repeats.size, weights).draw(draw_seed(seed))
    return Replicate(repeats.fold(draws).draws, seed)


def staged_votes(
    codes: Iterator[Array], weights: Sequence[float], n_classes: int
) -> Iterator[Floats]:
    """Yield the weighted votes for each class after each member. All are one array, updated."""
    votes = None
    for predicted, weight in zip(codes, weights, strict=False):
        if votes is None:
            votes = np.zeros((len(predicted), n_classes))
        add_votes(readonly(predicted, np.int64), weight, votes)
        yield votes


def decisions_of(votes: Floats) -> Floats:
    """Return SAMME's decisions: 1 for a class that has all the votes, and 0 on average."""
    n_classes = votes.shape[1]
    shares = votes / votes.sum(axis=1, keepdims=True)
    if n_classes == 2:
        margins: Floats = 2 * (shares[:, 1] - shares[:, 0])
        return margins
    decisions: Floats = (n_classes * shares - 1) / max(n_classes - 1, 1)
    return decisions


def probabilities_of(votes: Floats) -> Floats:
    n_classes = votes.shape[1]
    scores = np.exp(
        votes / votes.sum(axis=1, keepdims=True) * n_classes / max(n_classes - 1, 1) ** 2
    )
    probabilities: Floats = scores / scores.sum(axis=1, keepdims=True)
    return probabilities


def weighted_median(predictions: Floats, weights: Floats) -> Floats:
    """Return the lowest of each row's predictions, [row, member], that has half the weight up to it."""
    order = np.argsort(predictions, axis=1, kind="stable")
    cumulative = weights[order].cumsum(axis=1)
    middle = (cumulative >= cumulative[:, -1:] / 2).argmax(axis=1)
    rows = np.arange(len(order))
    median: Floats = predictions[rows, order[rows, middle]]
    return median
