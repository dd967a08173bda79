"""Which splits are allowed, and which of two is better.

Splits are totally ordered: by score, then by the feature's drawn priority, then by a drawn
direction along the feature. The winner is therefore the same in whatever order they are offered.
"""

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Record
from fastlearn_kernels.compiler import helper
from fastlearn_kernels.random import draw
from fastlearn_kernels.tree.criteria import split_gain
from fastlearn_kernels.tree.layout import PERFECT

# Positions in a node's random stream.
LEFT_CHILD, RIGHT_CHILD, FEATURE_ORDER, TIES, THRESHOLDS, MISSING_SIDES = range(6)

# The bar sits this many score steps under the best split: far more than any rounding in a bound.
BAR_MARGIN = 1024.0


@helper
def sides_are_large_enough(search: Record, left_weight: float, left_count: float) -> bool:
    if min(left_weight, search.weight - left_weight) < search.min_weight:
        return False
    return bool(
        search.min_count == 0 or min(left_count, search.size - left_count) >= search.min_count
    )


@helper
def offer_sums(
    search: Record, planes: Array, lane: Record, cut: int, left: Floats, left_weight: float
) -> None:
    """Offer the cut whose left side has the sums `left`."""
    if not sides_are_large_enough(search, left_weight, left[search.n_planes - 1]):
        return
    gain = split_gain(search, planes, left, left_weight)
    if gain >= search.bar:
        first = planes[1]
        left_value = first.base + first.span * (left[1] / left_weight)
        right_mean = (first.total - left[1]) / (search.weight - left_weight)
        offer(search, lane, cut, gain, left_value, first.base + first.span * right_mean)


@helper
def offer(
    search: Record, lane: Record, cut: int, gain: float, left_value: float, right_value: float
) -> None:
    """Make the cut the node's best split, if it keeps the constraints and beats the best so far."""
    if lane.missing_left and not search.random_cuts and cut == lane.low:
        return  # the missing rows alone: already offered, with them on the right
    if lane.direction != 0 and (
        (left_value - right_value) * lane.direction > 0.0
        or min(left_value, right_value) < search.lower
        or max(left_value, right_value) > search.upper
    ):
        return

    score = min(np.rint(gain / search.loss * PERFECT), PERFECT)
    if score < search.score:
        return
    if score == search.score:
        if lane.priority > search.priority:
            return
        if lane.priority == search.priority:
            prefers_high = draw(draw(search.key, TIES), lane.feature) & np.uint64(1) != 0
            if (cut > search.cut) != prefers_high:
                return

    search.score = score
    search.bar = max(score - BAR_MARGIN, 0.0) / PERFECT * search.loss
    search.outright = (score + 0.25) / PERFECT * search.loss
    search.cut = cut
    search.pivot = left_value / 2 + right_value / 2
    search.feature = lane.feature
    search.priority = lane.priority
    search.threshold = lane.threshold
    search.missing_left = lane.missing_left
