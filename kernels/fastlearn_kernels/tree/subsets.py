"""Splits of a categorical feature into two subsets. A missing value is one more category.

A *group* is a category that the node holds, and groups are numbered by rank. With two classes or
one output, the best subset is a prefix of the groups in order of their mean target (Fisher, 1958).
Otherwise every subset of a few groups is tried, and for more, the order of each class or output.

A subset is named by a number, its *cut*, from which any thread can work it out again.
"""

import functools
from typing import Any

import numpy as np

from fastlearn_kernels.arrays import Array, Indices, Ints, Record
from fastlearn_kernels.bits import bit_length, high_half, low_half, lowest_bit, pack
from fastlearn_kernels.compiler import helper, kernel
from fastlearn_kernels.random import below, draw
from fastlearn_kernels.sorting import sort_by_value, sort_words
from fastlearn_kernels.tree.candidates import THRESHOLDS, offer_sums
from fastlearn_kernels.tree.gather import gather_column
from fastlearn_kernels.tree.layout import LANES, NO_GROUP, RankedFeatures, Subsets, Workspace

# Up to this many groups, all subsets are tried where no one order is sure to hold the best.
FEW_GROUPS = 10


@helper
@functools.singledispatch
def search_subsets(subsets: Any, work: Workspace, keys: Array, live: int) -> int:
    """Offer the subsets of the live categorical lanes, and return the other live lanes."""
    return live


@search_subsets.register
def _search_subsets(subsets: Subsets, work: Workspace, keys: Array, live: int) -> int:
    search, column = work.search[0], work.gathered.column
    for index in range(LANES):
        lane = work.buckets.lanes[index]
        if live >> index & 1 and subsets.is_categorical[lane.feature]:
            live ^= 1 << index
            search.varies = True
            for i in range(search.n_rows):
                column[i] = keys[i * LANES + index]
            n_groups = _sum_groups(subsets, work)
            if search.random_cuts:
                _offer_drawn(subsets, work, lane, n_groups)
            elif _tries_all(work, n_groups):
                _offer_all(subsets, work, lane, n_groups)
            else:
                _offer_prefixes(subsets, work, lane, n_groups)
    return live


@helper
@functools.singledispatch
def apply_subset(subsets: Any, features: RankedFeatures, work: Workspace) -> None:
    """If the best split is a subset, make it a cut: give its rows in `column` the key -1."""


@apply_subset.register
def _apply_subset(subsets: Subsets, features: RankedFeatures, work: Workspace) -> None:
    search, column, goes_left = work.search[0], work.gathered.column, subsets.goes_left
    if not subsets.is_categorical[search.feature]:
        return
    n_groups = _sum_groups(subsets, work)
    if search.random_cuts:
        _draw_sides(subsets, search, search.feature, n_groups)
    elif _tries_all(work, n_groups):
        for group in range(n_groups):
            goes_left[group] = search.cut >> group & 1
    else:
        _order_groups(subsets, high_half(search.cut), n_groups)
        for at in range(n_groups):
            goes_left[subsets.order[at]] = at <= low_half(search.cut)
    missing_rank = features.columns[search.feature].missing_rank
    for i in range(search.n_rows):
        if goes_left[subsets.groups[i]]:
            search.missing_left |= column[i] == missing_rank
            column[i] = -1
    search.cut = -1


@helper
def _find_groups(subsets: Subsets, work: Workspace, n_rows: int) -> int:
    """Group the rows by their key in `column`. Leave the groups' keys in the high halves of `words`."""
    column, words, group_of = work.gathered.column, work.buckets.words, subsets.group_of_key
    n_groups = 0
    for i in range(n_rows):
        if group_of[np.uint32(column[i])] == NO_GROUP:
            group_of[np.uint32(column[i])], words[n_groups] = 0, pack(column[i], 0)
            n_groups += 1
    sort_words(words, n_groups, bit_length(len(group_of)), work.buckets.spare)
    for group in range(n_groups):
        group_of[high_half(words[group])] = group
    for i in range(n_rows):
        subsets.groups[i] = group_of[np.uint32(column[i])]
    for group in range(n_groups):
        group_of[high_half(words[group])] = NO_GROUP
    return n_groups


@helper
def _sum_groups(subsets: Subsets, work: Workspace) -> int:
    search, tracks, sums = work.search[0], work.tracks, subsets.sums
    n_groups = _find_groups(subsets, work, search.n_rows)
    for group in range(n_groups):
        for plane in range(search.n_planes):
            sums[group, plane] = 0.0
    for track in range(search.n_tracks):
        for i in range(search.n_rows):
            sums[subsets.groups[i], tracks.targets[track, i]] += tracks.amounts[track, i]
    for group in range(n_groups):
        for plane in range(1, 1 + search.n_summed):
            sums[group, 0] += sums[group, plane]
    return n_groups


