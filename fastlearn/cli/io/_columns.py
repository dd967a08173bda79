"""Give each column its kind: number, date, time or category.

Every reading of a column is tried. If those that fit all its cells agree, that is its value. If they
differ, the file's other columns decide. Where they cannot, an error shows both and names the flag.
"""

import functools
import re
import shlex
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fastlearn.cli._options import Layout
from fastlearn.cli.io import _notations as notations
from fastlearn.cli.io._notations import FEW_VALUES, as_floats, kind_of
from fastlearn.cli.io._roles import IDENTIFIER_NAME, words_of
from fastlearn.cli.io._table import UNCALCULATED, Table
from fastlearn_kernels.arrays import Floats

# Cells that are not read may be codes such as A11, K or 4th, amounts such as <5 kg, or fractions.
_CODE = r"^[\pL#].*\d|^\p{Lu}$|^\d+\pL+\d*$|^\d+-\w"
_STRAYS = (_CODE, r"^\D{0,4}\d[\d.,' ]*\D{0,5}$", r"^-?\d+[.,]\d+$")
# Unicode's compatibility form would make 102 of 10².
_RAISED_DIGITS = re.compile("[0-9][⁰¹²³⁴-⁾₀-₎¼-¾⅐-⅞]")
_CATEGORIES = ("category", "declared")
_STORED_NUMBER = re.compile("u?int|float|double|halffloat|decimal")


class Column(NamedTuple):
    """A column of the training file, followed by that of any test file."""

    name: str
    tables: Sequence[Table]

    def cells(self, layout: Layout, *, as_text: bool = False) -> pa.Array:
        """Return numbers if all the files store numbers, and otherwise text with null for gaps."""
        parts = [table.columns[self.name] for table in self.tables]
        if as_text or not all(_STORED_NUMBER.match(str(part.type)) for part in parts):
            parts = [_text(table, self.name, layout) for table in self.tables]
        elif len({part.type for part in parts}) > 1:
            parts = [part.cast(pa.float64(), safe=False) for part in parts]
        return pa.concat_arrays(parts) if parts[1:] else parts[0]

    def error(self, problem: str, row: Any, advice: str) -> ValueError:
        """The advice may hold COL, for the column's name."""
        table, place = self.tables[0], f"data row {row + 1} of {self.tables[0].name}"
        if row >= table.n_rows:
            place = f"data row {row + 1 - table.n_rows} of the test file {self.tables[1].name}"
        advice = advice.replace(" COL", f" {shlex.quote(self.name)}")
        return ValueError(f"Column {self.name!r} {problem} in {place}. {advice}")


def read_columns(
    tables: Sequence[Table], asked: dict[str, str], layout: Layout
) -> tuple[dict[str, Any], dict[str, str]]:
    """Return each column as float64 or `pd.Categorical`, and its notation, "" for categories.

    A column may be asked to be a "number", a "category" ("declared", if its file asks), or "any" kind.
    A "label" is a number where it can be, but is never a date and is never refused.
    """
    found = {name: _readings(Column(name, tables), kind, layout) for name, kind in asked.items()}
    proven = {next(iter(readings)) for readings in found.values() if len(readings) == 1}
    marks = notations.read_numbers(_marks(*layout.missing), layout)
    values: dict[str, Any] = {}
    chosen = dict.fromkeys(asked, "")
    for name in asked:
        column = Column(name, tables)
        if not (readings := found.pop(name)):
            cells = column.cells(layout._replace(decimal=layout.decimal or "."), as_text=True)
            texts = cells.unique().drop_null().sort()
            codes = pc.index_in(cells, texts).fill_null(-1).to_numpy()
            categories = pd.Index(texts.to_pylist(), dtype="string")
            values[name] = pd.Categorical.from_codes(codes, categories)
            continue
        chosen[name] = notation = _choose(column, readings, proven, layout)
        # --missing=-999 means the number, however it is written.
        numbers = readings[notation]
        numbers[np.isin(numbers, marks.get(notation, []))] = np.nan
        if (is_infinite := np.isinf(numbers)).any():
            advice = f"Add --missing={numbers[is_infinite][0]} if that marks a gap, or --drop COL."
            raise column.error("is infinite", is_infinite.argmax(), advice)
        values[name] = numbers
    return values, chosen


def _text(table: Table, name: str, layout: Layout) -> pa.Array:
    cells = table.columns[name]
    if pa.types.is_floating(cells.type):
        cells = _mapped(cells, lambda each: "" if each != each else notations.spelled(each, layout))
    elif pa.types.is_timestamp(cells.type):
        cells = cells.cast(pa.timestamp(cells.type.unit))  # in UTC
    cells = cells.cast(pa.large_string())
    if table.has_own_gaps or pc.string_is_ascii(cells).false_count:
        cells = _mapped(cells, _normalised)
    marks = ["", *layout.missing] if table.has_own_gaps else layout.marks
    is_gap = pc.is_in(cells, _marks(*marks))
    return pc.if_else(is_gap, None, cells) if is_gap.true_count else cells


@functools.cache
def _marks(*texts: str) -> pa.Array:
    return pa.array(map(_normalised, texts), pa.large_string())


def _normalised(text: str) -> str:
    return (text if _RAISED_DIGITS.search(text) else unicodedata.normalize("NFKC", text)).strip()


