"""Draw a node's candidate features, and fetch their keys."""

import numpy as np

from fastlearn_kernels.arrays import Array, Ints, Record
from fastlearn_kernels.bits import low_half
from fastlearn_kernels.compiler import helper
from fastlearn_kernels.random import below, draw
from fastlearn_kernels.simd import converted, load, prefetch, splat, store, vector_of
from fastlearn_kernels.tree.candidates import FEATURE_ORDER
from fastlearn_kernels.tree.layout import (
    ABOVE_ALL_KEYS,
    BATCH,
    CUTS,
    LANES,
    PACKED,
    SPARSE,
    Gathered,
    RankedFeatures,
)

# Rows whose cache lines stay in the first-level cache while every panel of a batch reads them.
_TILE_ROWS = 32
# The two ends of a row of 32-bit ranks cover most of it up to this many columns.
_PREFETCHED_WIDTH = 32


@helper
def start_node(features: RankedFeatures, gathered: Gathered, samples: Ints) -> None:
    """Reset the feature draw, and list the node's entries of sparse columns by column."""
    for feature in range(len(gathered.order)):
        gathered.order[feature] = feature
    if len(features.column_starts) == 0:
        return
    for feature in range(len(gathered.order)):
        gathered.entry_stops[feature] = features.column_starts[feature]
    for i in range(len(samples)):
        row = low_half(samples[i])
        for entry in range(features.row_starts[row], features.row_starts[row + 1]):
            feature, rank = features.entry_features[entry], features.entry_ranks[entry]
            stop = gathered.entry_stops[feature]
            gathered.entry_stops[feature] = stop + 1
            gathered.entry_positions[stop] = i
            gathered.entry_keys[stop] = rank


