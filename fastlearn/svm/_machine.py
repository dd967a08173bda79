"""A solved SVM as plain arrays, and its decision values."""

import functools
import itertools
from typing import Any, NamedTuple

import numpy as np

from fastlearn._parallel.threads import Workers, blocks
from fastlearn.metrics._products import Products
from fastlearn.metrics._rows import densified
from fastlearn_kernels.arrays import Array, Floats, Ints, readonly
from fastlearn_kernels.distances.tiles import TILE_ROWS
from fastlearn_kernels.svm.decisions import sum_by_group

_BLOCK_ROWS = 64 * TILE_ROWS
_BLOCK_VALUES = 2**19
_THREADED_WORK = 2**23


class Machine(NamedTuple):
    """libsvm's layout. Support vectors are grouped by class, and a regressor has one group.

    The machine for classes i < j is positive for i. Its coefficients are in row j − 1 for the vectors
    of class i, and in row i for those of class j.
    """

    support: Array
    group_sizes: Array
    coefficients: Floats
    intercepts: Floats

    def is_consistent(self) -> bool:
        """Say whether the sizes agree, which `decide` relies on to stay in bounds."""
        n_vectors, sizes = len(self.support), self.group_sizes.tolist()
        return bool(
            self.coefficients.shape == (max(len(sizes) - 1, 1), n_vectors)
            and sum(sizes) == n_vectors
            and min(sizes) >= 0
        )

    def decide(
        self, kernel: str, function: Any, vectors: Any, X: Any, n_jobs: int | None
    ) -> Floats:
        """Return [row, machine] decision values. A precomputed X is against the training rows."""
        n_vectors, n_groups = len(self.support), len(self.group_sizes)
        decisions = np.full((X.shape[0], len(self.intercepts)), self.intercepts)
        if n_vectors == 0:
            return decisions
        products = (
            None if kernel == "precomputed" else Products.for_kernel(kernel, densified(vectors))
        )
        starts = np.array([0, *itertools.accumulate(self.group_sizes.tolist())], np.int64)
        coefficients = readonly(self.coefficients, np.float64)
        first, second = pairs_of(n_groups)

        def add_block(part: slice) -> None:
            gram = np.empty((part.stop - part.start, n_vectors))
            if products is None:
                gram[:] = X[part][:, self.support]
            else:
                products.fill(function, X[part], gram)
            sums = np.empty((len(gram), n_groups, len(coefficients)))
            sum_by_group(gram, coefficients, starts, sums)
            decisions[part] += (
                sums[:, 0] if n_groups == 1 else sums[:, first, second - 1] + sums[:, second, first]
            )

        block_rows = min(max(_BLOCK_VALUES // n_vectors // TILE_ROWS, 4) * TILE_ROWS, _BLOCK_ROWS)
        with Workers(
            n_jobs, worthwhile=X.shape[0] * n_vectors * (X.shape[1] + 16) > _THREADED_WORK
        ) as workers:
            workers.map(add_block, blocks(X.shape[0], block_rows))
        return decisions


@functools.lru_cache(maxsize=8)
def pairs_of(n_classes: int) -> tuple[Array, Array]:
    """Return the first and the second class of each one-against-one machine."""
    pairs = np.array(list(itertools.combinations(range(n_classes), 2)), np.int64).reshape(-1, 2)
    return readonly(pairs[:, 0]), readonly(pairs[:, 1])


def count_votes(first_wins: Array, n_classes: int) -> Ints:
    """Return each class's number of won pairs, by row."""
    winners = (
        np.where(first_wins, *pairs_of(n_classes)) + n_classes * np.arange(len(first_wins))[:, None]
    )
    return np.bincount(winners.ravel(), minlength=len(first_wins) * n_classes).reshape(
        -1, n_classes
    )
