"""A file's contents, as every reader returns them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd


class Table(NamedTuple):
    name: str
    cells: pd.DataFrame  # columns of float64 or of raw text; the index counts data rows from 0
    notes: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()  # the columns that the file itself declares so
    dates: tuple[str, ...] = ()  # likewise
    omits_zeros: bool = False  # a column that the file never mentions is all 0
    has_header: bool = True
    is_header_guessed: bool = False
    unnamed: tuple[str, ...] = ()  # the columns whose names are made up
    row_names: tuple[str, ...] = ()  # the columns that the file itself declares to be an index
    has_own_gaps: bool = False  # the format can say that a cell is missing, so NA is just text
    # Read some columns again, with numbers as they are written: 1.10 is not the category 1.1.
    read_as_written: Callable[[list[str]], pd.DataFrame] | None = None


def listed(names: Any, limit: int = 12) -> str:
    """Join names for a message."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest
