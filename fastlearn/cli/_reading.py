"""Read a user's file into a frame of numbers and text."""

import glob
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd

_MAX_TITLE_LINES = 10
_MISSING = ["", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"]
# Digits as people and spreadsheets dress them: 1,5 and 1 000 and $3 and 4% and (5).
_DRESSED_NUMBER = "[-+−(]? ?[$€£]? ?[-+−]?[0-9.,' \u2019]*[0-9](?:[eE][-+]?[0-9]+)? ?[%$€£)-]?"


# A column that mixes numbers with words, such as 2, 3, 4 and 5more, is categorical up to this many.
_FEW_CATEGORIES = 10


def read_table(path: Path) -> pd.DataFrame:
    """Return the table in a delimited file: columns of float64 or text, with NaN for gaps."""
    table = _read(path)
    names = [str(position) for position in range(table.shape[1])]
    if is_unnamed(table).all() and len(table):
        if len(names) > 2 and _read(path, all_varchar=True).iloc[0].tolist() == names:
            table = _read(path, header=True)  # what pandas writes for unnamed columns
    elif all((table[name] == name).any() for name in table):
        table = _read(path, header=False)  # all text, and the first row is like the others
    for name in table.columns:
        if table[name].dtype.kind != "f":
            table[name] = _numbers_or_text(table[name])
    table = table.dropna(how="all")
    # A separator at the end of each line makes an empty column.
    table = table.loc[:, table.notna().any() | ~is_unnamed(table)]
    if table.empty:
        raise ValueError(f"{path.name} holds no data.")
    return table


def is_unnamed(table: pd.DataFrame) -> Any:
    """Mark the columns that had no header, which DuckDB names by their number."""
    return table.columns.str.fullmatch(r"column\d+")


def _read(path: Path, **options: Any) -> pd.DataFrame:
    pattern = glob.escape(str(path.resolve()))
    try:
        with duckdb.connect() as connection:
            table = connection.read_csv(
                pattern,
                na_values=_MISSING,
                sample_size=-1,
                auto_type_candidates=["DOUBLE", "VARCHAR"],
                hive_partitioning=False,
                **options,
            ).df()
            if len(table):
                sniffed = connection.execute(
                    "SELECT SkipRows FROM sniff_csv(?, sample_size=-1)", [pattern]
                )
                _check_shape(path, table, sniffed.fetchall()[0][0])
    except duckdb.Error as error:
        cause = " ".join(str(error).split("Possible")[0].split("The search space")[0].split())
        raise ValueError(
            f"Cannot read {path.name} as UTF-8 text with the same columns and line end in every row. "
            f"{cause}"
        ) from error
    return table


def _check_shape(path: Path, table: pd.DataFrame, n_skipped: int) -> None:
    """DuckDB reads ragged rows as one column, or skips all that come before the widest as a title."""
    if table.shape[1] < 2:
        raise ValueError(
            f"{path.name} reads as only one column. Every row needs the same number of fields, "
            "separated by commas, semicolons or tabs: features, and then the target."
        )
    if n_skipped > _MAX_TITLE_LINES or (n_skipped and is_unnamed(table).all()):
        raise ValueError(
            f"Line {n_skipped + 1} of {path.name} has {table.shape[1]} fields, and those before it have "
            "fewer. Every row needs the same number."
        )


def _numbers_or_text(column: pd.Series) -> pd.Series:
    """Trim the cells, and refuse a column that is mostly numbers but would be read as text."""
    column = column.astype("string").str.normalize("NFKC").str.strip()
    column = column.mask(column.isin(_MISSING))
    cells = column.dropna()
    is_plain = pd.to_numeric(cells, errors="coerce").notna()
    if is_plain.all():
        return pd.to_numeric(column).astype(float)
    is_dressed = ~is_plain & cells.str.fullmatch(_DRESSED_NUMBER)
    is_categorical = (
        cells.nunique() <= _FEW_CATEGORIES and (cells[~is_plain].value_counts() > 1).all()
    )
    if (is_plain | is_dressed).mean() > 0.5 and (is_dressed.any() or not is_categorical):
        row = is_plain.idxmin()
        raise ValueError(
            f"Column {column.name!r} is mostly numbers, but data row {row + 1} has {cells[row]!r}. "
            "Write numbers with a decimal point and no units or thousands separators, "
            "leave missing values empty, and keep a single header row at the top."
        )
    return column
