"""Means and variances by class, and the normal densities that they define."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastlearn._data.magnitudes import refuse_under
from fastlearn._parallel.threads import Workers, blocks, stop_if_abandoned
from fastlearn.naive_bayes._scores import padded
from fastlearn_kernels.arrays import Array, Floats, Indices, readonly
from fastlearn_kernels.naive_bayes import scores as scoring
from fastlearn_kernels.naive_bayes.moments import LANES, add_powers, allocate_tile, find_origins

_PART_CELLS = 2**19
# Sums are taken again if their origin lies more than 8 standard deviations from the mean.
_MOST_CANCELLATION = 64.0
# Each pass moves the origin about 15 digits closer. Only extreme weights need more than two.
_MOST_PASSES = 24
# Stands in for a variance of 0, so that such a class wins at its mean and loses elsewhere.
LEAST_VARIANCE = np.finfo(np.float64).tiny
_LEAST_SIZE = 1e-140


class Moments(NamedTuple):
    """Each is [class, column], and 0 where there was no value.

    A mean is held in two parts, so that a large offset in the data costs no precision.
    """

    weights: Floats
    origins: Floats
    offsets: Floats  # from the origin to the mean
    variances: Floats

    @property
    def means(self) -> Floats:
        return self.origins + self.offsets

    @property
    def sizes(self) -> Floats:
        """About how large each column's values are, even if their variance has underflowed."""
        sizes: Floats = np.abs([self.origins, self.offsets, np.sqrt(self.variances)]).max(
            axis=(0, 1)
        )
        return sizes

    def pooled(self) -> "Moments":
        """Return the moments of all the classes together, each as [column]."""
        return _combined(self)

    def joined(self, other: "Moments") -> "Moments":
        return _combined(Moments(*np.stack([self, other], axis=1)))


def _combined(parts: Moments) -> Moments:
    """Reduce the first axis."""
    weights = parts.weights.sum(axis=0)
    shares = parts.weights / np.where(weights > 0, weights, 1.0)
    origins = np.take_along_axis(parts.origins, shares.argmax(axis=0)[None], axis=0)[0]
    with np.errstate(over="ignore", invalid="ignore"):
        gaps = np.where(shares > 0, (parts.origins - origins) + parts.offsets, 0.0)
        offsets = (shares * gaps).sum(axis=0)
        gaps -= offsets
        variances = (shares * parts.variances + shares * gaps * gaps).sum(axis=0)
    return Moments(weights, origins, offsets, variances)


def require_finite(variances: Array) -> None:
    if not np.isfinite(variances).all():
        raise ValueError(
            f"The variance of a feature is too large for {variances.dtype}. Scale the features."
        )


def require_visible(size: float, dtype: Any, name: str) -> None:
    """Refuse values so small that their variance would be 0, or lose its digits, in this dtype."""
    refuse_under(max(float(np.finfo(dtype).tiny) ** 0.5, _LEAST_SIZE), size, name)


def measure(
    X: Array, labels: Indices, n_classes: int, weighings: Sequence[Array], workers: Workers
) -> list[Moments]:
    """Return the moments under each weighing of the rows. NaN is skipped.

    Deviations are taken from a value of the class itself. A constant then has a variance of exactly
    0, and whole numbers sum exactly, whether they are counted or repeated.
    """
    are_counts = all(each.dtype == np.uint32 for each in weighings)
    weights = np.array(weighings, np.uint32 if are_counts else np.float64)
    labels, parts = readonly(labels), blocks(len(X), _PART_CELLS // X.shape[1])
    origins = np.array([_first_values(X, labels, n_classes, each, parts) for each in weights])
    found = _measure_from(origins, X, labels, weights, parts, workers)
    for at, moments in enumerate(found):
        for _ in range(_MOST_PASSES):
            with np.errstate(over="ignore", invalid="ignore"):
                is_far = moments.offsets**2 > _MOST_CANCELLATION * moments.variances
                closer = np.where(is_far, moments.means, moments.origins)
            if (closer == moments.origins).all():
                break
            (moments,) = _measure_from(closer[None], X, labels, weights[at, None], parts, workers)
        found[at] = moments
    return found


def _first_values(
    X: Array, labels: Indices, n_classes: int, weights: Array, parts: Sequence[slice]
) -> Floats:
    origins = np.full((n_classes, X.shape[1]), np.nan)
    n_left = np.full(n_classes, X.shape[1], np.int64)
    for rows in parts:
        stop_if_abandoned()
        find_origins(readonly(X[rows]), labels[rows], weights[rows], origins, n_left)
        if not n_left.any():
            break
    origins[np.isnan(origins)] = 0.0
    return origins


def _measure_from(
    origins: Floats,
    X: Array,
    labels: Indices,
    weights: Array,
    parts: Sequence[slice],
    workers: Workers,
) -> list[Moments]:
    n_weighings, n_classes, n_columns = origins.shape
    width = padded(n_columns, LANES)
    wide_origins = np.zeros((n_weighings, n_classes, width))
    wide_origins[..., :n_columns] = origins

    def sum_part(rows: slice) -> Floats:
        sums = np.zeros((n_weighings, n_classes, 3, width))
        tile = allocate_tile(len(X), width, n_classes)
        add_powers(readonly(X[rows]), labels[rows], weights, rows.start, wide_origins, sums, tile)
        return sums[..., :n_columns]

    with np.errstate(over="ignore", invalid="ignore"):
        sums = functools.reduce(np.add, workers.stream(sum_part, parts))
        totals, firsts, seconds = sums.transpose(2, 0, 1, 3)
        divisors = np.where(totals > 0, totals, 1.0)
        offsets = firsts / divisors
        variances = np.maximum(seconds / divisors - offsets**2, 0.0)
    return [Moments(*each) for each in zip(totals, origins, offsets, variances, strict=True)]


class Normals:
    """The `Likelihood` of the columns whose means and variances, [class, column], are not NaN."""

    def __init__(self, means: Array, variances: Array, is_seen: Array, *, relative: bool) -> None:
        """`relative` leaves out what all classes share, which could drown their differences."""
        seen = slice(None) if is_seen.all() else is_seen
        means, variances = (np.asarray(each, np.float64)[seen] for each in (means, variances))
        is_shared = ((means == means[0]) & (variances == variances[0])).all(axis=0)
        # A constant has no density, and says nothing about the class.
        is_skipped = is_shared if relative else is_shared & (variances[0] == 0)
        self._columns = np.flatnonzero(~(is_skipped | np.isnan(means[0]))).astype(np.uint32)
        if len(self._columns) < means.shape[1]:
            means, variances = (each.take(self._columns, axis=1) for each in (means, variances))
        deviations = np.sqrt(np.maximum(variances, LEAST_VARIANCE))
        constants = np.log(math.sqrt(2 * math.pi) * deviations)
        self._normals = np.zeros((len(is_seen), len(self._columns), 3))
        for at, numbers in enumerate((means, math.sqrt(0.5) / deviations, constants)):
            self._normals[seen, :, at] = numbers
        self.cost = len(self._columns)
        self.slack = self.cost + float(np.abs(constants).sum(axis=1).max())

    def add(self, X: Array, scores: Floats) -> None:
        tile = np.empty((len(self._columns), scoring.LANES))
        scoring.add_normals(X, self._columns, self._normals, scores, tile)
