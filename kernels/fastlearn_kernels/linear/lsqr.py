"""LSQR (Paige and Saunders, 1982) on sparse rows, with one pass over them for each step.

It minimises ‖A x − b‖² + ‖damping · x‖², where A = diag(roots) (X − offsets) and b has length 1.
The letters are the paper's.
"""

import math
from typing import NamedTuple

from fastlearn_kernels.arrays import Floats, Indices, Ints
from fastlearn_kernels.compiler import helper, kernel
from fastlearn_kernels.simd import load, multiply_add, splat

# The places in `Iterate.numbers`. Squares are summed over the steps, for estimates of norms.
ALPHA, BETA, RHO_BAR, PHI_BAR, DAMPED_SQUARES, MATRIX_SQUARES, INVERSE_SQUARES = range(7)
N_NUMBERS = 7
_LANES = 16


class Rows(NamedTuple):
    """A CSR matrix, with what centres and weighs it."""

    values: Floats
    columns: Indices
    starts: Ints
    offsets: Floats
    roots: Floats


class Iterate(NamedTuple):
    x: Floats
    u: Floats  # of length β, not 1
    v: Floats
    w: Floats
    product: Floats  # scratch, as long as x
    numbers: Floats


class Goals(NamedTuple):
    """A solution has a residual or a gradient within `tol`, relative to what rounding would leave."""

    tol: float
    first_gradient: float  # ‖Aᵀb‖


@kernel
def measure_columns(rows: Rows, sums: Floats) -> None:
    """Add up, as [column, 3]: the values that are not 0, and the weighted values and squares."""
    for row in range(len(rows.roots)):
        weight = rows.roots[row] * rows.roots[row]
        for k in range(rows.starts[row], rows.starts[row + 1]):
            column, value = rows.columns[k], rows.values[k]
            sums[column, 0] += value != 0
            sums[column, 1] += weight * value
            sums[column, 2] += weight * value * value


@kernel
def first_product(rows: Rows, at: Iterate) -> None:
    """Set the product to Aᵀu, while v is 0."""
    _sweep(rows, at, -1.0)


@kernel
def take_steps(rows: Rows, damping: float, goals: Goals, at: Iterate, most_steps: int) -> int:
    """Return after how many steps a goal was reached, or 0 if none was."""
    x, v, w, product, numbers = at.x, at.v, at.w, at.product, at.numbers
    for step in range(most_steps):
        alpha = numbers[ALPHA]
        beta = _sweep(rows, at, alpha / numbers[BETA])
        numbers[MATRIX_SQUARES] += alpha * alpha + beta * beta + damping * damping
        inverse = 1 / beta if beta > 0 else 0.0
        for j in range(len(x)):
            v[j] = product[j] * inverse - beta * v[j]
        alpha = math.sqrt(_dot(v, v))

        # One rotation takes out the damping, and another the new β.
        damped = math.sqrt(numbers[RHO_BAR] * numbers[RHO_BAR] + damping * damping)
        psi = damping / damped * numbers[PHI_BAR]
        phi_bar = numbers[RHO_BAR] / damped * numbers[PHI_BAR]
        rho = math.sqrt(damped * damped + beta * beta)
        cosine, sine = damped / rho, beta / rho
        stride, turn = cosine * phi_bar / rho, sine * alpha / rho
        numbers[INVERSE_SQUARES] += _dot(w, w) / (rho * rho)
        inverse = 1 / alpha if alpha > 0 else 0.0
        for j in range(len(x)):
            x[j] += stride * w[j]
            v[j] *= inverse
            w[j] = v[j] - turn * w[j]
        phi_bar *= sine
        numbers[ALPHA], numbers[BETA] = alpha, beta
        numbers[RHO_BAR], numbers[PHI_BAR] = -cosine * alpha, phi_bar
        numbers[DAMPED_SQUARES] += psi * psi

        norm = math.sqrt(numbers[MATRIX_SQUARES])
        residual = math.sqrt(phi_bar * phi_bar + numbers[DAMPED_SQUARES])
        gradient = abs(alpha * cosine * phi_bar)
        if gradient <= goals.tol * min(norm * residual, goals.first_gradient):
            return step + 1
        if residual <= goals.tol * (1 + norm * math.sqrt(_dot(x, x))):
            return step + 1
    return 0


@helper
def _sweep(rows: Rows, at: Iterate, share: float) -> float:
    """Set u to A v − share · u, and the product to Aᵀu. Return the length of u."""
    values, columns, u, v, product = rows.values, rows.columns, at.u, at.v, at.product
    centre, total, squares = _dot(rows.offsets, v), 0.0, 0.0
    for j in range(len(v)):
        product[j] = 0.0
    for row in range(len(u)):
        start, stop = rows.starts[row], rows.starts[row + 1]
        # Two sums, so that neither waits for the other.
        even = odd = 0.0
        for k in range(start, stop - 1, 2):
            even += values[k] * v[columns[k]]
            odd += values[k + 1] * v[columns[k + 1]]
        if (stop - start) & 1:
            even += values[stop - 1] * v[columns[stop - 1]]
        new = (even + odd - centre) * rows.roots[row] - share * u[row]
        weighted = new * rows.roots[row]
        u[row] = new
        squares += new * new
        total += weighted
        for k in range(start, stop):
            product[columns[k]] += values[k] * weighted
    for j in range(len(v)):
        product[j] -= rows.offsets[j] * total
    return math.sqrt(squares)


@helper
def _dot(one: Floats, other: Floats) -> float:
    n_whole, sums, total = len(one) - len(one) % _LANES, splat(0.0, _LANES), 0.0
    for j in range(0, n_whole, _LANES):
        sums = multiply_add(load(one, j, _LANES), load(other, j, _LANES), sums)
    for lane in range(_LANES):
        total += sums[lane]
    for j in range(n_whole, len(one)):
        total += one[j] * other[j]
    return total
