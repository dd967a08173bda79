"""Weighted sums of products of a few columns: the moments from which least squares is solved.

Rows are multiplied by the roots of their weights, and packed into a chunk that stays in the
first-level cache. Register tiles then add the lower triangle of the chunk's Gram matrix to
`moments`. Both `packed` and `moments` are as wide as a whole number of cache lines.
"""

import math
from typing import NamedTuple

from fastlearn_kernels.arrays import Array, Floats, Indices
from fastlearn_kernels.compiler import helper, kernel
from fastlearn_kernels.simd import (
    REGISTER_LANES,
    Vector,
    converted,
    load,
    multiply_add,
    prefetch,
    splat,
    store,
    vector_of,
)

LANES = 4
CHUNK_ROWS = 128
LINE_LANES = 8
_WIDE = REGISTER_LANES
_ONE, _TWO, _THREE = (0,), (0, _WIDE), (0, _WIDE, 2 * _WIDE)


class Probes(NamedTuple):
    """Directions along which to add up the squares of the packed rows. Their number is even."""

    directions: Floats  # [probe, packed column]
    squares: Floats


@kernel
def add_moments(
    X: Array,
    y: Floats,
    shift: Floats,
    weights: Floats,
    roots: Floats,
    packed: Floats,
    moments: Floats,
    probes: Probes,
) -> None:
    """Add the moments of the columns `[1, X, y] - shift`, and the probes' squares.

    X may be float32. No `weights` means that all are 1. `moments` may be empty too.
    """
    n_rows, n_features = X.shape
    for start in range(0, n_rows, CHUNK_ROWS):
        n_packed = min(CHUNK_ROWS, n_rows - start)
        for place in range(n_packed):
            roots[place] = math.sqrt(weights[start + place]) if len(weights) else 1.0
        for place in range(n_packed):
            packed[place, 0] = roots[place]
        _pack(X, start, n_packed, shift, roots, packed, 1)
        _pack(y, start, n_packed, shift, roots, packed, 1 + n_features)
        _add_squares(packed, n_packed, probes)
        if len(moments):
            ahead = (start + CHUNK_ROWS) * n_features
            _add_products(packed, n_packed, 1 + n_features + y.shape[1], moments, X, ahead)


@helper
def _pack(
    source: Array, start: int, n_rows: int, shift: Floats, roots: Floats, packed: Floats, left: int
) -> None:
    """Write rows of `source` from `start` on, shifted and scaled, from the column `left` on."""
    n_columns, width = source.shape[1], packed.shape[1]
    n_whole = n_columns - n_columns % LANES
    for column in range(0, n_whole, LANES):
        origins = load(shift, left + column, LANES)
        for place in range(n_rows):
            stored = load(source, (start + place) * n_columns + column, LANES)
            values = converted(stored, packed) - origins
            store(packed, place * width + left + column, values * roots[place])
    for column in range(n_whole, n_columns):
        origin = shift[left + column]
        for place in range(n_rows):
            value = (
                converted(load(source, (start + place) * n_columns + column, 1), packed) - origin
            )
            store(packed, place * width + left + column, value * roots[place])


@kernel
def add_replicate_moments(
    table: Floats, weights: Array, rows: Indices, roots: Floats, packed: Floats, moments: Floats
) -> None:
    """Add the moments of `table` under each of `weights`, [replicate, row], in one pass over it.

    The table's width is a multiple of `LANES`. `rows` and `roots` have room for a chunk.
    """
    n_rows, width = table.shape
    n_whole, stride = width - width % _WIDE, packed.shape[1]
    for start in range(0, n_rows, CHUNK_ROWS):
        for replicate in range(len(weights)):
            chunk = weights[replicate, start : start + CHUNK_ROWS]
            n_packed = 0
            for place in range(len(chunk)):
                rows[n_packed] = place
                n_packed += chunk[place] > 0
            for place in range(n_packed):
                roots[place] = chunk[rows[place]]
            for place in range(n_packed):
                roots[place] = math.sqrt(roots[place])
            for column in range(0, n_whole, _WIDE):
                for place in range(n_packed):
                    wide = load(table, (start + rows[place]) * width + column, _WIDE)
                    store(packed, place * stride + column, wide * roots[place])
            for column in range(n_whole, width, LANES):
                for place in range(n_packed):
                    values = load(table, (start + rows[place]) * width + column, LANES)
                    store(packed, place * stride + column, values * roots[place])
            ahead = (start + CHUNK_ROWS) * width
            _add_products(packed, n_packed, width, moments[replicate], table, ahead)


