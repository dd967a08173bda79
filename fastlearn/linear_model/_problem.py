"""A weighted least-squares problem, and the passes over its rows."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from fastlearn._threads import Workers, blocks
from fastlearn.linear_model._blas import one_blas_thread
from fastlearn_kernels.arrays import Floats, readonly
from fastlearn_kernels.distances.tiles import allocate_groups
from fastlearn_kernels.linear.moments import CHUNK_ROWS, LANES, add_moments, add_squares_along

Result = TypeVar("Result")

# Beyond this many columns, BLAS multiplies them faster than the kernels do.
KERNEL_WIDTH = 96
_KERNEL_DIRECTIONS = 12
_BLOCK_VALUES = 2**19
_SHIFT_ROWS = 33
# A sparse matrix is solved directly, a dense block at a time, if it is narrow or small.
_DIRECT_SPARSE_FEATURES = 128
_DIRECT_SPARSE_VALUES = 2**20
# With less than this share of it filled, its moments are quicker as a sparse product.
_THIN_SHARE = 0.05


class Fit(NamedTuple):
    """A solution, in float64."""

    coef: Floats  # [feature, target]
    intercept: Floats  # [target]


def aligned_empty(n_rows: int, n_columns: int) -> Floats:
    """Return a matrix whose rows are whole vectors, none of which straddles two cache lines."""
    width = -(-n_columns // LANES) * LANES
    matrix: Floats = allocate_groups(width, n_rows, width, np.float64)[0]
    return matrix


def empty_chunk(n_columns: int) -> Floats:
    """Return the kernels' `packed`, whose padding must be 0."""
    packed = aligned_empty(CHUNK_ROWS, n_columns)
    packed.fill(0)
    return packed


def as_dense(X: Any) -> Floats:
    return readonly(X.toarray() if sparse.issparse(X) else X, np.float64)


def is_direct(X: Any, growth: float = 1) -> bool:
    """Say whether X is worth factorising, or would be with `growth` times its rows."""
    n_rows, n_features = X.shape
    is_small = growth * n_rows * n_features <= _DIRECT_SPARSE_VALUES
    return not sparse.issparse(X) or is_small or n_features <= _DIRECT_SPARSE_FEATURES


