"""Sorting inside kernels."""

from fastlearn_kernels.arrays import Floats, Indices, Ints
from fastlearn_kernels.compiler import helper

DIGITS = 256
# Up to here, counting the smaller words is quicker than clearing and summing digit counts.
_FEW_WORDS = 64


@helper
def sort_words(words: Ints, n_words: int, key_bits: int, spare: Ints) -> None:
    """Sort the first `n_words` distinct words by their high half, which has `key_bits` bits.

    `spare` has room for `DIGITS` more numbers than there are words.
    """
    few = n_words <= _FEW_WORDS
    for shift in range(32, 33 if few else 32 + key_bits, 8):
        if few:
            _place_by_comparing(words, n_words, spare)
        else:
            _place_by_digit(words, n_words, shift, spare)
        for i in range(n_words):
            words[i] = spare[i]


@helper
def _place_by_comparing(words: Ints, n_words: int, placed: Ints) -> None:
    for i in range(n_words):
        n_smaller = 0
        for j in range(n_words):
            n_smaller += words[j] < words[i]
        placed[n_smaller] = words[i]


@helper
def _place_by_digit(words: Ints, n_words: int, shift: int, placed: Ints) -> None:
    starts = placed[n_words:]
    for digit in range(DIGITS):
        starts[digit] = 0
    for i in range(n_words):
        starts[(words[i] >> shift) & (DIGITS - 1)] += 1
    total = 0
    for digit in range(DIGITS):
        total, starts[digit] = total + starts[digit], total
    for i in range(n_words):
        digit = (words[i] >> shift) & (DIGITS - 1)
        placed[starts[digit]] = words[i]
        starts[digit] += 1


@helper
def sort_by_value(order: Indices, size: int, values: Floats) -> None:
    """Fill `order` with the first `size` positions of `values`, by value and then by position."""
    for at in range(size):
        order[at] = at
    # Heapsort: the first steps build the heap, and each later one moves its top to the end.
    for step in range(size + size // 2 - 1, 0, -1):
        hole, end = max(step - size, 0), min(step, size)
        if step < size:
            order[0], order[end] = order[end], order[0]
        sinking = order[hole]
        while 2 * hole + 1 < end:
            child = 2 * hole + 1
            child += child + 1 < end and _is_before(values, order[child], order[child + 1])
            if not _is_before(values, sinking, order[child]):
                break
            order[hole], hole = order[child], child
        order[hole] = sinking


@helper
def _is_before(values: Floats, one: int, other: int) -> bool:
    return bool(values[one] < values[other] or (values[one] == values[other] and one < other))
