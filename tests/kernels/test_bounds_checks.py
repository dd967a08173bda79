"""`NUMBA_BOUNDSCHECK=1` reaches every kind of access in compiled code."""

from tests.processes import run_python

# Each array lies inside a larger one, so that an unchecked access does no harm.
OVERRUNS = """
    from typing import NamedTuple
    import numpy as np
    from fastlearn_kernels import simd
    from fastlearn_kernels.compiler import helper, kernel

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

    @kernel
    def negative(values, last):
        return values[7 - last]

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
    assert run_python(OVERRUNS, NUMBA_CACHE_DIR=tmp_path, NUMBA_BOUNDSCHECK=0) == ""
    assert len(list(tmp_path.glob("fastlearn/*/*"))) == 6
    caught = run_python(OVERRUNS, NUMBA_CACHE_DIR=tmp_path, NUMBA_BOUNDSCHECK=1)
    assert caught.split() == ["direct", "in_helper", "negative", "load", "load_line", "store"]
