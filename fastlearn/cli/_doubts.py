"""Warn of columns that can be studied, but may not be what their author meant."""

import re
import shlex
from collections.abc import Iterator

import numpy as np
import pandas as pd

_IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])(id|index|key|row|no|number)\W*$)|[a-z]I[dD]$")
# In fewer rows, values are often distinct or in order by chance.
_TELLING_ROWS = 20


def doubts(table: pd.DataFrame, target: str) -> Iterator[str]:
    for name, column in table.items():
        if _is_identifier(column, is_target=name == target):
            flag = "--target names another" if name == target else f"--drop {shlex.quote(name)}"
            yield f"Warning: column {name!r} differs in every row, like an identifier ({flag})."
        elif not column.count():
            yield f"Warning: column {name!r} is empty."
        if column.dtype.kind == "f":
            continue
        texts = pd.Series(column.dropna().unique())
        alike = texts[texts.str.casefold().str.rstrip(".").duplicated(keep=False)]
        if len(alike):
            spellings = ", ".join(map(repr, sorted(alike, key=str.casefold)[:4]))
            yield f"Warning: column {name!r} has spellings that count as different: {spellings}."
        if str(column.iloc[-1]).casefold().rstrip(":") in ("total", "sum", "grand total"):
            yield "Warning: the last row looks like a total, and counts as data."
    if len(table) > 1 and (repeats := _header_repeats(table)):
        yield f"Warning: rows that repeat the header count as data: {repeats:,}."


def _is_identifier(column: pd.Series, *, is_target: bool) -> bool:
    if column.dtype.kind != "f":
        return bool(column.nunique() == len(column))
    values = column.to_numpy()
    if is_target or len(values) < _TELLING_ROWS or (values != np.rint(values)).any():
        return False
    is_telling = (
        column.is_monotonic_increasing
        or np.ptp(values) == len(values) - 1
        or _IDENTIFIER_NAME.search(str(column.name))
    )
    return bool(is_telling and column.is_unique)


def _header_repeats(table: pd.DataFrame) -> int:
    """Files that were joined end to end have these. Among numbers, they are refused earlier."""
    if any(each.kind == "f" for each in table.dtypes):
        return 0
    return int((table == table.columns).fillna(False).all(axis="columns").sum())
