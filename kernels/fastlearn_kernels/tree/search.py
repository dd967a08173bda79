"""Search a described node for its best split, a panel of features at a time."""

import functools
from typing import Any

from fastlearn_kernels.arrays import Array, Ints
from fastlearn_kernels.bits import lowest_bit
from fastlearn_kernels.compiler import helper
from fastlearn_kernels.tree import few_cuts, gather, histogram, lanes, scan, subsets, two_valued
from fastlearn_kernels.tree.layout import BATCH, LANES, PERFECT, RankedFeatures, Workspace

# The rows of a node up to this size stay cached, so each panel is gathered when its turn comes.
_CACHED_ROWS = 512
# Up to this size a node often has a perfect split, after which no later feature can win.
_STOPPING_ROWS = 16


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
    gather.start_node(features, gathered, samples)
    few_cuts.find_commonest_class(search, work.tracks.planes)
    n_features = len(gathered.order)
    batch = LANES * (BATCH if len(samples) > _CACHED_ROWS else 1)
    n_drawn, n_wanted = 0, min(max_features, n_features)
    while n_drawn < n_wanted:
        # Neighbouring columns are gathered at once. A small node would rather stop early.
        by_column = n_wanted - n_drawn == n_features and len(samples) > _STOPPING_ROWS
        n_dense, n_sparse = gather.draw_features(
            features, gathered, search, n_drawn, n_wanted, by_column
        )
        for sparse in (False, True):
            candidates = gathered.sparse[:n_sparse] if sparse else gathered.dense[:n_dense]
            start, stop = _part(len(candidates), share)
            for first in range(start, stop, LANES):
                is_settled = search.score == PERFECT and search.priority < 2 * candidates[first]
                if is_settled and not by_column:
                    break
                place = (first - start) % batch
                if place == 0 and not sparse:
                    last = min(first + batch, stop)
                    if not gather.holds_panels(gathered, samples, first, last, search.is_root):
                        gather.gather_panels(features, gathered, samples, first, last)
                keys, ranges = gathered.keys[place // LANES], gathered.ranges[place // LANES]
                live = _open_lanes(
                    features, directions, work, candidates[first:stop], ranges, sparse
                )
                live = subsets.search_subsets(work.subsets, work, keys, live)
                # The best splitter tries missing values on the right, and then on the left.
                while live:
                    search.varies = True
                    if search.random_cuts:
                        _draw_cuts(features, work, keys, live)
                    search_lanes(target, features, work, samples, keys, live, sparse)
                    live = (
                        0 if search.random_cuts else _send_missing_left(features, work, keys, live)
                    )
        for word in range(share[0], features.bits.shape[1], share[1]):
            if gathered.drawn_bits[word]:
                two_valued.search_bits(features, directions, work, samples, word)
        n_drawn = n_wanted
        n_wanted += not search.varies and share[1] == 1 and n_drawn < n_features


@helper
def _part(n_candidates: int, share: tuple[int, int]) -> tuple[int, int]:
    index, n_shares = share
    if n_shares == 1:
        return 0, n_candidates
    n_panels = -(-n_candidates // LANES)
    start, stop = index * n_panels // n_shares, (index + 1) * n_panels // n_shares
    return start * LANES, min(stop * LANES, n_candidates)


@helper
def _open_lanes(
    features: RankedFeatures,
    directions: Array,
    work: Workspace,
    candidates: Array,
    ranges: Array,
    sparse: bool,
) -> int:
    """Put the first candidates on the lanes, and return a bit for each that is not constant."""
    search, live = work.search[0], 0
    n_rows = search.n_rows
    for index in range(0 if sparse else LANES):
        work.buckets.lanes[index].low = ranges[index]
        work.buckets.lanes[index].high = ranges[LANES + index]
    for index in range(min(LANES, len(candidates))):
        lane, feature = work.buckets.lanes[index], work.gathered.order[candidates[index]]
        lane.feature, lane.priority, lane.missing_left = feature, 2 * candidates[index], False
        lane.direction = directions[feature]
        if sparse:
            lanes.find_sparse_range(features, work.gathered, lane, n_rows)
        live |= (lane.low < lane.high) << index
        search.constant |= (lane.low == lane.high) * gather.constant_bit(
            features.columns[feature].place
        )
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
    n_slots = (
        few_cuts.list_cuts(search, buckets, keys, live) if search.sums_sides and not sparse else 0
    )
    are_listed, mixed = n_slots > 0, False
    if are_listed:
        few_cuts.sum_cuts(work, samples, keys, n_slots)
    else:
        n_slots, are_listed, mixed = _fill_histogram(features, work, keys, live, sparse)
    highest = scan.screen_cuts(search, tracks.planes, buckets, n_slots)
    if highest >= search.bar:
        scan.offer_cuts(work, live, n_slots, highest, are_listed)
    if not mixed:
        return
    live &= scan.bound_buckets(search, tracks.planes, buckets, n_slots)
    for index in range(LANES):
        if (
            live >> index & 1
            and buckets.lanes[index].shift > 0
            and scan.tighten_bounds(search, tracks.planes, buckets, index, n_slots)
        ):
            if sparse:
                n_words = scan.collect_sparse(features, work, index, n_slots)
            else:
                n_words = scan.collect_dense(search, buckets, keys, index)
            scan.walk_words(search, tracks, buckets, index, n_words, n_slots)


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
    n_slots, search.cuts_ascend = n_buckets * LANES, True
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
        if live & (live - 1):
            histogram.fill_dense(search, tracks, buckets, n_slots)
        else:
            histogram.fill_lane(search, tracks, buckets, lowest_bit(live), n_slots)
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
