"""The data that growing and pruning a multiway tree share.

A *sample* is a word that packs a row's class (high half) and its index (low half). Its weight is in
rows, and shrinks whenever a missing value shares it among branches.

Such weights cannot be summed exactly, and a row that is counted twice rounds differently from one
that is repeated. So every comparison treats numbers within `TIE` as equal.
"""

from typing import NamedTuple

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Indices, Ints, record_dtype
from fastlearn_kernels.compiler import helper

# In bits for gains, and relative for weights. Rounding errors are a thousand times smaller.
TIE = 1e-9
# No sample's weight falls below this, so a sum of weights is zero only if it has no terms.
LEAST_WEIGHT = 1e-150
NONE = -1

COLUMN = record_dtype(
    first_value=np.int64,  # where its distinct values start in `values`
    n_known=np.int64,  # how many there are, and so the rank of a missing value
    has_missing=np.bool_,
    is_categorical=np.bool_,
)


class Table(NamedTuple):
    """The ranked features. A category's rank is its code."""

    columns: Array
    ranks: Indices  # [feature, row]
    values: Floats
    terms: Floats  # n log₂ n, for small whole n


NODE = record_dtype(
    feature=np.int64,  # NONE for a leaf
    cut=np.int64,  # the highest rank that goes down branch 0 of a numeric test
    branch=np.int64,  # which of its parent's it is: a category, or 0 or 1
    # Children are linked in the order of their branches, since pruning can add some.
    first_child=np.int64,
    next_sibling=np.int64,
    depth=np.int64,  # as grown
)

# A visit to a node.
FRAME = record_dtype(
    node=np.int64,
    stage=np.int64,
    start=np.int64,  # its samples
    stop=np.int64,
    free=np.int64,  # no visit under way has samples from here on
    weight=np.float64,
    next_feature=np.int64,
    next_start=np.int64,  # of the next branch's samples
    known_stop=np.int64,  # the samples from here on lack the tested value
    known_weight=np.float64,
    child=np.int64,  # the one visited last
    # For pruning.
    is_trial=np.bool_,
    largest=np.int64,
    largest_weight=np.float64,
    leaf_errors=np.float64,
    subtree_errors=np.float64,
    reported_errors=np.float64,  # by the visits that this one has started
)

PROGRESS = record_dtype(n_nodes=np.int64, n_frames=np.int64)


class Walk(NamedTuple):
    """A tree, and a depth-first walk through it that can be paused. All but `progress` can grow."""

    progress: Array
    nodes: Array
    class_weights: Floats  # [node, class]
    frames: Array
    samples: Ints
    weights: Floats  # [sample]


class Scratch(NamedTuple):
    words: Ints  # [sample]
    spare: Ints  # for `sort_words`
    weights: Floats  # [sample]
    histogram: Floats  # zeros between uses
    by_class: Floats  # [3, class]


@helper
def reaches(weight: float, least: float) -> bool:
    return weight >= least * (1 - TIE)
