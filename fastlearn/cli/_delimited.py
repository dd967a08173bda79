"""Read lines of separated fields with DuckDB, and check that its reading lost nothing."""

import glob
import itertools
import re
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import pandas as pd

from fastlearn.cli._comments import find_comments, is_marked
from fastlearn.cli._options import Layout
from fastlearn.cli._quotes import join_cells, opens_cell, split_fields, swallowed_rows
from fastlearn.cli._table import Table

_MAX_TITLE_LINES = 10
_EMPTY_LINE = re.compile(r"[\s,;|\x1a]*")
_ALIGNED_FIELD = re.compile(r'"[^"]*"|\S+')
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": "\t", " ": "\t"}


class _Dialect(NamedTuple):
    separator: str
    quote: str
    n_skipped: int
    has_header: bool


class _Copy(NamedTuple):
    """A file's filled lines, in UTF-8 and with one kind of line end, which is what DuckDB takes."""

    name: str
    path: Path
    numbers: list[int]  # of each line in the original
    n_comments: int

    def head(self, n_lines: int | None = None) -> list[str]:
        with self.path.open(encoding="utf-8") as lines:
            return list(itertools.islice(lines, n_lines))


def read_delimited(name: str, lines: Iterable[str], layout: Layout) -> Table:
    with tempfile.TemporaryDirectory(prefix="fastlearn-") as folder:
        copy = _write_copy(name, lines, Path(folder, "table.csv"), layout)
        cells, dialect = _read(copy, layout)
        is_guessed = layout.header is None
        if is_guessed and _has_misjudged_header(copy, cells, dialect):
            layout = layout._replace(header=not dialect.has_header)
            cells, dialect = _read(copy, layout)
        unnamed = _unnamed(copy, cells, dialect)
        _check_separator(copy, cells, dialect, layout)
        _check_top(copy, cells, dialect)
        if is_guessed and dialect.has_header:
            _check_padded_title(copy, cells, dialect, unnamed)
        notes = _account_for_lines(copy, cells, dialect, layout)
        notes += _check_quotes(copy, cells, dialect, layout)
        content = copy.path.read_bytes()  # the source may be a pipe, which reads only once

    def read_as_written(names: list[str]) -> pd.DataFrame:
        with tempfile.TemporaryDirectory(prefix="fastlearn-") as folder:
            again = copy._replace(path=Path(folder, "table.csv"))
            again.path.write_bytes(content)
            return _read(again, layout, as_written=names)[0]

    return Table(
        name,
        cells,
        tuple(notes),
        has_header=dialect.has_header,
        is_header_guessed=is_guessed,
        unnamed=unnamed,
        read_as_written=read_as_written,
    )


def _write_copy(name: str, lines: Iterable[str], path: Path, layout: Layout) -> _Copy:
    numbers, kept, n_comments = [], [], 0
    is_aligned = layout.separator in ("space", " ")
    for number, line in itertools.islice(enumerate(lines, 1), layout.skip, None):
        if is_aligned and line.split()[:1] == ["#"]:  # its words would pass for fields
            n_comments += 1
        elif not _EMPTY_LINE.fullmatch(line):
            numbers.append(number)
            kept.append("\t".join(_ALIGNED_FIELD.findall(line)) + "\n" if is_aligned else line)
    if any(map(is_marked, kept)):
        comments = find_comments(kept, _separators(layout))
        n_comments += len(comments)
        is_kept = [at not in comments for at in range(len(kept))]
        numbers = list(itertools.compress(numbers, is_kept))
        kept = list(itertools.compress(kept, is_kept))
    if len(numbers) < 2:
        raise ValueError(f"{name} holds no data{' after --skip' if layout.skip else ''}.")
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(kept)
    return _Copy(name, path, numbers, n_comments)


def _separators(layout: Layout) -> list[str]:
    """Return the separator that was asked for, or else those that are recognised."""
    return [given] if (given := _given_separator(layout)) else list(",;\t|")


def _given_separator(layout: Layout) -> str | None:
    return _SEPARATORS.get(layout.separator or "", layout.separator)


