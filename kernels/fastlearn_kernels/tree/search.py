"""Search a described node for its best split, a panel of features at a time."""

import functools
from typing import Any

from fastlearn_kernels.arrays import Array, Indices, Ints
from fastlearn_kernels.compiler import helper
from fastlearn_kernels.simd import greatest, twice, vector_of
from fastlearn_kernels.tree import (
    drawing,
    few_cuts,
    gather,
    histogram,
    inside,
    lanes,
    scan,
    subsets,
    two_valued,
)
from fastlearn_kernels.tree.layout import BATCH, LANES, RankedFeatures, Workspace
from fastlearn_kernels.tree.wide_panels import search_wide_panels

# The rows of a node up to this size stay cached, so each panel is gathered when its turn comes.
_CACHED_ROWS = 512


@helper
def search_node(
    target: Any,
    features: RankedFeatures,
    directions: Array,
    work: Workspace,
    samples: Ints,
    max_features: int,
    share: tuple[int, int],
) -> None:
    """Leave the node's best split in `work.search`.

    `share` is (i, n): search only the i-th of n parts of the candidates. As in scikit-learn, a
    whole search draws past `max_features` until it has seen a feature that is not constant.
    """
    search, gathered = work.search[0], work.gathered
    drawing.start_node(gathered)
    few_cuts.find_commonest_class(search, work.tracks.planes)
    n_features = len(gathered.order)
    n_wanted = min(max_features, n_features)
    n_sparse = drawing.draw_features(features, gathered, search, samples, n_wanted)
    while True:
        start, stop = _part(search.n_dense, share)
        dense = gathered.dense[start:stop]
        n_rest = search_wide_panels(features, directions, work, samples, dense)
        for word in range(share[0], features.bits.shape[1], share[1]):
            if gathered.drawn_bits[word]:
                two_valued.search_bits(features, directions, work, samples, word)
        start, stop = _part(n_sparse, share)
        for sparse in (False, True):
            rest = gathered.sparse[start:stop] if sparse else gathered.rest[:n_rest]
            _search_panels(target, features, directions, work, samples, rest, sparse)
        n_drawn = gathered.n_drawn[0]
        if search.varies or share[1] > 1 or n_drawn == n_features:
            return
        n_sparse = drawing.draw_another(features, gathered, search, samples, n_drawn == n_wanted)


