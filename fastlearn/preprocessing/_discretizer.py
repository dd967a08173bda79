"""The supervised discretiser."""

import copy
import functools
import numbers
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from fastlearn._compat.fitting import fit_method
from fastlearn._compat.versioned import Versioned
from fastlearn._data.validation import check_features, check_labels
from fastlearn._parallel.threads import Workers, blocks, current_workers
from fastlearn.preprocessing._cuts import Bins
from fastlearn.preprocessing._frequencies import Weighing
from fastlearn.preprocessing._mdl import RankedColumns
from fastlearn.replicates import Capabilities, Replicate
from fastlearn_kernels.arrays import Array, Indices

_BLOCK_CELLS = 2**16


def _prepare(setting: Any, X: Any, y: Any) -> Callable[[Indices], Any]:
    """Rank the columns once, for all the replicates of a Pipeline."""
    blank = clone(setting)
    X = check_features(blank, X, reset=True, sparse_format=None, allow_nan=True)
    return functools.partial(_fit_counts, blank, blank._rank(X, y, current_workers()))


def _fit_counts(blank: Any, ranked: RankedColumns, counts: Indices) -> Any:
    weighing = Weighing.of_replicate(Replicate(counts, seed=0), None)
    return copy.copy(blank)._cut(ranked, weighing, current_workers())


class MDLDiscretizer(OneToOneFeatureMixin, TransformerMixin, Versioned, BaseEstimator):
    """Cut each feature into intervals that tell the classes apart (Fayyad and Irani, 1993).

    An interval is cut where the entropy of the classes falls most, as long as that saves more bits
    than it takes to describe the cut. A feature that says nothing about the class is left as one
    interval.

    Parameters
    ----------
    n_jobs : int, default=None
        Threads. None uses every core that the process may use. The result does not depend on it.

    Attributes
    ----------
    cut_points_ : list of n_features arrays
        Each feature's cut points, ascending. They lie midway between training values.
    n_bins_ : ndarray of shape (n_features,)
        The number of intervals.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastlearn.preprocessing import MDLDiscretizer
    >>> X, y = load_iris(return_X_y=True)
    >>> MDLDiscretizer().fit(X, y).cut_points_[2]
    array([2.45, 4.75])
    """

    replicate_capabilities = Capabilities(prepare_transformer=_prepare)

    _parameter_constraints: ClassVar[dict[str, Any]] = {"n_jobs": [numbers.Integral, None]}

    def __init__(self, *, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the cut points.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Numbers. NaN is skipped.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Frequencies. Weights that average less than 1 are scaled up to average 1.

        Returns
        -------
        self
        """
        X = check_features(self, X, reset=True, sparse_format=None, allow_nan=True)
        weighing = Weighing.of_rows(X, sample_weight)
        with Workers(self.n_jobs, worthwhile=X.size > _BLOCK_CELLS) as workers:
            return self._cut(self._rank(X, y, workers), weighing, workers)

    def _rank(self, X: Array, y: Any, workers: Workers) -> RankedColumns:
        return RankedColumns(X, range(X.shape[1]), check_labels(self, y, len(X))[1], workers)

    def _cut(self, ranked: RankedColumns, weighing: Weighing, workers: Workers) -> Self:
        self.cut_points_ = ranked.cut_points(weighing, workers)
        self.n_bins_ = np.array([len(cuts) + 1 for cuts in self.cut_points_])
        return self

    def transform(self, X: Any) -> Array:
        """Replace each value by its interval, counted from 0.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Numbers. One that equals a cut point lies in the interval below it. NaN stays NaN.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            float32 if X is, and otherwise float64.
        """
        check_is_fitted(self)
        X = check_features(self, X, reset=False, sparse_format=None, allow_nan=True)
        bins, binned = Bins.of(self.cut_points_), np.empty(X.shape, X.dtype)

        def assign(rows: slice) -> None:
            binned[rows] = bins.assign(X[rows])

        with Workers(self.n_jobs, worthwhile=X.size > 4 * _BLOCK_CELLS) as workers:
            workers.map(assign, blocks(len(X), _BLOCK_CELLS // X.shape[1]))
        return binned

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
