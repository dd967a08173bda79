"""Order statistics of resamples, as ranks in the sorted sample."""

import numpy as np

from fastlearn_kernels.arrays import Floats, Indices, Ints
from fastlearn_kernels.bootstrap.resamples import Blocks, count_resample
from fastlearn_kernels.bootstrap.variates import gamma
from fastlearn_kernels.compiler import kernel
from fastlearn_kernels.random import draw


@kernel
def draw_ranks(
    key: np.uint64, first: int, n_rows: int, places: Ints, spacings: Floats, ranks: Ints
) -> None:
    """Write the ranks, [resample, place], at ascending `places` of sorted resamples of all rows.

    No resample is drawn. Its ranks are n uniform numbers, scaled and rounded down, and sorted
    uniform numbers are the partial sums of n + 1 exponentials over their total. The sum between
    two places is one gamma variate.
    """
    for resample in range(len(ranks)):
        stream, total, last = draw(key, first + resample), 0.0, -1
        for at in range(len(places)):
            total += gamma(draw(stream, places[at]), places[at] - last)
            spacings[at], last = total, places[at]
        total += gamma(draw(stream, n_rows), n_rows - last)
        for at in range(len(places)):
            ranks[resample, at] = min(int(spacings[at] / total * n_rows), n_rows - 1)


@kernel
def walk_ranks(
    key: np.uint64,
    first: int,
    blocks: Blocks,
    unit_of_rank: Indices,
    unit_sizes: Ints,
    levels: Floats,
    counts: Indices,
    ranks: Ints,
    fractions: Floats,
) -> None:
    """Find the quantiles at ascending `levels` by counting each resample's units.

    A quantile lies `fractions[resample, level]` of the way between the two `ranks[resample, level]`.
    """
    for resample in range(len(ranks)):
        count_resample(draw(key, first + resample), blocks, counts)
        n_rows = 0
        for unit in range(len(counts)):
            n_rows += counts[unit] * unit_sizes[unit]
        rank, n_seen = -1, 0
        for level in range(len(levels)):
            position = levels[level] * (n_rows - 1)
            place = int(position)
            while n_seen <= place:
                rank += 1
                n_seen += counts[unit_of_rank[rank]]
            following = rank
            if n_seen == place + 1 < n_rows:
                following += 1
                while counts[unit_of_rank[following]] == 0:
                    following += 1
            ranks[resample, level, 0], ranks[resample, level, 1] = rank, following
            fractions[resample, level] = position - place
