"""An ensemble's loss as that of its members, less what averaging them gains (Wood et al. 2023).

    loss = member_bias + member_variance - diversity

Under a named sampler or a source, all members of all replicates are tallied as if they were replicates.
Under the default sampler, the diversity is measured on the ensembles of the wanted size. The members are
all alike, so the first of each ensemble, calibrated like any learner, divides their loss in two.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from fastlearn._compat.warnings import warn
from fastlearn.replicates._members import count_members
from fastlearn.study.decomposition._calibration import Calibration
from fastlearn.study.decomposition._intervals import TalliedTerms
from fastlearn.study.decomposition._loss import MUCH_CLIPPED, Loss
from fastlearn.study.decomposition._losses import LogLoss, Poisson, clipped_loss
from fastlearn.study.decomposition._sparse_votes import absorb, are_sparse
from fastlearn.study.decomposition._stages import StageSums, measurements_of
from fastlearn.study.decomposition._tally import N_GROUPS, Tally
from fastlearn.study.decomposition._trend import share
from fastlearn.study.decomposition.questions._basis import Basis, Estimated, estimated
from fastlearn.study.decomposition.questions._sums import (
    Tallied,
    add_to_means,
    counts_in_means,
    part_of_means,
    running_tally,
    start_means,
    start_wide,
)
from fastlearn.study.design._truth import Truth
from fastlearn.study.engine._collectors import FittedReplicate, Sums
from fastlearn_kernels.arrays import Array


def has_diversity(estimator: Any, loss: Loss) -> bool:
    """A classifier's label is no average, also where a loss takes it for a number."""
    return count_members(estimator) > 0 and not (
        loss._takes == "numbers" and is_classifier(estimator)
    )


@dataclass(frozen=True)
class Members:
    """Collects the predictions of an ensemble's members, as the ensemble makes its own."""

    loss: Loss
    truth: Truth
    is_calibrated: bool
    may_refit: bool  # whether to take the members from a plain fit, if the fast path has none

    @property
    def name(self) -> str:
        return f"{self.loss.name}.members"

    def start(self) -> Sums:
        empty = {name: each[:0].copy() for name, each in self._loss_sums().items()}
        return empty | start_means(self.truth) | {"n_fits": np.empty(0, np.int64)}

    def _loss_sums(self) -> Sums:
        if self.is_calibrated:
            return StageSums(self.loss, self.truth).start()
        return start_wide(self.loss, N_GROUPS, self.truth)

    def collect(self, fitted: FittedReplicate) -> Sequence[Any]:
        if parts := fitted.parts():
            found = [
                each for at, part in parts for each in zip(at, self.collect(part), strict=True)
            ]
            return [each for _, each in sorted(found, key=lambda pair: pair[0])]
        loss, kind, n_settings = self.loss, self.loss._takes, fitted.n_settings
        if not all(has_diversity(each, loss) for each in fitted.fitter.settings):
            return [None] * n_settings
        is_measured = counts_in_means(fitted.draw)
        if loss._is_quadratic and not is_measured:
            return [(None, None)] * n_settings
        if (members := fitted.members(kind, may_refit=self.may_refit)) is None:
            return [None] * n_settings
        if not self.is_calibrated:
            return self._tallies(fitted, members)
        first = next(members)
        gains: list[Any] = [None] * n_settings
        if is_measured:
            tallies = self._tallies(fitted, itertools.chain([first], members))
            by_case = map(self._gain, tallies, fitted.on_test_rows(kind))
            gains = [part_of_means(fitted.draw, each, self.truth) for each in by_case]
        if loss._is_quadratic:
            return [(None, gain) for gain in gains]
        (of_first,) = StageSums(loss, self.truth).collect(fitted.predicting(kind, first))
        return [(of_first, gain) for gain in gains]

    def _tallies(self, fitted: FittedReplicate, members: Iterator[Array]) -> list[Tallied]:
        """Return the tally of each setting's members, from one pass over those of the largest."""
        sizes, kept = [count_members(each) for each in fitted.fitter.settings], {}
        cases = self.truth.cases_of(fitted.draw.tested)
        # Asking for one more ends the pass, after which the model knows its means.
        members = itertools.islice(members, max(sizes) + 1)
        for size, tallied in enumerate(
            running_tally(self.loss, self.truth, cases, members), start=1
        ):
            if size in sizes:
                kept[size] = Tallied(tallied.sums.copy(), tallied.notes.copy())
        return [kept[size] for size in sizes]

    def _gain(self, members: Tallied, ensemble: Array) -> Any:
        of_ensemble = self.loss._of(ensemble, self.truth.observed).ravel()
        return members.term("loss", self.loss, self.truth) - of_ensemble

    def merge(self, sums: Sums, number: int, part: Any) -> None:
        if part is None:
            return
        if not len(sums["n_fits"]):
            sums["n_fits"] = np.zeros(1, np.int64)
            if not (self.is_calibrated and self.loss._is_quadratic):
                sums.update(self._loss_sums())
        sums["n_fits"] += 1
        if not self.is_calibrated:
            if are_sparse(sums["notes"]):
                absorb(sums, number % N_GROUPS, part.sums, part.notes, self.truth)
            else:
                self.loss._absorb(sums["sums"][number % N_GROUPS], sums["notes"], *part)
            return
        of_first, gain = part
        if of_first is not None:
            StageSums(self.loss, self.truth).merge(sums, number, of_first)
        if gain is not None:
            add_to_means(sums, gain)


