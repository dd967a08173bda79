"""Warn of columns that can be studied, but may not be what their author meant."""

import re
import shlex
from collections.abc import Iterator

import numpy as np
import pandas as pd

from fastlearn.cli._table import Table, listed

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
    is_bare = table.drop(columns=target).iloc[-_TELLING_ROWS:].isna().all(axis="columns")
    if is_bare.iloc[-1] and is_bare.mean() < 0.5:
        yield "Warning: the last row has a target and no features, like a total, and counts as data."
    if len(table) > 1 and (repeats := _header_repeats(table)):
        yield f"Warning: rows that repeat the header count as data: {repeats:,}."


def unseen_categories(train: pd.DataFrame, test: pd.DataFrame) -> Iterator[str]:
    for name, column in test.select_dtypes(exclude="number").items():
        if len(unseen := column[column.notna() & ~column.isin(train[name].dropna().unique())]):
            yield (
                f"Warning: column {name!r} has categories that only the test file has, in "
                f"{len(unseen):,} of its {len(test):,} rows: {listed(unseen.unique(), 4)}."
            )


def header_doubts(table: Table, target_at: int) -> Iterator[str]:
    """Warn where the guess at whether the first row holds names looks wrong."""
    if not table.is_header_guessed:
        return
    target = table.cells.iloc[:, target_at]
    if table.has_header:
        if _is_like_own_values(target):
            yield (
                f"Warning: the target's name {target.name!r} is like its values. If the first row "
                f"of {table.name} is data, add --no-header."
            )
        return
    remedy = "If that row holds names, add --header."
    counts = target.value_counts()
    is_lone = counts.get(target.iloc[0]) == 1 and (counts == 1).sum() <= max(1, len(counts) / 4)
    if is_lone and len(target) >= _TELLING_ROWS:
        yield f"Warning: the first row of {table.name} has a label that no other has. {remedy}"
    elif _starts_with_numbered_names(table.cells.select_dtypes("number")):
        yield f"Warning: the numbers in the first row of {table.name} look like a header. {remedy}"


def _is_like_own_values(column: pd.Series) -> bool:
    name = str(column.name)
    if column.dtype.kind != "f":
        return name in {each.strip() for each in column.dropna().unique()}
    is_number = re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", name)
    return bool(is_number and ("." in name or (column == float(name)).any()))


def _starts_with_numbered_names(numbers: pd.DataFrame) -> bool:
    """Years and wavelengths run in order, and are unlike the values below them."""
    first, rest = numbers.iloc[0].dropna(), numbers.iloc[1:]
    steps = first.diff().dropna()
    if steps.empty or not ((steps > 0).all() or (steps < 0).all()):
        return False
    if len(steps) > 1 and steps.nunique() == 1 and first.min() >= 100:
        return True
    rest = rest[first.index]
    is_outside = (first < rest.min()) | (first > rest.max())
    is_rounder = (first % 1 == 0) & ((rest % 1 > 0).mean() > 0.9)
    return bool(len(numbers) >= _TELLING_ROWS and (is_outside | is_rounder).mean() > 0.5)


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
