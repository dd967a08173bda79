"""The terms of groups of test rows, and the gaps between them (Chen, Johansson and Sontag 2018).

A group's interval has three parts. Its own rows give one. It takes its share of what moves the overall
term. And a fit may favour one group over another, as by moving the boundary between two classes, which
leaves the overall term as it is. That shows in the differences between independent fits, or between
halves of the replicates.

The default sampler shares the loss out among the rows with the help of its smaller fits. That overstates
a group that gains more from rows than others do, as a minority may. The fits of the wanted size show it,
and the group's terms are then moved to them.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from fastlearn.study.decomposition._intervals import halves_of
from fastlearn.study.decomposition._loss import Loss, Terms
from fastlearn.study.decomposition._margins import RowWeights
from fastlearn.study.decomposition._tally import N_GROUPS, Tally
from fastlearn.study.decomposition._trend import share
from fastlearn.study.decomposition.questions._basis import Basis
from fastlearn.study.decomposition.questions._sums import (
    append,
    case_weights,
    partner_of,
    start_pairs,
)
from fastlearn.study.design._truth import Truth
from fastlearn.study.engine._collectors import FittedReplicate, Sums
from fastlearn_kernels.arrays import Array, Floats, Ints

if TYPE_CHECKING:
    import pandas as pd

N_PAIRS = 8
# A group is moved if the fits of the wanted size are this many standard errors from its rows' mean.
_CLEAR_MISS = 2.5
_RAKINGS = 20


@dataclass(frozen=True)
class PairedLosses:
    """Keeps, for the default sampler's first pairs of large fits, the gap in each case's loss."""

    loss: Loss
    truth: Truth

    @property
    def name(self) -> str:
        return f"{self.loss.name}.pairs"

    def start(self) -> Sums:
        n_cases, dtype = (
            self.truth.observed.size,
            np.int8 if self.loss._takes == "labels" else float,
        )
        return start_pairs((n_cases,), dtype) | {"gaps": np.empty((0, n_cases), dtype)}

    def collect(self, fitted: FittedReplicate) -> Sequence[Any]:
        draw = fitted.draw
        if draw.place is None or draw.halvings != 0 or draw.place.round >= N_PAIRS:
            return [None] * fitted.n_settings
        return [(draw.place.part, each) for each in fitted.on_test_rows(self.loss._takes)]

    def merge(self, sums: Sums, number: int, part: Any) -> None:
        if part is not None and len(sums["gaps"]) < N_PAIRS:
            at, predictions = part
            losses = self.loss._of(predictions, self.truth.observed).ravel()
            if (other := partner_of(sums, number, at, losses)) is not None:
                append(sums, "gaps", other - losses)


class _Doubts(NamedTuple):
    """What makes one term of each group uncertain."""

    of_rows: Floats  # [group]: a margin
    overall: Floats  # [group]: its share of the overall margin, which moves all groups together
    shifts: Floats  # [draw, group]: chance errors besides that, with a mean of 0
    of_single_rows: Floats  # [group]: the part of their variance that `of_rows` has too
    of_calibration: Floats  # [group]: how far the fits of the wanted size are from the estimate


class Groups:
    """The tested cases of a result, parted by their `codes`. Groups without weight are left out."""

    def __init__(self, basis: Basis, codes: Ints, stage: int, follows_fits: bool) -> None:
        """`stage` has the wanted size. Classes need not follow its fits: the calibration knows them."""
        self._follows_fits = follows_fits
        self._basis, self._stage, truth = basis, stage, basis.truth
        n_outputs = truth.observed.size // len(truth.observed)
        self._cases = np.flatnonzero(np.repeat(basis.is_tested, n_outputs))
        weights = case_weights(truth)[self._cases]
        totals = np.bincount(codes, weights)
        self.present = np.flatnonzero(totals)
        self.sizes = np.bincount(codes)[self.present]
        self.shares = totals[self.present] / totals.sum()
        is_kept = totals[codes] > 0
        self._cases, self._codes = (
            self._cases[is_kept],
            np.searchsorted(self.present, codes[is_kept]),
        )
        self._weights = weights[is_kept] / totals[codes[is_kept]]
        self._units = None
        if truth.groups is not None or n_outputs > 1:
            rows = self._cases // n_outputs
            self._units = rows if truth.groups is None else truth.groups[rows]

    def means(self, by_case: Array) -> Floats:
        # The weights sum to 1 only up to rounding, and a mean of ones must be 1.
        return self._sums(self._weights * by_case.ravel()[self._cases]) / self._sums(self._weights)

    def _sums(self, values: Array) -> Array:
        return np.bincount(self._codes, values, len(self.present))

    def terms(self, names: Sequence[str], confidence: float | None) -> dict[str, Floats]:
        """Return each term by group, and `<term>_low` and `<term>_high` if there is a `confidence`."""
        columns = self._values(names)
        for name, doubts in self._doubts(names, confidence).items():
            assert confidence is not None
            margins, values = _margins(doubts, confidence), columns[name]
            is_signed = name in ("net_variance", "noise") and "biased_variance" in names
            least = np.minimum(values, -1.0 if is_signed else 0.0)
            most = 1.0 if self._basis.loss._takes == "labels" else np.inf
            columns[f"{name}_low"] = np.maximum(values - margins, least)
            columns[f"{name}_high"] = np.minimum(values + margins, np.maximum(values, most))
        return columns

    def gaps(
        self, names: Sequence[str], reference: int, confidence: float | None
    ) -> dict[str, Floats]:
        """Like `terms`, for each group less one of them."""
        columns = self.terms(names, None)
        columns = {name: values - values[reference] for name, values in columns.items()}
        for name, each in self._doubts(names, confidence).items():
            assert confidence is not None
            doubts = _Doubts(
                np.hypot(each.of_rows, each.of_rows[reference]),
                each.overall - each.overall[reference],
                each.shifts - each.shifts[:, [reference]],
                each.of_single_rows + each.of_single_rows[reference],
                each.of_calibration - each.of_calibration[reference],
            )
            margins = _margins(doubts, confidence)
            columns |= {
                f"{name}_low": columns[name] - margins,
                f"{name}_high": columns[name] + margins,
            }
        return columns

    def _doubts(self, names: Sequence[str], confidence: float | None) -> dict[str, _Doubts]:
        basis, doubts = self._basis, {}
        if confidence is None or basis.n_replicates < 2:
            return {}
        terms = basis.estimate.terms
        moved = self._values(names)["loss"] - self.means(terms["loss"])
        missed = self._missed_by_calibration()[0] - moved
        sizes = {name: self.means(np.abs(terms[name])) for name in names}
        relative = {name: each * share(1, each @ self.shares) for name, each in sizes.items()}
        shifts: dict[str, list[tuple[Floats, Floats]]] = {name: [] for name in names}
        for chance in self._chance_errors(names):
            for name in names:
                weighted = self._weights * chance[name].ravel()[self._cases]
                by_group = self._sums(weighted)
                own = by_group - relative[name] * (by_group @ self.shares)
                shifts[name].append((own, self._sums(weighted**2) * (1 - self.shares)))
        for name, of_rows in zip(names, self._margins_of_rows(names, confidence), strict=True):
            found = np.reshape(shifts[name] or np.zeros(2 * len(of_rows)), (-1, 2, len(of_rows)))
            overall = relative[name] * basis.margin_beyond_rows(name, confidence)
            doubts[name] = _Doubts(
                of_rows, overall, found[:, 0], found[:, 1].mean(axis=0), missed * self._part(name)
            )
        return doubts

    def _part(self, name: str) -> Floats:
        """Return by group how much of an error in the loss is taken to reach a term.

        The loss and the bias take all of it, and a smaller term the root of its share of the loss.
        """
        terms = self._basis.estimate.terms
        size, loss = self.means(np.abs(terms[name])), self.means(terms["loss"])
        ratio = np.divide(
            size, loss, out=np.ones_like(loss), where=(loss > size) & (name != "bias")
        )
        return np.sqrt(ratio)

    def _margins_of_rows(self, names: Sequence[str], confidence: float) -> Floats:
        """Return them as [term, group]."""
        terms, is_share = self._basis.estimate.terms, self._basis.loss._takes == "labels"
        order, margins = np.argsort(self._codes, kind="stable"), []
        for members in np.split(order, self.sizes.cumsum()[:-1]):
            units = self._units
            units = None if units is None else np.unique(units[members], return_inverse=True)[1]
            rows, cases = RowWeights(self._weights[members], units), self._cases[members]
            margins.append(
                [
                    rows.margin(terms[name].ravel()[cases], [], confidence, is_share)
                    for name in names
                ]
            )
        return np.transpose(margins)

    def _chance_errors(self, names: Sequence[str]) -> Iterator[Terms]:
        """Yield errors by case that are as large, and as alike between cases, as the estimate's own."""
        basis = self._basis
        if basis.rounds is None:
            yield from _between_halves(basis)
            return
        # The whole pool has less luck than one of its parts.
        parts = {name: np.zeros(basis.truth.observed.size) for name in names}
        for name, each in parts.items():
            each[self._cases] = self._part(name)[self._codes] * np.sqrt(basis.share_of_a_part / 2)
        for gaps in basis.sums[f"{basis.loss.name}.pairs"]["gaps"]:
            yield {name: gaps * each for name, each in parts.items()}

    def _missed_by_calibration(self) -> tuple[Floats, Floats]:
        """Return how much higher each group's loss is in the fits of the wanted size, and its variance."""
        basis = self._basis
        if basis.rounds is None:
            return np.zeros(len(self.present)), np.zeros(len(self.present))
        own, estimated = basis.measurements[self._stage], basis.estimate.terms["loss"]
        measured = basis.loss._split(own.sums, own.notes, basis.truth)[1]["loss"]
        scale = share(self.means(estimated) @ self.shares, self.means(measured) @ self.shares)
        by_case = measured * scale - estimated
        missed = self.means(by_case)
        deviations = self._weights * (by_case[self._cases] - missed[self._codes])
        # A few rows that happen to agree do not show a small variance.
        overall = (self.means(by_case**2) @ self.shares) * self._sums(self._weights**2)
        return missed, np.maximum(self._sums(deviations**2), overall)

    def _values(self, names: Sequence[str]) -> dict[str, Floats]:
        """Return the mean of each term, moved where the fits of the wanted size contradict it."""
        values = {name: self.means(self._basis.estimate.terms[name]) for name in names}
        missed, variance = self._missed_by_calibration()
        is_clear = missed**2 > _CLEAR_MISS**2 * variance
        if not (self._follows_fits and is_clear.any()):
            return values
        moves = np.zeros(len(missed))
        moves[is_clear] = missed[is_clear] - variance[is_clear] / missed[is_clear]
        return _raked(values, np.maximum(values["loss"] + moves, 0), self.shares)


