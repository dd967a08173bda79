"""Run a user's compiled statistic on many resamples without the GIL.

This is not a `kernel`: the statistic may allocate, and what is compiled for it cannot be cached.
"""

from typing import Any

import numba
from numba.extending import overload

from fastlearn_kernels.arrays import Array, Floats, Ints


def _resample_of(values: tuple[Array, ...], starts: Ints, resample: int) -> tuple[Array, ...]:
    """Return one slice of each of `values`. It exists only in compiled code."""
    raise NotImplementedError


@overload(_resample_of)
def _(values, starts, resample):  # type: ignore[no-untyped-def]
    # The samples may differ in dtype, so the tuple is built by recursion on its type.
    def nothing(values, starts, resample):  # type: ignore[no-untyped-def]
        return ()

    def first_and_rest(values, starts, resample):  # type: ignore[no-untyped-def]
        first = values[0][starts[0, resample] : starts[0, resample + 1]]
        return (first,) + _resample_of(values[1:], starts[1:], resample)  # noqa: RUF005

    return first_and_rest if len(values) else nothing


@numba.njit(nogil=True)
def apply_statistic(statistic: Any, values: tuple[Array, ...], starts: Ints, out: Floats) -> None:
    """Each of `values` is one sample's resamples end to end, cut at its row of `starts`."""
    for resample in range(len(out)):
        out[resample] = statistic(*_resample_of(values, starts, resample))
