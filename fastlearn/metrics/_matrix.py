"""Check the two sides of a matrix, allocate it, and fill it on threads."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastlearn._data.validation import check_matrix
from fastlearn._parallel.memory import require_memory
from fastlearn._parallel.threads import Workers, blocks
from fastlearn_kernels.arrays import Array
from fastlearn_kernels.distances.tiles import TILE_ROWS

# Entries times features in one task.
_TASK_WORK = 2**24


def check_pair(X: Any, Y: Any, finite: bool | str = True) -> tuple[Any, Any]:
    X = check_matrix(X, "X", sparse_format="csr", finite=finite)
    Y = X if Y is None else check_matrix(Y, "Y", sparse_format="csr", finite=finite)
    if X.shape[1] != Y.shape[1]:
        raise ValueError(
            "Incompatible dimension for X and Y matrices: "
            f"X.shape[1] == {X.shape[1]} while Y.shape[1] == {Y.shape[1]}"
        )
    return X, Y


def allocate(X: Any, Y: Any) -> Array:
    shape, dtype = (X.shape[0], Y.shape[0]), np.result_type(X.dtype, Y.dtype)
    require_memory(shape[0] * shape[1] * dtype.itemsize, f"A {shape[0]:,} × {shape[1]:,} matrix")
    return np.empty(shape, dtype)


def fill_in_blocks(
    fill: Callable[[slice], None], out: Array, n_features: int, n_jobs: int | None
) -> None:
    n_tiles = _TASK_WORK // (out.shape[1] * (n_features + 8) * TILE_ROWS)
    parts = blocks(len(out), max(n_tiles, 8) * TILE_ROWS)
    with Workers(n_jobs, worthwhile=len(parts) > 1) as workers:
        workers.map(fill, parts)
