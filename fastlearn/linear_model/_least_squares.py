"""Ordinary least squares."""

import copy
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from fastlearn._compat.fitting import fit_method
from fastlearn._parallel.blas import one_blas_thread
from fastlearn._parallel.threads import Workers
from fastlearn.linear_model._base import LinearModel, is_vector
from fastlearn.linear_model._direct import RowSpace, factorise, roots_of_eigenvalues
from fastlearn.linear_model._factor import Factor
from fastlearn.linear_model._iterative import solve_iteratively, try_exactly
from fastlearn.linear_model._pool import CAPABILITIES
from fastlearn.linear_model._problem import NARROW_FEATURES, Fit, Problem
from fastlearn_kernels.arrays import Array, Floats

_DEFAULT_TOL = 1e-6


class _Spectrum(NamedTuple):
    """What gives `rank_` and `singular_`. With many features, they cost more than the fit."""

    find_values: Callable[[], Floats]
    size: int
    dtype: Any
    cutoff: float | None

    def measure(self) -> tuple[int, Array]:
        with one_blas_thread(), np.errstate(all="ignore"):
            values = self.find_values()
        singular, rank = np.zeros(self.size, self.dtype), len(values)
        singular[:rank] = values
        if self.cutoff is not None and rank:
            rank = int((values > self.cutoff * values[0]).sum())
        return rank, singular


def _singular_values(X: Any, weights: Floats | None, fit_intercept: bool) -> Floats:
    problem = Problem(X, np.zeros((X.shape[0], 1)), weights, fit_intercept, Workers(1))
    return factorise(problem).singular_values()


class LinearRegression(LinearModel):
    """Ordinary least squares: a faster `sklearn.linear_model.LinearRegression`.

    Of equally good fits, it returns the one whose coefficients are shortest.

    Parameters
    ----------
    fit_intercept : bool, default=True
    copy_X : bool, default=True
        A hint that is not used: X is never changed.
    tol : float, default=1e-6
        For a large sparse X, LSQR's `atol` and `btol`. Otherwise, above the default, directions
        whose singular value is under `tol` times the largest are ignored; at or below it, only
        those that are lost in the rounding of X.
    n_jobs : int, default=None
        The number of threads. None means every core. The result does not depend on it.
    positive : bool, default=False
        Allow no negative coefficient. X must be dense.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
    intercept_ : float or ndarray of shape (n_targets,)
    rank_ : int
        The rank of the centred X. A large sparse X has none.
    singular_ : ndarray of shape (min(n_samples, n_features),)
        Its singular values, with 0 for those lost in rounding. A large sparse X has none.
        Beyond 128 rows and features, both are found when first read, or when the model is pickled.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> model = LinearRegression().fit([[0, 0], [1, 1], [2, 2]], [1, 3, 5])
    >>> model.coef_.round(6), model.rank_
    (array([1., 1.]), 1)
    """

    replicate_capabilities = CAPABILITIES

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float = _DEFAULT_TOL,
        n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.tol = tol
        self.n_jobs = n_jobs
        self.positive = positive

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the coefficients with the least weighted squared error.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
        sample_weight : array-like of shape (n_samples,), default=None
            Not negative.

        Returns
        -------
        self
        """
        self._check_options(X)
        with self._training(X, y, sample_weight) as problem:
            for stale in ("rank_", "singular_", "_spectrum"):
                self.__dict__.pop(stale, None)
            if problem.is_direct:
                fit, find_values = self._reduce_and_solve(problem)
                cutoff = self.tol if self._truncates() else None
                self._spectrum = _Spectrum(find_values, min(problem.shape), problem.X.dtype, cutoff)
                if min(problem.shape) <= NARROW_FEATURES:
                    self._measure_spectrum()
            else:
                alphas = np.zeros(problem.y.shape[1])
                fit, _ = solve_iteratively(problem, alphas, "scaled_lsqr", self.tol, None)
        is_flat = is_vector(y)
        self._keep(fit, problem.X.dtype, flat_coef=is_flat, flat_intercept=is_flat)
        return self

    if not TYPE_CHECKING:  # which would let any misspelt attribute pass

        def __getattr__(self, name: str) -> Any:
            if name in ("rank_", "singular_"):
                self._measure_spectrum()
            return object.__getattribute__(self, name)

    def _measure_spectrum(self) -> None:
        """Set `rank_` and `singular_`, if the last fit has left that for later."""
        if (spectrum := vars(self).get("_spectrum")) is not None:
            self.rank_, self.singular_ = spectrum.measure()
            self.__dict__.pop("_spectrum", None)

    def __getstate__(self) -> dict[str, Any]:
        self._measure_spectrum()
        return super().__getstate__()

    def _check_options(self, X: Any) -> None:
        if self.positive and sparse.issparse(X):
            raise TypeError(
                "Sparse data was passed for X, but dense data is required. "
                "With positive=True, convert it with '.toarray()'."
            )

    def _truncates(self) -> bool:
        # At the default, the cut would discard a column for being in small units.
        return self.tol > _DEFAULT_TOL and not self.positive

    def _reduce_and_solve(self, problem: Problem) -> tuple[Fit, Callable[[], Floats]]:
        """Return the fit, and what finds the singular values that are not zero."""
        alphas = np.zeros(problem.y.shape[1])
        if not (self.positive or self._truncates()):
            if (fit := try_exactly(problem, alphas)) is not None:
                rows = problem.X, copy.copy(problem.weights), problem.fit_intercept
                return fit, functools.partial(_singular_values, *rows)
            space = RowSpace(problem) if problem.is_wide else None
            if space is not None and (fit := space.solve(alphas)) is not None:
                return fit, functools.partial(roots_of_eigenvalues, space.gram, space.rank)
        factor = factorise(problem)
        return self._solve_factor(factor), factor.singular_values

    def _solve(self, problem: Problem) -> Fit:
        return self._reduce_and_solve(problem)[0]

    def _solve_factor(self, factor: Factor) -> Fit:
        if self._truncates():
            return factor.solve_truncated(self.tol)
        return factor.solve(np.zeros(len(factor.y_mean)), self.positive)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = not self.positive
        return tags
