"""Iterative solvers, on a matrix that is centred and weighted without being formed."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import blas
from scipy.sparse.linalg import LinearOperator, cg, lsqr
from sklearn.exceptions import ConvergenceWarning

from fastlearn._compat.warnings import warn
from fastlearn._parallel.blas import one_blas_thread
from fastlearn._parallel.threads import blocks, stop_if_abandoned
from fastlearn.linear_model._problem import NARROW_FEATURES, TINY_SQUARES, Fit, Problem
from fastlearn_kernels.arrays import Array, Floats, readonly
from fastlearn_kernels.linear import lsqr as kernel

# LSQR takes a column this much smaller than the largest for rounding, and stops too early.
_UNEVEN_SCALES = 1e3
_LSQR_RAN_OUT = 7
_CALL_VALUES = 2**26
# At this tolerance and under this condition number, LSQR is as accurate as a factorisation.
_EXACT_TOL, _MAX_CONDITION = 1e-12, 1e4
# A factorisation takes about as long as reading this many values for each cell of its triangle.
_VALUES_PER_CELL = 30
_LEAST_STEPS = 30


def try_exactly(problem: Problem, alphas: Floats) -> Fit | None:
    """Return a sparse problem's exact solution, if LSQR gets there sooner than a factorisation."""
    X = problem.X
    if not sparse.issparse(X) or min(X.shape) <= NARROW_FEATURES:
        return None
    n_steps = _VALUES_PER_CELL * min(X.shape) ** 2 // ((X.nnz + 3 * sum(X.shape)) * len(alphas))
    if n_steps < _LEAST_STEPS:
        return None
    design, solutions = _CentredMatrix(problem), []
    for target, alpha in zip(design.targets.T, alphas, strict=True):
        if not design.has_even_scales(alpha):
            return None
        coef, _, converged, condition = _sparse_lsqr(design, target, alpha, _EXACT_TOL, n_steps)
        if not (converged and condition <= _MAX_CONDITION):
            return None
        solutions.append(coef)
    return design.with_intercept(np.transpose(solutions))


def solve_iteratively(
    problem: Problem, alphas: Floats, method: str, tol: float, max_iter: int | None
) -> tuple[Fit, Array]:
    """Return the fit, and each target's iterations.

    `method` is "lsqr", "sparse_cg", "lbfgs" (non-negative), or "scaled_lsqr", which is for a sparse X
    and also copes with columns of very different scales.
    """
    design = _CentredMatrix(problem)
    solver = getattr(_Solver(design, tol, max_iter), method)

    def solve(target: int) -> Any:
        with one_blas_thread(), np.errstate(all="ignore"):
            return solver(design.targets[:, target], alphas[target])

    outcomes = problem.workers.map(solve, range(len(alphas)))
    solutions, n_iterations, converged = zip(*outcomes, strict=True)
    if not all(converged):
        warn(
            f"The {method.removeprefix('scaled_')} solver did not converge in "
            f"{max(n_iterations)} iterations at tol={tol}. Scale the features, or loosen the limits.",
            ConvergenceWarning,
        )
    return design.with_intercept(np.transpose(solutions)), np.array(n_iterations, np.int32)


