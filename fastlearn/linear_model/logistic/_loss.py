"""The mean logistic loss of weighted rows, summed in blocks whose size no number of threads changes.

Coefficients are [feature, score], with the intercepts as a last feature. Two classes have one score,
and more have one each. Costs are counted in the multiplications that BLAS would do in the same time.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit

from fastlearn._data.validation import require_some_weight
from fastlearn._parallel.threads import blocks, current_workers
from fastlearn_kernels.arrays import Array, Floats, Indices, readonly
from fastlearn_kernels.linear.logistic import (
    LANES,
    WIDE_LANES,
    add_binary_gradient,
    binary_residuals,
    weighted_softmax,
)

BLOCK_COST = 30_000_000  # about a millisecond
_CHUNK_VALUES = 2560
_PRODUCT_VALUES, _LEAST_PRODUCT_ROWS = 2**16, 128


class Loss:
    """X is a C-ordered array or a CSR matrix, and is not copied."""

    def __init__(self, X: Any, codes: Indices, n_classes: int, weights: Array) -> None:
        self.X, self.codes = X, readonly(codes)
        shares = weights.astype(np.float64)
        self.total_weight = float(shares.sum())
        require_some_weight(self.total_weight)
        shares /= self.total_weight
        self.shares = readonly(shares)
        n_rows, n_features = X.shape
        n_scores = 1 if n_classes == 2 else n_classes
        self.shape = (n_features + 1, n_scores)
        if n_scores == 1:
            self._signed_shares = readonly(shares * (2 * codes.astype(np.int8) - 1))
        value_cost = 60 + 30 * n_scores if sparse.issparse(X) else 25 + 6 * n_scores
        self.cost: int = X.size * value_cost + 150 * n_rows * n_scores
        # Each block gives a whole gradient, so it must be worth adding one.
        block_cost = max(BLOCK_COST, 1000 * n_features * n_scores)
        self.blocks = blocks(n_rows, max(n_rows * block_cost // self.cost, 16))
        self._parts = [rows_of(X, rows) for rows in self.blocks]
        self._transposes = [_transposed(each) for each in self._parts if sparse.issparse(each)]

    def at(self, coef: Floats) -> tuple[float, Floats]:
        """Return the loss and its gradient."""
        of_dense = self._of_dense_binary if self.shape[1] == 1 else self._of_dense
        of_part = self._of_sparse if sparse.issparse(self.X) else of_dense
        loss, gradient = add_up(functools.partial(of_part, coef), range(len(self.blocks)))
        return loss, gradient

    def of_columns(self, columns: Array) -> "Loss":
        """Return the loss of a copy of some columns."""
        X = self.X[:, columns] if sparse.issparse(self.X) else self.X.take(columns, axis=1)
        return Loss(X, self.codes, max(self.shape[1], 2), self.shares)

    def _of_dense_binary(self, coef: Floats, block: int) -> tuple[float, Floats]:
        rows, X = self.blocks[block], self._parts[block]
        room = LANES * max(_CHUNK_VALUES // (LANES * X.shape[1]), 1)
        gradient = np.zeros(self.shape)
        loss = add_binary_gradient(
            readonly(X),
            self._signed_shares[rows],
            readonly(coef.ravel()),
            np.empty(room, np.uint32),
            np.empty((2, room + -room % WIDE_LANES)),
            gradient.ravel(),
        )
        return loss, gradient

    def _of_dense(self, coef: Floats, block: int) -> tuple[float, Floats]:
        """Both products of a chunk of rows are made while it is in the cache."""
        loss, gradient, rows = 0.0, np.zeros(self.shape[::-1]), self.blocks[block]
        n_rows = max(_PRODUCT_VALUES // self.X.shape[1], _LEAST_PRODUCT_ROWS)
        for chunk in blocks(rows.stop, n_rows, rows.start):
            X = self.X[chunk].astype(np.float64, copy=False)
            residuals = scores_of(X, coef)
            loss += self._to_residuals(residuals, chunk)
            gradient[:, :-1] += residuals.T @ X
            gradient[:, -1] += np.ones(len(residuals)) @ residuals
        return loss, gradient.T.copy()

    def _of_sparse(self, coef: Floats, block: int) -> tuple[float, Floats]:
        residuals = scores_of(self._parts[block], coef)
        loss, totals = self._to_residuals(residuals, self.blocks[block]), np.ones(len(residuals))
        return loss, np.vstack([self._transposes[block] @ residuals, totals @ residuals])

    def _to_residuals(self, scores: Floats, rows: slice) -> float:
        """Replace some rows' scores by the derivatives of the loss, and return that loss."""
        if self.shape[1] == 1:
            return binary_residuals(scores.ravel(), self._signed_shares[rows])
        loss = weighted_softmax(scores, self.codes[rows], self.shares[rows])
        scores.ravel()[np.arange(0, scores.size, self.shape[1]) + self.codes[rows]] -= self.shares[
            rows
        ]
        return loss


def add_up(task: Callable[[Any], Sequence[Any]], items: Sequence[Any]) -> list[Any]:
    """Return the sum, in the order of the items, of each thing that the task returns."""

    def quietly(item: Any) -> list[Any]:
        with np.errstate(all="ignore"):  # the caller looks for overflow
            return list(task(item))

    def add(totals: list[Any], terms: list[Any]) -> list[Any]:
        for at, term in enumerate(terms):
            totals[at] += term
        return totals

    return functools.reduce(add, current_workers().stream(quietly, items))


def rows_of(X: Any, rows: slice) -> Any:
    """Return consecutive rows as a view. SciPy's own slices are copies."""
    if not sparse.issparse(X):
        return X[rows]
    if rows.stop - rows.start == X.shape[0]:
        return X
    starts = X.indptr[rows.start : rows.stop + 1]
    view, stored = sparse.csr_array((len(starts) - 1, X.shape[1])), slice(starts[0], starts[-1])
    view.data, view.indices, view.indptr = X.data[stored], X.indices[stored], starts - starts[0]
    return view


def _transposed(X: Any) -> Any:
    """SciPy's own transpose would copy a view."""
    view = sparse.csc_array(X.shape[::-1])
    view.data, view.indices, view.indptr = X.data, X.indices, X.indptr
    return view


def scores_of(X: Any, coef: Floats) -> Floats:
    scores: Floats = np.ascontiguousarray(X @ coef[:-1])
    scores += coef[-1]
    return scores


def probabilities_of(scores: Array) -> Floats:
    """Return the probability of each class. The scores, [row, score], may be overwritten."""
    if scores.shape[1] == 1:
        second = expit(scores[:, 0])
        return np.column_stack([1 - second, second])
    shares: Floats = np.ascontiguousarray(scores, np.float64)
    no_labels = readonly(np.zeros(len(scores), np.uint32))
    weighted_softmax(shares, no_labels, readonly(np.ones(len(scores))))
    return shares
