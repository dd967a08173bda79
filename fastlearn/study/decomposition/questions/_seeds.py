"""How much of the variance comes from the learner's seed, and how much from the data.

Each replicate of the wanted size is fitted again with other seeds. Only its first fit counts in the
terms; the others show how much fits of the same rows differ.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fastlearn.study.decomposition._loss import Loss
from fastlearn.study.decomposition._losses import KohaviWolpert, ZeroOne
from fastlearn.study.decomposition._trend import share
from fastlearn.study.decomposition.questions._basis import Basis, Estimated
from fastlearn.study.decomposition.questions._sums import (
    add_to_means,
    counts_in_means,
    part_of_means,
    running_tally,
    start_means,
)
from fastlearn.study.design._resampling import other_seed
from fastlearn.study.design._truth import Truth
from fastlearn.study.engine._collectors import FittedReplicate, Sums

SEED_TERMS = ("seed_variance", "data_variance")


@dataclass(frozen=True)
class SeedSpread:
    """Collects the variance among the seeds of a replicate; of labels, half their chance to disagree."""

    loss: Loss
    truth: Truth
    n_seeds: int

    @property
    def name(self) -> str:
        return f"{self.loss.name}.seeds"

    def start(self) -> Sums:
        return start_means(self.truth)

    def collect(self, fitted: FittedReplicate) -> Sequence[Any]:
        draw, kind, n_seeds = fitted.draw, self.loss._takes, self.n_seeds
        if not counts_in_means(draw):
            return [None] * fitted.n_settings
        seeds = (other_seed(draw.replicate.seed, repeat) for repeat in range(1, n_seeds))
        fits = [fitted, *(fitted.another(draw.replicate._replace(seed=each)) for each in seeds)]
        loss, cases = (
            KohaviWolpert() if kind == "labels" else self.loss,
            self.truth.cases_of(draw.tested),
        )
        parts = []
        for by_seed in zip(*(each.on_test_rows(kind) for each in fits), strict=True):
            *_, tallied = running_tally(loss, self.truth, cases, by_seed)
            spread = tallied.term("variance", loss, self.truth) * n_seeds / (n_seeds - 1)
            parts.append(part_of_means(draw, spread, self.truth))
        return parts

    def merge(self, sums: Sums, number: int, part: Any) -> None:
        if part is not None:
            add_to_means(sums, part)


def seed_terms(basis: Basis) -> dict[str, float]:
    """Return the two parts of the variance, or nothing if the study had one seed for each replicate."""
    sums = basis.sums.get(f"{basis.loss.name}.seeds")
    if sums is None or not len(sums["by_case"]):
        return {}
    variance = basis.estimate.totals["variance"]
    by_seed = min(basis.mean(basis.means(sums)) * _variance_per_spread(basis), variance)
    return dict(zip(SEED_TERMS, (by_seed, variance - by_seed), strict=True))


def seed_interval(basis: Basis, term: str, confidence: float) -> tuple[float, float]:
    sums, scale = basis.sums[f"{basis.loss.name}.seeds"], _variance_per_spread(basis)
    margin = basis.overall(sums, confidence).margin * scale
    if term == "data_variance":
        # Rows that vary much by seed vary much in all, so their luck largely cancels.
        by_seed = basis.means(sums) * scale
        rest = basis.by_row(basis.estimate.terms["variance"]) - by_seed
        of_seeds = max(margin**2 - basis.rows.margin(by_seed, [], confidence) ** 2, 0)
        margin = math.hypot(
            basis.rows.margin(rest, [], confidence),
            basis.margin_beyond_rows("variance", confidence),
            math.sqrt(of_seeds) if math.isfinite(margin) else 0,
        )
    return Estimated(seed_terms(basis)[term], margin).with_interval()[1:]


def _variance_per_spread(basis: Basis) -> float:
    """The 0/1 variance is no mean over pairs, so it is divided as their disagreements are."""
    if not isinstance(basis.loss, ZeroOne):
        return 1.0
    return share(basis.estimate.totals["variance"], basis.spread())
