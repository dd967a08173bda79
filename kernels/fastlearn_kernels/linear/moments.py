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
_PREFETCH_VALUES = 512
_ONE, _TWO, _THREE = (0,), (0, LANES), (0, LANES, 2 * LANES)


@kernel
def add_moments(
    X: Floats,
    y: Floats,
    shift: Floats,
    weights: Floats,
    roots: Floats,
    packed: Floats,
    moments: Floats,
) -> None:
    """Add the moments of the columns `[1, X, y] - shift`. No `weights` means that all are 1."""
    n_rows, n_features = X.shape
    for start in range(0, n_rows, CHUNK_ROWS):
        n_packed = min(CHUNK_ROWS, n_rows - start)
        for place in range(n_packed):
            roots[place] = math.sqrt(weights[np.uint64(start + place)]) if len(weights) else 1.0
        for place in range(n_packed):
            packed[place, 0] = roots[place]
        _pack(X, start, n_packed, shift, roots, packed, 1)
        _pack(y, start, n_packed, shift, roots, packed, 1 + n_features)
        _add_products(packed, n_packed, moments, X, (start + CHUNK_ROWS) * n_features)


@helper
def _pack(
    source: Floats, start: int, n_rows: int, shift: Floats, roots: Floats, packed: Floats, left: int
) -> None:
    """Write rows of `source` from `start` on, shifted and scaled, from the column `left` on."""
    n_columns, width = source.shape[1], packed.shape[1]
    n_whole = n_columns - n_columns % LANES
    for column in range(0, n_whole, LANES):
        origins = load(shift, left + column, LANES)
        for place in range(n_rows):
            values = load(source, (start + place) * n_columns + column, LANES) - origins
            store(packed, place * width + left + column, values * roots[place])
    for column in range(n_whole, n_columns):
        origin = shift[left + column]
        for place in range(n_rows):
            value = load(source, (start + place) * n_columns + column, 1) - origin
            store(packed, place * width + left + column, value * roots[place])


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
            for column in range(0, width, LANES):
                for place in range(n_packed):
                    values = (
                        load(table, (start + rows[place]) * width + column, LANES) * roots[place]
                    )
                    store(packed, place * width + column, values)
            _add_products(packed, n_packed, moments[replicate], table, (start + CHUNK_ROWS) * width)


@kernel
def add_squares_along(
    X: Floats, shift: Floats, weights: Floats, directions: Floats, origins: Floats, squares: Floats
) -> None:
    """Add the weighted squares of `(X - shift) @ directions.T - origins` to `squares`.

    Directions go two at a time, so their number is even.
    """
    n_rows, n_features = X.shape
    n_whole = n_features - n_features % LANES
    for line in range(0, len(directions), 2):
        first_squares = second_squares = 0.0
        for row in range(n_rows):
            firsts = seconds = splat(0.0, LANES)
            feature = 0
            while feature < n_whole:
                at, along = row * n_features + feature, line * n_features + feature
                prefetch(X, at + _PREFETCH_VALUES)
                values = load(X, at, LANES) - load(shift, feature, LANES)
                firsts = multiply_add(values, load(directions, along, LANES), firsts)
                seconds = multiply_add(values, load(directions, along + n_features, LANES), seconds)
                feature += LANES
            first, second = _total(firsts) - origins[line], _total(seconds) - origins[line + 1]
            for feature in range(n_whole, n_features):
                value = X[row, feature] - shift[feature]
                first += value * directions[line, feature]
                second += value * directions[line + 1, feature]
            weight = weights[row] if len(weights) else 1.0
            first_squares += first * first * weight
            second_squares += second * second * weight
        squares[line] += first_squares
        squares[line + 1] += second_squares


@helper
def _total(vector: Vector) -> float:
    return float((vector[0] + vector[2]) + (vector[1] + vector[3]))


@helper
def _add_products(packed: Floats, n_rows: int, moments: Floats, source: Floats, ahead: int) -> None:
    """The next chunk, at `ahead` in `source`, is fetched from memory while the tiles compute."""
    for top in range(0, packed.shape[1], LANES):
        left, end = 0, top + LANES
        while left < end:
            # A tile one vector wide waits for its own sums, so four vectors go as two and two.
            n_vectors = 2 if end - left == 4 * LANES else min((end - left) // LANES, 3)
            if n_vectors == 3:
                _add_tile(packed, n_rows, top, left, moments, source, ahead, _THREE)
            elif n_vectors == 2:
                _add_tile(packed, n_rows, top, left, moments, source, ahead, _TWO)
            else:
                _add_tile(packed, n_rows, top, left, moments, source, ahead, _ONE)
            left, ahead = left + n_vectors * LANES, ahead + n_rows * LANES


@helper
def _add_tile(
    packed: Floats,
    n_rows: int,
    top: int,
    left: int,
    moments: Floats,
    source: Floats,
    ahead: int,
    offsets: tuple[int, ...],
) -> None:
    """Add four rows of `moments`, at the vectors that lie `offsets` from `left`.

    The tuple's length is known at compile time, and sums that are never stored are never computed.
    """
    width, zero = packed.shape[1], splat(0.0, LANES)
    first = second = third = fourth = (zero, zero, zero)
    for row in range(n_rows):
        prefetch(source, ahead + row * LANES)
        start = row * width
        values = (
            load(packed, start + left, LANES),
            load(packed, start + left + LANES * (len(offsets) > 1), LANES),
            load(packed, start + left + 2 * LANES * (len(offsets) > 2), LANES),
        )
        first = _accumulate(first, values, load(packed, start + top, 1)[0])
        second = _accumulate(second, values, load(packed, start + top + 1, 1)[0])
        third = _accumulate(third, values, load(packed, start + top + 2, 1)[0])
        fourth = _accumulate(fourth, values, load(packed, start + top + 3, 1)[0])
    tile = first, second, third, fourth
    for line in range(LANES):
        for vector in range(len(offsets)):
            at, sums = (top + line) * width + left + offsets[vector], tile[line]
            store(moments, at, load(moments, at, LANES) + sums[vector])


@helper
def _accumulate(
    sums: tuple[Vector, ...], values: tuple[Vector, ...], factor: float
) -> tuple[Vector, ...]:
    return (
        multiply_add(values[0], factor, sums[0]),
        multiply_add(values[1], factor, sums[1]),
        multiply_add(values[2], factor, sums[2]),
    )
