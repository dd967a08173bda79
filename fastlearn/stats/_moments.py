"""The mean, variance, standard deviation and correlation: functions of a few sums."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastlearn._parallel.threads import blocks
from fastlearn.stats._evaluator import batch_of_draws
from fastlearn.stats._resampling import Resampling
from fastlearn_kernels.arrays import Array, Floats
from fastlearn_kernels.bootstrap import sums as kernels

# For each statistic, the samples whose product is each of its terms.
_TERMS: dict[str, list[tuple[int, ...]]] = {
    "mean": [(0,)],
    "variance": [(0,), (0, 0)],
    "standard deviation": [(0,), (0, 0)],
    "correlation": [(0,), (0, 0), (1,), (1, 1), (0, 1)],
}
# Resamples that visit each block of the table while it is cached.
_CACHE_SHARERS = 16
_CENTRE_ROWS = 1024
_JACKKNIFE_UNITS = 2**14
# Squares about the mean are rounding, if they are this small a share of the plain squares.
_ROUNDING = 64 * np.finfo(np.float64).eps
# The imaginary part of f(x + ih) / h is f′(x), with no subtraction to lose digits.
_COMPLEX_STEP = 1e-120


class Moments:
    """The `Evaluator` of a statistic that depends only on sums of terms, one row of them a unit."""

    is_threaded = True

    def __init__(
        self,
        name: str,
        samples: Sequence[Floats],
        resampling: Resampling,
        key: np.uint64,
        ddof: float,
    ) -> None:
        self._name, self._resampling, self._key, self._ddof = name, resampling, key, ddof
        self._blocks = resampling.blocks
        self.batch_size = batch_of_draws(resampling.n_units, at_least=_CACHE_SHARERS)
        columns, centres, scales = zip(*map(_standardise, samples), strict=True)
        self._origin = centres[0] if name == "mean" else 0.0
        self._scale: float = scales[0]
        self._fill_table(columns)
        self._totals = np.array([column.sum() for column in self._table.T])
        self.estimate = self._value(self._totals)
        if name == "correlation" and np.isnan(self.estimate):
            raise ValueError("The correlation is undefined, because a sample is constant.")

    def _fill_table(self, columns: Sequence[Floats]) -> None:
        """With groups, a resample's size varies, so it is one more term."""
        starts, n_units = self._resampling.group_starts, self._resampling.n_units
        n_terms = len(_TERMS[self._name]) + (starts is not None)
        values = np.zeros(n_units * n_terms + kernels.MAX_TERMS)
        self._table = values[: n_units * n_terms].reshape(n_units, n_terms)
        for term, (first, *others) in enumerate(_TERMS[self._name]):
            product = columns[first] * columns[others[0]] if others else columns[first]
            self._table[:, term] = (
                product if starts is None else np.add.reduceat(product, starts[:-1])
            )
        if starts is not None:
            self._table[:, -1] = self._resampling.unit_sizes
        self._terms = kernels.as_terms(values, n_terms)

    def _formula(self, sums: Array, n_left_out: int = 0) -> Array:
        """Return the statistic of the standardised data, for `sums`, [..., term]."""
        is_grouped = self._resampling.group_starts is not None
        size: Any = sums[..., -1] if is_grouped else self._resampling.n_rows - n_left_out

        def squares(term: int) -> Array:
            about_mean = sums[..., term + 1] - sums[..., term] ** 2 / size
            return np.where(about_mean.real > _ROUNDING * sums[..., term + 1].real, about_mean, 0)

        with np.errstate(all="ignore"):
            if self._name == "mean":
                return np.asarray(sums[..., 0] / size)
            if self._name == "correlation":
                spread = np.sqrt(squares(0)) * np.sqrt(squares(2))
                products = sums[..., 4] - sums[..., 0] * sums[..., 2] / size
                return np.where(spread == 0, np.nan, products / spread)
            freedom: Any = size - self._ddof
            variance = np.where(np.real(freedom) > 0, squares(0) / freedom, np.nan)
            return variance if self._name == "variance" else np.asarray(np.sqrt(variance))

    def _in_units(self, values: Floats) -> Floats:
        if self._name == "correlation":
            return values
        scaled: Floats = values * self._scale
        return scaled * self._scale if self._name == "variance" else scaled

    def _value(self, sums: Floats) -> Floats:
        values = self._in_units(self._formula(sums)) + self._origin
        return np.asarray(values.clip(-1, 1) if self._name == "correlation" else values)

    def _gradient(self, sums: Floats) -> Floats:
        steps = 1j * _COMPLEX_STEP * np.eye(sums.shape[-1])
        return np.ascontiguousarray(self._formula(sums[..., None, :] + steps).imag / _COMPLEX_STEP)

    def _sums(self, resamples: slice) -> Floats:
        count = resamples.stop - resamples.start
        sums, n_left = np.zeros((count, self._table.shape[1])), np.zeros(count, np.int64)
        kernels.add_resample_sums(
            self._key, resamples.start, self._blocks, self._terms, sums, n_left
        )
        return sums

    def resample(self, resamples: slice) -> Floats:
        return self._value(self._sums(resamples))

    def resample_with_errors(self, resamples: slice) -> tuple[Floats, Floats]:
        """The errors are the delta method's, which for a mean is the usual s / √n."""
        sums, n_units = self._sums(resamples), self._resampling.n_units
        variances = np.empty(len(sums))
        kernels.resample_variances(
            self._key,
            resamples.start,
            self._blocks,
            self._resampling.strata,
            self._table,
            self._gradient(sums),
            np.empty(n_units, np.uint32),
            np.empty(n_units),
            variances,
        )
        return self._value(sums), self._in_units(np.sqrt(variances))

    def error(self) -> Floats:
        counts = np.ones(self._resampling.n_units, np.uint32)
        variance = kernels.linear_variance(
            self._resampling.strata,
            self._table,
            self._gradient(self._totals),
            counts,
            np.empty(len(counts)),
        )
        return self._in_units(np.sqrt(np.asarray(variance)))

    def jackknife(self) -> list[Floats]:
        values = np.empty(len(self._table))
        for units in blocks(len(values), _JACKKNIFE_UNITS):
            values[units] = self._formula(self._totals - self._table[units], 1)
        # Subtracting an outlier from the totals would leave only their rounding.
        for unit in {int(np.abs(column).argmax()) for column in self._table.T}:
            others = self._table[:unit].sum(axis=0) + self._table[unit + 1 :].sum(axis=0)
            values[unit] = self._formula(others, 1)
        return [values]


def _standardise(sample: Floats) -> tuple[Floats, float, float]:
    """Return `(sample - centre) / scale`, the centre and the scale.

    The centre is a middling observation and the scale a power of two, so whole numbers keep exact
    sums, constants become 0, and no square overflows.
    """
    few = np.sort(sample[:: len(sample) // _CENTRE_ROWS + 1])
    centre = float(few[len(few) // 2])
    exponent = math.frexp(max(sample.max(), -sample.min()))[1]
    scale = 2.0 ** min(max(exponent, -1000), 1000)
    standard = sample * (1 / scale)
    standard -= centre / scale
    return standard, centre, scale
