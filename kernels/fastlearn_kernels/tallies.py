"""Add a replicate's predictions to a study's sums."""

import math

from fastlearn_kernels.arrays import Array, Floats, Ints
from fastlearn_kernels.compiler import kernel


@kernel
def tally_votes(codes: Ints, cases: Ints, votes: Array) -> None:
    """Add one to `votes[code, case]`. Empty `cases` means all, in order."""
    for at in range(len(codes)):
        votes[codes[at], cases[at] if len(cases) else at] += 1


@kernel
def find_slots(codes: Ints, cases: Ints, labels: Array, slots: Ints) -> bool:
    """Find each code in `labels[slot, case]`, or put it in the case's first free slot, which is -1.

    Return False if a case has no slot left. Empty `cases` means all, in order.
    """
    for at in range(len(codes)):
        case, slot = cases[at] if len(cases) else at, 0
        while slot < len(labels) and labels[slot, case] >= 0 and labels[slot, case] != codes[at]:
            slot += 1
        if slot == len(labels):
            return False
        labels[slot, case], slots[at] = codes[at], slot
    return True


@kernel
def tally_offsets(values: Floats, cases: Ints, origins: Floats, sums: Floats) -> None:
    """Add the powers 0, 1 and 2 of each value's offset from its case's origin to `sums[power, case]`.

    An origin that is NaN first becomes the value. Empty `cases` means all, in order.
    """
    for at in range(len(values)):
        case = cases[at] if len(cases) else at
        if math.isnan(origins[case]):
            origins[case] = values[at]
        offset = values[at] - origins[case]
        sums[0, case] += 1.0
        sums[1, case] += offset
        sums[2, case] += offset * offset
