"""Decide whether a column holds numbers, dates or categories, and convert its cells.

A column comes in parts, one from each file, and its index is (file's name, data row).
"""

import re
import shlex
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from fastlearn.cli._options import Layout

# Digits as people and spreadsheets dress them: 1,5 and 1 000 and $3 and 4% and (5).
_DRESSED_NUMBER = "[-+−(]? ?[$€£]? ?[-+−]?[0-9.,' \u2019]*[0-9](?:[eE][-+]?[0-9]+)? ?[%$€£)-]?"
_NUMBER_WITH_UNIT = r"[-+]?[0-9]+(?:[.,][0-9]+)? ?([^0-9.,]{1,8})"
# A whole number with letters attached, such as 4th or 12A, is as likely a code as a measure.
_CODE = "[0-9]+[A-Za-z]+"
_AMOUNT = r"[-+−]?[0-9.,' ]*[0-9]"
# ¥300, R$3, USD 3, Rs. 3, <3, pH 7.5 and 3 kg, but not a name such as A11 or "kind 2".
_LIKE_A_NUMBER = (
    rf"(?:-?[A-Za-z]{{0,3}}[$¢-¥฿₠-₿<>≤≥~≈]=? ?|[A-Z]{{3}} |(?:Rs|Rp|kr|Fr)\.? ?)?{_AMOUNT}[^0-9]{{0,12}}"
    r"|[^0-9]{1,4}[0-9]+[.,][0-9]+"
)
# Unicode's compatibility form would make 102 of 10².
_RAISED_DIGITS = "[0-9][⁰¹²³⁴-⁾₀-₎¼-¾⅐-⅞]"
_DATE = (
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d{4}|[A-Za-z]{3,9} \d\d?, \d{4})(?:[T ]\d\d?:.*)?"
)
# A column that mixes numbers with words, such as 2, 3, 4 and 5more, is categorical up to this many.
_FEW_CATEGORIES = 10
_MAX_DATE_CATEGORIES = 1000


class Part(NamedTuple):
    """One file's share of a column."""

    cells: pd.Series
    layout: Layout
    read_as_written: Callable[[], pd.Series]  # slow; float64 still, if the file stores floats


def convert(
    parts: Sequence[Part], kind: str | None, notes: list[str], *, is_target: bool
) -> tuple[pd.Series, str]:
    """Return a column as float64 or as text, with its kind: "number", "date" or "category".

    `kind` is the one asked for. A target may also be a "label", which is a number where it can be
    and is never refused, or a "measure", which is never a code.
    """
    layout = parts[0].layout
    if kind == "category":
        return _as_written(parts), kind
    if all(part.cells.dtype.kind == "f" for part in parts):
        numbers = pd.concat([part.cells for part in parts]) if parts[1:] else parts[0].cells
        if layout.missing:
            numbers = numbers.mask(numbers.isin(_numeric_marks(layout)))
    else:
        texts = pd.concat([_as_text(part.cells, part.layout) for part in parts])
        numbers = _parse_numbers(texts, layout)
        if kind != "number" and numbers.count() < texts.count():
            if any(part.cells.dtype.kind == "f" for part in parts):
                texts = _as_written(parts)
            if not is_target and (dates := _as_dates(texts, layout, kind, notes)):
                return dates
            cells, plain_rows = texts.dropna(), numbers.dropna().index
            if kind != "label":
                _refuse_spoilt_numbers(cells, plain_rows, layout, is_target)
            notes += _doubt_categories(cells, layout, is_target)
            return texts, "category"
    if is_target and kind != "number" and (merged := _merged_labels(parts[0], numbers, kind)):
        name = shlex.quote(str(numbers.name))
        notes.append(
            f"Warning: labels of {numbers.name!r} that are equal as numbers count as different: "
            f"{', '.join(map(repr, merged[:4]))} (--numeric {name} joins them)."
        )
        return _as_written(parts), "category"
    return numbers, "number"


def check_date_format(format: str) -> None:
    try:
        _days(pd.Series(["text"]), format)
    except (ValueError, re.error) as error:
        raise ValueError(
            f"Cannot use --date-format {format}: {error}. It takes strftime's codes, as in %d/%m/%Y."
        ) from error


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


def _as_written(parts: Sequence[Part]) -> pd.Series:
    columns = [p.read_as_written() if p.cells.dtype.kind == "f" else p.cells for p in parts]
    if any(c.dtype.kind == "f" for c in columns) and all(p.cells.dtype.kind == "f" for p in parts):
        columns = [part.cells for part in parts]  # stored floats have no spelling to match
    return pd.concat(map(_as_text, columns, (part.layout for part in parts)))


def _merged_labels(part: Part, numbers: pd.Series, kind: str | None) -> list[str]:
    """Return labels that only their text tells apart: 3.1 and 3.10, but not 1, +1 and 1.0."""
    is_long_code = kind is None and numbers.abs().max() >= 2**53 and numbers.nunique() <= 30
    if kind != "label" and not is_long_code:
        return []
    texts = pd.Series(_as_written([part]).dropna().unique())
    texts = texts[~texts.str.replace(r"^\+|[.,]0*$", "", regex=True).duplicated()]
    values = _parse_numbers(texts, part.layout).dropna()
    return list(texts[values[values.duplicated(keep=False)].sort_values(kind="stable").index])