def _read(
    copy: _Copy, layout: Layout, *, as_written: Sequence[str] = ()
) -> tuple[pd.DataFrame, _Dialect]:
    """Read every column, or only those that are wanted `as_written`, as text."""
    options: dict[str, Any] = {
        "delim": _given_separator(layout),
        "quote": layout.quote,
        "header": layout.header,
        "skip": None if layout.skip is None else 0,
        "decimal_separator": layout.decimal,
        "nullstr": layout.marks,
        "comment": "",  # DuckDB would cut each line at its first #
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
                f"SELECT Delimiter, Quote, SkipRows, HasHeader FROM sniff_csv({arguments})",
                given,
            ).fetchall()[0]
            query = f"FROM read_csv({arguments})"
            if as_written:
                names = ", ".join('"' + name.replace('"', '""') + '"' for name in as_written)
                query = f"SELECT {names} FROM read_csv({arguments}, all_varchar = true)"
            return connection.execute(query, given).df(), _Dialect(*dialect)
    except duckdb.Error as error:
        raise ValueError(_explain_raggedness(copy, layout)) from error


def _unnamed(copy: _Copy, cells: pd.DataFrame, dialect: _Dialect) -> tuple[str, ...]:
    """DuckDB calls a column without a name column0 or the like, and so may a real header."""
    header = copy.head(dialect.n_skipped + 1)[-1] if dialect.has_header else ""
    written = set(re.findall(r"\w+", header))
    return tuple(name for name in cells if re.fullmatch(r"column\d+", name) and name not in written)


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


def _check_top(copy: _Copy, cells: pd.DataFrame, dialect: _Dialect) -> None:
    """DuckDB skips all that comes before the widest rows."""
    n_skipped, first = dialect.n_skipped, copy.numbers[dialect.n_skipped]
    skipped = copy.head(n_skipped)
    may_be_data = not dialect.has_header and dialect.separator in "".join(skipped)
    if may_be_data and n_skipped == 1 and skipped[0].count(dialect.separator) == cells.shape[1] - 2:
        raise ValueError(
            f"Line {copy.numbers[0]} of {copy.name} has one field fewer than the rest. If it is a "
            f"header above row names, as R writes it, add --skip {first - 1} --no-header --drop 1. "
            "Otherwise, every row needs the same number of fields."
        )
    if n_skipped > _MAX_TITLE_LINES or may_be_data:
        raise ValueError(
            f"Line {first} of {copy.name} has {cells.shape[1]} fields, and those before it have "
            f"fewer. Every row needs the same number. If they are titles, add --skip {first - 1}."
        )


def _check_padded_title(
    copy: _Copy, cells: pd.DataFrame, dialect: _Dialect, unnamed: tuple[str, ...]
) -> None:
    """DuckDB takes a title that is as wide as the table for its header."""
    is_blank = cells.columns.isin(unnamed)[cells.notna().any()]
    if len(is_blank) and is_blank[-1] and is_blank.mean() >= 0.5:
        is_full = cells.notna().sum(axis="columns") >= len(is_blank) - 1
        numbers = copy.numbers[dialect.n_skipped :]
        below = numbers[min(1 + int(is_full.argmax()), len(numbers) - 1)]
        if len(is_blank) > 2 or cells.dtypes.iloc[-1].kind != "f":
            raise ValueError(
                f"Line {numbers[0]} of {copy.name} names few of the columns, like a title. Add "
                f"--skip {below - 1} to start below it, or --header if it is the header."
            )


def _account_for_lines(
    copy: _Copy, cells: pd.DataFrame, dialect: _Dialect, layout: Layout
) -> list[str]:
    """Return a note on each kind of line that did not become a row."""
    notes = []
    if dialect.n_skipped:
        notes.append(f"Title lines of {copy.name} are skipped: {dialect.n_skipped}.")
    n_others = _count_continuations(copy, cells, dialect)
    if copy.n_comments:
        notes.append(f"Lines of {copy.name} that start with # are comments: {copy.n_comments:,}.")
    if n_others > 0 and dialect.quote == "'" and layout.quote is None:
        raise ValueError(
            f"Apostrophes in {copy.name} seem to quote a cell of several lines. If they are "
            "text, add --quote '\"', and otherwise --quote \"'\"."
        )
    if n_others > 0:
        notes.append(f"Lines of {copy.name} that continue a quoted cell: {n_others:,}.")
    return notes