@helper
def _tries_all(work: Workspace, n_groups: int) -> bool:
    search, n_orders = work.search[0], 0
    for plane in range(1, 1 + search.n_targets):
        n_orders += work.tracks.planes[plane].curvature > 0.0
    # A limit on the leaves, or a Poisson leaf's need for events, may rule out the best prefix.
    is_limited = search.min_count > 0 or search.min_weight > 1.0
    is_limited |= search.logarithmic and search.n_summed == 0
    return bool(n_groups <= FEW_GROUPS and (n_orders > 1 or is_limited))


@helper
def _empty_left(work: Workspace) -> None:
    for plane in range(work.search[0].n_planes):
        work.buckets.left[plane] = 0.0


@helper
def _move_left(subsets: Subsets, work: Workspace, group: int, sign: float) -> None:
    for plane in range(work.search[0].n_planes):
        work.buckets.left[plane] += sign * subsets.sums[group, plane]


@helper
def _offer_left(work: Workspace, lane: Record, cut: int) -> None:
    left = work.buckets.left
    offer_sums(work.search[0], work.tracks.planes, lane, cut, left, left[0])


@helper
def _offer_all(subsets: Subsets, work: Workspace, lane: Record, n_groups: int) -> None:
    """The cut has a bit for each group on the left. In Gray's code, each step moves one group."""
    _empty_left(work)
    for step in range(1, 1 << (n_groups - 1)):
        group, cut = lowest_bit(step), step ^ (step >> 1)
        _move_left(subsets, work, group, 1.0 if cut >> group & 1 else -1.0)
        _offer_left(work, lane, cut)


@helper
def _offer_prefixes(subsets: Subsets, work: Workspace, lane: Record, n_groups: int) -> None:
    """The cut packs the plane that orders the groups, and the place of the last on the left."""
    for plane in range(1, 1 + work.search[0].n_targets):
        if work.tracks.planes[plane].curvature > 0.0:
            _order_groups(subsets, plane, n_groups)
            _empty_left(work)
            for at in range(n_groups - 1):
                _move_left(subsets, work, subsets.order[at], 1.0)
                _offer_left(work, lane, int(pack(plane, at)))


@helper
def _order_groups(subsets: Subsets, plane: int, n_groups: int) -> None:
    for group in range(n_groups):
        subsets.means[group] = subsets.sums[group, plane] / subsets.sums[group, 0]
    sort_by_value(subsets.order, n_groups, subsets.means)


@helper
def _offer_drawn(subsets: Subsets, work: Workspace, lane: Record, n_groups: int) -> None:
    _draw_sides(subsets, work.search[0], lane.feature, n_groups)
    _empty_left(work)
    for group in range(n_groups):
        if subsets.goes_left[group]:
            _move_left(subsets, work, group, 1.0)
    _offer_left(work, lane, 0)


@helper
def _draw_sides(subsets: Subsets, search: Record, feature: int, n_groups: int) -> None:
    """Toss a coin for each group. If all fall alike, move one."""
    key, n_left = draw(draw(search.key, THRESHOLDS), feature), 0
    for group in range(n_groups):
        subsets.goes_left[group] = draw(key, group) & np.uint64(1) != 0
        n_left += subsets.goes_left[group]
    if n_left == 0 or n_left == n_groups:
        subsets.goes_left[below(draw(key, n_groups), n_groups)] = n_left == 0


@kernel
def list_categories(
    features: RankedFeatures,
    work: Workspace,
    samples: Ints,
    split_features: Ints,
    spans: Ints,
    starts: Ints,
    codes: Indices,
) -> None:
    """List the codes of the categories in each node's span of `samples`, from `starts[node]` on."""
    choice = work.buckets.lanes[0]
    starts[0], choice.missing_left = 0, False
    for node in range(len(spans)):
        rows, n_groups = samples[spans[node, 0] : spans[node, 1]], 0
        if len(rows) > 0:
            choice.feature = split_features[node]
            gather_column(features, work.gathered, rows, choice)
            n_groups = _find_groups(work.subsets, work, len(rows))
            values = features.values[features.columns[choice.feature].first_value :]
            for group in range(n_groups):
                codes[starts[node] + group] = values[high_half(work.buckets.words[group])]
        starts[node + 1] = starts[node] + n_groups
