"""The rows and weights that an ensemble gives its members.

Inside a study, an ensemble draws *positions* of the replicate's repeated rows, as a plain fit on
those rows would. The draws are then folded back onto the pool's rows.
"""

import numbers
from typing import Any

import numpy as np

from fastlearn._compat.warnings import warn
from fastlearn._data.seeds import choose, stream_key
from fastlearn._data.validation import MAX_ROWS, require_some_weight
from fastlearn.replicates import Bag
from fastlearn.replicates._seeding import random_state_of
from fastlearn_kernels.arrays import Array, Floats, Indices, readonly
from fastlearn_kernels.ensemble.bags import fold_draws
from fastlearn_kernels.random import count_draws, count_weighted_draws


def member_seed(seed: int, index: int) -> int:
    return int(stream_key(seed, "member", index))


def draw_seed(seed: int) -> int:
    """Return the seed of a member's rows and features, which is also its `random_state`."""
    return int(random_state_of(seed))


class Repeats:
    """A replicate's rows, written out."""

    def __init__(self, counts: Indices) -> None:
        self.counts, self.size = counts, int(counts.sum())
        self._rows = None
        if not (counts == 1).all():
            self._rows = np.repeat(np.arange(len(counts), dtype=np.uint32), counts)

    def expand(self, by_row: Array) -> Array:
        return by_row if self._rows is None else by_row.take(self._rows, axis=0)

    def contract(self, by_position: Floats) -> Floats:
        """Return by row a value that all its repeats share."""
        if self._rows is None:
            return by_position
        by_row = np.zeros(len(self.counts))
        by_row[self._rows] = by_position
        return by_row

    def fold(self, draws: Indices) -> Bag:
        if self._rows is None:
            return Bag(draws, (draws > 0).astype(np.uint32))
        bag = Bag(*np.zeros((2, len(self.counts)), np.uint32))
        fold_draws(self._rows, draws, *bag)
        return bag


class IndexSampler:
    """Draws positions, in proportion to their weights if they have any."""

    def __init__(
        self, size: int, n_draws: int, weights: Floats | None, replace: bool = True
    ) -> None:
        self._size, self._n_draws, self._weights, self._replace = size, n_draws, weights, replace
        n_weighted = size if weights is None else np.count_nonzero(weights)
        require_some_weight(n_weighted)
        if not replace and n_draws > n_weighted:
            raise ValueError(
                f"Effective max_samples={n_draws} must be <= n_samples={n_weighted} to be able to "
                "sample without replacement."
            )
        if n_draws > MAX_ROWS:
            raise ValueError(f"max_samples asks for {n_draws:,} draws; at most {MAX_ROWS:,} work.")
        if weights is not None and replace:
            # Without the zeros at the end, no rounding can draw one of them.
            self._cumulative = readonly(np.cumsum(weights[: np.flatnonzero(weights)[-1] + 1]))

    def draw(self, seed: int, purpose: str = "rows") -> Indices:
        """Return how often each position is drawn."""
        key, counts = stream_key(seed, purpose), np.zeros(self._size, np.uint32)
        if not self._replace:
            counts[choose(key, self._size, self._n_draws, self._weights)] = 1
        elif self._weights is None:
            count_draws(key, self._n_draws, counts)
        else:
            reachable = counts[: len(self._cumulative)]
            guide = np.empty_like(reachable)
            count_weighted_draws(key, self._n_draws, self._cumulative, guide, reachable)
        return counts

    def list_draws(self, seed: int, purpose: str = "rows") -> Array:
        return np.repeat(np.arange(self._size), self.draw(seed, purpose))


def count_draws_of(max_samples: Any, size: int, weights: Floats | None) -> int:
    """Return the size of a bag. A fraction is of the rows, or of their weight if they have any."""
    if max_samples is None or isinstance(max_samples, numbers.Integral):
        return size if max_samples is None else int(max_samples)
    total = size if weights is None else weights.sum()
    n_draws = max(int(max_samples * total), 1)
    if n_draws < max(10, size ** (1 / 3)):
        what = "number of samples" if weights is None else "total sum of sample weights"
        warn(
            f"Using the fractional value {max_samples=} when the {what} is {total} results in a "
            f"low number ({n_draws}) of bootstrap samples. We recommend passing `max_samples` as "
            "an integer instead.",
        )
    return n_draws
