"""Find stray quotes, which either swallow rows or make DuckDB take all quotes for text."""

import re
from collections.abc import Iterator, Sequence

import pandas as pd

_QUOTED = re.compile(r'"[^"]*"')
# Fewer lines of a real cell, such as an address, can look like rows by chance.
_CERTAIN_LINES = 5


def split_fields(line: str, separator: str) -> list[str]:
    """Return a line's fields. Those that are properly quoted come back empty."""
    return _QUOTED.sub("", line).split(separator)


def opens_cell(line: str, separators: Sequence[str]) -> bool:
    """Say whether a field starts with a quote that the line does not close."""
    if line.count('"') % 2 == 0:
        return False
    between = "|".join(map(re.escape, separators))
    return bool(re.search(rf'(?:^|{between}) *"(?:[^"]|"")*$', line))


def join_cells(lines: dict[int, str], separators: Sequence[str]) -> dict[int, str]:
    """Join each of the numbered lines that continues a quoted cell to the one that opened it."""
    parts: dict[int, list[str]] = {}
    is_open, first = False, 0
    for number, line in lines.items():
        first = first if is_open else number
        parts.setdefault(first, []).append(line)
        is_open = line.count('"') % 2 == 0 if is_open else opens_cell(line, separators)
    return {number: "".join(each) for number, each in parts.items()}


def swallowed_rows(
    lines: Sequence[str], cells: pd.DataFrame, separator: str, has_header: bool
) -> Iterator[tuple[slice, bool]]:
    """Yield each run of lines that was read as one row, though they have the fields of several.

    With it comes whether they are surely rows: many, with values like the table's in every column.
    """
    texts = cells.select_dtypes(exclude="number")
    n_breaks = pd.Series(0, cells.index)
    for _, column in texts.items():
        n_breaks += column.astype("string").str.count("\n").fillna(0).astype(int)
    sizes = [1 + "".join(cells.columns).count("\n")] * has_header + list(n_breaks + 1)
    # None for a column of numbers.
    recurring = [
        set(column[column.duplicated()].dropna()) if name in texts else None
        for name, column in cells.items()
    ]
    start = 0
    for size in sizes:
        run, start = slice(start, start + size), start + size
        if size == 1:
            continue
        rows = [split_fields(line, separator) for line in lines[run]]
        whole = [row for row in rows if len(row) == cells.shape[1]]
        if 2 * len(whole) > size:
            columns = zip(zip(*whole, strict=True), recurring, strict=True)
            usual = [_are_usual(fields, known) for fields, known in columns if known != set()]
            if any(usual) or len(whole) == size:
                yield run, any(usual) and all(usual) and len(whole) >= _CERTAIN_LINES


def _are_usual(fields: Sequence[str], recurring: set[str] | None) -> bool:
    """A real cell of several lines leaves each column's own value on only one of them."""
    values = [each.strip('" \n') for each in fields]
    if recurring is None:
        n_usual = sum(bool(re.fullmatch(r"[-+]?[0-9.,]*[0-9]", each)) for each in values)
    else:
        n_usual = sum(each in recurring for each in values)
    return 2 * n_usual > len(values)
