"""Products and factorisations of large matrices, a panel of columns at a time.

Ctrl-C has to wait for a call of BLAS or LAPACK, and one on a whole matrix can take minutes. Threads
also share the panels, whose size does not depend on their number. A small matrix takes one call.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from fastlearn._parallel.blas import one_blas_thread
from fastlearn._parallel.threads import blocks, current_workers
from fastlearn_kernels.arrays import Array, Floats

PANEL = 1024
_QR_PANEL = 128
# A pivot is taken only if it is at least this share of every column outside its panel.
_PIVOT_SHARE = 0.5


def _for_each(task: Callable[[Any], None], items: list[Any]) -> None:
    def quietly(item: Any) -> None:
        with one_blas_thread(), np.errstate(all="ignore"):
            task(item)

    current_workers().map(quietly, items)


def gram(matrix: Floats) -> Floats:
    """Return the products of the columns with each other."""
    size = matrix.shape[1]
    if size <= PANEL:
        return matrix.T @ matrix
    result, panels = np.empty((size, size)), blocks(size, PANEL)

    def multiply(pair: tuple[slice, slice]) -> None:
        one, other = pair
        result[one, other] = part = matrix[:, one].T @ matrix[:, other]
        result[other, one] = part.T

    _for_each(multiply, [(one, other) for at, one in enumerate(panels) for other in panels[at:]])
    return result


def cholesky(matrix: Floats, least_pivot: float | None = None) -> tuple[Floats, Array]:
    """Return an upper factor of a matrix that is given by its lower triangle, and its columns' order.

    With `least_pivot`, a column that has less left over goes to the end, and gets no row. Without it,
    the order stays, and rows are missing only if the matrix is not positive definite.
    """
    size = len(matrix)
    if size <= PANEL:
        return _cholesky_at_once(matrix.T, least_pivot)
    upper, kept, dropped = np.zeros((size, size)), list[int](), list[int]()
    for panel in blocks(size, PANEL):
        order, rank = _add_cholesky_rows(matrix.T, upper, len(kept), panel, least_pivot)
        kept += order[:rank].tolist()
        dropped += order[rank:].tolist()
        if dropped and least_pivot is None:
            return upper[:0], np.arange(size)
    order = np.array(kept + dropped)
    return upper[: len(kept)].take(order, axis=1), order


def _cholesky_at_once(matrix: Floats, least_pivot: float | None) -> tuple[Floats, Array]:
    if least_pivot is None:
        upper, failed = lapack.dpotrf(matrix)
        return upper[:0] if failed else upper, np.arange(len(matrix))
    upper, order, rank, _ = lapack.dpstrf(matrix, tol=least_pivot)
    # LAPACK takes the first pivot however small it is.
    return np.triu(upper[: rank if upper[0, 0] ** 2 > least_pivot else 0]), order - 1


def _add_cholesky_rows(
    matrix: Floats, upper: Floats, n_done: int, panel: slice, least_pivot: float | None
) -> tuple[Array, int]:
    """Write a panel's rows of the factor. Return its columns by their pivots, and how many have rows."""
    above = upper[:n_done, panel]
    own, order = _cholesky_at_once(matrix[panel, panel] - above.T @ above, least_pivot)
    rank = len(own)
    rows, triangle = upper[n_done : n_done + rank], np.asfortranarray(own[:, :rank])
    rows[:, panel.start + order] = own

    def extend(later: slice) -> None:
        left_over = matrix[panel, later] - above.T @ upper[:n_done, later]
        rows[:, later] = lapack.dtrtrs(triangle, left_over[order[:rank]], trans=1)[0]

    _for_each(extend, blocks(len(matrix), PANEL, panel.stop) if rank else [])
    return panel.start + order, rank


def qr(inputs: Floats, targets: Floats, *, pivoting: bool = False) -> tuple[Floats, Floats, Array]:
    """Return R, Qᵀ times the targets, and the order of the inputs in R."""
    size, n_inputs = min(inputs.shape), inputs.shape[1]
    order = np.arange(n_inputs)
    if n_inputs <= PANEL // 2:
        turned, upper, *pivots = linalg.qr_multiply(inputs, targets.T, pivoting=pivoting)
        return upper, turned.T, pivots[0] if pivoting else order
    work = np.empty((len(inputs), n_inputs + targets.shape[1]), order="F")
    work[:, :n_inputs], work[:, n_inputs:] = inputs, targets
    n_done = 0
    while n_done < size:
        if pivoting:
            reflectors, scales = _choose_pivots(work, order, n_done)
        else:
            panel = work[n_done:, n_done : min(n_done + _QR_PANEL, size)]
            (reflectors, scales), _ = linalg.qr(panel, mode="raw", check_finite=False)
        _reflect(work[n_done:, n_done:], reflectors, scales)
        n_done += len(scales)
    return np.triu(work[:size, :n_inputs]), work[:size, n_inputs:].copy(), order


def _choose_pivots(work: Floats, order: Array, n_done: int) -> tuple[Floats, Floats]:
    """Move the next pivots up from among the longest columns, and return their reflections."""
    rest = work[n_done:, n_done : len(order)]
    squares = np.einsum("ij,ij->j", rest, rest)
    longest = np.argsort(-squares, kind="stable")
    (reflectors, scales), upper, pivots = linalg.qr(
        rest[:, longest[:_QR_PANEL]], mode="raw", pivoting=True, check_finite=False
    )
    least = _PIVOT_SHARE * np.sqrt(squares[longest[_QR_PANEL:]].max(initial=0))
    count = max(int(np.logical_and.accumulate(np.abs(upper.diagonal()) >= least).sum()), 1)
    chosen, places = n_done + longest[pivots[:count]], n_done + np.arange(count)
    # The columns that were in those places take the ones that are left empty.
    sources = np.append(chosen, np.setdiff1d(places, chosen))
    places = np.append(places, np.setdiff1d(chosen, places))
    work[:, places], order[places] = work[:, sources], order[sources]
    return reflectors[:, :count], scales[:count]


def _reflect(matrix: Floats, reflectors: Floats, scales: Floats) -> None:
    def reflect(columns: slice) -> None:
        # LAPACK writes to the reflectors while it works, so each thread needs its own.
        own = reflectors.copy("F")
        matrix[:, columns] = lapack.dormqr("L", "T", own, scales, matrix[:, columns], 2**17)[0]

    _for_each(reflect, blocks(matrix.shape[1], PANEL))
