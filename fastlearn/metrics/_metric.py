"""From a metric's name and parameters to the code that measures it."""

import math
import numbers
from typing import Any

import numpy as np
import sklearn.metrics
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.neighbors import VALID_METRICS

from fastlearn._data.magnitudes import require_visible
from fastlearn_kernels.arrays import Array, Floats
from fastlearn_kernels.distances import metrics as terms

_POWERS = {
    "euclidean": 2.0,
    "l2": 2.0,
    "manhattan": 1.0,
    "cityblock": 1.0,
    "l1": 1.0,
    "chebyshev": math.inf,
    "infinity": math.inf,
}
_MINKOWSKI = ("minkowski", "p")
_COMPILED = {*_POWERS, *_MINKOWSKI, "sqeuclidean", "cosine", "hamming", "gower"}
_BOOLEAN = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
_SQUARING = ("correlation", "haversine", "mahalanobis", "nan_euclidean", "seuclidean")
_NOT_IN_SCIPY = ("haversine", "nan_euclidean")

METRIC_NAMES = {*_COMPILED, *VALID_METRICS["brute"], "jensenshannon"}
TAKES_NAN = ("gower", "nan_euclidean")


class Metric:
    """A checked metric. `terms` is its kernel form, or None if SciPy or a callable measures it."""

    def __init__(
        self, metric: Any, params: dict[str, Any], feature_weights: Any, rows: Any
    ) -> None:
        """`rows` are those that set the scale of Gower's, Mahalanobis' and the standardised distance."""
        self._metric, self._params = metric, dict(params)
        self.name = metric if isinstance(metric, str) else None
        if self.name is not None and self.name not in METRIC_NAMES:
            raise ValueError(f"Unknown metric {metric!r}. Choose from {sorted(METRIC_NAMES)}.")
        self.terms: Any = None
        self._weights = _check_weights(feature_weights, rows.shape[1], "feature_weights")
        if self.name in _COMPILED:
            self.terms = self._compile(rows)
            if self._params:
                raise ValueError(f"metric={metric!r} has no parameter {', '.join(self._params)}.")
        elif self._weights is not None:
            if self.name in (None, "precomputed", "seuclidean", "mahalanobis", *_NOT_IN_SCIPY):
                raise ValueError(f"feature_weights cannot be used with metric={metric!r}.")
            self._params["w"] = self._weights
        if self.name == "seuclidean":
            self._params["V"] = _variances(params.get("V"), self.prepare(rows))
        if self.name == "mahalanobis":
            given = self._params.pop("V", None), self._params.get("VI")
            self._params["VI"] = _inverse_covariance(*given, self.prepare(rows))

    @staticmethod
    def depends_on_rows(metric: Any, params: dict[str, Any] | None) -> bool:
        """Say whether the distance of two rows changes with the other training rows."""
        return metric == "gower" or (metric in ("seuclidean", "mahalanobis") and not params)

    def require_visible(self, rows: Any) -> None:
        """Refuse rows so small that the powers of their differences would all be 0."""
        if isinstance(self.terms, terms.Powers):
            require_visible(rows, self.terms.power)
        elif self.name in _SQUARING or (
            isinstance(self.terms, terms.Squares) and self.name != "cosine"
        ):
            require_visible(rows)

    def _compile(self, rows: Any) -> Any:
        n_features = rows.shape[1]
        power = _POWERS.get(
            self.name or "", self._params.pop("p", 2) if self.name in _MINKOWSKI else 1
        )
        if not isinstance(power, numbers.Real) or not float(power) > 0:
            raise ValueError(f"p must be a positive number, got {power!r}.")
        if (given := _check_weights(self._params.pop("w", None), n_features, "w")) is not None:
            if self._weights is not None:
                raise ValueError("Give either feature_weights or the metric's parameter w.")
            # SciPy's Chebyshev distance is the limit of Minkowski's, where only zero weights matter.
            self._weights = np.sign(given) if power == math.inf else given
        weights = np.ones(n_features) if self._weights is None else self._weights
        if self.name == "cosine":
            return terms.Squares(np.ones(n_features + 2), 1.0, 0.5)
        if self.name == "sqeuclidean":
            return terms.Squares(weights, 1.0, 1.0)
        if self.name == "hamming":
            return terms.Mismatches(weights, 1.0, 1 / weights.sum())
        if self.name == "gower":
            is_categorical = self._params.pop("_is_categorical")
            ranges = np.fmax.reduce(rows) - np.fmin.reduce(rows)
            # A constant column tells no rows apart.
            ranges = np.where(is_categorical, 1.0, np.where(ranges > 0, ranges, np.inf))
            return terms.Gower(weights, ranges, np.where(is_categorical, 1.0, np.inf))
        if power == 2:
            return terms.Squares(weights, 2.0, 1.0)
        if power in (1, math.inf):
            return terms.Magnitudes(weights) if power == 1 else terms.Largest(weights)
        return terms.Powers(weights, float(power))

    def prepare(self, X: Any, *, are_queries: bool = False) -> Any:
        """Return checked rows in the form that is measured: float64, and for cosine, unit length."""
        if self.terms is None and self.name not in (None, "precomputed") and sparse.issparse(X):
            raise ValueError(f"Metric {self.name!r} not valid for sparse input. Use .toarray().")
        X = X.astype(bool if self.name in _BOOLEAN else np.float64, copy=False)
        return self._unit_rows(X, are_queries) if self.name == "cosine" else X

    def _unit_rows(self, X: Any, are_queries: bool) -> Any:
        """Scale rows to unit length, where the cosine distance is half the squared Euclidean one.

        A zero row points along one of two added features, which puts it at 1 from everything.
        """
        is_sparse = sparse.issparse(X)
        X = sparse.csr_array(X, copy=True) if is_sparse else np.array(X, order="C")
        values = X.data if is_sparse else X

        def by_row(numbers: Floats) -> Floats:
            return np.repeat(numbers, np.diff(X.indptr)) if is_sparse else numbers[:, None]

        if self._weights is not None:
            values *= np.sqrt(self._weights)[X.indices] if is_sparse else np.sqrt(self._weights)
        largest = abs(X).max(axis=1)
        largest = largest.toarray().ravel() if is_sparse else largest
        values /= by_row(np.where(largest > 0, largest, 1))  # so that no square overflows
        values /= by_row(np.sqrt(np.maximum((X * X).sum(axis=1), 1)))
        added = np.zeros((X.shape[0], 2))
        added[:, int(are_queries)] = largest == 0
        return (
            sparse.hstack([X, sparse.csr_array(added)], "csr")
            if is_sparse
            else np.hstack([X, added])
        )

    def measure_elsewhere(self, queries: Any, rows: Any) -> Array:
        """Return a block of distances for a metric that has no kernel."""
        distances: Array
        if isinstance(self._metric, sklearn.metrics.DistanceMetric):
            distances = self._metric.pairwise(queries, rows)
        elif self.name in _NOT_IN_SCIPY or sparse.issparse(queries) or sparse.issparse(rows):
            options = {"metric": self._metric, "ensure_all_finite": "allow-nan", **self._params}
            distances = sklearn.metrics.pairwise_distances(queries, rows, **options)
        else:
            distances = cdist(queries, rows, self._metric, **self._params)
        return distances


