"""Which configuration the report calls the best, and how far others are from it."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from fastlearn.study.decomposition._losses import BalancedZeroOne
from fastlearn.study.decomposition._result import Result
from fastlearn.study.report._words import CONFIDENCE
from fastlearn_kernels.arrays import Floats, Ints

Ranked = TypeVar("Ranked", bound=Result)

# A class is rare if the commonest weighs this many times as much, and it has enough test rows to tell.
_RARE_RATIO, _LEAST_ROWS = 4, 5
# A model ignores a class if it misses more than this share of it.
_MOSTLY = 0.8


def is_baseline(result: Result) -> bool:
    return isinstance(result._configuration.estimator, DummyClassifier | DummyRegressor)


def by_loss(results: Sequence[Ranked]) -> list[Ranked]:
    """Return the contenders in order of loss: each setting at its largest size, but no baseline."""
    models = [each for each in results if not is_baseline(each)] or results
    settings = [(each.model, repr(each.varied)) for each in models]
    sizes = [each.train_size or math.inf for each in models]
    largest = dict(sorted(zip(settings, sizes, strict=True), key=lambda pair: pair[1]))
    models = [each for at, each in enumerate(models) if sizes[at] == largest[settings[at]]]
    return sorted(models, key=lambda each: (math.isnan(each.loss), each.loss))


def best_of(results: Sequence[Ranked]) -> Ranked:
    """Return the result with the least loss, unless it ignores a rare class that others find.

    Then it is the one of those that does best if every class counts alike.
    """
    lowest, *others = by_loss(results)
    misses = misses_of(lowest)
    if misses is None or not len(misses.ignored):
        return lowest
    finders = [
        (theirs.balanced, at)
        for at, theirs in enumerate(map(misses_of, others))
        if theirs and len(theirs.ignored) < len(misses.ignored)
        if theirs.balanced < misses.balanced
    ]
    return others[min(finders)[1]] if finders else lowest


class Misses(NamedTuple):
    """How often a model misses each class that has test rows."""

    names: list[str]
    shares: Floats  # of the test rows' weight
    rates: Floats
    has_rare: bool
    ignored: Ints  # the rare classes that it mostly misses, the largest first

    @property
    def balanced(self) -> float:
        """The loss if every class counts alike."""
        return float(self.rates.mean())

    @property
    def chance(self) -> float:
        """That of always predicting one class."""
        return 1 - 1 / len(self.rates)


def misses_of(result: Result) -> Misses | None:
    """Return None unless the loss is one that a model can lower by ignoring rare classes."""
    loss, labels = result._loss, result._truth.ravel()
    if loss._takes != "labels" or isinstance(loss, BalancedZeroOne) or result._truth.shape[1] > 1:
        return None
    assert result.classes is not None
    # On a source, a row's loss is a mean over the labels that it might have had.
    missed = result._terms["loss"] if result.noise is None else result._main != result._truth
    weights = np.ones(len(labels)) if result._weights is None else result._weights
    totals = np.bincount(labels, weights)
    present = np.flatnonzero(totals)
    rates = np.bincount(labels, weights * missed.ravel())[present] / totals[present]
    shares = totals[present] / totals.sum()
    is_rare = (shares * _RARE_RATIO < shares.max()) & (np.bincount(labels)[present] >= _LEAST_ROWS)
    ignored = np.flatnonzero(is_rare & (rates > _MOSTLY))
    names = [str(each) for each in result.classes[present]]
    ignored = ignored[np.argsort(-shares[ignored], kind="stable")]
    return Misses(names, shares, rates, bool(is_rare.any()), ignored)


class Gap(NamedTuple):
    """One result's term less another's, with its paired interval."""

    size: float
    low: float
    high: float


def joint_level(n_results: int) -> float:
    """The best is picked after the fact, so comparisons share one chance of error (Bonferroni)."""
    return 1 - (1 - CONFIDENCE) / max(n_results - 1, 1)


def gap(result: Result, other: Result, term: str, confidence: float) -> Gap:
    size = getattr(result, term) - getattr(other, term)
    if min(result.n_replicates, other.n_replicates) < 2:
        return Gap(size, -math.inf, math.inf)
    return Gap(size, *result._estimate.difference(other._estimate, term, confidence))
