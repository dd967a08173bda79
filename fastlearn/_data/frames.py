"""Frames of pandas, Polars and Arrow. Code that reads their cells does so through pandas."""

from typing import Any


def column_names(table: Any) -> list[Any] | None:
    """Return the names of a frame's columns, or None for anything else."""
    # The `columns` of an Arrow table are its data.
    names = table.column_names if _is_arrow(table) else getattr(table, "columns", None)
    return None if names is None else list(names)


def as_pandas(table: Any) -> Any:
    """Return a Polars frame or an Arrow table as a pandas frame, and anything else as it is."""
    if _is_arrow(table):
        columns = [each.to_pandas() for each in table.columns]
    elif hasattr(type(table), "get_columns"):
        arrays = (each.to_numpy() for each in table.get_columns())
        columns = [each if each.ndim == 1 else list(each) for each in arrays]
    else:
        return table
    import pandas as pd

    return pd.DataFrame(dict(enumerate(columns)), copy=False).set_axis(column_names(table), axis=1)


def frame_like(frame: Any, columns: dict[Any, Any]) -> Any:
    """Return a frame of the same library, from its columns by name."""
    return type(frame).from_pydict(columns) if _is_arrow(frame) else type(frame)(columns)


def _is_arrow(table: Any) -> bool:
    return hasattr(type(table), "column_names") and hasattr(type(table), "from_pydict")
