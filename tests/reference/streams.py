"""A twin of the random streams, in Python's own integers."""

_MASK = 2**64 - 1


def splitmix64(state, size):
    numbers = []
    for _ in range(size):
        state = (state + 0x9E3779B97F4A7C15) & _MASK
        bits = ((state ^ state >> 30) * 0xBF58476D1CE4E5B9) & _MASK
        bits = ((bits ^ bits >> 27) * 0x94D049BB133111EB) & _MASK
        numbers.append(bits ^ bits >> 31)
    return numbers
