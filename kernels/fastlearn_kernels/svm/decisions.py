"""Decision values from a block of kernel values, and the votes of the pairs of classes."""

from typing import NamedTuple

from fastlearn_kernels.arrays import Floats, Ints
from fastlearn_kernels.compiler import helper, kernel
from fastlearn_kernels.simd import load, multiply_add, splat

_LANES = 16


class Expansion(NamedTuple):
    """The coefficients of the support vectors, in libsvm's layout."""

    coefficients: Floats  # [k, vector]
    transposed: Floats  # [vector, k]
    group_starts: Ints


@kernel
def add_decisions(gram: Floats, expansion: Expansion, sums: Floats, decisions: Floats) -> None:
    """Add each machine's sum over its vectors to `decisions[query, machine]`.

    `sums` is scratch: [group, k]. A single group has a single machine, and several one for each pair.
    """
    for query in range(len(gram)):
        for group in range(len(sums)):
            _sum_group(gram[query], expansion, group, sums[group])
        if len(sums) == 1:
            decisions[query, 0] += sums[0, 0]
        pair = 0
        for first in range(len(sums)):
            for second in range(first + 1, len(sums)):
                decisions[query, pair] += sums[first, second - 1] + sums[second, first]
                pair += 1


@helper
def _sum_group(values: Floats, expansion: Expansion, group: int, sums: Floats) -> None:
    """Lanes go along a large group's vectors. The rest go along k, which suits many small classes."""
    start, stop = expansion.group_starts[group], expansion.group_starts[group + 1]
    whole = stop - (stop - start) % _LANES
    for k in range(len(sums)):
        sums[k] = 0.0
    for k in range(len(sums) if whole > start else 0):
        parts, coefficients, total = splat(0.0, _LANES), expansion.coefficients[k], 0.0
        for at in range(start, whole, _LANES):
            parts = multiply_add(load(values, at, _LANES), load(coefficients, at, _LANES), parts)
        for lane in range(_LANES):
            total += parts[lane]
        sums[k] = total
    for at in range(whole, stop):
        value, coefficients = values[at], expansion.transposed[at]
        for k in range(len(sums)):
            sums[k] += value * coefficients[k]


@kernel
def tally_pairs(decisions: Floats, ties_to_first: bool, wins: Ints, margins: Floats) -> None:
    """Add up each class's won pairs, and its decision values, by [query, class]."""
    n_classes = wins.shape[1]
    for query in range(len(decisions)):
        pair = 0
        for first in range(n_classes):
            n_won, margin = 0, 0.0
            for second in range(first + 1, n_classes):
                decision = decisions[query, pair]
                is_won = (decision > 0.0) | (ties_to_first & (decision == 0.0))
                n_won, margin, pair = n_won + is_won, margin + decision, pair + 1
                wins[query, second] += not is_won
                margins[query, second] -= decision
            wins[query, first] += n_won
            margins[query, first] += margin
