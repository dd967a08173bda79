"""Gaussian naive Bayes."""

import numbers
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from fastlearn._compat.scikit_learn import Interval
from fastlearn._data.validation import check_features
from fastlearn._parallel.threads import Workers
from fastlearn.naive_bayes._base import NaiveBayes, Summariser
from fastlearn.naive_bayes._moments import (
    Moments,
    Normals,
    measure,
    require_finite,
    require_visible,
)
from fastlearn.naive_bayes._pool import CAPABILITIES
from fastlearn.naive_bayes._scores import Scorer, check_priors, logarithm
from fastlearn.preprocessing._frequencies import Weighing
from fastlearn_kernels.arrays import Array, Floats, Indices


class GaussianNB(NaiveBayes):
    """Naive Bayes with normal densities: a faster `sklearn.naive_bayes.GaussianNB`.

    Parameters
    ----------
    priors : array-like of shape (n_classes,), default=None
        The probabilities of the classes. By default, their shares of the training weight.
    var_smoothing : float, default=1e-9
        This share of the largest variance of any feature is added to every variance.
    n_jobs : int, default=None
        Threads. None uses every core that the process may use. The result does not depend on it.

    Attributes
    ----------
    theta_, var_ : ndarray of shape (n_classes, n_features)
        The means, and the variances with `epsilon_` added.
    epsilon_ : float
        What `var_smoothing` adds. It follows from all rows so far, and from their weights.
    class_count_, class_prior_, classes_, n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> from fastlearn.naive_bayes import GaussianNB
    >>> GaussianNB().fit([[0.0], [1.0], [4.0], [5.0]], ["a", "a", "b", "b"]).predict([[2.0]]).item()
    'a'
    """

    replicate_capabilities = CAPABILITIES

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **NaiveBayes._parameter_constraints,
        "priors": ["array-like", None],
        "var_smoothing": [Interval(numbers.Real, 0, None, closed="left")],
    }
    _SMOOTHING = ("priors", "var_smoothing")
    _WEIGHINGS_PER_PASS = 20

    _moments: Floats  # `Moments`, stacked
    theta_: Array

    def __init__(
        self, *, priors: Any = None, var_smoothing: float = 1e-9, n_jobs: int | None = None
    ) -> None:
        self.priors = priors
        self.var_smoothing = var_smoothing
        self.n_jobs = n_jobs

    def _read_rows(self, X: Any, *, reset: bool) -> Array:
        rows: Array = check_features(self, X, reset=reset, sparse_format=None, allow_nan=False)
        return rows

    def _summariser(
        self, X: Array, labels: Indices, workers: Workers, *, is_first: bool
    ) -> Summariser:
        def summarise(weighings: Sequence[Weighing], workers: Workers) -> list[Any]:
            totals = [each.totals for each in weighings]
            found = measure(X, labels, len(self.classes_), totals, workers)
            return [(moments, X.dtype) for moments in found]

        return summarise

    def _follows_rescaling(self) -> bool:
        return self.var_smoothing > 0

    def _absorb(self, sums: tuple[Moments, Any], *, is_first: bool, factors: Any = 1.0) -> None:
        """The model is that of the columns times `factors`, in their old units. Only `epsilon` tells."""
        moments, dtype = sums
        if not is_first:
            moments, dtype = Moments(*self._moments).joined(moments), self.theta_.dtype
        self._moments = np.array(moments)
        with np.errstate(over="ignore", invalid="ignore"):
            epsilon = self.var_smoothing * (moments.pooled().variances * factors**2).max()
            self.var_ = (moments.variances + epsilon / factors**2).astype(dtype)
        require_finite(self.var_)
        # One small column does no harm, since `epsilon` outweighs its variance anyway.
        require_visible(moments.sizes.max(), dtype, "X")
        self.theta_, self.epsilon_ = moments.means.astype(dtype), dtype.type(epsilon)
        weights = moments.weights[:, 0]
        priors = weights / weights.sum()
        if self.priors is not None:
            priors = check_priors(self.priors, len(weights))
        self.class_prior_ = priors.astype(dtype)
        # A light class must not round to an absent one.
        self.class_count_ = np.maximum(
            weights.astype(dtype), (weights > 0) * np.finfo(dtype).smallest_subnormal
        )

    def _has_sound_shapes(self, n_classes: int, n_features: int) -> bool:
        shapes = (
            np.shape(self.theta_),
            np.shape(self.var_),
            (*np.shape(self.class_prior_), n_features),
        )
        return all(shape == (n_classes, n_features) for shape in shapes)

    def _scorer(self, *, relative: bool = True) -> Scorer:
        is_seen = self.class_count_ > 0
        normals = Normals(self.theta_, self.var_, is_seen, relative=relative)
        return Scorer(logarithm(self.class_prior_), is_seen, [normals])

    def _size(self) -> float:
        return float(np.count_nonzero(self.class_count_) * (1 + 2 * self.n_features_in_))

    def _as_output(self, values: Array, X: Array) -> Array:
        with np.errstate(over="ignore"):
            return values.astype(np.result_type(X, np.asarray(self.theta_)), copy=False)
