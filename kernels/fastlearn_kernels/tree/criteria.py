"""The gain of a split, from the sums on its left side.

Gini impurity is the squared error of class indicators, and entropy is their Poisson deviance, so
two formulas serve four criteria. Both depend on a plane only through the *imbalance*
`left * right_weight - right * left_weight`, and give the same bits when the sides are swapped.
"""

import math

from fastlearn_kernels.arrays import Array, Floats, Record
from fastlearn_kernels.compiler import helper
from fastlearn_kernels.simd import Vector


@helper
def imbalance(left: Vector, left_weight: Vector, total: float, weight: float) -> Vector:
    """Return the imbalance of one plane. The left side may be scalars or vectors."""
    return left * (weight - left_weight) - (total - left) * left_weight


@helper
def deviance(excess: float) -> float:
    """Return half the Poisson deviance of `1 + excess` from 1, without cancellation near 0."""
    if abs(excess) < 1e-3:
        return excess * excess * (1 / 2 - excess * (1 / 6 - excess * (1 / 12 - excess / 20)))
    if excess <= -1.0:
        return 1.0
    return (1.0 + excess) * math.log1p(excess) - excess


@helper
def set_curvature(search: Record, plane: Record) -> None:
    """Set c so that the plane's gain is at most `c * imbalance² / (left_weight * right_weight)`.

    That is an equality for the squared error. For the deviance it is the chi-squared bound, which
    lets the search screen cuts without taking logarithms.
    """
    plane.curvature = plane.importance / search.weight
    if search.logarithmic and plane.importance > 0.0:
        plane.curvature /= plane.offset + plane.total / search.weight


@helper
def plane_gain(search: Record, plane: Record, left: float, left_weight: float) -> float:
    """Return how much a cut lowers the loss of one plane."""
    right_weight = search.weight - left_weight
    if min(left_weight, right_weight, plane.importance) <= 0.0:
        return 0.0
    difference = imbalance(left, left_weight, plane.total, search.weight)
    if not search.logarithmic:
        gain = difference * difference / (left_weight * right_weight * search.weight)
    else:
        mean = plane.offset + plane.total / search.weight
        shift = difference / (search.weight * mean)
        gain = mean * (
            left_weight * deviance(shift / left_weight)
            + right_weight * deviance(-shift / right_weight)
        )
    return float(plane.importance * gain)


@helper
def split_gain(search: Record, planes: Array, left: Floats, left_weight: float) -> float:
    """Return how much a cut lowers the node's loss, or -1 if the criterion forbids it."""
    # A Poisson leaf may not predict 0.
    needs_events = search.logarithmic and search.n_summed == 0
    gain = 0.0
    for index in range(1, 1 + search.n_targets):
        plane = planes[index]
        if needs_events and plane.base == 0.0 and plane.span > 0.0:  # noqa: SIM102
            if not 0.0 < left[index] < plane.total:
                return -1.0
        gain += plane_gain(search, plane, left[index], left_weight)
    return gain
