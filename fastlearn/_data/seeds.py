"""Seeds, and the keys of the kernels' random streams."""

import hashlib
import numbers
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from fastlearn_kernels.arrays import Array, Floats, Ints
from fastlearn_kernels.random import fill_stream


def as_seed(random_state: Any) -> int:
    """Return an integer seed for `None`, an integer, a `RandomState` or a `Generator`."""
    if isinstance(random_state, numbers.Integral):
        if int(random_state) < 0:
            raise ValueError(f"random_state must not be negative, got {random_state}.")
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**32))
    return int(check_random_state(random_state).randint(2**32, dtype=np.uint32))


def stream_key(seed: int, *purpose: int | str) -> np.uint64:
    """Return the key of the stream that `seed` gives for one purpose, on any platform."""
    text = "/".join(map(str, (seed, *purpose)))
    return np.uint64(int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()))


def permutation(key: np.uint64, size: int) -> Ints:
    """Return `range(size)` shuffled. Unlike NumPy's generators, this is fixed across versions."""
    # This is the `argsort` of the stream's numbers, but sorting words is many times quicker. The
    # position takes the place of a number's last bits, so those that differ only there need more.
    numbers, last_bits = numbers_of(key, size), np.uint64(2 ** int(size).bit_length() - 1)
    words = numbers & ~last_bits | np.arange(size, dtype=np.uint64)
    words.sort()
    order = (words & last_bits).view(np.int64)
    if ((words[1:] ^ words[:-1]) <= last_bits).any():
        order = order[np.argsort(numbers[order], kind="stable")]
    return order


def numbers_of(key: np.uint64, size: int) -> Array:
    """Return the first 64-bit numbers of a stream."""
    bits = np.empty(size, np.uint64)
    fill_stream(key, bits)
    return bits


def choose(key: np.uint64, size: int, n_chosen: int, weights: Floats | None = None) -> Ints:
    """Draw without replacement, in no set order. Unweighted, these are the first of `permutation`."""
    turns = numbers_of(key, size)
    if weights is not None:  # a race of exponential clocks
        with np.errstate(divide="ignore"):
            turns = np.log(-np.log(((turns >> 12) + 0.5) / 2.0**52)) - np.log(weights)
    return np.argpartition(turns, n_chosen - 1)[:n_chosen]
