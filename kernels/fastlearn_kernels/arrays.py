"""Names for the array types that kernels take."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Indices: TypeAlias = NDArray[np.uint32]
# One element of a structured array. Kernels pass it by reference and use its fields as attributes.
Record: TypeAlias = Any

LINE_BYTES = 64


class SparseRows(NamedTuple):
    """A CSR matrix with sorted indices and no duplicates."""

    row_starts: Ints
    features: Ints
    values: Floats


def record_dtype(**fields: Any) -> np.dtype[np.void]:
    """Return an aligned structured dtype with the given fields."""
    return np.dtype(list(fields.items()), align=True)


def empty_lines(shape: tuple[int, ...], dtype: Any = np.float64) -> Array:
    """Return an uninitialised array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + LINE_BYTES, np.uint8)
    start = -memory.ctypes.data % LINE_BYTES
    array: Array = memory[start : start + size].view(dtype).reshape(shape)
    return array


def readonly(array: Any, dtype: Any = None) -> Array:
    """Return a C-ordered, aligned, read-only view or copy of `array`.

    Numba compiles once per layout and writability. Any input can be made read-only without a copy,
    so that is the one form in which kernels see their callers' data.
    """
    view: Array = np.asarray(array, dtype, "C")
    view = view.view() if view.flags.aligned else view.copy()
    view.setflags(write=False)
    return view
