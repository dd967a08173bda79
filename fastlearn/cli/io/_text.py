"""Part lines of text into cells, with the dialect that makes the best table of the first lines."""

import csv
import itertools
import re
import statistics
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fastlearn.cli._options import Layout
from fastlearn.cli.io._finding import find_table, is_value
from fastlearn.cli.io._table import Table, grid_of, listed

_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 2**18
# Columns are aligned with any run of spaces or, if cells hold spaces, with a run of two or more.
_ALIGNED = (" ", "  ")
_SEPARATORS = {"tab": ("\t",), "\\t": ("\t",), "space": _ALIGNED, " ": _ALIGNED}
# The wrong dialect leaves separators beside numbers, or quotes around words.
_BADLY_PARTED = re.compile(r"""\d( +-?\d|  |[,;|])|(  |[,;|])-?\d|\t|^'.*'$|^"|"[ ,;|]+"|\\\"""")
_SINGLY_QUOTED = re.compile(r"(?m)(^|[ ,;|\t])'[^'\n]*'([ ,;|\t]|$)")


class _Dialect(NamedTuple):
    separator: str
    quote: str
    escape: str | None


def read_text(name: str, lines: Iterator[str], layout: Layout) -> Table:
    csv.field_size_limit(2**31 - 1)
    lines = itertools.islice(lines, layout.skip, None)
    head, sample, size = [], [], 0
    for line in lines:
        head.append(line)
        if line.strip() and not line.startswith("#"):
            sample.append(line)
            size += len(line)
        if len(sample) == _SAMPLE_LINES or (size > _SAMPLE_CHARACTERS and len(sample) >= 10):
            break
    dialect = _choose_dialect(sample or head, layout)
    joined: list[int] = []
    rows = _checked_rows(name, itertools.chain(head, lines), dialect, layout, joined)
    table = find_table(grid_of(name, rows), layout)
    notes = [f"Lines of {name} that open a cell of several lines: {listed(joined, 5)}."]
    return table._replace(separator=dialect.separator, notes=[*table.notes, *notes * bool(joined)])


def _rows(lines: Iterable[str], dialect: _Dialect) -> Iterator[tuple[int, list[str]]]:
    """Yield each row after the number of its last line."""
    separator = dialect.separator
    if separator in _ALIGNED:  # the words of a comment would pass for cells
        lines = ("#\n" if line.split(None, 1)[:1] == ["#"] else line for line in lines)
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    elif separator == "  ":
        lines = (re.sub(r"\s{2,}|\t", "\x1f", line.strip()) + "\n" for line in lines)
    elif len(separator) > 1:
        lines = (line.replace(separator, "\x1f") for line in lines)
    reader = csv.reader(
        lines,
        delimiter=separator if len(separator) == 1 else "\x1f",
        quotechar=dialect.quote or None,
        quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
        escapechar=dialect.escape,
        skipinitialspace=True,
    )
    return ((reader.line_num, row) for row in reader)


def _choose_dialect(sample: list[str], layout: Layout) -> _Dialect:
    text = "".join(sample)
    separators: Iterable[str] = [*(each for each in ",;\t|" if each in text), *_ALIGNED]
    if layout.separator:
        separators = _SEPARATORS.get(layout.separator, (layout.separator,))
    quotes = ['"', "'"] if _SINGLY_QUOTED.search(text) else ['"']
    quotes = quotes if layout.quote is None else [layout.quote]
    dialects = itertools.product(separators, quotes, [None, "\\"] if '\\"' in text else [None])
    scores = {each: _scores(sample, each) for each in itertools.starmap(_Dialect, dialects)}
    is_ragged = all(even < 1 for each, (even, _) in scores.items() if each.separator[0] != " ")

    def merit(dialect: _Dialect) -> float:
        even, clean = scores[dialect]
        # Spaces are common inside cells, so they must do clearly better than a real separator.
        is_doubtful = dialect.separator in _ALIGNED and not (is_ragged and even == 1)
        return even + clean - 0.3 * is_doubtful

    return max(scores, key=merit)


def _scores(sample: list[str], dialect: _Dialect) -> tuple[float, float]:
    """Return the share of rows that have the usual width, and of cells that look well parted."""
    rows = [row for _, row in _rows(sample, dialect)]
    widths = [len(row) for row in rows]
    if (usual := max(statistics.multimode(widths), default=0)) < 2:
        return 0, 0
    cells = [cell.strip() for row in rows for cell in row[:50]]
    bare = [cell for cell in cells if dialect.separator not in cell]  # the others were quoted
    n_bad = sum(bool(_BADLY_PARTED.search(cell)) and not is_value(cell) for cell in bare)
    return widths.count(usual) / len(rows), 1 - n_bad / len(cells)


def _checked_rows(
    name: str, lines: Iterable[str], dialect: _Dialect, layout: Layout, joined: list[int]
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row after the number of its first line. `joined` gets those of several lines."""
    skip = end = layout.skip or 0
    # The added blank line comes back as an empty row, unless a quote is still open.
    for last, row in _rows(itertools.chain(lines, ["\n"]), dialect):
        start, end = end + 1, skip + last
        if end > start:
            joined.append(start)
            if layout.quote is None and _are_rows(row, dialect.separator):
                break
        yield start, row
    if row:
        raise ValueError(
            f"A quote on line {start} of {name} is not closed, and swallows the rows below it. Mend "
            "it, or add --quote '' if quotes are text, or --quote '\"' if those lines are one cell."
        )


def _are_rows(row: list[str], separator: str) -> bool:
    """Say whether most lines of a row have its width, and numbers in the same places."""
    lines = [line.split(separator) for line in separator.join(row).split("\n")]
    shapes = [tuple(is_value(cell.strip()) for cell in each) for each in lines]
    n_alike = shapes.count(usual := statistics.mode(shapes))
    # A few short lines of a real cell, such as an address, can look like rows by chance.
    is_telling = n_alike * (len(usual) - 1) >= 4 if any(usual) else n_alike * (len(usual) - 2) >= 10
    return len(usual) == len(shapes[0]) >= len(row) and n_alike > len(lines) / 2 and is_telling
