"""Counts of each column's levels by class, and the likelihood that they define.

A *table* is [class, cell], with the levels of all columns side by side. `sizes` says how many
levels each column has, and is 0 for a column that is not counted.
"""

import functools
from collections.abc import Sequence

import numpy as np

from fastlearn._parallel.memory import require_memory
from fastlearn._parallel.threads import Workers, blocks
from fastlearn.naive_bayes._scores import logarithm, padded
from fastlearn.preprocessing._cuts import Bins
from fastlearn_kernels.arrays import Array, Floats, Indices, Ints, readonly
from fastlearn_kernels.naive_bayes.tables import LANES, Levels, add_levels, count_levels

_PART_CELLS = 2**17
# Kernels number the cells in 32 bits.
_MOST_LEVELS = 2**32 - 2
# Counts, smoothed counts and their logarithms, with the copies made on the way.
_BYTES_PER_COUNT = 6 * 8
_LARGE_COLUMN = 500  # in classes × levels
NO_BINS = Bins.of([])


def _levels(sizes: Ints) -> Levels:
    columns = np.flatnonzero(sizes)
    return Levels(columns.astype(np.uint32), sizes[columns], (np.cumsum(sizes) - sizes)[columns])


def require_room(sizes: Array, n_classes: int) -> None:
    n_levels = sizes.sum(dtype=np.float64)
    what = f"A table of {n_levels:,.0f} categories"
    if n_levels > _MOST_LEVELS:
        raise ValueError(f"{what} is too large. Number each feature's categories from 0.")
    require_memory(int(n_levels) * max(n_classes, LANES) * _BYTES_PER_COUNT, what)


def count(
    X: Array,
    labels: Indices,
    n_classes: int,
    weights: Array,
    sizes: Ints,
    workers: Workers,
    bins: Bins = NO_BINS,
) -> Floats:
    """Return the table of the rows' weights."""
    if not sizes.any():
        return np.zeros((n_classes, 0))
    require_room(sizes, n_classes)
    levels, shape = _levels(sizes), (n_classes, int(sizes.sum()) + 1)

    def count_part(rows: slice) -> Floats:
        counts, cells = np.zeros(shape), np.empty(len(levels.columns), np.uint32)
        part_weights = readonly(weights[rows], np.float64)
        count_levels(
            bins.assign(X[rows]), readonly(labels[rows]), part_weights, levels, counts, cells
        )
        return counts

    # A part is never much smaller than its own table.
    parts = blocks(len(X), max(_PART_CELLS, shape[0] * shape[1]) // X.shape[1])
    return sum(workers.stream(count_part, parts), np.zeros(shape))[:, :-1]


def by_column(table: Array, sizes: Ints) -> list[Array]:
    """Return views of each column's cells. The columns that have none share one."""
    tables, (columns, own_sizes, starts) = [table[..., :0]] * len(sizes), _levels(sizes)
    for at, size, start in zip(columns.tolist(), own_sizes.tolist(), starts.tolist(), strict=True):
        tables[at] = table[..., start : start + size]
    return tables


def side_by_side(tables: Sequence[Array]) -> tuple[Array, Ints]:
    """Undo `by_column`."""
    sizes = widths(tables)
    filled = [tables[at] for at in np.flatnonzero(sizes).tolist()]
    return np.concatenate(filled or tables[:1], axis=1), sizes


def widths(tables: Sequence[Array]) -> Ints:
    return np.array([each.size for each in tables], np.int64) // len(tables[0])


def are_tables(tables: Sequence[Array], n_classes: int, n_columns: int) -> bool:
    return len(tables) == n_columns and all(each.shape[:-1] == (n_classes,) for each in tables)


def smoothed_logs(
    table: Floats, sizes: Ints, alpha: float, is_level: Array | None = None
) -> Floats:
    """Return each level's log probability in each class. A cell that `is_level` denies gets 0."""
    levels = _levels(sizes)
    is_level = np.ones(table.shape[1], bool) if is_level is None else is_level

    def column_sums(cells: Array) -> Array:
        return np.repeat(np.add.reduceat(cells, levels.starts, axis=1), levels.sizes, axis=1)

    smoothed = (table + alpha) * is_level
    totals = column_sums(smoothed)
    if not totals.all():
        # The limit as alpha falls to 0, for a class that has no value in the column.
        smoothed = np.where(totals > 0, smoothed, is_level)
        totals = column_sums(smoothed)
    return logarithm(np.divide(smoothed, totals, out=np.ones_like(smoothed), where=is_level))


class Tables:
    """The `Likelihood` of levels, from each column's log probabilities as [class, level]."""

    def __init__(self, logs: Sequence[Floats], bins: Bins = NO_BINS) -> None:
        self._by_column, self._levels, self._bins = logs, _levels(widths(logs)), bins
        self.cost = len(self._levels.columns)
        self.slack = float(self.cost)

    @functools.cached_property
    def _logs(self) -> Floats:
        tables = [self._by_column[at] for at in self._levels.columns.tolist()]
        table = np.concatenate(tables, axis=1)
        logs = np.zeros((table.shape[1] + 1, padded(len(table), LANES)))
        logs[:-1, : len(table)] = table.T
        return logs

    def add(self, X: Array, scores: Floats) -> None:
        X, levels, cells = self._bins.assign(X), self._levels, np.empty(self.cost, np.uint32)
        if len(X) != 1 or len(scores) * levels.sizes.sum() < _LARGE_COLUMN * self.cost:
            add_levels(X, levels, self._logs, scores, cells)
            return
        # Laying out large tables would take far longer than looking up a single row.
        total = np.zeros(len(scores))
        for at, size in zip(levels.columns.tolist(), levels.sizes.tolist(), strict=True):
            if 0 <= X[0, at] < size:
                total += self._by_column[at][:, int(X[0, at])]
        scores[:, 0] += total
