"""Evaluate the test that each feature offers a node, and choose among them.

With t(w) = w log₂ w, a set of weight W whose classes weigh w₁, w₂, … holds t(W) − Σ t(wᵢ) bits.
A test gains the bits of the samples whose value is known, less those of its branches. Dividing that
by the weight of the whole node discounts it by the share of missing values.

A *cell* is a word that packs a rank and a class, with a weight.
"""

import math
from typing import NamedTuple

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Record, record_dtype
from fastlearn_kernels.bits import high_half, low_half, pack
from fastlearn_kernels.compiler import helper
from fastlearn_kernels.multiway.layout import NONE, TIE, Scratch, Table, Walk, reaches
from fastlearn_kernels.multiway.walk import sort_by_rank

# A histogram is quicker than a sort if it has up to this many cells for each sample.
CELLS_PER_SAMPLE = 6

# C4.5's constants. Each side of a threshold needs a share of the weight per class, up to a cap.
_SIDE_SHARE = 0.1
_SIDE_CAP = 25.0
# A gain may fall short of the average by this many bits.
_AVERAGE_SLACK = 1e-3

RULES = record_dtype(
    by_ratio=np.bool_,  # C4.5's rules, and not ID3's
    least_weight=np.float64,  # of two branches
    max_depth=np.int64,
    n_classes=np.int64,  # that have weight
)

TEST = record_dtype(
    is_many_valued=np.bool_,  # so many categories that its gain is left out of the average
    is_used=np.bool_,  # a categorical feature that was tested on the way here
    is_possible=np.bool_,
    gain=np.float64,
    split_information=np.float64,
    # The ranks on either side of a threshold.
    below=np.int64,
    above=np.int64,
)


class Search(NamedTuple):
    rules: Array
    tests: Array  # [feature]
    is_present: Array  # [value]: whether any training row has it


@helper
def evaluate(
    table: Table, walk: Walk, frame: Record, feature: int, search: Search, scratch: Scratch
) -> None:
    """Fill in the feature's test."""
    column, test, rules = table.columns[feature], search.tests[feature], search.rules[0]
    test.is_possible = False
    if test.is_used:
        return
    n_cells = _list_cells(table, walk, frame, feature, scratch)
    missing = 0.0
    while n_cells > 0 and high_half(scratch.words[n_cells - 1]) == column.n_known:
        n_cells -= 1
        missing += scratch.weights[n_cells]
    if n_cells == 0 or high_half(scratch.words[0]) == high_half(scratch.words[n_cells - 1]):
        return
    known = _weigh_cells(table.terms, n_cells, scratch)
    if column.is_categorical:
        _try_categories(table.terms, n_cells, known, rules, test, scratch)
    else:
        _try_thresholds(table.terms, n_cells, known, frame.weight, rules, test, scratch)
    # Missing values count as one more branch.
    test.split_information += _term(table.terms, frame.weight) - _term(table.terms, missing)
    test.split_information /= frame.weight
    test.gain /= frame.weight


@helper
def _term(terms: Floats, weight: float) -> float:
    if weight <= 0.0:
        return 0.0
    if weight < len(terms) and int(weight) == weight:
        return float(terms[int(weight)])
    return weight * math.log2(weight)


@helper
def _list_cells(table: Table, walk: Walk, frame: Record, feature: int, scratch: Scratch) -> int:
    """List the node's cells in the scratch, by rank. Return how many there are."""
    samples, weights = walk.samples[frame.start : frame.stop], walk.weights[frame.start :]
    ranks, words, histogram = table.ranks[feature], scratch.words, scratch.histogram
    n_ranks = table.columns[feature].n_known + table.columns[feature].has_missing
    n_classes = scratch.by_class.shape[1]
    if n_ranks * n_classes > CELLS_PER_SAMPLE * len(samples):
        sort_by_rank(samples, weights, ranks, n_ranks, scratch)
        for at in range(len(samples)):
            words[at] = pack(high_half(words[at]), high_half(samples[low_half(words[at])]))
        return len(samples)

    # Two loops, so that no rank's load waits for the address of a store.
    for at in range(len(samples)):
        words[at] = ranks[low_half(samples[at])] * n_classes + high_half(samples[at])
    for at in range(len(samples)):
        histogram[words[at]] += weights[at]
    n_cells = 0
    for rank in range(n_ranks):
        for label in range(n_classes):
            cell = np.uint64(rank * n_classes + label)
            weight, histogram[cell] = histogram[cell], 0.0
            words[n_cells] = pack(rank, label)
            scratch.weights[n_cells] = weight
            n_cells += weight > 0.0
    return n_cells


