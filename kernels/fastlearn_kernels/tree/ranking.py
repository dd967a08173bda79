"""Replace the values of feature columns by their ranks."""

import math

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Indices, Ints, Record, record_dtype
from fastlearn_kernels.compiler import compact_kernel, helper, kernel
from fastlearn_kernels.tree.layout import CUTS, PACKED, RankedFeatures

# Columns with at most this many distinct values are ranked through a hash table, without a sort.
FEW_VALUES = 256
_TABLE_BITS = 11
TABLE_SIZE = 1 << _TABLE_BITS
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)
_MAGNITUDE = 2**63 - 1

# Rows sampled to find a column's commonest value. That only steers how the column is stored.
_SAMPLED_ROWS = 512
# Rows that stay cached while they are written, a column at a time.
_TILE_ROWS = 128

CENSUS = record_dtype(
    n_values=np.int64,  # 0 until the column is ranked
    common_rank=np.int64,
    n_common=np.int64,
    has_missing=np.bool_,
)


@kernel
def rank_few_values(
    block: Floats, ranks: Indices, census: Array, table: Ints, distinct: Floats, ranked: Indices
) -> None:
    """Rank each row of `block` that has few distinct values, and move those, sorted, to its front.

    In every row, NaN becomes +inf. `table`, `distinct` and `ranked` are scratch.
    """
    for feature in range(len(block)):
        column, codes = block[feature], ranks[feature]
        for row in range(len(column)):
            # Adding zero turns -0.0 into 0.0, so that equal values have equal bits.
            column[row] = math.inf if math.isnan(column[row]) else column[row] + 0.0
        n_values = _code_two_values(column, codes, distinct)
        if n_values == 0:
            n_values = _code_values(column, codes, table, distinct)
        if n_values == 0:
            continue
        for code in range(n_values):
            rank = 0
            for other in range(n_values):
                rank += distinct[other] < distinct[code]
            ranked[code], column[rank] = rank, distinct[code]
        if n_values == 2:
            flip = ranked[0]
            for row in range(len(column)):
                codes[row] ^= flip
        else:
            for row in range(len(column)):
                codes[row] = ranked[codes[row]]
        _take_census(census[feature], codes, column, n_values)


@helper
def _code_two_values(column: Floats, codes: Indices, distinct: Floats) -> int:
    """Like `_code_values`, for one value or two. One-hot columns are many, and this runs on vectors."""
    first, at, n_others = column[0], 0, 0
    while at < len(column) - 1 and column[at] == first:
        at += 1
    second = column[at]
    for row in range(len(column)):
        codes[row] = column[row] != first
        n_others += (column[row] != first) & (column[row] != second)
    distinct[0], distinct[1] = first, second
    return 0 if n_others else 1 + int(first != second)


@helper
def _code_values(column: Floats, codes: Indices, table: Ints, distinct: Floats) -> int:
    """Number the values in order of appearance. Return how many there are, or 0 if too many."""
    for at in range(TABLE_SIZE):
        table[at] = -1
    n_values = 0
    for row in range(len(column)):
        value = column[row]
        bits = np.float64(value).view(np.uint64)
        cell = (bits ^ bits >> np.uint64(32)) * _HASH_FACTOR >> np.uint64(64 - _TABLE_BITS)
        while table[cell] >= 0 and distinct[table[cell]] != value:
            cell = (cell + np.uint64(1)) & np.uint64(TABLE_SIZE - 1)
        if table[cell] < 0:
            if n_values == FEW_VALUES:
                return 0
            table[cell], distinct[n_values] = n_values, value
            n_values += 1
        codes[row] = table[cell]
    return n_values


@kernel
def pack_rows(bits: Ints, row_mask: int, words: Ints) -> None:
    """Write words that sort nearly like the floats with these `bits`, and end in their rows."""
    for row in range(len(bits)):
        ordered = bits[row] ^ (bits[row] >> 63 & _MAGNITUDE)
        words[row] = ordered & ~row_mask | row


@kernel
def rank_sorted(
    column: Floats, order: Ints, ranks: Indices, census: Array, distinct: Floats
) -> bool:
    """Rank a column that `order` sorts, and write its distinct values. Say whether it does sort it.

    If not, `distinct` holds the column in that order.
    """
    for at in range(len(order)):
        distinct[at] = column[order[at]]
    n_descents = 0
    for at in range(1, len(order)):
        n_descents += distinct[at] < distinct[at - 1]
    if n_descents > 0:
        return False
    rank, previous = -1, math.nan
    for at in range(len(order)):
        value = distinct[at]
        rank += value != previous
        distinct[rank], ranks[order[at]], previous = value, rank, value
    _take_census(census[0], ranks, distinct, rank + 1)
    return True


@helper
def _take_census(census: Record, ranks: Indices, distinct: Floats, n_values: int) -> None:
    # Boyer and Moore's vote finds a value that has a majority, and no other is of use.
    common, lead = ranks[0], 0
    for row in range(0, len(ranks), len(ranks) // _SAMPLED_ROWS + 1):
        common = ranks[row] if lead == 0 else common
        lead += 1 if ranks[row] == common else -1
    n_common = 0
    for row in range(len(ranks)):
        n_common += ranks[row] == common
    census.n_values, census.common_rank, census.n_common = n_values, common, n_common
    census.has_missing = distinct[n_values - 1] == math.inf


@compact_kernel
def store_by_row(ranks: Indices, features: RankedFeatures, start: int, stop: int) -> None:
    """Copy some rows of `ranks[feature, row]` to the dense matrix, and to `bits`, which is zeros."""
    for first in range(start, stop, _TILE_ROWS):
        last = min(first + _TILE_ROWS, stop)
        for feature in range(len(ranks)):
            place, bit = features.columns[feature].place, features.columns[feature].bit
            if place == PACKED:
                for row in range(first, last):
                    is_lower = np.uint64(ranks[feature, row] == 0)
                    features.bits[row, bit // CUTS] |= is_lower << np.uint64(bit % CUTS)
            elif place >= 0 and len(features.wide) > 0:
                for row in range(first, last):
                    features.wide[row, place] = ranks[feature, row]
            elif place >= 0:
                for row in range(first, last):
                    features.narrow[row, place] = ranks[feature, row]
