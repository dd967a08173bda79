"""Cut points: placing them without looking at the classes, and applying them.

A value that equals a cut point lies in the interval below it, as in a tree.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from fastlearn._parallel.memory import require_memory
from fastlearn_kernels.arrays import Array, Floats, Ints, readonly
from fastlearn_kernels.bins import assign_bins

# Rounding in a sum of weights must not decide whether it reaches a quantile.
_REACHED = 1 - 1e-10


class Sample(NamedTuple):
    """Distinct values, ascending, and their positive weights."""

    values: Floats
    weights: Floats

    @classmethod
    def joined(cls, samples: Sequence["Sample"]) -> "Sample":
        values, weights = map(np.concatenate, zip(*samples, strict=True))
        return SortedColumn(values).sample(weights)

    def quantile_positions(self, shares: Floats) -> Ints:
        """Return the first value at which the cumulative weight reaches each share."""
        cumulative = np.cumsum(self.weights)
        positions: Ints = np.searchsorted(cumulative, shares * (cumulative[-1] * _REACHED))
        return positions

    def quantile_cuts(self, n_bins: int) -> Floats:
        """Cut midway between each quantile and the next value."""
        require_memory(32 * n_bins, f"n_bins={n_bins:,}")
        positions = np.unique(self.quantile_positions(np.arange(1, n_bins) / n_bins))
        positions = positions[positions + 1 < len(self.values)]
        below, above = self.values[positions], self.values[positions + 1]
        middles = below / 2 + above / 2
        # Between neighbouring floats the middle rounds to one of them.
        return np.where((below <= middles) & (middles < above), middles, below)

    def uniform_cuts(self, n_bins: int) -> Floats:
        require_memory(32 * n_bins, f"n_bins={n_bins:,}")
        low, high = self.values[[0, -1]]
        cuts = np.unique(2 * np.linspace(low / 2, high / 2, n_bins + 1)[1:-1])
        inside: Floats = cuts[cuts < high]
        return inside


class SortedColumn:
    """A column that is sorted once, and then serves any weights of its rows."""

    def __init__(self, column: Floats) -> None:
        self._values, self._ranks = np.unique(column, return_inverse=True)
        self._is_known = ~np.isnan(self._values)

    def sample(self, weights: Array) -> Sample:
        totals = np.bincount(self._ranks, weights).astype(np.float64, copy=False)
        kept = np.flatnonzero((totals > 0) & self._is_known)
        return Sample(self._values[kept], totals[kept])


class Bins(NamedTuple):
    """Some columns' cut points, in the kernel's form."""

    columns: Array
    cuts: Floats
    starts: Ints

    @classmethod
    def of(cls, cut_points: Sequence[Floats | None]) -> Self:
        """A column whose cut points are None keeps its values."""
        listed = {
            at: np.append(cuts, np.inf) for at, cuts in enumerate(cut_points) if cuts is not None
        }
        return cls(
            np.array(list(listed), np.uint32),
            np.concatenate([np.empty(0), *listed.values()], dtype=np.float64),
            np.cumsum([0, *map(len, listed.values())]),
        )

    def assign(self, X: Array) -> Array:
        """Return X with intervals in place of numbers. Give it a block that fits the cache."""
        if len(self.columns) == 0:
            return readonly(X)
        if self.columns[-1] >= X.shape[1]:
            raise ValueError(f"X has {X.shape[1]} features, and there are cut points for more.")
        binned = np.array(X, np.float64, order="C")
        assign_bins(binned, *self)
        return readonly(binned)