def _mapped(cells: pa.Array, change: Callable[[Any], str]) -> pa.Array:
    coded = cells.dictionary_encode()
    changed = pa.array(map(change, coded.dictionary.to_pylist()), pa.large_string())
    return changed.take(coded.indices)


def _readings(column: Column, asked: str, layout: Layout) -> dict[str, Floats]:
    """Return the readings that fit every cell, or the most cells if numbers are asked for."""
    cells = column.cells(layout)
    if cells.type != pa.large_string():
        return {} if asked in _CATEGORIES else dict.fromkeys(".,", as_floats(cells))
    if (is_formula := pc.starts_with(cells, UNCALCULATED)).true_count:
        advice = "Open the workbook in a spreadsheet and save it, or add --drop COL."
        row = pc.index(is_formula, True).as_py()
        raise column.error("has a formula with no stored value", row, advice)
    if asked in _CATEGORIES:
        return {}
    if not layout.date_format and (plain := notations.read_plain(cells, layout)):
        return plain
    coded = cells.dictionary_encode()
    texts, codes = coded.dictionary, coded.indices.fill_null(-1).to_numpy()
    tried = notations.read_numbers(texts, layout)
    are_numbers = any(not np.isnan(values).any() for values in tried.values())
    if asked != "label" and len(texts) and (layout.date_format or not are_numbers):
        dates = notations.read_dates(texts, layout)
        # Plain digits, such as 20240131, are dates only in the format that is given.
        is_given = layout.date_format in dates and len(texts[0].as_py()) >= 6
        tried = dates if is_given else tried if are_numbers else tried | dates
    n_unread = {notation: np.isnan(values).sum() for notation, values in tried.items()}
    fitting = [notation for notation, n in n_unread.items() if n == min(n_unread.values())]
    if not n_unread[fitting[0]] or asked == "number":
        return {notation: np.append(tried[notation], np.nan)[codes] for notation in fitting}
    if asked == "any" and not IDENTIFIER_NAME.search(words_of(column.name)):
        _refuse_strays(column, coded, np.isnan(tried[fitting[0]]), kind_of(fitting[0]))
    return {}


def _refuse_strays(column: Column, coded: pa.DictionaryArray, is_stray: Any, kind: str) -> None:
    """Raise for numbers or dates that a few other cells would turn into categories."""
    texts, counts = coded.dictionary, np.bincount(coded.indices.drop_null())
    n_codes, n_amounts, n_fractions = (
        pc.match_substring_regex(texts.filter(is_stray), each).true_count for each in _STRAYS
    )
    n_read, n_most = (~is_stray).sum(), 0.8 * len(texts)
    has_many = n_read > max(FEW_VALUES, n_most) or n_read + n_amounts > max(3 * FEW_VALUES, n_most)
    is_mostly_read = counts[~is_stray].sum() > counts.sum() / 2
    are_codes = kind == "number" and n_codes > max(2, is_stray.sum() / 2)  # some are all digits
    are_grades = len(texts) <= FEW_VALUES and (counts[is_stray] > 1).all()  # 2, 3, 4 and 5more
    is_other_notation = n_fractions == is_stray.sum()
    if not is_other_notation and (are_codes or are_grades or not (has_many or is_mostly_read)):
        return
    cell, row = texts[is_stray.argmax()].as_py(), pc.index(coded.indices, is_stray.argmax()).as_py()
    advice = (
        f"If that marks a gap, add --missing={shlex.quote(cell)}; --numeric COL makes a gap of every "
        f"such cell. Otherwise, write all the {kind}s alike, or add --categorical COL or --drop COL."
    )
    if is_other_notation:
        advice = "Write all the numbers alike, with one decimal mark, or check --decimal."
    elif row == 0 and counts[0] == 1:
        advice = f"If that row holds names, add --header or --skip. {advice}"
    raise column.error(f"is mostly {kind}s, but has {cell!r}", row, advice)


def _choose(column: Column, readings: dict[str, Floats], proven: set[str], layout: Layout) -> str:
    """Return a column's notation. `proven` has those that are the only fit for some column."""
    (first, values), *others = readings.items()
    rivals = [each for each, other in others if not np.array_equal(values, other, equal_nan=True)]
    if len(likely := proven & {first, *rivals} or {first, *rivals}) == 1:
        return likely.pop()
    cells, separator = column.cells(layout), column.tables[0].separator
    # Those who write decimal commas part their columns with semicolons, or perhaps with tabs.
    if first == "." and separator != ";":
        has_point = pc.match_substring(cells, ".")
        if separator == "," or has_point.true_count > (separator == "\t") * has_point.false_count:
            return first
    row = int((np.nan_to_num(values) != np.nan_to_num(readings[rivals[0]])).argmax())
    both = " or ".join(_shown(readings[each][row], each) for each in (first, rivals[0]))
    raise column.error(f"has two readings of {cells[row].as_py()!r}", row, f"It is {both}.")


def _shown(value: float, notation: str) -> str:
    if kind_of(notation) == "number":
        return f"{value:.15g} (--decimal {notation})"
    is_day = kind_of(notation) == "date" and not np.isnan(value)
    meaning = np.datetime64(int(value // 1), "D") if is_day else f"{value:g} seconds"
    return f"{meaning} (--date-format {shlex.quote(notation)})"
