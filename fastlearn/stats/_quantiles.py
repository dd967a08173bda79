"""Medians and other quantiles, interpolated as NumPy does by default."""

import functools

import numpy as np

from fastlearn.stats._evaluator import batch_of_draws
from fastlearn.stats._resampling import Resampling
from fastlearn_kernels.arrays import Array, Floats, Indices, Ints
from fastlearn_kernels.bootstrap.ranks import draw_ranks, walk_ranks

# A quantile's standard error is read from the quantiles this many binomial deviations either side.
_REACH = 1.96
# About what one gamma variate costs, in draws.
_VARIATE_DRAWS = 128


def between(low: Array, high: Array, fraction: Array) -> Floats:
    """Interpolate. Equal ends give that very number, even if it is infinite."""
    with np.errstate(invalid="ignore"):
        return np.where(
            (low == high) | (fraction == 0), low, low * (1 - fraction) + high * fraction
        )


def locate(levels: Array, size: int | Ints) -> tuple[Ints, Ints, Floats]:
    """Return the sorted places below and above each quantile, and how far between them it lies."""
    position = levels * (size - 1)
    below = position.astype(np.int64)
    return below, np.minimum(below + 1, size - 1), position - below


class Quantiles:
    """The `Evaluator` of quantiles at `levels`, which may be an array.

    `is_alone` says that no other evaluator must see the same resamples.
    """

    is_threaded = True

    def __init__(
        self, levels: Floats, sample: Floats, resampling: Resampling, key: np.uint64, is_alone: bool
    ) -> None:
        self._levels, self._sample, self._resampling, self._key = levels, sample, resampling, key
        self._sorted = np.sort(sample)
        self._draws_ranks = is_alone and resampling.is_plain
        n_draws = _VARIATE_DRAWS * levels.size if self._draws_ranks else resampling.n_rows
        self.batch_size = batch_of_draws(n_draws)
        self.estimate = self._of_data(levels)
        n_rows = resampling.n_rows
        self._deviations = np.sqrt(np.maximum(levels * (1 - levels), 1 / n_rows) / n_rows)
        reach = _REACH * self._deviations
        self._bracket = np.stack([levels - reach, levels + reach]).clip(0, 1)

    @functools.cached_property
    def _unit_of_rank(self) -> Indices:
        units = np.arange(self._resampling.n_units, dtype=np.uint32).repeat(
            self._resampling.unit_sizes
        )
        return units[np.argsort(self._sample)]

    def _of_data(self, levels: Floats) -> Floats:
        below, above, fraction = locate(levels, len(self._sorted))
        return between(self._sorted[below], self._sorted[above], fraction)

    def _of_resamples(self, levels: Floats, resamples: slice) -> Floats:
        distinct, which = np.unique(levels.ravel(), return_inverse=True)
        find = self._draw if self._draws_ranks else self._walk
        below, above, fractions = find(distinct, resamples.start, resamples.stop - resamples.start)
        values = between(self._sorted[below], self._sorted[above], fractions)
        return values.T[which].reshape(*levels.shape, -1)

    def _draw(self, levels: Floats, first: int, count: int) -> tuple[Ints, Ints, Floats]:
        below, above, fractions = locate(levels, len(self._sorted))
        places = np.union1d(below, above)
        ranks = np.empty((count, len(places)), np.int64)
        draw_ranks(self._key, first, len(self._sorted), places, np.empty(len(places)), ranks)
        return ranks[:, places.searchsorted(below)], ranks[:, places.searchsorted(above)], fractions

    def _walk(self, levels: Floats, first: int, count: int) -> tuple[Ints, Ints, Floats]:
        resampling, shape = self._resampling, (count, len(levels))
        ranks, fractions = np.empty((*shape, 2), np.int64), np.empty(shape)
        layout = resampling.blocks, self._unit_of_rank, resampling.unit_sizes
        counts = np.empty(resampling.n_units, np.uint32)
        walk_ranks(self._key, first, *layout, levels, counts, ranks, fractions)
        return ranks[..., 0], ranks[..., 1], fractions

    def resample(self, resamples: slice) -> Floats:
        return self._of_resamples(self._levels, resamples)

    def _error_per_spread(self) -> Floats:
        return np.asarray(self._deviations / (self._bracket[1] - self._bracket[0]))

    def resample_with_errors(self, resamples: slice) -> tuple[Floats, Floats]:
        values, low, high = self._of_resamples(np.stack([self._levels, *self._bracket]), resamples)
        return values, (high - low) * self._error_per_spread()[..., None]

    def error(self) -> Floats:
        low, high = self._of_data(self._bracket)
        return np.asarray((high - low) * self._error_per_spread())

    def jackknife(self) -> list[Floats]:
        """Without a unit, a place moves up by the number of its rows that lay at or below it."""
        resampling = self._resampling
        if resampling.group_starts is None:
            # Any of several equal rows may stand for the others, so their order does not matter.
            def at(place: Ints) -> Floats:
                value = self._sorted[place]
                return np.where(self._sample <= value, self._sorted[place + 1], value)

            sizes: int | Ints = resampling.n_rows - 1
        else:
            starts, ranks = (
                resampling.group_starts[:-1],
                np.argsort(self._unit_of_rank, kind="stable"),
            )
            n_others_below = ranks - (np.arange(len(ranks)) - starts.repeat(resampling.unit_sizes))

            def at(place: Ints) -> Floats:
                is_passed = n_others_below <= place.repeat(resampling.unit_sizes)
                return self._sorted[place + np.add.reduceat(is_passed, starts, dtype=np.int64)]

            sizes = resampling.n_rows - resampling.unit_sizes
        values = np.empty((*self._levels.shape, resampling.n_units))
        for index, level in np.ndenumerate(self._levels):
            below, above, fractions = locate(np.asarray(level), sizes)
            values[index] = between(at(below), at(above), fractions)
        return [values]