class _CentredMatrix(LinearOperator):
    """The centred X, with rows multiplied by the roots of their weights."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(np.float64, problem.X.shape)
        weights = np.ones(problem.n_rows) if problem.weights is None else problem.weights
        self._roots, share = np.sqrt(weights), problem.fit_intercept / weights.sum()
        X, shift = problem.X.astype(np.float64, copy=False), np.zeros(problem.n_features)
        if sparse.issparse(X):
            self.rows, (counts, sums, squares) = _measured(X, self._roots)
            # Only a column without zeros can have a large offset, and only it can be shifted.
            if (is_full := counts == problem.n_rows).any():
                shift = problem.shift[problem.features] * is_full
                X = sparse.csr_array((X.data - shift[X.indices], X.indices, X.indptr), X.shape)
                self.rows, (counts, sums, squares) = _measured(X, self._roots)
            self.rows.offsets[:] = sums * share
            # The squares are those before the last of the centring.
            self.column_squares, self._is_filled = squares, counts > 0
        else:
            shift = problem.shift[problem.features]
            X = X - shift
            sums = weights @ X
        y_shift = problem.y[weights.argmax()] * problem.fit_intercept
        y = problem.y - y_shift
        self._X, self._offset, y_offset = X, sums * share, (weights * share) @ y
        self.x_mean, self.y_mean = shift + self._offset, y_shift + y_offset
        self.targets = (y - y_offset) * self._roots[:, None]

    def _matvec(self, coef: Floats) -> Any:
        stop_if_abandoned()
        return (self._X @ coef - self._offset @ coef) * self._roots

    def _rmatvec(self, residuals: Floats) -> Any:
        return self._X.T @ (residuals * self._roots) - self._offset * (residuals @ self._roots)

    def with_intercept(self, coef: Floats) -> Fit:
        return Fit(coef, self.y_mean - self.x_mean @ coef)

    def has_even_scales(self, alpha: float) -> bool:
        present = self.column_squares[self._is_filled]
        least, most = present.min(initial=np.inf), present.max(initial=0)
        return bool(least > TINY_SQUARES and most + alpha <= _UNEVEN_SCALES**2 * (least + alpha))


def _measured(X: Any, roots: Floats) -> tuple[kernel.Rows, Floats]:
    """Return X as the kernels take it, with offsets of 0, and its `measure_columns`."""
    stored = readonly(X.data), readonly(X.indices, np.uint32), readonly(X.indptr, np.int64)
    rows, sums = kernel.Rows(*stored, np.zeros(X.shape[1]), roots), np.zeros((X.shape[1], 3))
    kernel.measure_columns(rows, sums)
    return rows, sums.T


def _sparse_lsqr(
    design: _CentredMatrix, target: Floats, alpha: float, tol: float, most_steps: int
) -> tuple[Floats, int, bool, float]:
    """Return the coefficients, the steps, whether they converged, and about the condition number."""
    coef, size = np.zeros(design.shape[1]), blas.dnrm2(target)
    numbers = np.zeros(kernel.N_NUMBERS)
    v, w, product = np.zeros((3, len(coef)))
    at = kernel.Iterate(coef, target / (size or 1), v, w, product, numbers)
    kernel.first_product(design.rows, at)
    if (gradient := blas.dnrm2(product)) == 0:
        return coef, 0, True, 1
    v[:] = w[:] = product / gradient
    numbers[[kernel.ALPHA, kernel.RHO_BAR]], numbers[[kernel.BETA, kernel.PHI_BAR]] = gradient, 1
    goals = kernel.Goals(max(float(tol), 2.0**-52), gradient)
    n_steps = last = 0
    for steps in blocks(most_steps, _CALL_VALUES // (len(design.rows.values) + sum(design.shape))):
        stop_if_abandoned()
        last = kernel.take_steps(design.rows, np.sqrt(alpha), goals, at, steps.stop - steps.start)
        n_steps = steps.start + last if last else steps.stop
        if last:
            break
    condition = np.sqrt(numbers[kernel.MATRIX_SQUARES] * numbers[kernel.INVERSE_SQUARES])
    return coef * size, n_steps, last > 0, condition


class _Solver:
    """Each method returns one target's coefficients, its iterations, and whether it converged."""

    def __init__(self, design: _CentredMatrix, tol: float, max_iter: int | None) -> None:
        self._design, self._tol, self._max_iter = design, tol, max_iter
        self._lsqr_limit = max_iter or max(10 * min(design.shape), 100)

    def _run_lsqr(self, operator: Any, target: Floats, damp: float) -> tuple[Floats, int, bool]:
        coef, reason, n_iterations, *_ = lsqr(
            operator, target, damp, self._tol, self._tol, conlim=0, iter_lim=self._lsqr_limit
        )
        return coef, n_iterations, reason != _LSQR_RAN_OUT

    def lsqr(self, target: Floats, alpha: float) -> tuple[Floats, int, bool]:
        return self._run_lsqr(self._design, target, np.sqrt(alpha))

    def scaled_lsqr(self, target: Floats, alpha: float) -> tuple[Floats, int, bool]:
        """Correct LSQR's answer on scaled columns. Starting there would lose the minimum norm."""
        design, root = self._design, np.sqrt(alpha)
        # On a wide X, scikit-learn's Ridge holds the rows' system to `tol`, which asks for more.
        tol = self._tol / 10 if alpha and np.less(*design.shape) else self._tol
        coef, n_first, converged, _ = _sparse_lsqr(design, target, alpha, tol, self._lsqr_limit)
        if design.has_even_scales(alpha):
            return coef, n_first, converged
        squares = design.column_squares
        scales, n_rows = np.sqrt(np.where(squares > 0, squares + alpha, 1)), len(target)
        penalised = LinearOperator(
            (n_rows + len(coef), len(coef)),
            matvec=lambda step: np.concatenate([design @ (step / scales), root * step / scales]),
            rmatvec=lambda rest: (design.rmatvec(rest[:n_rows]) + root * rest[n_rows:]) / scales,
            dtype=np.float64,
        )
        residuals = np.concatenate([target - design @ coef, -root * coef])
        step, n_second, converged = self._run_lsqr(penalised, residuals, 0)
        return coef + step / scales, n_first + n_second, converged

    def sparse_cg(self, target: Floats, alpha: float) -> tuple[Floats, int, bool]:
        design, steps = self._design, []
        normal = LinearOperator(
            (design.shape[1],) * 2,
            matvec=lambda coef: design.rmatvec(design @ coef) + alpha * coef,
            dtype=np.float64,
        )
        coef, failed = cg(
            normal,
            design.rmatvec(target),
            rtol=max(self._tol, 1e-15),  # at 0 it would divide by a residual of 0
            maxiter=self._max_iter,
            callback=lambda _: steps.append(1),
        )
        return coef, len(steps), not failed

    def lbfgs(self, target: Floats, alpha: float) -> tuple[Floats, int, bool]:
        from scipy.optimize import Bounds, minimize

        def loss_and_gradient(coef: Floats) -> tuple[Any, Floats]:
            residuals = self._design @ coef - target
            loss = (residuals @ residuals + alpha * (coef @ coef)) / 2
            return loss, self._design.rmatvec(residuals) + alpha * coef

        result = minimize(
            loss_and_gradient,
            np.zeros(self._design.shape[1]),
            method="L-BFGS-B",
            jac=True,
            bounds=Bounds(0, np.inf),
            tol=self._tol,
            options={} if self._max_iter is None else {"maxiter": self._max_iter},
        )
        return result.x, result.nit, result.success
