"""Find the best cut of a panel from its accumulated histogram.

Cuts between buckets are screened with vectors, and the few that reach the bar are offered. For cuts
inside a bucket there is a bound: the gain is convex in the left side's sums, so no order of the
bucket's rows beats sending only its high targets, or only its low ones, to the left. Just the
buckets whose bound reaches the bar are sorted and walked. The result is that of sorting every row.
"""

from fastlearn_kernels.arrays import Array, Floats, Record
from fastlearn_kernels.bits import bit_length, high_half, low_half, lowest_bit, pack
from fastlearn_kernels.compiler import helper
from fastlearn_kernels.simd import Vector, bitmask, load, splat, store, where
from fastlearn_kernels.sorting import sort_words
from fastlearn_kernels.tree.candidates import BAR_MARGIN, offer_sums
from fastlearn_kernels.tree.criteria import imbalance, plane_gain
from fastlearn_kernels.tree.histogram import slot_of
from fastlearn_kernels.tree.layout import (
    LANES,
    PERFECT,
    WEIGHT,
    WIDE,
    WIDE_NUMBERS,
    Buckets,
    RankedFeatures,
    Tracks,
    Workspace,
)

_MASK_BITS = 64
# Turns a bit for each lane into one for each of `WIDE` slots.
_EACH_BUCKET = 0x1111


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
    floor, live = near(search, highest), live * _EACH_BUCKET if width == LANES else live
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
def offer_slot(work: Workspace, lane: Record, cut: int, slot: int, n_slots: int) -> None:
    """Offer a screened cut, once, unless it can at best tie and would lose the tie."""
    search, buckets = work.search[0], work.buckets
    gain, buckets.gains[slot] = buckets.gains[slot], -1.0
    if gain >= search.outright or lane.priority <= search.priority:
        left_weight = _load_left(search, buckets, slot, n_slots)
        offer_sums(search, work.tracks.planes, lane, cut, buckets.left, left_weight)


@helper
def _load_left(search: Record, buckets: Buckets, slot: int, n_slots: int) -> float:
    """Start `buckets.left` from the sums up to a slot, or from zero. Return their weight."""
    for plane in range(search.n_planes):
        buckets.left[plane] = buckets.sums[plane * n_slots + slot] if slot >= 0 else 0.0
    return float(buckets.left[WEIGHT])


@helper
def bound_buckets(search: Record, planes: Array, buckets: Buckets, n_slots: int) -> int:
    """Fill `buckets.bounds`, and return a bit for each lane with a bound that reaches the bar."""
    sums, bounds, weight = buckets.sums, buckets.bounds, search.weight
    highest = splat(0.0, LANES)
    for plane in range(1, 1 + search.n_screened):
        total, curvature = planes[plane].total, planes[plane].curvature
        before = weight_before = splat(0.0, LANES)
        for slot in range(0, n_slots, LANES):
            after = load(sums, plane * n_slots + slot, LANES)
            weight_after = load(sums, slot, LANES)
            inside = after - before
            high, high_divisor = _corner(after, weight_before + inside, total, weight)
            low, low_divisor = _corner(before, weight_after - inside, total, weight)
            # The larger of two quotients, with one division.
            bound = max(high * low_divisor, low * high_divisor) / (high_divisor * low_divisor)
            bound = (
                bound * curvature + load(bounds, slot, LANES) if plane > 1 else bound * curvature
            )
            store(bounds, slot, bound)
            highest = max(highest, bound)
            before, weight_before = after, weight_after
    return int(bitmask(highest >= search.bar))


@helper
def _corner(
    left: Vector, left_weight: Vector, total: float, weight: float
) -> tuple[Vector, Vector]:
    difference = imbalance(left, left_weight, total, weight)
    return difference * difference, max(left_weight * (weight - left_weight), 1.0)


