"""Three estimates of the objective's Hessian, from cheap and rough to dear and exact.

Each is of centred columns if the intercept is free to make up for that, so neither the offset nor the
unit of a column slows the solver.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from fastlearn._parallel.threads import blocks
from fastlearn.linear_model.logistic._loss import Loss, add_up, probabilities_of, rows_of, scores_of
from fastlearn_kernels.arrays import Array, Floats, readonly
from fastlearn_kernels.linear.logistic import add_column_moments

# A spread below the root of this, relative to a column's mean, is rounding.
_LEAST_VARIANCE = 1e-14
_LEAST_DAMPING = 1e-13
_ALIKE = 2
# What Python's own work on one pass costs.
_PASS_OVERHEAD = 3_000_000
_BLOCK_VALUES = 2**16
# The side of a matrix that is always small enough, and of one that takes too long to interrupt.
_SMALL_SIDE, _LARGE_SIDE = 1024, 3000


class Penalty(NamedTuple):
    """The factors of |w| and w²/2 for each feature and for the intercept, as columns."""

    l1: Floats
    l2: Floats
    has_intercept: bool

    @property
    def frees_intercept(self) -> bool:
        return self.has_intercept and not (self.l1[-1, 0] or self.l2[-1, 0])


class Curvature:
    """A positive definite matrix, in terms of the columns less their `centre`. Threads may share it."""

    centre: Floats
    diagonal: Floats

    def __init__(self, loss: Loss, penalty: Penalty, coef: Floats) -> None:
        raise NotImplementedError

    @classmethod
    def cost(cls, loss: Loss) -> float:
        """Return about how many passes over the rows take as long as measuring it."""
        return 2

    def solve(self, gradient: Floats, free: Array | None, damping: float) -> Floats:
        """Return the gradient over this matrix. Only the `free` coefficients move, or all for None.

        `damping` is the share by which the diagonal is raised.
        """
        centred = gradient - self.centre * gradient[-1]
        step = self._solve_centred(centred, free, damping)
        step[-1] -= self.centre[:, 0] @ step
        return step

    def _solve_centred(self, gradient: Floats, free: Array | None, damping: float) -> Floats:
        raise NotImplementedError

    def _set_diagonal(self, of_loss: Floats, penalty: Penalty) -> None:
        floor = _LEAST_VARIANCE * self.centre**2 * of_loss[-1]
        diagonal = np.maximum(of_loss, floor) + penalty.l2
        if not np.isfinite(diagonal).all():
            raise ValueError("X has values whose squares are too large for float64. Scale it.")
        self.diagonal = np.where(diagonal > 0, diagonal, _LEAST_VARIANCE)


class Diagonal(Curvature):
    """Each column's variance, the same for every class."""

    def __init__(self, loss: Loss, penalty: Penalty, coef: Floats) -> None:
        def moments(rows: slice) -> tuple[Floats, Floats]:
            X = rows_of(loss.X, rows).astype(np.float64, copy=False)
            weights = _mean_curvatures(X, coef) * loss.shares[rows]
            sums, squares = np.zeros((2, len(coef)))
            if sparse.issparse(X):
                sums[:-1], squares[:-1] = weights @ X, weights @ X.power(2)
            else:
                add_column_moments(readonly(X), weights, sums, squares)
            squares[-1] = weights.sum()
            return sums, squares

        sums, squares = (each[:, None] for each in add_up(moments, loss.blocks))
        is_centred = penalty.frees_intercept and squares[-1, 0] > 0
        self.centre = sums / squares[-1] if is_centred else np.zeros_like(sums)
        self._set_diagonal(squares - self.centre * sums, penalty)
        # Columns of about the usual size are all scaled alike. Steps then stay in the span of the
        # rows, outside which only the penalty has any curvature and progress is slow.
        columns = self.diagonal[:-1]
        columns[:] = np.clip(np.median(columns), columns / _ALIKE, columns * _ALIKE)

    def _solve_centred(self, gradient: Floats, free: Array | None, damping: float) -> Floats:
        step = gradient / self.diagonal
        return step if free is None else step * free


