"""Bit counting, and words that pack two 32-bit numbers."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from fastlearn_kernels.compiler import helper


def _zero_counter(instruction: str) -> Any:
    """Return a function that counts the zero bits at one end of an integer."""

    @intrinsic
    def count_zeros(_typing: Any, number: Any) -> Any:
        def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            is_undefined_for_zero = ir.IntType(1)(0)
            return getattr(builder, instruction)(arguments[0], is_undefined_for_zero)

        return number(number), emit

    return count_zeros


_leading_zeros, _trailing_zeros = _zero_counter("ctlz"), _zero_counter("cttz")


@helper
def bit_length(number: int) -> int:
    """Return the number of bits in a word, up to its highest set one."""
    return 64 - int(_leading_zeros(np.int64(number)))


@helper
def lowest_bit(mask: int) -> int:
    """Return the position of the lowest set bit."""
    return int(_trailing_zeros(mask))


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
