"""The mean prediction of many replicates, which is what bagging predicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastlearn.study.decomposition._loss import Loss
from fastlearn.study.decomposition._losses import Brier, SquaredError
from fastlearn.study.decomposition._sparse_votes import are_sparse, to_dense
from fastlearn.study.decomposition._stages import notes_of
from fastlearn.study.decomposition.questions._basis import Basis
from fastlearn.study.decomposition.questions._sums import opened
from fastlearn.study.design._truth import Truth
from fastlearn.study.engine._collectors import Collector, FittedReplicate, Sums
from fastlearn_kernels.arrays import Array, Floats, Ints

# Under the default sampler, the replicates that are averaged: the stage after the anchors.
HALVES = 1


@dataclass(frozen=True)
class PredictionSums:
    """Adds up one stage's predictions as they are, for the losses that average on another scale."""

    kind: str
    truth: Truth
    stage: int = 0

    @property
    def name(self) -> str:
        return f"{self.kind}.mean"

    def start(self) -> Sums:
        """The sums are the count, and the number or each class's probability."""
        return {"sums": np.empty((0, self.truth.observed.size))}

    def collect(self, fitted: FittedReplicate) -> Sequence[Any]:
        if fitted.draw.stage != self.stage:
            return [(None, ())] * fitted.n_settings
        return [(fitted.draw.tested, each) for each in fitted.on_test_rows(self.kind)]

    def merge(self, sums: Sums, number: int, part: Any) -> None:
        tested, predictions = part
        if len(predictions):
            values, cases = by_case(predictions, self.kind), self.truth.cases_of(tested)
            totals = opened(sums, "sums", 1 + len(values))
            totals[0, cases] += 1
            totals[1:, cases] += values


def mean_collectors(losses: Sequence[Loss], truth: Truth, is_calibrated: bool) -> list[Collector]:
    """Return those that are needed. Most losses' own sums hold the mean."""
    kinds = dict.fromkeys(each._takes for each in losses if not _holds_the_mean(each))
    return [PredictionSums(each, truth, HALVES if is_calibrated else 0) for each in kinds]


def _holds_the_mean(loss: Loss) -> bool:
    return loss._takes == "labels" or isinstance(loss, Brier | SquaredError)


def by_case(predictions: Array, kind: str, n_classes: int = 0) -> Floats:
    """Return predictions in the form in which they are averaged: [class, case], or [1, case]."""
    if kind == "labels":
        return np.equal.outer(np.arange(n_classes), predictions.ravel()).astype(np.float64)
    return predictions.reshape(-1, predictions.shape[-1] if kind == "probabilities" else 1).T


def mean_prediction(basis: Basis, cases: Ints | slice) -> tuple[Floats, Array] | None:
    """Return it for some cases as `by_case` does, and their counts of replicates; None if unknown."""
    loss, own = basis.loss, basis.sums[basis.loss.name]
    offset: Array | float = 0.0
    if not _holds_the_mean(loss):
        sums = basis.sums[PredictionSums(loss._takes, basis.truth).name]["sums"][:, cases]
        if not len(sums):
            return None
        counts, totals = sums[0], sums[1:]
    else:
        if basis.rounds is None:
            sums, notes = own["sums"][:, :, cases].sum(axis=0), own["notes"]
        else:
            sums, notes = own["sums"][HALVES][:, cases], notes_of(own, HALVES)
        counts, totals = loss._count(sums), sums
        if are_sparse(notes):
            assert basis.truth.classes is not None
            totals = to_dense(sums, notes[:, cases], len(basis.truth.classes))
        elif isinstance(loss, Brier):
            totals = sums[2:]
        elif isinstance(loss, SquaredError):
            totals, offset = sums[1:2], notes[cases]
    return offset + totals / np.maximum(counts, 1), counts
