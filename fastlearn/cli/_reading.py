"""Read a user's file into a frame of numbers and text."""

import glob
from pathlib import Path

import duckdb
import pandas as pd

_MISSING = ["", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"]
# Digits as people and spreadsheets dress them: 1,5 and 1 000 and $3 and 4% and (5).
_DRESSED_NUMBER = "[-+−(]? ?[$€£]? ?[-+−]?[0-9.,' \u2019]*[0-9](?:[eE][-+]?[0-9]+)? ?[%$€£)-]?"


def read_table(path: Path) -> pd.DataFrame:
    """Return the table in a delimited file: columns of float64 or text, with NaN for gaps."""
    try:
        with duckdb.connect() as connection:
            table = connection.read_csv(
                glob.escape(str(path.resolve())),
                na_values=_MISSING,
                sample_size=-1,
                auto_type_candidates=["DOUBLE", "VARCHAR"],
                hive_partitioning=False,
            ).df()
    except duckdb.Error as error:
        cause = " ".join(str(error).split("Possible")[0].split("The search space")[0].split())
        raise ValueError(
            f"Cannot read {path.name} as UTF-8 text with the same columns and line end in every row. "
            f"{cause}"
        ) from error
    for name in table.columns:
        if table[name].dtype.kind != "f":
            table[name] = _numbers_or_text(table[name])
    table = table.dropna(how="all")
    # A separator at the end of each line makes an empty column, which DuckDB names by its number.
    table = table.loc[:, table.notna().any() | ~table.columns.str.fullmatch(r"column\d+")]
    if table.empty:
        raise ValueError(f"{path.name} holds no data.")
    if table.shape[1] < 2:
        raise ValueError(
            f"{path.name} has only one column, and a study needs features and a target. "
            "Separate the columns with commas, semicolons or tabs, and remove any other lines."
        )
    return table


def _numbers_or_text(column: pd.Series) -> pd.Series:
    """Trim the cells, and refuse a column that is mostly numbers but would be read as text."""
    column = column.astype("string").str.normalize("NFKC").str.strip()
    column = column.mask(column.isin(_MISSING))
    cells = column.dropna()
    is_plain = pd.to_numeric(cells, errors="coerce").notna()
    if is_plain.all():
        return pd.to_numeric(column).astype(float)
    if (is_plain | cells.str.fullmatch(_DRESSED_NUMBER)).mean() > 0.5:
        row = is_plain.idxmin()
        raise ValueError(
            f"Column {column.name!r} is mostly numbers, but data row {row + 1} has {cells[row]!r}. "
            "Write numbers with a decimal point and no units or thousands separators, "
            "leave missing values empty, and keep a single header row at the top."
        )
    return column
