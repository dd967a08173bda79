"""Scores are log probabilities, held as [class, row] with the rows padded to whole vectors."""

import math

from fastlearn_kernels.arrays import Array, Floats, Indices, Ints
from fastlearn_kernels.compiler import kernel
from fastlearn_kernels.exponential import exp64
from fastlearn_kernels.simd import load, multiply_add, splat, store, where

LANES = 16
# Scores this close, relative to the size of their terms, are tied: some hundreds of roundings.
TIE = 2.0**-43


@kernel
def add_normals(X: Array, columns: Indices, normals: Floats, scores: Floats, tile: Floats) -> None:
    """Subtract ((x − mean) × scale)² + constant for each listed column, unless x is NaN.

    `normals[class, i]` holds those three numbers. `tile` is scratch: [i, lane].
    """
    for start in range(0, len(X), LANES):
        for lane in range(min(LANES, len(X) - start)):
            values = X[start + lane]
            for i in range(len(columns)):
                tile[i, lane] = values[columns[i]]
        for label in range(len(scores)):
            total = splat(0.0, LANES)
            for i in range(len(columns)):
                x = load(tile, i * LANES, LANES)
                z = (x - normals[label, i, 0]) * normals[label, i, 1]
                total = total + where(x <= x, multiply_add(z, z, normals[label, i, 2]), 0.0)
            store(scores[label], start, load(scores[label], start, LANES) - total)


@kernel
def choose(scores: Floats, priors: Floats, slack: float, best: Floats, winners: Ints) -> None:
    """Make the scores relative to each row's best, with 0 for all that tie. The first of those wins.

    A row that no class could have produced gets the log `priors`. Rounding errors are in proportion
    to the best score plus `slack`, which stands for terms that may have cancelled.
    """
    n_classes, n_rows = scores.shape
    for row in range(n_rows):
        best[row], winners[row] = -math.inf, 0
    for label in range(n_classes):
        for row in range(n_rows):
            best[row] = scores[label, row] if scores[label, row] > best[row] else best[row]
    for row in range(n_rows):
        if best[row] == -math.inf:
            for label in range(n_classes):
                scores[label, row] = priors[label]
                best[row] = max(best[row], priors[label])
    for label in range(n_classes - 1, -1, -1):
        own = scores[label]
        for row in range(n_rows):
            relative = own[row] - best[row]
            is_tied = relative >= -TIE * (abs(best[row]) + slack)
            own[row] = 0.0 if is_tied else relative
            winners[row] = label if is_tied else winners[row]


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
