"""What neighbour lists are used for: replicates' neighbours, and class votes."""

import numpy as np

from fastlearn_kernels.arrays import Floats, Indices, Ints
from fastlearn_kernels.compiler import kernel
from fastlearn_kernels.neighbors.heaps import Heaps


@kernel
def walk_lists(lists: Heaps, counts: Indices, chosen: Heaps, short: Ints) -> int:
    """Take each query's nearest rows from its list, each as often as its count.

    Lists the queries whose list runs out first in `short`, and returns their number.
    """
    n_wanted, n_short = chosen.rows.shape[1], 0
    for query in range(len(lists.rows)):
        n_chosen = 0
        for place in range(lists.rows.shape[1]):
            row = lists.rows[query, place]
            n_repeats = min(counts[row], n_wanted - n_chosen)
            # Writing one copy regardless saves most mispredicted branches; the next overwrites it.
            for at in range(n_chosen, n_chosen + max(n_repeats, 1)):
                chosen.rows[query, at] = row
                chosen.distances[query, at] = lists.distances[query, place]
            n_chosen += n_repeats
            if n_chosen == n_wanted:
                break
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
