"""Sum the left sides of `CUTS` cuts at once, with one masked vector addition for each row.

No row is sorted or scattered, so this beats a histogram wherever few cuts need to be tried.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Ints, Record
from fastlearn_kernels.bits import high_half, low_half
from fastlearn_kernels.compiler import helper
from fastlearn_kernels.simd import Vector, converted, load, mask_of, splat, store, twice, where
from fastlearn_kernels.tree.layout import CUTS, LANES, WIDE, Tracks


class KeyCuts(NamedTuple):
    """Cuts of a panel: a row goes left if its key is at most the cut."""

    keys: Array
    width: int
    cuts: Vector


class BitCuts(NamedTuple):
    """The only cuts of the two-valued columns in one word."""

    bits: Array
    word: int


@helper
@functools.singledispatch
def _goes_left(cuts: Any, position: int, sample: int) -> Vector:
    if cuts.width == WIDE:
        keys = load(cuts.keys, position * WIDE, WIDE)
    else:
        keys = twice(twice(load(cuts.keys, position * LANES, LANES)))
    return twice(twice(keys)) <= cuts.cuts


@_goes_left.register
def _bit_goes_left(cuts: BitCuts, position: int, sample: int) -> Vector:
    return mask_of(cuts.bits[low_half(sample), cuts.word])


@helper
def sum_sides(
    cuts: Any, search: Record, tracks: Tracks, samples: Ints, sums: Floats, stride: int
) -> None:
    """Write each plane's sums to the first slots of `sums`, whose planes are `stride` apart."""
    # The rows of a class are neighbours. With real targets, all rows are one run.
    weight, start = splat(0.0, CUTS), 0
    for plane in range(min(search.n_summed, 1), search.n_summed + 1):
        stop = tracks.planes[plane].stop
        if search.repeat_units > 0.0:
            side = converted(count_left(cuts, samples, start, stop), sums) * search.repeat_units
        else:
            side = _add_up(cuts, samples, tracks.amounts[0], start, stop)
        store(sums, plane * stride, side)
        weight, start = weight + side, stop
    store(sums, 0, weight)
    for track in range(1, search.n_tracks):
        side = _add_up(cuts, samples, tracks.amounts[track], 0, len(samples))
        store(sums, tracks.targets[track, 0] * stride, side)


@helper
def count_left(cuts: Any, samples: Ints, start: int, stop: int) -> Vector:
    """Add up the high halves of the samples that go left."""
    total = splat(np.int32(0), CUTS)
    for i in range(start, stop):
        repeats = np.int32(high_half(samples[i]))
        total = where(_goes_left(cuts, i, samples[i]), total + repeats, total)
    return total


@helper
def _add_up(cuts: Any, samples: Ints, amounts: Floats, start: int, stop: int) -> Vector:
    total = splat(0.0, CUTS)
    for i in range(start, stop):
        total = where(_goes_left(cuts, i, samples[i]), total + amounts[i], total)
    return total
