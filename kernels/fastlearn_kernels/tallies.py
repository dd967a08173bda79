"""Count a replicate's votes."""

from fastlearn_kernels.arrays import Array, Ints
from fastlearn_kernels.compiler import kernel


@kernel
def tally_votes(codes: Ints, cases: Ints, votes: Array) -> None:
    """Add one to `votes[code, case]`. Empty `cases` means all, in order."""
    for at in range(len(codes)):
        votes[codes[at], cases[at] if len(cases) else at] += 1
