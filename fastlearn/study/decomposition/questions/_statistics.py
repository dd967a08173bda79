"""Numbers that describe each replicate's model, such as its coefficients, and how stable they are."""

import collections
import difflib
import itertools
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import numpy as np
from scipy import sparse
from scipy.special import chdtri, stdtrit

from fastlearn.replicates._members import last_step
from fastlearn.study.decomposition._stages import replicates_by_stage
from fastlearn.study.decomposition.questions._basis import Basis
from fastlearn.study.decomposition.questions._sums import append
from fastlearn.study.engine._collectors import FittedReplicate, Sums
from fastlearn_kernels.arrays import Floats

JACKKNIFE_BLOCKS = 10  # of the test rows, which show what their luck does to a score
_MOST_AXES = 3
_USUAL = ("coef_", "intercept_", "feature_importances_")
# What doubling the rows may do to a variance. That of a mean halves, and a faster fall rarely lasts.
_LEAST_FACTOR, _MOST_FACTOR = 0.45, 1.1
# The standard error of a standard deviation that is carried over one doubling, as a share of it.
_DOUBT_OF_STEP = 0.15


@dataclass(frozen=True)
class Statistic:
    """Keeps an array for each replicate. Its shape may vary, as where a replicate lacks a class."""

    title: str
    function: Callable[[Any], Any] | None = None  # None for the attribute of that name
    is_required: bool = True  # otherwise, the estimators that lack the attribute are passed over

    @property
    def name(self) -> str:
        return f"{type(self).__name__.lower()}.{quote(self.title, safe='')}"

    def start(self) -> Sums:
        # A row of the layout: the replicate, where its values end, and their shape, padded with -1.
        return {"values": np.empty(0), "layout": np.empty((0, 2 + _MOST_AXES), np.int64)}

    def limits(self, sums: Sums) -> tuple[float, float]:
        """Return the least and the most that a value can be."""
        return 0 if self.title == "feature_importances_" else -math.inf, math.inf

    def collect(self, fitted: FittedReplicate) -> Sequence[Any]:
        parts = []
        for at in range(fitted.n_settings):
            try:
                parts.append(self._measure(fitted, at))
            except Exception as error:
                # An error would take a small part out of the terms, which a question must not change.
                if not fitted.draw.stage:
                    error.add_note(f"This happened in computing {self.title!r}.")
                    raise
                parts.append(None)
        return parts

    def _measure(self, fitted: FittedReplicate, at: int) -> Any:
        if fitted.is_degenerate:
            return None
        if self.function is not None:
            return self._as_numbers(self.function(fitted.plain(at).estimator))
        if lacks_attribute(fitted.fitter.settings[at], self.title):
            return None
        if offered := fitted.offered("attribute", self.title):
            return self._as_numbers(offered[at])
        estimator = last_step(fitted.plain(at).estimator)
        if not (self.is_required or hasattr(estimator, self.title)):
            return None
        return self._as_numbers(getattr(estimator, self.title))

    def _as_numbers(self, value: Any) -> Floats:
        array = np.asarray(value.toarray() if sparse.issparse(value) else value)
        if array.dtype.kind not in "biuf" or array.ndim > _MOST_AXES:
            raise ValueError(
                f"{self.title!r} must be a number, or an array of them with at most {_MOST_AXES} axes; "
                f"got {type(value).__name__} of {array.dtype}, with shape {array.shape}."
            )
        return array.astype(np.float64)

    def merge(self, sums: Sums, number: int, part: Any) -> None:
        if part is None:
            return
        start = sums["layout"][-1, 1] if len(sums["layout"]) else 0
        if (end := start + part.size) > len(sums["values"]):
            sums["values"] = np.concatenate([sums["values"], np.zeros(end)])
        sums["values"][start:end] = part.ravel()
        append(
            sums, "layout", np.array([number, end, *part.shape, *[-1] * (_MOST_AXES - part.ndim)])
        )


def lacks_attribute(estimator: Any, name: str) -> bool:
    """Say whether it is sure, before any fit, that an estimator will lack a statistic.

    scikit-learn's estimators and ours list the usual ones in their docstrings, unless they are
    properties. So that is known of those names, and of their misspellings.
    """
    learner = type(last_step(estimator))
    if not (learner.__doc__ and learner.__module__.startswith(("sklearn.", "fastlearn."))):
        return False
    if hasattr(learner, name) or not difflib.get_close_matches(name, _USUAL, cutoff=0.8):
        return False
    return not any(re.search(rf"\b{re.escape(name)}\b", c.__doc__ or "") for c in learner.__mro__)