def _raked(values: dict[str, Floats], losses: Floats, shares: Any) -> dict[str, Floats]:
    """Scale groups and terms in turn, until the groups have these losses and the terms their totals."""
    parts = {name: each for name, each in values.items() if name not in ("loss", "net_variance")}
    # Under the 0/1 loss, the part of the variance that neither hurts nor helps is scaled by itself.
    counted = [name for name in ("unbiased_variance", "biased_variance") if name in parts]
    parts["variance"] = np.maximum(parts["variance"] - sum(parts[each] for each in counted), 0)
    totals = {name: each @ shares for name, each in parts.items()}
    losses = losses * share(values["loss"] @ shares, losses @ shares)
    for _ in range(_RAKINGS):
        factors = np.divide(
            losses, values["loss"], out=np.ones_like(losses), where=values["loss"] > 0
        )
        # No factor is 0, so that each term keeps a group to carry its total.
        parts = {name: each * np.maximum(factors, 0.1) for name, each in parts.items()}
        parts = {name: each * share(totals[name], each @ shares) for name, each in parts.items()}
        net = parts.get("unbiased_variance", parts["variance"]) - parts.get("biased_variance", 0)
        values = values | parts | {"loss": parts["bias"] + net, "net_variance": net}
    return values | {"variance": parts["variance"] + sum(parts[each] for each in counted)}


