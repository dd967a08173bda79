"""Read lines of separated fields with DuckDB, and check that its reading lost nothing."""

import glob
import itertools
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import pandas as pd

from fastlearn.cli._options import MISSING, Layout
from fastlearn.cli._table import Table, is_unnamed

_MAX_TITLE_LINES = 10
_EMPTY_LINE = re.compile(r"[\s,;|\x1a]*")
_ALIGNED_FIELD = re.compile(r'"[^"]*"|\S+')
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": "\t", " ": "\t"}


class _Dialect(NamedTuple):
    separator: str
    quote: str
    comment: str
    n_skipped: int
    has_header: bool


class _Copy(NamedTuple):
    """A file's filled lines, in UTF-8 and with one kind of line end, which is what DuckDB takes."""

    name: str
    path: Path
    numbers: list[int]  # of each line in the original

    def head(self, n_lines: int) -> list[str]:
        with self.path.open(encoding="utf-8") as lines:
            return list(itertools.islice(lines, n_lines))


def read_delimited(name: str, lines: Iterable[str], layout: Layout) -> Table:
    with tempfile.TemporaryDirectory(prefix="fastlearn-") as folder:
        copy = _write_copy(name, lines, Path(folder, "table.csv"), layout)
        cells, dialect = _read(copy, layout)
        if layout.header is None and _has_misjudged_header(copy, cells, dialect):
            cells, dialect = _read(copy, layout._replace(header=not dialect.has_header))
        _check_separator(copy, cells, dialect, layout)
        _check_top(copy, cells, dialect, layout)
    return Table(name, cells, _account_for_lines(copy, cells, dialect, layout))


def _write_copy(name: str, lines: Iterable[str], path: Path, layout: Layout) -> _Copy:
    numbers, is_aligned = [], layout.separator in ("space", " ")
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for number, line in itertools.islice(enumerate(lines, 1), layout.skip, None):
            if not _EMPTY_LINE.fullmatch(line):
                numbers.append(number)
                file.write("\t".join(_ALIGNED_FIELD.findall(line)) + "\n" if is_aligned else line)
    if len(numbers) < 2:
        raise ValueError(f"{name} holds no data{' after --skip' if layout.skip else ''}.")
    return _Copy(name, path, numbers)


def _read(copy: _Copy, layout: Layout) -> tuple[pd.DataFrame, _Dialect]:
    options: dict[str, Any] = {
        "delim": _SEPARATORS.get(layout.separator or "", layout.separator),
        "quote": layout.quote,
        "header": layout.header,
        "skip": None if layout.skip is None else 0,
        "decimal_separator": layout.decimal,
        "nullstr": [*MISSING, *layout.missing],
        "sample_size": -1,
        "auto_type_candidates": ["DOUBLE", "VARCHAR"],
    }
    given = {key: value for key, value in options.items() if value is not None}
    arguments = ", ".join(["$path", *(f"{key} = ${key}" for key in given)])
    given["path"] = glob.escape(str(copy.path))
    try:
        with duckdb.connect() as connection:
            connection.execute("SET enable_progress_bar = false")  # it would go to stdout
            dialect = connection.execute(
                "SELECT Delimiter, Quote, Comment, SkipRows, HasHeader "
                f"FROM sniff_csv({arguments})",
                given,
            ).fetchall()[0]
            return connection.execute(f"FROM read_csv({arguments})", given).df(), _Dialect(*dialect)
    except duckdb.Error as error:
        raise ValueError(_explain_raggedness(copy, layout)) from error


def _has_misjudged_header(copy: _Copy, cells: pd.DataFrame, dialect: _Dialect) -> bool:
    """DuckDB takes a first row of text for a header, and one of numbers for data."""
    if dialect.has_header:
        return all(
            column.dtype.kind != "f" and (column.str.strip() == name).any()
            for name, column in cells.items()
        )
    first = [each.strip('" \n') for each in copy.head(1)[0].split(dialect.separator)]
    # pandas numbers unnamed columns, and leaves the index's name empty.
    numbers = first[1:] if first[0] == "" else first
    return len(numbers) > 2 and numbers == [str(at) for at in range(len(numbers))]


