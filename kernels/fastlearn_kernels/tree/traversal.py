"""Send rows down a tree.

Users may edit a fitted tree, and a pickle may be damaged. So a node counts as a leaf unless its
feature exists and its children come after it, and no tree leads these kernels out of bounds.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Indices, Ints, Record, SparseRows
from fastlearn_kernels.compiler import helper, kernel

# Rows that descend together, a level at a time, so that their cache misses overlap.
BLOCK_ROWS = 128


class DenseRows(NamedTuple):
    values: Array  # [row, feature], float32 or float64


@helper
@functools.singledispatch
def _value(rows: Any, row: int, feature: int) -> float:
    return float(rows.values[row, np.uint64(feature)])


@_value.register
def _sparse_value(rows: SparseRows, row: int, feature: int) -> float:
    start, stop = rows.row_starts[row], rows.row_starts[row + 1]
    while start < stop:
        middle = (start + stop) >> 1
        if rows.features[middle] == feature:
            return float(rows.values[middle])
        if rows.features[middle] < feature:
            start = middle + 1
        else:
            stop = middle
    return 0.0


@helper
def _is_split(nodes: Array, index: int, n_features: int) -> bool:
    node = nodes[np.uint64(index)]
    return bool(
        (min(node.left_child, node.right_child) > index)
        & (max(node.left_child, node.right_child) < len(nodes))
        & (np.uint64(node.feature) < np.uint64(n_features))
    )


@helper
def _child(node: Record, value: float) -> int:
    goes_left = (value <= node.threshold) | (math.isnan(value) & (node.missing_go_to_left != 0))
    return int(node.right_child + goes_left * (node.left_child - node.right_child))


@kernel
def find_leaves(
    nodes: Array, rows: Any, n_features: int, start: int, stop: int, leaves: Ints, scratch: Indices
) -> None:
    """Write the leaf of rows `start` to `stop`. `scratch` has three numbers for each row of a block."""
    active, reached, goes_on = scratch[0], scratch[1], scratch[2]
    for first in range(start, stop, BLOCK_ROWS):
        n_active = min(BLOCK_ROWS, stop - first)
        for at in range(n_active):
            active[at], reached[at] = first + at, 0
        while n_active > 0:
            # Three loops, so that no load that may miss waits for the address of a store.
            for at in range(n_active):
                goes_on[at] = _is_split(nodes, reached[at], n_features)
            n_left = 0
            for at in range(n_active):
                row, index, is_split = active[at], reached[at], goes_on[at]
                leaves[row] = index
                active[np.uint64(n_left)], reached[np.uint64(n_left)] = row, index
                n_left += is_split
            n_active = n_left
            for at in range(n_active):
                node = nodes[reached[at]]
                reached[at] = _child(node, _value(rows, active[at], node.feature))


@kernel
def find_parents(nodes: Array, n_features: int, parents: Ints, depths: Ints) -> None:
    """Write each node's parent and depth. Both start as zeros."""
    for index in range(len(nodes)):
        if _is_split(nodes, index, n_features):
            for child in (nodes[index].left_child, nodes[index].right_child):
                parents[child], depths[child] = index, depths[index] + 1


@kernel
def list_paths(parents: Ints, leaves: Ints, path_starts: Ints, paths: Ints) -> None:
    """Write the nodes from the root to each leaf."""
    for row in range(len(leaves)):
        index = leaves[row]
        for at in range(path_starts[row + 1] - 1, path_starts[row] - 1, -1):
            paths[at], index = index, parents[index]


@kernel
def add_partial_dependence(
    nodes: Array, values: Floats, grid: Floats, places: Ints, shares: Floats, out: Floats
) -> None:
    """Add the mean prediction at each grid point, over the training rows' other features.

    `places[feature]` is the feature's column in `grid`, or -1. `shares` is scratch, by node.
    """
    for point in range(len(grid)):
        for index in range(len(nodes)):
            shares[index] = index == 0
        for index in range(len(nodes)):
            node, share = nodes[index], shares[index]
            if share == 0.0:
                continue
            if not _is_split(nodes, index, len(places)):
                out[point] += share * values[index]
            elif places[node.feature] >= 0:
                shares[_child(node, grid[point, places[node.feature]])] = share
            else:
                for child in (node.left_child, node.right_child):
                    fraction = nodes[child].weighted_n_node_samples / node.weighted_n_node_samples
                    shares[child] = share * fraction
