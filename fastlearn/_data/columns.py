"""Turn a table of numbers, categories and gaps into a matrix of floats.

Categories are numbered in sorted order. The codes of a resample therefore rise with the pool's, and
a learner that looks only at their order gives the same answer for both.
"""

import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from fastlearn._compat.scikit_learn import find_categorical_features
from fastlearn._data.frames import as_pandas
from fastlearn._data.validation import check_features
from fastlearn_kernels.arrays import Array, Floats, Ints

# By column: the sorted categories, or None for numbers.
Categories = list[Array | None]


class Encoder(NamedTuple):
    """Known categories, with the interface of a fitted `OrdinalEncoder`."""

    categories_: Categories

    def transform(self, X: Any) -> Floats:
        """Return the codes. A gap and an unseen category are NaN."""
        return encode(X, self.categories_, unseen=np.nan)


def count_categories(categories: Categories) -> Ints:
    """Return each column's number of categories, or -1 for a column of numbers."""
    return np.array([-1 if each is None else len(each) for each in categories], np.int64)


def infers_kinds(categorical_features: Any) -> bool:
    return isinstance(categorical_features, str) and categorical_features == "auto"


def read_table(estimator: Any, X: Any, *, reset: bool) -> Array:
    """Encode X by the estimator's `categories_`, which `reset` learns from `categorical_features`."""
    if reset:
        named = estimator.categorical_features
        expects_numbers = named is None or infers_kinds(named)
    else:
        expects_numbers = all(each is None for each in estimator.categories_)
    # An array of numbers need not be read column by column.
    if expects_numbers and isinstance(X, np.ndarray) and X.dtype.kind in "iuf":
        rows: Array = check_features(estimator, X, reset=reset, sparse_format=None, allow_nan=True)
        if reset:
            estimator.categories_ = [None] * rows.shape[1]
        return rows
    if reset:
        estimator.categories_ = learn_columns(estimator, X, estimator.categorical_features)
    return encode_known_columns(estimator, X, estimator.categories_)


def learn_columns(estimator: Any, X: Any, categorical_features: Any = "auto") -> Categories:
    """Record a training table's features on the estimator, and return its categories.

    `categorical_features` is a mask, indices, names or "from_dtype", as in scikit-learn, or "auto"
    for every column that holds anything but real numbers.
    """
    frame = _as_frame(X)
    named = X if hasattr(X, "columns") else np.empty((0, frame.shape[1]))
    validate_data(estimator, named, reset=True, skip_check_array=True)
    categories: Categories = [None] * frame.shape[1]
    is_plain = _has_number_dtype(frame)
    if infers_kinds(categorical_features):
        is_plain[is_plain] = ~np.isnan(_as_floats(frame, is_plain)).all(axis=0)
        for at, column in _columns_at(frame, ~is_plain):
            categories[at] = None if _holds_numbers([column]) else _categories_of([column])
        return categories
    mask = find_categorical_features(named, categorical_features)
    if mask is None:
        mask = np.zeros(len(categories), bool)
    for at, column in _columns_at(frame, mask | ~is_plain):
        if mask[at]:
            categories[at] = _categories_of([column])
        elif _holds_text(column):
            raise ValueError(
                f"Column {column.name!r} holds text, but is not among the categorical_features."
            )
    return categories


def find_nominal_columns(frame: Any) -> Array:
    """Return a mask of the columns that hold text, or whose dtype is for text or categories."""
    by_dtype = find_categorical_features(frame, "from_dtype")
    # A column of text may show only gaps in some of the rows.
    by_cells = [
        _holds_text(each) or (each.dtype.kind not in "biuf" and each.isna().all())
        for each in _columns(frame)
    ]
    return np.logical_or(by_cells, False if by_dtype is None else by_dtype)


def encode_known_columns(estimator: Any, X: Any, categories: Categories) -> Floats:
    """Encode a table that must have the estimator's features. An unseen category becomes NaN."""
    named = X if hasattr(X, "columns") else np.empty((0, _as_frame(X).shape[1]))
    validate_data(estimator, named, reset=False, skip_check_array=True)
    return encode(X, categories, unseen=np.nan)


def find_categories(tables: Sequence[Any]) -> Categories:
    """A column is categorical unless it holds only real numbers. Booleans are categories."""
    columns = [_columns(table) for table in tables]
    names = [[column.name for column in each] for each in columns]
    if len(names[0]) != len(names[-1]) or (
        names[0] != names[-1] and all(hasattr(each, "columns") for each in tables)
    ):
        raise ValueError(
            f"X and Y must have the same columns, in order: {names[0]} and {names[-1]}."
        )
    return [
        None if _holds_numbers(parts) else _categories_of(parts)
        for parts in zip(*columns, strict=True)
    ]


