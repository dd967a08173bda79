"""What `SVC` and `SVR` share."""

import functools
import numbers
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from fastlearn._compat.scikit_learn import Interval, StrOptions, count_rows, sparse_output
from fastlearn._compat.versioned import Versioned
from fastlearn._data.validation import (
    check_features,
    check_matrix,
    check_single_target,
    check_weights,
    is_clean_csr,
)
from fastlearn._parallel.memory import require_memory
from fastlearn._parallel.threads import Workers
from fastlearn.metrics._kernels import kernel_function
from fastlearn.svm._decisions import decide
from fastlearn.svm._machine import Machine
from fastlearn.svm._training import Trained, Training
from fastlearn_kernels.arrays import Array, Floats

# A fit of fewer rows is over before threads have started.
_THREADED_ROWS = 600


class SupportVectorMachine(Versioned, BaseEstimator):
    """The base of `SVC` and `SVR`."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "kernel": [StrOptions({"linear", "poly", "rbf", "sigmoid", "precomputed"}), callable],
        "degree": [Interval(numbers.Integral, 0, None, closed="left")],
        "gamma": [StrOptions({"scale", "auto"}), Interval(numbers.Real, 0, None, closed="left")],
        "coef0": [Interval(numbers.Real, None, None, closed="neither")],
        "tol": [Interval(numbers.Real, 0, None, closed="neither")],
        "C": [Interval(numbers.Real, 0, None, closed="right")],
        "shrinking": ["boolean"],
        "cache_size": [Interval(numbers.Real, 0, None, closed="neither")],
        "verbose": ["verbose"],
        "max_iter": [Interval(numbers.Integral, -1, None, closed="left")],
        "n_jobs": [numbers.Integral, None],
    }

    kernel: Any
    degree: int
    coef0: float
    cache_size: float
    verbose: bool
    n_jobs: int | None

    @classmethod
    @functools.cache
    def _get_param_names(cls) -> list[str]:
        """Read the signature once. Every fit asks, and on small data that was a tenth of it."""
        return list(super()._get_param_names())

    def _read_targets(self, y: Array) -> tuple[Array, Array]:
        """Return the classes, which a regressor has none of, and the solver's targets."""
        raise NotImplementedError

    def _class_weight_of(self, classes: Array) -> Floats | None:
        """Return the weight of each class, or None if they are to be balanced."""
        return None

    def _has_probabilities(self) -> bool:
        return False

    def _start_training(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Training, Array]:
        """Return the checked X, the training data and the classes."""
        if callable(self.kernel):
            self._fit_X = X
        X = self._check_rows(X, reset=True)
        kernel = "precomputed" if callable(self.kernel) else self.kernel
        if kernel == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(
                f"Precomputed matrix must be a square matrix. Input is a {X.shape[0]}x{X.shape[1]} matrix."
            )
        classes, targets = self._read_targets(check_single_target(self, y, X.shape[0]))
        weights = check_weights(sample_weight, X, clip=True)
        return X, Training(kernel, X, targets, len(classes), weights), classes

    def _check_rows(self, X: Any, *, reset: bool) -> Any:
        if callable(self.kernel):
            shape = (count_rows(X), count_rows(self._fit_X))
            require_memory(8 * shape[0] * shape[1], f"A {shape[0]:,} × {shape[1]:,} kernel matrix")
            gram = check_matrix(
                self.kernel(X, self._fit_X), "kernel", sparse_format="csr", finite=True
            )
            if gram.shape != shape:
                raise ValueError(f"The kernel must return shape {shape}, got {gram.shape}.")
            return gram.toarray() if sparse.issparse(gram) else gram
        if self.kernel == "precomputed" and sparse.issparse(X):
            raise TypeError("Sparse precomputed kernels are not supported.")
        return check_features(self, X, reset=reset, sparse_format="csr", allow_nan=False)

    def _train(self, X: Any, training: Training, classes: Array, seed: int | None = None) -> None:
        n_rows = X.shape[0]
        with Workers(self.n_jobs, worthwhile=n_rows >= _THREADED_ROWS) as workers:
            n_bytes = (
                self.cache_size * 2**20 / (workers.n_threads if len(training.batches) > 1 else 1)
            )
            trained = training.train(
                self,
                np.ones(n_rows, np.uint32),
                self._class_weight_of(classes),
                lambda batch, _: training.new_cache(training.rows_of(batch), n_bytes),
                workers,
                seed,
            )
        self._adopt(X, training, classes, trained)

    def _adopt(self, X: Any, training: Training, classes: Array, trained: Trained) -> None:
        """Set the fitted attributes."""
        machine, n_rows = trained.machine, X.shape[0]
        self._kernel: dict[str, Any] = {
            "name": training.kernel,
            "gamma": trained.gamma,
            "coef0": self.coef0,
            "degree": self.degree,
        }
        self._dual_coef_, self._intercept_ = machine.coefficients, machine.intercepts
        self.support_ = machine.support.astype(np.int32)
        self.n_support_ = machine.group_sizes.astype(np.int32)
        self.support_vectors_ = (
            np.empty((0, 0))
            if training.kernel == "precomputed"
            else X[machine.support].astype(np.float64, copy=False)
        )
        # With two classes, scikit-learn's public sign favours the second.
        sign = -1 if len(trained.classes) == 2 else 1
        self.dual_coef_: Any = sign * machine.coefficients
        self.intercept_ = sign * machine.intercepts
        if sparse.issparse(X):
            self.support_vectors_ = sparse_output(sparse.csr_array(self.support_vectors_))
            self.dual_coef_ = sparse_output(sparse.csr_array(self.dual_coef_))
        self.fit_status_, self.shape_fit_ = int(not trained.converged), X.shape
        if callable(self.kernel):
            self.shape_fit_ = getattr(self._fit_X, "shape", (n_rows,))
        if self.verbose:
            print(
                f"[SMO] {trained.n_steps.sum():,} steps, {len(machine.support):,} support vectors"
            )

    def _decide(self, X: Any, finish: Callable[[Floats], Array]) -> Array:
        """Return what `finish` makes of the rows' decision values, as [row, machine]."""
        check_is_fitted(self, "support_")
        X = self._check_rows(X, reset=False)
        kernel, vectors = self._kernel["name"], self.support_vectors_
        if sparse.issparse(vectors) and vectors.shape[0] and not is_clean_csr(vectors):
            vectors = check_matrix(vectors, "support_vectors_", sparse_format="csr", finite=True)
        if kernel != "precomputed" and vectors.shape != (len(self.support_), X.shape[1]):
            raise self._altered()
        machine, function = self._machine(self._dual_coef_), kernel_function(**self._kernel)
        return decide(machine, kernel, function, vectors, X, self.n_jobs, finish)

    def _machine(self, coefficients: Floats) -> Machine:
        machine = Machine(self.support_, self.n_support_, coefficients, self._intercept_)
        if not machine.is_consistent():
            raise self._altered()
        return machine

    def _altered(self) -> ValueError:
        return ValueError(f"The internal representation of {type(self).__name__} was altered")

    # Exporters and other code written for scikit-learn read these two.
    @property
    def _gamma(self) -> float:
        return float(self._kernel["gamma"])

    @property
    def _n_support(self) -> Array:
        return self.n_support_

    @property
    def coef_(self) -> Any:
        """The weights of the features in each decision function, for the linear kernel. Read-only."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        check_is_fitted(self, "support_")
        public = self.dual_coef_.toarray() if sparse.issparse(self.dual_coef_) else self.dual_coef_
        weights = self._machine(public).weights(self.support_vectors_)
        if sparse.issparse(weights):
            weights = sparse_output(sparse.csr_array(weights))
        (weights.data if sparse.issparse(weights) else weights).flags.writeable = False
        return weights

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags
