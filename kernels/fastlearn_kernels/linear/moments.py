"""Weighted sums of products of a few columns: the moments from which least squares is solved.

Rows are multiplied by the roots of their weights, and packed into a chunk that stays in the
first-level cache. Register tiles then add the lower triangle of the chunk's Gram matrix to
`moments`. Both `packed` and `moments` are as wide as a whole number of vectors.
"""

import math

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Indices
from fastlearn_kernels.compiler import helper, kernel
from fastlearn_kernels.simd import Vector, load, multiply_add, prefetch, splat, store

LANES = 4
CHUNK_ROWS = 128
_LINE_VALUES = 8


@kernel
def add_moments(
    X: Floats, y: Floats, shift: Floats, weights: Floats, packed: Floats, moments: Floats
) -> None:
    """Add the moments of the columns `[1, X, y] - shift`. No `weights` means that all are 1."""
    n_rows, n_features = X.shape
    width, n_whole = packed.shape[1], n_features - n_features % LANES
    for start in range(0, n_rows, CHUNK_ROWS):
        n_packed = min(CHUNK_ROWS, n_rows - start)
        for place in range(n_packed):
            row = start + place
            root = math.sqrt(weights[row]) if len(weights) else 1.0
            packed[place, 0] = root
            for feature in range(0, n_whole, LANES):
                values = load(X, row * n_features + feature, LANES)
                values = values - load(shift, 1 + feature, LANES)
                store(packed, place * width + 1 + feature, values * root)
            for feature in range(n_whole, n_features):
                packed[place, 1 + feature] = (X[row, feature] - shift[1 + feature]) * root
            for target in range(y.shape[1]):
                column = 1 + n_features + target
                packed[place, column] = (y[row, target] - shift[column]) * root
        _add_products(packed, n_packed, moments, X, (start + CHUNK_ROWS) * n_features)


@kernel
def add_replicate_moments(
    table: Floats, weights: Array, rows: Indices, roots: Floats, packed: Floats, moments: Floats
) -> None:
    """Add the moments of `table` under each of `weights`, [replicate, row], in one pass over it.

    `rows` and `roots` have room for a chunk.
    """
    n_rows, width = table.shape
    for start in range(0, n_rows, CHUNK_ROWS):
        for replicate in range(len(weights)):
            chunk = weights[replicate, start : start + CHUNK_ROWS]
            n_packed = 0
            for place in range(len(chunk)):
                rows[np.uint64(n_packed)] = place
                n_packed += chunk[place] > 0
            for place in range(n_packed):
                roots[place] = chunk[rows[place]]
            for place in range(n_packed):
                roots[place] = math.sqrt(roots[place])
            for place in range(n_packed):
                source, root = (start + rows[place]) * width, roots[place]
                for column in range(0, width, LANES):
                    values = load(table, source + column, LANES) * root
                    store(packed, place * width + column, values)
            _add_products(packed, n_packed, moments[replicate], table, (start + CHUNK_ROWS) * width)


@kernel
def add_squares_along(
    X: Floats, shift: Floats, weights: Floats, directions: Floats, origins: Floats, squares: Floats
) -> None:
    """Add the weighted squares of `(X - shift) @ directions.T - origins` to `squares`."""
    n_rows, n_features = X.shape
    n_whole = n_features - n_features % LANES
    for start in range(0, n_rows, CHUNK_ROWS):
        for line in range(len(directions)):
            direction, total = directions[line], 0.0
            for row in range(start, min(start + CHUNK_ROWS, n_rows)):
                sums = splat(0.0, LANES)
                for feature in range(0, n_whole, LANES):
                    values = load(X, row * n_features + feature, LANES) - load(
                        shift, feature, LANES
                    )
                    sums = multiply_add(values, load(direction, feature, LANES), sums)
                along = (sums[0] + sums[2]) + (sums[1] + sums[3]) - origins[line]
                for feature in range(n_whole, n_features):
                    along += (X[row, feature] - shift[feature]) * direction[feature]
                total += along * along * (weights[row] if len(weights) else 1.0)
            squares[line] += total


@helper
def _add_products(packed: Floats, n_rows: int, moments: Floats, source: Floats, ahead: int) -> None:
    """The next chunk, at `ahead` in `source`, is fetched from memory while the tiles compute."""
    for top in range(0, packed.shape[1], LANES):
        left, end = 0, top + LANES
        # A tile of one vector waits for its own sums, so four vectors go as two and two.
        while end - left == 3 * LANES or end - left > 4 * LANES:
            _add_wide_tile(packed, n_rows, top, left, moments)
            left += 3 * LANES
        while end - left > LANES:
            _add_tile(packed, n_rows, top, left, moments, source, ahead)
            left, ahead = left + 2 * LANES, ahead + n_rows * _LINE_VALUES
        if left < end:
            _add_narrow_tile(packed, n_rows, top, left, moments)


@helper
def _add_wide_tile(packed: Floats, n_rows: int, top: int, left: int, moments: Floats) -> None:
    width = packed.shape[1]
    first, second = _zeros(splat(0.0, 8)), _zeros(splat(0.0, 4))
    for row in range(n_rows):
        factors = _factors(packed, row, top)
        first = _accumulate(first, load(packed, row * width + left, 8), factors)
        second = _accumulate(second, load(packed, row * width + left + 8, 4), factors)
    for line in range(LANES):
        at = (top + line) * width + left
        store(moments, at, load(moments, at, 8) + first[line])
        store(moments, at + 8, load(moments, at + 8, 4) + second[line])


@helper
def _add_tile(
    packed: Floats, n_rows: int, top: int, left: int, moments: Floats, source: Floats, ahead: int
) -> None:
    width, sums = packed.shape[1], _zeros(splat(0.0, 8))
    for row in range(n_rows):
        prefetch(source, ahead + row * _LINE_VALUES)
        sums = _accumulate(sums, load(packed, row * width + left, 8), _factors(packed, row, top))
    for line in range(LANES):
        at = (top + line) * width + left
        store(moments, at, load(moments, at, 8) + sums[line])


@helper
def _add_narrow_tile(packed: Floats, n_rows: int, top: int, left: int, moments: Floats) -> None:
    width, sums = packed.shape[1], _zeros(splat(0.0, 4))
    for row in range(n_rows):
        sums = _accumulate(sums, load(packed, row * width + left, 4), _factors(packed, row, top))
    for line in range(LANES):
        at = (top + line) * width + left
        store(moments, at, load(moments, at, 4) + sums[line])


@helper
def _zeros(zero: Vector) -> tuple[Vector, ...]:
    return zero, zero, zero, zero


@helper
def _factors(packed: Floats, row: int, top: int) -> tuple[float, ...]:
    values = packed[row, top:]
    return values[0], values[1], values[2], values[3]


@helper
def _accumulate(
    sums: tuple[Vector, ...], values: Vector, factors: tuple[float, ...]
) -> tuple[Vector, ...]:
    return (
        multiply_add(values, factors[0], sums[0]),
        multiply_add(values, factors[1], sums[1]),
        multiply_add(values, factors[2], sums[2]),
        multiply_add(values, factors[3], sums[3]),
    )
