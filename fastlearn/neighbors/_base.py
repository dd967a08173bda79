"""What all neighbour estimators share: the training rows, the metric, and `kneighbors`."""

import math
import numbers
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, MultiOutputMixin
from sklearn.metrics import DistanceMetric
from sklearn.neighbors import BallTree, KDTree
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from fastlearn._compat.scikit_learn import Interval, StrOptions, neighbors_marker, sparse_output
from fastlearn._compat.versioned import Versioned
from fastlearn._compat.warnings import warn
from fastlearn._data import columns as _columns
from fastlearn._data.validation import check_features, trusted_copy
from fastlearn.metrics._metric import METRIC_NAMES, TAKES_NAN, Metric
from fastlearn.neighbors._index import Index, require_enough_rows
from fastlearn_kernels.arrays import Array, Ints
from fastlearn_kernels.neighbors.heaps import Heaps

_NAMED_POWERS = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}


class NeighborsBase(neighbors_marker(), MultiOutputMixin, Versioned, BaseEstimator):  # type: ignore[misc]
    """The base of the neighbour estimators."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_neighbors": [Interval(numbers.Integral, 1, None, closed="left"), None],
        "algorithm": [StrOptions({"auto", "ball_tree", "kd_tree", "brute"})],
        "leaf_size": [Interval(numbers.Integral, 1, None, closed="left")],
        "p": [Interval(numbers.Real, 0, None, closed="right"), None],
        "metric": [StrOptions(METRIC_NAMES), callable, DistanceMetric],
        "metric_params": [dict, None],
        "feature_weights": ["array-like", None],
        "n_jobs": [numbers.Integral, None],
    }

    n_neighbors: Any
    algorithm: str
    metric: Any
    metric_params: dict[str, Any] | None
    p: float | None
    feature_weights: Any
    n_jobs: int | None

    def _fit_rows(self, X: Any) -> None:
        if isinstance(X, KDTree | BallTree) or hasattr(X, "_fit_X"):
            X = X._fit_X if hasattr(X, "_fit_X") else np.asarray(X.data)
        self._categories = _columns.find_categories([X]) if self.metric == "gower" else None
        X = self._check_rows(X, reset=True)
        if self.metric == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(
                f"Precomputed matrix must be square. Input is a {X.shape[0]}x{X.shape[1]} matrix."
            )
        # Routes keep packed copies, which must not drift apart from an array that the user edits.
        self._fit_X = X if sparse.issparse(X) or self.metric == "precomputed" else X.copy()
        self.n_samples_fit_ = X.shape[0]
        self.effective_metric_, self.effective_metric_params_ = self._effective_metric()
        self._warn_of_semimetric()
        self._fitted_with = {"algorithm": self.algorithm, "feature_weights": self.feature_weights}
        self._index = self._make_index(self._fit_X)
        self._index.metric.require_visible(self._fit_X)

    def _effective_metric(self) -> tuple[Any, dict[str, Any]]:
        params = dict(self.metric_params or {})
        if "p" in params and self.p is not None:
            warn(
                "Parameter p is found in metric_params. The corresponding parameter from __init__ "
                "is ignored.",
                SyntaxWarning,
            )
        if self.metric not in ("minkowski", "p"):
            return self.metric, params
        p, w = params.pop("p", self.p), params.pop("w", None)
        if w is None and p in _NAMED_POWERS:
            return _NAMED_POWERS[p], params
        return "minkowski", params | {"p": p, "w": w}

    def _warn_of_semimetric(self) -> None:
        p = self.effective_metric_params_.get("p") if self.effective_metric_ == "minkowski" else 1
        if self.algorithm in ("auto", "brute") and isinstance(p, numbers.Real) and 0 < float(p) < 1:
            warn(
                "Mind that for 0 < p < 1, Minkowski metrics are not distance metrics. Continuing "
                "the execution with `algorithm='brute'`. Under 'auto', queries move to a k-d tree "
                "if that proves quicker; it finds the same neighbors."
            )

    @property
    def _fit_method(self) -> str:
        """scikit-learn's name for the search in use. Under "auto", queries may change it."""
        return "kd_tree" if self._index.uses_tree else "brute"

    @property
    def _tree(self) -> Any:
        """What scikit-learn's estimators take over when they are fitted on this one, as Isomap may be."""
        if not self._index.uses_tree:
            return None
        return KDTree(self._fit_X, metric=self.effective_metric_, **self.effective_metric_params_)

    def _make_index(self, X: Any) -> Index:
        params = self.effective_metric_params_
        if self._categories is not None:
            params = params | {"_is_categorical": [each is not None for each in self._categories]}
        metric = Metric(self.effective_metric_, params, self._fitted_with["feature_weights"], X)
        return Index(metric, X, self._fitted_with["algorithm"])

    def _check_rows(self, X: Any, *, reset: bool) -> Any:
        if self._categories is not None:
            encoded = _columns.encode(X, self._categories, unseen=-1)
            validate_data(self, X, reset=reset, skip_check_array=True)
            return encoded
        if (
            self.metric == "precomputed"
            and sparse.issparse(X)
            and X.format in ("dok", "dia", "bsr")
        ):
            raise TypeError(
                f"Sparse matrix in {X.format!r} format is not supported due to its handling of "
                "explicit zeros"
            )
        X = check_features(
            self, X, reset=reset, sparse_format="csr", allow_nan=self.metric in TAKES_NAN
        )
        if self.metric == "precomputed":
            check_non_negative(X, "precomputed distance matrix")
        return X

    def _default_count(self) -> Any:
        return self.n_neighbors

    def _nearest(self, X: Any, n_neighbors: Any = None) -> Heaps:
        """Search for checked or unchecked rows, or for each training row among the others."""
        check_is_fitted(self, "_fit_X")
        n_neighbors = self._default_count() if n_neighbors is None else n_neighbors
        if not isinstance(n_neighbors, numbers.Integral):
            raise TypeError(
                f"n_neighbors does not take {type(n_neighbors)} value, enter integer value"
            )
        count = int(n_neighbors)
        if count <= 0:
            raise ValueError(f"Expected n_neighbors > 0. Got {count}")
        queries = self._fit_X if X is None else self._check_rows(X, reset=False)
        require_enough_rows(count, self.n_samples_fit_, queries.shape[0], without_self=X is None)
        found = self._index.nearest(queries, count + (X is None), self.n_jobs)
        if X is not None:
            return found
        is_other = found.rows != np.arange(len(found.rows))[:, None]
        is_other[is_other.all(axis=1), -1] = False  # its earlier copies crowded the row itself out
        return Heaps(*(values[is_other].reshape(-1, count) for values in found))

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Find each row's nearest training rows, ordered by distance and then by position.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), default=None
            The rows. None stands for the training rows, each of which then leaves itself out.
        n_neighbors : int, default=None
            How many to find; by default as many as the estimator uses.
        return_distance : bool, default=True
            Whether to return the distances too.

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            If `return_distance` is true.
        indices : ndarray of shape (n_queries, n_neighbors)
            Positions in the training data.
        """
        found = self._nearest(X, n_neighbors)
        return (found.distances, found.rows) if return_distance else found.rows

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """Return the result of `kneighbors` as a sparse matrix.

        Parameters
        ----------
        X, n_neighbors
            As for `kneighbors`.
        mode : {"connectivity", "distance"}, default="connectivity"
            Whether the entries are ones or distances.

        Returns
        -------
        CSR matrix of shape (n_queries, n_samples_fit)
        """
        distances, rows = self._nearest(X, n_neighbors)
        return self._graph(distances.ravel(), rows.ravel(), np.full(len(rows), rows.shape[1]), mode)

    def _graph(self, distances: Array, rows: Ints, sizes: Array, mode: str) -> Any:
        if mode not in ("connectivity", "distance"):
            raise ValueError(
                f'Unsupported mode, must be one of "connectivity", or "distance" but got "{mode}" instead'
            )
        entries = (
            distances if mode == "distance" else np.ones(len(rows)),
            rows,
            np.append(0, sizes.cumsum()),
        )
        return sparse_output(sparse.csr_array(entries, shape=(len(sizes), self.n_samples_fit_)))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_index"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_fit_X" in state:
            if sparse.issparse(self._fit_X):
                self._fit_X = trusted_copy(self._fit_X)
            self._index = self._make_index(self._fit_X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.metric != "gower"
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = self.metric in TAKES_NAN
        tags.input_tags.string = self.metric == "gower"
        return tags
