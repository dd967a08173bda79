"""Fill blocks of a distance matrix."""

import functools
from typing import Any, NamedTuple

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Ints, SparseRows
from fastlearn_kernels.bits import lowest_bit
from fastlearn_kernels.compiler import helper, kernel
from fastlearn_kernels.distances.functions import apply
from fastlearn_kernels.distances.metrics import (
    PANEL_ROWS,
    Squares,
    finish,
    reduce_pair,
    reduce_panel,
    reduce_sparse_pair,
)
from fastlearn_kernels.distances.tiles import TILE_ROWS, multiply_tile
from fastlearn_kernels.simd import (
    bitmask,
    converted,
    load,
    multiply_add,
    splat,
    store,
)

LINE_ROWS = 8
# Entries of a row that are finished together, `STRIDE` at a time.
CHUNK_ROWS = 512
STRIDE = 16
# |x|² + |y|² − 2x·y is trusted down to this share of |x|² + |y|², where it has lost 10 bits.
TRUSTED_SHARE = 2.0**-10
# Values of the other rows that stay in the second-level cache while every query passes them.
_CACHED_VALUES = 2**15


class Dots(NamedTuple):
    """Asks for dot products, where a metric would give squared distances."""


class Packed(NamedTuple):
    """Rows as given, and centred and packed for the register tile."""

    rows: Array
    groups: Floats
    norms: Floats  # squared, of the centred rows


class Indexed(NamedTuple):
    """Sparse rows as given, and transposed, so that a query meets only the entries in its features."""

    rows: SparseRows
    columns: SparseRows
    weights: Floats  # [feature]
    norms: Floats  # weighted and squared
    # The columns that most rows have, such as those of common words, are also written out.
    places: Ints  # [feature]: its place in `common`, or -1
    common: Floats  # [place, row]


@kernel
def fill_direct(metric: Any, queries: Floats, panels: Floats, out: Floats) -> None:
    """Write the distance of each query to the first rows of `panels`."""
    n_rows = out.shape[1]
    step = _CACHED_VALUES // (queries.shape[1] * PANEL_ROWS) + 1
    for first in range(0, len(panels), step):
        for query in range(len(queries)):
            for panel in range(first, min(first + step, len(panels))):
                reduced, start = (
                    reduce_panel(metric, queries[query], panels, panel),
                    panel * PANEL_ROWS,
                )
                if metric.power == 1.0 and start + PANEL_ROWS <= n_rows:
                    store(out, query * n_rows + start, reduced * metric.scale)
                else:
                    for lane in range(min(PANEL_ROWS, n_rows - start)):
                        out[query, start + lane] = finish(metric, reduced[lane])


@kernel
def fill_sparse(metric: Any, queries: SparseRows, rows: SparseRows, out: Floats) -> None:
    """Write the distance of each sparse query to each sparse row."""
    for query in range(out.shape[0]):
        for row in range(out.shape[1]):
            out[query, row] = finish(metric, reduce_sparse_pair(metric, queries, query, rows, row))


