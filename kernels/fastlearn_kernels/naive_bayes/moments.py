"""Weighted sums of the powers 0, 1 and 2 of each column, by class, for several weighings at once.

Rows are copied to a tile that fits the cache, and listed by class. Each weighing then sums the rows
that it gives a weight, in registers. NaN is a gap, and adds nothing.
"""

from typing import NamedTuple

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Indices, Ints, empty_lines
from fastlearn_kernels.compiler import helper, kernel
from fastlearn_kernels.simd import Vector, load, multiply_add, splat, store, where

LANES = 8
_TILE_CELLS = 2**13
_LEAST_TILE_ROWS = 64


class Tile(NamedTuple):
    """One thread's scratch memory."""

    cells: Floats  # [row, column], padded to whole vectors
    rows: Indices  # grouped by class
    stops: Ints  # [class]: where its rows end
    # The rows of one class that have a weight.
    listed_cells: Indices
    listed_weights: Floats


def allocate_tile(n_rows: int, width: int, n_classes: int) -> Tile:
    """Return scratch memory for rows that are padded to `width`."""
    size = min(max(_TILE_CELLS // width, _LEAST_TILE_ROWS), n_rows)
    cells = empty_lines((size, width))
    cells.fill(0)
    return Tile(
        cells=cells,
        rows=np.empty(size, np.uint32),
        stops=np.empty(n_classes, np.int64),
        listed_cells=np.empty(size, np.uint32),
        listed_weights=np.empty(size),
    )


@kernel
def find_origins(X: Array, labels: Indices, weights: Array, origins: Floats, n_left: Ints) -> None:
    """Replace each NaN in `origins[class, column]` by the first value there that has a weight.

    `n_left[class]` counts those that are still to be found.
    """
    n_open = 0
    for label in range(len(n_left)):
        n_open += n_left[label] > 0
    for row in range(len(X)):
        label = labels[row]
        if n_left[label] > 0 and weights[row] > 0:
            for column in range(X.shape[1]):
                if np.isnan(origins[label, column]) and not np.isnan(X[row, column]):
                    origins[label, column] = X[row, column]
                    n_left[label] -= 1
            n_open -= n_left[label] == 0
            if n_open == 0:
                return


@kernel
def add_powers(
    X: Array, labels: Indices, weights: Array, first: int, origins: Floats, sums: Floats, tile: Tile
) -> None:
    """Add weight × (x − origin) ** power to `sums[weighing, class, power, column]`.

    X and `labels` are the rows from `first` on of `weights[weighing, row]`. `origins` is
    [weighing, class, column]. Both it and `sums` are as wide as the tile.
    """
    for start in range(0, len(X), len(tile.rows)):
        stop = min(start + len(tile.rows), len(X))
        has_gaps = _fill_tile(X[start:stop], labels[start:stop], tile)
        for weighing in range(len(weights)):
            begin = 0
            for label in range(len(tile.stops)):
                end = tile.stops[label]
                n_listed = _list_rows(tile, begin, end, weights[weighing, first + start :])
                if n_listed > 0 and has_gaps:
                    _add_listed(tile, n_listed, origins[weighing, label], sums[weighing, label])
                elif n_listed > 0:
                    _add_complete(tile, n_listed, origins[weighing, label], sums[weighing, label])
                begin = end


@helper
def _fill_tile(X: Array, labels: Indices, tile: Tile) -> bool:
    """Copy and group the rows, and say whether any has a gap."""
    stops, rows, has_gaps = tile.stops, tile.rows, False
    for label in range(len(stops)):
        stops[label] = 0
    for row in range(len(X)):
        stops[labels[row]] += 1
    n_before = 0
    for label in range(len(stops)):
        stops[label], n_before = n_before, n_before + stops[label]
    for row in range(len(X)):
        label = labels[row]
        rows[stops[label]] = row
        stops[label] += 1
    for row in range(len(X)):
        for column in range(X.shape[1]):
            tile.cells[row, column] = X[row, column]
            has_gaps |= np.isnan(X[row, column])
    return has_gaps


@helper
def _list_rows(tile: Tile, begin: int, end: int, weights: Array) -> int:
    rows, width = tile.rows[begin:end], tile.cells.shape[1]
    cells, listed = tile.listed_cells, tile.listed_weights
    # Two loops, so that no load waits for the address of a store.
    for i in range(len(rows)):
        listed[i] = weights[rows[i]]
    n_listed = 0
    for i in range(len(rows)):
        cells[n_listed] = i
        n_listed += listed[i] > 0.0
    for i in range(n_listed):
        listed[i] = listed[cells[i]]
        cells[i] = rows[cells[i]] * width
    return n_listed


@helper
def _add_listed(tile: Tile, n_listed: int, origins: Floats, sums: Floats) -> None:
    cells, starts, weights = tile.cells, tile.listed_cells, tile.listed_weights
    width = len(origins)
    for column in range(0, width, LANES):
        origin = load(origins, column, LANES)
        total = first = second = splat(0.0, LANES)
        for i in range(n_listed):
            x = load(cells, starts[i] + column, LANES)
            is_known = x <= x
            deviation = where(is_known, x - origin, 0.0)
            weighted = deviation * weights[i]
            total = total + where(is_known, splat(weights[i], LANES), 0.0)
            first = first + weighted
            second = multiply_add(weighted, deviation, second)
        _add_sums(sums, column, total, first, second)


@helper
def _add_complete(tile: Tile, n_listed: int, origins: Floats, sums: Floats) -> None:
    """Like `_add_listed`, to the bit, for a tile without gaps. It sums three vectors side by side."""
    cells, starts, weights = tile.cells, tile.listed_cells, tile.listed_weights
    width = len(origins)
    for column in range(0, width, 3 * LANES):
        # Past the last column, a vector repeats the one before.
        middle, right = min(column + LANES, width - LANES), min(column + 2 * LANES, width - LANES)
        zero, total = splat(0.0, LANES), 0.0
        lefts = middles = rights = zero, zero
        for i in range(n_listed):
            start, weight = starts[i], weights[i]
            total += weight
            lefts = _add_row(lefts, cells, start, origins, column, weight)
            middles = _add_row(middles, cells, start, origins, middle, weight)
            rights = _add_row(rights, cells, start, origins, right, weight)
        _add_sums(sums, column, zero + total, lefts[0], lefts[1])
        if middle > column:
            _add_sums(sums, middle, zero + total, middles[0], middles[1])
        if right > middle:
            _add_sums(sums, right, zero + total, rights[0], rights[1])


@helper
def _add_row(
    sums: tuple[Vector, Vector], cells: Floats, start: int, origins: Floats, at: int, weight: float
) -> tuple[Vector, Vector]:
    deviation = load(cells, start + at, LANES) - load(origins, at, LANES)
    weighted = deviation * weight
    return sums[0] + weighted, multiply_add(weighted, deviation, sums[1])


@helper
def _add_sums(sums: Floats, column: int, total: Vector, first: Vector, second: Vector) -> None:
    width = sums.shape[1]
    store(sums, column, load(sums, column, LANES) + total)
    store(sums, width + column, load(sums, width + column, LANES) + first)
    store(sums, 2 * width + column, load(sums, 2 * width + column, LANES) + second)