def _as_text(column: pd.Series, layout: Layout) -> pd.Series:
    def clean(cells: pd.Series) -> pd.Series:
        if cells.dtype.kind == "f":
            cells = cells.map(lambda each: number_as_text(each).replace(".", layout.decimal))
        texts = _normalised(cells)
        is_gap = texts.isin(_normalised(pd.Series(layout.marks)))
        if layout.missing:
            is_gap |= _parse_numbers(texts, layout).isin(_numeric_marks(layout))
        return texts.mask(is_gap)

    return _by_distinct(column, clean)


def _normalised(cells: pd.Series) -> pd.Series:
    texts = cells.astype("string")
    return texts.where(texts.str.contains(_RAISED_DIGITS), texts.str.normalize("NFKC")).str.strip()


def _numeric_marks(layout: Layout) -> pd.Series:
    """--missing=-999 means the number, however it is written."""
    return _parse_numbers(_normalised(pd.Series(layout.missing)), layout).dropna()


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


def _as_dates(
    texts: pd.Series, layout: Layout, kind: str | None, notes: list[str]
) -> tuple[pd.Series, str] | None:
    """Return days since 1970 or categories, with their kind, or None if the cells are not dates."""
    cells = texts.dropna()
    if layout.date_format and (days := _days(texts, layout.date_format)).count() == len(cells):
        return days, "date"
    is_date = _by_distinct(cells, lambda each: each.str.fullmatch(_DATE)).astype(bool)
    if is_date.mean() <= 0.5:
        return None
    example = cells[is_date].iloc[0]
    name = shlex.quote(str(texts.name))
    formats: set[str | None] = {"ISO8601"}
    if not example[:4].isdigit():
        with warnings.catch_warnings(action="ignore"):  # that the order is not the one suggested
            formats = {guess_datetime_format(example, dayfirst=each) for each in (True, False)}
    recurs = cells.nunique() <= min(len(cells) / 2, _MAX_DATE_CATEGORIES)
    if recurs and kind != "date" and not layout.date_format:
        forms = " or ".join(map(shlex.quote, sorted(filter(None, formats)))) or "%d/%m/%Y"
        notes.append(
            f"Warning: column {texts.name!r} holds dates that recur, which are read as "
            f"{cells.nunique():,} categories. To read them as days, give their form, as in "
            f"--date-format {forms}; --categorical {name} confirms the categories."
        )
        return texts, "category"
    if layout.date_format:
        formats.add(layout.date_format)
    readings = [_days(texts, each) for each in sorted(filter(None, formats))]
    complete = [days for days in readings if days.count() == len(cells)]
    if complete and complete[0].equals(complete[-1]):
        return complete[0], "date"
    if complete or not readings:
        problem = f"the order of day, month and year is not clear in {example!r}"
    else:
        row = max(readings, key=pd.Series.count)[cells.index].isna().idxmax()
        problem = f"{place_of(row)} has {cells[row]!r}"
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
        has_unit = spellings.str.fullmatch(_NUMBER_WITH_UNIT).astype(bool)
        if not spellings[has_unit].str.fullmatch(_CODE).all():
            is_dressed |= has_unit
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


def _doubt_categories(cells: pd.Series, layout: Layout, is_target: bool) -> list[str]:
    """Warn of a column of text in which most cells, or most values, look like numbers."""
    counts = cells.value_counts(sort=False)
    spellings = counts.index.to_series()
    is_plain = _parse_numbers(spellings, layout).notna()
    is_alike = is_plain | spellings.str.fullmatch(_LIKE_A_NUMBER).astype(bool)
    if not is_plain.any():  # bounds alone, such as <=50K and >50K, name bands
        is_alike &= ~spellings.str.match("[<>≤≥]").astype(bool)
    if is_plain.all() or (counts[is_alike].sum() <= len(cells) / 2 and is_alike.mean() <= 0.5):
        return []
    name, others = shlex.quote(str(cells.name)), spellings[~is_plain]
    if is_plain.any() and not is_alike[~is_plain].all():
        others = spellings[~is_alike]
        advice = (
            f"If that marks a gap, add --missing={shlex.quote(others.iloc[0])} or --numeric {name}"
        )
    else:
        advice = "If they are numbers, write them as plain digits, without units or signs"
    return [
        f"Warning: column {cells.name!r} looks like numbers, but is read as "
        f"{'labels' if is_target else 'categories'}, as it has {others.iloc[0]!r}. {advice}; "
        f"--categorical {name} confirms the text."
    ]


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
        skip = layout.skip or 0
        return (
            f"If that row is the header, below a title, add --skip {skip + 1}; if it is a second "
            f"header, --skip {skip + 2} --no-header. {advice}"
        )
    return advice
