"""What neighbour lists are used for: replicates' neighbours, and class votes."""

import numpy as np

from fastlearn_kernels.arrays import Floats, Indices, Ints
from fastlearn_kernels.compiler import kernel
from fastlearn_kernels.neighbors.heaps import NO_ROW, Heaps
from fastlearn_kernels.simd import prefetch

_QUERIES_AHEAD = 4


@kernel
def walk_lists(lists: Heaps, counts: Indices, chosen: Heaps, short: Ints) -> int:
    """Take each query's nearest rows from its list, each as often as its count.

    Lists the queries whose list runs out first in `short`, and returns their number. A list may end
    early with `NO_ROW`. `chosen.distances` may have no columns, and then no distance is read.
    """
    n_queries, length = lists.rows.shape
    n_wanted, n_short = chosen.rows.shape[1], 0
    for query in range(n_queries):
        for line in range(4):
            prefetch(lists.rows, (query + _QUERIES_AHEAD) * length + 8 * line)
        listed, places = lists.rows[query], chosen.rows[query]
        n_chosen = 0
        for place in range(length):
            if n_chosen >= n_wanted or listed[place] == NO_ROW:
                break
            # Writing one copy regardless saves most mispredicted branches; the next overwrites it.
            places[n_chosen], n_repeats = place, counts[listed[place]]
            if n_repeats > 1:
                for at in range(n_chosen + 1, min(n_chosen + n_repeats, n_wanted)):
                    places[at] = place
            n_chosen += n_repeats
        if n_chosen >= n_wanted:
            for at in range(chosen.distances.shape[1]):
                chosen.distances[query, at] = lists.distances[query, places[at]]
            for at in range(n_wanted):
                places[at] = listed[places[at]]
        short[n_short] = query
        n_short += n_chosen < n_wanted
    return n_short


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
