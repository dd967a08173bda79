"""Send rows down a tree, which is first laid out as compact *steps*."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from fastlearn_kernels.arrays import (
    LINE_BYTES,
    Array,
    Floats,
    Indices,
    Ints,
    SparseRows,
    record_dtype,
)
from fastlearn_kernels.bits import bit_length
from fastlearn_kernels.compiler import helper, kernel
from fastlearn_kernels.simd import prefetch
from fastlearn_kernels.tree.structure import is_split

# Rows that descend together, a level at a time, so that their cache misses overlap.
BLOCK_ROWS = 256
# Levels between two looks for the rows that have reached a leaf.
_LEVELS = 4
_ABREAST = 8

# Steps are in breadth-first order. A leaf is its own left child, and has an infinite threshold.
STEP = record_dtype(
    threshold=np.float64,
    left=np.uint32,  # the right child comes next
    feature=np.uint32,
)
_STEPS_PER_LINE = LINE_BYTES // STEP.itemsize
# A few rows visit little of a large tree, so no more steps than this are fetched ahead for each.
_STEPS_PER_ROW = 16


class Route(NamedTuple):
    steps: Array
    nodes: Indices  # [step]: its index in the tree
    missing_right: Array  # [step]


class CategoricalRoute(NamedTuple):
    """A node's listed categories go the other way than missing values. All others go with them."""

    steps: Array
    nodes: Indices
    missing_right: Array
    starts: Ints  # [node]: where its list starts in `codes`
    codes: Indices


class DenseRows(NamedTuple):
    values: Array  # [row, feature], float32 or float64


class MarkedRows(NamedTuple):
    """Sparse rows. Most values that a tree asks for are 0, which one bit shows without a search."""

    entries: SparseRows
    # uint64 [row, word], a power of two wide: bit `feature` modulo their number is set for each entry.
    marks: Array


@kernel
def mark_entries(rows: MarkedRows) -> None:
    """Fill `marks`, which is zeros."""
    entries = rows.entries
    for row in range(len(rows.marks)):
        for at in range(entries.row_starts[row], entries.row_starts[row + 1]):
            word, bit = _mark_of(rows, entries.features[at])
            rows.marks[row, word] |= bit


@helper
def _mark_of(rows: MarkedRows, feature: int) -> tuple[np.uint64, np.uint64]:
    word = np.uint64((feature >> 6) & (rows.marks.shape[1] - 1))
    return word, np.uint64(1) << np.uint64(feature & 63)


@kernel
def lay_out(nodes: Array, n_features: int, route: Route) -> int:
    """Write the steps of the nodes that the root leads to, and return their number."""
    route.nodes[0], n_steps, at = 0, 1, 0
    while at < n_steps:
        index, step = route.nodes[at], route.steps[at]
        step.threshold, step.left, step.feature = math.inf, at, 0
        route.missing_right[at] = False
        if is_split(nodes, index, n_features) and n_steps + 2 <= len(nodes):
            node = nodes[index]
            step.threshold, step.left = node.threshold, n_steps
            step.feature, route.missing_right[at] = node.feature, node.missing_go_to_left == 0
            route.nodes[n_steps], route.nodes[n_steps + 1] = node.left_child, node.right_child
            n_steps += 2
        at += 1
    return n_steps


@helper
@functools.singledispatch
def _value(rows: Any, row: int, feature: int) -> float:
    return float(rows.values[row, feature])


@_value.register
def _sparse_value(rows: MarkedRows, row: int, feature: int) -> float:
    word, bit = _mark_of(rows, feature)
    if not rows.marks[row, word] & bit:
        return 0.0
    entries = rows.entries
    at = entries.row_starts[row]
    size = entries.row_starts[row + 1] - at
    while size > 1:  # a bisection without a branch to mispredict
        half = size >> 1
        at, size = at + half * (entries.features[at + half] <= feature), size - half
    return float(entries.values[at]) if entries.features[at] == feature else 0.0


@helper
@functools.singledispatch
def _prefetch_rows(rows: Any, first: int, n_levels: int) -> None:
    """Fetch the next rows in order, if a descent would miss the cache on most of their lines."""
    width, step = rows.values.shape[1], LINE_BYTES // rows.values.itemsize
    if step < width <= 2 * n_levels * step:
        for at in range(first * width, (first + _ABREAST) * width, step):
            prefetch(rows.values, at)


@_prefetch_rows.register
def _leave_sparse_rows(rows: MarkedRows, first: int, n_levels: int) -> None:
    pass


@helper
def _exceeds(route: Any, at: int, value: float) -> bool:
    if math.isnan(value):
        return bool(route.missing_right[at])
    return bool(value > route.steps[at].threshold)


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
    return bool((route.codes[start] == value) != route.missing_right[at])


@helper
def _next(route: Any, rows: Any, row: int, at: int) -> int:
    step = route.steps[at]
    return int(step.left + _goes_right(route, at, _value(rows, row, step.feature)))


