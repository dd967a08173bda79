"""Direct solvers: the normal equations where they are accurate, and QR everywhere else.

Conditioning and rank are judged on scaled columns, so the units of X decide nothing.
"""

import functools
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from fastlearn.linear_model import _panels
from fastlearn.linear_model._factor import Columns, Factor, by_penalty
from fastlearn.linear_model._problem import (
    SUSPECT_PIVOT,
    TINY_SQUARES,
    Fit,
    Problem,
    null_directions,
)
from fastlearn_kernels.arrays import Array, Floats

_EPSILON = float(np.finfo(np.float64).eps)
# The normal equations may have this condition number. They then keep about ten digits.
_MAX_CONDITION = 1e6
# The rank is clear if what is kept is this many times the rounding, and what is dropped under half.
_CLEAR_MARGIN = 1e3
# QR passes over its block once for each column, so the block must stay in the cache.
_CACHED_VALUES = 2**16


class Centred(NamedTuple):
    """Moments about the means, and the means less the shift."""

    gram: Floats  # lower triangle
    cross: Floats  # [feature, target]
    x_offset: Floats
    y_offset: Floats


def centre(moments: Floats, fit_intercept: bool) -> Centred:
    n_features, sums = moments.shape[1] - 1, moments[1:, 0]
    offsets = sums / moments[0, 0] if fit_intercept else np.zeros(len(sums))
    centred = moments[1:, 1:] - offsets[:, None] * sums[:n_features]
    return Centred(
        centred[:n_features], centred[n_features:].T, offsets[:n_features], offsets[n_features:]
    )


def cholesky(matrix: Floats, max_condition: float = _MAX_CONDITION) -> Floats | None:
    """Return the upper factor of a matrix of unit scale, or None if it is ill-conditioned.

    The matrix is given by its lower triangle.
    """
    upper = np.asfortranarray(_panels.cholesky(matrix)[0])
    return upper if len(upper) and _is_well_conditioned(upper, max_condition) else None


def _is_well_conditioned(upper: Floats, max_condition: float = _MAX_CONDITION) -> bool:
    # Errors are relative to the diagonal as it was before centring, which is about 1.
    norm = max(1.0, lapack.dlange("M", upper) ** 2)
    return bool(lapack.dpocon(upper, norm)[0] * max_condition >= 1)


def factorise(problem: Problem) -> Factor:
    """Reduce the problem to a triangle, by the quickest route that is accurate."""
    factor = None if problem.is_wide else _factor_moments(problem)
    return _factor_rows(problem) if factor is None else factor


def _rounding(problem: Problem, shifted_norms: Floats, total_weight: float) -> Floats:
    """Return the norm of the error that storage and arithmetic may have put in each column."""
    stored = shifted_norms + np.sqrt(total_weight) * np.abs(problem.shift[problem.features])
    arithmetic = 256 * _EPSILON * np.sqrt(problem.n_features)
    rounding: Floats = 2 * np.finfo(problem.X.dtype).eps * stored + arithmetic * shifted_norms
    return rounding.clip(min=1e-300)


def _columns(order: Array, trapezoid: Floats, norms: Floats, rounding: Floats) -> Columns:
    """Read the dependence from a pivoted factor. `norms` and `rounding` are in its order."""
    rank = len(trapezoid)
    dependence = np.zeros((rank, len(order) - rank))
    if dependence.size:
        dependence = lapack.dtrtrs(trapezoid[:, :rank], trapezoid[:, rank:])[0]
        # Left in, rounding would tie unrelated columns of very different scales to each other.
        dependence[np.abs(dependence) * norms[:rank, None] <= rounding[rank:] / np.sqrt(rank)] = 0
    return Columns(order.astype(np.int64), dependence)


def _factor_moments(problem: Problem) -> Factor | None:
    moments = problem.moments
    if not np.isfinite(moments).all():
        return None
    centred, squares = centre(moments, problem.fit_intercept), moments.diagonal()[1:]
    norms = np.sqrt(squares)
    scales = np.where(squares > TINY_SQUARES, norms, 1.0)
    unit = centred.gram / scales / scales[:, None]
    upper, order = _panels.cholesky(unit, SUSPECT_PIVOT)
    if (rank := len(upper)) == 0 or not _is_well_conditioned(np.asfortranarray(upper[:, :rank])):
        return None
    trapezoid, rounding = upper * scales[order], _rounding(problem, norms, moments[0, 0])
    if (trapezoid.diagonal() < _CLEAR_MARGIN * rounding[order[:rank]]).any():
        return None
    columns = _columns(order, trapezoid, norms[order], rounding[order])
    if len(columns.dependent) and not _dependence_holds(problem, columns, centred, rounding):
        return None
    triangle = trapezoid[:, :rank]
    return Factor(
        columns,
        triangle,
        lapack.dtrtrs(triangle, centred.cross[columns.independent], trans=1)[0],
        problem.shift[problem.features] + centred.x_offset,
        problem.shift[problem.targets] + centred.y_offset,
    )


def _dependence_holds(
    problem: Problem, columns: Columns, centred: Centred, rounding: Floats
) -> bool:
    """Check the dependence on the rows. Squares cannot tell a remainder of 1e-8 from none."""
    _, suspects, squares = problem.survey
    if len(suspects) == len(columns.dependent):
        allowed = np.square(suspects * rounding).sum(axis=1) / 4
        # Tiny columns are left to the scaled pass below, since their squares underflow.
        if ((squares <= allowed) & (allowed > TINY_SQUARES)).all():
            return True
    null = null_directions(np.append(columns.independent, columns.dependent), columns.dependence)
    null /= np.hypot.reduce(null * rounding, axis=1, keepdims=True)
    return bool((problem.squares_along(null, centred.x_offset) <= 0.25).all())


