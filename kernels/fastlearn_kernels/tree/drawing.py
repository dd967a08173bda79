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
    SPARSE,
    UNDRAWN,
    Gathered,
    RankedFeatures,
)
from fastlearn_kernels.tree.two_valued import survey_bits


@helper
def start_node(gathered: Gathered) -> None:
    """Undo the last node's draw. That may have touched only a few of very many features."""
    order, n_drawn = gathered.order, gathered.n_drawn[0]
    if 4 * n_drawn > len(order):
        for feature in range(len(order)):
            order[feature], gathered.priorities[feature] = feature, UNDRAWN
    else:
        for priority in range(n_drawn):
            feature, order[priority] = order[priority], priority
            gathered.priorities[feature] = UNDRAWN
            if feature >= n_drawn:
                order[feature] = feature
    gathered.n_drawn[0] = 0


@helper
def draw_features(
    features: RankedFeatures, gathered: Gathered, search: Record, samples: Ints, n_wanted: int
) -> int:
    """Draw and list a node's first candidates. Return the number of sparse ones."""
    order = gathered.order
    are_all = n_wanted == len(order)
    if are_all and not search.lists_all:
        # Before the shuffle they are in the order of their columns, in which they are read best.
        _list_dense(features, gathered, search, order)
    _shuffle(gathered, search, n_wanted)
    if not are_all:
        _list_dense(features, gathered, search, order[:n_wanted])
    search.lists_all, n_sparse = are_all, 0
    if len(features.column_starts) > 0:
        for priority in range(n_wanted):
            gathered.entry_stops[order[priority]] = features.column_starts[order[priority]]
        _list_entries(features, gathered, samples, n_wanted)
        for priority in range(n_wanted):
            feature = gathered.sparse[n_sparse] = order[priority]
            n_sparse += _has_entries(features, gathered, feature)
    return n_sparse


@helper
def draw_another(
    features: RankedFeatures, gathered: Gathered, search: Record, samples: Ints, is_first: bool
) -> int:
    """Like `draw_features`, for the next one that may vary, if all so far were constant."""
    order = gathered.order
    if is_first and len(features.column_starts) > 0:
        for feature in range(len(order)):
            gathered.entry_stops[feature] = features.column_starts[feature]
        _list_entries(features, gathered, samples, UNDRAWN + 1)  # drawn or not
    while True:
        priority = gathered.n_drawn[0]
        _shuffle(gathered, search, priority + 1)
        feature = gathered.sparse[0] = order[priority]
        column, may_vary = features.columns[feature], True
        if column.place == SPARSE:
            may_vary = _has_entries(features, gathered, feature)
        elif column.place == PACKED:
            word, bit = column.bit // CUTS, 1 << column.bit % CUTS
            may_vary = survey_bits(features.bits, word, bit, samples)[0] != 0
        if may_vary or priority + 1 == len(order):
            _list_dense(features, gathered, search, order[priority : priority + 1])
            return int(may_vary and column.place == SPARSE)


@helper
def _shuffle(gathered: Gathered, search: Record, stop: int) -> None:
    """Draw features until there are `stop` of them."""
    order, key, start = gathered.order, draw(search.key, FEATURE_ORDER), gathered.n_drawn[0]
    swaps = gathered.rest  # free until the search
    for priority in range(start, stop):
        swaps[priority] = priority + below(draw(key, priority), len(order) - priority)
    for priority in range(start, stop):
        chosen = swaps[priority]
        feature, order[chosen] = order[chosen], order[priority]
        order[priority], gathered.priorities[feature] = feature, priority
    gathered.n_drawn[0] = stop


@helper
def _list_entries(features: RankedFeatures, gathered: Gathered, samples: Ints, limit: int) -> None:
    """List by column the node's entries of the sparse features whose priority is under `limit`."""
    for i in range(len(samples)):
        row = low_half(samples[i])
        for entry in range(features.row_starts[row], features.row_starts[row + 1]):
            feature = features.entry_features[entry]
            if gathered.priorities[feature] < limit:
                stop = gathered.entry_stops[feature]
                gathered.entry_stops[feature] = stop + 1
                gathered.entry_positions[stop] = i
                gathered.entry_keys[stop] = features.entry_ranks[entry]


@helper
def _has_entries(features: RankedFeatures, gathered: Gathered, feature: int) -> bool:
    return bool(gathered.entry_stops[feature] > features.column_starts[feature])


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
