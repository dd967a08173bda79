"""How far each prediction would be from that of your model, had the rows been others.

Your model, the *reference*, is that of the whole pool (Riley and Collins 2023). Under the default
sampler and on a source, the first replicate is that model, at the wanted size.

The default sampler's parts are smaller than the reference and lie inside its rows. So they only tell
which rows are unstable. The mean over the rows is set to the distance between independent fits, carried
to the wanted size as the variance was.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtri, stdtrit

from fastlearn.replicates import Query
from fastlearn.study.decomposition._sparse_votes import are_sparse
from fastlearn.study.decomposition._trend import share
from fastlearn.study.decomposition.questions._basis import Basis
from fastlearn.study.decomposition.questions._sums import (
    append,
    case_weights,
    opened,
    partner_of,
    start_pairs,
)
from fastlearn.study.design._truth import Truth
from fastlearn.study.engine._collectors import FittedReplicate, Sums
from fastlearn_kernels.arrays import Array, Floats

_MEASURES = {
    "labels": ["disagreement"],
    "numbers": ["mean_absolute_difference"],
    "probabilities": ["mean_absolute_difference", "disagreement"],
}
# A distance grows as the root of the variance if all fits differ a little, and in proportion to it if a
# few differ much.
_LEAST_POWER, _MOST_POWER = 0.5, 1.0
_MOST_LOG_ODDS = 8.0


@dataclass(frozen=True)
class Distances:
    """Collects the reference's predictions, and the replicates' distances from them.

    Labels need no more than the reference, since their loss counts the votes.
    """

    kind: str
    truth: Truth
    fits_the_pool: bool  # whether the reference takes a fit of its own
    may_refit: bool  # also for an estimator that has no fast path

    @property
    def name(self) -> str:
        return f"{self.kind}.instability"

    def start(self) -> Sums:
        shape, n_measures = self.truth.prediction_shape(self.kind), len(_MEASURES[self.kind])
        return start_pairs(shape, float) | {
            "reference": np.empty((0, *shape), np.int32 if self.kind == "labels" else float),
            # The count, the first measure's squares, and each measure.
            "distances": np.empty((0, self.truth.observed.size)),
            # For the two largest parted stages: the count of pairs, and each measure between them.
            "pairs": np.empty((0, 1 + n_measures)),
        }

    def collect(self, fitted: FittedReplicate) -> Sequence[Any]:
        draw = fitted.draw
        references: Sequence[Any] = [None] * fitted.n_settings
        if draw.number == 0 and not self.fits_the_pool:
            references = fitted.on_test_rows(self.kind)
        elif draw.number == 0 and (self.may_refit or not fitted.fitter.refits):
            whole = draw.replicate._replace(counts=np.ones_like(draw.replicate.counts))
            references = fitted.another(whole).predict(self.kind, Query("test"))
        if self.kind == "labels" or (draw.place is not None and draw.halvings not in (0, 1)):
            return [(each, None) for each in references]
        place = draw.tested, draw.halvings, draw.place and draw.place.part
        own = fitted.on_test_rows(self.kind)
        return [(a, (b, *place)) for a, b in zip(references, own, strict=True)]

    def merge(self, sums: Sums, number: int, part: Any) -> None:
        reference, own = part
        if reference is not None:
            append(sums, "reference", reference)
        if own is None or not len(sums["reference"]) or not len(own[0]):
            return
        predictions, tested, halvings, at = own
        if not halvings and (number or self.fits_the_pool):
            cases, reference = self.truth.cases_of(tested), sums["reference"][0]
            found = self._between(predictions, reference if tested is None else reference[tested])
            totals = opened(sums, "distances", 2 + len(found))
            for total, values in zip(totals, [1, found[0] ** 2, *found], strict=True):
                total[cases] += values
        if (
            halvings is not None
            and (other := partner_of(sums, number, at, predictions)) is not None
        ):
            weights = None if self.truth.weights is None else case_weights(self.truth)
            means = [
                np.average(each, weights=weights) for each in self._between(predictions, other)
            ]
            opened(sums, "pairs", 2)[halvings] += [1, *means]

    def _between(self, one: Array, other: Array) -> list[Array]:
        """Return each measure by case. With two classes, the first is the gap in either's probability."""
        gaps = np.abs(one - other)
        if self.kind == "numbers":
            return [gaps.ravel()]
        halved = np.einsum("...c->...", gaps).ravel() / 2
        return [halved, (one.argmax(axis=-1) != other.argmax(axis=-1)).ravel()]


