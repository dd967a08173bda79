"""Replace the values of feature columns by their ranks."""

import math

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Indices, Ints, record_dtype
from fastlearn_kernels.compiler import helper, kernel

# Columns with at most this many distinct values are ranked through a hash table, without a sort.
FEW_VALUES = 256
_TABLE_BITS = 11
TABLE_SIZE = 1 << _TABLE_BITS
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)

CENSUS = record_dtype(
    n_values=np.int64,  # 0 until the column is ranked
    common_rank=np.int64,
    n_common=np.int64,
    has_missing=np.bool_,
)


@kernel
def rank_few_values(
    block: Floats, ranks: Indices, census: Array, table: Ints, distinct: Floats, tallies: Ints
) -> None:
    """Rank each row of `block` that has few distinct values, and move those, sorted, to its front.

    In every row, NaN becomes +inf. `tallies` is scratch for two numbers per distinct value.
    """
    counts, rank_of_code = tallies[0], tallies[1]
    for feature in range(len(block)):
        column, codes, result = block[feature], ranks[feature], census[feature]
        for row in range(len(column)):
            # Adding zero turns -0.0 into 0.0, so that equal values have equal bits.
            column[row] = math.inf if math.isnan(column[row]) else column[row] + 0.0
        n_values = _code_values(column, codes, table, distinct, counts)
        result.n_values, result.n_common = n_values, 0
        for code in range(n_values):
            rank = 0
            for other in range(n_values):
                rank += distinct[other] < distinct[code]
            rank_of_code[code], column[rank] = rank, distinct[code]
            if counts[code] > result.n_common:
                result.common_rank, result.n_common = rank, counts[code]
        if n_values > 0:
            result.has_missing = column[n_values - 1] == math.inf
            for row in range(len(column)):
                codes[row] = rank_of_code[codes[row]]


@helper
def _code_values(column: Floats, codes: Indices, table: Ints, distinct: Floats, counts: Ints) -> int:
    """Number the values in order of appearance. Return how many there are, or 0 if too many."""
    for cell in range(TABLE_SIZE):
        table[cell] = -1
    n_values = 0
    for row in range(len(column)):
        value = column[row]
        bits = np.float64(value).view(np.uint64)
        cell = np.int64((bits ^ bits >> np.uint64(32)) * _HASH_FACTOR >> np.uint64(64 - _TABLE_BITS))
        while table[cell] >= 0 and distinct[table[cell]] != value:
            cell = (cell + 1) & (TABLE_SIZE - 1)
        if table[cell] < 0:
            if n_values == FEW_VALUES:
                return 0
            table[cell], distinct[n_values], counts[n_values] = n_values, value, 0
            n_values += 1
        codes[row] = table[cell]
        counts[table[cell]] += 1
    return n_values


@kernel
def rank_sorted(column: Floats, order: Ints, ranks: Indices, census: Array, distinct: Floats) -> None:
    """Rank a column that `order` sorts, and write its distinct values."""
    result, rank, run = census[0], -1, 0
    previous = math.nan
    for at in range(len(order)):
        row = np.uint64(order[at])
        value = column[row]
        is_new = value != previous
        rank += is_new
        run = 1 if is_new else run + 1
        distinct[np.uint64(rank)], ranks[row], previous = value, rank, value
        if run > result.n_common:
            result.common_rank, result.n_common = rank, run
    result.n_values, result.has_missing = rank + 1, previous == math.inf