def encode(table: Any, categories: Categories, *, unseen: float) -> Floats:
    """Return the table as numbers, with NaN for a gap and `unseen` for an unknown category."""
    import pandas as pd

    frame = _as_frame(table)
    if frame.shape[1] != len(categories):
        raise ValueError(f"X has {frame.shape[1]} features, but {len(categories)} are expected.")
    encoded = np.empty(frame.shape)
    is_plain = _has_number_dtype(frame) & (count_categories(categories) < 0)
    encoded[:, is_plain] = _as_floats(frame, is_plain)
    for place, column in _columns_at(frame, ~is_plain):
        if (known := categories[place]) is not None:
            positions, distinct = _factorize(column)
            codes = pd.Index(known, dtype=object).get_indexer(pd.Index(distinct, dtype=object))
            encoded[:, place] = np.append(np.where(codes < 0, unseen, codes), np.nan)[positions]
        elif _holds_text(column):
            raise ValueError(f"Column {column.name!r} held numbers in training, and now does not.")
        else:
            encoded[:, place] = column.to_numpy(np.float64, na_value=np.nan)
    if np.isinf(encoded).any():
        raise ValueError("Input X contains infinity.")
    return encoded


def _columns(table: Any) -> list[Any]:
    return [column for _, column in _as_frame(table).items()]


def _columns_at(frame: Any, mask: Array) -> list[tuple[int, Any]]:
    places = np.flatnonzero(mask).tolist()
    columns = [column for _, column in frame.iloc[:, places].items()] if places else []
    return list(zip(places, columns, strict=True))


def _has_number_dtype(frame: Any) -> Array:
    """Return a mask of the columns that can be read together. One by one, a wide frame is slow."""
    return np.array([isinstance(each, np.dtype) and each.kind in "iuf" for each in frame.dtypes])


def _as_floats(frame: Any, mask: Array) -> Floats:
    floats: Floats = (frame if mask.all() else frame.iloc[:, mask]).to_numpy(np.float64)
    return floats


def _as_frame(table: Any) -> Any:
    import pandas as pd

    if sparse.issparse(table):
        raise TypeError("Categories cannot be read from sparse input. Use .toarray().")
    if not isinstance(table := as_pandas(table), pd.DataFrame):
        table = np.asarray(table, object if isinstance(table, list | tuple) else None)
        if table.ndim != 2:
            raise ValueError(f"Expected 2D array, got {table.ndim}D. Reshape your data.")
        table = pd.DataFrame(table, copy=False)
    for axis, unit in enumerate(("sample", "feature")):
        if table.shape[axis] == 0:
            raise ValueError(
                f"X has 0 {unit}(s) (shape={table.shape}) while a minimum of 1 is required."
            )
    for at, dtype in enumerate(table.dtypes):
        if dtype.kind == "c":
            raise ValueError("Complex data not supported.")
        if dtype.kind in "mM":
            name = table.columns.tolist()[at]
            raise ValueError(f"Column {name!r} holds times. Convert them to numbers.")
    return table


def _factorize(column: Any) -> tuple[Array, Array]:
    """Return each cell's position among the distinct values, or -1 for a gap, and those values."""
    try:
        positions, distinct = column.factorize()
    except TypeError as error:
        raise TypeError(
            f"Column {column.name!r}: each argument must be a string or a number ({error})."
        ) from None
    return positions, distinct.to_numpy(object)


def _categories_of(parts: Sequence[Any]) -> Array:
    distinct = {value for part in parts for value in _factorize(part)[1]}
    categories = np.empty(len(distinct), object)
    # Numbers come before text, since the two cannot be compared.
    categories[:] = sorted(
        distinct, key=lambda each: (0, each) if isinstance(each, numbers.Real) else (1, str(each))
    )
    return categories


def _holds_numbers(parts: Sequence[Any]) -> bool:
    filled = [values for part in parts if len(values := part.dropna())]
    return bool(filled) and all(map(_is_numeric, filled))


def _holds_text(column: Any) -> bool:
    if column.dtype.kind in "biuf":
        return False
    return not all(isinstance(each, numbers.Number | np.bool_) for each in _factorize(column)[1])


def _is_numeric(values: Any) -> bool:
    if values.dtype == object:
        kinds = set(map(type, values))
        return bool not in kinds and all(issubclass(kind, numbers.Number) for kind in kinds)
    return values.dtype.name != "category" and values.dtype.kind in "iuf"
