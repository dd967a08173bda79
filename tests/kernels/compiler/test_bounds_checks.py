"""`NUMBA_BOUNDSCHECK=1` reaches every kind of access in compiled code."""

import textwrap

from tests.kernels.compiler.caches import cached_code
from tests.processes import run_python

# Each array lies inside a larger one, so that an unchecked access does no harm.
OVERRUNS = """
    from typing import NamedTuple
    import numpy as np
    from fastlearn_kernels import simd
    from fastlearn_kernels.compiler import BACK_END, helper, kernel

    class Workspace(NamedTuple):
        values: np.ndarray

    @helper
    def inner(workspace, last):
        workspace.values[last] = 1

    @helper
    def outer(workspace, last):
        inner(workspace, last)

    @kernel
    def direct(values, last):
        return values[last]

    @kernel
    def in_helper(values, last):
        outer(Workspace(values), last)

    # Stock Numba counts a negative index from the end, so only one below -8 is out of bounds.
    step = 1 if BACK_END == "tuned" else 9

    @kernel
    def negative(values, last):
        return values[(7 - last) * step]

    @kernel
    def load(values, last):
        return simd.load(values, last - 3, 4)[0]

    @kernel
    def load_line(values, last):
        return simd.load_line(values, last - 7)[0]

    @kernel
    def store(values, last):
        simd.store(values, last - 3, simd.splat(1.0, 4))

    values = np.zeros(24)[8:16]
    for access in (direct, in_helper, negative, load, load_line, store):
        access(values, 7)
        try:
            access(values, 8)
        except IndexError:
            print(access.__name__)
"""


def test_overruns_raise_although_unchecked_code_is_cached(tmp_path):
    # Numba's own cache serves only functions that have a source file.
    script, cache = tmp_path / "overruns.py", tmp_path / "cache"
    script.write_text(textwrap.dedent(OVERRUNS))
    code = f"import runpy; runpy.run_path({str(script)!r}, run_name='__main__')"
    assert run_python(code, NUMBA_CACHE_DIR=cache, NUMBA_BOUNDSCHECK=0) == ""
    assert len(cached_code(cache)) == 6
    caught = run_python(code, NUMBA_CACHE_DIR=cache, NUMBA_BOUNDSCHECK=1)
    assert caught.split() == ["direct", "in_helper", "negative", "load", "load_line", "store"]
