"""What neighbour lists are used for: replicates' neighbours, and class votes."""

import numpy as np

from fastlearn_kernels.arrays import Floats, Indices, Ints
from fastlearn_kernels.bits import lowest_bit
from fastlearn_kernels.compiler import helper, kernel
from fastlearn_kernels.neighbors.heaps import NO_ROW, Heaps
from fastlearn_kernels.simd import prefetch

_QUERIES_AHEAD = 4
# The entries of a list whose counts are looked up together.
_RUN = 16


@kernel
def walk_lists(lists: Heaps, counts: Indices, chosen: Heaps, short: Ints) -> int:
    """Take each query's nearest rows from its list, each as often as its count.

    Lists the queries whose list runs out first in `short`, and returns their number. A list may end
    early with `NO_ROW`. `chosen.distances` may have no columns, and then no distance is read.
    """
    n_queries, length = lists.rows.shape
    n_wanted, n_short = chosen.rows.shape[1], 0
    for query in range(n_queries):
        for line in range(6):
            prefetch(lists.rows, (query + _QUERIES_AHEAD) * length + 8 * line)
        listed = lists.rows[query]
        present = start = stop = n_taken = 0
        for at in range(n_wanted):
            while not present and stop < length:
                start, stop = stop, min(stop + _RUN, length)
                present = _find_present(listed[start:stop], counts)
            if not present:
                short[n_short], n_short = query, n_short + 1
                break
            place = start + lowest_bit(present)
            row = chosen.rows[query, at] = listed[place]
            if chosen.distances.shape[1] > 0:
                chosen.distances[query, at] = lists.distances[query, place]
            # A row is taken as often as it was drawn. Then its bit, the lowest, is cleared.
            is_used_up = n_taken + 1 == counts[row]
            present, n_taken = present & (present - is_used_up), (n_taken + 1) * (not is_used_up)
    return n_short


@helper
def _find_present(rows: Ints, counts: Indices) -> int:
    """Return a bit for each row that has a count. No look-up waits for another, or for a branch."""
    present = 0
    if len(rows) == _RUN and rows[_RUN - 1] != NO_ROW:
        for place in range(_RUN):
            present |= (counts[rows[place]] > 0) << place
    else:
        for place in range(len(rows)):
            present |= (rows[place] != NO_ROW and counts[rows[place]] > 0) << place
    return present


@kernel
def count_votes(
    codes: Indices, rows: Ints, stages: Ints, weights: Floats, votes: Floats, winners: Ints
) -> None:
    """Add up the votes of each query's neighbours in turn. A tie goes to the first class.

    The leader after neighbour i goes to `winners[stages[i], query]`, so one pass serves every k.
    Empty `weights` means all ones. `votes` is zeros: [query, class], or one row of scratch.
    """
    keep = len(votes) == len(rows)
    for query in range(len(rows)):
        tally = votes[query if keep else 0]
        winner, most = np.uint32(0), -1.0
        for place in range(len(stages)):
            prefetch(codes, rows[min(query + _QUERIES_AHEAD, len(rows) - 1), place])
        for place in range(len(stages)):
            code = codes[rows[query, place]]
            total = tally[code] + (weights[query, place] if len(weights) else 1.0)
            wins = (total > most) | ((total == most) & (code < winner))
            tally[code], winner, most = total, (code if wins else winner), max(most, total)
            winners[stages[place], query] = winner
        if not keep:
            for place in range(len(stages)):
                tally[codes[rows[query, place]]] = 0.0


@kernel
def average_values(
    values: Floats, rows: Ints, stages: Ints, weights: Floats, means: Floats
) -> None:
    """Like `count_votes`, for the weighted mean of the neighbours' values."""
    for query in range(len(rows)):
        total = total_weight = 0.0
        for place in range(len(stages)):
            weight = weights[query, place] if len(weights) else 1.0
            total += weight * values[rows[query, place]]
            total_weight += weight
            means[stages[place], query] = total / total_weight
