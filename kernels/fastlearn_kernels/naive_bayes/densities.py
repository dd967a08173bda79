"""Gaussian kernel density estimates in one dimension, by the fast Gauss transform.

Sorted points are grouped in *boxes* one bandwidth wide. With a point at s and a query at t, both in
bandwidths from the middle of a box,

    exp(−(t − s)² / 2) = exp(−t² / 2) × Σₖ tᵏ × exp(−s² / 2) sᵏ / k!

so a box is a polynomial in t, however many points it has. For weights that sum to 1, the terms and
the boxes that are left out add up to less than 1e-19. A query whose sum is too small to ignore that
is measured point by point, in logarithms.
"""

import math
from typing import NamedTuple

import numpy as np

from fastlearn_kernels.arrays import Floats
from fastlearn_kernels.compiler import helper, kernel
from fastlearn_kernels.exponential import exp64
from fastlearn_kernels.simd import Vector, load, multiply_add, splat, store, where

LANES = 8
TERMS = 24
# The boxes that a query sums. They start at least a bandwidth apart, half of them on each side.
WINDOW = 3 * LANES
_LEAST_SUM = 1e-8
_NEGLIGIBLE = 1e-17
_FAR = 40.0  # bandwidths at which the kernel is 0
_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


class Density(NamedTuple):
    """Points and their boxes. The padding lies at infinity, and has no weight."""

    bandwidth: float
    points: Floats  # ascending, then LANES of padding
    weights: Floats  # [point], summing to 1
    edges: Floats  # [box]: its first point; then at least WINDOW of padding
    series: Floats  # [term, box]


@helper
def _sum(vector: Vector) -> float:
    total = 0.0
    for lane in range(LANES):
        total += vector[lane]
    return total


@kernel
def fill_boxes(density: Density, sums: Floats) -> None:
    """Find the edges and the series. `sums` is scratch: [term, lane]."""
    points, scale = density.points, 1.0 / density.bandwidth
    start, n_points = 0, len(points) - LANES
    for box in range(len(density.edges) - WINDOW):
        if start == n_points:
            return
        edge, stop = points[start], start + 1
        while stop < n_points and (points[stop] - edge) * scale <= 1.0:
            stop += 1
        for term in range(TERMS):
            store(sums, term * LANES, splat(0.0, LANES))
        for first in range(start, stop, LANES):
            offset = (load(points, first, LANES) - edge) * scale
            s = min(offset, 1.0) - 0.5
            power = where(offset <= 1.0, load(density.weights, first, LANES), 0.0)
            power = power * exp64(s * s * -0.5)
            for term in range(TERMS):
                store(sums, term * LANES, load(sums, term * LANES, LANES) + power)
                power = power * s
        factorial = 1.0
        for term in range(TERMS):
            density.series[term, box] = _sum(load(sums, term * LANES, LANES)) / factorial
            factorial *= term + 1
        density.edges[box], start = edge, stop


@kernel
def add_log_density(density: Density, queries: Floats, scores: Floats) -> None:
    """Add the log density at each query that is not NaN to its score."""
    edges, scale = density.edges, 1.0 / density.bandwidth
    constant = math.log(density.bandwidth) + _LOG_ROOT_TWO_PI
    for row in range(len(queries)):
        x = queries[row]
        if np.isnan(x):
            continue
        first = _count_further(edges[: len(edges) - WINDOW], x, scale, WINDOW / 2)
        sums = splat(0.0, LANES)
        for box in range(first, first + WINDOW, LANES):
            t = max(min((x - load(edges, box, LANES)) * scale - 0.5, _FAR), -_FAR)
            polynomial = splat(0.0, LANES)
            for term in range(TERMS - 1, -1, -1):
                coefficient = load(density.series, term * len(edges) + box, LANES)
                polynomial = multiply_add(polynomial, t, coefficient)
            sums = multiply_add(polynomial, exp64(t * t * -0.5), sums)
        total = _sum(sums)
        log_sum = math.log(total) if total >= _LEAST_SUM else _log_tail(density, x, scale)
        scores[row] += log_sum - constant


@helper
def _count_further(ascending: Floats, x: float, scale: float, reach: float) -> int:
    """Count the values that lie more than `reach` bandwidths below x. There is at least one value."""
    low, size = 0, len(ascending)
    while size > 1:
        half = size >> 1
        low += half * ((x - ascending[low + half - 1]) * scale > reach)
        size -= half
    return int(low + ((x - ascending[low]) * scale > reach))


@helper
def _log_tail(density: Density, x: float, scale: float) -> float:
    """Sum outwards from x, relative to the nearest point, until the rest cannot matter."""
    points = density.points[: len(density.points) - LANES]
    above = _count_further(points, x, scale, 0.0)
    nearest = min(abs(x - points[max(above - 1, 0)]), abs(x - points[min(above, len(points) - 1)]))
    nearest *= scale
    if not nearest * nearest < math.inf:
        return -math.inf
    total = 0.0
    for step in (1, -1):
        at = above if step > 0 else above - 1
        while 0 <= at < len(points):
            distance = abs(x - points[at]) * scale
            height = math.exp((nearest - distance) * (nearest + distance) / 2)
            if height <= _NEGLIGIBLE * total:
                break
            total += density.weights[at] * height
            at += step
    return float(math.log(total) - nearest * nearest / 2)