@kernel
def fill_products(
    function: Any, metric: Any, queries: Packed, others: Packed, scratch: Floats, out: Array
) -> None:
    """Write a function of each pair's squared distance, or of its dot product if `metric` is `Dots`."""
    n_queries, (n_rows, n_features) = len(queries.rows), others.rows.shape
    step = min(_CACHED_VALUES // (n_features * LINE_ROWS) + 1, CHUNK_ROWS // LINE_ROWS)
    for first in range(0, len(others.groups), step):
        stop = min(first + step, len(others.groups))
        for tile in range(len(queries.groups)):
            for line in range(first, stop):
                products = multiply_tile(
                    queries.groups, tile, others.groups, line, splat(0.0, LINE_ROWS), 0, n_features
                )
                for place in range(TILE_ROWS):
                    store(scratch, place * CHUNK_ROWS + (line - first) * LINE_ROWS, products[place])
            # A pass of its own along each row gives the function wide vectors, and `out` long writes.
            for place in range(min(TILE_ROWS, n_queries - tile * TILE_ROWS)):
                query, start = tile * TILE_ROWS + place, first * LINE_ROWS
                size = min(stop * LINE_ROWS, n_rows) - start
                _to_arguments(metric, queries, query, others, start, scratch[place], size)
                _write(function, scratch[place], size, out, query, start)


@kernel
def fill_pairs(
    function: Any, of_distances: bool, queries: Floats, rows: Floats, scratch: Floats, out: Floats
) -> None:
    """Like `fill_products`, for rows that are not packed. `scratch` is as in `fill_sparse_products`."""
    width = rows.shape[1]
    whole = width - width % STRIDE
    for query in range(len(queries)):
        for row in range(len(rows)):
            parts, total = splat(0.0, STRIDE), 0.0
            for at in range(0, whole, STRIDE):
                xs, ys = load(queries[query], at, STRIDE), load(rows[row], at, STRIDE)
                if of_distances:
                    xs = ys = xs - ys
                parts = multiply_add(xs, ys, parts)
            for lane in range(STRIDE if whole else 0):
                total += parts[lane]
            for at in range(whole, width):
                x, y = queries[query, at], rows[row, at]
                total += (x - y) * (x - y) if of_distances else x * y
            scratch[row] = total
        _write(function, scratch, len(rows), out, query, 0)


@kernel
def fill_sparse_products(
    function: Any, metric: Any, queries: SparseRows, others: Indexed, scratch: Floats, out: Array
) -> None:
    """Like `fill_products`. `scratch` has a number for each row, padded to a multiple of `STRIDE`."""
    for query in range(len(queries.row_starts) - 1):
        own_norm = multiply_sparse(queries, query, others, scratch)
        _sparse_to_arguments(metric, queries, query, own_norm, others.rows, others.norms, scratch)
        _write(function, scratch, len(others.norms), out, query, 0)


@kernel
def fill_sparse_pairs(
    function: Any,
    metric: Any,
    queries: SparseRows,
    rows: SparseRows,
    spread: Floats,
    scratch: Floats,
    out: Floats,
) -> None:
    """Like `fill_pairs`, with no weights. `spread` has a 0 for each feature, and `scratch` two rows."""
    products, norms = scratch[0], scratch[1, : out.shape[1]]
    for query in range(len(out)):
        own_norm = 0.0
        for at in range(queries.row_starts[query], queries.row_starts[query + 1]):
            spread[queries.features[at]] = queries.values[at]
            own_norm += queries.values[at] ** 2
        for row in range(len(norms)):
            start, stop = rows.row_starts[row], rows.row_starts[row + 1]
            features, values, product, norm = rows.features[start:], rows.values[start:], 0.0, 0.0
            for at in range(stop - start):
                product += values[at] * spread[np.uint64(features[at])]
                norm += values[at] * values[at]
            products[row], norms[row] = product, norm
        for at in range(queries.row_starts[query], queries.row_starts[query + 1]):
            spread[queries.features[at]] = 0.0
        _sparse_to_arguments(metric, queries, query, own_norm, rows, norms, products)
        _write(function, products, len(norms), out, query, 0)


@helper
def multiply_sparse(queries: SparseRows, query: int, others: Indexed, products: Floats) -> float:
    """Write a query's weighted dot product with each row, and return its own squared norm."""
    columns, own_norm = others.columns, 0.0
    for row in range(len(products)):
        products[row] = 0.0
    for at in range(queries.row_starts[query], queries.row_starts[query + 1]):
        feature = queries.features[at]
        weighted = queries.values[at] * others.weights[feature]
        own_norm += weighted * queries.values[at]
        if others.places[feature] >= 0:
            column = others.common[others.places[feature]]
            for row in range(len(column)):
                products[row] += weighted * column[row]
        else:
            start, stop = columns.row_starts[feature], columns.row_starts[feature + 1]
            rows, values = columns.features[start:], columns.values[start:]
            for entry in range(stop - start):
                products[np.uint64(rows[entry])] += weighted * values[entry]
    return own_norm


@helper
@functools.singledispatch
def _sparse_to_arguments(
    metric: Any,
    queries: SparseRows,
    query: int,
    own_norm: float,
    rows: SparseRows,
    norms: Floats,
    products: Floats,
) -> None:
    """Like `_to_arguments`."""


@_sparse_to_arguments.register
def _sparse_to_squared_distances(
    metric: Squares,
    queries: SparseRows,
    query: int,
    own_norm: float,
    rows: SparseRows,
    norms: Floats,
    products: Floats,
) -> None:
    for row in range(len(norms)):
        both = norms[row] + own_norm
        products[row] = both - 2.0 * products[row]
        if not products[row] > both * TRUSTED_SHARE:
            products[row] = reduce_sparse_pair(metric, queries, query, rows, row)


@helper
def _write(function: Any, arguments: Floats, size: int, out: Array, query: int, start: int) -> None:
    """`arguments` is padded to a multiple of `STRIDE`."""
    for at in range(0, size, STRIDE):
        values = converted(apply(function, load(arguments, at, STRIDE)), out)
        if at + STRIDE <= size:
            store(out, query * out.shape[1] + start + at, values)
        else:
            for lane in range(size - at):
                out[query, start + at + lane] = values[lane]


@helper
@functools.singledispatch
def _to_arguments(
    metric: Any,
    queries: Packed,
    query: int,
    others: Packed,
    start: int,
    products: Floats,
    size: int,
) -> None:
    """Turn dot products into the function's arguments. For `Dots` they already are."""


@_to_arguments.register
def _to_squared_distances(
    metric: Squares,
    queries: Packed,
    query: int,
    others: Packed,
    start: int,
    products: Floats,
    size: int,
) -> None:
    own_norm = queries.norms[query]
    for at in range(0, size, LINE_ROWS):
        norms = load(others.norms, start + at, LINE_ROWS) + own_norm
        squares = norms - load(products, at, LINE_ROWS) * 2.0
        store(products, at, squares)
        # Where the subtraction cancelled, or overflowed, direct differences take over.
        doubtful = ~bitmask(squares > norms * TRUSTED_SHARE) & (2**LINE_ROWS - 1)
        while doubtful:
            place = at + lowest_bit(doubtful)
            doubtful &= doubtful - 1
            if place < size:
                products[place] = reduce_pair(
                    metric, queries.rows[query], others.rows[start + place]
                )
