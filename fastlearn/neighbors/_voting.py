"""From neighbours to predictions. Plain fits, cross-validation and studies all vote here."""

from typing import Any

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Indices, Ints, readonly
from fastlearn_kernels.neighbors.heaps import Heaps
from fastlearn_kernels.neighbors.voting import count_votes


def weigh(found: Heaps, n_voters: int, weights: Any) -> Floats | None:
    """Return the weights of each query's first neighbours, or None if they are equal."""
    if weights is None or (isinstance(weights, str) and weights == "uniform"):
        return None
    distances = found.distances[:, :n_voters]
    if callable(weights):
        given = np.asarray(weights(distances.copy()), np.float64)
        if given.shape != distances.shape or not (np.isfinite(given) & (given >= 0)).all():
            raise ValueError(
                "weights must return finite, non-negative numbers, in the shape of the distances."
            )
    else:
        with np.errstate(divide="ignore", over="ignore"):
            given = 1 / distances
        # Neighbours at distance 0 share all the weight.
        coincides = np.isinf(given[:, 0])
        given[coincides] = np.isinf(given[coincides])
    if not given.any(axis=1).all():
        raise ValueError("All neighbors of some sample is getting zero weights.")
    return given


def vote(
    found: Heaps,
    n_voters: int,
    weights: Floats | None,
    codes: Indices,
    n_classes: int,
    *,
    keep: bool,
) -> tuple[Ints, Floats]:
    """Return each query's winning class and, if `keep`, its votes."""
    n_queries = len(found.rows)
    winners, votes = np.empty(n_queries, np.int64), np.zeros((n_queries if keep else 1, n_classes))
    weights = readonly(np.empty((0, 0)) if weights is None else weights)
    count_votes(readonly(codes), found.rows, n_voters, weights, votes, winners)
    return winners, votes


def predict(
    found: Heaps, n_voters: int, weights: Any, targets: Array, classes: list[Array]
) -> Array:
    """Return [query, output] predictions.

    `targets` is [output, row]: positions among that output's `classes`, or numbers if there are none.
    """
    shares = weigh(found, n_voters, weights)
    if not classes:
        rows = found.rows[:, :n_voters]
        means = [np.average(values[rows], axis=1, weights=shares) for values in targets]
        return np.stack(means, axis=1)
    labels = [
        known[vote(found, n_voters, shares, codes, len(known), keep=False)[0]]
        for codes, known in zip(targets, classes, strict=True)
    ]
    return np.stack(labels, axis=1)


def shares(
    found: Heaps, n_voters: int, weights: Any, targets: Array, classes: list[Array]
) -> list[Floats]:
    """Return each class's share of the vote, by output."""
    by_voter = weigh(found, n_voters, weights)
    votes = (
        vote(found, n_voters, by_voter, codes, len(known), keep=True)[1]
        for codes, known in zip(targets, classes, strict=True)
    )
    return [each / each.sum(axis=1, keepdims=True) for each in votes]
