"""What the linear models share: reading the data, storing a fit, and predicting."""

import contextlib
import numbers
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, MultiOutputMixin
from sklearn.utils.validation import check_is_fitted

from fastlearn._compat.scikit_learn import Interval
from fastlearn._compat.versioned import Versioned
from fastlearn._data.scoring import RegressorMixin
from fastlearn._data.validation import (
    check_features,
    check_matrix,
    check_real_targets,
    check_targets,
    check_weights,
    is_clean_csr,
)
from fastlearn._parallel.blas import one_blas_thread
from fastlearn._parallel.memory import require_memory
from fastlearn._parallel.threads import Workers, blocks
from fastlearn.linear_model._factor import Factor
from fastlearn.linear_model._problem import Fit, Problem
from fastlearn_kernels.arrays import Array, Floats

# Fewer products than this take a few milliseconds, and are done before threads have spread out.
_THREADED_PRODUCTS = 2**26
_PREDICTION_VALUES = 2**20


def is_vector(y: Any) -> bool:
    return len(y.shape if hasattr(y, "shape") else np.asarray(y).shape) == 1


class LinearModel(MultiOutputMixin, RegressorMixin, Versioned, BaseEstimator):
    """The base of `LinearRegression` and `Ridge`."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "fit_intercept": ["boolean"],
        "copy_X": ["boolean"],
        "tol": [Interval(numbers.Real, 0, None, closed="left")],
        "positive": ["boolean"],
        "n_jobs": [None, numbers.Integral],
    }

    fit_intercept: bool
    n_jobs: int | None

    def _check_options(self, X: Any) -> None:
        """Refuse parameters that do not go with each other, or with the kind of X."""
        raise NotImplementedError

    def _is_exact(self) -> bool:
        """Say whether the parameters ask for the exact solution, not an iterative solver's."""
        return True

    def _solve(self, problem: Problem) -> Fit:
        """Solve a problem directly. Replicates call this too, so it changes nothing."""
        raise NotImplementedError

    def _solve_factor(self, factor: Factor) -> Fit:
        """Solve a problem that is already reduced."""
        raise NotImplementedError

    def _check_rows(self, X: Any, *, reset: bool) -> Any:
        """Return X as an array or a CSR matrix, with every value checked."""
        return check_features(self, X, reset=reset, sparse_format="csr", allow_nan=False)

    def _check_layout(self, X: Any, *, reset: bool) -> Any:
        """Like `_check_rows`, but the values of a plain array are left to the caller.

        A pass to look for NaN costs a third of a fit, and any NaN shows in the results.
        """
        if type(X) is np.ndarray and X.ndim == 2 and X.dtype in (np.float64, np.float32):
            self._check_rows(X[:1], reset=reset)
            return X
        return self._check_rows(X, reset=reset)

    @contextlib.contextmanager
    def _training(self, X: Any, y: Any, sample_weight: Any) -> Iterator[Problem]:
        """Check the data, and provide the problem and its threads."""
        X = self._check_layout(X, reset=True)
        y = y.toarray() if sparse.issparse(y) else y
        targets = check_real_targets(check_targets(self, y, X.shape[0]))
        weights = check_weights(sample_weight, X)
        with (
            Workers(self.n_jobs, worthwhile=X.size * X.shape[1] >= _THREADED_PRODUCTS) as workers,
            one_blas_thread(),
            np.errstate(all="ignore"),
        ):
            problem = Problem(X, targets, weights, self.fit_intercept, workers)
            if problem.is_direct and self._is_exact():
                require_memory(32 * min(X.shape) * problem.width, "Solving least squares")
            if not (self._reads_moments(problem) and np.isfinite(problem.moments).all()):
                self._check_values(X)
            yield problem

    def _reads_moments(self, problem: Problem) -> bool:
        """Say whether the fit starts from the moments of every row."""
        is_whole = problem.shape[0] == problem.n_rows and not sparse.issparse(problem.X)
        return is_whole and not problem.is_wide and self._is_exact()

    def _check_values(self, X: Any) -> None:
        if not sparse.issparse(X):
            check_matrix(X, "X", sparse_format=None, finite=True, estimator=self)

    def _keep(self, fit: Fit, dtype: Any, *, flat_coef: bool, flat_intercept: bool) -> None:
        with np.errstate(over="ignore"):
            coef, intercept = fit.coef.T.astype(dtype, order="C"), fit.intercept.astype(dtype)
        if not (np.isfinite(coef).all() and np.isfinite(intercept).all()):
            raise ValueError(f"The coefficients are too large for {dtype}. Scale X or y.")
        self.coef_ = coef[0] if flat_coef else coef
        self.intercept_: Any = intercept[0] if flat_intercept else intercept
        if not self.fit_intercept:
            self.intercept_ = 0.0

    def predict(self, X: Any) -> Array:
        """Return `X @ coef_.T + intercept_`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_targets)
        """
        check_is_fitted(self)
        coef = np.transpose(self.coef_)
        # A product needs no tidy copy of a sparse X, which would take longer than it does.
        is_usable = is_clean_csr(X) and not hasattr(self, "feature_names_in_")
        if not (is_usable and X.shape[1] == len(coef)):
            X = self._check_layout(X, reset=False)
        if sparse.issparse(X):
            return np.asarray(X @ coef + self.intercept_)
        parts = blocks(len(X), _PREDICTION_VALUES // X.shape[1])

        def multiply(rows: slice) -> Any:
            with one_blas_thread(), np.errstate(invalid="ignore"):
                return X[rows] @ coef + self.intercept_

        with Workers(self.n_jobs, worthwhile=len(parts) > 4) as workers, one_blas_thread():
            predictions: Floats = np.concatenate(workers.map(multiply, parts))
        # BLAS may skip a column whose coefficient is 0.
        if not (np.isfinite(predictions).all() and coef.all()):
            self._check_values(X)
        return predictions
