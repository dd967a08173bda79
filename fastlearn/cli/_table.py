"""A file's contents, as every reader returns them."""

from typing import Any, NamedTuple

import pandas as pd


class Table(NamedTuple):
    name: str
    cells: pd.DataFrame  # columns of float64 or of raw text; the index counts data rows from 0
    notes: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()  # the columns that the file itself declares so
    omits_zeros: bool = False  # a column that the file never mentions is all 0

    @property
    def has_header(self) -> bool:
        return not is_unnamed(self.cells.columns).all()


def is_unnamed(names: pd.Index) -> Any:
    """Mark the columns that had no header, which DuckDB names by their number."""
    return names.str.fullmatch(r"column\d+")


def listed(names: Any, limit: int = 12) -> str:
    """Join names for a message."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest
