"""The k-nearest-neighbour estimators."""

from typing import Any, Self

from fastlearn._compat.fitting import fit_method
from fastlearn.neighbors._pool import CAPABILITIES
from fastlearn.neighbors._supervised import Classifier, Regressor, Supervised


class _GivenCount(Supervised):
    def __init__(
        self,
        n_neighbors: int | None = 5,
        *,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        feature_weights: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.feature_weights = feature_weights
        self.n_jobs = n_jobs

    @fit_method
    def fit(self, X: Any, y: Any) -> Self:
        """Keep the training data.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows, or their square matrix of distances for `metric="precomputed"`.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.

        Returns
        -------
        self
        """
        self._fit_both(X, y)
        return self


class KNeighborsClassifier(_GivenCount, Classifier):
    """The vote of the k nearest rows: a faster `sklearn.neighbors.KNeighborsClassifier`.

    The neighbours are those of float64 direct differences, ordered by distance and then by position
    in the training data. A tied vote goes to the first class.

    Parameters
    ----------
    n_neighbors : int, default=5
        k.
    weights : {"uniform", "distance"} or callable, default="uniform"
        Equal weights, 1 / distance, or a function from distances to non-negative weights.
    algorithm : {"auto", "brute", "kd_tree", "ball_tree"}, default="auto"
        How to search; the result is the same. Both tree names mean the k-d tree, where the metric and
        the data allow one. "auto" counts the work of some queries.
    leaf_size : int, default=30
        A tuning hint in scikit-learn. Leaves here hold 16 rows.
    p : float, default=2
        The power of the Minkowski metric.
    metric : str or callable, default="minkowski"
        A metric of `fastlearn.metrics.pairwise_distances`, such as "gower", or "precomputed".
    metric_params : dict, default=None
        The metric's other parameters.
    feature_weights : array-like of shape (n_features,), default=None
        A non-negative factor on each feature's term: d² = Σ wᵢ(xᵢ − x′ᵢ)² for Euclidean distance.
    n_jobs : int, default=None
        Threads. None uses every core that the process may use.

    Attributes
    ----------
    classes_, outputs_2d_, effective_metric_, effective_metric_params_
        As in scikit-learn.
    n_samples_fit_, n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    replicate_capabilities = CAPABILITIES


class KNeighborsRegressor(_GivenCount, Regressor):
    """The mean of the k nearest rows: a faster `sklearn.neighbors.KNeighborsRegressor`.

    Parameters
    ----------
    n_neighbors, weights, algorithm, leaf_size, p, metric, metric_params, feature_weights, n_jobs
        As for `KNeighborsClassifier`.

    Attributes
    ----------
    effective_metric_, effective_metric_params_, n_samples_fit_, n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    replicate_capabilities = CAPABILITIES
