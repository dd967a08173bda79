"""A solved SVM's decision values, and the votes that follow from them.

Nothing is kept between predictions, since a user may edit the fitted arrays in place.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fastlearn._parallel.threads import Workers, blocks
from fastlearn.metrics._products import Products, fill_for_few
from fastlearn.metrics._rows import densified
from fastlearn.svm._machine import Machine
from fastlearn_kernels.arrays import Array, Floats, Ints, readonly
from fastlearn_kernels.distances.tiles import TILE_ROWS
from fastlearn_kernels.svm.decisions import Expansion, add_decisions, tally_pairs

# A block has this many rows, as far as that keeps its kernel or decision values within these.
_BLOCK_ROWS = 64 * TILE_ROWS
_BLOCK_VALUES = (2**16, 2**19)
_THREADED_WORK = 2**23
# This many queries do not repay a pass over the support vectors that prepares them.
_FEW_QUERIES = 4


def decide(
    machine: Machine,
    kernel: str,
    function: Any,
    vectors: Any,
    X: Any,
    n_jobs: int | None,
    finish: Callable[[Floats], Array],
) -> Array:
    """Return what `finish` makes of each block of [row, machine] decision values.

    Precomputed rows are against the training rows.
    """
    (n_rows, n_features), n_machines = X.shape, len(machine.intercepts)
    # A linear machine is one vector of weights, which takes a pass for each row of coefficients.
    has_weights = (
        kernel == "linear"
        and n_machines <= len(machine.support)
        and n_rows > _FEW_QUERIES * len(machine.coefficients)
    )
    vectors = machine.weights(vectors) if has_weights else vectors
    n_columns = n_machines if has_weights else len(machine.support)
    fill = _filler(kernel, function, vectors, machine.support, n_rows)
    expansion = Expansion(
        readonly(machine.coefficients, np.float64),
        readonly(machine.coefficients.T, np.float64),
        np.append(0, machine.group_sizes.cumsum(dtype=np.int64)),
    )

    def decide_block(queries: Any) -> Array:
        values = np.empty((queries.shape[0], n_columns))
        fill(queries, values)
        if has_weights:
            return finish(values + machine.intercepts)
        decisions = np.full((len(values), n_machines), machine.intercepts, np.float64)
        sums = np.empty((len(machine.group_sizes), len(machine.coefficients)))
        add_decisions(values, expansion, sums, decisions)
        return finish(decisions)

    # Wide rows count too, since a block of them is copied.
    width = max(n_columns, n_machines, X.size // max(n_rows, 1))
    fewest, most = (each // width for each in _BLOCK_VALUES)
    parts = blocks(n_rows, max(min(max(_BLOCK_ROWS, fewest), most) // TILE_ROWS, 4) * TILE_ROWS)
    if len(parts) <= 1:
        return decide_block(X)
    work = n_rows * max(n_columns * (n_features + 16), 16 * n_machines)
    with Workers(n_jobs, worthwhile=work > _THREADED_WORK) as workers:
        return np.concatenate(workers.map(lambda part: decide_block(X[part]), parts))


def _filler(
    kernel: str, function: Any, vectors: Any, support: Array, n_queries: int
) -> Callable[[Any, Floats], None]:
    """Return what writes the kernel values of a block of queries with the vectors."""
    if kernel == "precomputed":
        return lambda queries, out: np.copyto(out, queries[:, support])
    if not len(support):
        return lambda queries, out: None
    if n_queries <= _FEW_QUERIES:
        return functools.partial(fill_for_few, kernel, function, vectors)
    return functools.partial(Products.for_kernel(kernel, densified(vectors)).fill, function)


def count_votes(decisions: Floats, n_classes: int) -> Ints:
    """Return each class's number of won pairs, by row."""
    return _tally(decisions, n_classes, ties_to_first=False)[0]


def one_against_rest(decisions: Floats, n_classes: int) -> Floats:
    """Return scikit-learn's score of each class: its votes, and under a third for its margins."""
    wins, margins = _tally(decisions, n_classes, ties_to_first=True)
    scores: Floats = wins + margins / (3 * (np.abs(margins) + 1))
    return scores


def _tally(decisions: Floats, n_classes: int, *, ties_to_first: bool) -> tuple[Ints, Floats]:
    if decisions.shape[1] != math.comb(n_classes, 2):
        raise ValueError("The internal representation of SVC was altered")
    shape = len(decisions), n_classes
    wins, margins = np.zeros(shape, np.int64), np.zeros(shape)
    tally_pairs(decisions, ties_to_first, wins, margins)
    return wins, margins
