"""Fetch the keys of a node's candidate features."""

import numpy as np

from fastlearn_kernels.arrays import Array, Indices, Ints, Record
from fastlearn_kernels.bits import low_half
from fastlearn_kernels.compiler import helper
from fastlearn_kernels.simd import Vector, converted, load, prefetch, splat, store, vector_of
from fastlearn_kernels.tree.layout import (
    ABOVE_ALL_KEYS,
    BATCH,
    CUTS,
    LANES,
    PACKED,
    SPARSE,
    WIDE,
    Gathered,
    RankedFeatures,
)

# Rows whose cache lines stay in the first-level cache while every panel of a batch reads them.
_TILE_ROWS = 32
# The two ends of a row of 32-bit ranks cover most of it up to this many columns.
_PREFETCHED_WIDTH = 32


@helper
def holds_panels(gathered: Gathered, samples: Ints, batch: Indices, is_root: bool) -> bool:
    """Say whether these keys are still there from the last tree, as they are among boosted stumps.

    If not, the caller is about to fetch them.
    """
    held, n_changes = gathered.held, 0
    if not is_root:
        forget_panels(gathered)
        return False
    for at in range(BATCH * LANES):
        feature = batch[min(at, len(batch) - 1)]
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
    features: RankedFeatures, gathered: Gathered, samples: Ints, batch: Indices
) -> None:
    """Fetch the keys and ranges of a batch of dense features. The last one pads its panel."""
    tile_rows = _TILE_ROWS if len(batch) > LANES else len(samples)
    for first_row in range(0, len(samples), tile_rows):
        tile = samples[first_row : first_row + tile_rows]
        if first_row + tile_rows < len(samples):
            _prefetch_rows(features, samples[first_row + tile_rows : first_row + 2 * tile_rows])
        for first in range(0, len(batch), LANES):
            panel = batch[first : first + LANES]
            places = (
                _column(features, panel, 0).place,
                _column(features, panel, 1).place,
                _column(features, panel, 2).place,
                _column(features, panel, 3).place,
            )
            keys = gathered.keys[first // LANES, first_row * LANES :]
            ranges = gathered.ranges[first // LANES]
            if first_row == 0:
                store(ranges, 0, splat(ABOVE_ALL_KEYS, LANES))
                store(ranges, LANES, splat(np.int32(0), LANES))
            if min(places[0], places[1], places[2], places[3]) == PACKED:
                _unpack_tile(features, tile, panel, keys, ranges)
            elif len(features.wide) > 0:
                _gather_tile(features.wide, tile, places, keys, ranges)
            else:
                _gather_tile(features.narrow, tile, places, keys, ranges)


@helper
def gather_wide_panel(
    features: RankedFeatures, gathered: Gathered, samples: Ints, feature: int
) -> None:
    """Fetch the keys and ranges of the `WIDE` dense columns from this feature's on."""
    keys, first = gathered.wide_keys, features.columns[feature].place
    lowest, highest = splat(ABOVE_ALL_KEYS, WIDE), splat(np.int32(0), WIDE)
    for i in range(len(samples)):
        row = low_half(samples[i])
        if len(features.wide) > 0:
            vector = _neighbours(features.wide, row, first, keys)
        else:
            vector = _neighbours(features.narrow, row, first, keys)
        store(keys, i * WIDE, vector)
        lowest, highest = min(lowest, vector), max(highest, vector)
    store(gathered.wide_ranges, 0, lowest)
    store(gathered.wide_ranges, WIDE, highest)


@helper
def _neighbours(ranks: Array, row: int, first: int, keys: Array) -> Vector:
    return converted(load(ranks, row * ranks.shape[1] + first, WIDE), keys)


@helper
def _prefetch_rows(features: RankedFeatures, samples: Ints) -> None:
    width = features.wide.shape[1]
    if 0 < width <= _PREFETCHED_WIDTH:
        for i in range(len(samples)):
            prefetch(features.wide, low_half(samples[i]) * width)
            prefetch(features.wide, low_half(samples[i]) * width + width - 1)


@helper
def _column(features: RankedFeatures, panel: Indices, index: int) -> Record:
    return features.columns[panel[min(index, len(panel) - 1)]]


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
    features: RankedFeatures, tile: Ints, panel: Indices, keys: Array, ranges: Array
) -> None:
    """Like `_gather_tile`, for a panel with a packed column."""
    for index in range(LANES):
        _fetch(features, _column(features, panel, index), tile, keys[index:], LANES)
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
            keys[i * step] = 1 - (np.int64(features.bits[low_half(samples[i]), word]) >> bit & 1)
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
