"""Set up the lanes of a panel: each feature's range of keys, its missing values, its random cut."""

import numpy as np

from fastlearn_kernels.arrays import Array, Record
from fastlearn_kernels.compiler import helper
from fastlearn_kernels.random import draw, uniform
from fastlearn_kernels.tree.candidates import MISSING_SIDES, THRESHOLDS
from fastlearn_kernels.tree.layout import LANES, Gathered, RankedFeatures


@helper
def assign(lane: Record, feature: int, directions: Array, gathered: Gathered) -> None:
    # Odd priorities are for the same feature with its missing values on the left.
    lane.feature, lane.priority = feature, 2 * gathered.priorities[feature]
    lane.direction, lane.missing_left = directions[feature], False


@helper
def find_sparse_range(
    features: RankedFeatures, gathered: Gathered, lane: Record, n_rows: int
) -> None:
    keys = gathered.entry_keys[
        features.column_starts[lane.feature] : gathered.entry_stops[lane.feature]
    ]
    lowest = highest = keys[0]
    if len(keys) < n_rows:
        lowest = highest = np.int32(features.columns[lane.feature].common_rank)
    for entry in range(len(keys)):
        lowest, highest = min(lowest, keys[entry]), max(highest, keys[entry])
    lane.low, lane.high = lowest, highest


@helper
def send_missing(lane: Record, index: int, keys: Array, n_rows: int, left: bool) -> None:
    """Take the missing rank out of a lane's range, and put it just below the range if `left`."""
    missing, highest = lane.high, lane.low
    for at in range(index, n_rows * LANES, LANES):
        if keys[at] != missing:
            highest = max(highest, keys[at])
        elif left:
            keys[at] = lane.low - 1
    lane.high, lane.missing_left = highest, left


@helper
def draws_missing_left(search: Record, feature: int) -> bool:
    return bool(draw(draw(search.key, MISSING_SIDES), feature) & np.uint64(1))


@helper
def draw_cut(features: RankedFeatures, search: Record, lane: Record) -> None:
    """Draw a threshold in the lane's range, and narrow the lane to the two keys around it."""
    values = features.values[features.columns[lane.feature].first_value :]
    lowest, highest = values[lane.low], values[lane.high]
    share = uniform(draw(draw(search.key, THRESHOLDS), lane.feature))
    threshold = lowest * (1.0 - share) + highest * share
    lane.threshold = threshold if lowest <= threshold < highest else lowest

    cut, n_keys = lane.low, lane.high - lane.low
    while n_keys > 1:
        half = n_keys >> 1
        cut += half * (values[cut + half] <= lane.threshold)
        n_keys -= half
    lane.low, lane.high = cut, cut + 1
