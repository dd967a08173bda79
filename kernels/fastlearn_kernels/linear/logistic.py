"""The logistic loss and its gradient.

With two classes, a row's signed weight is its weight if it is of the second class, and minus that
otherwise. Its residual is the derivative of its weighted loss by its score.
"""

import math

from fastlearn_kernels.arrays import LINE_BYTES, Array, Floats, Indices
from fastlearn_kernels.compiler import helper, kernel
from fastlearn_kernels.exponential import exp64
from fastlearn_kernels.simd import (
    Vector,
    absolute,
    converted,
    load,
    multiply_add,
    prefetch,
    splat,
    store,
    vector_of,
    where,
)

LANES = 4
# A series is one long chain of operations, so several vectors go through it side by side.
WIDE_LANES = 16
# log(1 + x) = 2 atanh(s) for s = x / (2 + x). These terms reach rounding while s ≤ 1/3.
_ATANH_SERIES = tuple(2 / order for order in range(31, 0, -2))


@kernel
def add_binary_gradient(
    X: Array, signed_weights: Floats, coef: Floats, rows: Indices, chunk: Floats, gradient: Floats
) -> float:
    """Return the loss of dense rows, and add its gradient, while reading X from memory only once.

    `coef` and `gradient` end in the intercept. X may be float32. `rows` and both lines of `chunk`
    are room for as many rows as stay in the cache: a multiple of `LANES` in the one, and rounded up
    to one of `WIDE_LANES` in the other.
    """
    n_rows, n_features = X.shape
    scores, weights, loss = chunk[0], chunk[1], 0.0
    for start in range(0, n_rows, len(rows)):
        n_kept = 0
        for row in range(start, min(start + len(rows), n_rows)):
            rows[n_kept], weights[n_kept] = row, signed_weights[row]
            n_kept += signed_weights[row] != 0
        while n_kept % LANES:
            rows[n_kept], weights[n_kept] = start, 0.0
            n_kept += 1
        # The next chunk is fetched meanwhile, half in each loop, unless it would crowd this one out.
        n_values = len(rows) * n_features if len(rows) > LANES else 0
        ahead, stride = (start + len(rows)) * n_features, n_values * LANES // max(2 * n_kept, 1)
        for at in range(0, n_kept, LANES):
            ahead = _fetch(X, ahead, stride)
            store(scores, at, _scores(X, rows, at, coef) + coef[n_features])
        n_padded = n_kept + -n_kept % WIDE_LANES
        for at in range(n_kept, n_padded):
            scores[at] = weights[at] = 0.0
        loss += _to_residuals(scores, weights, n_padded)
        for at in range(0, n_kept, LANES):
            ahead = _fetch(X, ahead, stride)
            _add_rows(X, rows, at, load(scores, at, LANES), gradient)
    return loss


@kernel
def add_column_moments(X: Floats, weights: Floats, sums: Floats, squares: Floats) -> None:
    """Add each column's weighted values, and their squares."""
    for row in range(len(X)):
        weight = weights[row]
        for column in range(X.shape[1]):
            weighted = weight * X[row, column]
            sums[column] += weighted
            squares[column] += weighted * X[row, column]


@kernel
def binary_residuals(scores: Floats, signed_weights: Floats) -> float:
    """Replace the scores by their residuals, and return the loss."""
    return _to_residuals(scores, signed_weights, len(scores))


@kernel
def weighted_softmax(scores: Floats, codes: Indices, weights: Floats) -> float:
    """Replace scores, [row, class], by weight × probability, and return the loss."""
    n_rows, n_classes = scores.shape
    loss = 0.0
    for row in range(n_rows):
        highest = scores[row, 0]
        for code in range(1, n_classes):
            highest = max(highest, scores[row, code])
        loss += weights[row] * (highest - scores[row, codes[row]])
        for code in range(n_classes):
            scores[row, code] -= highest
    n_whole = scores.size - scores.size % WIDE_LANES
    for at in range(0, n_whole, WIDE_LANES):
        store(scores, at, exp64(load(scores, at, WIDE_LANES)))
    for at in range(n_whole, scores.size):
        store(scores, at, exp64(load(scores, at, 1)))
    for row in range(n_rows):
        total = 0.0
        for code in range(n_classes):
            total += scores[row, code]
        loss += weights[row] * math.log(total)
        factor = weights[row] / total
        for code in range(n_classes):
            scores[row, code] *= factor
    return loss


@helper
def _to_residuals(scores: Floats, signed_weights: Floats, n_rows: int) -> float:
    n_whole, losses = n_rows - n_rows % WIDE_LANES, splat(0.0, WIDE_LANES)
    for at in range(0, n_whole, WIDE_LANES):
        loss, residual = _link(load(scores, at, WIDE_LANES), load(signed_weights, at, WIDE_LANES))
        store(scores, at, residual)
        losses = losses + loss
    total = 0.0
    for lane in range(WIDE_LANES):
        total += losses[lane]
    for at in range(n_whole, n_rows):
        last_loss, last_residual = _link(load(scores, at, 1), load(signed_weights, at, 1))
        store(scores, at, last_residual)
        total += last_loss[0]
    return total


@helper
def _link(score: Vector, signed_weight: Vector) -> tuple[Vector, Vector]:
    """Return the weighted losses and the residuals."""
    margin = where(signed_weight < 0.0, 0.0 - score, score)
    odds = exp64(0.0 - absolute(score))
    s = odds / (odds + 2.0)
    square = s * s
    series = multiply_add(square, _ATANH_SERIES[0], _ATANH_SERIES[1])
    for order in range(2, len(_ATANH_SERIES)):
        series = multiply_add(series, square, _ATANH_SERIES[order])
    loss = multiply_add(series, s, max(0.0 - margin, 0.0))
    chance_of_error = where(margin < 0.0, 1.0, odds) / (odds + 1.0)
    return absolute(signed_weight) * loss, (0.0 - signed_weight) * chance_of_error


@helper
def _fetch(X: Array, first: int, n_values: int) -> int:
    for at in range(first, first + n_values, LINE_BYTES // 8):
        prefetch(X, at)
    return first + n_values


@helper
def _sum(vector: Vector) -> float:
    total: float = (vector[0] + vector[2]) + (vector[1] + vector[3])
    return total


@helper
def _values(X: Array, row: int, column: int, like: Floats) -> Vector:
    return converted(load(X, row * X.shape[1] + column, LANES), like)


@helper
def _scores(X: Array, rows: Indices, at: int, coef: Floats) -> Vector:
    """Return the products of four rows with the coefficients."""
    a, b, c, d = rows[at], rows[at + 1], rows[at + 2], rows[at + 3]
    n_whole = X.shape[1] - X.shape[1] % LANES
    first = second = third = fourth = splat(0.0, LANES)
    for column in range(0, n_whole, LANES):
        factors = load(coef, column, LANES)
        first = multiply_add(_values(X, a, column, coef), factors, first)
        second = multiply_add(_values(X, b, column, coef), factors, second)
        third = multiply_add(_values(X, c, column, coef), factors, third)
        fourth = multiply_add(_values(X, d, column, coef), factors, fourth)
    scores = vector_of(coef, (_sum(first), _sum(second), _sum(third), _sum(fourth)))
    for column in range(n_whole, X.shape[1]):
        values = vector_of(coef, (X[a, column], X[b, column], X[c, column], X[d, column]))
        scores = multiply_add(values, coef[column], scores)
    return scores


@helper
def _add_rows(X: Array, rows: Indices, at: int, residuals: Vector, gradient: Floats) -> None:
    """Add four rows, times their residuals, to the gradient."""
    a, b, c, d = rows[at], rows[at + 1], rows[at + 2], rows[at + 3]
    n_whole = X.shape[1] - X.shape[1] % LANES
    for column in range(0, n_whole, LANES):
        total = _values(X, a, column, gradient) * residuals[0]
        total = multiply_add(_values(X, b, column, gradient), residuals[1], total)
        total = multiply_add(_values(X, c, column, gradient), residuals[2], total)
        total = multiply_add(_values(X, d, column, gradient), residuals[3], total)
        store(gradient, column, load(gradient, column, LANES) + total)
    for column in range(n_whole, X.shape[1]):
        values = vector_of(gradient, (X[a, column], X[b, column], X[c, column], X[d, column]))
        gradient[column] += _sum(values * residuals)
    gradient[X.shape[1]] += _sum(residuals)