def has_members(basis: Basis, n_fits: int) -> bool:
    """Say whether the members of all the replicates that were fitted have been collected."""
    sums = basis.sums.get(f"{basis.loss.name}.members")
    return sums is not None and sums["n_fits"].tolist() == [n_fits]


def diversity_terms(basis: Basis, confidence: float) -> dict[str, tuple[float, float, float]]:
    """Return each term with the ends of its interval, which are NaN for a single replicate."""
    sums = basis.sums[f"{basis.loss.name}.members"]
    terms = (_tallied if basis.rounds is None else _calibrated)(basis, sums, confidence)
    _warn_of_clipping(basis, sums, terms["loss"].value + terms["diversity"].value)
    # Votes can do worse than their members, and noise can help them.
    least = -np.inf if basis.loss._takes == "labels" else 0.0
    return {
        name: each.with_interval(0.0 if name in ("loss", "member_bias") else min(least, each.value))
        for name, each in terms.items()
    }


def _warn_of_clipping(basis: Basis, sums: Sums, member_loss: float) -> None:
    """A member may give probability 0 where its ensemble does not."""
    if not isinstance(loss := basis.loss, LogLoss | Poisson):
        return
    clipped = clipped_loss(loss, sums, basis.rounds is not None)
    if clipped > MUCH_CLIPPED * member_loss:
        warn(
            f"{min(clipped / member_loss, 1):.0%} of the members' loss comes from predictions that were "
            f"raised to clip={loss.clip:g}, so their terms and the diversity depend on that number."
        )


def _tallied(basis: Basis, sums: Sums, confidence: float) -> dict[str, Estimated]:
    ensemble, n_replicates = basis.estimate, basis.n_replicates
    members = TalliedTerms(
        Tally(basis.loss, basis.truth, n_replicates, sums["sums"], sums["notes"])
    )

    def of(estimate: TalliedTerms, term: str) -> Estimated:
        if n_replicates < 2:
            return Estimated(estimate.totals[term], math.nan)
        return estimated(estimate, term, confidence)

    gain = members.totals["loss"] - ensemble.totals["loss"]
    high = members.difference(ensemble, "loss", confidence)[1] if n_replicates > 1 else math.nan
    terms = {
        "loss": of(ensemble, "loss"),
        "member_bias": of(members, "bias"),
        "member_variance": of(members, "net_variance"),
        "diversity": Estimated(gain, high - gain),
    }
    return terms | {"noise": of(members, "noise")} if "noise" in members.totals else terms


def _calibrated(basis: Basis, sums: Sums, confidence: float) -> dict[str, Estimated]:
    assert basis.rounds is not None
    loss, gain = estimated(basis.estimate, "loss", confidence), basis.overall(sums, confidence)
    if basis.loss._is_quadratic:
        bias, variance = (
            estimated(basis.estimate, each, confidence) for each in ("bias", "variance")
        )
        # The same rows and the same pool raise both.
        margin = variance.margin + gain.margin
    else:
        stages = list(measurements_of(sums, basis.rounds, basis.n_replicates).values())
        first = Calibration(basis.loss, basis.truth, stages, basis.rounds.n_units)
        bias = estimated(first, "bias", confidence)
        # All the members tell their loss better than the first alone.
        bias = bias._replace(
            value=bias.value * share(loss.value + gain.value, first.totals["loss"])
        )
        margin = estimated(first, "net_variance", confidence).margin
    variance = Estimated(loss.value + gain.value - bias.value, margin)
    return {"loss": loss, "member_bias": bias, "member_variance": variance, "diversity": gain}