def values_of(basis: Basis, collector: Statistic) -> Floats | None:
    """Return them as [replicate, ...], with NaN for those that gave none of the usual shape."""
    sums = basis.sums[collector.name]
    numbers, ends = sums["layout"][:, :2].T
    shapes = [tuple(each[each >= 0]) for each in sums["layout"][:, 2:]]
    rounds = basis.rounds
    counted = collections.Counter(
        shape
        for at, shape in zip(numbers, shapes, strict=True)
        if not (rounds and rounds.place(at).stage)
    )
    if not counted:
        return None
    ((usual, _),) = counted.most_common(1)
    values = np.full((basis.n_replicates, *usual), np.nan)
    for number, end, shape in zip(numbers, ends, shapes, strict=True):
        if shape == usual:
            values[number] = sums["values"][end - math.prod(shape) : end].reshape(shape)
    return values


def stability_of(
    basis: Basis, collector: Statistic, values: Floats, stage: int, confidence: float
) -> dict[str, Floats]:
    """Return the mean and the standard deviation of each element at a stage's size, with intervals."""
    sums = basis.sums[collector.name]
    of_rows = stdtrit(JACKKNIFE_BLOCKS - 1, (1 + confidence) / 2) * math.sqrt(
        sum(sums.get("of_rows", ()))
    )
    least, most = collector.limits(sums)
    values, level = values.reshape(len(values), -1), (1 + confidence) / 2
    rounds, doubt = basis.rounds, 0.0
    own = values if rounds is None else values[replicates_by_stage(rounds, len(values))[stage]]
    counts = np.isfinite(own).sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.where(np.isfinite(own), own, 0).sum(axis=0) / counts
        variance, freedom = _variance_within(own[None])
        of_mean = np.nan_to_num(variance) / counts if rounds else variance / counts
        if rounds is not None:
            variance, freedom, doubt = _variance_of_fresh_fits(basis, values, stage)
            # The mean over one pool is as far from the truth as a fit of all its rows.
            of_mean += variance * rounds.stages[stage].size / rounds.n_units
        margin = np.hypot(stdtrit(freedom, level) * np.sqrt(of_mean), of_rows)
        deviation = np.sqrt(variance)
        freedom = 1 / (1 / freedom + 2 * doubt**2)
        low, high = (deviation * np.sqrt(freedom / chdtri(freedom, p)) for p in (1 - level, level))
    return {
        "mean": mean,
        "mean_low": np.clip(mean - margin, np.fmin(least, mean), None),
        "mean_high": np.clip(mean + margin, None, np.fmax(most, mean)),
        "std": deviation,
        "std_low": low,
        "std_high": high,
    }


def _variance_within(rounds: Floats) -> tuple[Floats, Floats]:
    """Return by element the variance within rounds, and its degrees of freedom: [round, fit, element]."""
    is_known = np.isfinite(rounds)
    known, counts = np.where(is_known, rounds, 0), is_known.sum(axis=1, keepdims=True)
    deviations = (known - known.sum(axis=1, keepdims=True) / np.maximum(counts, 1)) * is_known
    freedom = np.maximum(counts - 1.0, 0).sum(axis=(0, 1))
    return (deviations**2).sum(axis=(0, 1)) / freedom, freedom


def _variance_of_fresh_fits(
    basis: Basis, values: Floats, stage: int
) -> tuple[Floats, Floats, float]:
    """Return the variance, its degrees of freedom, and the doubt of carrying it to the stage's size.

    The largest disjoint fits measure it. If those are too small, it takes one more step like those from
    the smaller fits up to them, as the typical element does.
    """
    assert basis.rounds is not None
    stages, numbers = basis.rounds.stages, replicates_by_stage(basis.rounds, len(values))
    parted, measured = [each for each in basis.parted_stages if each >= stage], []
    for at in parted:
        n_parts = stages[at].n_parts
        whole = numbers[at][: len(numbers[at]) // n_parts * n_parts]
        measured.append(_variance_within(values[whole].reshape(-1, n_parts, values.shape[1])))
    (variance, freedom), sizes = measured[0], [stages[at].size for at in parted]
    factors = []
    for (smaller, _), size in zip(measured[1:], sizes[1:], strict=True):
        if (is_usable := (variance > 0) & (smaller > 0)).any():
            ratio = np.median(variance[is_usable] / smaller[is_usable])
            factors.append(ratio ** (1 / math.log2(sizes[0] / size)))
    # Fits with barely enough rows vary hugely, so the slowest fall is the best guide to the next step.
    factor = float(np.clip(max(factors, default=0.5), _LEAST_FACTOR, _MOST_FACTOR))
    doublings = math.log2(stages[stage].size / sizes[0])
    return variance * factor**doublings, freedom, _DOUBT_OF_STEP * doublings


def element_names(shape: tuple[int, ...], features: Sequence[str] | None) -> list[str]:
    """Name the elements of a statistic. A last axis that is as long as the features is taken for them."""
    axes = [[str(at) for at in range(length)] for length in shape]
    is_by_feature = features is not None and shape[-1:] == (len(features),)
    if features is not None and is_by_feature:
        axes[-1] = list(features)
    shown = [each for each in axes if len(each) != 1 or (is_by_feature and each is axes[-1])]
    return [", ".join(each) for each in itertools.product(*shown)]