def _between_halves(basis: Basis) -> Iterator[Terms]:
    tally = Tally(basis.loss, basis.truth, basis.n_replicates, **basis.sums[basis.loss.name])
    n_groups = min(basis.n_replicates, N_GROUPS)
    halves = (half for half in halves_of(n_groups) if n_groups % 2 or 0 in half)
    for half in itertools.islice(halves, N_GROUPS):
        rest = [each for each in range(n_groups) if each not in half]
        (in_one, _, one), (in_other, _, other) = tally.split(half), tally.split(rest)
        scale = np.sqrt(len(half) * len(rest)) / n_groups
        in_both = (in_one & in_other)[:, None]
        yield {name: np.where(in_both, one[name] - other[name], 0) * scale for name in one}


def _margins(doubts: _Doubts, confidence: float) -> Floats:
    own = np.maximum((doubts.shifts**2).mean(axis=0) - doubts.of_single_rows, 0)
    own *= stdtrit(len(doubts.shifts), (1 + confidence) / 2) ** 2
    margins: Floats = np.sqrt(
        doubts.of_rows**2 + doubts.overall**2 + own + doubts.of_calibration**2
    )
    return margins


def number_groups(labels: Any, rows: Ints | slice) -> tuple[Ints, "pd.Index"]:
    """Return the group of some rows, and the groups' names. Several columns give their combinations."""
    import pandas as pd

    if hasattr(labels, "to_pandas"):
        labels = labels.to_pandas()
    is_plain = np.ndim(labels) == 1 and not hasattr(labels, "iloc")
    table = (
        pd.DataFrame({"group": labels} if is_plain else labels).iloc[rows].reset_index(drop=True)
    )
    grouped = table.groupby([table[each] for each in table], dropna=False, observed=True)
    names = grouped.size().index
    return grouped.ngroup().to_numpy(), names.rename("group") if names.nlevels == 1 else names