def _count_continuations(copy: _Copy, cells: pd.DataFrame, dialect: _Dialect) -> int:
    return len(copy.numbers) - dialect.n_skipped - dialect.has_header - len(cells)


def _check_quotes(copy: _Copy, cells: pd.DataFrame, dialect: _Dialect, layout: Layout) -> list[str]:
    """Refuse a stray quote that swallows rows, and return a warning of any other."""
    if dialect.quote != '"':
        line = _find_open_quote(copy, [dialect.separator], dialect.n_skipped)
        if line is None or layout.quote is not None:
            return []
        return [
            f"Warning: line {line} of {copy.name} opens a quote that it does not close, so all of "
            "the file's quotes are read as text. Mend it; --quote '' confirms the text."
        ]
    if _count_continuations(copy, cells, dialect) <= 0:
        return []
    lines, numbers = copy.head()[dialect.n_skipped :], copy.numbers[dialect.n_skipped :]
    runs = list(swallowed_rows(lines, cells, dialect.separator, dialect.has_header))
    if not runs:
        return []
    run, is_certain = max(runs, key=lambda each: each[1])
    doubt = (
        f"quote on line {numbers[run][0]} of {copy.name} closes only on line {numbers[run][-1]}, so "
        "lines that look like rows become one cell. Mend it, or add --quote '' if quotes are text"
    )
    if is_certain and layout.quote is None:
        raise ValueError(f"A {doubt}. If it is one cell, add --quote '\"'.")
    return [f"Warning: a {doubt}."]


def _find_open_quote(copy: _Copy, separators: list[str], n_skipped: int = 0) -> int | None:
    """Return the number of the first line that leaves a quoted cell open."""
    with copy.path.open(encoding="utf-8") as lines:
        numbered = itertools.islice(zip(copy.numbers, lines, strict=True), n_skipped, None)
        return next(
            (at for at, line in numbered if '"' in line and opens_cell(line, separators)), None
        )


def _count_fields(lines: dict[int, str], separators: list[str]) -> pd.Series:
    """Count by the separator that the most lines have."""
    counts = (
        pd.Series({number: len(split_fields(line, each)) for number, line in lines.items()})
        for each in separators
    )
    return max(counts, key=lambda each: (each > 1).sum())


def _explain_raggedness(copy: _Copy, layout: Layout) -> str:
    """DuckDB reads ragged rows as one column, or fails without saying where."""
    lines, separators = dict(zip(copy.numbers, copy.head(), strict=True)), _separators(layout)
    widths = _count_fields(lines, separators)
    if widths.nunique() > 1 and layout.quote in (None, '"'):
        widths = _count_fields(join_cells(lines, separators), separators)
    usual = widths.mode().max()
    if usual == 1:
        return (
            f"{copy.name} reads as only one column. Name its separator with --separator (space, "
            "for aligned columns), or its format with --format."
        )
    if (widths == usual).all():
        line = _find_open_quote(copy, separators)
        where = "" if line is None else f", as on line {line}"
        return (
            f"Cannot part {copy.name} into columns. Look for a quote that is not closed{where}, or "
            "add --quote '' if quotes are plain text."
        )
    is_in_table = (widths == usual).cummax()
    odd = widths[(widths != usual) & is_in_table]
    line = odd.index[0] if len(odd) else widths.index[0]
    advice = "Mend or remove it" if len(odd) else f"Add --skip {is_in_table.idxmax() - 1}"
    return (
        f"Every row needs the same number of fields, but line {line} of {copy.name} has "
        f"{widths[line]}, and most have {usual}. {advice}, or check --separator and --quote."
    )
