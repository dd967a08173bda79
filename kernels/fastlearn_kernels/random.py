"""Counter-based random numbers.

A stream is a 64-bit key, and its i-th number is a hash of the key and i (SplitMix64). Any number
can in turn be the key of a new stream. No state is shared, so no draw depends on the order of work
or on the thread that does it.
"""

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Indices
from fastlearn_kernels.compiler import helper, kernel

_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIX = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MIX = np.uint64(0x94D049BB133111EB)
_HALF = np.uint64(32)
_LOW_HALF = np.uint64(0xFFFFFFFF)


@helper
def draw(key: np.uint64, position: int) -> np.uint64:
    """Return the 64 random bits at `position` in the stream `key`."""
    bits = key + np.uint64(position + 1) * _STEP
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MIX
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MIX
    return bits ^ (bits >> np.uint64(31))


@helper
def below(bits: np.uint64, bound: int) -> np.uint32:
    """Map 64 random bits to an integer under `bound`, which is at most 2³²."""
    scale = np.uint64(bound)
    carry = ((bits & _LOW_HALF) * scale) >> _HALF
    return np.uint32(((bits >> _HALF) * scale + carry) >> _HALF)


@helper
def uniform(bits: np.uint64) -> float:
    """Map 64 random bits to a float in [0, 1)."""
    return float(bits >> np.uint64(11)) * 2.0**-53


@kernel
def fill_stream(key: np.uint64, numbers: Array) -> None:
    """Write the first numbers of the stream `key`."""
    for position in range(len(numbers)):
        numbers[position] = draw(key, position)


def count_draws(key: np.uint64, n_draws: int, counts: Indices) -> None:
    """Draw `n_draws` positions of `counts` with replacement, and add one to each."""
    _count_draws(key, n_draws, counts, np.empty(512, np.uint32))


@kernel
def _count_draws(key: np.uint64, n_draws: int, counts: Indices, drawn: Indices) -> None:
    """Drawing has a loop of its own, which can then run on vectors."""
    for start in range(0, n_draws, len(drawn)):
        size = min(len(drawn), n_draws - start)
        for at in range(size):
            drawn[at] = below(draw(key, start + at), len(counts))
        for at in range(size):
            counts[drawn[at]] += 1


@kernel
def count_weighted_draws(
    key: np.uint64, n_draws: int, cumulative: Floats, guide: Indices, counts: Indices
) -> None:
    """Like `count_draws`, in proportion to the weights whose running sum is `cumulative`.

    `guide` is scratch, as long as the others. It says where to start looking for each draw.
    """
    size, total = len(counts), cumulative[len(cumulative) - 1]
    at = 0
    for cell in range(size):
        # One cell early, so that no rounding can put the start past a draw.
        while at < size - 1 and cumulative[at] <= total * ((cell - 1) / size):
            at += 1
        guide[cell] = at
    for position in range(n_draws):
        share = uniform(draw(key, position))
        at = guide[min(int(share * size), size - 1)]
        while at < size - 1 and cumulative[at] <= share * total:
            at += 1
        counts[at] += 1