class Problem:
    """Minimise the weighted squares of `X @ coef + intercept - y`. X is dense or CSR.

    Rows of weight 0 are dropped. All passes work on the columns `[1, X, y] - shift`, where `shift`
    is a typical value of each, so that offsets cost no precision and a constant is exactly 0.
    """

    def __init__(
        self, X: Any, y: Floats, weights: Floats | None, fit_intercept: bool, workers: Workers
    ) -> None:
        self.shape, self.is_direct = X.shape, is_direct(X)
        if weights is not None and not weights.all():
            kept = np.flatnonzero(weights)
            if not len(kept):
                raise ValueError("Sample weights must contain at least one non-zero number.")
            X, y, weights = X[kept], y[kept], weights[kept]
        self.X, self.y, self.weights = X, y, weights
        self.fit_intercept, self.workers = fit_intercept, workers
        self.n_rows, self.n_features = X.shape
        self.is_wide = self.n_rows <= self.n_features
        self.width = 1 + self.n_features + y.shape[1]
        self.features, self.targets = (
            slice(1, 1 + self.n_features),
            slice(1 + self.n_features, None),
        )

    @functools.cached_property
    def shift(self) -> Floats:
        """The weighted medians of a few rows."""
        shift = np.zeros(self.width)
        if self.fit_intercept:
            levels = (np.arange(_SHIFT_ROWS) + 0.5) / _SHIFT_ROWS
            if self.weights is None:
                rows = (levels * self.n_rows).astype(np.intp)
            else:
                cumulative = self.weights.cumsum()
                rows = cumulative.searchsorted(levels * cumulative[-1])
            sample = np.concatenate([as_dense(self.X[rows]), self.y[rows]], axis=1)
            shift[1:] = np.sort(sample, axis=0)[_SHIFT_ROWS // 2]
        return shift

    def over_blocks(
        self, task: Callable[[slice], Result], n_values: int = _BLOCK_VALUES
    ) -> Iterator[Result]:
        """Yield a task's results on blocks of rows, which do not depend on the thread count."""

        def quietly(rows: slice) -> Result:
            # Callers look for overflow in the results.
            with one_blas_thread(), np.errstate(all="ignore"):
                return task(rows)

        size = max(n_values // self.width, min(4 * self.n_features, 2**13))
        return self.workers.stream(quietly, blocks(self.n_rows, size))

    def shifted(self, rows: slice, order: Any = "C") -> Floats:
        """Return `[1, X, y] - shift`, each row multiplied by the root of its weight."""
        y = self.y[rows]
        block = np.empty((len(y), self.width), order=order)
        block[:, 0] = 1
        np.subtract(as_dense(self.X[rows]), self.shift[self.features], out=block[:, self.features])
        np.subtract(y, self.shift[self.targets], out=block[:, self.targets])
        if self.weights is not None:
            block *= np.sqrt(self.weights[rows])[:, None]
        return block

    @functools.cached_property
    def moments(self) -> Floats:
        """The weighted products of the shifted columns, as `products` lays them out."""
        shift, size = self.shift, self.n_rows * self.n_features
        is_thin = sparse.issparse(self.X) and self.X.nnz < _THIN_SHARE * size

        def of_block(rows: slice) -> Floats:
            if is_thin:
                return self._sparse_moments(rows)
            if self.width > KERNEL_WIDTH:
                return products(self.shifted(rows), self.n_features)
            packed = empty_chunk(self.width)
            moments = np.zeros((packed.shape[1],) * 2)
            X, y = as_dense(self.X[rows]), readonly(self.y[rows])
            add_moments(X, y, shift, self._weights_of(rows), np.empty(CHUNK_ROWS), packed, moments)
            return moments[: self.width, : 1 + self.n_features]

        n_values = int(_BLOCK_VALUES / _THIN_SHARE) if is_thin else _BLOCK_VALUES
        return functools.reduce(np.add, self.over_blocks(of_block, n_values))

    def _sparse_moments(self, rows: slice) -> Floats:
        y = self.y[rows] - self.shift[self.targets]
        ones = sparse.csr_array(np.ones((len(y), 1)))
        # A median is 0 unless half of its column is filled, so shifting keeps X sparse.
        X = self.X[rows] - ones @ sparse.csr_array(self.shift[None, self.features])
        inputs = weighted = sparse.hstack([ones, sparse.csr_array(X)], format="csr")
        if self.weights is not None:
            weighted = sparse.diags_array(self.weights[rows]) @ inputs
        return np.concatenate([(weighted.T @ inputs).toarray(), (weighted.T @ y).T])

    def squares_along(self, directions: Floats, x_offset: Floats) -> Floats:
        """Return the weighted sum of squares of the centred rows along each of some directions."""
        n_directions = len(directions)
        directions = np.concatenate([directions, directions[: n_directions % 2]])
        shift, origins = self.shift[self.features], directions @ x_offset

        def of_block(rows: slice) -> Floats:
            squares = np.zeros(len(directions))
            if n_directions > _KERNEL_DIRECTIONS:
                block = self.shifted(rows)
                along = block[:, self.features] @ directions.T - block[:, :1] * origins
                return np.square(along).sum(axis=0, out=squares)
            X = as_dense(self.X[rows])
            add_squares_along(X, shift, self._weights_of(rows), directions, origins, squares)
            return squares

        return functools.reduce(np.add, self.over_blocks(of_block))[:n_directions]

    def _weights_of(self, rows: slice) -> Floats:
        return readonly(np.empty(0) if self.weights is None else self.weights[rows])


def products(block: Floats, n_features: int) -> Floats:
    """Return the products of `[1, X, y]` with `[1, X]`. Only the lower triangle is ever read."""
    inputs, targets = block[:, : 1 + n_features], block[:, 1 + n_features :]
    return np.concatenate([inputs.T @ inputs, targets.T @ inputs])