@helper
def _weigh_cells(terms: Floats, n_cells: int, scratch: Scratch) -> float:
    """Set each class's total, running sum and term in the scratch. Return the total of all."""
    totals, sums, class_terms = scratch.by_class[0], scratch.by_class[1], scratch.by_class[2]
    for label in range(len(totals)):
        totals[label] = sums[label] = 0.0
    for at in range(n_cells):
        totals[low_half(scratch.words[at])] += scratch.weights[at]
    for label in range(len(totals)):
        class_terms[label] = _term(terms, totals[label])
    return _sum(totals)


@helper
def _sum(numbers: Floats) -> float:
    total = 0.0
    for number in numbers:
        total += number
    return total


@helper
def _try_categories(
    terms: Floats, n_cells: int, known: float, rules: Record, test: Record, scratch: Scratch
) -> None:
    words, sums = scratch.words, scratch.by_class[1]
    branch_terms = class_terms = 0.0
    n_large = start = 0
    while start < n_cells:
        stop, weight = start, 0.0
        while stop < n_cells and high_half(words[stop]) == high_half(words[start]):
            sums[low_half(words[stop])] += scratch.weights[stop]
            weight += scratch.weights[stop]
            stop += 1
        for at in range(start, stop):
            class_terms += _term(terms, sums[low_half(words[at])])
            sums[low_half(words[at])] = 0.0
        branch_terms += _term(terms, weight)
        n_large += reaches(weight, rules.least_weight)
        start = stop
    test.is_possible = n_large >= 2
    test.gain = _term(terms, known) - _sum(scratch.by_class[2]) - (branch_terms - class_terms)
    test.split_information = -branch_terms


@helper
def _try_thresholds(
    terms: Floats,
    n_cells: int,
    known: float,
    node_weight: float,
    rules: Record,
    test: Record,
    scratch: Scratch,
) -> None:
    words = scratch.words
    totals, sums, class_terms = scratch.by_class[0], scratch.by_class[1], scratch.by_class[2]
    least = rules.least_weight
    if rules.by_ratio:
        least = max(least, min(_SIDE_SHARE * known / rules.n_classes, _SIDE_CAP))
    # The right side is summed from its own end: a difference of large sums is too coarse for `TIE`.
    right, last = 0.0, n_cells
    while last > 0 and not reaches(right, least):
        last -= 1
        right += scratch.weights[last]
    tie, known_term = TIE * node_weight, _term(terms, known)
    best, best_at, best_sides = -math.inf, 0, 0.0
    left = change = 0.0  # `change` is how far the classes' terms have moved from the node's
    n_tried = 0
    for at in range(last):
        label, weight = low_half(words[at]), scratch.weights[at]
        left += weight
        sums[label] += weight
        both = _term(terms, sums[label]) + _term(terms, totals[label] - sums[label])
        change += both - class_terms[label]
        class_terms[label] = both
        if high_half(words[at]) != high_half(words[at + 1]) and reaches(left, least):
            n_tried += 1
            sides = _term(terms, left) + _term(terms, known - left)
            gain = known_term - sides + change
            if gain > best + tie:
                best, best_at, best_sides = gain, at, sides
    if n_tried == 0:
        return
    # Release 8 charges the bits that it takes to name the threshold.
    test.gain = best - math.log2(n_tried) if rules.by_ratio else best
    test.is_possible = test.gain > tie or not rules.by_ratio
    test.split_information = -best_sides
    test.below, test.above = high_half(words[best_at]), high_half(words[best_at + 1])


@helper
def choose(search: Search) -> int:
    """Return the feature with the best test, or NONE. The first wins a tie."""
    by_ratio = search.rules[0].by_ratio
    least_gain = _average_gain(search.tests) - _AVERAGE_SLACK if by_ratio else -math.inf
    chosen, best = NONE, -math.inf
    for feature in range(len(search.tests)):
        test = search.tests[feature]
        if test.is_possible and test.gain >= least_gain:
            divisor = max(test.split_information, TIE) if by_ratio else 1.0
            if (test.gain - TIE) / divisor > best:
                chosen, best = feature, (test.gain + TIE) / divisor
    return chosen


@helper
def _average_gain(tests: Array) -> float:
    """Features with very many categories would inflate it, and count only if there is no other."""
    for with_many_valued in range(2):
        total, count = 0.0, 0
        for feature in range(len(tests)):
            if tests[feature].is_possible and tests[feature].is_many_valued == with_many_valued:
                total += tests[feature].gain
                count += 1
        if count > 0:
            return total / count
    return 0.0


@helper
def place_cut(table: Table, search: Search, feature: int) -> int:
    """Return the rank of the greatest training value that is at most midway across the cut."""
    first, test = table.columns[feature].first_value, search.tests[feature]
    low, high = first + test.below, first + test.above
    middle = table.values[low] / 2 + table.values[high] / 2
    while high - low > 1:
        probe = (low + high) >> 1
        if table.values[probe] <= middle:
            low = probe
        else:
            high = probe
    while not search.is_present[low]:
        low -= 1
    return int(low - first)
