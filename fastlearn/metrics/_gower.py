"""Encode a table of numbers, categories and gaps for Gower's distance."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from fastlearn_kernels.arrays import Array, Floats

# By column: the categories, or None for numbers.
Categories = list[Array | None]


def find_categories(tables: Sequence[Any]) -> Categories:
    """A column is categorical unless it holds only real numbers. Booleans are categories."""
    import pandas as pd

    categories: Categories = []
    columns = [_columns(table) for table in tables]
    names = [[column.name for column in each] for each in columns]
    if len(names[0]) != len(names[-1]) or (
        names[0] != names[-1] and all(hasattr(each, "columns") for each in tables)
    ):
        raise ValueError(
            f"X and Y must have the same columns, in order: {names[0]} and {names[-1]}."
        )
    for parts in zip(*columns, strict=True):
        values = [part.dropna() for part in parts]
        filled = [part for part in values if len(part)]
        if filled and all(map(_is_numeric, filled)):
            categories.append(None)
        else:
            categories.append(pd.unique(np.concatenate([part.to_numpy(object) for part in values])))
    return categories


def encode(table: Any, categories: Categories) -> Floats:
    """Return the table as numbers. An unseen category differs from all, and a gap is NaN."""
    import pandas as pd

    columns = _columns(table)
    if len(columns) != len(categories):
        raise ValueError(f"X has {len(columns)} features, but {len(categories)} are expected.")
    encoded = np.full((len(columns[0]), len(columns)), np.nan)
    for place, (column, known) in enumerate(zip(columns, categories, strict=True)):
        present, values = column.notna().to_numpy(), column.dropna()
        if known is not None:
            encoded[present, place] = pd.Index(known, dtype=object).get_indexer(
                values.to_numpy(object)
            )
        elif len(values) and not _is_numeric(values):
            raise ValueError(f"Column {column.name!r} held numbers in training, and now does not.")
        else:
            encoded[present, place] = values.to_numpy(np.float64)
    if np.isinf(encoded).any():
        raise ValueError("Input X contains infinity.")
    return encoded


def _columns(table: Any) -> list[Any]:
    import pandas as pd

    if sparse.issparse(table):
        raise TypeError("metric='gower' does not take sparse input. Use .toarray().")
    if hasattr(table, "to_dict") and not isinstance(table, pd.DataFrame | pd.Series):
        table = pd.DataFrame(table.to_dict(as_series=False))  # Polars
    elif not isinstance(table, pd.DataFrame):
        table = np.asarray(table, None if hasattr(table, "dtype") else object)
        if table.ndim != 2:
            raise ValueError(f"Expected 2D array, got {table.ndim}D. Reshape your data.")
        if table.dtype.kind == "c":
            raise ValueError("Complex data not supported.")
        table = pd.DataFrame(table)
    if table.empty:
        raise ValueError(f"X needs at least one row and one feature, got shape {table.shape}.")
    return [column for _, column in table.items()]


def _is_numeric(values: Any) -> bool:
    if values.dtype == object:
        kinds = set(map(type, values))
        return bool not in kinds and all(issubclass(kind, numbers.Number) for kind in kinds)
    if values.dtype.kind in "mM":
        raise ValueError(f"Column {values.name!r} holds times. Convert them to numbers.")
    return values.dtype.name != "category" and values.dtype.kind in "iuf"
