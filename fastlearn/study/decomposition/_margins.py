"""Half the width of an interval for a mean over the test rows.

The rows give the usual variance of a mean, to which other sources of error add theirs.

A term that comes from a few rows, as a small 0/1 bias does, is skewed: a test set that lacks those rows
understates both the term and its variance. The Edgeworth expansion of a studentised mean says how much
wider a symmetric interval must then be. With no such row at all, that comes to the rule of three.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from fastlearn_kernels.arrays import Array, Floats, Ints


class VarianceComponent(NamedTuple):
    """What one source of error adds to the variance of an estimate."""

    variance: float
    freedom: float  # the degrees of freedom with which it was measured


class RowWeights:
    """The weights of the test rows. Rows of one group are not independent, so the group is the unit."""

    def __init__(self, weights: Floats, groups: Ints | None) -> None:
        self.shares, self._groups = weights / weights.sum(), groups

    def by_unit(self, by_row: Floats | float) -> Array:
        """Return what each unit adds to the mean."""
        parts = by_row * self.shares
        return parts if self._groups is None else np.bincount(self._groups, parts)

    def margin(
        self,
        by_row: Floats,
        others: Sequence[VarianceComponent],
        confidence: float,
        is_share: bool = False,
    ) -> float:
        """`is_share` says that the values lie between 0 and 1, so that either end is a count of 0."""
        unit_shares = self.by_unit(1.0)
        n_units = int(np.count_nonzero(unit_shares))
        if n_units < 2:
            return np.inf
        deviations = self.by_unit(by_row - (by_row * self.shares).sum())
        errors = [
            VarianceComponent((deviations**2).sum() * n_units / (n_units - 1), n_units - 1),
            *others,
        ]
        variance = sum(each.variance for each in errors)

        # The skewness times the standard error. For a count of rare rows, that is one row's share.
        skew = (deviations**3).sum() / variance if variance > 0 else 0.0
        counted = by_row[self.shares > 0]
        if is_share and ((counted == 0).all() or (counted == 1).all()):
            skew = (unit_shares**2).sum()
        z = float(ndtri((1 + confidence) / 2))
        for_skew = max(z**4 + 2 * z**2 - 3, 0) / 9 * skew**2
        if not variance > 0:
            return z * float(np.sqrt(for_skew))
        # Satterthwaite's degrees of freedom.
        freedom = 1 / sum((each.variance / variance) ** 2 / each.freedom for each in errors)
        return float(stdtrit(freedom, (1 + confidence) / 2) * np.sqrt(variance + for_skew))
