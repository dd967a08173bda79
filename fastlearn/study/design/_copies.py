"""Find the rows that are copies of each other, where chance cannot explain them.

A learner that has seen a test row's copy is not tested by it. But rows of few possible values repeat
by chance, and so will the rows that the learner meets later. Such repeats come with many more *near*
repeats, which agree on only half of the columns. Copies do not, and that tells the two apart.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from fastlearn_kernels.arrays import Array, Ints

# Rows that each come more often than this, on average, are the few cases that there are.
_MOST_REPEATS = 10
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def number_copies(tables: Sequence[tuple[Any, Array]], least_share: float) -> Ints | None:
    """Number the rows of some (X, y), one table after the other, alike where they are copies.

    Return None if under `least_share` of the rows repeat an earlier one, or if chance explains them.
    """
    n_rows = sum(len(y) for _, y in tables)
    leading = [next(_columns(X), np.zeros(len(y), np.uint64)) for X, y in tables]
    if _count_repeats(np.concatenate(leading)) < least_share * n_rows:
        return None  # the first column tells the rows apart
    halves = np.zeros((2, n_rows), np.uint64)  # hashes of the even and of the odd columns
    by_table = (itertools.chain(_columns(y), _columns(X)) for X, y in tables)
    for at, parts in enumerate(zip(*by_table, strict=False)):
        halves[at % 2] = _mixed(halves[at % 2] ^ np.concatenate(parts))
        # In most data a few columns tell all rows apart, and the rest need not be read.
        if at & (at - 1) == 0 and _count_repeats(_joined(halves)) < least_share * n_rows:
            return None
    _, firsts, numbers = np.unique(_joined(halves), return_index=True, return_inverse=True)
    n_copies, n_near = n_rows - len(firsts), min(map(_count_repeats, halves[:, firsts]))
    is_chance = 4 * n_near > min(n_copies, len(firsts)) or n_rows > _MOST_REPEATS * len(firsts)
    if is_chance or n_copies < least_share * n_rows:
        return None
    # By first appearance, since the hashes of text differ from one process to the next.
    in_order: Ints = np.argsort(np.argsort(firsts))[numbers]
    return in_order


def _columns(table: Any) -> Iterator[Array]:
    """Yield 64 bits for each cell, which are equal where the cells are, column by column."""
    if sparse.issparse(table):  # as two columns: its even ones together, and its odd ones
        cells = table.tocoo()
        hashes = _mixed(_mixed(_bits(cells.data)) ^ cells.col.astype(np.uint64)) * (cells.data != 0)
        sums = np.zeros((2, table.shape[0]), np.uint64)
        np.add.at(sums, (cells.col % 2, cells.row), hashes)
        yield from sums
    elif hasattr(table, "columns"):
        columns = (
            table.get_columns() if hasattr(table, "get_columns") else (c for _, c in table.items())
        )
        yield from (_bits(each.to_numpy()) for each in columns)
    else:
        array = table if isinstance(table, np.ndarray) else np.array(list(table), object)
        yield from map(_bits, np.asarray(array).reshape(len(array), -1).T)


def _bits(cells: Array) -> Array:
    if cells.dtype.kind in "biuf":
        return cells.astype(np.float64).view(np.uint64)
    return np.fromiter((hash(str(each)) for each in cells), np.int64, len(cells)).view(np.uint64)


def _mixed(bits: Array) -> Array:
    mixed: Array = (bits ^ (bits >> np.uint64(32))) * _MULTIPLIER
    mixed ^= mixed >> np.uint64(29)
    return mixed


def _joined(halves: Array) -> Array:
    joined: Array = _mixed(halves[0]) + halves[1]
    return joined


def _count_repeats(hashes: Array) -> int:
    ordered = np.sort(hashes)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))
