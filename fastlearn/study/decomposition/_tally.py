"""The collectors of a loss, and the tally that they add up to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastlearn.replicates import Query
from fastlearn.study.decomposition._loss import Loss, Terms
from fastlearn.study.design._truth import Truth
from fastlearn.study.engine._collectors import FittedReplicate, Sums
from fastlearn_kernels.arrays import Array, Floats

# Replicate b is summed in group b mod this. Intervals come from the differences between groups.
N_GROUPS = 8


@dataclass(frozen=True)
class LossSums:
    """Collects all that a loss needs for the terms of each test row."""

    loss: Loss
    truth: Truth

    @property
    def name(self) -> str:
        return self.loss.name

    def start(self) -> Sums:
        return self.loss._start_growing(N_GROUPS, self.truth)

    def collect(self, fitted: FittedReplicate) -> Sequence[Any]:
        return [(fitted.draw.tested, each) for each in fitted.on_test_rows(self.loss._takes)]

    def merge(self, sums: Sums, number: int, part: Any) -> None:
        tested, predictions = part
        if number >= N_GROUPS * (2**16 - 1) and sums["sums"].dtype == np.uint16:
            sums["sums"] = sums["sums"].astype(np.uint32)
        cases = self.truth.cases_of(tested)
        predictions = self.loss._make_room(sums, cases, predictions, self.truth)
        if len(predictions):
            group = sums["sums"][number % N_GROUPS]
            self.loss._add(group, sums["notes"], cases, predictions, self.truth)


@dataclass(frozen=True)
class TrainLoss:
    """Collects each replicate's mean loss on its own rows, by stage."""

    loss: Loss
    n_stages: int = 1

    @property
    def name(self) -> str:
        return f"train_{self.loss.name}"

    def start(self) -> Sums:
        return {"total": np.zeros(self.n_stages)}

    def collect(self, fitted: FittedReplicate) -> Sequence[Any]:
        pool = fitted.pool
        weights = fitted.draw.replicate.totals(pool.sample_weight)
        rows = np.flatnonzero(weights)
        observed = pool.encode(pool.y[rows])
        losses = (
            self.loss._of(each, observed).reshape(len(rows), -1).mean(axis=1)
            for each in fitted.predict(self.loss._takes, Query("train", rows))
        )
        weights = self.loss._weights(observed, weights[rows])
        return [(fitted.draw.stage, np.average(each, weights=weights)) for each in losses]

    def merge(self, sums: Sums, number: int, part: Any) -> None:
        stage, loss = part
        sums["total"][stage] += loss


class Tally(NamedTuple):
    """One configuration's merged `LossSums`."""

    loss: Loss
    truth: Truth
    n_replicates: int
    sums: Array  # [group, sum, case]
    notes: Floats

    def split(self, groups: Sequence[int] = range(N_GROUPS)) -> tuple[Array, Array, Terms]:
        """Return which rows some groups have tested, and their main predictions and terms.

        Those two are by [row, output], and are meaningless for the other rows.
        """
        # Votes are [class, case], so with many classes they are kept as narrow as they can be.
        dtype = np.promote_types(self.sums.dtype, np.min_scalar_type(self.n_replicates))
        sums = np.zeros(self.sums.shape[1:], dtype)
        for group in groups:
            sums += self.sums[group]
        with np.errstate(invalid="ignore", divide="ignore"):
            main, terms = self.loss._split(sums, self.notes, self.truth)
        shape = (len(self.truth.observed), -1)
        is_tested = self.loss._count(sums).reshape(shape)[:, 0] > 0
        return is_tested, main.reshape(shape), {k: v.reshape(shape) for k, v in terms.items()}
