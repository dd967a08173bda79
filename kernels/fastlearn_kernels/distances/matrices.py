"""Fill blocks of a distance matrix."""

import functools
from typing import Any, NamedTuple

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, SparseRows
from fastlearn_kernels.bits import lowest_bit
from fastlearn_kernels.compiler import helper, kernel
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
    Vector,
    bitmask,
    converted,
    load,
    splat,
    square_root,
    store,
    with_lane,
)

LINE_ROWS = 8
# |x|² + |y|² − 2x·y is trusted down to this share of |x|² + |y|², where it has lost 10 bits.
TRUSTED_SHARE = 2.0**-10
# Values of the other rows that stay in the second-level cache while every query passes them.
_CACHED_VALUES = 2**15


class Packed(NamedTuple):
    """Rows as given, and centred and packed for the register tile."""

    rows: Array
    groups: Floats
    norms: Floats  # squared, of the centred rows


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
    """Finish the reduced distances in `out`, computing those that are NaN."""
    for query in range(out.shape[0]):
        for row in range(out.shape[1]):
            reduced = out[query, row]
            if np.isnan(reduced):
                reduced = reduce_sparse_pair(metric, queries, query, rows, row)
            out[query, row] = finish(metric, reduced)


@kernel
def fill_products(
    function: Any, metric: Squares, queries: Packed, others: Packed, out: Array
) -> None:
    """Write a function of the squared distance of each pair of rows."""
    n_queries, n_rows = out.shape
    step = _CACHED_VALUES // (others.groups.shape[1] * LINE_ROWS) + 1
    for first in range(0, len(others.groups), step):
        for tile in range(len(queries.groups)):
            for line in range(first, min(first + step, len(others.groups))):
                products = multiply_tile(
                    queries.groups, tile, others.groups, line, splat(0.0, LINE_ROWS)
                )
                start = line * LINE_ROWS
                for place in range(min(TILE_ROWS, n_queries - tile * TILE_ROWS)):
                    query = tile * TILE_ROWS + place
                    argument = _squared_distances(
                        metric, queries, query, others, start, products[place]
                    )
                    values = converted(apply(function, argument), out)
                    if start + LINE_ROWS <= n_rows:
                        store(out, query * n_rows + start, values)
                    else:
                        for lane in range(n_rows - start):
                            out[query, start + lane] = values[lane]


@helper
def _squared_distances(
    metric: Squares, queries: Packed, query: int, others: Packed, start: int, products: Vector
) -> Vector:
    norms = load(others.norms, start, LINE_ROWS) + queries.norms[np.uint64(query)]
    squares = norms - (products + products)
    # Where the subtraction cancelled, or overflowed, direct differences take over.
    doubtful = ~bitmask(squares > norms * TRUSTED_SHARE) & (2**LINE_ROWS - 1)
    while doubtful:
        lane = lowest_bit(doubtful)
        doubtful &= doubtful - 1
        if start + lane < len(others.rows):
            exact = reduce_pair(metric, queries.rows[query], others.rows[start + lane])
            squares = with_lane(squares, lane, exact)
    return squares


@helper
@functools.singledispatch
def apply(function: Any, argument: Vector) -> Vector:
    """Return the matrix entries for a vector of squared distances."""
    scaled = argument * function.scale
    return square_root(scaled) if function.power == 2.0 else scaled
