"""Matrices of distances."""

from typing import Any

import numpy as np

from fastlearn._data import columns as _columns
from fastlearn._data.validation import check_matrix
from fastlearn.metrics._matrix import allocate, check_pair, fill_in_blocks
from fastlearn.metrics._metric import TAKES_NAN, Metric
from fastlearn.metrics._products import Products
from fastlearn.metrics._rows import RowDistances, prepare_queries, prepare_rows
from fastlearn_kernels.arrays import Array
from fastlearn_kernels.distances.metrics import Squares


def pairwise_distances(
    X: Any,
    Y: Any = None,
    metric: Any = "euclidean",
    *,
    n_jobs: int | None = None,
    ensure_all_finite: bool | str = True,
    feature_weights: Any = None,
    **kwds: Any,
) -> Array:
    """Return the distance of each row of X to each row of Y.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_x, n_features)
        The rows. For "gower", a table that may mix numbers, categories and missing values.
    Y : array-like or sparse matrix of shape (n_y, n_features), default=None
        The other rows; by default X.
    metric : str or callable, default="euclidean"
        "euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski", "cosine", "hamming" and
        "gower" have kernels. scikit-learn's other names, and callables, go through SciPy in blocks.
    n_jobs : int, default=None
        Threads. None uses every core that the process may use.
    ensure_all_finite : bool or "allow-nan", default=True
        Whether to refuse infinity and NaN. "gower" and "nan_euclidean" always take NaN.
    feature_weights : array-like of shape (n_features,), default=None
        A non-negative factor on each feature's term: d² = Σ wᵢ(xᵢ − yᵢ)² for "euclidean".
    **kwds
        The metric's parameters, such as `p`.

    Returns
    -------
    ndarray of shape (n_x, n_y)
        float32 if both inputs are, else float64.
    """
    is_square = Y is None or Y is X
    if metric == "gower":
        tables = [X] if is_square else [X, Y]
        categories = _columns.find_categories(tables)
        X, Y = (_columns.encode(table, categories, unseen=-1) for table in (tables[0], tables[-1]))
        kwds["_is_categorical"] = [each is not None for each in categories]
    if metric in TAKES_NAN and ensure_all_finite is True:
        ensure_all_finite = "allow-nan"
    if metric == "precomputed":
        return _check_precomputed(X, Y, ensure_all_finite)
    X, Y = check_pair(X, None if is_square else Y, ensure_all_finite)
    if metric in ("euclidean", "l2") and kwds.pop("squared", False):
        metric = "sqeuclidean"
    if metric != "gower" and not is_square and Metric.depends_on_rows(metric, kwds):
        name = "V" if metric == "seuclidean" else "VI"
        raise ValueError(
            f"The {name!r} parameter is required for the {metric} metric when Y is passed."
        )

    measure = Metric(metric, kwds, feature_weights, np.vstack([X, Y]) if metric == "gower" else Y)
    out = allocate(X, Y)
    rows = prepare_rows(measure, Y)
    source = (
        Products(measure.terms, rows)
        if isinstance(measure.terms, Squares)
        else RowDistances(measure, rows)
    )

    def fill(part: slice) -> None:
        queries = prepare_queries(measure, X[part], rows)
        if isinstance(source, Products):
            source.fill(measure.terms, queries, out[part])
        else:
            block = out[part] if out.dtype == np.float64 else np.empty(out[part].shape)
            source.fill(queries, slice(0, Y.shape[0]), block)
            out[part] = block

    # A callable holds the GIL, and need not be safe to call from two threads.
    fill_in_blocks(fill, out, X.shape[1], n_jobs if measure.name else 1)
    if is_square and measure.name:
        np.fill_diagonal(out, 0)  # despite rounding, and for rows of zeros too, as in scikit-learn
    return out


def euclidean_distances(
    X: Any,
    Y: Any = None,
    *,
    Y_norm_squared: Any = None,
    squared: bool = False,
    X_norm_squared: Any = None,
    n_jobs: int | None = None,
) -> Array:
    """Return the Euclidean distance of each row of X to each row of Y.

    An offset in the data costs no precision, and a repeated row is at exactly 0.

    Parameters
    ----------
    X, Y, n_jobs
        As for `pairwise_distances`.
    squared : bool, default=False
        Return squared distances.
    X_norm_squared, Y_norm_squared : array-like, default=None
        Tuning hints in scikit-learn. The rows are centred here, so only their sizes are checked.

    Returns
    -------
    ndarray of shape (n_x, n_y)
    """
    distances = pairwise_distances(X, Y, "sqeuclidean" if squared else "euclidean", n_jobs=n_jobs)
    for name, norms, n_rows in zip(
        "XY", (X_norm_squared, Y_norm_squared), distances.shape, strict=True
    ):
        if norms is not None and np.size(norms) != n_rows:
            raise ValueError(
                f"Incompatible dimensions for {name} of {n_rows} rows and {name}_norm_squared of "
                f"shape {np.shape(norms)}."
            )
    return distances


def _check_precomputed(X: Any, Y: Any, finite: bool | str) -> Array:
    distances: Array = check_matrix(X, "X", sparse_format="csr", finite=finite)
    n_indexed = np.shape(distances if Y is None else Y)[0]
    if distances.shape[1] != n_indexed:
        raise ValueError(
            "Precomputed metric requires shape (n_queries, n_indexed). "
            f"Got {distances.shape} for {n_indexed} indexed."
        )
    if distances.min() < 0:
        raise ValueError("Precomputed distances need to have non-negative values.")
    return distances
