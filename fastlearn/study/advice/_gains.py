"""How much some alternatives lower the loss, on random blocks of the test rows.

Sums by block are small enough to be saved with the study. They are enough for an interval, and for
choosing an alternative on some rows while measuring it on others.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from fastlearn._data.seeds import permutation, stream_key
from fastlearn.study.decomposition._loss import Loss
from fastlearn.study.decomposition._margins import RowWeights, VarianceComponent
from fastlearn.study.decomposition._result import Result
from fastlearn.study.decomposition.questions._basis import Estimated
from fastlearn.study.design._truth import Truth
from fastlearn_kernels.arrays import Array, Floats, Ints

_N_BLOCKS, _N_FOLDS = 40, 5
# The most numbers that one model's predictions may take, unless that leaves fewer rows than this.
_MOST_NUMBERS, _LEAST_ROWS = 2**20, 500


class Gains(NamedTuple):
    sums: Floats  # [training set, alternative, block]: the weighted sum of the fall in the loss
    weights: Floats  # [training set, block]

    @classmethod
    def of(cls, saved: Sequence[Any]) -> Self:
        return cls(*map(np.array, saved))

    @classmethod
    def joined(cls, parts: Sequence["Gains"]) -> Self:
        """Return the gains on several training sets."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def as_json(self) -> list[Any]:
        return [each.tolist() for each in self]

    def among(self, alternatives: Sequence[int]) -> Self:
        return self._replace(sums=self.sums[:, alternatives])

    def best(self, confidence: float) -> tuple[int, Estimated]:
        """Return the best alternative, and the gain of making such a choice.

        The best of many would look better than it is. So each fold of the blocks measures the
        alternative that the other folds choose.
        """
        by_block, weights = self.sums.sum(axis=0), self.weights.sum(axis=0)
        blocks, totals = np.arange(len(weights)), by_block.sum(axis=1)
        folds = blocks % _N_FOLDS
        choices = [by_block[:, folds != fold].sum(axis=1).argmax() for fold in range(_N_FOLDS)]
        measured = self.sums[:, np.take(choices, folds), blocks]
        others = []
        if (n_sets := len(measured)) > 1:
            by_set = measured.sum(axis=1) / self.weights.sum(axis=1)
            others.append(VarianceComponent(by_set.var(ddof=1) / n_sets, n_sets - 1))
        means = measured.sum(axis=0) / np.where(weights > 0, weights, 1)
        margin = RowWeights(weights, None).margin(means, others, confidence)
        return int(totals.argmax()), Estimated(float(measured.sum() / weights.sum()), margin)


class ScoredRows:
    """Some of a result's test rows, dealt into blocks. The rows of a group stay together.

    Attributes
    ----------
    positions : ndarray
        Where they are among the test rows.
    """

    def __init__(self, result: Result, most: int | None = None, tested: Ints | None = None) -> None:
        """Take a random choice of about `most` rows, out of those that are `tested`."""
        whole = result._state.truth
        n_rows = len(whole.observed)
        units = np.arange(n_rows) if whole.groups is None else whole.groups
        key = stream_key(result._state.settings.get("seed") or 0, "advice")
        ranks = permutation(key, int(units.max()) + 1)[units]
        rows = np.flatnonzero(result._basis.is_tested) if tested is None else tested
        if most is not None and len(rows) > most:
            rows = rows[ranks[rows] <= np.partition(ranks[rows], most - 1)[most - 1]]
        # A group's number may skip, so the ranks are counted anew.
        dealt = (
            ranks[rows] if whole.groups is None else np.unique(ranks[rows], return_inverse=True)[1]
        )
        self.positions, self._blocks, self._whole = rows, dealt % _N_BLOCKS, whole

    @classmethod
    def for_predictions(cls, result: Result, most: int, tested: Ints | None = None) -> Self:
        """Take fewer than `most` if there are so many classes or outputs that memory would matter."""
        truth = result._state.truth
        width = truth.observed[0].size * (1 if truth.classes is None else len(truth.classes))
        return cls(result, min(most, max(_MOST_NUMBERS // width, _LEAST_ROWS)), tested)

    @property
    def cases(self) -> Ints | slice:
        return self._whole.cases_of(self.positions)

    def by_row(self, by_case: Array) -> Floats:
        """Return for these rows the mean over their outputs, of values for all test cases."""
        means: Floats = by_case.reshape(len(self._whole.observed), -1)[self.positions].mean(axis=1)
        return means

    def losses(self, loss: Loss, predicted: Array) -> Floats:
        """Return the loss of one model's predictions for these rows. On a source, its expected value."""
        truth, rows = self._truth(loss), self.positions
        if truth.probabilities is not None:
            of_classes = (
                chances * loss._of(predicted, np.full(len(rows), label))
                for label, chances in enumerate(truth.probabilities[rows].T)
            )
            return np.asarray(sum(of_classes))
        if truth.mean is not None and truth.noise is not None:
            return np.asarray(loss._of(predicted, truth.mean[rows]) + truth.noise[rows])
        by_case = loss._of(predicted, truth.observed[rows])
        return np.asarray(by_case.reshape(len(rows), -1).mean(axis=1))

    def losses_of_mean(self, loss: Loss, mean: Floats) -> Floats:
        """Return the loss of a mean prediction, which is [class, case] or [1, case]."""
        shape = (len(self.positions), *self._whole.prediction_shape(loss._takes)[1:])
        predicted = mean.argmax(axis=0) if loss._takes == "labels" else mean.T
        return self.losses(loss, predicted.reshape(shape))

    def gains(self, loss: Loss, own: Floats, alternatives: Sequence[Floats]) -> Gains:
        """Return the gains on one training set, from losses by row."""
        given = self._truth(loss).weights
        weights = np.ones(len(own)) if given is None else given[self.positions]
        sums = [
            np.bincount(self._blocks, weights * (own - each), _N_BLOCKS) for each in alternatives
        ]
        return Gains(np.array([sums]), np.array([np.bincount(self._blocks, weights, _N_BLOCKS)]))

    def _truth(self, loss: Loss) -> Truth:
        return loss._truth(self._whole)


def loss_by_row(result: Result, rows: ScoredRows) -> Floats:
    return rows.by_row(result._estimate.terms["loss"])
