"""The collector of the default sampler, which keeps each stage apart and measures each round's spread."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastlearn.study.decomposition._calibration import Measurement, spread_of
from fastlearn.study.decomposition._sparse_votes import are_sparse
from fastlearn.study.decomposition._tally import LossSums
from fastlearn.study.design._rounds import Rounds
from fastlearn.study.engine._collectors import FittedReplicate, Sums
from fastlearn_kernels.arrays import Array, Ints

MOST_STAGES = 4


class StageSums(LossSums):
    """Its groups of replicates are the stages."""

    def start(self) -> Sums:
        sums, notes = self.loss._start_growing(MOST_STAGES, self.truth).values()
        kind, classes = self.loss._takes, self.truth.classes
        dtype = (
            np.min_scalar_type(len(classes)) if kind == "labels" and classes is not None else float
        )
        return {
            "sums": sums,
            "notes": notes if are_sparse(notes) else np.tile(notes, (MOST_STAGES, 1)),
            "spreads": np.zeros((MOST_STAGES, self.truth.observed.size)),
            # By replicate: its mean loss and, if it ends a round, that round's mean spread; or NaN.
            "scores": np.empty((0, 2)),
            # The predictions of a round that has not ended.
            "round": np.empty((0, *self.truth.prediction_shape(kind)), dtype),
        }

    def collect(self, fitted: FittedReplicate) -> Sequence[Any]:
        draw, observed = fitted.draw, self.truth.observed
        return [
            (draw.place, draw.n_parts, each, self._mean(self.loss._of(each, observed)))
            for each in fitted.on_test_rows(self.loss._takes)
        ]

    def merge(self, sums: Sums, number: int, part: Any) -> None:
        (stage, _, at), n_parts, predictions, loss = part
        if number >= 2**16 - 1 and sums["sums"].dtype == np.uint16:
            sums["sums"] = sums["sums"].astype(np.uint32)
        added = self.loss._make_room(sums, slice(None), predictions, self.truth)
        self.loss._add(sums["sums"][stage], notes_of(sums, stage), slice(None), added, self.truth)
        if number >= len(sums["scores"]):
            sums["scores"] = np.vstack([sums["scores"], np.full((number + 64, 2), np.nan)])
        scores, fits = sums["scores"], sums["round"]
        scores[number, 0] = loss
        if len(fits) != n_parts:
            fits = sums["round"] = np.zeros((n_parts, *fits.shape[1:]), fits.dtype)
        fits[at] = predictions
        if at == n_parts - 1:
            if not np.isnan(scores[number - at : number, 0]).any():  # none was too small to fit
                spread = spread_of(self.loss, fits, self.truth.observed)
                sums["spreads"][stage] += spread
                scores[number, 1] = self._mean(spread)
            sums["round"] = fits[:0].copy()

    def _mean(self, by_case: Array) -> float:
        if self.truth.weights is None:
            total = np.count_nonzero(by_case) if by_case.dtype == bool else by_case.sum()
            return float(total / by_case.size)
        by_row = by_case.reshape(len(self.truth.weights), -1).mean(axis=1)
        return float(np.average(by_row, weights=self.truth.weights))


def notes_of(sums: Sums, stage: int) -> Array:
    """Return a stage's notes. All stages share those of sparse votes, so that they can be added."""
    return sums["notes"] if are_sparse(sums["notes"]) else sums["notes"][stage]


def replicates_by_stage(rounds: Rounds, n_replicates: int) -> list[Ints]:
    stages = np.array([rounds.place(number).stage for number in range(n_replicates)])
    return [np.flatnonzero(stages == at) for at in range(len(rounds.stages))]


def measurements_of(sums: Sums, rounds: Rounds, n_replicates: int) -> dict[int, Measurement]:
    """Return what was measured, by stage. A stage with fewer than two whole rounds is left out."""
    scores = np.vstack([sums["scores"], np.full((n_replicates, 2), np.nan)])
    measurements = {}
    for at, numbers in enumerate(replicates_by_stage(rounds, n_replicates)):
        size, n_parts = rounds.stages[at]
        by_round = scores[numbers[: len(numbers) // n_parts * n_parts]].reshape(-1, n_parts, 2)
        whole = by_round[~np.isnan(by_round[:, -1, 1])]
        if len(whole) >= 2:
            measurements[at] = Measurement(
                size,
                whole[:, :, 0],
                whole[:, -1, 1],
                sums["spreads"][at],
                sums["sums"][at],
                notes_of(sums, at),
            )
    return measurements
