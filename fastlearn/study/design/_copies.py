"""Find the rows that are copies of each other, where chance cannot explain them.

A learner that has seen a test row's copy is not tested by it. But rows of few possible values repeat
by chance, and so will the rows that the learner meets later. Two things tell copies from such repeats.
Repeats come with many *near* repeats, which agree on only half of the columns. And they come once,
twice or three times in smoothly changing numbers, where a table that was pasted twice has a spike.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from fastlearn._data.frames import as_pandas
from fastlearn_kernels.arrays import Array, Ints

# Rows that each come more often than this, on average, may be the few cases that there are.
_MOST_REPEATS = 10
# Independent draws give a spike of about 1 at most. It counts if so many distinct rows are in it.
_LEAST_SPIKE, _LEAST_IN_SPIKE = 8, 20
_GLANCE_ROWS = 64
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def number_copies(tables: Sequence[tuple[Any, Array]], least_share: float) -> Ints | None:
    """Number the rows of some (X, y), one table after the other, alike where they are copies.

    Return None if under `least_share` of the rows repeat an earlier one, or if chance explains them.
    """
    n_rows = sum(len(y) for _, y in tables)
    features, targets = (
        map(np.concatenate, zip(*map(_columns, parts), strict=False))
        for parts in zip(*tables, strict=True)
    )
    halves = np.zeros((2, n_rows), np.uint64)  # hashes of the even and of the odd columns
    for at, bits in enumerate(
        itertools.chain(targets, itertools.filterfalse(_numbers_the_rows, features))
    ):
        halves[at % 2] = _mixed(halves[at % 2] ^ bits)
        # In most data a few columns tell all rows apart, and the rest need not be read.
        if at & (at - 1) == 0 and _count_repeats(_joined(halves)) < least_share * n_rows:
            return None
    _, firsts, numbers = np.unique(_joined(halves), return_index=True, return_inverse=True)
    # By first appearance, since the hashes of text differ from one process to the next.
    numbers = np.argsort(np.argsort(firsts))[numbers]
    n_copies, n_near = n_rows - len(firsts), min(map(_count_repeats, halves[:, firsts]))
    if n_copies < least_share * n_rows or not halves[1].any():
        return None
    if 4 * n_near <= min(n_copies, len(firsts)) and n_rows <= _MOST_REPEATS * len(firsts):
        return numbers
    return _in_runs(numbers)


def _in_runs(numbers: Ints) -> Ints | None:
    """If the table was pasted k times, join each k equal rows. What repeated by chance stays apart."""
    counts = np.bincount(numbers)
    seen = np.append(np.bincount(counts), 0).astype(np.float64)  # [k]: the rows that come k times
    k = np.arange(2, len(seen) - 1)
    spikes = seen[k] ** 2 * k / (k + 1) / (seen[k - 1] + 1) / (seen[k + 1] + 1)
    pasted = k[(spikes >= _LEAST_SPIKE) & (seen[k] >= _LEAST_IN_SPIKE)]
    if not len(pasted):
        return None
    order, repeat = np.argsort(numbers, kind="stable"), np.empty_like(numbers)
    repeat[order] = np.arange(len(numbers)) - np.repeat(counts.cumsum() - counts, counts)
    return np.unique(numbers * len(numbers) + repeat // pasted[0], return_inverse=True)[1]


def _numbers_the_rows(bits: Array) -> bool:
    """Distinct whole numbers may be an index that was made after the copies."""
    first = bits[:_GLANCE_ROWS].view(np.float64)
    with np.errstate(invalid="ignore"):
        return bool((first == np.rint(first)).all()) and not _count_repeats(bits)


def _columns(table: Any) -> Iterator[Array]:
    """Yield 64 bits for each cell, which are equal where the cells are, column by column."""
    if sparse.issparse(table):  # as two columns: its even ones together, and its odd ones
        cells = table.tocoo()
        hashes = _mixed(_mixed(_bits(cells.data)) ^ cells.col.astype(np.uint64)) * (cells.data != 0)
        sums = np.zeros((2, table.shape[0]), np.uint64)
        np.add.at(sums, (cells.col % 2, cells.row), hashes)
        yield from sums
    elif hasattr(table := as_pandas(table), "iloc") and table.ndim == 2:
        yield from (_bits(each.to_numpy()) for _, each in table.items())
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
