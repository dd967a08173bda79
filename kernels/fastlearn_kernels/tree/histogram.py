"""Sort a panel's rows into buckets of neighbouring keys, and sum each bucket."""

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Record
from fastlearn_kernels.bits import bit_length, lowest_bit
from fastlearn_kernels.compiler import helper
from fastlearn_kernels.simd import Vector, converted, load, splat, store, twice, vector_of, where
from fastlearn_kernels.tree.layout import (
    CELL,
    LANES,
    MAX_BUCKETS,
    MAX_CELLS,
    MIN_BUCKETS,
    WEIGHT,
    WIDE,
    Buckets,
    RankedFeatures,
    Tracks,
    Workspace,
)

# Rows that share a vector. The arrays have room for those past the last, whose slots nothing reads.
_PAIR = 2 * LANES
_LANE_NUMBERS = np.arange(_PAIR, dtype=np.int32) % LANES
# Nodes up to this size give each distinct key a bucket, by comparing all pairs of rows.
FEW_ROWS = 64
# Rows per bucket that balance the scan of buckets against the sorting of the promising ones. More
# planes make the scan dearer, but also the bound looser.
_ROWS_PER_BUCKET = (4, 8)
# Beyond this many, buckets crowd the cache, so each must spare more sorting. The bound inside a
# bucket is looser for real targets, which therefore get twice as many.
_CACHED_BUCKETS = 512
_ROWS_PER_UNCACHED_BUCKET = 48


