"""Bit counting, and words that pack two 32-bit numbers."""

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

from fastlearn_kernels.compiler import helper


@helper
def bit_length(number: int) -> int:
    """Return the number of bits in a non-negative integer."""
    return 64 - int(leading_zeros(np.int64(number)))


@helper
def lowest_bit(mask: int) -> int:
    """Return the position of the lowest set bit."""
    return int(trailing_zeros(mask))


@helper
def pack(high: int, low: int) -> np.int64:
    """Return a word that sorts by `high`, then by `low`. Both are non-negative."""
    return (np.int64(high) << 32) | low


@helper
def high_half(word: int) -> int:
    return word >> 32


@helper
def low_half(word: int) -> int:
    return word & 0xFFFFFFFF
