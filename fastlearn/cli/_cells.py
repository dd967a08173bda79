"""Decide whether a column holds numbers, dates or categories, and convert its cells.

A column comes in parts, one from each file, and its index is (file's name, data row).
"""

import re
import shlex
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from fastlearn.cli._options import MISSING, Layout

# Digits as people and spreadsheets dress them: 1,5 and 1 000 and $3 and 4% and (5).
_DRESSED_NUMBER = "[-+−(]? ?[$€£]? ?[-+−]?[0-9.,' \u2019]*[0-9](?:[eE][-+]?[0-9]+)? ?[%$€£)-]?"
_NUMBER_WITH_UNIT = r"[-+]?[0-9]+(?:[.,][0-9]+)? ?([^0-9.,]{1,8})"
_DATE = (
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d{4}|[A-Za-z]{3,9} \d\d?, \d{4})(?:[T ]\d\d?:.*)?"
)
# A column that mixes numbers with words, such as 2, 3, 4 and 5more, is categorical up to this many.
_FEW_CATEGORIES = 10


def convert(
    parts: Sequence[pd.Series], layout: Layout, kind: str | None, *, is_target: bool
) -> tuple[pd.Series, str]:
    """Return a column as float64 or as text, with its kind: "number", "date" or "category"."""
    if kind != "category" and all(part.dtype.kind == "f" for part in parts):
        numbers = pd.concat(parts) if len(parts) > 1 else parts[0]
        if not layout.missing:
            return numbers, "number"
        marks = _parse_numbers(pd.Series(layout.missing, dtype="string"), layout)
        return numbers.mask(numbers.isin(marks.dropna())), "number"
    texts = pd.concat([_as_text(part, layout) for part in parts])
    if kind == "category":
        return texts, kind
    numbers = _parse_numbers(texts, layout)
    if kind == "number" or numbers.count() == texts.count():
        return numbers, "number"
    if not is_target and (days := _parse_dates(texts, layout)) is not None:
        return days, "date"
    _refuse_spoilt_numbers(texts.dropna(), numbers.dropna().index, layout, is_target)
    return texts, "category"


def number_as_text(number: float) -> str:
    return repr(float(number)).removesuffix(".0")


def place_of(row: Any) -> str:
    """Describe an entry of a column's index."""
    return f"data row {row[1] + 1} of {row[0]}"


def _by_distinct(column: pd.Series, change: Any) -> pd.Series:
    """Apply a function of a series to each distinct value once."""
    positions, distinct = column.factorize()
    changed = change(pd.Series(distinct)).array.take(positions, allow_fill=True)
    return pd.Series(changed, index=column.index, name=column.name)


def _as_text(column: pd.Series, layout: Layout) -> pd.Series:
    def clean(cells: pd.Series) -> pd.Series:
        if cells.dtype.kind == "f":
            cells = cells.map(lambda each: number_as_text(each).replace(".", layout.decimal))
        texts = cells.astype("string").str.normalize("NFKC").str.strip()
        return texts.mask(texts.isin([*MISSING, *layout.missing]))

    return _by_distinct(column, clean)


def _parse_numbers(texts: pd.Series, layout: Layout) -> pd.Series:
    """Return NaN for whatever is not a number in the file's notation."""
    point = re.escape(layout.decimal)
    mark = {None: "", "space": " "}.get(layout.thousands, layout.thousands or "")
    whole = rf"(?:[0-9]+|[0-9]{{1,3}}(?:{re.escape(mark)}[0-9]{{2,3}})*{re.escape(mark)}[0-9]{{3}})"
    number = rf"[-+−]?(?:(?:{whole}(?:{point}[0-9]*)?|{point}[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)"

    def parse(cells: pd.Series) -> pd.Series:
        cells = cells.where(cells.str.fullmatch(number, case=False), "nan")
        for old, new in ((mark, ""), (layout.decimal, "."), ("−", "-")):
            cells = cells.str.replace(old, new, regex=False) if old else cells
        return cells.astype(object).astype(np.float64)

    return _by_distinct(texts, parse).astype(np.float64)


