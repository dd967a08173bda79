"""Find the table in a grid: its header, its row names, and the lines around it that are not data."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlearn.cli._options import MISSING, Layout
from fastlearn.cli.io._table import ROW_NAMES, UNCALCULATED, Grid, Table, listed

_MAX_TITLES = 30
# The header is judged by this many rows and columns.
_SAMPLE = 200
_VALUE = re.compile(
    r"[-+−(]?[$€£¥]? ?[-−]?(\d+|\d{1,3}([\s,.'\u2019]\d{2,3})+|(?=[.,]\d))([.,]\d*)?([eE][-+]?\d+)?"
    r"\s?[%$€£)]?|(\d+[-/.]\d+[-/.]\d+|\d\d?[- ]\w{3,9}[- ]\d+|\d+:\d\d)([T :][\d:.+Z-]+)?( ?[AP]M)?"
)
_TOTAL = re.compile(
    r"(?i)((grand |sub)?total[se]?( [\d(].*)?|totaal|sum|summe|gesamt|overall|mean|average|avg|median):?"
    rf"|{UNCALCULATED}=sum\(.*"
)
# These may be data too, so they count only below a total.
_STATISTIC = re.compile(r"(?i)(sd|st(d|andard)?\.? ?(dev\w*)?|(min|max)(imum)?|count|n)[.:]?")


def is_value(cell: str) -> bool:
    """Say whether a cell looks like a number, a date or a time, in whatever notation."""
    return bool(_VALUE.fullmatch(cell))


def find_table(grid: Grid, layout: Layout) -> Table:
    notes: list[str] = []

    def without(rows: Any, what: str) -> Grid:
        if len(rows):
            notes.append(f"Lines of {grid.name} left out as {what}: {listed(grid.lines[rows], 5)}.")
        return grid.select(np.delete(np.arange(len(grid.lines)), rows))

    grid = grid.select(grid.filled_widths() > 0)
    if len(grid.lines) < 2:
        raise ValueError(f"{grid.name} holds no data{' after --skip' if layout.skip else ''}.")
    is_marked = np.asarray(pc.starts_with(grid.column(0), "#"))
    width = grid.select(~is_marked if (~is_marked).sum() > 1 else slice(None)).usual_width()
    if width < 2:
        advice = "Name its separator with --separator, or its format with --format."
        raise ValueError(f"{grid.name} reads as only one column. {advice}")
    grid = without(np.flatnonzero(is_marked & (grid.widths != width)), "comments")
    n_titles, n_headers = _count_top_rows(grid, width, layout)
    grid = without(range(n_titles), "titles")
    grid = without(range(1, n_headers), "a second header")
    if n_headers:
        alike = np.flatnonzero(pc.equal(grid.column(1), [*grid.row(0), ""][1]))[1:]
        grid = without([at for at in alike if grid.row(at) == grid.row(0)], "repeats of the header")
    else:
        notes.append(f"{grid.name} has no header (--header reads its first row as names).")
    grid = without(_footers(grid, width), "totals or footnotes")
    return _table(grid, bool(n_headers), notes)


def _count_top_rows(grid: Grid, width: int, layout: Layout) -> tuple[int, int]:
    """Return the number of title rows, and of the header rows below them."""
    top = grid.select(slice(_SAMPLE))
    columns = [top.column(at).to_pylist() for at in range(min(width, _SAMPLE))]
    columns = [each for each in columns if any(each[len(each) // 2 :])] or columns
    rows = list(zip(*columns, strict=True))
    numeric = [each for each in columns if _holds_values(each[len(each) // 2 :])]
    # Down to the first row of data, count the names that each row has above columns of values.
    n_names: dict[int, float] = {}
    for at, row in enumerate(rows[:_MAX_TITLES]):
        is_sparse = sum(map(bool, row)) <= len(row) / 2 and not row[-1]
        if (n_names or not is_sparse) and top.widths[at] >= width - 1:
            cells = [each[at] for each in numeric if each[at] not in MISSING]
            n_values, is_short = sum(map(is_value, cells)), top.widths[at] < width
            n_names[at] = (len(cells) - n_values) * (0.9 if is_short or row[0][:1] == "#" else 1)
            if not is_short and (n_values > len(cells) / 2 or not numeric):
                break
    start = 0 if layout.skip is not None else max(n_names, key=n_names.__getitem__, default=0)
    # R writes no name above its row names.
    is_like_r = top.widths[start] < len(columns) and not any(map(is_value, rows[start]))
    if layout.header is not False and (is_like_r or _is_header(rows[start:])):
        return start, 1 + (n_names.get(start + 1, 0) >= 2 and _is_header(rows[start + 1 :]))
    # With no header below it, only a line that is one piece of text is surely a title.
    start = next((at for at in range(start) if any(rows[at][1:]) or is_value(rows[at][0])), start)
    return start, int(_is_header(rows[start:]) if layout.header is None else layout.header)


def _holds_values(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell not in MISSING]
    return sum(map(is_value, filled)) > len(filled) / 2


def _is_header(rows: Sequence[Sequence[str]]) -> bool:
    """Let each column vote on whether its first cell is unlike the others."""
    votes, numbers = int(not rows[0][0] and all(row[0] for row in rows[1:])), []  # as in pandas
    for top, *rest in zip(rows[0], *(row for row in rows if row != rows[0]), strict=True):
        if is_value(top) and _holds_values(rest):
            numbers.append([float(c) for c in (top, *rest) if re.fullmatch(r"-?\d+(\.\d+)?", c)])
        elif top not in MISSING:
            is_categorical = len(set(rest)) <= len(rest) / 4
            votes += -2 if top in rest else 2 if _holds_values(rest) else is_categorical
    if not numbers or (all(numbers) and _are_names([np.array(each) for each in numbers], votes)):
        return votes >= 0
    return votes >= max(2, len(numbers))


def _are_names(columns: Sequence[Any], votes: int) -> bool:
    """Column numbers, years and wavelengths run in order, and are unlike the values below them."""
    first, steps = columns[0][0], np.diff([each[0] for each in columns])
    if not len(steps) or not ((steps > 0).all() or (steps < 0).all()):
        return False
    is_count = votes > 0 or 1900 <= first <= 2100 or len(steps) > (1 if first == 0 else 8)
    n_unlike = sum(
        abs(top - np.mean(rest)) > 2 * np.ptp(rest) or (top % 1 == 0 and np.mod(rest, 1).all())
        for top, *rest in columns
        if len(rest) >= 10
    )
    return bool((is_count and (steps == 1).all()) or n_unlike > len(columns) / 2 or votes > 2)


def _footers(grid: Grid, width: int) -> list[int]:
    """Return the last rows, if they are notes or say that they are totals, and any subtotals."""
    end = n_rows = len(grid.lines)
    subtotals: list[int] = []
    for at in range(n_rows - 1, max(n_rows - _MAX_TITLES, n_rows // 2), -1):
        row = grid.row(at)
        is_note = not any(row[1:]) or (len(row) < width and ": " in row[0])
        named = ((grid.column(k), cell) for k, cell in enumerate(row) if _TOTAL.fullmatch(cell))
        if labels := [each for each, cell in named if pc.equal(each, cell).true_count == 1]:
            is_part = pc.match_substring_regex(labels[0][1:at], r"(?i). total$|^sub-?total")
            end, subtotals = at, list(1 + np.flatnonzero(is_part))
        elif is_note and not is_value(row[0]):
            end = at if re.search(r"\s|^\W+$", row[0]) else end  # one word may be a cut-off row
        elif not any(map(_STATISTIC.fullmatch, row)):
            break
    return [*(at for at in subtotals if at < end), *range(end, n_rows)]


def _table(grid: Grid, has_header: bool, notes: list[str]) -> Table:
    """Name the columns, and refuse rows that do not fit them."""
    header, body = grid.row(0) if has_header else [], grid.select(slice(has_header, None))
    if not len(body.lines):
        raise ValueError(f"{grid.name} holds no data.")
    # Empty cells at the end of a line do not count, if no other line fills them.
    width, filled = body.usual_width(), grid.filled_widths()
    needed = filled[grid.widths == width].max()
    is_odd = (grid.widths < needed) | (filled > width)
    if header and len(header) == needed - 1 and _are_row_names(body.column(0)):
        header, is_odd[0] = [ROW_NAMES, *header], False
    if is_odd.any():
        line, n_fields = grid.lines[is_odd][0], grid.widths[is_odd][0]
        raise ValueError(
            f"Every row needs the same number of fields, but line {line} of {grid.name} has {n_fields}, "
            f"and most have {width}. Mend it, or check --separator, --quote and --skip."
        )
    columns: dict[str, pa.Array] = {}
    index, taken = [], set()
    for at in range(max(needed, filled[0])):
        cells, given = body.column(at), header[at] if at < len(header) else ""
        n_filled = len(cells) if given else pc.is_in(cells, pa.array(MISSING)).false_count
        if header and not any(header[at:]) and 0 < n_filled < len(cells) / 2:
            notes.append(f"Column {at + 1} of {grid.name} holds only side notes, and is left out.")
        elif n_filled:
            name = stem = given or f"column{at:0{len(str(width - 1))}}"
            n_repeats = 0
            while name.casefold() in taken:
                name = f"{stem}_{(n_repeats := n_repeats + 1)}"
            is_unnamed = given.startswith(("Unnamed: 0", ROW_NAMES)) or not (given or columns)
            if header and is_unnamed and needed > 2 and _are_row_names(cells):
                index.append(name)
            taken.add(name.casefold())
            columns[name] = cells
    return Table(grid.name, columns, notes, has_header, index)


def _are_row_names(cells: pa.Array) -> bool:
    """Row names are not fractions. They repeat only where tables were joined end to end."""
    is_fraction = pc.match_substring_regex(cells, r"^-?\d*[.,]\d*[1-9]0*$")
    return len(cells.unique()) > len(cells) / 3 and not is_fraction.true_count
