"""Bags drawn from the repeated rows of a replicate."""

from fastlearn_kernels.arrays import Floats, Indices
from fastlearn_kernels.compiler import kernel


@kernel
def fold_draws(rows: Indices, by_position: Indices, draws: Indices, n_drawn: Indices) -> None:
    """Add up the draws of each row's repeats, and count the repeats that have any."""
    for position in range(len(rows)):
        draws[rows[position]] += by_position[position]
        n_drawn[rows[position]] += by_position[position] > 0


@kernel
def select_rows(uniforms: Floats, n_chosen: int, chosen: Indices) -> None:
    """Mark exactly `n_chosen` rows with 1, by selection sampling (Knuth's Algorithm S)."""
    for row in range(len(chosen)):
        is_chosen = uniforms[row] * (len(chosen) - row) < n_chosen
        chosen[row] = is_chosen
        n_chosen -= is_chosen
