import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fastlearn_kernels.compiler import kernel
from fastlearn_kernels.sorting import DIGITS, sort_words


@kernel
def sort(words, key_bits, spare):
    sort_words(words, len(words), key_bits, spare)


@given(st.integers(0, 2**32), st.integers(0, 700), st.integers(1, 31))
def test_words_are_sorted(seed, size, key_bits):
    words = np.random.default_rng(seed).integers(2**key_bits, size=size) << 32 | np.arange(size)
    expected = np.sort(words)
    sort(words, key_bits, np.empty(size + DIGITS, np.int64))
    np.testing.assert_array_equal(words, expected)
