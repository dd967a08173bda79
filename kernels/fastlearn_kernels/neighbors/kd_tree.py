"""A k-d tree whose nodes have 16 children, so that one vector measures all their boxes.

Rows are put in k-d order, with every cut at a power of two. Each 16 rows are then a leaf, each 16
leaves a node, and so on. A box's distance is added up like a row's from terms that are no larger, and
rounding is monotonic, so it is a true lower bound and needs no margin.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fastlearn_kernels.arrays import Floats, Ints
from fastlearn_kernels.bits import bit_length, lowest_bit
from fastlearn_kernels.compiler import helper, kernel
from fastlearn_kernels.distances.metrics import (
    PANEL_ROWS,
    add_term,
    finish,
    reduce_panel,
    reduced_limit,
)
from fastlearn_kernels.neighbors.heaps import Heaps, push, would_enter
from fastlearn_kernels.random import below, draw
from fastlearn_kernels.simd import Vector, bitmask, load, splat

# Eight levels of nodes hold 2³² rows.
STACK_SIZE = 9 * PANEL_ROWS
# Rows that are sampled to choose the feature to cut.
_SAMPLED_ROWS = 16


class KDTree(NamedTuple):
    """Nodes are numbered level by level, from the leaves to the root."""

    rows: Ints  # [position]: the row of X
    panels: Floats  # [leaf, feature, position]
    first_children: Ints  # [node - number of leaves], like the next three
    n_children: Ints
    lows: Floats  # [:, feature, child]
    highs: Floats
    first_rows: Ints  # [node]: the lowest row under it


@kernel
def cut_ranges(
    X: Floats, weights: Floats, rows: Ints, keys: Floats, size: int, smallest: int
) -> None:
    """Put `rows` in k-d order, from ranges of `size` (a power of two) down to `smallest`."""
    while size > smallest:
        for start in range(0, len(rows) - size // 2, size):
            part = rows[start : start + size]
            feature = _widest_feature(X, weights, part)
            for at in range(len(part)):
                keys[at] = X[part[at], feature]
            _select(keys, part, size // 2)
        size //= 2


@helper
def _widest_feature(X: Floats, weights: Floats, rows: Ints) -> int:
    step = max(len(rows) // (_SAMPLED_ROWS + bit_length(len(rows)) ** 2 // 4), 1)
    widest, widest_spread = 0, -1.0
    for feature in range(X.shape[1]):
        origin, count, total, squares = X[rows[0], feature], 0, 0.0, 0.0
        for at in range(0, len(rows), step):
            value = X[rows[at], feature] - origin
            count, total, squares = count + 1, total + value, squares + value * value
        spread = (squares - total * total / count) * weights[feature]
        if spread > widest_spread:
            widest, widest_spread = feature, spread
    if widest_spread > 0.0:
        return widest
    # The sample was one repeated point. Cutting off the others keeps their boxes apart from it.
    for row in rows:
        for feature in range(X.shape[1]):
            if X[row, feature] != X[rows[0], feature] and weights[feature] > 0.0:
                return feature
    return 0


@helper
def _select(keys: Floats, rows: Ints, n_first: int) -> None:
    """Move the `n_first` least (key, row) pairs to the front. No two are equal."""
    start, stop = 0, len(rows)
    while start < n_first < stop:
        chosen = start + below(draw(np.uint64(start), stop), stop - start)
        pivot, pivot_row = keys[chosen], rows[chosen]
        keys[chosen], rows[chosen] = keys[stop - 1], rows[stop - 1]
        front = start
        for at in range(np.uint64(start), np.uint64(stop - 1)):
            key, row, place = keys[at], rows[at], np.uint64(front)
            keys[at], rows[at] = keys[place], rows[place]
            keys[place], rows[place] = key, row
            front += (key < pivot) | ((key == pivot) & (row < pivot_row))
        keys[stop - 1], rows[stop - 1] = keys[front], rows[front]
        keys[front], rows[front] = pivot, pivot_row
        if front < n_first:
            start = front + 1
        else:
            stop = front


@kernel
def fill_boxes(tree: KDTree) -> None:
    """Compute the boxes and first rows, from the leaves up."""
    n_leaves, n_features, _ = tree.panels.shape
    for leaf in range(n_leaves):
        tree.first_rows[leaf] = tree.rows[leaf * PANEL_ROWS]
        for position in range(leaf * PANEL_ROWS, min((leaf + 1) * PANEL_ROWS, len(tree.rows))):
            tree.first_rows[leaf] = min(tree.first_rows[leaf], tree.rows[position])
    for parent in range(len(tree.first_children)):
        first_row = tree.first_rows[tree.first_children[parent]]
        for place in range(tree.n_children[parent]):
            child = tree.first_children[parent] + place
            first_row = min(first_row, tree.first_rows[child])
            if child < n_leaves:
                lows = highs = tree.panels[child]
                size = min(PANEL_ROWS, len(tree.rows) - child * PANEL_ROWS)
            else:
                lows, highs = tree.lows[child - n_leaves], tree.highs[child - n_leaves]
                size = tree.n_children[child - n_leaves]
            for feature in range(n_features):
                low, high = math.inf, -math.inf
                for lane in range(size):
                    low = lows[feature, lane] if lows[feature, lane] < low else low
                    high = highs[feature, lane] if highs[feature, lane] > high else high
                tree.lows[parent, feature, place], tree.highs[parent, feature, place] = low, high
        tree.first_rows[n_leaves + parent] = first_row


@kernel
def search_tree(
    metric: Any, tree: KDTree, queries: Floats, heaps: Heaps, stack: Ints, floors: Floats
) -> int:
    """Push every row that may be among a query's nearest. Return how many nodes that visited."""
    n_leaves, n_visited = len(tree.panels), 0
    for query in range(len(queries)):
        point, limit = queries[query], reduced_limit(metric, heaps.distances[query, 0])
        stack[0], floors[0], height = len(tree.first_rows) - 1, 0.0, 1
        while height > 0:
            height -= 1
            node, floor = stack[height], floors[height]
            if floor > limit:
                continue
            # At a tie with the farthest neighbour, only a lower row can enter.
            if floor + floor * 1e-6 + 1e-300 >= limit and not would_enter(
                heaps, query, finish(metric, floor), tree.first_rows[node]
            ):
                continue
            n_visited += 1
            if node < n_leaves:
                reduced = reduce_panel(metric, point, tree.panels, node)
                size = min(PANEL_ROWS, len(tree.rows) - node * PANEL_ROWS)
                near = bitmask(reduced <= limit) & ((1 << size) - 1)
                while near:
                    lane = lowest_bit(near)
                    near &= near - 1
                    push(
                        heaps,
                        query,
                        finish(metric, reduced[lane]),
                        tree.rows[node * PANEL_ROWS + lane],
                    )
                    limit = reduced_limit(metric, heaps.distances[query, 0])
                continue

            reduced = _reduce_boxes(metric, point, tree, node - n_leaves)
            near = bitmask(reduced <= limit) & ((1 << tree.n_children[node - n_leaves]) - 1)
            bottom = height
            while near:
                # Stack them with the nearest on top, and among equals the first.
                lane = lowest_bit(near)
                near &= near - 1
                hole = height
                while hole > bottom and floors[hole - 1] <= reduced[lane]:
                    stack[hole], floors[hole] = stack[hole - 1], floors[hole - 1]
                    hole -= 1
                stack[hole], floors[hole] = (
                    tree.first_children[node - n_leaves] + lane,
                    reduced[lane],
                )
                height += 1
    return n_visited


@helper
def _reduce_boxes(metric: Any, point: Floats, tree: KDTree, parent: int) -> Vector:
    total = splat(0.0, PANEL_ROWS)
    for feature in range(len(point)):
        at = (parent * len(point) + feature) * PANEL_ROWS
        nearest = min(
            max(load(tree.lows, at, PANEL_ROWS), point[feature]), load(tree.highs, at, PANEL_ROWS)
        )
        total = add_term(metric, total, nearest - point[feature], feature)
    return total
