"""Least squares once the rows are reduced to a triangle: minimum-norm, ridge and non-negative."""

import functools
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from fastlearn.linear_model._panels import qr
from fastlearn.linear_model._problem import Fit
from fastlearn_kernels.arrays import Floats, Ints

# In the search for the shortest non-negative solution, keeping the fit outweighs length this much.
_FIT_WEIGHT = 1e5


class Columns:
    """Which centred columns of X are independent, and how the others follow from them.

    `X[:, dependent] = X[:, independent] @ dependence`. A fit is found as coefficients of the
    independent columns alone, and then spread over all.
    """

    def __init__(self, order: Ints, dependence: Floats) -> None:
        self.n_features, self.rank = len(order), len(dependence)
        self.independent, self.dependent = order[: self.rank], order[self.rank :]
        self.dependence = dependence

    def widen(self, matrix: Floats) -> Floats:
        """Extend rows of the independent columns to all columns."""
        wide = np.empty((len(matrix), self.n_features))
        wide[:, self.independent], wide[:, self.dependent] = matrix, matrix @ self.dependence
        return wide

    @functools.cached_property
    def _shortest(self) -> tuple[Floats, Floats]:
        basis, triangle = np.linalg.qr(np.concatenate([np.eye(self.rank), self.dependence.T]))
        lengths = lapack.dtrtri(triangle)[0].T
        return lengths, basis[self.rank :] @ lengths

    @functools.cached_property
    def lengths(self) -> Floats:
        """A matrix for which `lengths @ basic` is as long as `spread(basic)`."""
        return self._shortest[0] if self.dependence.any() else np.eye(self.rank)

    @functools.cached_property
    def _shares(self) -> Floats:
        """The matrix that gives the dependent columns' part of `spread(basic)`, from the smaller QR."""
        n_dependent = len(self.dependent)
        if not self.dependence.any():
            return np.zeros((n_dependent, self.rank))
        if n_dependent >= self.rank:
            return self._shortest[1]
        basis, triangle = np.linalg.qr(np.concatenate([self.dependence, np.eye(n_dependent)]))
        return np.asarray(lapack.dtrtrs(triangle, basis[: self.rank].T)[0])

    def spread(self, basic: Floats) -> Floats:
        """Return the shortest coefficients that predict what these, of the independent columns, do."""
        coef = np.empty((self.n_features, basic.shape[1]))
        if self.rank < self.n_features:
            coef[self.dependent] = shares = self._shares @ basic
            basic = basic - self.dependence @ shares
        coef[self.independent] = basic
        return coef


class Factor(NamedTuple):
    """The weighted squared error is `‖triangle @ basic - targets‖²`, plus a constant."""

    columns: Columns
    triangle: Floats  # upper, [rank, rank]
    targets: Floats  # [rank, target]
    x_mean: Floats  # zeros without an intercept
    y_mean: Floats
    is_rank_clear: bool = True  # no column is near the border between signal and rounding

    def with_intercept(self, coef: Floats) -> Fit:
        return Fit(coef, self.y_mean - self.x_mean @ coef)

    def rescaled(self, factors: Floats) -> "Factor":
        """Return the factor of X with each column multiplied by a positive number."""
        columns, own = self.columns, factors[self.columns.independent]
        if columns.dependence.any():
            order = np.concatenate([columns.independent, columns.dependent])
            columns = Columns(order, columns.dependence * factors[columns.dependent] / own[:, None])
        return self._replace(
            columns=columns, triangle=self.triangle * own, x_mean=self.x_mean * factors
        )

    def singular_values(self) -> Floats:
        """Return those of the centred, weighted X that are not zero."""
        return np.asarray(np.linalg.svd(self.columns.widen(self.triangle), compute_uv=False))

    def solve(self, alphas: Floats, positive: bool) -> Fit:
        """Add the penalty `alphas[target] * ‖coef‖²`. Of equally good fits, return the shortest."""
        coef = np.zeros((self.columns.n_features, len(alphas)))
        if self.columns.rank:
            method = self._non_negative if positive else self._unconstrained
            for alpha, which in by_penalty(alphas):
                coef[:, which] = method(alpha, self.targets[:, which])
        return self.with_intercept(coef)

    def solve_truncated(self, cutoff: float) -> Fit:
        """Ignore directions whose singular value is under `cutoff` times the largest."""
        matrix = self.columns.widen(self.triangle)
        return self.with_intercept(np.linalg.pinv(matrix, rcond=cutoff) @ self.targets)

    def _unconstrained(self, alpha: float, targets: Floats) -> Floats:
        triangle = self.triangle
        if alpha:
            # The penalty is more rows, and QR does not mind their columns' scales. The heavier
            # rows must come first, or the lighter ones are lost in their rounding.
            rows = np.concatenate([triangle, np.sqrt(alpha) * self.columns.lengths])
            padded = np.concatenate([targets, np.zeros_like(targets)])
            order = np.argsort(-np.abs(rows).max(axis=1), kind="stable")
            triangle, targets, _ = qr(rows[order], padded[order])
        return self.columns.spread(lapack.dtrtrs(triangle, targets)[0])

    def _non_negative(self, alpha: float, targets: Floats) -> Floats:
        matrix, n_features = self.columns.widen(self.triangle), self.columns.n_features
        if alpha:
            matrix = np.concatenate([matrix, np.sqrt(alpha) * np.eye(n_features)])
            targets = np.concatenate([targets, np.zeros((n_features, targets.shape[1]))])
        solutions = [_nnls(matrix, target) for target in targets.T]
        if not alpha and self.columns.dependence.any():
            solutions = [_shorten(matrix, coef) for coef in solutions]
        return np.transpose(solutions)


def by_penalty(alphas: Floats) -> list[tuple[float, slice | Ints]]:
    """Return each distinct penalty, with the targets that have it."""
    distinct = set(alphas.tolist())
    if len(distinct) == 1:
        return [(distinct.pop(), slice(None))]
    return [(alpha, np.flatnonzero(alphas == alpha)) for alpha in distinct]


def _nnls(matrix: Floats, target: Floats) -> Floats:
    from scipy.optimize import nnls

    scales = np.abs(matrix).max(axis=0)
    scales[scales == 0] = 1
    coef: Floats = nnls(matrix / scales, target, maxiter=30 * matrix.shape[1])[0] / scales
    return coef


def _shorten(matrix: Floats, coef: Floats) -> Floats:
    """Return the shortest non-negative coefficients that predict what `coef` does.

    A weighted problem finds which of them are not zero, and those are then solved for exactly.
    """
    basis = np.linalg.qr(matrix.T)[0].T
    weighted = np.concatenate([_FIT_WEIGHT * basis, np.eye(len(coef))])
    goal = np.concatenate([_FIT_WEIGHT * (basis @ coef), np.zeros(len(coef))])
    used, short = _nnls(weighted, goal) > 0, np.zeros(len(coef))
    short[used] = np.linalg.lstsq(basis[:, used], basis @ coef, rcond=1e-10)[0]
    short[short * np.abs(matrix).max(axis=0) < 1e-13 * np.abs(matrix @ coef).max()] = 0
    is_as_good = np.abs(matrix @ (short - coef)).max() <= 1e-9 * np.abs(matrix @ coef).max()
    return short if is_as_good else coef
