"""Sums over resamples, for statistics that are functions of moments."""

import functools
from typing import NamedTuple

import numpy as np

from fastlearn_kernels.arrays import Floats, Indices, Ints
from fastlearn_kernels.bootstrap.resamples import (
    DRAWS_PER_HASH,
    Blocks,
    count_resample,
    count_shared_hashes,
    deal,
    place_in_block,
)
from fastlearn_kernels.compiler import helper, kernel
from fastlearn_kernels.random import below, draw
from fastlearn_kernels.simd import Vector, load

# The most terms that a unit may have. A table ends in this many spare numbers, since a unit's
# vector may reach beyond its terms.
MAX_TERMS = 8


class OneTerm(NamedTuple):
    """A flat [unit, term] table. Its class sets the width of the vectors at compile time."""

    values: Floats
    n_terms: int


class FewTerms(NamedTuple):
    """Up to four terms."""

    values: Floats
    n_terms: int


class ManyTerms(NamedTuple):
    """Up to `MAX_TERMS` terms."""

    values: Floats
    n_terms: int


Terms = OneTerm | FewTerms | ManyTerms


def as_terms(values: Floats, n_terms: int) -> Terms:
    kind = OneTerm if n_terms == 1 else FewTerms if n_terms <= 4 else ManyTerms
    return kind(values, n_terms)


@helper
@functools.singledispatch
def _terms_of(terms: Terms, start: int, place: int) -> Vector:
    return load(terms.values, (start + place) * terms.n_terms, MAX_TERMS)


@_terms_of.register
def _(terms: FewTerms, start: int, place: int) -> Vector:
    return load(terms.values, (start + place) * terms.n_terms, 4)


@_terms_of.register
def _(terms: OneTerm, start: int, place: int) -> Vector:
    return load(terms.values, start + place, 1)


@kernel
def add_resample_sums(
    key: np.uint64, first: int, blocks: Blocks, terms: Terms, sums: Floats, n_left: Ints
) -> None:
    """Add the terms of the drawn units to `sums`, [resample, term], from resample `first` on.

    Every resample visits a block while it is cached. `n_left`, [resample], is scratch space.
    """
    for block in range(len(blocks.stratum_starts)):
        start = blocks.starts[block]
        size = blocks.starts[block + 1] - start
        for resample in range(len(sums)):
            own = draw(key, first + resample)
            stream, n_draws, n_left[resample] = deal(own, blocks, block, n_left[resample])
            total = _sum_draws(stream, n_draws, terms, start, size)
            for term in range(terms.n_terms):
                sums[resample, term] += total[term]


@helper
def _sum_draws(stream: np.uint64, n_draws: int, terms: Terms, start: int, size: int) -> Vector:
    total = _terms_of(terms, start, 0) * 0.0
    n_hashes = count_shared_hashes(size, n_draws)
    for position in range(n_hashes):
        bits = draw(stream, position)
        drawn = _terms_of(terms, start, place_in_block(bits, 0))
        for turn in range(1, DRAWS_PER_HASH):
            drawn = drawn + _terms_of(terms, start, place_in_block(bits, turn))
        total = total + drawn
    for position in range(n_hashes * DRAWS_PER_HASH, n_draws):
        total = total + _terms_of(terms, start, int(below(draw(stream, position), size)))
    return total


@kernel
def resample_variances(
    key: np.uint64,
    first: int,
    blocks: Blocks,
    strata: Ints,
    table: Floats,
    gradients: Floats,
    counts: Indices,
    effects: Floats,
    variances: Floats,
) -> None:
    """Write `linear_variance` for each resample, with its own row of `gradients`."""
    for resample in range(len(variances)):
        count_resample(draw(key, first + resample), blocks, counts)
        variances[resample] = _linear_variance(strata, table, gradients[resample], counts, effects)


@kernel
def linear_variance(
    strata: Ints, table: Floats, gradient: Floats, counts: Indices, effects: Floats
) -> float:
    """Estimate the variance of `gradient` · the sums of `table`, from units repeated `counts` times.

    `effects`, [unit], is scratch space.
    """
    return _linear_variance(strata, table, gradient, counts, effects)


@helper
def _linear_variance(
    strata: Ints, table: Floats, gradient: Floats, counts: Indices, effects: Floats
) -> float:
    for unit in range(len(table)):
        effect = 0.0
        for term in range(len(gradient)):
            effect += gradient[term] * table[unit, term]
        effects[unit] = effect
    variance = 0.0
    for stratum in range(len(strata) - 1):
        start, stop = strata[stratum], strata[stratum + 1]
        size, drawn, values = stop - start, counts[start:stop], effects[start:stop]
        # Measuring from a unit that is present keeps precision, and gives 0 if all are alike.
        present = 0
        while drawn[present] == 0:
            present += 1
        origin, total, squares = values[present], 0.0, 0.0
        for unit in range(size):
            deviation = values[unit] - origin
            total += drawn[unit] * deviation
            squares += drawn[unit] * deviation * deviation
        variance += max(size * squares - total * total, 0.0) / max(size - 1, 1)
    return variance
