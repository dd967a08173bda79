"""The decorators that compile kernels, from one of two back ends.

- `kernel` compiles a function that Python calls. It releases the GIL and is cached on disk.
- `compact_kernel` is the same, with a hint that the function's loops are too short to unroll.
- `helper` makes a function callable from compiled code, into which it is inlined. A
  `functools.singledispatch` helper is resolved at compile time, on the `NamedTuple` class of its
  first argument.

Code compiles on its first call, without fast-math and without Numba's reference counting. It can
therefore not allocate, and passing or slicing an array costs nothing.

The `tuned` back end hooks into Numba's internals, so it is only imported on a release that it was
tried on. The `stock` back end serves every other release. `docs/kernels.md` compares them.
"""

import os

import numba

__all__ = ["BACK_END", "compact_kernel", "helper", "kernel", "mark_access"]

# `docs/kernels.md` says how to try a release before adding it here.
TRIED_RELEASES = ("0.68.0", "0.68.1")


def _choose_back_end() -> str:
    asked = os.environ.get("FASTLEARN_COMPILER", "")
    if asked not in ("", "stock", "tuned"):
        raise ValueError(f"FASTLEARN_COMPILER must be 'stock', 'tuned' or unset, got {asked!r}.")
    if numba.config.DISABLE_JIT:
        return "stock"  # It can be imported without the JIT, and explains why no kernel can run.
    return asked or ("tuned" if numba.__version__ in TRIED_RELEASES else "stock")


BACK_END = _choose_back_end()

if BACK_END == "tuned":
    from fastlearn_kernels.compiler.tuned import compact_kernel, helper, kernel, mark_access
else:
    from fastlearn_kernels.compiler.stock import compact_kernel, helper, kernel, mark_access
