"""Decision values from a block of kernel values."""

from fastlearn_kernels.arrays import Floats, Ints
from fastlearn_kernels.compiler import kernel
from fastlearn_kernels.simd import load, multiply_add, splat

_LANES = 16


@kernel
def sum_by_group(gram: Floats, coefficients: Floats, group_starts: Ints, sums: Floats) -> None:
    """Write `sums[query, group, k]`: the group's kernel values times row k of its coefficients."""
    width = gram.shape[1]
    for group in range(len(group_starts) - 1):
        start, stop = group_starts[group], group_starts[group + 1]
        whole = stop - (stop - start) % _LANES
        for query in range(len(gram)):
            for k in range(len(coefficients)):
                parts = splat(0.0, _LANES)
                for at in range(start, whole, _LANES):
                    values = load(gram, query * width + at, _LANES)
                    parts = multiply_add(values, load(coefficients, k * width + at, _LANES), parts)
                total = 0.0
                for lane in range(_LANES):
                    total += parts[lane]
                for at in range(whole, stop):
                    total += gram[query, at] * coefficients[k, at]
                sums[query, group, k] = total