class Shared(Curvature):
    """One matrix over the columns, which serves every class."""

    def __init__(self, loss: Loss, penalty: Penalty, coef: Floats) -> None:
        X, self.centre = loss.X, np.zeros((len(coef), 1))
        if penalty.frees_intercept:  # any typical value will do
            weighted = np.flatnonzero(loss.shares)
            sample = X[weighted[:: len(weighted) // 128 + 1]].astype(np.float64)
            self.centre[:-1, 0] = np.ravel(sample.mean(axis=0))

        def products(rows: slice) -> tuple[Floats]:
            part = rows_of(X, rows)
            columns = np.empty((part.shape[0], len(coef)))
            dense = part.toarray() if sparse.issparse(part) else part
            np.subtract(dense, self.centre[:-1, 0], out=columns[:, :-1])
            columns[:, -1] = 1
            return (self._products(part, columns, loss.shares[rows], coef),)

        side = self._side(loss)
        (matrix,) = add_up(products, blocks(X.shape[0], max(_BLOCK_VALUES // side, 512)))
        self._set_diagonal(matrix.diagonal().reshape(len(coef), -1), penalty)
        self._scales = 1 / np.sqrt(self.diagonal.reshape(-1, 1))
        matrix *= self._scales
        matrix *= self._scales.T
        np.fill_diagonal(matrix, 1)
        self._matrix = matrix
        self._last: tuple[Any, Floats] = (None, matrix)

    @staticmethod
    def _side(loss: Loss) -> int:
        return int(loss.shape[0])

    @classmethod
    def cost(cls, loss: Loss) -> float:
        side = cls._side(loss)
        if side > _LARGE_SIDE or (side > _SMALL_SIDE and 8 * side**2 > loss.X.size):
            return np.inf
        work = loss.X.shape[0] * side * (side + 100) + side**3 + loss.cost
        return float(work / (loss.cost + _PASS_OVERHEAD))

    def _products(self, X: Any, columns: Floats, shares: Floats, coef: Floats) -> Floats:
        columns *= np.sqrt(_mean_curvatures(X, coef) * shares)[:, None]
        return columns.T @ columns

    def _solve_centred(self, gradient: Floats, free: Array | None, damping: float) -> Floats:
        side = len(self._matrix)
        kept = np.arange(side) if free is None else np.flatnonzero(free.reshape(side, -1)[:, 0])
        step, scales = np.zeros_like(gradient), self._scales[kept]
        if len(kept):
            scaled = scales * gradient.reshape(side, -1)[kept]
            solved, _ = lapack.dpotrs(self._factor(kept, damping), scaled)
            step.reshape(side, -1)[kept] = scales * solved
        return step

    def _factor(self, kept: Array, damping: float) -> Floats:
        """Return the Cholesky factor of some rows and columns. The last one is remembered."""
        key, (last_key, factor) = (kept.tobytes(), damping), self._last
        failed, damping = key != last_key, max(damping, _LEAST_DAMPING)
        while failed:
            matrix = self._matrix[kept][:, kept]
            np.fill_diagonal(matrix, 1 + damping)
            factor, failed = lapack.dpotrf(matrix, overwrite_a=True)
            damping *= 100
        self._last = key, factor
        return factor


class Exact(Shared):
    """The Hessian itself."""

    @staticmethod
    def _side(loss: Loss) -> int:
        return int(loss.shape[0] * loss.shape[1])

    def _products(self, X: Any, columns: Floats, shares: Floats, coef: Floats) -> Floats:
        n_columns, n_scores = coef.shape
        if n_scores == 1:
            return super()._products(X, columns, shares, coef)
        # A row adds the Kronecker product of x xᵀ and diag(p) − p pᵀ.
        columns *= np.sqrt(shares)[:, None]
        chances = probabilities_of(scores_of(X, coef))
        spread = np.einsum("ij,ik->ijk", columns, chances).reshape(len(columns), -1)
        matrix: Floats = -(spread.T @ spread)
        within = (columns.T @ spread).reshape(n_columns, n_columns, n_scores)
        by_class = np.einsum("ikjk->ijk", matrix.reshape(*coef.shape, *coef.shape))
        by_class += within
        return matrix


def _mean_curvatures(X: Any, coef: Floats) -> Floats:
    """Return each row's second derivative by a score, averaged over the directions that matter."""
    scores = scores_of(X, coef)
    if coef.shape[1] == 1:
        odds = np.exp(-np.abs(scores[:, 0]))
        return np.asarray(odds / (1 + odds) ** 2)
    chances = probabilities_of(scores)
    impurities: Floats = np.maximum(1 - np.einsum("ik,ik->i", chances, chances), 0)
    return impurities / float(coef.shape[1] - 1)


def best_within(budget: float, loss: Loss, penalty: Penalty) -> type[Curvature]:
    """Return the best kind that takes no longer to measure than `budget` passes."""
    if penalty.l1.any():
        # Each class has its own free columns, and they change, so every step factorises anew.
        return Exact if 3 * Exact.cost(loss) <= budget else Diagonal
    return next((kind for kind in (Exact, Shared) if kind.cost(loss) <= budget), Diagonal)