def _variances(given: Any, rows: Floats) -> Floats:
    variances = np.asarray(np.var(rows, axis=0, ddof=1) if given is None else given, np.float64)
    if variances.shape != rows.shape[1:]:
        raise ValueError(f"V must have shape {rows.shape[1:]}, got {variances.shape}.")
    if not (variances > 0).all():
        raise ValueError(
            f"metric='seuclidean' needs variance, and feature {np.argmin(variances > 0)} has none, "
            "or so little that it underflows."
        )
    return variances


def _inverse_covariance(covariance: Any, inverse: Any, rows: Floats) -> Array:
    shape = (rows.shape[1], rows.shape[1])
    for name, given in (("V", covariance), ("VI", inverse)):
        if given is not None and np.shape(given) != shape:  # SciPy would read out of bounds
            raise ValueError(f"{name} must have shape {shape}, got {np.shape(given)}.")
    if inverse is not None:
        return np.asarray(inverse, np.float64)
    if covariance is None:
        with np.errstate(over="ignore", invalid="ignore"):
            covariance = np.cov(rows.T).reshape(shape)
        if np.isinf(covariance).any():
            raise ValueError("The covariance of the features overflows. Scale the features.")
    try:
        return np.linalg.inv(covariance)
    except np.linalg.LinAlgError:
        raise ValueError(
            "metric='mahalanobis' needs an invertible covariance. Drop constant and repeated "
            "features, and scale those whose variance underflows."
        ) from None


def _check_weights(weights: Any, n_features: int, name: str) -> Floats | None:
    if weights is None:
        return None
    checked = np.array(weights, np.float64)
    if checked.shape != (n_features,):
        raise ValueError(f"{name} must have shape ({n_features},), got {checked.shape}.")
    if not np.isfinite(checked).all() or checked.min() < 0 or not checked.any():
        raise ValueError(f"{name} must be finite, not negative, and not all zero.")
    return checked
