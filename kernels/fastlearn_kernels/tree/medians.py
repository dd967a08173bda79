"""The absolute-error criterion.

It is not a sum over rows, so histograms do not help. Each feature is sorted, and a Fenwick tree
over the node's distinct targets gives the median and the loss of every prefix and suffix.
"""

from typing import NamedTuple

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Indices, Ints
from fastlearn_kernels.bits import bit_length, high_half, low_half, pack
from fastlearn_kernels.compiler import helper
from fastlearn_kernels.sorting import sort_words
from fastlearn_kernels.tree.candidates import offer, sides_are_large_enough
from fastlearn_kernels.tree.gather import gather_column
from fastlearn_kernels.tree.layout import LANES, RankedFeatures, Tracks, Workspace
from fastlearn_kernels.tree.search import search_lanes
from fastlearn_kernels.tree.targets import describe, read_outputs, round_output, scale_output


class Medians(NamedTuple):
    """Regression targets, for absolute error. A *level* is a distinct target of the node."""

    y: Floats  # [output, row]
    y_ranks: Indices  # [output, row]
    # Scratch.
    n_levels: Ints  # [output]
    levels: Indices  # [output, position]
    level_values: Floats  # [output, level]
    fenwick: Floats  # [level + 1, (weight, amount)]
    losses: Floats  # [cut]: of both sides
    medians: Floats  # [side, cut]


def allocate_medians(y: Floats, y_ranks: Indices, n_rows: int) -> Medians:
    return Medians(
        y,
        y_ranks,
        n_levels=np.empty(len(y), np.int64),
        levels=np.empty((len(y), n_rows), np.uint32),
        level_values=np.empty((len(y), n_rows)),
        fenwick=np.empty((n_rows + 1, 2)),
        losses=np.empty(n_rows),
        medians=np.empty((2, n_rows)),
    )


@describe.register
def _describe_medians(target: Medians, work: Workspace, samples: Ints, value: Floats) -> None:
    search, tracks, words = work.search[0], work.tracks, work.buckets.words
    widest = read_outputs(search, tracks, target.y, samples, value)
    if widest == 0.0:
        return
    for output in range(len(value)):
        round_output(search, tracks, 1 + output, scale_output(search, tracks, 1 + output, widest))
        for i in range(len(samples)):
            words[i] = pack(target.y_ranks[output, low_half(samples[i])], i)
        sort_words(words, len(samples), bit_length(target.y.shape[1]), work.buckets.spare)
        n_levels = 0
        for at in range(len(samples)):
            n_levels += at == 0 or high_half(words[at]) != high_half(words[at - 1])
            i = low_half(words[at])
            target.levels[output, i] = n_levels - 1
            target.level_values[output, n_levels - 1] = target.y[output, low_half(samples[i])]
        target.n_levels[output] = n_levels

        _empty(target, output)
        for i in range(len(samples)):
            _insert(target, tracks, output, i)
        total = tracks.planes[1 + output].total
        value[output, 0], loss = _median_and_loss(target, tracks, output, search.weight, total)
        search.loss += loss
    search.impurity = search.loss / (search.weight * len(value)) * widest


@search_lanes.register
def _search_medians(
    target: Medians,
    features: RankedFeatures,
    work: Workspace,
    samples: Ints,
    keys: Array,
    live: int,
    sparse: bool,
) -> None:
    search, tracks, words = work.search[0], work.tracks, work.buckets.words
    n_rows = len(samples)
    for index in range(LANES):
        if not live >> index & 1:
            continue
        lane = work.buckets.lanes[index]
        gather_column(features, work.gathered, samples, lane)
        span = lane.high - lane.low
        for i in range(n_rows):
            words[i] = pack(min(max(work.gathered.column[i] - lane.low, 0), span), i)
            target.losses[i] = 0.0
        sort_words(words, n_rows, bit_length(span), work.buckets.spare)
        for output in range(len(target.y)):
            for side in range(2):
                _sweep(target, tracks, words[:n_rows], output, side)

        left_weight = left_count = 0.0
        for cut in range(n_rows - 1):
            left_weight += tracks.amounts[0, low_half(words[cut])]
            left_count += tracks.amounts[
                search.n_tracks - 1, low_half(words[cut])
            ]  # if rows are counted
            key = high_half(words[cut])
            if key != high_half(words[cut + 1]) and sides_are_large_enough(
                search, left_weight, left_count
            ):
                gain = max(search.loss - target.losses[cut], 0.0)
                left_median, right_median = target.medians[0, cut], target.medians[1, cut]
                offer(search, lane, lane.low + key, gain, left_median, right_median)


@helper
def _sweep(target: Medians, tracks: Tracks, words: Ints, output: int, side: int) -> None:
    """Add the loss of the left (0) or right (1) side of every cut between two keys."""
    _empty(target, output)
    weight = total = 0.0
    for step in range(len(words) - 1):
        cut = len(words) - 2 - step if side else step
        i = low_half(words[cut + side])
        _insert(target, tracks, output, i)
        weight += tracks.amounts[0, i]
        total += tracks.amounts[1 + output, i]
        if high_half(words[cut]) != high_half(words[cut + 1]):
            target.medians[side, cut], loss = _median_and_loss(
                target, tracks, output, weight, total
            )
            target.losses[cut] += loss


@helper
def _empty(target: Medians, output: int) -> None:
    for cell in range(target.n_levels[output] + 1):
        target.fenwick[cell, 0] = target.fenwick[cell, 1] = 0.0


@helper
def _insert(target: Medians, tracks: Tracks, output: int, position: int) -> None:
    weight, amount = tracks.amounts[0, position], tracks.amounts[1 + output, position]
    cell = target.levels[output, position] + 1
    while cell <= target.n_levels[output]:
        target.fenwick[cell, 0] += weight
        target.fenwick[cell, 1] += amount
        cell += cell & -cell


@helper
def _median_and_loss(
    target: Medians, tracks: Tracks, output: int, weight: float, total: float
) -> tuple[float, float]:
    """Return the weighted median of the inserted rows, and their absolute error around it."""
    plane, values = tracks.planes[1 + output], target.level_values[output]
    level, weight_below, total_below = _descend(target, output, weight / 2)
    median = values[level]
    scaled = (median - plane.base) / plane.span if plane.span > 0.0 else 0.0
    loss = (total - 2 * total_below) - scaled * (weight - 2 * weight_below)
    if weight_below == weight / 2:
        # Half the weight lies on each side of a gap, whose middle is the median.
        lower = values[_descend(target, output, weight_below - 0.5)[0]]
        median = lower / 2 + median / 2
    return median, plane.importance * max(loss, 0.0)


@helper
def _descend(target: Medians, output: int, limit: float) -> tuple[int, float, float]:
    """Return the first level at which the weight passes `limit`, and the sums below it."""
    n_levels = target.n_levels[output]
    level, weight, total = 0, 0.0, 0.0
    step = 1 << bit_length(n_levels) >> 1
    while step:
        cell = level + step
        if cell <= n_levels and weight + target.fenwick[cell, 0] <= limit:
            level, weight = cell, weight + target.fenwick[cell, 0]
            total += target.fenwick[cell, 1]
        step >>= 1
    return level, weight, total
