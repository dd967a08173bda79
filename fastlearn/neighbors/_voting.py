"""From neighbours to predictions. Plain fits, cross-validation and studies all vote here."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Ints, readonly
from fastlearn_kernels.neighbors.heaps import Heaps
from fastlearn_kernels.neighbors.voting import average_values, count_votes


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
        raise ValueError(
            "All neighbors of some sample is getting zero weights. Please modify 'weights' to avoid "
            "this case if you are using a user-defined function."
        )
    return given


def _turns(counts: Ints, weights: Floats | None) -> tuple[Ints, Floats]:
    """Return the first count that each neighbour is among, and the weights, as kernels take them."""
    stages = np.searchsorted(counts, np.arange(counts[-1]), side="right")
    return stages, readonly(np.empty((0, 0)) if weights is None else weights)


def _vote(
    found: Heaps, counts: Ints, weights: Floats | None, codes: Array, n_classes: int, *, keep: bool
) -> tuple[Ints, Floats]:
    """Return the winners among each of the ascending `counts` of neighbours, and maybe the votes."""
    n_queries = len(found.rows)
    winners = np.empty((len(counts), n_queries), np.int64)
    votes = np.zeros((n_queries if keep else 1, n_classes))
    count_votes(readonly(codes, np.uint32), found.rows, *_turns(counts, weights), votes, winners)
    return winners, votes


def predict(
    found: Heaps, counts: Sequence[int], weights: Any, targets: Array, classes: list[Array]
) -> list[Array]:
    """Return [query, output] predictions for each of some counts of neighbours.

    `targets` is [output, row]: positions among that output's `classes`, or numbers if there are none.
    """
    if callable(weights) and len(counts) > 1:  # it may weigh a neighbour by the others
        return [predict(found, [count], weights, targets, classes)[0] for count in counts]
    places = {count: at for at, count in enumerate(sorted(set(counts)))}
    ascending = np.array(list(places))
    by_voter = weigh(found, ascending[-1], weights)
    outputs: list[Any] = []
    for output, values in enumerate(targets):
        if classes:
            known = classes[output]
            winners, _ = _vote(found, ascending, by_voter, values, len(known), keep=False)
            # Classes ascend, so whole ones from 0 to their number less 1 are their own positions.
            is_same = known.dtype == np.int64 and (known[0], known[-1]) == (0, len(known) - 1)
            outputs.append(winners if is_same else known.take(winners))
        else:
            means = np.empty((len(ascending), len(found.rows)))
            average_values(readonly(values), found.rows, *_turns(ascending, by_voter), means)
            outputs.append(means)
    stacked = outputs[0][..., None] if len(outputs) == 1 else np.stack(outputs, axis=-1)
    return [stacked[places[count]] for count in counts]


def shares(
    found: Heaps, n_voters: int, weights: Any, targets: Array, classes: list[Array]
) -> list[Floats]:
    """Return each class's share of the vote, by output."""
    by_voter = weigh(found, n_voters, weights)
    votes = (
        _vote(found, np.array([n_voters]), by_voter, codes, len(known), keep=True)[1]
        for codes, known in zip(targets, classes, strict=True)
    )
    return [each / each.sum(axis=1, keepdims=True) for each in votes]