def _parse_dates(texts: pd.Series, layout: Layout) -> pd.Series | None:
    """Return days since 1970, or None for a column that does not hold dates."""
    cells = texts.dropna()
    if layout.date_format and (days := _days(texts, layout.date_format)).count() == len(cells):
        return days
    is_date = _by_distinct(cells, lambda each: each.str.fullmatch(_DATE)).astype(bool)
    if is_date.mean() <= 0.5:
        return None
    example = cells[is_date].iloc[0]
    formats: set[str | None] = {"ISO8601"}
    if not example[:4].isdigit():
        with warnings.catch_warnings(action="ignore"):  # that the order is not the one suggested
            formats = {guess_datetime_format(example, dayfirst=each) for each in (True, False)}
    if layout.date_format:
        formats.add(layout.date_format)
    readings = [_days(texts, each) for each in sorted(filter(None, formats))]
    complete = [days for days in readings if days.count() == len(cells)]
    if complete and complete[0].equals(complete[-1]):
        return complete[0]
    if complete or not readings:
        problem = f"the order of day, month and year is not clear in {example!r}"
    else:
        row = max(readings, key=pd.Series.count)[cells.index].isna().idxmax()
        problem = f"{place_of(row)} has {cells[row]!r}"
    name = shlex.quote(str(texts.name))
    raise ValueError(
        f"Column {texts.name!r} holds dates, but {problem}. Give their form, as in --date-format "
        f"%d/%m/%Y, or add --missing TEXT, --categorical {name} or --drop {name}."
    )


def _days(texts: pd.Series, format: str) -> pd.Series:
    times = pd.to_datetime(texts, format=format, errors="coerce", utc=True)
    return (times - pd.Timestamp(0, unit="s", tz="UTC")) / pd.Timedelta(days=1)


def _refuse_spoilt_numbers(
    cells: pd.Series, plain_rows: pd.Index, layout: Layout, is_target: bool
) -> None:
    """Raise for a column that is mostly numbers, and would otherwise be read as categories."""
    others = cells.drop(plain_rows) if len(plain_rows) else cells
    counts = others.value_counts()
    spellings = counts.index.to_series()
    is_dressed = spellings.str.fullmatch(_DRESSED_NUMBER).astype(bool)
    is_few = cells.nunique() <= _FEW_CATEGORIES
    if not is_few and spellings.str.extract(f"^{_NUMBER_WITH_UNIT}$")[0].nunique() == 1:
        is_dressed |= spellings.str.fullmatch(_NUMBER_WITH_UNIT).astype(bool)
    # A few words in many rows, such as "-" or "none", do not make many numbers into categories.
    is_mostly_numbers = len(plain_rows) + counts[is_dressed].sum() > len(cells) / 2 or (
        len(counts) <= 2 and cells.nunique() > 3 * _FEW_CATEGORIES
    )
    if not is_mostly_numbers or (is_few and not is_dressed.any() and (counts > 1).all()):
        return
    row, cell = others.index[0], others.iloc[0]
    name = shlex.quote(str(cells.name))
    otherwise = "--task classification" if is_target else f"--categorical {name} or --drop {name}"
    raise ValueError(
        f"Column {cells.name!r} is mostly numbers, but {place_of(row)} has {cell!r}. "
        f"{_advise(others, bool(is_dressed[cell]), row[1] == 0, layout)} Otherwise, add {otherwise}."
    )


def _advise(others: pd.Series, is_dressed: bool, is_first_row: bool, layout: Layout) -> str:
    """Say what would make numbers of the cells that are not."""
    notations = [(".", None), (",", None), (".", ","), (",", ".")]
    notations += [(point, mark) for mark in ("space", "'") for point in ".,"]
    fitting = [
        f"--decimal {point}" + (f" --thousands {shlex.quote(mark)}" if mark else "")
        for point, mark in notations
        if _parse_numbers(others, layout._replace(decimal=point, thousands=mark)).notna().all()
    ]
    if fitting:
        # 1,234 has two readings, and the user knows which is meant.
        by_point = {flags.split()[1]: flags for flags in reversed(fitting)}
        return f"Add {' or '.join(sorted(by_point.values()))} if that is how they are written."
    if is_dressed:
        return "Write them without units, brackets or currency signs."
    advice = (
        f"If that marks a gap, add --missing={shlex.quote(others.iloc[0])}; "
        f"--numeric {shlex.quote(str(others.name))} makes a gap of every such cell."
    )
    if is_first_row and len(others) == 1:
        return f"If that row is a second header, pass over both with --skip 2 --no-header. {advice}"
    return advice
