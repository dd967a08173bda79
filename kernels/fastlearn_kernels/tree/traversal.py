"""Send rows down a tree, which is first laid out as compact *steps*."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Indices, Ints, SparseRows, record_dtype
from fastlearn_kernels.compiler import helper, kernel
from fastlearn_kernels.tree.structure import is_split

# Rows that descend together, a level at a time, so that their cache misses overlap.
BLOCK_ROWS = 256
# Levels between two looks for the rows that have reached a leaf.
_LEVELS = 4

# Steps are in breadth-first order. A leaf is its own left child, and has an infinite threshold.
STEP = record_dtype(
    threshold=np.float64,
    left=np.uint32,  # the right child comes next
    test=np.uint32,  # twice the feature, plus 1 if missing values go right
)


class Route(NamedTuple):
    steps: Array
    nodes: Indices  # [step]: its index in the tree


class CategoricalRoute(NamedTuple):
    """A node's listed categories go the other way than missing values. All others go with them."""

    steps: Array
    nodes: Indices
    starts: Ints  # [node]: where its list starts in `codes`
    codes: Indices


class DenseRows(NamedTuple):
    values: Array  # [row, feature], float32 or float64


@kernel
def lay_out(nodes: Array, n_features: int, route: Route) -> int:
    """Write the steps of the nodes that the root leads to, and return their number."""
    route.nodes[0], n_steps, at = 0, 1, 0
    while at < n_steps:
        index, step = route.nodes[at], route.steps[at]
        step.threshold, step.left, step.test = math.inf, at, 0
        if is_split(nodes, index, n_features) and n_steps + 2 <= len(nodes):
            node = nodes[index]
            step.threshold, step.left = node.threshold, n_steps
            step.test = 2 * node.feature + (node.missing_go_to_left == 0)
            route.nodes[n_steps], route.nodes[n_steps + 1] = node.left_child, node.right_child
            n_steps += 2
        at += 1
    return n_steps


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
def _exceeds(route: Any, at: int, value: float) -> bool:
    step = route.steps[at]
    return bool((value > step.threshold) | (math.isnan(value) & (step.test & 1 != 0)))


@helper
@functools.singledispatch
def _goes_right(route: Any, at: int, value: float) -> bool:
    return _exceeds(route, at, value)


@_goes_right.register
def _category_goes_right(route: CategoricalRoute, at: int, value: float) -> bool:
    step, node = route.steps[at], route.nodes[at]
    start, stop = route.starts[node], route.starts[node + 1]
    if start == stop or step.left == at:
        return _exceeds(route, at, value)
    while stop - start > 1:
        middle = (start + stop) >> 1
        start, stop = (middle, stop) if route.codes[middle] <= value else (start, middle)
    return bool((route.codes[start] == value) != (step.test & 1 != 0))


@kernel
def find_leaves(route: Any, rows: Any, start: int, leaves: Ints, scratch: Indices) -> None:
    """Write the leaves of the rows from `start` on. `scratch` has three numbers for each of a block."""
    steps, active, reached, goes_on = route.steps, scratch[0], scratch[1], scratch[2]
    n_levels = min(_LEVELS, len(steps) // 2)
    for first in range(0, len(leaves), BLOCK_ROWS):
        n_active = min(BLOCK_ROWS, len(leaves) - first)
        for i in range(n_active):
            active[i], reached[i] = start + first + i, 0
        while n_active > 0:
            for _ in range(n_levels):
                for i in range(n_active):
                    at = reached[i]
                    value = _value(rows, active[i], steps[at].test >> 1)
                    reached[i] = steps[at].left + _goes_right(route, at, value)
            # Two loops, so that no load that may miss waits for the address of a store.
            for i in range(n_active):
                goes_on[i] = steps[reached[i]].left != reached[i]
            n_left = 0
            for i in range(n_active):
                row, at, is_inside = active[i], reached[i], goes_on[i]
                leaves[np.uint64(row - start)] = at
                active[np.uint64(n_left)], reached[np.uint64(n_left)] = row, at
                n_left += is_inside
            n_active = n_left
    for i in range(len(leaves)):
        leaves[i] = route.nodes[np.uint64(leaves[i])]


@kernel
def add_leaf_values(values: Floats, leaves: Ints, sums: Floats) -> None:
    """Add `values[leaves]` to `sums`."""
    for i in range(len(leaves)):
        value, total = values[np.uint64(leaves[i])], sums[i]
        for column in range(len(total)):
            total[column] += value[column]
