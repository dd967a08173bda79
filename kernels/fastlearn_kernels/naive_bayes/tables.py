"""Tables with a cell for each level of each column. A value that is not a level is skipped."""

from typing import NamedTuple

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Indices, Ints
from fastlearn_kernels.compiler import helper, kernel
from fastlearn_kernels.simd import load, splat

LANES = 4


class Levels(NamedTuple):
    """Where some columns' levels lie in a table. Its last cell is spare, for skipped values."""

    columns: Indices
    sizes: Ints
    starts: Ints


@helper
def _find_cells(values: Array, levels: Levels, spare: int, cells: Indices) -> None:
    columns, sizes, starts = levels.columns, levels.sizes, levels.starts
    for i in range(len(columns)):
        value = values[columns[i]]
        cells[i] = starts[i] + np.int64(value) if (value >= 0) & (value < sizes[i]) else spare


@kernel
def count_levels(
    X: Array, labels: Indices, weights: Floats, levels: Levels, counts: Floats, cells: Indices
) -> None:
    """Add each row's weight to `counts[class, cell]`. `cells` is scratch, one for each column."""
    for row in range(len(X)):
        weight = weights[row]
        if weight > 0.0:
            _find_cells(X[row], levels, counts.shape[1] - 1, cells)
            own = counts[labels[row]]
            for i in range(len(cells)):
                own[cells[i]] += weight


@kernel
def add_levels(X: Array, levels: Levels, logs: Floats, scores: Floats, cells: Indices) -> None:
    """Add `logs[cell, class]`, padded to whole vectors, to `scores[class, row]`."""
    n_classes, width = len(scores), logs.shape[1]
    for row in range(len(X)):
        _find_cells(X[row], levels, len(logs) - 1, cells)
        for first in range(0, n_classes, LANES):
            total = splat(0.0, LANES)
            for i in range(len(cells)):
                total = total + load(logs, cells[i] * width + first, LANES)
            for lane in range(LANES):
                if first + lane < n_classes:
                    scores[first + lane, row] += total[lane]
