"""The support vector regressor."""

import numbers
from typing import Any, ClassVar, Self

import numpy as np

from fastlearn._compat.fitting import fit_method
from fastlearn._compat.scikit_learn import Interval
from fastlearn._data.scoring import RegressorMixin
from fastlearn._data.validation import check_real_targets
from fastlearn.svm._base import SupportVectorMachine
from fastlearn.svm._pool import CAPABILITIES
from fastlearn.svm._training import Trained, Training
from fastlearn_kernels.arrays import Array, Floats


class SVR(RegressorMixin, SupportVectorMachine):
    """ε-insensitive support vector regression: a faster `sklearn.svm.SVR`.

    Parameters
    ----------
    epsilon : float, default=0.1
        Errors up to this size cost nothing.
    kernel, degree, gamma, coef0, tol, C, shrinking, cache_size, verbose, max_iter, n_jobs
        As for `SVC`.

    Attributes
    ----------
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_
        As in scikit-learn.
    n_iter_, fit_status_, shape_fit_, n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    replicate_capabilities = CAPABILITIES

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **SupportVectorMachine._parameter_constraints,
        "epsilon": [Interval(numbers.Real, 0, None, closed="left")],
    }

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.C = C
        self.epsilon = epsilon
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve for the support vectors.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows, or their kernel values with the training rows for `kernel="precomputed"`.
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
            Factors on C. A row whose weight is 0 or negative is as if absent.

        Returns
        -------
        self
        """
        self._train(*self._start_training(X, y, sample_weight))
        return self

    def _adopt(self, X: Any, training: Training, classes: Array, trained: Trained) -> None:
        super()._adopt(X, training, classes, trained)
        self.n_iter_ = int(trained.n_steps[0])

    def _read_targets(self, y: Array) -> tuple[Array, Array]:
        return np.empty(0), check_real_targets(y)

    def predict(self, X: Any) -> Floats:
        """Return each row's value.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows, or their kernel values with the training rows for `kernel="precomputed"`.
        """
        return self._decide(X, np.ravel)
