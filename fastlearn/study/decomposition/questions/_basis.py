"""What the answers to all questions start from: a result's sums and its terms."""

import functools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastlearn.study.decomposition._calibration import Calibration, Measurement
from fastlearn.study.decomposition._intervals import TalliedTerms
from fastlearn.study.decomposition._loss import Loss
from fastlearn.study.decomposition._losses import KohaviWolpert
from fastlearn.study.decomposition._margins import RowWeights, VarianceComponent
from fastlearn.study.decomposition._tally import Tally
from fastlearn.study.decomposition._trend import share
from fastlearn.study.design._rounds import Rounds
from fastlearn.study.design._truth import Truth
from fastlearn.study.engine._collectors import Sums
from fastlearn_kernels.arrays import Array, Floats


class Estimated(NamedTuple):
    value: float
    margin: float  # half the width of its interval

    def with_interval(self, least: float = 0.0) -> tuple[float, float, float]:
        return self.value, max(self.value - self.margin, least), self.value + self.margin


def estimated(estimate: Any, term: str, confidence: float) -> Estimated:
    """Return a term of a `Calibration` or of `TalliedTerms`. A bound may have cut one end short."""
    value, (low, high) = estimate.totals[term], estimate.interval(term, confidence)
    return Estimated(value, float(max(high - value, value - low)))


@dataclass(frozen=True)
class Basis:
    loss: Loss
    truth: Truth
    estimate: Any  # a `Calibration` under the default sampler, and else the `TalliedTerms`
    sums: dict[str, Sums]  # by collector
    n_replicates: int  # of all sizes
    rounds: Rounds | None
    measurements: dict[int, Measurement]  # by stage, under the default sampler

    @functools.cached_property
    def is_tested(self) -> Array:
        return np.broadcast_to(getattr(self.estimate, "is_tested", True), len(self.truth.observed))

    @functools.cached_property
    def rows(self) -> RowWeights:
        weights = 1.0 if self.truth.weights is None else self.truth.weights
        return RowWeights(self.is_tested * weights, self.truth.groups)

    def by_row(self, by_case: Floats) -> Floats:
        """Return the mean over each row's outputs, and 0 for the rows that were never tested."""
        return np.where(self.is_tested, by_case.reshape(len(self.is_tested), -1).mean(axis=1), 0)

    def mean(self, by_row: Floats) -> float:
        return float((by_row * self.rows.shares).sum())

    def margin_beyond_rows(self, term: str, confidence: float) -> float:
        """Return what the replicates, the pool and the calibration add to a term's margin."""
        of_rows = self.rows.margin(self.by_row(self.estimate.terms[term]), [], confidence)
        whole = estimated(self.estimate, term, confidence).margin
        return math.sqrt(max(whole**2 - of_rows**2, 0)) if math.isfinite(of_rows) else 0.0

    def means(self, sums: Sums) -> Floats:
        """Return by row the mean of what `add_to_means` was given."""
        counts, totals = sums["by_case"]
        return self.by_row(totals / np.maximum(counts, 1))

    def overall(self, sums: Sums, confidence: float) -> Estimated:
        """Return the mean over the test set of what `add_to_means` was given."""
        by_row, replicates, parts = self.means(sums), sums["by_replicate"], sums["by_part"]
        value, others = self.mean(by_row), []
        if (n := len(replicates)) > 1:
            others.append(VarianceComponent(replicates.var(ddof=1) / n, n - 1))
        if self.rounds is not None and len(parts) > 1:
            # The whole pool has less luck than one of its parts.
            scale = min(share(abs(value), abs(parts.mean())), 1) if parts.mean() else 1
            variance = parts.var(ddof=1) * scale**2 * self.share_of_a_part
            others.append(VarianceComponent(variance, len(parts) - 1))
        return Estimated(value, self.rows.margin(by_row, others, confidence))

    @property
    def share_of_a_part(self) -> float:
        """How much of the pool one of the default sampler's largest disjoint fits has."""
        assert self.rounds is not None
        return self.rounds.stages[self.parted_stages[0]].size / self.rounds.n_units

    def spread(self, stage: int = 0) -> float:
        """Return the variance of fits of a stage's size; of labels, half the chance that two disagree."""
        loss = KohaviWolpert(correction=True) if self.loss._takes == "labels" else self.loss
        if self.rounds is None:
            tally = Tally(loss, self.truth, self.n_replicates, **self.sums[self.loss.name])
            return TalliedTerms(tally).totals["variance"]
        stages = [each for at, each in self.measurements.items() if at >= stage]
        return Calibration(loss, self.truth, stages, self.rounds.n_units).totals["variance"]

    @property
    def parted_stages(self) -> list[int]:
        """The stages whose rounds have several fits, the largest first."""
        assert self.rounds is not None
        return [at for at, each in enumerate(self.rounds.stages) if each.n_parts > 1]