@helper
def _add_squares(packed: Floats, n_rows: int, probes: Probes) -> None:
    width, directions, zero = packed.shape[1], probes.directions, splat(0.0, LANES)
    for row in range(n_rows, n_rows + -n_rows % LANES):
        for column in range(width):
            packed[row, column] = 0
    for probe in range(0, len(directions), 2):
        first_squares = second_squares = zero
        for start in range(0, n_rows * width, LANES * width):
            first = second = (zero, zero, zero, zero)
            for column in range(0, width, LANES):
                rows = (
                    load(packed, start + column, LANES),
                    load(packed, start + width + column, LANES),
                    load(packed, start + 2 * width + column, LANES),
                    load(packed, start + 3 * width + column, LANES),
                )
                at = probe * width + column
                first = _along(first, rows, load(directions, at, LANES))
                second = _along(second, rows, load(directions, at + width, LANES))
            firsts, seconds = _totals(packed, first), _totals(packed, second)
            first_squares = multiply_add(firsts, firsts, first_squares)
            second_squares = multiply_add(seconds, seconds, second_squares)
        for lane in range(LANES):
            probes.squares[probe] += first_squares[lane]
            probes.squares[probe + 1] += second_squares[lane]


@helper
def _along(
    sums: tuple[Vector, ...], rows: tuple[Vector, ...], direction: Vector
) -> tuple[Vector, ...]:
    return (
        multiply_add(rows[0], direction, sums[0]),
        multiply_add(rows[1], direction, sums[1]),
        multiply_add(rows[2], direction, sums[2]),
        multiply_add(rows[3], direction, sums[3]),
    )


@helper
def _totals(like: Floats, sums: tuple[Vector, ...]) -> Vector:
    """Return a vector of the totals of four vectors. Each step is one shuffle on most CPUs."""
    left, right = _pairs(like, sums[0], sums[1]), _pairs(like, sums[2], sums[3])
    lows = vector_of(like, (left[0], left[1], right[0], right[1]))
    return lows + vector_of(like, (left[2], left[3], right[2], right[3]))


@helper
def _pairs(like: Floats, one: Vector, other: Vector) -> Vector:
    evens = vector_of(like, (one[0], other[0], one[2], other[2]))
    return evens + vector_of(like, (one[1], other[1], one[3], other[3]))


@helper
def _add_products(
    packed: Floats, n_rows: int, n_columns: int, moments: Floats, source: Array, ahead: int
) -> None:
    """The next chunk, at `ahead` in `source`, is fetched from memory while the tiles compute."""
    for top in range(0, n_columns, LANES):
        left, n_left = 0, top // _WIDE + 1
        while n_left:
            # A tile one vector wide waits for its own sums, so four vectors go as two and two.
            n_vectors = 2 if n_left == 4 else min(n_left, 3)
            if n_vectors == 3:
                _add_tile(packed, n_rows, top, left, moments, source, ahead, _THREE)
            elif n_vectors == 2:
                _add_tile(packed, n_rows, top, left, moments, source, ahead, _TWO)
            else:
                _add_tile(packed, n_rows, top, left, moments, source, ahead, _ONE)
            left, n_left = left + n_vectors * _WIDE, n_left - n_vectors
            ahead += n_rows * LANES


@helper
def _add_tile(
    packed: Floats,
    n_rows: int,
    top: int,
    left: int,
    moments: Floats,
    source: Array,
    ahead: int,
    offsets: tuple[int, ...],
) -> None:
    """Add four rows of `moments`, at the vectors that lie `offsets` from `left`.

    The tuple's length is known at compile time, and sums that are never stored are never computed.
    """
    width, zero = packed.shape[1], splat(0.0, _WIDE)
    first = second = third = fourth = (zero, zero, zero)
    for row in range(n_rows):
        prefetch(source, ahead + row * LANES)
        start = row * width
        values = (
            load(packed, start + left, _WIDE),
            load(packed, start + left + _WIDE * (len(offsets) > 1), _WIDE),
            load(packed, start + left + 2 * _WIDE * (len(offsets) > 2), _WIDE),
        )
        first = _accumulate(first, values, load(packed, start + top, 1)[0])
        second = _accumulate(second, values, load(packed, start + top + 1, 1)[0])
        third = _accumulate(third, values, load(packed, start + top + 2, 1)[0])
        fourth = _accumulate(fourth, values, load(packed, start + top + 3, 1)[0])
    tile = first, second, third, fourth
    for line in range(LANES):
        for vector in range(len(offsets)):
            at, sums = (top + line) * width + left + offsets[vector], tile[line]
            store(moments, at, load(moments, at, _WIDE) + sums[vector])


@helper
def _accumulate(
    sums: tuple[Vector, ...], values: tuple[Vector, ...], factor: float
) -> tuple[Vector, ...]:
    return (
        multiply_add(values[0], factor, sums[0]),
        multiply_add(values[1], factor, sums[1]),
        multiply_add(values[2], factor, sums[2]),
    )
