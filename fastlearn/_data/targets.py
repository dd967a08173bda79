"""Read the targets that predictions are measured against: as positions among classes, or numbers."""

from typing import Any

import numpy as np
from scipy import sparse

from fastlearn._compat.scikit_learn import count_rows
from fastlearn._data.magnitudes import require_moderate
from fastlearn._data.validation import check_real_targets, encode_labels, trusted_copy
from fastlearn_kernels.arrays import Array, Floats, Indices


def check_pair(
    X: Any, y: Any, X_name: str, y_name: str, *, is_square: bool = False
) -> tuple[Any, Array]:
    """Return X, as CSR if it is sparse, and the targets of its rows."""
    targets = as_targets(y, y_name)
    if count_rows(X) != len(targets):
        raise ValueError(f"{X_name} has {count_rows(X)} rows, but {y_name} has {len(targets)}.")
    if is_square and np.shape(X) != (len(targets), len(targets)):
        raise ValueError(
            f"This estimator needs a square, precomputed {X_name}; got shape {np.shape(X)}."
        )
    return trusted_copy(X).tocsr() if sparse.issparse(X) else X, targets


def check_test_set(X_test: Any, y_test: Any, y: Array, y_name: str) -> tuple[Any, Array]:
    """Like `check_pair`, for rows that must have the outputs of `y`."""
    X_test, y_test = check_pair(X_test, y_test, "X_test", "y_test")
    if y_test.shape[1:] != y.shape[1:]:
        raise ValueError(f"{y_name} and y_test have different numbers of columns.")
    return X_test, y_test


def as_targets(y: Any, name: str) -> Array:
    """Return y as a [row] array, or [row, output] if it has several columns."""
    targets = as_array(y, name)
    if targets.ndim not in (1, 2) or targets.size == 0:
        raise ValueError(
            f"{name} must hold one or more rows of targets, got shape {targets.shape}."
        )
    if targets.ndim == 2 and targets.shape[1] == 1:
        targets = targets[:, 0]
    return without_missing(targets, name)


def as_array(values: Any, name: str) -> Array:
    """Convert without hiding missing values, as NumPy does with masks and with NaN among strings."""
    if np.ma.is_masked(values):
        raise ValueError(f"{name} contains masked values.")
    array = np.asarray(values)
    return (
        np.asarray(values, object)
        if array.dtype.kind == "U" and not isinstance(values, np.ndarray)
        else array
    )


def without_missing(values: Array, name: str) -> Array:
    """Refuse missing values, and give an array of Python numbers a numeric dtype."""
    if values.dtype == object and not all(isinstance(each, str) for each in set(values.flat)):
        import pandas as pd

        if pd.isna(values).any():
            raise ValueError(f"{name} contains missing values (NaN or None). Drop those rows.")
        if not any(isinstance(each, str) for each in values.flat):
            values = np.array(values.tolist())
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise ValueError(f"{name} contains NaN or infinity. Drop those rows.")
    return values


def as_numbers(targets: Array, name: str) -> Floats:
    if _is_text(targets):
        raise ValueError(
            f"Squared error needs numbers, but {name} holds text such as {targets.flat[0]!r}. "
            "For class labels, use a classifier and loss='zero_one'."
        )
    numbers = check_real_targets(targets)
    require_moderate(numbers, name)
    return numbers


def encode_together(**labels: Array) -> tuple[Array, list[Indices]]:
    """Return the sorted classes of all the arrays, and each array as positions among them."""
    if len({_is_text(each) for each in labels.values()}) > 1:
        examples = ", ".join(f"{name} has {each.flat[0]!r}" for name, each in labels.items())
        raise ValueError(f"Labels must be all text or all numbers, but {examples}.")
    for name, each in labels.items():
        if each.dtype.kind == "f" and (each != np.rint(each)).any():
            raise ValueError(
                f"{name} holds continuous values, not class labels. "
                "For these, use a regressor and loss='squared_error'."
            )
    classes, codes = encode_labels(np.concatenate([each.ravel() for each in labels.values()]))
    parts = np.split(codes, np.cumsum([each.size for each in labels.values()])[:-1])
    return classes, [
        part.reshape(each.shape) for part, each in zip(parts, labels.values(), strict=True)
    ]


def _is_text(values: Array) -> bool:
    return isinstance(values.flat[0], str | bytes)