def _factor_rows(problem: Problem) -> Factor:
    n_inputs = 1 + problem.n_features

    def reduce(block: Floats) -> Floats:
        if not np.isfinite(block).all():
            raise ValueError("X or y has values too large, or too far apart, for float64.")
        if len(block) <= n_inputs:
            return block
        return np.concatenate(_panels.qr(block[:, :n_inputs], block[:, n_inputs:])[:2], axis=1)

    stack: list[Floats] = []
    for reduced in problem.over_blocks(
        lambda rows: reduce(problem.shifted(rows, "F")), _CACHED_VALUES
    ):
        stack.append(reduced)
        if len(stack) > 16:
            stack = [reduce(np.concatenate(stack))]
    rows = reduce(np.concatenate(stack))
    norms = np.hypot.reduce(rows[:, :n_inputs], axis=0, initial=0.0)
    rounding = _rounding(problem, norms[1:], norms[0] ** 2)
    means = problem.shift.copy()
    if problem.fit_intercept:
        ones = rows[:, 0] / norms[0]
        sums = ones @ rows
        rows, means = rows - np.outer(ones, sums), means + sums / norms[0]

    # With each column in units of its own rounding, what is left under 1 is nothing.
    upper, targets, order = _panels.qr(
        rows[:, problem.features] / rounding, rows[:, problem.targets], pivoting=True
    )
    pivots = np.abs(upper.diagonal())
    rank = int(np.logical_and.accumulate(pivots > 1).sum())
    trapezoid = upper[:rank] * rounding[order]
    return Factor(
        _columns(order, trapezoid, norms[1:][order], rounding[order]),
        trapezoid[:, :rank],
        targets[:rank],
        means[problem.features],
        means[problem.targets],
        is_rank_clear=not ((pivots > 0.5) & (pivots < _CLEAR_MARGIN)).any(),
    )


def solve_ridge(problem: Problem, alphas: Floats, positive: bool) -> Fit:
    """Solve the penalised problem, whose penalty often makes the normal equations safe."""
    fit = None
    if not positive and problem.is_wide:
        fit = RowSpace(problem).solve(alphas)
    elif not positive and alphas.all():
        fit = _ridge_by_features(problem, alphas)
    return factorise(problem).solve(alphas, positive) if fit is None else fit


def _ridge_by_features(problem: Problem, alphas: Floats) -> Fit | None:
    centred = centre(problem.moments, problem.fit_intercept)
    coef = _solve_penalised(centred.gram, problem.moments.diagonal()[1:], centred.cross, alphas)
    if coef is None:
        return None
    x_mean = problem.shift[problem.features] + centred.x_offset
    return Fit(coef, problem.shift[problem.targets] + centred.y_offset - x_mean @ coef)


class RowSpace:
    """With more features than rows, the coefficients are a sum of rows: the smaller system."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._over_columns = functools.partial(problem.over_columns, n_values=2 * _CACHED_VALUES)
        weights = np.ones(problem.n_rows) if problem.weights is None else problem.weights
        roots = np.sqrt(weights)
        y = (problem.y - problem.shift[problem.targets]) * roots[:, None]
        self._ones = ones = roots / np.hypot.reduce(roots) * problem.fit_intercept
        self._shares = ones / np.hypot.reduce(roots)  # by which the rows give their mean
        self._y = y - np.outer(ones, ones @ y)
        self._y_mean = problem.shift[problem.targets] + self._shares @ y
        self.gram = functools.reduce(np.add, self._over_columns(lambda X: _panels.gram(X.T)))
        self.rank = problem.n_rows - problem.fit_intercept
        # The rows are nearly centred by the shift, so their products can take the rest.
        self._squares, along = self.gram.diagonal().copy(), self.gram @ ones
        along -= ones * (ones @ along) / 2
        self.gram -= np.outer(ones, along) + np.outer(along, ones)

    def solve(self, alphas: Floats) -> Fit | None:
        """Return None if the rows are too nearly dependent."""
        # Centring leaves one direction empty. The targets have no part in it, so it can be filled.
        ones, problem = self._ones, self._problem
        filling = np.outer(ones, ones * self._squares.mean())
        squares = self._squares + filling.diagonal()
        if (shares := _solve_penalised(self.gram + filling, squares, self._y, alphas)) is None:
            return None
        mixtures = np.column_stack([shares - np.outer(ones, ones @ shares), self._shares])
        sums = np.concatenate(list(self._over_columns(lambda X: (mixtures.T @ X).T)))
        coef, x_mean = sums[:, :-1], problem.shift[problem.features] + sums[:, -1]
        return Fit(coef, self._y_mean - x_mean @ coef)


def roots_of_eigenvalues(gram: Floats, rank: int) -> Floats:
    """Return the singular values of a `RowSpace`, if it can be solved without a penalty."""
    squares: Floats = np.linalg.eigvalsh(gram)[::-1][:rank].clip(min=0)
    return np.sqrt(squares)


def _solve_penalised(gram: Floats, squares: Floats, right: Floats, alphas: Floats) -> Floats | None:
    """Solve `(gram + alpha I) @ solution = right`. `squares` is the diagonal before centring."""
    solution = np.empty(right.shape)
    for alpha, which in by_penalty(alphas):
        scales = np.sqrt(squares + alpha)[:, None]
        unit = (gram + alpha * np.eye(len(gram))) / scales / scales.T
        if scales.min() ** 2 < TINY_SQUARES or (upper := cholesky(unit)) is None:
            return None
        solution[:, which] = lapack.dpotrs(upper, right[:, which] / scales)[0] / scales
    return solution if np.isfinite(solution).all() else None
