"""Scores are log probabilities, held as [class, row] with the rows padded to whole vectors."""

import math

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Indices, Ints
from fastlearn_kernels.compiler import helper, kernel
from fastlearn_kernels.exponential import exp64
from fastlearn_kernels.simd import (
    Vector,
    absolute,
    load,
    multiply_add,
    splat,
    store,
    vector_of,
    where,
)

LANES = 16
# Scores this close, relative to the size of their terms, are tied: some hundreds of roundings.
TIE = 2.0**-43


@kernel
def add_normals(X: Array, columns: Indices, normals: Floats, scores: Floats, tile: Floats) -> None:
    """Subtract ((x − mean) × scale)² + constant for each listed column, unless x is NaN.

    `normals[class, i]` holds those three numbers. `tile` is scratch: [i, lane].
    """
    for start in range(0, len(X), LANES):
        rows = X[start : start + LANES]
        if len(rows) == 1:  # spreading it over the lanes would cost more than its sums
            for label in range(len(scores)):
                single = splat(0.0, 1)
                for i in range(len(columns)):
                    value = splat(np.float64(rows[0, columns[i]]), 1)
                    single = _add_normal(single, value, normals, label, i)
                scores[label, start] -= single[0]
            break
        _transpose(rows, columns, tile)
        for label in range(len(scores)):
            total = splat(0.0, LANES)
            for i in range(len(columns)):
                total = _add_normal(total, load(tile, i * LANES, LANES), normals, label, i)
            store(scores[label], start, load(scores[label], start, LANES) - total)


@helper
def _transpose(rows: Array, columns: Indices, tile: Floats) -> None:
    """Write the listed columns as [i, lane]. Lanes beyond the rows repeat the last."""
    last = len(rows) - 1
    for lane in range(0, LANES, 4):
        first, second = rows[min(lane, last)], rows[min(lane + 1, last)]
        third, fourth = rows[min(lane + 2, last)], rows[min(lane + 3, last)]
        for i in range(len(columns)):
            at = columns[i]
            values = first[at], second[at], third[at], fourth[at]
            store(tile, i * LANES + lane, vector_of(tile, values))


@helper
def _add_normal(total: Vector, x: Vector, normals: Floats, label: int, i: int) -> Vector:
    z = (x - normals[label, i, 0]) * normals[label, i, 1]
    return total + where(x <= x, multiply_add(z, z, normals[label, i, 2]), 0.0)


@kernel
def choose(scores: Floats, priors: Floats, slack: float, winners: Ints) -> None:
    """Make the scores relative to each row's best, with 0 for all that tie. The first of those wins.

    A row that no class could have produced gets the log `priors`. Rounding errors are in proportion
    to the best score plus `slack`, which stands for terms that may have cancelled.
    """
    best_prior = -math.inf
    for prior in priors:
        best_prior = max(best_prior, prior)
    for start in range(0, scores.shape[1], LANES):
        best = splat(-math.inf, LANES)
        for label in range(len(scores)):
            best = max(load(scores[label], start, LANES), best)
        is_possible = best > -math.inf
        best = where(is_possible, best, best_prior)
        least = (absolute(best) + slack) * -TIE
        winner = splat(np.int64(0), LANES)
        for label in range(len(scores) - 1, -1, -1):
            relative = where(is_possible, load(scores[label], start, LANES), priors[label]) - best
            store(scores[label], start, where(relative >= least, 0.0, relative))
            winner = where(relative >= least, label, winner)
        store(winners, start, winner)


@kernel
def to_shares(scores: Floats, shares: Floats) -> None:
    """Turn relative scores into probabilities."""
    for start in range(0, scores.shape[1], LANES):
        total = splat(0.0, LANES)
        for label in range(len(scores)):
            odds = exp64(load(scores[label], start, LANES))
            store(shares[label], start, odds)
            total = total + odds
        for label in range(len(scores)):
            store(shares[label], start, load(shares[label], start, LANES) / total)
