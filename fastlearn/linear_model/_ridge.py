"""Least squares with a penalty on the squared length of the coefficients."""

import dataclasses
import numbers
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from fastlearn._compat.fitting import fit_method
from fastlearn._compat.scikit_learn import Interval, StrOptions
from fastlearn.linear_model._base import LinearModel, is_vector
from fastlearn.linear_model._direct import solve_ridge
from fastlearn.linear_model._factor import Factor
from fastlearn.linear_model._iterative import solve_iteratively, try_exactly
from fastlearn.linear_model._pool import CAPABILITIES
from fastlearn.linear_model._problem import Fit, Problem
from fastlearn.replicates._capacity import Capacity, of_penalty
from fastlearn_kernels.arrays import Array, Floats

_ITERATIVE = frozenset({"lsqr", "sparse_cg", "lbfgs"})
_EXACT = frozenset({"cholesky", "svd", "sag", "saga"})


def _capacity(ridge: "Ridge", n_rows: int) -> Capacity | None:
    if np.ndim(ridge.alpha):
        return None
    return of_penalty("alpha", ridge.alpha, grows=False, shares_fits=True)


class Ridge(LinearModel):
    """Penalised least squares: a faster `sklearn.linear_model.Ridge`.

    It minimises `‖y - X @ coef - intercept‖² + alpha * ‖coef‖²`.

    Parameters
    ----------
    alpha : float or array-like of shape (n_targets,), default=1.0
        Not negative. At 0, the fit is `LinearRegression`'s.
    fit_intercept : bool, default=True
    copy_X : bool, default=True
        A hint that is not used: X is never changed.
    max_iter : int, default=None
    tol : float, default=1e-4
        The limits of an iterative solver. An exact solution needs neither.
    solver : str, default="auto"
        "lsqr", "sparse_cg" and "lbfgs" (for `positive` only) run those iterative methods.
        "cholesky", "svd", "sag" and "saga" are hints, and all give the exact solution. So does
        "auto", except on a large sparse X, where it is "lsqr", or "lbfgs" if `positive`.
    positive : bool, default=False
        Allow no negative coefficient.
    random_state : int or RandomState, default=None
        Not used: no solver is random.
    n_jobs : int, default=None
        The number of threads. None means every core. The result does not depend on it.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
    intercept_ : float or ndarray of shape (n_targets,)
    n_iter_ : ndarray of shape (n_targets,)
        An iterative solver's steps. A direct solution counts as one.
    solver_ : str
        `solver`, or for "auto" one of "cholesky" (the exact solution), "lsqr" and "lbfgs".
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> Ridge(alpha=2).fit([[0], [1], [2]], [0, 1, 2]).coef_.round(6)
    array([0.5])
    """

    replicate_capabilities = dataclasses.replace(CAPABILITIES, capacity=_capacity)

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **LinearModel._parameter_constraints,
        "alpha": [Interval(numbers.Real, 0, None, closed="left"), "array-like"],
        "max_iter": [Interval(numbers.Integral, 1, None, closed="left"), None],
        "solver": [StrOptions({"auto", *_ITERATIVE, *_EXACT})],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state
        self.n_jobs = n_jobs

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the coefficients.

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
            if self._is_exact() and problem.is_direct:
                fit, self.n_iter_ = self._solve(problem), np.ones(problem.y.shape[1], np.int32)
                automatic = "cholesky"
            else:
                fit, self.n_iter_ = self._iterate(problem)
                automatic = "lbfgs" if self.positive else "lsqr"
        self.solver_ = automatic if self.solver == "auto" else self.solver
        is_single = problem.y.shape[1] == 1
        self._keep(fit, problem.X.dtype, flat_coef=is_single, flat_intercept=is_vector(y))
        return self

    def _check_options(self, X: Any) -> None:
        if self.solver == "lbfgs" and not self.positive:
            raise ValueError(
                "'lbfgs' solver can be used only when positive=True. Please use another solver."
            )
        if self.positive and self.solver not in ("auto", "lbfgs"):
            raise ValueError(
                f"solver='{self.solver}' does not support positive fitting. Use 'auto' or 'lbfgs'."
            )
        if sparse.issparse(X) and not self._takes_sparse():
            refusal = f"solver='{self.solver}' does not support"
            if self.fit_intercept:
                raise ValueError(f"{refusal} fitting the intercept on sparse data. Use 'auto'.")
            raise TypeError(f"{refusal} sparse data. Use 'auto'.")

    def _takes_sparse(self) -> bool:
        """These limits are scikit-learn's, so that code which works here works there."""
        return self.solver != "svd" and not (
            self.fit_intercept and self.solver in ("cholesky", "saga")
        )

    def _is_exact(self) -> bool:
        return self.solver not in _ITERATIVE

    def _alphas(self, n_targets: int) -> Floats:
        alphas = np.ravel(np.asarray(self.alpha, np.float64))
        if len(alphas) not in (1, n_targets):
            raise ValueError(
                "Number of targets and number of penalties do not correspond: "
                f"{len(alphas)} != {n_targets}"
            )
        if not all(0 <= alpha < np.inf for alpha in alphas.tolist()):
            raise ValueError(f"alpha must be finite and not negative, got {self.alpha!r}.")
        return alphas.repeat(n_targets // len(alphas))

    def _solve(self, problem: Problem) -> Fit:
        alphas = self._alphas(problem.y.shape[1])
        fit = None if self.positive else try_exactly(problem, alphas)
        return solve_ridge(problem, alphas, self.positive) if fit is None else fit

    def _solve_factor(self, factor: Factor) -> Fit:
        return factor.solve(self._alphas(len(factor.y_mean)), self.positive)

    def _iterate(self, problem: Problem) -> tuple[Fit, Array]:
        method, tol, max_iter = self.solver, self.tol, self.max_iter
        if self.solver in _EXACT:
            method, tol, max_iter = "scaled_lsqr", 0.0, None
        elif self.solver == "auto":
            method = "lbfgs" if self.positive else "scaled_lsqr"
        alphas = self._alphas(problem.y.shape[1])
        return solve_iteratively(problem, alphas, method, tol, max_iter)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._takes_sparse()
        return tags
