"""Search the cuts inside a histogram's buckets, where a bound says that one could be the best.

The gain is convex in the left side's sums, so no order of a bucket's rows beats sending only its high
targets, or only its low ones, to the left. Just the buckets whose bound reaches the bar are sorted
and walked. The result is that of sorting every row.
"""

from fastlearn_kernels.arrays import Array, Floats, Record
from fastlearn_kernels.bits import bit_length, high_half, low_half, lowest_bit, pack
from fastlearn_kernels.compiler import helper
from fastlearn_kernels.simd import Vector, bitmask, delayed, load, splat, store, where
from fastlearn_kernels.sorting import sort_words
from fastlearn_kernels.tree.candidates import offer_sums
from fastlearn_kernels.tree.criteria import imbalance, plane_gain
from fastlearn_kernels.tree.histogram import slot_of
from fastlearn_kernels.tree.layout import (
    CUTS,
    LANES,
    MAX_RUNS,
    WIDE,
    WIDE_NUMBERS,
    Buckets,
    RankedFeatures,
    Tracks,
    Workspace,
)
from fastlearn_kernels.tree.scan import FIRST_LANE, load_left

# A sum of excesses may be off by this factor, and by this many units from rounding the mean's share.
_EXCESS_FACTOR, _EXCESS_UNITS = 1 + 2.0**-20, 2.0


@helper
def search_buckets(
    features: RankedFeatures, work: Workspace, keys: Array, live: int, n_slots: int, sparse: bool
) -> None:
    search, tracks, buckets = work.search[0], work.tracks, work.buckets
    has_excess = search.n_summed == 0 and not sparse
    live &= _bound_buckets(search, tracks.planes, buckets, n_slots, has_excess)
    while live:
        index, live = lowest_bit(live), live & (live - 1)
        if buckets.lanes[index].shift == 0:
            continue
        n_runs = _list_runs(search, tracks.planes, buckets, index, n_slots)
        if n_runs > 0:
            if sparse:
                n_words = _collect_sparse(features, work, index, n_slots)
            else:
                n_words = _collect_dense(search, buckets, keys, index, n_runs)
            _walk_words(search, tracks, buckets, index, n_words, n_slots)


@helper
def _bound_buckets(
    search: Record, planes: Array, buckets: Buckets, n_slots: int, has_excess: bool
) -> int:
    """Fill `buckets.bounds`, and return a bit for each lane with a bound that reaches the bar."""
    sums, bounds, weight = buckets.sums, buckets.bounds, search.weight
    highest = splat(0.0, WIDE)
    for plane in range(1, 1 + search.n_screened):
        total, curvature = planes[plane].total, planes[plane].curvature
        after = weight_after = splat(0.0, WIDE)
        for slot in range(0, n_slots, WIDE):
            last, after = after, load(sums, plane * n_slots + slot, WIDE)
            last_weight, weight_after = weight_after, load(sums, slot, WIDE)
            before = delayed(last, after, LANES)
            weight_before = delayed(last_weight, weight_after, LANES)
            inside = after - before
            high, high_divisor = _corner(after, weight_before + inside, total, weight)
            low, low_divisor = _corner(before, weight_after - inside, total, weight)
            # The larger of two quotients, with one division.
            bound = max(high * low_divisor, low * high_divisor) / (high_divisor * low_divisor)
            if has_excess and plane == 1:
                # That takes each target for the highest or the lowest, but most lie near the mean.
                # The imbalance can rise from the bucket's start, and fall to its end, by its excess.
                excess = (load(buckets.excess, slot, WIDE) + _EXCESS_UNITS) * (
                    weight * _EXCESS_FACTOR
                )
                top = imbalance(before, weight_before, total, weight) + excess
                bottom = imbalance(after, weight_after, total, weight) - excess
                divisor = min(_divisor(weight_before, weight), _divisor(weight_after, weight))
                bound = min(bound, max(top * top, bottom * bottom) / divisor)
            bound = bound * curvature + load(bounds, slot, WIDE) if plane > 1 else bound * curvature
            bound = where(load(WIDE_NUMBERS, 0, WIDE) < n_slots - slot, bound, -1.0)
            store(bounds, slot, bound)
            highest = max(highest, bound)
    reached = bitmask(highest >= search.bar)
    return int(reached | reached >> LANES | reached >> 2 * LANES | reached >> 3 * LANES)


