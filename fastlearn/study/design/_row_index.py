"""The index that the test rows have in a user's frame, and the form in which a file holds it."""

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastlearn_kernels.arrays import Array, Ints


def index_of_rows(X: Any, positions: Ints | None) -> Any:
    """Return the pandas index of some rows, or None if it would only repeat their positions."""
    if not hasattr(X, "iloc"):
        return None
    index = X.index
    is_counting = index.dtype.kind == "i" and np.array_equal(index, np.arange(len(index)))
    if is_counting and index.name is None:
        return None
    return index if positions is None else index[positions]


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if np.isfinite(value) else None
    return str(value)


def index_contents(index: Any) -> tuple[list[dict[str, Any]], dict[str, Array]]:
    """Return JSON for each level, and the arrays of those that NumPy can hold."""
    levels, arrays = [], {}
    for at in range(0 if index is None else index.nlevels):
        level = index.get_level_values(at)
        levels.append({"name": _plain(level.name), "dtype": str(level.dtype)})
        if isinstance(level.dtype, np.dtype) and not level.dtype.hasobject:
            arrays[f"test/index/{at}"] = level.to_numpy()
        else:
            cells = zip(level, level.isna(), strict=True)
            levels[-1]["values"] = [None if is_gap else _plain(each) for each, is_gap in cells]
    return levels, arrays


def index_of_contents(levels: list[dict[str, Any]], arrays: Mapping[str, Array]) -> Any:
    """Undo `index_contents`. Labels of a type that it does not know come back as text."""
    if not levels:
        return None
    import pandas as pd

    found = []
    for at, level in enumerate(levels):
        values = pd.Index(level.get("values", arrays.get(f"test/index/{at}")), name=level["name"])
        with contextlib.suppress(TypeError, ValueError):
            values = values.astype(level["dtype"])
        found.append(values)
    return found[0] if len(found) == 1 else pd.MultiIndex.from_arrays(found)