@helper
def draw_features(
    features: RankedFeatures,
    gathered: Gathered,
    search: Record,
    start: int,
    stop: int,
    by_column: bool,
) -> tuple[int, int]:
    """Draw the features of priority `start` to `stop`, and list the dense and the sparse ones.

    The draw is over all features, however they are stored, so it is the same for a pool and for a
    resample of it. Those known to be constant are not listed. The lists are by priority; if all
    features are drawn, the dense one can be `by_column` instead.
    """
    order, key, constant = gathered.order, draw(search.key, FEATURE_ORDER), search.constant
    swaps = gathered.dense  # free until the lists are made
    for priority in range(start, stop):
        swaps[priority] = priority + below(draw(key, priority), len(order) - priority)
    for priority in range(start, stop):
        chosen = swaps[priority]
        order[chosen], order[priority] = order[priority], order[chosen]

    # Packed columns are searched a word at a time, or else unpacked like dense ones.
    n_dense = n_sparse = 0
    n_words, by_word = features.bits.shape[1], search.sums_sides
    for word in range(n_words):
        gathered.drawn_bits[word] = 0
    if n_words > 0 and by_word:
        for priority in range(start, stop):
            bit = features.columns[order[priority]].bit
            gathered.drawn_bits[bit // CUTS] |= 1 << (bit % CUTS)
            gathered.bit_priorities[bit] = priority
    if by_column:
        for priority in range(stop):
            swaps[order[priority]] = priority
    for at in range(start, stop):
        priority = swaps[at] if by_column else at
        place = features.columns[order[priority]].place
        gathered.dense[n_dense] = priority
        is_dense = (place >= 0) | ((place == PACKED) & (not by_word))
        n_dense += is_dense & (constant & constant_bit(place) == 0)
    if len(features.column_starts) > 0:
        for priority in range(start, stop):
            feature = order[priority]
            gathered.sparse[n_sparse] = priority
            n_sparse += gathered.entry_stops[feature] > features.column_starts[feature]
    return n_dense, n_sparse


@helper
def constant_bit(place: int) -> int:
    """Return the bit that marks a dense column as constant. Only the first 64 have one."""
    return (0 <= place < 64) << (place & 63)


@helper
def holds_panels(gathered: Gathered, samples: Ints, start: int, stop: int, is_root: bool) -> bool:
    """Say whether these keys are still there from the last tree, as they are among boosted stumps.

    If not, the caller is about to fetch them.
    """
    held, n_changes = gathered.held, 0
    if not is_root:
        forget_panels(gathered)
        return False
    for at in range(BATCH * LANES):
        feature = gathered.order[gathered.dense[min(start + at, stop - 1)]]
        n_changes, held[1 + at] = n_changes + (held[1 + at] != feature), feature
    rows = held[1 + BATCH * LANES :]
    for i in range(len(samples)):
        n_changes, rows[i] = n_changes + (rows[i] != samples[i]), samples[i]
    n_changes, held[0] = n_changes + (held[0] != len(samples)), len(samples)
    return bool(n_changes == 0)


@helper
def forget_panels(gathered: Gathered) -> None:
    gathered.held[0] = 0


@helper
def gather_panels(
    features: RankedFeatures, gathered: Gathered, samples: Ints, start: int, stop: int
) -> None:
    """Fetch the keys and ranges of dense candidates `start` to `stop`. The last one pads its panel."""
    tile_rows = _TILE_ROWS if stop - start > LANES else len(samples)
    for first_row in range(0, len(samples), tile_rows):
        tile = samples[first_row : first_row + tile_rows]
        if first_row + tile_rows < len(samples):
            _prefetch_rows(features, samples[first_row + tile_rows : first_row + 2 * tile_rows])
        for first in range(start, stop, LANES):
            places = (
                _place(features, gathered, first),
                _place(features, gathered, min(first + 1, stop - 1)),
                _place(features, gathered, min(first + 2, stop - 1)),
                _place(features, gathered, min(first + 3, stop - 1)),
            )
            panel = (first - start) // LANES
            keys, ranges = gathered.keys[panel, first_row * LANES :], gathered.ranges[panel]
            if first_row == 0:
                store(ranges, 0, splat(ABOVE_ALL_KEYS, LANES))
                store(ranges, LANES, splat(np.int32(0), LANES))
            if min(places[0], places[1], places[2], places[3]) == PACKED:
                _unpack_tile(features, gathered, tile, (first, stop), keys, ranges)
            elif len(features.wide) > 0:
                _gather_tile(features.wide, tile, places, keys, ranges)
            else:
                _gather_tile(features.narrow, tile, places, keys, ranges)


@helper
def _prefetch_rows(features: RankedFeatures, samples: Ints) -> None:
    width = features.wide.shape[1]
    if 0 < width <= _PREFETCHED_WIDTH:
        for i in range(len(samples)):
            prefetch(features.wide, low_half(samples[i]) * width)
            prefetch(features.wide, low_half(samples[i]) * width + width - 1)


@helper
def _place(features: RankedFeatures, gathered: Gathered, candidate: int) -> int:
    return int(features.columns[gathered.order[gathered.dense[candidate]]].place)


@helper
def _gather_tile(
    ranks: Array, tile: Ints, places: tuple[int, ...], keys: Array, ranges: Array
) -> None:
    lowest, highest = load(ranges, 0, LANES), load(ranges, LANES, LANES)
    are_neighbours = places[1] - places[0] == places[2] - places[1] == places[3] - places[2] == 1
    for i in range(len(tile)):
        row = low_half(tile[i])
        if are_neighbours:
            vector = converted(load(ranks, row * ranks.shape[1] + places[0], LANES), keys)
        else:
            row_keys = (
                ranks[row, places[0]],
                ranks[row, places[1]],
                ranks[row, places[2]],
                ranks[row, places[3]],
            )
            vector = vector_of(keys, row_keys)
        store(keys, i * LANES, vector)
        lowest, highest = min(lowest, vector), max(highest, vector)
    store(ranges, 0, lowest)
    store(ranges, LANES, highest)


@helper
def _unpack_tile(
    features: RankedFeatures,
    gathered: Gathered,
    tile: Ints,
    candidates: tuple[int, int],
    keys: Array,
    ranges: Array,
) -> None:
    """Like `_gather_tile`, for a panel with a packed column."""
    for index in range(LANES):
        feature = gathered.order[gathered.dense[min(candidates[0] + index, candidates[1] - 1)]]
        _fetch(features, features.columns[feature], tile, keys[index:], LANES)
    lowest, highest = load(ranges, 0, LANES), load(ranges, LANES, LANES)
    for at in range(0, len(tile) * LANES, LANES):
        lowest, highest = min(lowest, load(keys, at, LANES)), max(highest, load(keys, at, LANES))
    store(ranges, 0, lowest)
    store(ranges, LANES, highest)


@helper
def _fetch(features: RankedFeatures, column: Record, samples: Ints, keys: Array, step: int) -> None:
    place, word, bit = column.place, column.bit // CUTS, column.bit % CUTS
    if place == PACKED:
        for i in range(len(samples)):
            keys[i * step] = 1 - (features.bits[low_half(samples[i]), word] >> bit & 1)
    elif len(features.wide) > 0:
        for i in range(len(samples)):
            keys[i * step] = features.wide[low_half(samples[i]), place]
    else:
        for i in range(len(samples)):
            keys[i * step] = features.narrow[low_half(samples[i]), place]


@helper
def gather_column(
    features: RankedFeatures, gathered: Gathered, samples: Ints, choice: Record
) -> None:
    """Fetch the keys of `choice.feature`. Missing values get -1 if `choice.missing_left`."""
    column, keys = features.columns[choice.feature], gathered.column
    place = column.place
    if place == SPARSE:
        for i in range(len(samples)):
            keys[i] = column.common_rank
        start, stop = features.column_starts[choice.feature], gathered.entry_stops[choice.feature]
        for entry in range(start, stop):
            keys[gathered.entry_positions[entry]] = gathered.entry_keys[entry]
    else:
        _fetch(features, column, samples, keys, 1)
    if choice.missing_left:
        for i in range(len(samples)):
            if keys[i] == column.missing_rank:
                keys[i] = -1
