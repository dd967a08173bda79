"""The metrics that have kernels, by float64 direct differences.

This is the definition of a distance: terms are added feature by feature, without fused
multiply-adds, so every route gives the same bits. Their sum is the *reduced* distance, and the
distance is `(reduced * scale) ** (1 / power)`.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Ints, SparseRows
from fastlearn_kernels.compiler import helper
from fastlearn_kernels.simd import Vector, absolute, load, raised, splat, vector_of, where

# Rows that are measured at once. A *panel* holds that many, as [feature, row].
PANEL_ROWS = 16


class Squares(NamedTuple):
    """Euclidean distance, its square, and the cosine distance of unit rows."""

    weights: Floats
    power: float
    scale: float


class Magnitudes(NamedTuple):
    """Manhattan distance."""

    weights: Floats
    power: float = 1.0
    scale: float = 1.0


class Largest(NamedTuple):
    """Chebyshev distance."""

    weights: Floats
    power: float = 1.0
    scale: float = 1.0


class Powers(NamedTuple):
    """Minkowski distance."""

    weights: Floats
    power: float
    scale: float = 1.0


class Mismatches(NamedTuple):
    """Hamming distance."""

    weights: Floats
    power: float
    scale: float


class Gower(NamedTuple):
    """Gower's distance: the weighted mean, over the features that both rows have, of their terms."""

    weights: Floats
    ranges: Floats
    caps: Floats  # 1 for a column of category codes, else infinity
    power: float = 1.0
    scale: float = 1.0


@helper
@functools.singledispatch
def add_term(metric: Any, total: Vector, difference: Vector, feature: int) -> Vector:
    raise NotImplementedError


@add_term.register
def _add_square(metric: Squares, total: Vector, difference: Vector, feature: int) -> Vector:
    return total + difference * difference * metric.weights[feature]


@add_term.register
def _add_magnitude(metric: Magnitudes, total: Vector, difference: Vector, feature: int) -> Vector:
    return total + absolute(difference) * metric.weights[feature]


@add_term.register
def _add_largest(metric: Largest, total: Vector, difference: Vector, feature: int) -> Vector:
    return max(total, absolute(difference) * metric.weights[feature])


@add_term.register
def _add_power(metric: Powers, total: Vector, difference: Vector, feature: int) -> Vector:
    return total + power_of(absolute(difference), metric.power) * metric.weights[feature]


@helper
def power_of(base: Vector, power: float) -> Vector:
    if not (1 <= power <= 16 and power == math.floor(power)):
        return raised(base, power)
    result = base
    for _ in range(int(power) - 1):
        result = result * base
    return result


@add_term.register
def _add_mismatch(metric: Mismatches, total: Vector, difference: Vector, feature: int) -> Vector:
    return where(absolute(difference) > 0.0, total + metric.weights[feature], total)


@helper
@functools.singledispatch
def reduce_panel(metric: Any, query: Floats, panels: Floats, panel: int) -> Vector:
    """Return the reduced distances from a query to the rows of a panel."""
    total, start = splat(0.0, PANEL_ROWS), panel * len(query) * PANEL_ROWS
    for feature in range(len(query)):
        rows = load(panels, start + feature * PANEL_ROWS, PANEL_ROWS)
        total = add_term(metric, total, rows - query[feature], feature)
    return total


@reduce_panel.register
def _reduce_gower(metric: Gower, query: Floats, panels: Floats, panel: int) -> Vector:
    total = shared = splat(0.0, PANEL_ROWS)
    for feature in range(len(query)):
        rows = load(panels, (panel * len(query) + feature) * PANEL_ROWS, PANEL_ROWS)
        size, weight = absolute(rows - query[feature]), metric.weights[feature]
        term = min(size / metric.ranges[feature], metric.caps[feature]) * weight
        present = size >= 0.0  # not NaN
        total, shared = where(present, total + term, total), where(present, shared + weight, shared)
    return where(shared > 0.0, total / shared, 1.0)


@helper
def reduce_pair(metric: Any, one: Array, other: Array) -> float:
    total = splat(0.0, 1)
    for feature in range(len(one)):
        difference = splat(np.float64(other[feature]) - np.float64(one[feature]), 1)
        total = add_term(metric, total, difference, feature)
    return float(total[0])


@helper
def reduce_four(metric: Any, one: Floats, X: Floats, rows: Ints) -> Vector:
    """Return `reduce_pair` for the first four `rows` of X, or fewer. Their additions overlap."""
    last = len(rows) - 1
    a, b, c, d = X[rows[0]], X[rows[min(1, last)]], X[rows[min(2, last)]], X[rows[min(3, last)]]
    total = splat(0.0, 4)
    for feature in range(len(one)):
        others = vector_of(X, (a[feature], b[feature], c[feature], d[feature]))
        total = add_term(metric, total, others - one[feature], feature)
    return total


@helper
def reduce_sparse_pair(
    metric: Any, ones: SparseRows, one: int, others: SparseRows, other: int
) -> float:
    at, stop = ones.row_starts[one], ones.row_starts[one + 1]
    other_at, other_stop = others.row_starts[other], others.row_starts[other + 1]
    total, past_all = splat(0.0, 1), len(metric.weights)
    while at < stop or other_at < other_stop:
        feature = ones.features[at] if at < stop else past_all
        other_feature = others.features[other_at] if other_at < other_stop else past_all
        value = ones.values[at] if feature <= other_feature else 0.0
        other_value = others.values[other_at] if other_feature <= feature else 0.0
        total = add_term(metric, total, splat(other_value - value, 1), min(feature, other_feature))
        at += feature <= other_feature
        other_at += other_feature <= feature
    return float(total[0])


@helper
def finish(metric: Any, reduced: float) -> float:
    """Return the distance for a reduced distance."""
    scaled: float = reduced * metric.scale
    if metric.power == 1.0:
        return scaled
    return math.sqrt(scaled) if metric.power == 2.0 else math.pow(scaled, 1.0 / metric.power)


@helper
def reduced_limit(metric: Any, distance: float) -> float:
    """Return a number above every reduced distance that finishes as `distance` or less."""
    if metric.power == 1.0:
        reduced = distance
    else:
        reduced = distance * distance if metric.power == 2.0 else math.pow(distance, metric.power)
    return float(reduced / metric.scale * (1.0 + 1e-12 * (1.0 + metric.power)) + 1e-320)
