"""What the naive Bayes classifiers share.

A fit has two steps. `_summariser` reduces weighted rows to sums, which no smoothing parameter
affects, and `_absorb` turns sums into fitted attributes. `fit`, `partial_fit` and a study's
replicates differ only in the weights, and in whether the sums join earlier ones.
"""

import numbers
from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from fastlearn._compat.fitting import fit_method
from fastlearn._compat.scikit_learn import is_first_batch
from fastlearn._compat.versioned import Versioned
from fastlearn._data.validation import check_labels
from fastlearn._parallel.threads import Workers
from fastlearn.naive_bayes._scores import Scorer
from fastlearn.preprocessing._frequencies import Weighing
from fastlearn_kernels.arrays import Array, Indices

# Returns the sums of each weighing of the rows that it was made for.
Summariser = Callable[[Sequence[Weighing], Workers], Sequence[Any]]


class NaiveBayes(ClassifierMixin, Versioned, BaseEstimator, metaclass=ABCMeta):
    _parameter_constraints: ClassVar[dict[str, Any]] = {"n_jobs": [numbers.Integral, None]}
    # Parameters that do not affect the sums.
    _SMOOTHING: ClassVar[tuple[str, ...]]
    # How many weighings are worth summing in one pass over the rows.
    _WEIGHINGS_PER_PASS: ClassVar[int] = 1
    # A fit of fewer cells than this is over before threads have started.
    _THREADED_CELLS: ClassVar[int] = 2**19

    n_jobs: int | None
    classes_: Array
    class_count_: Array

    @abstractmethod
    def _read_rows(self, X: Any, *, reset: bool) -> Array:
        """Check X, and return it as a matrix of numbers."""

    def _read_batch(self, X: Any) -> Array:
        """Read further training rows."""
        return self._read_rows(X, reset=False)

    def _read_queries(self, X: Any) -> Array:
        """Read rows for the user's own predictions."""
        return self._read_rows(X, reset=False)

    @abstractmethod
    def _summariser(
        self, X: Array, labels: Indices, workers: Workers, *, is_first: bool
    ) -> Summariser:
        """Do the work that does not depend on the rows' weights."""

    @abstractmethod
    def _absorb(self, sums: Any, *, is_first: bool) -> None:
        """Set the fitted attributes. Neither the sums nor the old attributes are changed in place."""

    def _follows_rescaling(self) -> bool:
        """Say whether its sums start with `Moments`, and `_absorb` takes a scaler's `factors`."""
        return False

    @abstractmethod
    def _scorer(self, *, relative: bool = True) -> Scorer:
        """Read the fitted attributes. If `relative`, only differences between classes matter."""

    @abstractmethod
    def _size(self) -> float:
        """Return how many numbers were fitted, for the classes that have a weight."""

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from the rows, and forget any earlier ones.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The features.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Frequencies: a row of weight 2 counts as two rows.

        Returns
        -------
        self
        """
        X = self._read_rows(X, reset=True)
        self.classes_, labels = check_labels(self, y, len(X))
        return self._learn(X, labels, sample_weight, is_first=True)

    @fit_method
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from one more batch of rows.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.
        classes : array-like of shape (n_classes,), default=None
            Every label that any batch will hold. The first call needs it.

        Returns
        -------
        self
        """
        self._validate_params()  # which scikit-learn does for the first batch only
        is_first = is_first_batch(self, classes)
        if not is_first:
            self._check_state()
        X = self._read_rows(X, reset=True) if is_first else self._read_batch(X)
        found, labels = check_labels(self, y, len(X))
        position_of = {label: at for at, label in enumerate(self.classes_.tolist())}
        if unknown := [label for label in found.tolist() if label not in position_of]:
            raise ValueError(
                f"The target label(s) {unknown} in y do not exist in the initial classes "
                f"{self.classes_.tolist()}."
            )
        positions = np.array([position_of[label] for label in found.tolist()], np.uint32)
        return self._learn(X, positions[labels], sample_weight, is_first=is_first)

    def _learn(self, X: Array, labels: Indices, sample_weight: Any, *, is_first: bool) -> Self:
        weighing = Weighing.of_rows(X, sample_weight)
        with Workers(self.n_jobs, worthwhile=X.size > self._THREADED_CELLS) as workers:
            (sums,) = self._summariser(X, labels, workers, is_first=is_first)([weighing], workers)
        self._absorb(sums, is_first=is_first)
        return self

    def predict(self, X: Any) -> Array:
        """Return each row's most probable class. Of tied classes, the first wins.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        X = self._start_prediction(X)
        labels: Array = self.classes_[self._scorer().winners(X, self.n_jobs)]
        return labels

    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each class, as (n_samples, n_classes).

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        """
        X = self._start_prediction(X)
        return self._as_output(self._scorer().shares(X, self.n_jobs), X)

    def predict_log_proba(self, X: Any) -> Array:
        """Return the logarithms of `predict_proba`, which do not underflow.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        """
        X = self._start_prediction(X)
        return self._as_output(self._scorer().log_shares(X, self.n_jobs), X)

    def predict_joint_log_proba(self, X: Any) -> Array:
        """Return log P(row, class), as (n_samples, n_classes).

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        """
        X = self._start_prediction(X)
        return self._as_output(self._scorer(relative=False).joint(X, self.n_jobs), X)

    def _as_output(self, values: Array, X: Array) -> Array:
        return values

    def _start_prediction(self, X: Any) -> Array:
        check_is_fitted(self)
        self._check_state()
        return self._read_queries(X)

    @abstractmethod
    def _has_sound_shapes(self, n_classes: int, n_features: int) -> bool: ...

    def _check_state(self) -> None:
        """Kernels index with the shapes of the fitted attributes, which anyone can replace."""
        n_classes = len(self.classes_)
        is_sound = np.shape(self.class_count_) == (n_classes,) and (self.class_count_ > 0).any()
        if not (is_sound and self._has_sound_shapes(n_classes, self.n_features_in_)):
            raise ValueError(f"The fitted attributes of this {type(self).__name__} do not agree.")
