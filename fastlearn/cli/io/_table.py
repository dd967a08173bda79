"""What the stages hand to each other."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlearn_kernels.arrays import Floats, Ints

# It stands before a workbook's formula that has no stored value.
UNCALCULATED = "uncalculated formula "
# R calls so the first column, which its header leaves out.
ROW_NAMES = "row.names"
_BATCH_CELLS = 50_000


class Grid(NamedTuple):
    """The rows of a text file or a sheet. They may differ in width."""

    name: str
    cells: pa.Array  # row after row, as text without spaces around it
    starts: Ints  # of each row among the cells
    widths: Ints
    lines: Ints  # on which each row starts in the file

    def row(self, at: int) -> list[str]:
        return list(self.cells.slice(self.starts[at], self.widths[at]).to_pylist())

    def column(self, at: int) -> pa.Array:
        """Return a cell of each row, and empty text for a row that is too short."""
        cells = self.cells.take(pa.array(self.starts + at, mask=self.widths <= at))
        return cells.fill_null("") if cells.null_count else cells

    def usual_width(self) -> int:
        counts = np.bincount(self.widths)
        return int(np.flatnonzero(counts == counts.max())[-1])

    def filled_widths(self) -> Ints:
        """Return each row's width without the empty cells at its end."""
        is_filled = np.asarray(pc.not_equal(self.cells, ""))
        widths, rows = self.widths.copy(), np.arange(len(self.widths))
        while len(rows := rows[widths[rows] > 0]):
            rows = rows[~is_filled[self.starts[rows] + widths[rows] - 1]]
            widths[rows] -= 1
        return widths

    def select(self, rows: Any) -> "Grid":
        return Grid(self.name, self.cells, self.starts[rows], self.widths[rows], self.lines[rows])


class Table(NamedTuple):
    """A file's named columns."""

    name: str
    columns: dict[str, pa.Array]  # text, or numbers where the format stores them
    notes: Sequence[str] = ()
    has_header: bool = True
    row_names: Sequence[str] = ()  # the columns that hold row names
    categorical: Sequence[str] = ()  # the columns that the file declares so
    separator: str = ","  # it says which decimal mark is likely
    has_own_gaps: bool = False  # the format can say that a cell is missing, so NA is just text
    omits_zeros: bool = False  # a column that the file never mentions is all 0
    weights: Floats | None = None  # of the rows, if they differ

    @property
    def n_rows(self) -> int:
        return len(next(iter(self.columns.values()), ()))


def grid_of(name: str, rows: Iterator[tuple[int, list[str]]]) -> Grid:
    """Pack numbered rows in batches, since Python's own strings take ten times the memory."""
    cells, widths, lines = [], [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    for first in rows:
        n_more = _BATCH_CELLS // max(len(first[1]), 50)
        numbers, batch = zip(first, *itertools.islice(rows, n_more), strict=True)
        lists = pa.array(batch, pa.list_(pa.large_string()))
        cells.append(pc.utf8_trim_whitespace(lists.values))
        widths.append(np.diff(lists.offsets))
        lines.append(np.array(numbers))
    flat = pa.chunked_array(cells, pa.large_string()).combine_chunks()
    width = np.concatenate(widths)
    del cells
    pa.default_memory_pool().release_unused()
    return Grid(name, flat, width.cumsum() - width, width, np.concatenate(lines))


def listed(names: Iterable[Any], limit: int = 12) -> str:
    """Join names for a message."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest
