"""Exponentials of vectors. Numba's own are scalar calls.

x is split as k·ln 2 + r with |r| ≤ ½ ln 2. Adding a large constant rounds x / ln 2 and leaves k in the
low bits, from where a shift makes 2ᵏ. Taylor's series gives exp(r) − 1 to the last bit or two.
"""

import math

from fastlearn_kernels.compiler import helper
from fastlearn_kernels.simd import Vector, absolute, multiply_add, reinterpreted, where

_LOG2_E = 1 / math.log(2)
# ln 2 in two parts. The first has so few bits that its product with k is exact.
_LN2_HIGH, _LN2_LOW = 0.693359375, -2.1219444005469058e-4
_ROUNDER_64, _ROUNDER_32 = 1.5 * 2.0**52 + 1023, 1.5 * 2.0**23 + 127
_SERIES_64 = tuple(1 / math.factorial(order) for order in range(13, 0, -1))
_SERIES_32 = _SERIES_64[-7:]
# Below these, the result would not be a normal number.
_LEAST_64, _LEAST_32 = -708.0, -87.0


@helper
def _split(
    x: Vector, rounder: float, fraction_bits: int, series: tuple[float, ...]
) -> tuple[Vector, Vector]:
    """Return 2ᵏ and exp(r) − 1."""
    shifted = multiply_add(x, _LOG2_E, rounder)
    k = shifted - rounder
    r = multiply_add(k, -_LN2_LOW, multiply_add(k, -_LN2_HIGH, x))
    total = multiply_add(r, series[0], series[1])
    for order in range(2, len(series)):
        total = multiply_add(total, r, series[order])
    return reinterpreted(reinterpreted(shifted) << fraction_bits), total * r


@helper
def exp64(x: Vector) -> Vector:
    """Return exp(x) for float64 x ≤ 0."""
    power, excess = _split(x, _ROUNDER_64, 52, _SERIES_64)
    return where(x < _LEAST_64, 0.0, multiply_add(power, excess, power))


@helper
def exp32(x: Vector) -> Vector:
    """Return exp(x) for float32 x ≤ 0, and about 1e-38 where it is less."""
    power, excess = _split(max(_LEAST_32, x), _ROUNDER_32, 23, _SERIES_32)
    return multiply_add(power, excess, power)


@helper
def tanh64(x: Vector) -> Vector:
    power, excess = _split(max(_LEAST_64, absolute(x) * -2.0), _ROUNDER_64, 52, _SERIES_64)
    less_one = multiply_add(power, excess, power - 1.0)  # keeps its precision near 0
    size = less_one / (-2.0 - less_one)
    return where(x < 0.0, 0.0 - size, size)
