"""The means and variances of a replicate's columns, from its counts."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, readonly
from fastlearn_kernels.naive_bayes.moments import LANES, add_powers, allocate_tile, find_origins

_LINE_VALUES = 2**12


class Moments(NamedTuple):
    """Each is by column, and leaves out the gaps."""

    n_values: Floats
    means: Floats
    variances: Floats

    def mapped(self, function: Callable[..., Array], operand: Array) -> "Moments":
        """Return the moments after arithmetic. A scaler's clipping changes none of its own rows."""
        if function in (np.multiply, np.divide):
            variances = function(function(self.variances, operand), operand)
            return Moments(self.n_values, function(self.means, operand), variances)
        if function in (np.add, np.subtract):
            return self._replace(means=function(self.means, operand))
        return self

    def filled(self, fills: Array, n_rows: int) -> "Moments":
        """Return the moments once the gaps hold these values."""
        share, step = self.n_values / n_rows, fills - self.means
        variances = share * (self.variances + (1 - share) * step**2)
        return Moments(
            np.full(len(share), float(n_rows)), self.means + (1 - share) * step, variances
        )


def measure(values: Array, all_counts: Sequence[Array]) -> list[Moments]:
    """Return the moments under each of some counts, from one pass over the rows.

    Deviations are taken from one of the counted rows, so that a constant has a variance of exactly 0.
    """
    X = readonly(values, np.float32 if values.dtype == np.float32 else np.float64)
    (n_rows, n_columns), weights = X.shape, np.array(all_counts, np.uint32)
    labels, width = readonly(np.zeros(n_rows, np.uint32)), n_columns + -n_columns % LANES
    origins, sums = np.zeros((len(weights), 1, width)), np.zeros((len(weights), 1, 3, width))
    for counts, origin in zip(weights, origins, strict=True):
        first = np.full((1, n_columns), np.nan)
        find_origins(X, labels, counts, first, np.array([n_columns], np.int64))
        origin[:, :n_columns] = np.where(np.isnan(first), 0, first)
    add_powers(X, labels, weights, 0, origins, sums, allocate_tile(n_rows, width, 1))
    n_values, firsts, seconds = sums[:, 0, :, :n_columns].swapaxes(0, 1)
    with np.errstate(over="ignore", invalid="ignore"):
        offsets = firsts / np.maximum(n_values, 1)
        variances = np.maximum(seconds / np.maximum(n_values, 1) - offsets**2, 0)
    return list(map(Moments, n_values, origins[:, 0, :n_columns] + offsets, variances))


def measure_plainly(rows: Floats) -> Moments:
    """Return the moments of written-out rows, summed as scikit-learn sums them. They are overwritten."""
    n_rows = len(rows)

    def totals() -> Floats:
        # NumPy adds the rows of a C-ordered matrix one by one, and `einsum` does that sooner.
        found: Floats = rows.sum(axis=0) if rows.flags.f_contiguous else np.einsum("ij->j", rows)
        return found

    with np.errstate(over="ignore", invalid="ignore"):
        means = totals() / n_rows
        apply_by_column(np.subtract, rows, means, rows)
        rounding = totals()
        np.square(rows, out=rows)
        variances = (totals() - rounding**2 / n_rows) / n_rows
    return Moments(np.full(len(means), float(n_rows)), means, variances)


def apply_by_column(
    function: Callable[..., Array], values: Array, operand: Array, out: Array
) -> Array:
    """Call a ufunc with an operand for each column. NumPy is slow on short rows, so they are joined."""
    n_joined = _LINE_VALUES // max(operand.size, 1)
    if values.ndim == 2 and values.flags.c_contiguous and 1 < n_joined < len(values):
        stop, line = len(values) - len(values) % n_joined, np.tile(operand, n_joined)
        function(values[:stop].reshape(-1, len(line)), line, out=out[:stop].reshape(-1, len(line)))
        function(values[stop:], operand, out=out[stop:])
        return out
    return function(values, operand, out=out)
