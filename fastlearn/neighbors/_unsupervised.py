"""Neighbour search without targets."""

import numbers
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from fastlearn._compat.fitting import fit_method
from fastlearn._compat.scikit_learn import Interval
from fastlearn.neighbors._base import NeighborsBase
from fastlearn_kernels.arrays import Array


class NearestNeighbors(NeighborsBase):
    """Exact neighbour and radius queries: a faster `sklearn.neighbors.NearestNeighbors`.

    Parameters
    ----------
    n_neighbors : int, default=5
        The default for `kneighbors`.
    radius : float, default=1.0
        The default for `radius_neighbors`.
    algorithm, leaf_size, metric, p, metric_params, feature_weights, n_jobs
        As for `KNeighborsClassifier`.

    Attributes
    ----------
    effective_metric_, effective_metric_params_, n_samples_fit_, n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **NeighborsBase._parameter_constraints,
        "radius": [Interval(numbers.Real, 0, None, closed="both"), None],
    }

    def __init__(
        self,
        *,
        n_neighbors: int | None = 5,
        radius: float | None = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Any = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        feature_weights: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.feature_weights = feature_weights
        self.n_jobs = n_jobs

    @fit_method
    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep the rows to search.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows, or their square matrix of distances for `metric="precomputed"`.
        y : ignored

        Returns
        -------
        self
        """
        self._fit_rows(X)
        return self

    def radius_neighbors(
        self,
        X: Any = None,
        radius: Any = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """Find the training rows within a distance of each row, the boundary included.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), default=None
            The rows. None stands for the training rows, each of which then leaves itself out.
        radius : float or array-like of shape (n_queries,), default=None
            The distance; by default the estimator's.
        return_distance : bool, default=True
            Whether to return the distances too.
        sort_results : bool, default=False
            Order the neighbours by distance and then position, in place of position alone.

        Returns
        -------
        distances : ndarray of n_queries arrays
            If `return_distance` is true.
        indices : ndarray of n_queries arrays
            Positions in the training data.
        """
        check_is_fitted(self, "_fit_X")
        if sort_results and not return_distance:
            raise ValueError("return_distance must be True if sort_results is True.")
        queries = self._fit_X if X is None else self._check_rows(X, reset=False)
        radii = np.array(self.radius if radius is None else radius, np.float64)
        if radii.shape not in ((), queries.shape[:1]) or not (radii >= 0).all():
            raise ValueError(f"radius must be a non-negative number, or one per row; got {radii}.")
        radii = np.broadcast_to(radii, queries.shape[:1])

        distances, indices = np.empty((2, len(radii)), object)
        found = zip(*self._index.within(queries, radii, self.n_jobs), strict=True)
        for query, (near, rows) in enumerate(found):
            order: Array = np.arange(len(rows)) if sort_results else np.argsort(rows)
            order = order[rows[order] != query] if X is None else order
            distances[query], indices[query] = near[order], rows[order]
        return (distances, indices) if return_distance else indices

    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: Any = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """Return the result of `radius_neighbors` as a sparse matrix.

        Parameters
        ----------
        X, radius, sort_results
            As for `radius_neighbors`.
        mode : {"connectivity", "distance"}, default="connectivity"
            Whether the entries are ones or distances.

        Returns
        -------
        CSR matrix of shape (n_queries, n_samples_fit)
        """
        distances, rows = self.radius_neighbors(X, radius, sort_results=sort_results)
        sizes = np.array([len(each) for each in rows])
        return self._graph(np.concatenate(distances), np.concatenate(rows), sizes, mode)