@helper
def choose_buckets(search: Record, lanes: Array, live: int, n_entries: int) -> tuple[int, bool]:
    """Set each lane's bucket width. Return the bucket count, and whether any bucket mixes keys."""
    most = max(n_entries // _ROWS_PER_UNCACHED_BUCKET, _CACHED_BUCKETS) << (search.n_summed == 0)
    most = min(most, MAX_BUCKETS, max(MAX_CELLS // search.n_planes, MIN_BUCKETS))
    # A bucket per key needs no second look, so it is worth more buckets.
    most_exact = min(most, max(n_entries, 2))
    per_bucket = min(max(search.n_planes, _ROWS_PER_BUCKET[0]), _ROWS_PER_BUCKET[1])
    most_mixed = min(most, max(n_entries // per_bucket, 2))
    n_buckets, mixed = 2, False
    for index in range(LANES):
        lane = lanes[index]
        span = lane.high - lane.low
        lane.shift = 0
        if live >> index & 1:
            if span >= most_exact:
                lane.shift = max(bit_length(span) - bit_length(most_mixed), 0)
                lane.shift += span >> lane.shift >= most_mixed
                mixed = True
            n_buckets = max(n_buckets, (span >> lane.shift) + 1)
    return n_buckets, mixed


@helper
def assign_by_range(buckets: Buckets, keys: Array, n_rows: int, n_buckets: int) -> None:
    """Give each row the slot of its key's range. Keys outside a lane's range go to its ends."""
    numbers = load(_LANE_NUMBERS, 0, _PAIR)
    lows = shifts = numbers
    for index in range(LANES):
        lows = where(numbers >= index, buckets.lanes[index].low, lows)
        shifts = where(numbers >= index, buckets.lanes[index].shift, shifts)
    for at in range(0, n_rows * LANES, _PAIR):
        bucket = min(max(load(keys, at, _PAIR) - lows, 0) >> shifts, n_buckets - 1)
        store(buckets.slots, at, converted(bucket * LANES + numbers, buckets.slots))


@helper
def assign_by_order(buckets: Buckets, keys: Array, n_rows: int) -> None:
    """Give each row the bucket numbered by how many rows have a smaller key, and list the cuts."""
    numbers = twice(load(_LANE_NUMBERS, 0, _PAIR))
    for at in range(0, n_rows * LANES, WIDE):
        own, n_smaller = load(keys, at, WIDE), splat(np.int32(0), WIDE)
        for other in range(0, n_rows * LANES, LANES):
            is_smaller = twice(twice(load(keys, other, LANES))) < own
            n_smaller = where(is_smaller, n_smaller + 1, n_smaller)
        store(buckets.slots, at, converted(n_smaller * LANES + numbers, buckets.slots))
    for at in range(n_rows * LANES):
        buckets.cuts[buckets.slots[at]] = keys[at]


@helper
def fill_dense(
    search: Record, tracks: Tracks, buckets: Buckets, live: int, n_slots: int, mixed: bool
) -> None:
    # Real targets put every row on planes 0 and 1. Filling both at once pays if the rows outnumber
    # the slots, and gives the excess that bounds a mixed bucket.
    n_done = 2 * (search.n_summed == 0 and (mixed or search.n_rows >= n_slots))
    if n_done:
        _fill_cells(search, tracks, buckets, live, n_slots)
    if live & (live - 1):
        _fill_lanes(search, tracks, buckets, n_done, n_slots)
        return
    for track in range(n_done, search.n_tracks):
        for i in range(search.n_rows):
            start, amount = _entry(tracks, track, i, n_slots)
            buckets.sums[start + buckets.slots[i * LANES + lowest_bit(live)]] += amount


@helper
def _fill_lanes(
    search: Record, tracks: Tracks, buckets: Buckets, first_track: int, n_slots: int
) -> None:
    # Many servers hold a load back until the addresses of all earlier stores are known. So each
    # step reads the slots of two rows, or serves two tracks, before it writes anything.
    slots, sums, n_rows = buckets.slots, buckets.sums, search.n_rows
    for track in range(first_track, search.n_tracks - 1, 2):
        for i in range(n_rows):
            row_slots = _row_slots(slots, i)
            first, second = _entry(tracks, track, i, n_slots), _entry(tracks, track + 1, i, n_slots)
            _add_row(sums, row_slots, first)
            _add_row(sums, row_slots, second)
    if search.n_tracks & 1:
        track = search.n_tracks - 1
        for i in range(0, n_rows - 1, 2):
            first_slots, second_slots = _row_slots(slots, i), _row_slots(slots, i + 1)
            first, second = _entry(tracks, track, i, n_slots), _entry(tracks, track, i + 1, n_slots)
            _add_row(sums, first_slots, first)
            _add_row(sums, second_slots, second)
        if n_rows & 1:
            _add_row(
                sums, _row_slots(slots, n_rows - 1), _entry(tracks, track, n_rows - 1, n_slots)
            )


@helper
def _fill_cells(search: Record, tracks: Tracks, buckets: Buckets, live: int, n_slots: int) -> None:
    """Fill planes 0 and 1, and `excess`. Side by side in a cell, the three take one addition."""
    slots, cells, n_rows = buckets.slots, buckets.cells, search.n_rows
    mean = tracks.planes[1].total / search.weight
    clear(cells, CELL * n_slots)
    if live & (live - 1):
        for i in range(0, n_rows - 1, 2):
            first_slots, second_slots = _row_slots(slots, i), _row_slots(slots, i + 1)
            first, second = _cell(tracks, i, mean), _cell(tracks, i + 1, mean)
            _add_cell(cells, first_slots, first)
            _add_cell(cells, second_slots, second)
        if n_rows & 1:
            _add_cell(cells, _row_slots(slots, n_rows - 1), _cell(tracks, n_rows - 1, mean))
    else:
        for i in range(n_rows):
            at = CELL * slots[i * LANES + lowest_bit(live)]
            store(cells, at, load(cells, at, CELL) + _cell(tracks, i, mean))
    for slot in range(0, n_slots, LANES):
        bucket = load(cells, CELL * slot, WIDE)
        store(buckets.sums, slot, _of_each_cell(cells, bucket, 0))
        store(buckets.sums, n_slots + slot, _of_each_cell(cells, bucket, 1))
        store(buckets.excess, slot, _of_each_cell(cells, bucket, 2))


@helper
def _cell(tracks: Tracks, position: int, mean: float) -> Vector:
    weight, target = tracks.amounts[0, position], tracks.amounts[1, position]
    excess = target - mean * weight
    return vector_of(tracks.amounts, (weight, target, excess if excess > 0.0 else 0.0, 0.0))


@helper
def _add_cell(cells: Floats, slots: tuple[int, int, int, int], cell: Vector) -> None:
    # The lanes' slots differ, so all four can be read before any is written.
    a, b, c, d = CELL * slots[0], CELL * slots[1], CELL * slots[2], CELL * slots[3]
    sums = load(cells, a, CELL), load(cells, b, CELL), load(cells, c, CELL), load(cells, d, CELL)
    store(cells, a, sums[0] + cell)
    store(cells, b, sums[1] + cell)
    store(cells, c, sums[2] + cell)
    store(cells, d, sums[3] + cell)


@helper
def _of_each_cell(cells: Floats, bucket: Vector, at: int) -> Vector:
    return vector_of(
        cells, (bucket[at], bucket[CELL + at], bucket[2 * CELL + at], bucket[3 * CELL + at])
    )


@helper
def _row_slots(slots: Array, position: int) -> tuple[int, int, int, int]:
    at = position * LANES
    return slots[at], slots[at + 1], slots[at + 2], slots[at + 3]


@helper
def _entry(tracks: Tracks, track: int, position: int, n_slots: int) -> tuple[int, float]:
    """Return where a row's plane starts, and what the row adds to it."""
    return tracks.targets[track, position] * n_slots, tracks.amounts[track, position]


@helper
def _add_row(sums: Floats, slots: tuple[int, int, int, int], entry: tuple[int, float]) -> None:
    start, amount = entry
    sums[start + slots[0]] += amount
    sums[start + slots[1]] += amount
    sums[start + slots[2]] += amount
    sums[start + slots[3]] += amount


@helper
def slot_of(lane: Record, index: int, key: int, n_slots: int) -> int:
    return int(min((max(key - lane.low, 0) >> lane.shift) * LANES, n_slots - LANES) + index)


@helper
def fill_sparse(features: RankedFeatures, work: Workspace, index: int, n_slots: int) -> None:
    """Fill one lane from its entries. What they leave of the totals belongs to the common key."""
    search, tracks, gathered, buckets = work.search[0], work.tracks, work.gathered, work.buckets
    lane, sums = buckets.lanes[index], buckets.sums
    start, stop = features.column_starts[lane.feature], gathered.entry_stops[lane.feature]
    keys, positions = gathered.entry_keys[start:stop], gathered.entry_positions[start:stop]
    is_paired = search.n_summed == 0  # real targets put every row on planes 0 and 1
    if is_paired:
        for entry in range(len(keys)):
            i, slot = positions[entry], slot_of(lane, index, keys[entry], n_slots)
            weight, target = tracks.amounts[0, i], tracks.amounts[1, i]
            sums[slot] += weight
            sums[n_slots + slot] += target
    for track in range(2 * is_paired, search.n_tracks):
        targets, amounts = tracks.targets[track], tracks.amounts[track]
        for entry in range(len(keys)):
            i, slot = positions[entry], slot_of(lane, index, keys[entry], n_slots)
            sums[targets[i] * n_slots + slot] += amounts[i]

    common_slot = slot_of(lane, index, features.columns[lane.feature].common_rank, n_slots)
    for plane in range(search.n_planes):
        rest = tracks.planes[plane].total
        for slot in range(index, n_slots, LANES):
            rest -= sums[plane * n_slots + slot]
        if plane != WEIGHT or search.n_summed == 0:
            sums[plane * n_slots + common_slot] += rest
        buckets.rest[index, plane] = rest


@helper
def clear(sums: Floats, size: int) -> None:
    for at in range(size):
        sums[at] = 0.0


@helper
def accumulate(search: Record, sums: Floats, n_slots: int) -> None:
    """Turn the sums of buckets into the sums up to and including each bucket."""
    n_summed = search.n_summed
    for plane in range(1 if n_summed > 0 else 0, search.n_planes):
        running = splat(0.0, LANES)
        for slot in range(0, n_slots, LANES):
            running = running + load(sums, plane * n_slots + slot, LANES)
            store(sums, plane * n_slots + slot, running)
            if 0 < plane <= n_summed:
                store(sums, slot, load(sums, slot, LANES) + running)
