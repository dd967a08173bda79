"""`LogisticRegression`."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn import linear_model
from sklearn.utils.validation import check_is_fitted

from fastlearn._compat.fitting import fit_method
from fastlearn._compat.scikit_learn import refuse_unrouted
from fastlearn._compat.versioned import Versioned
from fastlearn._data.validation import check_features
from fastlearn._parallel.blas import one_blas_thread
from fastlearn._parallel.threads import Workers, blocks
from fastlearn.linear_model.logistic._callbacks import Watch
from fastlearn.linear_model.logistic._diagnosis import warn_if_unsolved
from fastlearn.linear_model.logistic._loss import probabilities_of
from fastlearn.linear_model.logistic._options import CONSTRAINTS, DEFAULTS, UNSET, read_options
from fastlearn.linear_model.logistic._pool import CAPABILITIES
from fastlearn.linear_model.logistic._solver import minimise
from fastlearn.linear_model.logistic._training import Training
from fastlearn_kernels.arrays import Array, Floats

_PREDICTION_VALUES = 2**20


class LogisticRegression(Versioned, linear_model.LogisticRegression):
    """Logistic regression, binary or multinomial: a drop-in replacement for scikit-learn's.

    It minimises the summed, weighted log loss plus
    `alpha * (l1_ratio * |w| + (1 - l1_ratio) * w² / 2)`. It takes the parameters of both
    scikit-learn 1.9 and 1.10, with the defaults and deprecations of the one that is installed.

    Parameters
    ----------
    penalty : {"l1", "l2", "elasticnet"} or None
        Deprecated: use `l1_ratio`, and `alpha=0` for no penalty.
    alpha : float, default=1.0
        The strength of the penalty.
    C : float
        1 / `alpha`. Set only one of the two. scikit-learn 1.10 deprecates it.
    l1_ratio : float, default=0.0
        The share of the penalty that is L1.
    dual : bool
        It has no effect on the solution, and only "liblinear" accepts True.
    tol : float, default=1e-4
        The fit ends when no derivative of the mean objective exceeds this, and the next step promises
        less than `tol² / 100` for each coefficient.
    fit_intercept : bool, default=True
        Whether to add a constant to the scores.
    intercept_scaling : float
        With "liblinear", the penalty applies to the intercept divided by this, which is 1 by default.
    class_weight : dict or "balanced", default=None
        A factor for the weights of each class. "balanced" gives all classes the same total.
    random_state : int, RandomState or None, default=None
        It has no effect, since the solver is not random.
    solver : str
        "auto", "lbfgs", "liblinear", "newton-cd", "newton-cd-gram", "newton-cg", "newton-cholesky",
        "sag" or "saga". One method serves them all. The name says which penalties are allowed, and
        "liblinear" penalises the intercept and takes only two classes.
    max_iter : int, default=100
        The most iterations.
    verbose : int, default=0
        It has no effect.
    warm_start : bool, default=False
        Whether to start from the last fit's coefficients.
    n_jobs : int, default=None
        The number of threads. None means every core. The result does not depend on it.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (1, n_features) for two classes, or else (n_classes, n_features)
    intercept_ : ndarray of shape (1,) or (n_classes,)
    n_iter_ : ndarray of shape (1,)
    solver_ : str
        The name that scikit-learn 1.10 gives: `solver`, or the one that it chooses for "auto".

    Examples
    --------
    >>> from fastlearn.linear_model import LogisticRegression
    >>> model = LogisticRegression().fit([[0], [1], [2], [3]], ["no", "no", "yes", "yes"])
    >>> model.predict_proba([[1.5], [3]]).round(2).tolist()
    [[0.5, 0.5], [0.19, 0.81]]
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = CONSTRAINTS
    replicate_capabilities = CAPABILITIES
    coef_: Any
    intercept_: Any

    def __init__(
        self,
        penalty: str | None = UNSET,
        *,
        alpha: float = 1.0,
        C: float | str = DEFAULTS["C"],
        l1_ratio: float | None = 0.0,
        dual: bool | str = DEFAULTS["dual"],
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float | str = DEFAULTS["intercept_scaling"],
        class_weight: Any = None,
        random_state: Any = None,
        solver: str = DEFAULTS["solver"],
        max_iter: int = 100,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.alpha = alpha
        self.C = C
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Find the coefficients.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 means the same as the row given twice.
        **params : dict
            Metadata for callbacks.

        Returns
        -------
        self
        """
        refuse_unrouted(params, self, "fit")
        options = read_options(self)
        training = Training.checked(self, X, y, sample_weight)
        loss = training.loss_for(self)
        start, limits = self._start(loss.shape), options.limits
        dtype = np.float64 if self.solver == "liblinear" else training.X.dtype
        self.classes_ = training.classes
        for_l1 = "newton-cd" if np.less(*training.X.shape) else "newton-cd-gram"
        chosen = for_l1 if options.l1_ratio else "lbfgs"
        self.solver_ = chosen if self.solver == "auto" else self.solver

        def attributes_of(coef: Floats) -> dict[str, Any]:
            weights, intercept = coef[:-1].T.astype(dtype, order="C"), coef[-1].astype(dtype)
            return {"coef_": weights, "intercept_": intercept}

        watch = Watch(self, X, y, params | {"sample_weight": sample_weight}, attributes_of)
        if getattr(self, "_skl_callbacks", None) and self.solver_ == "lbfgs":
            watch.should_stop(start)
            limits = limits._replace(should_stop=watch.should_stop)
        with Workers(self.n_jobs, worthwhile=len(loss.blocks) > 2), one_blas_thread():
            solution = minimise(loss, options.penalty_for(loss), limits, start)
            warn_if_unsolved(solution, loss, options, self.solver_)
        self.coef_, self.intercept_ = attributes_of(solution.coef).values()
        self.n_iter_ = np.array([solution.n_iter], np.int32)
        watch.end()
        return self

    def _start(self, shape: tuple[int, int]) -> Floats:
        start = np.zeros(shape)
        if self.warm_start and hasattr(self, "coef_"):
            coef = self.coef_.toarray() if sparse.issparse(self.coef_) else self.coef_
            if np.shape(coef) != start[:-1].T.shape:
                raise ValueError(
                    f"warm_start needs coefficients of shape {start[:-1].T.shape} for these features "
                    f"and classes, but the last fit's have shape {np.shape(coef)}."
                )
            start[:-1], start[-1] = np.transpose(coef), self.intercept_ if self.fit_intercept else 0
        return start

    def _check_rows(self, X: Any, *, reset: bool) -> Any:
        return check_features(self, X, reset=reset, sparse_format="csr", allow_nan=False)

    def decision_function(self, X: Any) -> Array:
        """Return `X @ coef_.T + intercept_`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,) for two classes, or else (n_samples, n_classes)
        """
        check_is_fitted(self)
        # Coefficients that were set by hand come without a record of the features.
        if sparse.issparse(X) or sparse.issparse(self.coef_) or not hasattr(self, "n_features_in_"):
            return np.asarray(super().decision_function(X))
        X, coef = self._check_rows(X, reset=False), np.atleast_2d(self.coef_).T
        scores = np.empty((len(X), coef.shape[1]), np.result_type(X, coef))
        parts = blocks(len(X), max(_PREDICTION_VALUES // sum(coef.shape), 256))

        def multiply(rows: slice) -> None:
            np.matmul(X[rows], coef, out=scores[rows])
            scores[rows] += self.intercept_

        with Workers(self.n_jobs, worthwhile=len(parts) > 2) as workers, one_blas_thread():
            workers.map(multiply, parts)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each of `classes_`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        scores = self.decision_function(X)
        return probabilities_of(scores.reshape(len(scores), -1)).astype(scores.dtype, copy=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.array_api_support = False
        return tags