@helper
def _corner(
    left: Vector, left_weight: Vector, total: float, weight: float
) -> tuple[Vector, Vector]:
    difference = imbalance(left, left_weight, total, weight)
    return difference * difference, _divisor(left_weight, weight)


@helper
def _divisor(left_weight: Vector, weight: float) -> Vector:
    return max(left_weight * (weight - left_weight), 1.0)


@helper
def _list_runs(search: Record, planes: Array, buckets: Buckets, index: int, n_slots: int) -> int:
    """List the runs that hold a lane's promising buckets, and return their number."""
    runs, n_runs, last = buckets.runs, 0, -n_slots
    for start in range(0, n_slots, WIDE):
        promising = bitmask(load(buckets.bounds, start, WIDE) >= search.bar) & FIRST_LANE << index
        while promising:
            slot, promising = start + lowest_bit(promising), promising & (promising - 1)
            if search.logarithmic:
                _tighten_bound(search, planes, buckets, slot, n_slots)
            if buckets.bounds[slot] >= search.bar:
                if (slot - last) * MAX_RUNS >= n_slots:
                    runs[n_runs, 0], n_runs = slot, n_runs + 1
                runs[n_runs - 1, 1] = last = slot
    return n_runs


@helper
def _tighten_bound(
    search: Record, planes: Array, buckets: Buckets, slot: int, n_slots: int
) -> None:
    """Take the true deviances at a bucket's corners, which the screen only bounds."""
    sums = buckets.sums
    weight_before, bound = load_left(search, buckets, slot - LANES, n_slots), 0.0
    for plane in range(1, 1 + search.n_targets):
        before, after = buckets.left[plane], sums[plane * n_slots + slot]
        bound += max(
            plane_gain(search, planes[plane], after, weight_before + (after - before)),
            plane_gain(search, planes[plane], before, sums[slot] - (after - before)),
        )
    buckets.bounds[slot] = min(buckets.bounds[slot], bound)


@helper
def _collect_dense(search: Record, buckets: Buckets, keys: Array, index: int, n_runs: int) -> int:
    """List the rows of a lane's promising buckets in `buckets.words`, and return their number."""
    low, bar, n_words, size = buckets.lanes[index].low, search.bar, 0, search.n_rows * LANES
    for start in range(0, size, CUTS):
        slots, in_runs = load(buckets.slots, start, CUTS), 0
        for run in range(n_runs):
            in_runs |= bitmask((slots >= buckets.runs[run, 0]) & (slots <= buckets.runs[run, 1]))
        in_runs &= FIRST_LANE << index
        while in_runs:
            at, in_runs = start + lowest_bit(in_runs), in_runs & (in_runs - 1)
            if at < size:
                buckets.words[n_words] = pack(keys[at] - low, at // LANES)
                n_words += buckets.bounds[buckets.slots[at]] >= bar
    return n_words


@helper
def _collect_sparse(features: RankedFeatures, work: Workspace, index: int, n_slots: int) -> int:
    """Like `_collect_dense`. Position `n_rows` stands for all the rows with the common key."""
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
def _walk_words(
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
            left_weight = load_left(search, buckets, (bucket - 1) * LANES + index, n_slots)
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
    """Screen one cut, like `scan.screen_cuts`."""
    spread = 0.0
    for plane in range(1, 1 + search.n_screened):
        difference = imbalance(left[plane], left_weight, planes[plane].total, search.weight)
        spread += difference * difference * planes[plane].curvature
    return bool(spread >= search.bar * left_weight * (search.weight - left_weight))
