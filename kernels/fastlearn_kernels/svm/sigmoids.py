"""Platt's sigmoids, by Newton's method with a line search (Lin, Lin and Weng, 2007), and their coupling."""

import math

from fastlearn_kernels.arrays import Floats, Ints
from fastlearn_kernels.compiler import helper, kernel

_MOST_STEPS = 100
_LEAST_GRADIENT = 1e-6
_LEAST_SHARE = 1e-10
# Added to the Hessian's diagonal, which keeps it regular if all decisions are equal.
_RIDGE = 1e-12


@kernel
def fit_sigmoids(starts: Ints, decisions: Floats, signs: Floats, sigmoids: Floats) -> None:
    """Write A and B of P(sign is 1) = 1 / (1 + exp(A·decision + B)) for each range between `starts`."""
    for problem in range(len(sigmoids)):
        start, stop = starts[problem], starts[problem + 1]
        sigmoids[problem, 0], sigmoids[problem, 1] = _fit(decisions[start:stop], signs[start:stop])


@helper
def _fit(decisions: Floats, signs: Floats) -> tuple[float, float]:
    n_positive, unit = 0, 1.0
    for at in range(len(signs)):
        n_positive, unit = n_positive + (signs[at] > 0), max(unit, abs(decisions[at]))
    n_negative = len(signs) - n_positive
    # Targets short of 1 and 0 keep the slope finite where the decisions separate the classes.
    high, low = (n_positive + 1) / (n_positive + 2), 1 / (n_negative + 2)
    slope, offset, loss = 0.0, math.log((n_negative + 1) / (n_positive + 1)), math.inf
    slope_step = offset_step = fall = 0.0
    share = 1.0
    for _ in range(_MOST_STEPS):
        a, b = slope + share * slope_step, offset + share * offset_step
        tried, by_a, by_b, by_aa, by_ab, by_bb = 0.0, 0.0, 0.0, _RIDGE, 0.0, _RIDGE
        for at in range(len(signs)):
            x, target = decisions[at] / unit, high if signs[at] > 0 else low
            z = a * x + b
            odds = math.exp(-abs(z))
            tried += target * z - min(z, 0.0) + math.log1p(odds)
            error, curvature = (
                target - (odds if z > 0 else 1.0) / (1 + odds),
                odds / (1 + odds) ** 2,
            )
            by_a, by_b = by_a + error * x, by_b + error
            by_aa, by_ab, by_bb = (
                by_aa + curvature * x * x,
                by_ab + curvature * x,
                by_bb + curvature,
            )
        if not tried < loss - 1e-4 * share * fall:
            share /= 2
            if share < _LEAST_SHARE:
                break
            continue
        slope, offset, loss, share = a, b, tried, 1.0
        determinant = by_aa * by_bb - by_ab * by_ab
        if max(abs(by_a), abs(by_b)) < _LEAST_GRADIENT or not determinant > 0:
            break
        slope_step = (by_ab * by_b - by_bb * by_a) / determinant
        offset_step = (by_ab * by_a - by_aa * by_b) / determinant
        fall = -(by_a * slope_step + by_b * offset_step)
    return slope / unit, offset


@kernel
def fill_couplings(pairwise: Floats, systems: Floats) -> None:
    """Write Q + 1 by [query, class, class], from each pair's probability of its first class.

    The class probabilities minimise pᵀQp subject to Σp = 1. Adding 1 makes Q regular, and keeps that p.
    """
    n_classes = systems.shape[1]
    for query in range(len(systems)):
        system, pair = systems[query], 0
        for first in range(n_classes):
            system[first, first] = 1.0
        for first in range(n_classes):
            for second in range(first + 1, n_classes):
                wins, pair = pairwise[query, pair], pair + 1
                system[first, second] = system[second, first] = 1 - wins * (1 - wins)
                system[first, first] += (1 - wins) ** 2
                system[second, second] += wins**2
