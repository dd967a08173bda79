"""Checks and conversions of the data that estimators are given.

Clean NumPy or CSR input takes a short cut; everything else, and every error, goes through scikit-learn.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d, validate_data

from fastlearn._compat.scikit_learn import check_sample_weight
from fastlearn._data.layouts import as_sparse_rows
from fastlearn._parallel.threads import blocks, current_workers
from fastlearn_kernels.arrays import Array, Floats, Indices
from fastlearn_kernels.sparse_checks import is_tidy

# Kernels hold row numbers and ranks in 32 bits.
MAX_ROWS = 2**31 - 2
_TASK_CELLS = 2**20


def check_features(
    estimator: Any, X: Any, *, reset: bool, sparse_format: str | None, allow_nan: bool
) -> Any:
    """Return X as `check_matrix` does.

    `reset` records the features on the estimator; otherwise they must match those recorded.
    """
    finite = "allow-nan" if allow_nan and not sparse.issparse(X) else True
    checked = check_matrix(X, "X", sparse_format=sparse_format, finite=finite, estimator=estimator)
    is_nameless = (checked is X or sparse.issparse(X)) and not hasattr(
        estimator, "feature_names_in_"
    )
    if is_nameless and reset:
        estimator.n_features_in_ = X.shape[1]
    elif not (is_nameless and X.shape[1] == getattr(estimator, "n_features_in_", None)):
        named = X if hasattr(X, "columns") else checked
        validate_data(estimator, named, reset=reset, skip_check_array=True)
    return checked


def check_matrix(
    X: Any, name: str, *, sparse_format: str | None, finite: bool | str, estimator: Any = None
) -> Any:
    """Return X as a float32 or float64 array, or a sparse copy with sorted, distinct indices."""
    shape = getattr(X, "shape", None)
    if shape and isinstance(shape[0], int) and shape[0] > MAX_ROWS:
        raise ValueError(f"{name} has {shape[0]:,} rows; at most {MAX_ROWS:,} are supported.")
    if _is_clean_matrix(X):
        return X
    if sparse_format == "csr" and is_clean_csr(X):
        return X.copy()
    X = trusted_copy(X) if sparse.issparse(X) else X
    X = check_array(
        X,
        dtype=[np.float64, np.float32],
        accept_sparse=sparse_format or False,
        ensure_all_finite=finite,
        input_name=name,
        estimator=estimator,
    )
    if sparse.issparse(X):
        X.sum_duplicates()
    return X


def trusted_copy(X: Any) -> Any:
    """Return a copy of a sparse matrix whose indices are in range. SciPy and the kernels assume so."""
    X = X.copy()  # which checks the coordinate format
    if hasattr(X, "check_format"):
        X.check_format(full_check=True)
    return X


def is_clean_csr(X: Any) -> bool:
    """Say whether X is a CSR matrix that `check_matrix` would only copy."""
    return (
        type(X) in (sparse.csr_array, sparse.csr_matrix)
        and X.ndim == 2
        and min(X.shape) > 0
        and X.dtype in (np.float64, np.float32)
        and X.indptr.shape == (X.shape[0] + 1,)
        and X.indices.ndim == X.data.ndim == 1
        and X.indptr.dtype.kind == X.indices.dtype.kind == "i"
        and is_tidy(as_sparse_rows(X), X.shape[1])
    )


def _is_clean_matrix(X: Any) -> bool:
    if type(X) is not np.ndarray or X.ndim != 2 or X.size == 0:
        return False
    if X.dtype != np.float64 and X.dtype != np.float32:
        return False
    if X.size <= _TASK_CELLS:
        return _is_finite(X)
    parts = (X[rows] for rows in blocks(len(X), _TASK_CELLS // X.shape[1]))
    return all(current_workers().map(_is_finite, parts if X.flags.c_contiguous else [X]))


def _is_finite(X: Array) -> bool:
    with np.errstate(all="ignore"):
        return bool(np.isfinite(X.sum()))


def check_targets(estimator: Any, y: Any, n_rows: int) -> Array:
    """Return y as a (rows, outputs) array, in its own dtype."""
    if y is None:
        raise ValueError(
            f"This {type(estimator).__name__} estimator requires y to be passed, but the target y "
            "is None."
        )
    is_clean = type(y) is np.ndarray and y.ndim in (1, 2) and y.size > 0
    if not (is_clean and (y.dtype.kind in "biuSU" or _is_clean_matrix(y.reshape(-1, 1)))):
        y = check_array(y, ensure_2d=False, dtype=None, input_name="y", estimator=estimator)
    if len(y) != n_rows:
        raise ValueError(f"Number of labels={len(y)} does not match number of samples={n_rows}.")
    targets: Array = y.reshape(n_rows, -1)
    return targets


def check_single_target(estimator: Any, y: Any, n_rows: int) -> Array:
    """Return y as a vector, for a learner of one output. A column is accepted with a warning."""
    targets = check_targets(estimator, y, n_rows)
    if np.asarray(y).ndim != 1:
        column_or_1d(targets, warn=True)
    return targets[:, 0]


def check_labels(estimator: Any, y: Any, n_rows: int) -> tuple[Array, Indices]:
    """Return the labels of one output, as `encode_labels` does."""
    return encode_labels(check_single_target(estimator, y, n_rows))


def check_real_targets(y: Array) -> Floats:
    """Return regression targets as finite float64 numbers."""
    try:
        values = y.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"A regressor needs numbers in y: {error}") from None
    with np.errstate(all="ignore"):
        if not np.isfinite(values.max() - values.min()):
            raise ValueError("Input y contains NaN, infinity or values too far apart for float64.")
    return values


def encode_labels(labels: Array) -> tuple[Array, Indices]:
    """Return the sorted classes of a column of labels, and each label's position among them."""
    if labels.dtype == object:
        # Hashing Python objects is many times quicker than sorting them.
        distinct = set(labels)
        is_text = all(isinstance(label, str) for label in distinct)
        if not is_text and any(isinstance(label, str) for label in distinct):
            other = next(label for label in distinct if not isinstance(label, str))
            raise ValueError(
                f"y mixes text labels with missing or other values, such as {other!r}."
            )
        if not is_text:
            check_classification_targets(labels)
        classes = np.array(sorted(distinct), object)
        code_of = {label: code for code, label in enumerate(classes)}
        codes = np.fromiter(map(code_of.__getitem__, labels), np.uint32, len(labels))
    elif (
        labels.dtype.kind == "i" and len(labels) and 0 <= labels.min() <= labels.max() < len(labels)
    ):
        # Small whole numbers are counted far sooner than they are sorted and searched.
        is_class = np.bincount(labels) > 0
        classes = np.flatnonzero(is_class).astype(labels.dtype)
        codes = (is_class.cumsum() - 1).astype(np.uint32).take(labels)
    else:
        classes = np.unique(labels)
        codes = np.searchsorted(classes, labels).astype(np.uint32)
    is_whole = classes.dtype.kind == "f" and bool(np.all(classes == np.rint(classes)))
    if not (is_whole or classes.dtype.kind in "biuSUO") or (
        2 * len(classes) > len(labels) and classes.dtype.kind != "S"
    ):
        check_classification_targets(labels)
    return classes, codes


def encode_outputs(y: Array) -> tuple[list[Array], Indices]:
    """Return the classes of each column of y, and the positions among them as [output, row]."""
    classes, codes = zip(*map(encode_labels, y.T), strict=True)
    return list(classes), np.array(codes)


def check_weights(sample_weight: Any, X: Any, *, clip: bool = False) -> Floats | None:
    """Return finite, non-negative weights, or None.

    `clip` is libsvm's rule: a negative weight is 0, and the caller deals with all being 0.
    """
    if sample_weight is None:
        return None
    weights: Floats = check_sample_weight(
        sample_weight,
        X,
        dtype=np.float64,
        ensure_non_negative=not clip,
        allow_all_zero_weights=clip,
    )
    if clip:
        weights = np.maximum(weights, 0)
    with np.errstate(over="ignore"):
        if not np.isfinite(weights.sum()):
            raise ValueError("sample_weight must be finite, and so must its sum.")
    return weights


def require_some_weight(total: Any) -> None:
    """`total` is the weight, or the number, of the weighted rows that a fit is left with."""
    if total == 0:
        raise ValueError("Sample weights must contain at least one non-zero number.")
