"""The stock back end finds each signature's code by a key of its own."""

import itertools
import pickle
from typing import NamedTuple

import numba
import numpy as np

from fastlearn_kernels import simd  # noqa: F401  (it extends `min` and the operators)
from fastlearn_kernels.arrays import readonly, record_dtype
from fastlearn_kernels.compiler import stock


class Pair(NamedTuple):
    first: object
    second: object


@stock.kernel
def total(values):
    return values[0] + values[1]


def test_values_of_different_numba_types_have_different_keys():
    square = np.zeros((4, 4))
    arrays = [square, square.T, square[::2], square[0], square[:, 0], readonly(square)]
    arrays += [square.astype(each) for each in (np.float32, np.int64, np.uint64, bool)]
    arrays += [np.zeros(2, record_dtype(**{name: np.int64})) for name in "ab"]
    values = [*arrays, arrays[-1][0], 1, 2**63, 1.0, True, np.int32(1), np.uint64(1), np.float32(1)]
    values += [kind(*pair) for pair in [(1, 1), (1, 1.0)] for kind in (Pair, lambda *both: both)]
    values += [Pair(each, Pair(1, each)) for each in arrays]
    for one, other in itertools.combinations(values, 2):
        if numba.typeof(one) != numba.typeof(other):
            assert stock._type_key(one) != stock._type_key(other)


def test_an_array_and_its_view_share_their_code():
    values = np.array([1.0, 2.0, 4.0])
    assert (total(values), total(values[1:]), total(values.astype(np.int8))) == (3, 6, 3)
    assert len(total.overloads) == 2


def test_a_kernel_pickles_by_name():
    assert pickle.loads(pickle.dumps(total)) is total


def test_vectors_leave_other_compiled_code_alone():
    least = numba.njit(lambda values: min(values[0], values[1], 3) + max(values) + min(1, 2.5))
    assert least((5, 4)) == 9
