"""Search the two-valued columns, such as one-hot ones. A word of their bits is summed in one pass."""

from fastlearn_kernels.arrays import Array, Ints
from fastlearn_kernels.bits import bit_length, lowest_bit
from fastlearn_kernels.compiler import helper
from fastlearn_kernels.simd import bitmask, load
from fastlearn_kernels.tree import lanes, scan
from fastlearn_kernels.tree.layout import CUTS, RankedFeatures, Workspace
from fastlearn_kernels.tree.sides import BitCuts, sum_sides


@helper
def search_bits(
    features: RankedFeatures, directions: Array, work: Workspace, samples: Ints, word: int
) -> None:
    """Offer the cuts of the drawn columns of one word."""
    search, gathered, buckets = work.search[0], work.gathered, work.buckets
    drawn, lane = gathered.drawn_bits[word], buckets.lanes[0]
    sum_sides(BitCuts(features.bits, word), search, work.tracks, samples, buckets.sums, CUTS)
    left = load(buckets.sums, 0, CUTS)
    live = bitmask((left > 0.0) & (left < search.weight)) & drawn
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
