"""A weighted least-squares problem, and the passes over its rows."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from fastlearn._data.validation import require_some_weight
from fastlearn._parallel.blas import one_blas_thread
from fastlearn._parallel.threads import Workers, blocks
from fastlearn.linear_model._panels import PANEL, gram
from fastlearn_kernels.arrays import Array, Floats, empty_lines, readonly
from fastlearn_kernels.linear.moments import CHUNK_ROWS, LANES, LINE_LANES, Probes, add_moments

Result = TypeVar("Result")

# Beyond this many columns, BLAS multiplies them faster than the kernels do.
KERNEL_WIDTH = 128
_KERNEL_DIRECTIONS = 12
_BLOCK_VALUES = 2**19
_SHIFT_ROWS = 33
_SUSPECT_ROWS = 256
# In a unit Gram matrix, a column with less than this left over may be dependent.
SUSPECT_PIVOT = 1e-11
# Sums of squares under this may have lost terms to underflow.
TINY_SQUARES = 1e-200
# A sparse matrix is solved exactly, if need be a dense block at a time, if it is narrow or small.
NARROW_FEATURES = 128
_DIRECT_SPARSE_VALUES = 2**20
# With less than this share of it filled, its moments are quicker as a sparse product.
_THIN_SHARE = 0.05


class Fit(NamedTuple):
    """A solution, in float64."""

    coef: Floats  # [feature, target]
    intercept: Floats  # [target]


class Survey(NamedTuple):
    """What one pass over the rows finds.

    Dependences that a few rows suggest are measured on the way, which often saves a second pass.
    """

    moments: Floats
    suspects: Floats  # [direction, feature]
    suspect_squares: Floats  # as `squares_along` gives them


def null_directions(order: Array, dependence: Floats) -> Floats:
    """Return [direction, feature], where the last columns in `order` are the first @ `dependence`."""
    directions = np.empty((dependence.shape[1], len(order)))
    directions[:, order] = np.concatenate([-dependence.T, np.eye(len(directions))], axis=1)
    return directions


def aligned_empty(n_rows: int, n_columns: int, lanes: int = LANES) -> Floats:
    """Return a matrix whose rows are whole vectors, none of which straddles two cache lines."""
    return empty_lines((n_rows, -(-n_columns // lanes) * lanes))


def empty_chunk(n_columns: int) -> Floats:
    """Return the kernels' `packed`, whose padding must be 0."""
    packed = aligned_empty(CHUNK_ROWS, n_columns, LINE_LANES)
    packed.fill(0)
    return packed


def as_dense(X: Any) -> Floats:
    return readonly(X.toarray() if sparse.issparse(X) else X, np.float64)


def is_direct(X: Any, growth: float = 1) -> bool:
    """Say whether X is worth factorising, or would be with `growth` times its rows."""
    n_rows, n_features = X.shape
    is_small = growth * n_rows * n_features <= _DIRECT_SPARSE_VALUES
    return not sparse.issparse(X) or is_small or n_features <= NARROW_FEATURES


