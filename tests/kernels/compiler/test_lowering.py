"""The tuned back end's code for indices, slices, fields and ranges does what Python does."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.core.errors import UnsupportedError

from fastlearn_kernels.arrays import record_dtype
from fastlearn_kernels.compiler import BACK_END, compact_kernel, kernel

pytestmark = pytest.mark.skipif(BACK_END != "tuned", reason="Only that back end has such code.")

ENTRY = record_dtype(flag=np.bool_, small=np.uint8, amount=np.float64)
bounds = st.integers(0, 9)


@pytest.fixture(scope="module", autouse=True)
def _uncached(tmp_path_factory):
    """The disk cache would not see an edit of this file."""
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("kernels")
        patch.setattr("fastlearn_kernels.compiler.tuned.disk_cache.cache_folder", lambda: folder)
        yield


@kernel
def list_range(start, stop, step, listed):
    n_listed = 0
    for number in range(start, stop, step):
        listed[n_listed] = number
        n_listed += 1
    return n_listed


@given(st.integers(-9, 9), st.integers(-9, 9), st.integers(-4, 4).filter(bool))
def test_ranges(start, stop, step):
    listed = np.zeros(20, np.int64)
    assert list(listed[: list_range(start, stop, step, listed)]) == list(range(start, stop, step))


@compact_kernel
def mark_parts(cube, plane, start, stop):
    part, tail, head = cube[plane, start:stop], cube[plane, 1, start:], cube[:stop]
    for row in range(len(part)):
        for column in range(part.shape[1]):
            part[row][column] += 100 * row + column
    for at in range(len(tail)):
        tail[at] = tail[at] * 2 + cube[0, 2, at]
    return part.size, part.strides[0], len(tail), head.size, head.strides[0]


@given(st.integers(0, 2), bounds, bounds, st.sampled_from([np.int32, np.float64]))
def test_slices_are_clipped_views(plane, start, stop, dtype):
    cube, expected = np.tile(np.arange(105, dtype=dtype).reshape(3, 5, 7), (2, 1, 1, 1))
    assert mark_parts(cube, plane, start, stop) == mark_parts.py_func(expected, plane, start, stop)
    np.testing.assert_array_equal(cube, expected)


@kernel
def carry(entries, others, source, target):
    for at in range(1, len(entries)):
        entries[at].amount = others[at - 1].amount + source[at - 1]
        entries[at].small, entries[at].flag = at, not others[at - 1].flag
        target[at] = source[at - 1] + 1


def test_arrays_of_one_type_may_overlap():
    entries, numbers = np.zeros(40, ENTRY), np.zeros(40)
    carry(entries, entries, numbers, numbers)
    np.testing.assert_array_equal(numbers, np.arange(40))
    np.testing.assert_array_equal(entries["amount"][1:], np.arange(39).cumsum())
    np.testing.assert_array_equal(entries["small"], np.arange(40))
    np.testing.assert_array_equal(entries["flag"], np.arange(40) % 2)


def test_an_index_from_the_end_does_not_compile():
    @kernel
    def last(values):
        return values[-1]

    with pytest.raises(UnsupportedError, match="cannot index from the end"):
        last(np.zeros(3))
