"""The steps in the life of a node: open it, split its rows, and give it children."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Indices, Ints, Record
from fastlearn_kernels.compiler import helper
from fastlearn_kernels.random import draw
from fastlearn_kernels.simd import prefetch
from fastlearn_kernels.tree.candidates import LEFT_CHILD
from fastlearn_kernels.tree.gather import gather_column
from fastlearn_kernels.tree.layout import (
    ABOVE_ALL_KEYS,
    LEAF,
    PERFECT,
    UNDEFINED,
    RankedFeatures,
    Workspace,
)
from fastlearn_kernels.tree.subsets import apply_subset
from fastlearn_kernels.tree.targets import add_count_track, describe, total_size, weigh_rows

# Rounding in the weights must not forbid a leaf of exactly the least weight.
_WEIGHT_TOLERANCE = 1 - 1e-12
# More values than this between the sides of a split are taken for a continuum.
_GRID_VALUES = 256


class Problem(NamedTuple):
    """What one tree is grown from. Threads share it, each on its own range of `samples`."""

    features: RankedFeatures
    samples: Ints
    weights: Floats  # [row], for one repeat; empty if all are 1
    sizes: Indices  # see `targets.size_of`
    directions: Array  # [feature]: monotonic constraints on value[0, 0]
    limits: Array


@helper
def open_node(
    problem: Problem, target: Any, work: Workspace, node: Record, bud: Record, value: Floats
) -> bool:
    """Make the node a leaf with its value and impurity. Say whether to search it for a split."""
    search, limits = work.search[0], problem.limits[0]
    samples = problem.samples[bud.start : bud.stop]
    search.logarithmic, search.random_cuts = limits.logarithmic, limits.random_cuts
    weigh_rows(search, work.tracks, samples, problem.weights)
    search.size = total_size(samples, problem.sizes) if len(problem.sizes) else search.count
    describe(target, work, samples, value)
    if not bud.lower <= value[0, 0] <= bud.upper:
        value[0, 0] = min(max(value[0, 0], bud.lower), bud.upper)
        if value.shape[1] == 2:
            value[0, 1] = 1.0 - value[0, 0]

    make_leaf(node)
    node.impurity, node.n_node_samples = search.impurity, search.size
    node.weighted_n_node_samples = search.weight * search.unit
    if bud.depth == 0:
        limits.root_weight = node.weighted_n_node_samples

    min_weight = limits.min_weight_fraction * limits.root_weight * _WEIGHT_TOLERANCE
    search.min_weight = max(min_weight / search.unit, 1.0)
    search.score, search.bar, search.outright, search.varies = -1.0, 0.0, 0.0, False
    if (
        not search.loss > 0.0
        or bud.depth >= limits.max_depth
        or search.size < limits.min_samples_split
        or search.weight < 2 * search.min_weight
    ):
        return False
    search.key, search.lower, search.upper = bud.key, bud.lower, bud.upper
    search.min_count, search.is_root = 0, bud.depth == 0
    search.is_monotonic, search.sums_sides = limits.is_monotonic, limits.sums_sides
    if limits.min_samples_leaf > 1:
        search.min_count = limits.min_samples_leaf
        add_count_track(search, work.tracks, samples, problem.sizes)
    return True


@helper
def make_leaf(node: Record) -> None:
    node.left_child = node.right_child = LEAF
    node.feature, node.threshold, node.missing_go_to_left = UNDEFINED, UNDEFINED, 0
    node.rounds_right = node.is_blurred = False


@helper
def split_node(problem: Problem, work: Workspace, node: Record, bud: Record) -> bool:
    """Part the node's rows by the best split, if there is one that gains enough."""
    search, limits = work.search[0], problem.limits[0]
    step = node.impurity * (node.weighted_n_node_samples / limits.root_weight) / PERFECT
    if search.score < 0.0 or (search.score + 1.0) * step < limits.min_impurity_decrease:
        return False
    samples, keys = problem.samples[bud.start : bud.stop], work.gathered.column
    gather_column(problem.features, work.gathered, samples, search)
    apply_subset(work.subsets, problem.features, work)
    n_left = _partition(samples, keys, search.cut, work.buckets.spare)

    below, above, highest = _keys_around(keys[: len(samples)], np.int32(search.cut))
    column = problem.features.columns[search.feature]
    bud.below, bud.above = column.first_value + below, column.first_value + above
    prefetch(problem.features.values, bud.below)
    prefetch(problem.features.values, (bud.below + bud.above) >> 1)
    prefetch(problem.features.values, bud.above)
    node.feature, node.threshold = search.feature, search.threshold
    # Where training saw no missing value, one follows the majority.
    saw_missing = search.missing_left or highest == column.missing_rank
    left_is_larger = 2 * total_size(samples[:n_left], problem.sizes) > search.size
    node.missing_go_to_left = search.missing_left if saw_missing else left_is_larger
    bud.middle, bud.pivot, bud.improvement = bud.start + n_left, search.pivot, search.score * step
    return True


