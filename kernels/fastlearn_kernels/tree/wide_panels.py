"""Search `WIDE` neighbouring columns at once, where they have few cuts.

One load fetches a row's keys, and only a feature that may win is looked at alone. So a small node
costs little for each feature, and a full tree is mostly small nodes.
"""

import numpy as np

from fastlearn_kernels.arrays import Array, Indices, Ints, Record
from fastlearn_kernels.bits import lowest_bit
from fastlearn_kernels.compiler import helper
from fastlearn_kernels.simd import bitmask, greatest, load, mask_of, where
from fastlearn_kernels.tree import drawing, few_cuts, gather, lanes, scan
from fastlearn_kernels.tree.layout import (
    LANES,
    MAX_WIDE_ROWS,
    WIDE,
    Gathered,
    RankedFeatures,
    Workspace,
)

_ANY_SPAN = 2**31


@helper
def search_wide_panels(
    features: RankedFeatures, directions: Array, work: Workspace, samples: Ints, dense: Indices
) -> int:
    """Search what can be searched so. List the other features in `rest`, and return their number."""
    search, gathered, n_rest = work.search[0], work.gathered, 0
    for first in range(0, len(dense), WIDE):
        panel = dense[first : first + WIDE]
        if drawing.cannot_win(search, gathered, panel):
            continue
        rest = (1 << len(panel)) - 1
        if _suits(features, search, panel):
            gather.gather_wide_panel(features, gathered, samples, panel[0])
            ranges = gathered.wide_ranges
            live = bitmask(load(ranges, 0, WIDE) < load(ranges, WIDE, WIDE)) & rest
            rest = live & _unordered(features, panel, ranges) if search.has_unordered else 0
            if live != rest:
                search.varies = True
                _search_panel(directions, work, samples, panel, live ^ rest)
        while rest:
            gathered.rest[n_rest] = panel[lowest_bit(rest)]
            n_rest, rest = n_rest + 1, rest & (rest - 1)
    return n_rest


@helper
def _suits(features: RankedFeatures, search: Record, panel: Indices) -> bool:
    first, last = features.columns[panel[0]], features.columns[panel[len(panel) - 1]]
    # If all features are listed, their places ascend, so the two ends tell whether there is a gap.
    are_neighbours = search.lists_all & (last.place - first.place == len(panel) - 1)
    if not are_neighbours or search.random_cuts or search.n_rows > MAX_WIDE_ROWS:
        return False
    if few_cuts.are_few(search, _ANY_SPAN, WIDE, len(panel)):
        return True
    n_values = 0
    for index in range(len(panel)):
        n_values = max(n_values, features.columns[panel[index]].n_values)
    return few_cuts.are_few(search, n_values - 1, WIDE, len(panel))


@helper
def _unordered(features: RankedFeatures, panel: Indices, ranges: Array) -> int:
    """Return a bit for each lane that has missing values or categories."""
    found = 0
    for index in range(len(panel)):
        column = features.columns[panel[index]]
        if ranges[WIDE + index] == column.missing_rank or column.n_categories > 0:
            found |= 1 << index
    return found


@helper
def _search_panel(
    directions: Array, work: Workspace, samples: Ints, panel: Indices, live: int
) -> None:
    search, gathered, buckets = work.search[0], work.gathered, work.buckets
    keys, lows = gathered.wide_keys, load(gathered.wide_ranges, 0, WIDE)
    is_live = mask_of(np.uint16(live))
    span = greatest(where(is_live, load(gathered.wide_ranges, WIDE, WIDE) - lows, 0))
    n_slots, stride = few_cuts.sum_cuts(work, samples, keys, WIDE, live, lows, int(span))
    highest = scan.screen_cuts(search, work.tracks.planes, buckets, n_slots, stride)

    # The likely winner goes first. Few other lanes then reach the bar, or could win a tie.
    floor = scan.near(search, greatest(where(is_live, highest, -1.0)))
    index = _first_drawn(gathered, panel, bitmask(highest >= floor) & live)
    while True:
        live &= bitmask(highest >= search.bar)
        if not live:
            return
        index = index if live >> index & 1 else lowest_bit(live)
        live ^= 1 << index
        lane = buckets.lanes[index % LANES]
        lanes.assign(lane, panel[index], directions, gathered)
        if highest[index] >= search.outright or lane.priority <= search.priority:
            scan.offer_cuts(work, 1 << index, (n_slots, WIDE, stride), highest[index], True)


@helper
def _first_drawn(gathered: Gathered, panel: Indices, among: int) -> int:
    """Return the lane, among those with a bit, whose feature was drawn first."""
    first = len(gathered.order) * WIDE
    while among:
        index, among = lowest_bit(among), among & (among - 1)
        first = min(first, gathered.priorities[panel[index]] * WIDE + index)
    return first % WIDE
