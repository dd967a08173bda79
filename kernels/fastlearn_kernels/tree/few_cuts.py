"""Search a panel without a histogram, where few of its cuts can be the best.

That is so if the lanes have few keys, if the node has few rows, or if nearly all its rows are of one
class. For the gain is convex along a run of one class, so the best cut lies beside a row of another
(Fayyad and Irani, 1992).
"""

import numpy as np

from fastlearn_kernels.arrays import Array, Ints, Record
from fastlearn_kernels.compiler import helper
from fastlearn_kernels.simd import load, splat, store, vector_of
from fastlearn_kernels.tree.layout import CUTS, LANES, MAX_CUTS, PERFECT, Buckets, Workspace
from fastlearn_kernels.tree.sides import KeyCuts, sum_sides

# Beyond this many cuts of keys, or beside rows, a histogram is quicker. Counting rows costs less
# than adding up their amounts as floats.
_MOST_COUNTED, _MOST_ADDED = (12, MAX_CUTS), (4, 12)
_BELOW_ALL_KEYS = np.int32(-2)


@helper
def find_commonest_class(search: Record, planes: Array) -> None:
    """Note the run of rows that need no cuts of their own. It is empty where that could lose a tie."""
    search.run_start = search.run_stop = 0
    # Within this limit, the gain bends by more than a step of the score from one row to the next.
    bends = float(search.count) ** 4 * search.loss < PERFECT * search.weight
    is_free = search.min_count == 0 and search.min_weight <= search.repeat_units
    if bends and is_free and not search.is_monotonic:
        start = 0
        for plane in range(1, 1 + search.n_summed):
            stop = planes[plane].stop
            if stop - start > search.run_stop - search.run_start:
                search.run_start, search.run_stop = start, stop
            start = stop


@helper
def list_cuts(search: Record, buckets: Buckets, keys: Array, live: int) -> int:
    """List the cuts to try by slot, and return the number of slots. 0 means too many."""
    lanes, cuts, span = buckets.lanes, buckets.cuts, 0
    for index in range(LANES):
        span = max(span, (lanes[index].high - lanes[index].low) * (live >> index & 1))
    n_rows, n_run = search.n_rows, search.run_stop - search.run_start
    n_beside = min(n_rows, 2 * (n_rows - n_run))
    is_counted = search.repeat_units > 0.0 and search.n_tracks == 1
    most_keys, most_beside = _MOST_COUNTED if is_counted else _MOST_ADDED
    search.cuts_ascend = span <= min(n_beside, most_keys)
    if search.cuts_ascend:
        n_cuts = span
        lows = vector_of(cuts, (lanes[0].low, lanes[1].low, lanes[2].low, lanes[3].low))
        highs = vector_of(cuts, (lanes[0].high, lanes[1].high, lanes[2].high, lanes[3].high))
        for at in range(n_cuts):
            store(cuts, at * LANES, min(lows + at, highs - 1))
    elif n_beside > most_beside:
        return 0
    elif n_beside == n_rows:
        n_cuts = n_rows
        for at in range(0, n_rows * LANES, CUTS):
            store(cuts, at, load(keys, at, CUTS))
    else:
        n_cuts = n_beside
        for at in range(n_rows - n_run):
            own = load(keys, (at + n_run * (at >= search.run_start)) * LANES, LANES)
            store(cuts, 2 * at * LANES, own - 1)
            store(cuts, (2 * at + 1) * LANES, own)
    store(cuts, n_cuts * LANES, splat(_BELOW_ALL_KEYS, CUTS))
    return int(-(-n_cuts * LANES // CUTS) * CUTS)


@helper
def sum_cuts(work: Workspace, samples: Ints, keys: Array, n_slots: int) -> None:
    """Fill the sums of the listed cuts, as a histogram is once it has been accumulated."""
    for at in range(0, n_slots, CUTS):
        cuts = KeyCuts(keys, load(work.buckets.cuts, at, CUTS))
        sum_sides(cuts, work.search[0], work.tracks, samples, work.buckets.sums[at:], n_slots)
