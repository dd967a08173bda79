"""Each query's nearest rows so far, as a heap with the farthest on top.

Neighbours are ordered by (distance, row). A heap starts full of `NO_ROW` at the greatest distance
wanted, so the same search serves k nearest neighbours and a radius.
"""

import math
from typing import NamedTuple

import numpy as np

from fastlearn_kernels.arrays import Floats, Ints, SparseRows
from fastlearn_kernels.bits import lowest_bit
from fastlearn_kernels.compiler import helper, kernel
from fastlearn_kernels.distances.matrices import Indexed, multiply_sparse
from fastlearn_kernels.distances.metrics import Squares, finish, reduce_sparse_pair, reduced_limit
from fastlearn_kernels.simd import bitmask, load

NO_ROW = 2**62
_LANES = 16


class Heaps(NamedTuple):
    distances: Floats  # [query, neighbour]
    rows: Ints


@helper
def _precedes(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & (row < other_row))


@helper
def would_enter(heaps: Heaps, query: int, distance: float, row: int) -> bool:
    top = np.uint64(query), 0
    return _precedes(distance, row, heaps.distances[top], heaps.rows[top])


@helper
def push(heaps: Heaps, query: int, distance: float, row: int) -> None:
    if would_enter(heaps, query, distance, row):
        _replace(heaps, query, 0, heaps.rows.shape[1], distance, row)


@helper
def push_counting(heaps: Heaps, n_entered: Ints, query: int, distance: float, row: int) -> None:
    """Like `push`, for a heap whose entries are all counted. It fills from the leaves, which is quicker."""
    if would_enter(heaps, query, distance, row):
        size = heaps.rows.shape[1]
        n_entered[query] += 1
        _replace(heaps, query, max(size - n_entered[query], 0), size, distance, row)


@helper
def _replace(heaps: Heaps, query: int, hole: int, size: int, distance: float, row: int) -> None:
    distances, rows = heaps.distances[query], heaps.rows[query]
    while 2 * hole + 1 < size:
        one, other = np.uint32(2 * hole + 1), np.uint32(min(2 * hole + 2, size - 1))
        child = np.uint32(one + _precedes(distances[one], rows[one], distances[other], rows[other]))
        if not _precedes(distance, row, distances[child], rows[child]):
            break
        distances[hole], rows[hole], hole = distances[child], rows[child], int(child)
    distances[hole], rows[hole] = distance, row


@kernel
def sort_heaps(heaps: Heaps) -> None:
    """Turn each heap into a list, nearest first."""
    for query in range(len(heaps.rows)):
        for last in range(heaps.rows.shape[1] - 1, 0, -1):
            distance, row = heaps.distances[query, 0], heaps.rows[query, 0]
            _replace(heaps, query, 0, last, heaps.distances[query, last], heaps.rows[query, last])
            heaps.distances[query, last], heaps.rows[query, last] = distance, row


@kernel
def push_block(heaps: Heaps, block: Floats, first_row: int) -> None:
    """Push a [query, row] block of distances. NaN counts as infinitely far."""
    n_rows = block.shape[1]
    for query in range(len(block)):
        for start in range(0, n_rows, _LANES):
            near = (1 << min(_LANES, n_rows - start)) - 1
            if start + _LANES <= n_rows:
                near &= ~bitmask(
                    load(block, query * n_rows + start, _LANES) > heaps.distances[query, 0]
                )
            while near:
                row = start + lowest_bit(near)
                near &= near - 1
                distance = block[query, row]
                push(heaps, query, math.inf if math.isnan(distance) else distance, first_row + row)


@kernel
def push_sparse(
    heaps: Heaps,
    metric: Squares,
    queries: SparseRows,
    others: Indexed,
    margin: float,
    products: Floats,
    ceilings: Heaps,
) -> None:
    """Push sparse rows. A row is measured only if its dot product does not rule it out.

    |x|² + |y|² − 2x·y is trusted to within `margin` times |x|² + |y|². `products` is scratch, by row,
    and `ceilings` for one query's least upper bounds.
    """
    for query in range(len(heaps.rows)):
        own_norm = multiply_sparse(queries, query, others, products)
        limit = reduced_limit(metric, heaps.distances[query, 0])
        for place in range(heaps.rows.shape[1]):
            ceilings.distances[0, place] = limit
        for row in range(len(products)):
            norms = others.norms[row] + own_norm
            estimate, error = norms - 2.0 * products[row], margin * norms + 1e-300
            products[row] = estimate - error
            if estimate + error < limit:
                push(ceilings, 0, estimate + error, 0)
                limit = ceilings.distances[0, 0]
        # Rows that are a little further may still round to the same distance, and win the tie.
        limit = reduced_limit(metric, finish(metric, limit))
        for row in range(len(products)):
            if not products[row] > limit:
                reduced = reduce_sparse_pair(metric, queries, query, others.rows, row)
                push(heaps, query, finish(metric, reduced), row)