def _quietly(task: Callable[[slice], Result], part: slice) -> Result:
    """Callers look for overflow in the results."""
    with one_blas_thread(), np.errstate(all="ignore"):
        return task(part)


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
            require_some_weight(len(kept))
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
        _ = self.shift  # found once, before the threads ask for it
        size = max(n_values // self.width, min(4 * self.n_features, 2**13))
        # Threads share the panels of a wide block, and hold fewer of its large results that way.
        workers = self.workers if self.n_features < PANEL else Workers(1)
        return workers.stream(functools.partial(_quietly, task), blocks(self.n_rows, size))

    @functools.cached_property
    def _array(self) -> Array:
        """X written out, once for all passes over its columns. An array is not copied."""
        return as_dense(self.X) if sparse.issparse(self.X) else self.X

    def over_columns(self, task: Callable[[Floats], Result], n_values: int) -> Iterator[Result]:
        """Yield a task's results on blocks of the columns of X, as `shifted` gives them."""
        X, shift = self._array, self.shift[self.features]

        def on_block(columns: slice) -> Result:
            block = X[:, columns] - shift[columns]
            if self.weights is not None:
                block *= np.sqrt(self.weights)[:, None]
            return task(block)

        size = max(n_values // self.n_rows, 4 * self.n_rows)
        workers = self.workers if self.n_rows <= PANEL else Workers(1)
        return workers.stream(functools.partial(_quietly, on_block), blocks(self.n_features, size))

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

    @property
    def moments(self) -> Floats:
        """The weighted products of the shifted columns, as `products` lays them out."""
        return self.survey.moments

    @functools.cached_property
    def survey(self) -> Survey:
        size = self.n_rows * self.n_features
        is_thin = sparse.issparse(self.X) and self.X.nnz < _THIN_SHARE * size
        suspects, x_offset = np.empty((0, self.n_features)), np.zeros(self.n_features)
        if not is_thin and self.width <= KERNEL_WIDTH and size > _BLOCK_VALUES:
            suspects, x_offset = self._suspects()

        probes = self._probes(suspects, x_offset)

        def of_block(rows: slice) -> tuple[Floats, Floats]:
            if is_thin:
                return self._sparse_moments(rows), np.empty(0)
            if self.width > KERNEL_WIDTH:
                return products(self.shifted(rows), self.n_features), np.empty(0)
            moments = np.zeros((probes.shape[1],) * 2)
            squares = self._run_kernel(rows, moments, probes)
            return moments[: self.width, : 1 + self.n_features], squares

        n_values = int(_BLOCK_VALUES / _THIN_SHARE) if is_thin else _BLOCK_VALUES
        moments, squares = functools.reduce(
            lambda one, other: (one[0] + other[0], one[1] + other[1]),
            self.over_blocks(of_block, n_values),
        )
        return Survey(moments, suspects, squares[: len(suspects)])

    def _suspects(self) -> tuple[Floats, Floats]:
        """Return the directions in which a few rows do not vary, and those rows' shifted mean."""
        rows = as_dense(self.X[:: max(self.n_rows // _SUSPECT_ROWS, 1)]) - self.shift[self.features]
        offset = rows.mean(axis=0) * self.fit_intercept
        rows -= offset
        gram = rows.T @ rows
        scales = np.sqrt(gram.diagonal()) + (gram.diagonal() == 0)
        upper, order, rank, _ = lapack.dpstrf(gram / scales / scales[:, None], tol=SUSPECT_PIVOT)
        n_suspects = self.n_features - rank
        if rank == 0 or not 0 < n_suspects <= _KERNEL_DIRECTIONS:
            return rows[:0], offset
        dependence = lapack.dtrtrs(upper[:rank, :rank], upper[:rank, rank:])[0]
        return null_directions(order - 1, dependence) / scales, offset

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
        probes = self._probes(directions, x_offset)

        def of_block(rows: slice) -> Floats:
            if len(directions) <= _KERNEL_DIRECTIONS and self.width <= KERNEL_WIDTH:
                return self._run_kernel(rows, np.empty((0, 0)), probes)
            return np.asarray(np.square(self.shifted(rows) @ probes[:, : self.width].T).sum(axis=0))

        return functools.reduce(np.add, self.over_blocks(of_block))[: len(directions)]

    def _probes(self, directions: Floats, x_offset: Floats) -> Floats:
        """Lay directions out for the kernel. The column of ones takes the centring."""
        count = len(directions)
        probes = np.zeros((count + count % 2, -(-self.width // LINE_LANES) * LINE_LANES))
        probes[:count, 0], probes[:count, self.features] = -directions @ x_offset, directions
        return probes

    def _run_kernel(self, rows: slice, moments: Floats, probes: Floats) -> Floats:
        """Add to `moments`, and return the squares along `probes`."""
        X, y, squares = self.X[rows], readonly(self.y[rows]), np.zeros(len(probes))
        X = readonly(X) if X.dtype == np.float32 and not sparse.issparse(X) else as_dense(X)
        weights = readonly(np.empty(0) if self.weights is None else self.weights[rows])
        scratch = np.empty(CHUNK_ROWS), empty_chunk(self.width)
        add_moments(X, y, self.shift, weights, *scratch, moments, Probes(probes, squares))
        return squares


def products(block: Floats, n_features: int) -> Floats:
    """Return the products of `[1, X, y]` with `[1, X]`. Only the lower triangle is ever read."""
    inputs, targets = block[:, : 1 + n_features], block[:, 1 + n_features :]
    return np.concatenate([gram(inputs), targets.T @ inputs])