@helper
def _descend(route: Any, rows: Any, active: Indices, reached: Indices, n_levels: int) -> None:
    """Take `_ABREAST` rows some levels down. With no store in between, their loads overlap."""
    a, b, c, d = int(reached[0]), int(reached[1]), int(reached[2]), int(reached[3])
    e, f, g, h = int(reached[4]), int(reached[5]), int(reached[6]), int(reached[7])
    for _ in range(n_levels):
        a, b = _next(route, rows, active[0], a), _next(route, rows, active[1], b)
        c, d = _next(route, rows, active[2], c), _next(route, rows, active[3], d)
        e, f = _next(route, rows, active[4], e), _next(route, rows, active[5], f)
        g, h = _next(route, rows, active[6], g), _next(route, rows, active[7], h)
    reached[0], reached[1], reached[2], reached[3] = a, b, c, d
    reached[4], reached[5], reached[6], reached[7] = e, f, g, h


@helper
def _reach_leaves(
    route: Any, root: int, n_steps: int, rows: Any, start: int, ends: Ints, scratch: Indices
) -> None:
    """Write the steps at which a block of rows, from `start` on, end in the tree at step `root`."""
    steps, active, reached, goes_on = route.steps, scratch[0], scratch[1], scratch[2]
    n_active = len(ends)
    # Past the active rows stand valid ones, which descend for nothing.
    for i in range(-(-n_active // _ABREAST) * _ABREAST):
        active[i], reached[i] = start + min(i, n_active - 1), root
    # Few rows end above the depth of a balanced tree.
    n_levels = bit_length(n_steps) - 1
    while n_active > 0:
        for i in range(0, n_active, _ABREAST):
            if n_active == len(ends):
                _prefetch_rows(rows, start + i + _ABREAST, n_levels)
            _descend(route, rows, active[i:], reached[i:], n_levels)
        n_levels = _LEVELS
        # Two loops, so that no load that may miss waits for the address of a store.
        n_inside = 0
        for i in range(n_active):
            goes_on[i] = steps[reached[i]].left != reached[i]
            n_inside += goes_on[i]
        if n_inside == 0 and n_active == len(ends):  # as is usual in a shallow tree
            for i in range(n_active):
                ends[i] = reached[i]
            return
        n_left = 0
        for i in range(n_active):
            row, at, is_inside = active[i], reached[i], goes_on[i]
            ends[row - start] = at
            active[n_left], reached[n_left] = row, at
            n_left += is_inside
        n_active = n_left


@kernel
def find_leaves(route: Any, rows: Any, start: int, leaves: Ints, scratch: Indices) -> None:
    """Write the leaves of the rows from `start` on. `scratch` has three numbers for each of a block."""
    steps = route.steps
    # Descents would fetch the steps one miss at a time. In order, they arrive sooner.
    for at in range(0, min(len(steps), _STEPS_PER_ROW * len(leaves)), _STEPS_PER_LINE):
        prefetch(steps, at)
    for first in range(0, len(leaves), BLOCK_ROWS):
        block = leaves[first : first + BLOCK_ROWS]
        _reach_leaves(route, 0, len(steps), rows, start + first, block, scratch)
    for i in range(len(leaves)):
        leaves[i] = route.nodes[leaves[i]]


@kernel
def add_joined_trees(
    route: Any,
    roots: Ints,
    values: Floats,
    rows: DenseRows,
    sums: Floats,
    ends: Ints,
    scratch: Indices,
) -> None:
    """Add the leaves' `values`, by step, to `sums[column, row]`. The trees take the columns in turn.

    Tree t has the steps from `roots[t]` to `roots[t + 1]`. `ends` is scratch for a block of rows.
    """
    n_columns, n_rows = sums.shape
    for first in range(0, n_rows, BLOCK_ROWS):
        block = ends[: min(BLOCK_ROWS, n_rows - first)]
        for tree in range(len(roots) - 1):
            root, totals = roots[tree], sums[tree % n_columns, first:]
            _reach_leaves(route, root, roots[tree + 1] - root, rows, first, block, scratch)
            for i in range(len(block)):
                totals[i] += values[block[i]]


@kernel
def spread_rows(rows: SparseRows, start: int, places: Ints, table: Floats) -> None:
    """Write the entries of the rows from `start` on into a table of zeros, at `places[feature]`."""
    for i in range(len(table)):
        for entry in range(rows.row_starts[start + i], rows.row_starts[start + i + 1]):
            table[i, places[rows.features[entry]]] = rows.values[entry]


@kernel
def find_stump_leaves(route: Route, column: Floats, leaves: Ints) -> None:
    """Write the leaves of a tree with one split, from the values of its feature."""
    left, right = route.nodes[1], route.nodes[2]
    for row in range(len(column)):
        leaves[row] = right if _exceeds(route, 0, column[row]) else left


@kernel
def add_leaf_values(values: Floats, leaves: Ints, sums: Floats) -> None:
    """Add `values[leaves]` to `sums`."""
    for i in range(len(leaves)):
        ahead = leaves[min(i + _ABREAST, len(leaves) - 1)] * values.shape[1]
        for column in range(0, values.shape[1], LINE_BYTES // 8):
            prefetch(values, ahead + column)
        value, total = values[leaves[i]], sums[i]
        for column in range(len(total)):
            total[column] += value[column]
