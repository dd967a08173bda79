"""SciPy's iterative solvers, on a matrix that is centred and weighted without being formed."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg, lsqr
from sklearn.exceptions import ConvergenceWarning

from fastlearn._compat.warnings import warn
from fastlearn._parallel.blas import one_blas_thread
from fastlearn._parallel.threads import stop_if_abandoned
from fastlearn.linear_model._problem import Fit, Problem
from fastlearn_kernels.arrays import Array, Floats

# LSQR takes a column this much smaller than the largest for rounding, and stops too early.
_UNEVEN_SCALES = 1e3
_LSQR_RAN_OUT = 7


def solve_iteratively(
    problem: Problem, alphas: Floats, method: str, tol: float, max_iter: int | None
) -> tuple[Fit, Array]:
    """Return the fit, and each target's iterations.

    `method` is "lsqr", "sparse_cg", "lbfgs" (non-negative), or "scaled_lsqr", which also copes with
    columns of very different scales.
    """
    design = _CentredMatrix(problem)
    solver = getattr(_Solver(design, tol, max_iter), method)

    def solve(target: int) -> Any:
        with one_blas_thread():
            return solver(design.targets[:, target], alphas[target])

    outcomes = problem.workers.map(solve, range(len(alphas)))
    solutions, n_iterations, converged = zip(*outcomes, strict=True)
    if not all(converged):
        warn(
            f"The {method.removeprefix('scaled_')} solver did not converge in "
            f"{max(n_iterations)} iterations at tol={tol}. Scale the features, or loosen the limits.",
            ConvergenceWarning,
        )
    coef = np.transpose(solutions)
    return Fit(coef, design.y_mean - design.x_mean @ coef), np.array(n_iterations, np.int32)


class _CentredMatrix(LinearOperator):
    """The centred X, with rows multiplied by the roots of their weights."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(np.float64, problem.X.shape)
        weights = np.ones(problem.n_rows) if problem.weights is None else problem.weights
        shares = weights / weights.sum() * problem.fit_intercept
        X, shift = problem.X.astype(np.float64), problem.shift[problem.features]
        if sparse.issparse(X):
            # Only a column without zeros can have a large offset, and only it can be shifted.
            shift = shift * (np.bincount(X.indices, minlength=len(shift)) == problem.n_rows)
            X.data -= shift[X.indices]
        else:
            X -= shift
        y = problem.y - problem.shift[problem.targets]
        self._X, self._weights, self._roots = X, weights, np.sqrt(weights)
        self._offset, y_offset = X.T @ shares, shares @ y
        self.x_mean, self.y_mean = shift + self._offset, problem.shift[problem.targets] + y_offset
        self.targets = (y - y_offset) * self._roots[:, None]

    def _matvec(self, coef: Floats) -> Any:
        stop_if_abandoned()
        return (self._X @ coef - self._offset @ coef) * self._roots

    def _rmatvec(self, residuals: Floats) -> Any:
        return self._X.T @ (residuals * self._roots) - self._offset * (residuals @ self._roots)

    def column_squares(self) -> Any:
        """Return each column's sum of squares, before the last of the centring."""
        squares = self._X.power(2) if sparse.issparse(self._X) else np.square(self._X)
        return squares.T @ self._weights


class _Solver:
    """Each method returns one target's coefficients, its iterations, and whether it converged."""

    def __init__(self, design: _CentredMatrix, tol: float, max_iter: int | None) -> None:
        self._design, self._tol, self._max_iter = design, tol, max_iter

    def _run_lsqr(self, operator: Any, target: Floats, damp: float) -> tuple[Floats, int, bool]:
        limit = self._max_iter or max(10 * min(operator.shape), 100)
        coef, reason, n_iterations, *_ = lsqr(
            operator, target, damp, self._tol, self._tol, conlim=0, iter_lim=limit
        )
        return coef, n_iterations, reason != _LSQR_RAN_OUT

    def lsqr(self, target: Floats, alpha: float) -> tuple[Floats, int, bool]:
        return self._run_lsqr(self._design, target, np.sqrt(alpha))

    def scaled_lsqr(self, target: Floats, alpha: float) -> tuple[Floats, int, bool]:
        """Correct LSQR's answer on scaled columns. Starting there would lose the minimum norm."""
        design, root = self._design, np.sqrt(alpha)
        coef, n_first, converged = self.lsqr(target, alpha)
        squares = design.column_squares()
        present = squares[squares > 0] + alpha
        if not len(present) or present.max() <= _UNEVEN_SCALES**2 * present.min():
            return coef, n_first, converged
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
