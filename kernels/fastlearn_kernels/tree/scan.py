"""Screen a panel's summed cuts with vectors, and offer the few that reach the bar."""

from fastlearn_kernels.arrays import Array, Record
from fastlearn_kernels.bits import lowest_bit
from fastlearn_kernels.compiler import helper
from fastlearn_kernels.simd import Vector, bitmask, load, splat, store, where
from fastlearn_kernels.tree.candidates import BAR_MARGIN, offer_sums
from fastlearn_kernels.tree.criteria import imbalance
from fastlearn_kernels.tree.layout import (
    LANES,
    PERFECT,
    WEIGHT,
    WIDE,
    WIDE_NUMBERS,
    Buckets,
    Workspace,
)

# A bit for each slot of a panel's first lane.
FIRST_LANE = 0x1111111111111111


@helper
def screen_cuts(
    search: Record, planes: Array, buckets: Buckets, n_slots: int, stride: int
) -> Vector:
    """Fill `buckets.gains`, with -1 where a cut is not allowed. The planes lie `stride` apart.

    Returns the highest gain of each slot number modulo `WIDE`.
    """
    sums, weight = buckets.sums, search.weight
    min_weight, min_count, count = search.min_weight, search.min_count, search.size
    counts_start, highest = (search.n_planes - 1) * stride, splat(-1.0, WIDE)
    for slot in range(0, n_slots, WIDE):
        left, spread = load(sums, slot, WIDE), splat(0.0, WIDE)
        for plane in range(1, 1 + search.n_screened):
            amount = load(sums, plane * stride + slot, WIDE)
            difference = imbalance(amount, left, planes[plane].total, weight)
            spread = spread + difference * difference * planes[plane].curvature
        allowed = load(WIDE_NUMBERS, 0, WIDE) < n_slots - slot
        allowed = allowed & (min(left, weight - left) >= min_weight)
        if min_count > 0:
            left_count = load(sums, counts_start + slot, WIDE)
            allowed = allowed & (min(left_count, count - left_count) >= min_count)
        gain = where(allowed, spread / (left * (weight - left)), -1.0)
        store(buckets.gains, slot, gain)
        highest = max(highest, gain)
    return highest


@helper
def near(search: Record, gain: float) -> float:
    """Return a gain just under the bar that a split with this one would set."""
    return float(gain - 2 * BAR_MARGIN / PERFECT * search.loss)


@helper
def offer_cuts(
    work: Workspace, live: int, shape: tuple[int, int, int], highest: float, are_listed: bool
) -> None:
    """Offer the screened cuts that reach the bar. The highest go first, which raises the bar.

    `shape` is the number of slots, the panel's width, and the distance between planes.
    """
    search, buckets = work.search[0], work.buckets
    n_slots, width, stride = shape
    floor, live = near(search, highest), live * FIRST_LANE if width == LANES else live
    while True:
        for start in range(0, n_slots, WIDE):
            reached = bitmask(load(buckets.gains, start, WIDE) >= max(floor, search.bar)) & live
            while reached:
                slot = start + lowest_bit(reached)
                reached &= reached - 1
                if slot >= width and buckets.sums[slot] == buckets.sums[slot - width]:
                    continue  # the same rows go left as at the cut before
                lane = buckets.lanes[slot % LANES]
                cut = lane.low + ((slot // LANES + 1) << lane.shift) - 1
                offer_slot(work, lane, buckets.cuts[slot] if are_listed else cut, slot, stride)
        # Unless the highest were forbidden, or their screen was only a bound, that was all.
        if search.bar >= floor:
            return
        floor = search.bar


@helper
def offer_slot(work: Workspace, lane: Record, cut: int, slot: int, stride: int) -> None:
    """Offer a screened cut, once, unless it can at best tie and would lose the tie."""
    search, buckets = work.search[0], work.buckets
    gain, buckets.gains[slot] = buckets.gains[slot], -1.0
    if gain >= search.outright or lane.priority <= search.priority:
        left_weight = load_left(search, buckets, slot, stride)
        offer_sums(search, work.tracks.planes, lane, cut, buckets.left, left_weight)


@helper
def load_left(search: Record, buckets: Buckets, slot: int, stride: int) -> float:
    """Start `buckets.left` from the sums up to a slot, or from zero. Return their weight."""
    for plane in range(search.n_planes):
        buckets.left[plane] = buckets.sums[plane * stride + slot] if slot >= 0 else 0.0
    return float(buckets.left[WEIGHT])
