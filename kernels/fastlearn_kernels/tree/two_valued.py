"""Search the two-valued columns, such as one-hot ones. A word of their bits is summed in one pass."""

import numpy as np

from fastlearn_kernels.arrays import Array, Ints
from fastlearn_kernels.bits import bit_length, low_half, lowest_bit
from fastlearn_kernels.compiler import helper
from fastlearn_kernels.simd import bitmask, load, splat, store
from fastlearn_kernels.tree import lanes, scan
from fastlearn_kernels.tree.layout import CUTS, WEIGHT, RankedFeatures, Workspace
from fastlearn_kernels.tree.sides import BitCuts, sum_sides

# Taking a row out of the sums, bit by bit, costs about as much as adding this many by vectors.
_RARE = 4


@helper
def survey_bits(bits: Array, word: int, drawn: int, samples: Ints) -> tuple[int, int]:
    """Return the `drawn` bits that vary in the node, and how many rows go right by a drawn one."""
    in_any, in_all, n_right = 0, -1, 0
    for i in range(len(samples)):
        right = ~int(np.int64(bits[low_half(samples[i]), word])) & drawn
        in_any, in_all, n_right = in_any | right, in_all & right, n_right + (right != 0)
    return in_any & ~in_all, n_right


@helper
def search_bits(
    features: RankedFeatures, directions: Array, work: Workspace, samples: Ints, word: int
) -> None:
    """Offer the cuts of the drawn columns of one word."""
    search, gathered, buckets = work.search[0], work.gathered, work.buckets
    lane = buckets.lanes[0]
    varying, n_right = survey_bits(features.bits, word, gathered.drawn_bits[word], samples)
    if not varying:
        return
    if _RARE * n_right < len(samples):
        _subtract_right_sides(features.bits, word, varying, work, samples)
    else:
        sum_sides(BitCuts(features.bits, word), search, work.tracks, samples, buckets.sums, CUTS)
    left = load(buckets.sums, 0, CUTS)
    live = bitmask((left > 0.0) & (left < search.weight)) & varying
    if not live:
        return
    search.varies = True
    scan.screen_cuts(search, work.tracks.planes, buckets, bit_length(live), CUTS)
    while True:
        live &= bitmask(load(buckets.gains, 0, CUTS) >= search.bar)
        if not live:
            return
        slot = lowest_bit(live)
        live &= live - 1
        lanes.assign(lane, gathered.bit_features[word * CUTS + slot], directions, gathered)
        if search.random_cuts:
            lane.low, lane.high = 0, 1
            lanes.draw_cut(features, search, lane)
        scan.offer_slot(work, lane, 0, slot, CUTS)


@helper
def _subtract_right_sides(
    bits: Array, word: int, varying: int, work: Workspace, samples: Ints
) -> None:
    """Like `sum_sides`, where few rows go right, as for the values of a category that has many."""
    search, tracks, sums = work.search[0], work.tracks, work.buckets.sums
    for plane in range(search.n_planes):
        total = search.weight if plane == WEIGHT else tracks.planes[plane].total
        store(sums, plane * CUTS, splat(total, CUTS))
    for i in range(len(samples)):
        right = ~int(np.int64(bits[low_half(samples[i]), word])) & varying
        while right:
            slot, right = lowest_bit(right), right & (right - 1)
            for track in range(search.n_tracks):
                sums[tracks.targets[track, i] * CUTS + slot] -= tracks.amounts[track, i]
            if search.n_summed > 0:
                sums[WEIGHT * CUTS + slot] -= tracks.amounts[0, i]