@helper
def _partition(samples: Ints, keys: Array, cut: int, spare: Ints) -> int:
    """Move the left rows to the front, in order, and return their number."""
    n_left = 0
    last, goes_left = len(samples) - 1, keys[0] <= cut
    for i in range(len(samples)):
        # Writing to both sides costs less than a mispredicted branch. Reading the next key first
        # keeps that load from waiting on these stores.
        sample, next_goes_left = samples[i], keys[min(i + 1, last)] <= cut
        samples[n_left] = spare[i - n_left] = sample
        n_left += goes_left
        goes_left = next_goes_left
    right = samples[n_left:]
    for i in range(len(right)):
        right[i] = spare[i]
    return n_left


@helper
def _keys_around(keys: Array, cut: np.int32) -> tuple[int, int, int]:
    """Return the highest key on the left, and the lowest and highest on the right."""
    below, above, highest = np.int32(-1), ABOVE_ALL_KEYS, cut
    for i in range(len(keys)):
        key = keys[i]
        below = max(below, key if key <= cut else np.int32(-1))
        above = min(above, key if key > cut else ABOVE_ALL_KEYS)
        highest = max(highest, key)
    return int(below), int(above), int(highest)


@helper
def place_threshold(problem: Problem, node: Record, bud: Record) -> None:
    """Put a split's threshold between its two sides. The random splitter has already drawn one."""
    if node.feature == UNDEFINED or problem.features.columns[node.feature].n_categories > 0:
        return
    values = problem.features.values
    below, above = values[bud.below], values[bud.above]
    if not problem.limits[0].random_cuts:
        middle = below / 2 + above / 2
        # Between neighbouring floats the middle rounds to one of them. Infinity stands for missing.
        node.threshold = middle if below <= middle < above or above == math.inf else below
    rounded, low, high = np.float32(node.threshold), np.float32(below), np.float32(above)
    node.is_blurred = low == high
    # If X is float32 itself, the threshold needs no help. On a grid, the values of rows that are not
    # in the node often lie within rounding of it.
    node.rounds_right = rounded > node.threshold and low == below and high == above
    if bud.above - bud.below <= _GRID_VALUES:
        # The first value on the right lies near the middle, which is cached by now.
        at = (bud.below + bud.above) >> 1
        while values[at] > node.threshold:
            at -= 1
        while at < bud.above and values[at] <= node.threshold:
            at += 1
        node.rounds_right |= np.float32(values[at]) == rounded
    node.rounds_right = (node.rounds_right or high == rounded) and low < rounded < math.inf


@helper
def add_children(problem: Problem, nodes: Array, buds: Array, parent: int, first: int) -> None:
    """Make nodes `first` and `first + 1` the children of a split node."""
    node, bud = nodes[parent], buds[parent]
    node.left_child, node.right_child = first, first + 1
    direction = problem.directions[node.feature]
    for side in range(2):
        child = buds[first + side]
        child.start = bud.middle if side else bud.start
        child.stop = bud.stop if side else bud.middle
        child.depth, child.key = bud.depth + 1, draw(bud.key, LEFT_CHILD + side)
        child.lower, child.upper = bud.lower, bud.upper
        if direction != 0:
            if (direction > 0) == (side == 0):
                child.upper = bud.pivot
            else:
                child.lower = bud.pivot
