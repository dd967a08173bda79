"""Intervals for a term, or for the difference of two studies' terms.

The estimate is a mean over test rows of a function of the replicates, and both are random. The rows
give the usual variance of a mean. The replicates give a delete-half jackknife over the tally's groups;
deleting one group at a time would overstate the variance of the 0/1 bias, which is not smooth. Both
include the part that varies by row and by replicate independently, so that is taken off once.
"""

import itertools
import numbers
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import hadamard

from fastlearn.study.decomposition._losses import KohaviWolpert, ZeroOne
from fastlearn.study.decomposition._margins import RowWeights, VarianceComponent
from fastlearn.study.decomposition._tally import N_GROUPS, Tally
from fastlearn_kernels.arrays import Array, Floats


def check_confidence(confidence: float) -> None:
    if not (isinstance(confidence, numbers.Real) and 0 < confidence < 1):
        raise ValueError(f"confidence must be between 0 and 1, such as 0.95; got {confidence!r}.")


class Uncertainty:
    """How uncertain each term of a tally is, or of the first of two less the second."""

    def __init__(self, tallies: Sequence[Tally]) -> None:
        self._n_groups = min(tallies[0].n_replicates, N_GROUPS)
        if self._n_groups < 2:
            raise ValueError("An interval needs at least 2 replicates.")
        truth, (is_tested, whole) = tallies[0].truth, _by_row(tallies, range(N_GROUPS))
        weights = is_tested * (1.0 if truth.weights is None else truth.weights)
        self._rows, self._terms = RowWeights(weights, truth.groups), list(whole)
        self._values = np.where(is_tested, list(whole.values()), 0.0)
        self._of_replicates = self._jackknife(tallies, self._values, is_tested)
        self._is_share = len(tallies) == 1 and tallies[0].loss._takes == "labels"

    def _jackknife(self, tallies: Sequence[Tally], values: Floats, is_tested: Array) -> Floats:
        totals, sums, squares = [], np.zeros(1), np.zeros(1)
        for half in halves_of(self._n_groups):
            in_half, terms = _by_row(tallies, half)
            by_row = np.where(in_half & is_tested, list(terms.values()) - values, 0)
            shifts = np.array([self._rows.by_unit(each) for each in by_row])
            totals.append(shifts.sum(axis=1))
            sums, squares = sums + shifts, squares + (shifts**2).sum(axis=1)
        independent = squares / len(totals) - (np.square(sums) / len(totals) ** 2).sum(axis=1)
        n_kept = self._n_groups // 2
        # The halves also show how a term drifts with the number of replicates, as the 0/1 bias does.
        self.wander = np.abs(np.mean(totals, axis=0)) + 2 * np.std(totals, axis=0)
        excess: Floats = np.maximum(np.var(totals, axis=0) - independent, 0)
        return excess * n_kept / (self._n_groups - n_kept)

    def margin(self, term: str, confidence: float) -> float:
        """Return half the width of the term's interval."""
        at = self._terms.index(term)
        of_replicates = VarianceComponent(self._of_replicates[at], self._n_groups - 1)
        return self._rows.margin(self._values[at], [of_replicates], confidence, self._is_share)


def _by_row(tallies: Sequence[Tally], groups: Sequence[int]) -> tuple[Array, dict[str, Floats]]:
    splits = [tally.split(groups) for tally in tallies]
    is_tested = np.logical_and.reduce([each[0] for each in splits])
    terms = splits[0][2]
    if len(splits) == 2:
        terms = {name: values - splits[1][2][name] for name, values in terms.items()}
    return is_tested, {name: values.mean(axis=1) for name, values in terms.items()}


def halves_of(n_groups: int) -> Iterator[Sequence[int]]:
    """Yield sets of half the groups, in which any two groups meet equally often."""
    if n_groups < N_GROUPS:
        yield from itertools.combinations(range(n_groups), n_groups // 2)
        return
    for signs in hadamard(N_GROUPS)[1:]:
        yield np.flatnonzero(signs > 0).tolist()
        yield np.flatnonzero(signs < 0).tolist()


class TalliedTerms:
    """The terms that a named sampler or a source gives. It answers what a `Calibration` answers."""

    remark = None

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self.is_tested, self.main, self.terms = tally.split()
        weights = self.is_tested * (1.0 if tally.truth.weights is None else tally.truth.weights)
        if not weights.any():
            raise ValueError(
                "No replicate left out a row to be tested on, or all such rows have weight 0."
            )
        rows = slice(None) if self.is_tested.all() else self.is_tested
        used = None if tally.truth.weights is None else weights[rows]
        self.totals = {
            name: float(np.average(values[rows].mean(axis=1), weights=used))
            for name, values in self.terms.items()
        }
        self._others: dict[TalliedTerms | None, Uncertainty] = {}

    def _uncertainty(self, other: "TalliedTerms | None" = None) -> Uncertainty:
        if other not in self._others:
            self._others[other] = Uncertainty([each._tally for each in (self, other) if each])
        return self._others[other]

    def interval(self, term: str, confidence: float) -> tuple[float, float]:
        loss, value = self._tally.loss, self.totals[term]
        margin = self._uncertainty().margin(term, confidence)
        is_signed = (isinstance(loss, ZeroOne) and term in ("net_variance", "noise")) or (
            loss == KohaviWolpert(correction=True) and term == "bias"
        )
        low = max(value - margin, -np.inf if is_signed else 0.0)
        return low, min(value + margin, 1.0 if loss._takes == "labels" else np.inf)

    def difference(
        self, other: "TalliedTerms", term: str, confidence: float
    ) -> tuple[float, float]:
        difference = self.totals[term] - other.totals[term]
        margin = self._uncertainty(other).margin(term, confidence)
        return difference - margin, difference + margin

    def unsettled(self) -> float:
        """Return the most that more replicates might move any term, as a share of the loss."""
        loss = self.totals["loss"]
        return float(self._uncertainty().wander.max() / loss) if loss > 0 else 0.0
