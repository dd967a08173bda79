"""Sum the cuts of a panel without a histogram, where few of them can be the best.

That is so if the lanes have few keys, if the node has few rows, or if nearly all its rows are of one
class. For the gain is convex along a run of one class, so the best cut lies beside a row of another
(Fayyad and Irani, 1992). A panel's *width* is its number of lanes: `LANES` or `WIDE`.
"""

import numpy as np

from fastlearn_kernels.arrays import Array, Ints, Record
from fastlearn_kernels.compiler import helper
from fastlearn_kernels.simd import REGISTER_LANES, Vector, load, mask_of, store
from fastlearn_kernels.tree.layout import CUTS, LANES, MAX_CELLS, MAX_CUTS, PERFECT, WIDE, Workspace
from fastlearn_kernels.tree.shortlist import can_shorten, shorten
from fastlearn_kernels.tree.sides import KeyCuts, sum_sides

# A histogram takes as long as this many cuts of keys, or cuts beside rows. Counting rows costs less
# than adding up their amounts as floats.
_WORTH_COUNTED = (6 * REGISTER_LANES, 15 * REGISTER_LANES)
_WORTH_ADDED = (3 * REGISTER_LANES, 10 * REGISTER_LANES)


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
def are_few(search: Record, span: int, width: int, n_live: int) -> bool:
    """Say whether to list a panel's cuts. Its lanes' keys differ by at most `span`."""
    is_counted = (search.repeat_units > 0.0 and search.n_tracks == 1) or can_shorten(search)
    of_keys, beside_rows = _WORTH_COUNTED if is_counted else _WORTH_ADDED
    n_beside, n_histograms = _count_cuts_beside(search), -(-n_live // LANES)
    is_quicker = (span * width <= of_keys * LANES * n_histograms) | (
        n_beside * width <= beside_rows * LANES * n_histograms
    )
    n_cuts = min(span, n_beside)
    fits = (n_cuts <= MAX_CUTS) & ((n_cuts * width + CUTS) * search.n_planes <= MAX_CELLS * LANES)
    return bool(search.sums_sides & is_quicker & fits)


@helper
def _count_cuts_beside(search: Record) -> int:
    """Return the number of cuts on both sides of the rarer rows, or else after every row."""
    return int(min(search.n_rows, 2 * (search.n_rows - (search.run_stop - search.run_start))))


@helper
def _list_cuts(
    search: Record, cuts: Array, keys: Array, width: int, lows: Vector, span: int
) -> int:
    """List the cuts to try by slot, and return the number of slots.

    Whatever a vector holds past a panel's width, the next cut overwrites.
    """
    n_beside, n_run = _count_cuts_beside(search), search.run_stop - search.run_start
    if span < n_beside:
        for at in range(span):
            store(cuts, at * width, lows + at)
        return span * width
    if n_beside == search.n_rows:
        for at in range(0, n_beside * width, WIDE):
            store(cuts, at, load(keys, at, WIDE))
        return n_beside * width
    for at in range(search.n_rows - n_run):
        own = load(keys, (at + n_run * (at >= search.run_start)) * width, WIDE)
        store(cuts, 2 * at * width, own - 1)
        store(cuts, (2 * at + 1) * width, own)
    return n_beside * width


@helper
def sum_cuts(
    work: Workspace, samples: Ints, keys: Array, width: int, live: int, lows: Vector, span: int
) -> tuple[int, int]:
    """List the cuts, and fill their sums as an accumulated histogram does.

    `live` and `lows` are for `WIDE` slots. Returns the number of slots, and how far apart planes lie.
    """
    search, buckets = work.search[0], work.buckets
    n_slots = _list_cuts(search, buckets.cuts, keys, width, lows, span)
    if n_slots > 2 * CUTS and can_shorten(search):
        n_slots = shorten(work, samples, keys, width, mask_of(np.uint16(live)), n_slots)
    stride = -(-n_slots // CUTS) * CUTS
    for at in range(0, n_slots, CUTS):
        cuts = KeyCuts(keys, width, load(buckets.cuts, at, CUTS))
        sum_sides(cuts, search, work.tracks, samples, buckets.sums[at:], stride)
    return n_slots, stride
