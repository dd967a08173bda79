"""Draw resamples of units (rows, or groups of rows) within strata.

A statistic that ignores order needs only how often each unit is drawn. Strata are then cut into
blocks, and a chain of binomials deals a stratum's draws to its blocks, which is exactly
multinomial. A draw within a whole block takes ten bits and reads the first-level cache, so one
hash serves six draws however large the sample is.
"""

from typing import NamedTuple

import numpy as np

from fastlearn_kernels.arrays import Indices, Ints
from fastlearn_kernels.bootstrap.variates import binomial
from fastlearn_kernels.compiler import helper, kernel
from fastlearn_kernels.random import below, draw

_BLOCK_BITS = 10
BLOCK_UNITS = 1 << _BLOCK_BITS
DRAWS_PER_HASH = 64 // _BLOCK_BITS


class Blocks(NamedTuple):
    """Consecutive runs of at most `BLOCK_UNITS` units, each within one stratum."""

    starts: Ints  # [block + 1]
    stratum_starts: Ints  # [block]: the first unit of its stratum
    stratum_stops: Ints  # [block]


@helper
def deal(key: np.uint64, blocks: Blocks, block: int, n_left: int) -> tuple[np.uint64, int, int]:
    """Return a block's stream in the resample `key`, its draws, and those left for later blocks."""
    start, stop = blocks.starts[block], blocks.stratum_stops[block]
    if start == blocks.stratum_starts[block]:
        n_left = stop - start
    size = blocks.starts[block + 1] - start
    n_draws = binomial(draw(key, 2 * block), n_left, size, stop - start)
    return draw(key, 2 * block + 1), n_draws, n_left - n_draws


@helper
def count_shared_hashes(size: int, n_draws: int) -> int:
    """Return how many hashes give several draws. Each further draw takes a hash of its own."""
    return n_draws // DRAWS_PER_HASH if size == BLOCK_UNITS else 0


@helper
def place_in_block(bits: np.uint64, turn: int) -> int:
    return int(np.int64(bits >> np.uint64(turn * _BLOCK_BITS)) & (BLOCK_UNITS - 1))


@helper
def count_resample(key: np.uint64, blocks: Blocks, counts: Indices) -> None:
    """Write how often the resample `key` holds each unit."""
    n_left = 0
    for block in range(len(blocks.stratum_starts)):
        stream, n_draws, n_left = deal(key, blocks, block, n_left)
        tally = counts[blocks.starts[block] : blocks.starts[block + 1]]
        for place in range(len(tally)):
            tally[place] = 0
        n_hashes = count_shared_hashes(len(tally), n_draws)
        for position in range(n_hashes):
            bits = draw(stream, position)
            for turn in range(DRAWS_PER_HASH):
                tally[place_in_block(bits, turn)] += 1
        for position in range(n_hashes * DRAWS_PER_HASH, n_draws):
            tally[below(draw(stream, position), len(tally))] += 1


@kernel
def draw_units(key: np.uint64, first: int, strata: Ints, units: Ints) -> None:
    """Fill `units`, [resample, place], with independent draws from each place's stratum.

    Stratum s is the units from `strata[s]` up to `strata[s + 1]`.
    """
    for resample in range(len(units)):
        stream = draw(key, first + resample)
        for stratum in range(len(strata) - 1):
            start, stop = strata[stratum], strata[stratum + 1]
            drawn = units[resample, start:stop]
            for place in range(len(drawn)):
                drawn[place] = start + below(draw(stream, start + place), len(drawn))
