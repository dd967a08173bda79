"""The terms for fresh training sets, from the stages of the default sampler, and their intervals.

`_trend` gives the mean loss and spread at the wanted size. They are shared out among the test cases:
for labels by `_votes`, and otherwise in proportion to what the largest stages measured on each case.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from fastlearn.study.decomposition._custom_loss import CustomLoss
from fastlearn.study.decomposition._loss import Loss, Terms
from fastlearn.study.decomposition._losses import KohaviWolpert, LogLoss, ZeroOne
from fastlearn.study.decomposition._margins import RowWeights, VarianceComponent
from fastlearn.study.decomposition._sparse_votes import are_sparse
from fastlearn.study.decomposition._trend import Estimate, Scores, Trend, share
from fastlearn.study.decomposition._votes import Votes
from fastlearn.study.design._truth import Truth
from fastlearn_kernels.arrays import Array, Floats

# The 0/1 and log losses split by more than the spread. This share of it is the doubt of the rest.
_DOUBT_OF_SHAPE = 0.08
# In a smaller pool an eighth is a single unit.
_FEW_UNITS = 16
_MOST_JACKKNIFE_GROUPS = 16
# A standard error under this share of the loss needs no remark.
_NEGLIGIBLE = 0.025


class Measurement(NamedTuple):
    """What is kept of one stage. Means over the test set are weighted as the test rows are."""

    size: int  # the units of a fit
    losses: Floats  # [complete round, part]: each fit's mean loss
    spreads: Floats  # [complete round]: the mean of its `spread_of`
    spread_sums: Floats  # [case]: the sum of `spread_of` over the complete rounds
    sums: Array  # [sum, case]: the loss's own sums over the stage's fits
    notes: Floats  # and its notes


def spread_of(loss: Loss, predictions: Array, observed: Any = None) -> Floats:
    """Return by case how much the fits of a round differ. `predictions` is [fit, row, ...].

    Every pair of fits counts alike, so the expected spread does not depend on their number. Only a
    custom loss needs the `observed` targets.
    """
    n_fits = len(predictions)
    if loss._takes == "probabilities":
        values = predictions.reshape(n_fits, -1, predictions.shape[-1])
    else:
        values = predictions.reshape(n_fits, -1, 1)
    spread = np.zeros(values.shape[1])
    if n_fits < 2:
        return spread
    if isinstance(loss, CustomLoss):
        return loss._spread(predictions, observed)
    if loss._takes == "labels":
        for fit in range(1, n_fits):
            differs = (values[:fit, :, 0] != values[fit, :, 0]).view(np.uint8)
            spread += differs.sum(axis=0, dtype=np.min_scalar_type(fit))
        return spread / (n_fits * (n_fits - 1))
    values = values.astype(np.float64, copy=False)
    # Offsets from the first fit lose nothing to a large mean, and give equal fits exactly 0.
    others = offsets = values[1:] - values[0]
    if isinstance(loss, LogLoss):  # a quarter of the symmetric divergence between two fits
        logarithms = loss._logarithms(values) / 2
        others = logarithms[1:] - logarithms[0]
    totals = offsets.sum(axis=0)
    spread += np.einsum("fcs,fcs->c", offsets, others)
    spread -= (
        np.einsum("cs,cs->c", totals, totals if others is offsets else others.sum(axis=0)) / n_fits
    )
    return np.maximum(spread, 0) / (n_fits - 1)


class _Errors(NamedTuple):
    """The standard errors of a term, besides that from the test rows."""

    pool: float  # with the doubt of the calibration
    replicates: float


class Calibration:
    """The terms of one configuration, from a `Measurement` of some stages, largest first.

    The first has the size that the terms are for. Any of the others may be missing.
    """

    def __init__(
        self, loss: Loss, truth: Truth, stages: Sequence[Measurement], n_units: int
    ) -> None:
        self._loss, self._truth, self._stages, self._n_units = loss, truth, stages, n_units
        by_row = np.ones(len(truth.observed)) if truth.weights is None else truth.weights
        n_outputs = truth.observed.size // len(by_row)
        self._rows = RowWeights(by_row, truth.groups)
        self._weights = np.repeat(self._rows.shares / n_outputs, n_outputs)
        self._parted = [each for each in stages if each.losses.shape[1] > 1]
        self._is_direct = len(self._parted) == len(stages)
        self._is_small = not self._is_direct and (len(self._parted) < 2 or n_units < _FEW_UNITS)
        scale = self._variance_per_spread()
        self._scores = [Scores(each.size, each.losses, each.spreads * scale) for each in stages]
        if not self._parted:  # all that shows is how much the anchors differ by their seeds
            by_pairs = KohaviWolpert() if loss._takes == "labels" else loss
            terms = by_pairs._split(stages[0].sums, stages[0].notes, truth)[1]
            by_seed = self._mean(terms["variance"])
            self._scores[0] = self._scores[0]._replace(spreads=stages[0].spreads + by_seed)
        self._trend = Trend(self._scores, self._is_small)

    @functools.cached_property
    def _cases(self) -> tuple[Array, Terms]:
        return self._by_case(self._trend.estimate)

    @property
    def main(self) -> Array:
        """The main prediction by case."""
        return self._cases[0]

    @property
    def terms(self) -> Terms:
        """Each term by case. They add up, and their weighted means are the totals."""
        return self._cases[1]

    @functools.cached_property
    def totals(self) -> dict[str, float]:
        return {name: self._mean(values) for name, values in self.terms.items()}

    @property
    def remark(self) -> str | None:
        """Why the split of the loss is uncertain, if it is."""
        if self._is_small:
            cause = "The pool is too small to show a trend over its parts"
        elif not self._is_direct and not self._trend.is_smooth:
            cause = "Fits on parts of the pool follow no smooth trend up to the full size"
        elif not self._is_direct and self._trend.is_rising:
            cause = (
                "The variance still grows with the rows, towards a peak that the pool does not show"
            )
        elif self._has_close_votes:
            cause = (
                "The fits miss most test rows and disagree on most, which makes their votes close"
            )
        elif self._is_erratic:
            cause = "The fits depend too much on which rows they get to show a clear trend"
        else:
            return None
        return (
            f"{cause}, so the loss is measured but its split into bias and variance is uncertain."
        )

    @property
    def _has_close_votes(self) -> bool:
        """Whether fits miss most cases, and two of the largest disjoint ones disagree on most."""
        if not isinstance(self._loss, ZeroOne) or not self._parted:
            return False
        return bool(min(self._trend.estimate.loss, 2 * self._parted[0].spreads.mean()) > 0.5)

    @property
    def _is_erratic(self) -> bool:
        """Whether the pool leaves the variance in doubt by more than itself, and by enough to matter."""
        variance = self.totals["variance"]
        error = self._errors("variance", variance, self._trend.estimate).pool
        return error > max(variance, _NEGLIGIBLE * self.totals["loss"])

    def interval(self, term: str, confidence: float) -> tuple[float, float]:
        """Return an interval that covers the test rows, the replicates, the pool and the calibration."""
        return self._interval(self.terms, self._trend.estimate, term, confidence)

    def difference(self, other: "Calibration", term: str, confidence: float) -> tuple[float, float]:
        """Return an interval for this term less another's, on the same test rows and draws."""
        ours = self._errors(term, self.totals[term], self._trend.estimate)
        theirs = other._errors(term, other.totals[term], other._trend.estimate)
        # Errors cancel as far as the two learners do well and badly on the same parts.
        likeness = self._likeness(other) ** (1 if term == "loss" else 2)
        errors = [
            math.sqrt((a - b) ** 2 + 2 * (1 - likeness) * a * b)
            for a, b in zip(ours, theirs, strict=True)
        ]
        margin = self._margin(self.terms[term] - other.terms[term], _Errors(*errors), confidence)
        difference = self.totals[term] - other.totals[term]
        return difference - margin, difference + margin

    def unsettled(self) -> float:
        """Return the largest standard error that more replicates would remove, as a share of the loss.

        Few cycles measure it poorly, so it is raised as a 95% interval would be. A study waits for
        this, so it needs no terms by case: the 0/1 bias is taken to move with the spread by the ratio
        of the loss to its shared part, which is close to what `_sensitivities` finds.
        """
        loss, spread = self._trend.estimate[:2]
        slope = 1 / max(1 - share(spread, loss), 0.25) if isinstance(self._loss, ZeroOne) else 1
        slopes = np.array([[1, 0], [0, slope], [1, -slope]])  # of the loss, net variance and bias
        most = math.sqrt(max(np.diag(slopes @ self._jackknife @ slopes.T).max(), 0))
        return share(most * stdtrit(self._n_groups - 1, 0.975) / ndtri(0.975), loss)

    def forecast(self, size: float, confidence: float) -> dict[str, tuple[float, float, float]]:
        """Return each term's value, low and high for `size` units: one to four times the study's."""
        estimate = self._trend.forecast(size)
        terms = self._by_case(estimate)[1]
        # Adjusted votes cannot put right a case that every fit got wrong.
        scale = min(share(estimate.loss, self._mean(terms["loss"])), 1)
        terms = {name: values * scale for name, values in terms.items()}
        return {
            name: (self._mean(values), *self._interval(terms, estimate, name, confidence))
            for name, values in terms.items()
        }

    def _mean(self, by_case: Floats) -> float:
        return float((self._weights * by_case).sum())

    def _split(self, stage: Measurement) -> tuple[Array, Terms]:
        return self._loss._split(stage.sums, stage.notes, self._truth)

    def _variance_per_spread(self) -> float:
        """Under the log loss, the variance is no mean over pairs, and is only near the spread.

        Their ratio comes from a stage whose rounds overlap little. An overlap hides a share of the
        variance that lies between 0 and itself.
        """
        if not isinstance(self._loss, LogLoss | CustomLoss) or not self._parted:
            return 1.0
        apart = [each for each in self._parted if 4 * each.size <= self._n_units]
        stage = apart[0] if apart else self._parted[-1]
        shown = 1 - stage.size / self._n_units / 2
        return share(self._mean(self._split(stage)[1]["variance"]), shown * stage.spreads.mean())

    @functools.cached_property
    def _votes(self) -> Votes:
        """Fits on more than an eighth of the pool overlap too much to show the votes' shape alone."""
        least = min(self._stages[0].size, self._n_units // 8)
        votes = self._stages[0].sums.astype(np.uint32)
        for each in self._stages[1:]:
            votes += each.sums * (each.size >= least)
        first, right = self._stages[0], self._truth.observed.ravel()
        return Votes(votes, first.sums, right, self._weights, are_sparse(first.notes))

    def _by_case(self, estimate: Estimate, may_flatten: bool = False) -> tuple[Array, Terms]:
        """Flattened votes are near ties, which the least tilt decides; so the 0/1 terms avoid them."""
        if self._loss._takes == "labels":
            votes = self._votes
            # The spread needs no correction for the number of replicates.
            loss = KohaviWolpert() if isinstance(self._loss, KohaviWolpert) else self._loss
            shares = votes.adjusted(*estimate[:2], may_flatten or isinstance(loss, KohaviWolpert))
            notes = self._stages[0].notes
            if are_sparse(notes):  # a pattern's cases differ in their classes
                return loss._split(shares[:, votes.pattern], notes, self._truth)
            main, terms = loss._split(shares, notes, Truth(votes.right, self._truth.classes))
            return main[votes.pattern], {name: each[votes.pattern] for name, each in terms.items()}
        n_used = 1 if self._is_direct else 2
        splits = [self._split(each) for each in self._stages[:n_used]]
        losses = [terms["loss"] for _, terms in splits]
        bias = self._shared_out(
            estimate.loss - estimate.spread, [terms["bias"] for _, terms in splits], losses
        )
        spreads = [each.spread_sums for each in self._parted[:n_used]] or [splits[0][1]["variance"]]
        variance = self._shared_out(estimate.spread, spreads, losses)
        terms = {"loss": bias + variance, "bias": bias, "variance": variance}
        return splits[0][0], terms | {"net_variance": variance}

    def _shared_out(self, total: float, profiles: list[Floats], otherwise: list[Floats]) -> Floats:
        """Return values by case that have the mean `total`, and the mean shape of some profiles."""
        for choice in (profiles, otherwise):
            shapes = [each / self._mean(each) for each in choice if self._mean(each) > 0]
            if shapes:
                return np.asarray(total * np.mean(shapes, axis=0))
        return np.full(len(self._weights), total)

    @property
    def _n_groups(self) -> int:
        n_rounds = min(len(each.spreads) for each in self._parted or self._stages)
        return min(n_rounds, _MOST_JACKKNIFE_GROUPS)

    @functools.cached_property
    def _jackknife(self) -> Floats:
        """Return the replicates' covariance of the loss and the spread, by leaving out cycles."""
        n_groups, estimates = self._n_groups, []
        for group in range(n_groups):
            stages = []
            for each in self._scores:
                kept = (np.arange(len(each.losses)) % n_groups != group) | each.is_anchor
                stages.append(Scores(each.size, each.losses[kept], each.spreads[kept]))
            estimates.append(Trend(stages, self._is_small).estimate[:2])
        covariance: Floats = np.cov(np.transpose(estimates), ddof=0) * (n_groups - 1)
        if not self._is_direct:
            anchors = self._scores[0].losses
            covariance[0, 0] += anchors.var(ddof=1) / anchors.size
        return covariance

    def _errors(self, term: str, value: float, estimate: Estimate) -> _Errors:
        """Carry the errors of the loss and of the spread over to a term."""
        # A pool that holds several training sets averages over them.
        held = math.sqrt(self._trend.size / self._n_units)
        scatter = unsteadiness = 0.0
        if self._parted:
            largest = self._scores[0 if self._is_direct else 1]
            in_fit, n_parts = largest.size / self._n_units, largest.losses.shape[1]
            scatter = largest.scatter() * held
            # A spread that varies much between shuffles rests on few rows, and so varies between pools.
            unsteadiness = share(largest.spreads.std(ddof=1), largest.spreads.mean())
            unsteadiness *= math.sqrt(min(n_parts * in_fit, 1) / 2)
        of_spread = math.hypot(unsteadiness * estimate.spread, estimate.spread_doubt)

        slope, leeway = self._sensitivities[term]
        has_shape = isinstance(self._loss, ZeroOne | LogLoss | CustomLoss) and term != "loss"
        of_shape = _DOUBT_OF_SHAPE * has_shape * held * estimate.spread
        follows_loss = term in ("loss", "bias")
        if follows_loss:
            of_level = math.hypot(scatter * value, estimate.loss_doubt)
        else:  # a pool that raises the loss raises the spread by more than its share
            of_level = scatter * math.sqrt(abs(value) * estimate.loss)
        slopes = np.array([follows_loss, slope])
        return _Errors(
            math.hypot(of_level, slope * of_spread, of_shape, leeway / 2),
            math.sqrt(max(slopes @ self._jackknife @ slopes, 0)),
        )

    @functools.cached_property
    def _sensitivities(self) -> dict[str, tuple[float, float]]:
        """Each term's slope against the spread, and how far it would move if the votes were flattened."""
        slopes = dict.fromkeys(self.totals, 1.0) | {"loss": 0.0, "bias": -1.0}
        found = {term: (slope, 0.0) for term, slope in slopes.items()}
        loss, spread = self._trend.estimate[:2]
        if isinstance(self._loss, ZeroOne) and spread > 0:
            at, under = (self._by_case(Estimate(loss, k * spread), True)[1] for k in (1, 0.9))
            for term in found.keys() - {"loss"}:
                measured = self._mean(at[term] - under[term]) / (0.1 * spread)
                slope = (
                    slopes[term] if term == "variance" or not self._trend.is_smooth else measured
                )
                leeway = abs(self._mean(at[term]) - self.totals[term])
                # Which of several near ties wins on fresh samples does not show in one pool.
                found[term] = slope, max(leeway, loss / 4 * self._has_close_votes)
        return found

    def _likeness(self, other: "Calibration") -> float:
        """Return the correlation of two learners' losses over the same parts, or 0."""
        ours, theirs = self._parted[:2], other._parted[:2]
        layouts = [[(each.size, each.losses.shape) for each in side] for side in (ours, theirs)]
        if layouts[0] != layouts[1] or not ours:
            return 0.0
        a, b = (
            np.concatenate([(each.losses.T - each.losses.mean(axis=1)).ravel() for each in side])
            for side in (ours, theirs)
        )
        return min(max(share(a @ b, math.sqrt(a @ a) * math.sqrt(b @ b)), 0), 1)

    def _interval(
        self, terms: Terms, estimate: Estimate, term: str, confidence: float
    ) -> tuple[float, float]:
        value, is_vote = self._mean(terms[term]), self._loss._takes == "labels"
        errors = self._errors(term, value, estimate)
        if is_vote:
            # A kind of row that a pool holds about once may be missing from this one. Fresh fits
            # would then differ on such test rows, however well the pool's agree.
            errors = errors._replace(pool=math.hypot(errors.pool, 1 / self._n_units))
        margin = self._margin(terms[term], errors, confidence, is_vote)
        lowest = -1.0 if isinstance(self._loss, ZeroOne) and term == "net_variance" else 0.0
        return max(value - margin, lowest), min(value + margin, 1.0 if is_vote else np.inf)

    def _margin(
        self, by_case: Floats, errors: _Errors, confidence: float, is_share: bool = False
    ) -> float:
        # The pool's error is measured on the rounds too, and cannot be surer than its units allow.
        others = [
            VarianceComponent(errors.replicates**2, self._n_groups - 1),
            VarianceComponent(errors.pool**2, min(2 * self._n_groups, self._n_units)),
        ]
        by_row = by_case.reshape(len(self._rows.shares), -1).mean(axis=1)
        return self._rows.margin(by_row, others, confidence, is_share)