def reference_of(basis: Basis) -> Array | None:
    sums = basis.sums.get(f"{basis.loss._takes}.instability")
    return sums["reference"][0] if sums and len(sums["reference"]) else None


def instability_of(basis: Basis, is_replicate: bool, confidence: float) -> dict[str, Floats]:
    """Return each measure as [value, low, high] by case. The reference may be the first replicate."""
    kind, found = basis.loss._takes, {}
    if basis.rounds is not None and basis.parted_stages[0] not in basis.measurements:
        raise ValueError(
            "The estimator could not be fitted on parts of the pool, so none can be compared."
        )
    sums = basis.sums[f"{kind}.instability"]
    counts, squares, *totals = (
        _counted_votes(basis, is_replicate) if kind == "labels" else sums["distances"]
    )
    counts = np.maximum(counts, 1)
    for at, (name, total) in enumerate(zip(_MEASURES[kind], totals, strict=True)):
        mean = total / counts
        ends = (
            _wilson(mean, counts, confidence)
            if name == "disagreement"
            else _student(mean, squares / counts, counts, confidence)
        )
        values = np.clip([mean, *ends], 0, np.inf if kind == "numbers" else 1)
        if basis.rounds is not None:
            values = _stretch(basis, mean, _level(basis, sums, at))(values)
        found[name] = values
    return found


def _counted_votes(basis: Basis, is_replicate: bool) -> list[Array]:
    """Return what `Distances` would have summed, from the votes."""
    votes, notes = (basis.sums[basis.loss.name][name] for name in ("sums", "notes"))
    stage = None if basis.rounds is None else basis.parted_stages[0]
    votes = votes.sum(axis=0) if stage is None else votes[stage]
    reference = reference_of(basis)
    assert reference is not None
    counts = votes.sum(axis=0)
    labels = notes if are_sparse(notes) else np.arange(len(votes))[:, None]
    others = votes.sum(axis=0, where=labels != reference.ravel())
    return [counts - (is_replicate and not stage), others, others]


def _wilson(shares: Floats, counts: Array, confidence: float) -> tuple[Floats, Floats]:
    pull = ndtri((1 + confidence) / 2) ** 2 / counts
    centre, margin = shares + pull / 2, np.sqrt(pull * shares * (1 - shares) + pull**2 / 4)
    low, high = (centre - margin) / (1 + pull), (centre + margin) / (1 + pull)
    return np.where(shares > 0, low, 0), np.where(shares < 1, high, 1)


def _student(
    mean: Floats, square: Floats, counts: Array, confidence: float
) -> tuple[Floats, Floats]:
    distinct, which = np.unique(np.maximum(counts - 1, 1), return_inverse=True)
    factors = stdtrit(distinct, (1 + confidence) / 2) / np.sqrt(distinct)
    margin = np.where(counts > 1, factors[which] * np.sqrt(np.maximum(square - mean**2, 0)), np.inf)
    return mean - margin, mean + margin


def _level(basis: Basis, sums: Sums, measure: int) -> float:
    """Return a measure's mean between independent fits of the wanted size."""
    if basis.loss._takes == "labels":
        return 2 * basis.spread()
    stages = [each for each in basis.parted_stages[:2] if each in basis.measurements]
    distances = [share(each[1 + measure], each[0]) for each in sums["pairs"][: len(stages)]]
    spreads, power = [basis.spread(each) for each in stages], _LEAST_POWER
    if len(stages) == 2 and min(*distances, *spreads) > 0 and spreads[0] != spreads[1]:
        power = math.log(distances[0] / distances[1], spreads[0] / spreads[1])
    power = min(max(power, _LEAST_POWER), _MOST_POWER)
    return float(distances[0] * share(basis.spread(), spreads[0]) ** power)


def _stretch(basis: Basis, by_case: Floats, level: float) -> Callable[[Any], Any]:
    """Return the map that gives values the mean `level`: one factor, for shares on their odds."""
    if not (mean := basis.mean(basis.by_row(by_case))) > 0:
        return lambda values: values
    if basis.loss._takes == "numbers":
        return lambda values: values * (level / mean)
    odds = logit(np.clip(by_case, 0, 1))

    def excess(shift: float) -> float:
        return basis.mean(basis.by_row(expit(odds + shift))) - level

    reach = _MOST_LOG_ODDS
    is_within = excess(-reach) < 0 < excess(reach)
    shift = brentq(excess, -reach, reach) if is_within else math.copysign(reach, level - mean)
    return lambda values: expit(logit(values) + shift)
