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