@helper
def tighten_bounds(
    search: Record, planes: Array, buckets: Buckets, index: int, n_slots: int
) -> bool:
    """Say whether a lane still has a promising bucket, with true deviances in place of bounds."""
    sums, promising = buckets.sums, False
    for slot in range(index, n_slots, LANES):
        if search.logarithmic and buckets.bounds[slot] >= search.bar:
            weight_before, bound = _load_left(search, buckets, slot - LANES, n_slots), 0.0
            for plane in range(1, 1 + search.n_targets):
                before, after = buckets.left[plane], sums[plane * n_slots + slot]
                bound += max(
                    plane_gain(search, planes[plane], after, weight_before + (after - before)),
                    plane_gain(search, planes[plane], before, sums[slot] - (after - before)),
                )
            buckets.bounds[slot] = bound
        promising |= buckets.bounds[slot] >= search.bar
    return promising


@helper
def collect_dense(search: Record, buckets: Buckets, keys: Array, index: int) -> int:
    """List the rows of a lane's promising buckets in `buckets.words`, and return their number."""
    low, bar, n_words = buckets.lanes[index].low, search.bar, 0
    for first in range(0, search.n_rows, _MASK_BITS):
        # Few rows qualify. Finding them first keeps stores and branches out of the long loop.
        promising = 0
        for bit in range(min(_MASK_BITS, search.n_rows - first)):
            slot = buckets.slots[(first + bit) * LANES + index]
            promising |= (buckets.bounds[slot] >= bar) << bit
        while promising:
            i = first + lowest_bit(promising)
            promising &= promising - 1
            buckets.words[n_words] = pack(keys[i * LANES + index] - low, i)
            n_words += 1
    return n_words


@helper
def collect_sparse(features: RankedFeatures, work: Workspace, index: int, n_slots: int) -> int:
    """Like `collect_dense`. Position `n_rows` stands for all the rows with the common key."""
    search, gathered, buckets = work.search[0], work.gathered, work.buckets
    lane = buckets.lanes[index]
    start, stop = features.column_starts[lane.feature], gathered.entry_stops[lane.feature]
    n_words = 0
    for entry in range(start, stop + (stop - start < search.n_rows)):
        key, position = features.columns[lane.feature].common_rank, search.n_rows
        if entry < stop:
            key, position = gathered.entry_keys[entry], gathered.entry_positions[entry]
        buckets.words[n_words] = pack(key - lane.low, position)
        n_words += buckets.bounds[slot_of(lane, index, key, n_slots)] >= search.bar
    return n_words


@helper
def walk_words(
    search: Record, tracks: Tracks, buckets: Buckets, index: int, n_words: int, n_slots: int
) -> None:
    """Sort the collected rows of a lane, and offer every cut inside their buckets."""
    lane, words, left = buckets.lanes[index], buckets.words, buckets.left
    sort_words(words, n_words, bit_length(lane.high - lane.low), buckets.spare)
    bucket, left_weight = -1, 0.0
    for at in range(n_words - 1):
        key, position = high_half(words[at]), low_half(words[at])
        next_key = high_half(words[at + 1])
        if next_key >> lane.shift != key >> lane.shift:
            continue  # the cut after a bucket's last row is one between buckets
        if key >> lane.shift != bucket:
            bucket = key >> lane.shift
            left_weight = _load_left(search, buckets, (bucket - 1) * LANES + index, n_slots)
        if position < search.n_rows:
            for track in range(search.n_tracks):
                left[tracks.targets[track, position]] += tracks.amounts[track, position]
            left_weight += tracks.amounts[0, position]
        else:
            for plane in range(search.n_planes):
                left[plane] += buckets.rest[index, plane]
            for plane in range(min(search.n_summed, 1), search.n_summed + 1):
                left_weight += buckets.rest[index, plane]
        if next_key != key and _may_reach_bar(search, tracks.planes, left, left_weight):
            offer_sums(search, tracks.planes, lane, lane.low + key, left, left_weight)


@helper
def _may_reach_bar(search: Record, planes: Array, left: Floats, left_weight: float) -> bool:
    """Screen one cut, like `screen_cuts`."""
    spread = 0.0
    for plane in range(1, 1 + search.n_screened):
        difference = imbalance(left[plane], left_weight, planes[plane].total, search.weight)
        spread += difference * difference * planes[plane].curvature
    return bool(spread >= search.bar * left_weight * (search.weight - left_weight))
