"""Shorten the list of a regression node's cuts, by rough sums that take a third of the time.

A row's repeats and its rounded distance from the node's mean share 32 bits, so that one count sums
both. A cut is dropped only if another is better by more than all the rounding.
"""

import math

import numpy as np

from fastlearn_kernels.arrays import Array, Ints, Record
from fastlearn_kernels.bits import bit_length, high_half
from fastlearn_kernels.compiler import helper
from fastlearn_kernels.simd import Vector, bitmask, converted, greatest, load, splat, store, where
from fastlearn_kernels.tree.layout import CUTS, WIDE, Workspace
from fastlearn_kernels.tree.sides import KeyCuts, count_left

# With more repeats, too few bits are left for the targets.
_MOST_REPEATS = 2**10
# More than float32's rounding, or a step of the score, as a share of the targets' span.
_SLACK = 2.0**-16


@helper
def can_shorten(search: Record) -> bool:
    """Say whether the best cut is simply that of least squared error, among rows of equal weight."""
    is_plain = (search.n_summed == 0) & (search.n_targets == 1) & (not search.logarithmic)
    # `repeat_units` is 0 if the rows' weights differ.
    is_free = (search.min_weight <= search.repeat_units) & (not search.is_monotonic)
    counts_repeats = (search.min_count == 0) | (search.size == search.count)
    return bool(is_plain & is_free & counts_repeats & (search.count < _MOST_REPEATS))


@helper
def shorten(
    work: Workspace, samples: Ints, keys: Array, width: int, is_live: Vector, n_slots: int
) -> int:
    """Keep the vectors of cuts in which one may be the best, and return their number of slots."""
    search, tracks, buckets = work.search[0], work.tracks, work.buckets
    gains, words, n_bits = buckets.rough_gains, buckets.words, bit_length(search.count)
    span = float(1 << (31 - 2 * n_bits))  # of the targets, once they are rounded
    mean, scale = tracks.planes[1].total / search.weight, span / search.repeat_units
    # The 32 bits stand where a sample has its repeats, which is what `count_left` sums.
    for i in range(len(samples)):
        deviation = np.rint((tracks.amounts[1, i] - mean * tracks.amounts[0, i]) * scale)
        words[i] = ((int(deviation) << n_bits) + high_half(samples[i])) << 32

    # The cuts past the last are those of no rows, which are never allowed.
    store(buckets.cuts, n_slots, splat(np.int32(-2), CUTS))
    count, least = search.count, max(search.min_count, 1)
    for at in range(0, n_slots, CUTS):
        cuts = KeyCuts(keys, width, load(buckets.cuts, at, CUTS))
        sums = count_left(cuts, words, 0, len(samples))
        left, deviations = (
            converted(sums & (1 << n_bits) - 1, gains),
            converted(sums >> n_bits, gains),
        )
        gain = deviations * deviations / (left * (count - left))
        store(gains, at, where(min(left, count - left) >= least, gain, -1.0))
    highest = splat(np.float32(0), WIDE)
    for at in range(0, n_slots, WIDE):
        highest = max(highest, load(gains, at, WIDE))

    # Each row is off by half a unit at most, which bounds the error of a gain's root.
    error = len(samples) / 2 / math.sqrt(count - 1) + span * _SLACK
    floor = max(math.sqrt(greatest(where(is_live, highest, 0.0))) - 2 * error, 0.0)
    n_kept = 0
    for at in range(0, n_slots, WIDE):
        store(buckets.cuts, n_kept, load(buckets.cuts, at, WIDE))
        n_kept += WIDE * (bitmask(is_live & (load(gains, at, WIDE) >= floor * floor)) != 0)
    return n_kept
