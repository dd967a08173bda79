"""Draw a node's candidate features, and list them by how they are stored.

The draw is over all features, however they are stored, so it is the same for a pool and for a
resample of it. A feature that is drawn sooner wins a tie.
"""

from fastlearn_kernels.arrays import Indices, Ints, Record
from fastlearn_kernels.bits import low_half
from fastlearn_kernels.compiler import helper
from fastlearn_kernels.random import below, draw
from fastlearn_kernels.tree.candidates import FEATURE_ORDER
from fastlearn_kernels.tree.layout import (
    CUTS,
    NO_MISSING,
    PACKED,
    PERFECT,
    Gathered,
    RankedFeatures,
)


@helper
def start_node(features: RankedFeatures, gathered: Gathered, samples: Ints) -> None:
    """Reset the feature draw, and list the node's entries of sparse columns by column."""
    for feature in range(len(gathered.order)):
        gathered.order[feature] = feature
    if len(features.column_starts) == 0:
        return
    for feature in range(len(gathered.order)):
        gathered.entry_stops[feature] = features.column_starts[feature]
    for i in range(len(samples)):
        row = low_half(samples[i])
        for entry in range(features.row_starts[row], features.row_starts[row + 1]):
            feature, rank = features.entry_features[entry], features.entry_ranks[entry]
            stop = gathered.entry_stops[feature]
            gathered.entry_stops[feature] = stop + 1
            gathered.entry_positions[stop] = i
            gathered.entry_keys[stop] = rank


@helper
def draw_features(
    features: RankedFeatures, gathered: Gathered, search: Record, start: int, stop: int
) -> int:
    """Draw and list the features of priority `start` to `stop`. Return the number of sparse ones."""
    order, key = gathered.order, draw(search.key, FEATURE_ORDER)
    are_all = stop - start == len(order)
    if are_all and not search.lists_all:
        # Before the shuffle they are in the order of their columns, in which they are read best.
        _list_dense(features, gathered, search, order)
    swaps = gathered.rest  # free until the search
    for priority in range(start, stop):
        swaps[priority] = priority + below(draw(key, priority), len(order) - priority)
    for priority in range(start, stop):
        chosen = swaps[priority]
        feature, order[chosen] = order[chosen], order[priority]
        order[priority], gathered.priorities[feature] = feature, priority
    if not are_all:
        _list_dense(features, gathered, search, order[start:stop])
    search.lists_all, n_sparse = are_all, 0
    if len(features.column_starts) > 0:
        for priority in range(start, stop):
            feature = gathered.sparse[n_sparse] = order[priority]
            n_sparse += gathered.entry_stops[feature] > features.column_starts[feature]
    return n_sparse


@helper
def _list_dense(
    features: RankedFeatures, gathered: Gathered, search: Record, drawn: Indices
) -> None:
    """List the dense and the packed features. Those are searched by the word, or else unpacked."""
    n_dense, n_words, by_word = 0, features.bits.shape[1], search.sums_sides
    for word in range(n_words):
        gathered.drawn_bits[word] = 0
    for at in range(len(drawn) if n_words > 0 and by_word else 0):
        bit = features.columns[drawn[at]].bit
        gathered.drawn_bits[bit // CUTS] |= 1 << (bit % CUTS)
        gathered.bit_features[bit] = drawn[at]
    has_unordered = False
    for at in range(len(drawn)):
        column, gathered.dense[n_dense] = features.columns[drawn[at]], drawn[at]
        n_dense += (column.place >= 0) | ((column.place == PACKED) & (not by_word))
        has_unordered |= (column.missing_rank != NO_MISSING) | (column.n_categories > 0)
    search.n_dense, search.has_unordered = n_dense, has_unordered


@helper
def cannot_win(search: Record, gathered: Gathered, panel: Indices) -> bool:
    """Say whether a feature that was drawn before all these splits the node perfectly.

    That is common in small nodes.
    """
    if search.score < PERFECT:
        return False
    first = len(gathered.order)
    for index in range(len(panel)):
        first = min(first, gathered.priorities[panel[index]])
    return bool(search.priority < 2 * first)
