"""Functions of logits, by vectors and in place. An array's length must be a multiple of `LANES`."""

from fastlearn_kernels.arrays import Floats
from fastlearn_kernels.compiler import kernel
from fastlearn_kernels.exponential import exp64
from fastlearn_kernels.simd import absolute, load, multiply_add, splat, store, where

LANES = 8
# log(1 + e) is 2 artanh(z) for z = e / (2 + e). Up to z = 1/3, this much of its series is exact.
_ARTANH_SERIES = tuple(2 / order for order in range(33, 0, -2))


@kernel
def exponentiate(values: Floats) -> None:
    """Replace each x ≤ 0 by exp(x)."""
    for at in range(0, len(values), LANES):
        store(values, at, exp64(load(values, at, LANES)))


@kernel
def logistic(values: Floats) -> None:
    """Replace each x by 1 / (1 + exp(−x))."""
    for at in range(0, len(values), LANES):
        x = load(values, at, LANES)
        small = exp64(0.0 - absolute(x))
        store(values, at, where(x < 0.0, small, 1.0) / (1.0 + small))


@kernel
def softplus(values: Floats) -> None:
    """Replace each x by log(1 + exp(x))."""
    for at in range(0, len(values), LANES):
        x = load(values, at, LANES)
        small = exp64(0.0 - absolute(x))
        z, total = small / (2.0 + small), splat(0.0, LANES)
        for order in range(len(_ARTANH_SERIES)):
            total = multiply_add(total, z * z, _ARTANH_SERIES[order])
        store(values, at, multiply_add(total, z, max(x, 0.0)))
