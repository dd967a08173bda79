"""Numba kernels behind fastlearn: arrays in, arrays out.

Nothing here is public API. Kernels do not check bounds and do not allocate: callers validate the
input and provide every buffer.
"""

__all__: list[str] = []
