from unittest import mock

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fastlearn._data.seeds import permutation
from fastlearn_kernels.random import count_draws, fill_stream
from tests.reference.streams import splitmix64

keys = st.integers(0, 2**64 - 1)


@given(keys, st.integers(0, 50))
def test_a_stream_is_splitmix64(key, size):
    numbers = np.empty(size, np.uint64)
    fill_stream(np.uint64(key), numbers)
    assert numbers.tolist() == splitmix64(key, size)


@given(keys, st.integers(1, 300), st.integers(0, 1200))
def test_counts_tally_the_stream(key, n_rows, n_draws):
    counts = np.zeros(n_rows, np.uint32)
    count_draws(np.uint64(key), n_draws, counts)
    rows = np.array([number * n_rows >> 64 for number in splitmix64(key, n_draws)], int)
    np.testing.assert_array_equal(counts, np.bincount(rows, minlength=n_rows))


def test_draws_are_uniform():
    counts = np.zeros(1000, np.uint32)
    count_draws(np.uint64(5), 1_000_000, counts)
    assert 0.01 < stats.chisquare(counts).pvalue < 0.99


@given(keys, st.integers(0, 300), st.sampled_from([0, 52]))
def test_a_permutation_sorts_the_stream(key, size, shift):
    """Shifted numbers agree in all but their last bits, as a few of a long stream do."""
    numbers = np.array(splitmix64(key, size), np.uint64) >> np.uint64(shift)
    with mock.patch("fastlearn._data.seeds.numbers_of", return_value=numbers.copy()):
        order = permutation(np.uint64(key), size)
    np.testing.assert_array_equal(order, np.argsort(numbers, kind="stable"))