@helper
def _part(n_candidates: int, share: tuple[int, int]) -> tuple[int, int]:
    index, n_shares = share
    if n_shares == 1:
        return 0, n_candidates
    n_panels = -(-n_candidates // LANES)
    start, stop = index * n_panels // n_shares, (index + 1) * n_panels // n_shares
    return start * LANES, min(stop * LANES, n_candidates)


@helper
def _search_panels(
    target: Any,
    features: RankedFeatures,
    directions: Array,
    work: Workspace,
    samples: Ints,
    candidates: Indices,
    sparse: bool,
) -> None:
    search, gathered = work.search[0], work.gathered
    n_together = 1 if sparse or len(samples) <= _CACHED_ROWS else BATCH
    for first in range(0, len(candidates), LANES):
        panel, place = candidates[first : first + LANES], (first // LANES) & (n_together - 1)
        if n_together == 1 and drawing.cannot_win(search, gathered, panel):
            continue
        if place == 0 and not sparse:
            batch = candidates[first : first + n_together * LANES]
            if not gather.holds_panels(gathered, samples, batch, search.is_root):
                gather.gather_panels(features, gathered, samples, batch)
        keys = gathered.keys[place]
        live = _open_lanes(features, directions, work, panel, gathered.ranges[place], sparse)
        live = subsets.search_subsets(work.subsets, work, keys, live)
        # The best splitter tries missing values on the right, and then on the left.
        while live:
            search.varies = True
            if search.random_cuts:
                _draw_cuts(features, work, keys, live)
            search_lanes(target, features, work, samples, keys, live, sparse)
            live = 0 if search.random_cuts else _send_missing_left(features, work, keys, live)


@helper
def _open_lanes(
    features: RankedFeatures,
    directions: Array,
    work: Workspace,
    panel: Indices,
    ranges: Array,
    sparse: bool,
) -> int:
    """Put a panel's features on the lanes, and return a bit for each that is not constant."""
    live = 0
    for index in range(0 if sparse else LANES):
        work.buckets.lanes[index].low = ranges[index]
        work.buckets.lanes[index].high = ranges[LANES + index]
    for index in range(len(panel)):
        lane = work.buckets.lanes[index]
        lanes.assign(lane, panel[index], directions, work.gathered)
        if sparse:
            lanes.find_sparse_range(features, work.gathered, lane, work.search[0].n_rows)
        live |= (lane.low < lane.high) << index
    return live


@helper
def _draw_cuts(features: RankedFeatures, work: Workspace, keys: Array, live: int) -> None:
    search = work.search[0]
    for index in range(LANES):
        lane = work.buckets.lanes[index]
        if live >> index & 1:
            if lane.high == features.columns[lane.feature].missing_rank:
                left = lanes.draws_missing_left(search, lane.feature)
                _send_missing(work, index, keys, left)
            lanes.draw_cut(features, search, lane)


@helper
def _send_missing_left(features: RankedFeatures, work: Workspace, keys: Array, live: int) -> int:
    """Move missing values from the right to the left, and return the lanes that had any there."""
    moved = 0
    for index in range(LANES):
        lane = work.buckets.lanes[index]
        if live >> index & 1 and lane.high == features.columns[lane.feature].missing_rank:
            _send_missing(work, index, keys, True)
            lane.low -= 1
            lane.priority += 1
            moved |= 1 << index
    return moved


@helper
def _send_missing(work: Workspace, index: int, keys: Array, left: bool) -> None:
    gather.forget_panels(work.gathered)  # this changes the keys
    lanes.send_missing(work.buckets.lanes[index], index, keys, work.search[0].n_rows, left)


@helper
@functools.singledispatch
def search_lanes(
    target: Any,
    features: RankedFeatures,
    work: Workspace,
    samples: Ints,
    keys: Array,
    live: int,
    sparse: bool,
) -> None:
    """Offer the cuts of the live lanes. This is the search for criteria that are sums over rows."""
    search, tracks, buckets = work.search[0], work.tracks, work.buckets
    panel, span = buckets.lanes, 0
    for index in range(LANES):
        span = max(span, (panel[index].high - panel[index].low) * (live >> index & 1))
    if not sparse and few_cuts.are_few(search, span, LANES, LANES):
        lows = vector_of(keys, (panel[0].low, panel[1].low, panel[2].low, panel[3].low))
        n_slots, stride = few_cuts.sum_cuts(
            work, samples, keys, LANES, live * scan.FIRST_LANE, twice(twice(lows)), span
        )
        are_listed, mixed = True, False
    else:
        n_slots, are_listed, mixed = _fill_histogram(features, work, keys, live, sparse)
        stride = n_slots
    highest = greatest(scan.screen_cuts(search, tracks.planes, buckets, n_slots, stride))
    if highest >= search.bar:
        scan.offer_cuts(work, live, (n_slots, LANES, stride), highest, are_listed)
    if mixed:
        inside.search_buckets(features, work, keys, live, n_slots, sparse)


@helper
def _fill_histogram(
    features: RankedFeatures, work: Workspace, keys: Array, live: int, sparse: bool
) -> tuple[int, bool, bool]:
    """Return its number of slots, whether their cuts are listed, and whether any mixes keys."""
    search, tracks, buckets = work.search[0], work.tracks, work.buckets
    n_entries = _longest_lane(features, work, live) if sparse else search.n_rows
    n_buckets, mixed = histogram.choose_buckets(search, buckets.lanes, live, n_entries)
    by_order = mixed and not sparse and n_entries <= histogram.FEW_ROWS
    if by_order:
        n_buckets, mixed = n_entries, False
    n_slots = n_buckets * LANES
    histogram.clear(buckets.sums, search.n_planes * n_slots)
    if sparse:
        for index in range(LANES):
            if live >> index & 1:
                histogram.fill_sparse(features, work, index, n_slots)
    else:
        if by_order:
            histogram.assign_by_order(buckets, keys, n_entries)
        else:
            histogram.assign_by_range(buckets, keys, n_entries, n_buckets)
        histogram.fill_dense(search, tracks, buckets, live, n_slots, mixed)
    histogram.accumulate(search, buckets.sums, n_slots)
    return n_slots, by_order, mixed


@helper
def _longest_lane(features: RankedFeatures, work: Workspace, live: int) -> int:
    longest = 0
    for index in range(LANES):
        if live >> index & 1:
            feature = work.buckets.lanes[index].feature
            n_entries = work.gathered.entry_stops[feature] - features.column_starts[feature]
            longest = max(longest, n_entries + 1)
    return longest
