"""The register tile: the dot products of 6 rows with a cache line of others.

A line is 16 float32 or 8 float64 values, so the tile takes 12 of the 16 AVX2 registers, and each
feature costs two loads, six broadcasts and twelve fused multiply-adds. Both operands are packed as
[group, feature, row], with `TILE_ROWS` rows to a group on one side, and a line on the other.
"""

from typing import Any

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Ints, empty_lines
from fastlearn_kernels.compiler import helper, kernel
from fastlearn_kernels.simd import Vector, load_line, multiply_add

TILE_ROWS = 6
_PACKED_FEATURES = 128


def allocate_groups(n_rows: int, n_features: int, group_rows: int, dtype: Any) -> Array:
    """Return an uninitialised [group, feature, row] array that starts on a cache line."""
    return empty_lines((-(-n_rows // group_rows), n_features, group_rows), dtype)


@kernel
def pack_groups(
    X: Array, rows: Ints, centre: Floats, factors: Floats, groups: Array, norms: Floats
) -> None:
    """Pack `(X[rows] - centre) * factors`, padded with zeros, and write its squared row norms."""
    n_groups, n_features, group_rows = groups.shape
    for group in range(n_groups):
        first = group * group_rows
        for place in range(group_rows):
            norms[first + place] = 0.0
        # Some features at a time, so that wide rows do not write each cache line many times over.
        for start in range(0, n_features, _PACKED_FEATURES):
            for place in range(group_rows):
                position = first + place
                norm = norms[position]
                for feature in range(start, min(start + _PACKED_FEATURES, n_features)):
                    value = 0.0
                    if position < len(rows):
                        value = (X[rows[position], feature] - centre[feature]) * factors[feature]
                    groups[group, feature, place] = value
                    norm += value * value
                norms[position] = norm


@helper
def multiply_tile(
    tiles: Array, tile: int, lines: Array, line: int, start: Vector, begin: int, end: int
) -> tuple[Vector, ...]:
    """Return `start` plus the dot products with a line's rows, for each row of a tile.

    The products are over the features from `begin` to `end`.
    """
    _, n_features, width = lines.shape
    first = second = third = fourth = fifth = sixth = start
    group = np.uint64(tile)
    for at in range(begin, min(end, n_features)):
        feature = np.uint64(at)
        others = load_line(lines, (line * n_features + at) * width)
        first = multiply_add(others, tiles[group, feature, 0], first)
        second = multiply_add(others, tiles[group, feature, 1], second)
        third = multiply_add(others, tiles[group, feature, 2], third)
        fourth = multiply_add(others, tiles[group, feature, 3], fourth)
        fifth = multiply_add(others, tiles[group, feature, 4], fifth)
        sixth = multiply_add(others, tiles[group, feature, 5], sixth)
    return first, second, third, fourth, fifth, sixth