def _check_separator(copy: _Copy, cells: pd.DataFrame, dialect: _Dialect, layout: Layout) -> None:
    if cells.shape[1] < 2:
        raise ValueError(_explain_raggedness(copy, layout))
    if layout.separator is None and dialect.separator == ",":
        lines = copy.head(dialect.n_skipped + 100)[dialect.n_skipped :]
        for other, flag in ((";", "';'"), ("\t", "tab")):
            if all(re.search(rf"\d,\d+{other}|{other}-?\d+,\d", line) for line in lines):
                raise ValueError(
                    f"{copy.name} seems to have decimal commas. Add --separator {flag} --decimal , "
                    "or, if commas do part its columns, --separator ,"
                )


def _check_top(copy: _Copy, cells: pd.DataFrame, dialect: _Dialect, layout: Layout) -> None:
    """DuckDB skips all that comes before the widest rows, and takes a padded title for a header."""
    n_skipped, first = dialect.n_skipped, copy.numbers[dialect.n_skipped]
    may_be_data = not dialect.has_header and dialect.separator in "".join(copy.head(n_skipped))
    if n_skipped > _MAX_TITLE_LINES or may_be_data:
        raise ValueError(
            f"Line {first} of {copy.name} has {cells.shape[1]} fields, and those before it have "
            f"fewer. Every row needs the same number. If they are titles, add --skip {first - 1}."
        )
    if layout.header is None and dialect.has_header:
        is_blank = is_unnamed(cells.columns)[cells.notna().any()]
        if len(is_blank) and is_blank[-1] and is_blank.mean() >= 0.5:
            is_full = cells.notna().sum(axis="columns") >= len(is_blank) - 1
            below = copy.numbers[min(n_skipped + 1 + is_full.argmax(), len(copy.numbers) - 1)]
            if len(is_blank) > 2 or cells.dtypes.iloc[-1].kind != "f":
                raise ValueError(
                    f"Line {first} of {copy.name} names few of the columns, like a title. Add "
                    f"--skip {below - 1} to start below it, or --header if it is the header."
                )


def _account_for_lines(
    copy: _Copy, cells: pd.DataFrame, dialect: _Dialect, layout: Layout
) -> tuple[str, ...]:
    """Return a note on each kind of line that did not become a row."""
    notes = []
    if dialect.n_skipped:
        notes.append(f"Title lines of {copy.name} are skipped: {dialect.n_skipped}.")
    n_others = len(copy.numbers) - dialect.n_skipped - dialect.has_header - len(cells)
    if n_others > 0 and dialect.comment == "#":
        notes.append(f"Lines of {copy.name} that start with # are comments: {n_others:,}.")
    elif n_others > 0 and dialect.quote == "'" and layout.quote is None:
        raise ValueError(
            f"Apostrophes in {copy.name} seem to quote a cell of several lines. If they are "
            "text, add --quote '\"', and otherwise --quote \"'\"."
        )
    elif n_others > 0:
        notes.append(f"Lines of {copy.name} that continue a quoted cell: {n_others:,}.")
    return tuple(notes)


def _explain_raggedness(copy: _Copy, layout: Layout) -> str:
    """DuckDB reads ragged rows as one column, or fails without saying where."""
    with copy.path.open(encoding="utf-8") as file:
        lines = pd.Series([re.sub('"[^"]*"', "", line) for line in file], index=copy.numbers)
    given = _SEPARATORS.get(layout.separator or "", layout.separator)
    counts = (lines.str.count(re.escape(each)) + 1 for each in ([given] if given else ",;\t|"))
    widths = max(counts, key=lambda each: (each > 1).sum())
    usual = widths.mode().max()
    if usual == 1:
        return (
            f"{copy.name} reads as only one column. Name its separator with --separator (space, "
            "for aligned columns), or its format with --format."
        )
    if (widths == usual).all():
        return (
            f"Cannot part {copy.name} into columns. Look for a quote that is not closed, or add "
            "--quote '' if quotes are plain text."
        )
    is_in_table = (widths == usual).cummax()
    odd = widths[(widths != usual) & is_in_table]
    line = odd.index[0] if len(odd) else widths.index[0]
    advice = "Mend or remove it" if len(odd) else f"Add --skip {is_in_table.idxmax() - 1}"
    return (
        f"Every row needs the same number of fields, but line {line} of {copy.name} has "
        f"{widths[line]}, and most have {usual}. {advice}, or check --separator and --quote."
    )
