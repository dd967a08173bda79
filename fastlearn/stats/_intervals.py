"""Confidence intervals from a bootstrap distribution, whose resamples lie along the last axis.

Each function returns [..., 2], the ends that leave a probability of `tail` outside on either side.
`precision` is the machine epsilon of the data.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from fastlearn.stats._quantiles import between, locate
from fastlearn_kernels.arrays import Floats, Ints

_ROUNDING = 8 * np.finfo(np.float64).eps


def deviation(distribution: Floats) -> Floats:
    """Return the standard deviation, free of overflow, and exactly 0 for a constant."""
    values, scale = _unit_scale(distribution - distribution[..., :1])
    squares = np.square(values - values.mean(axis=-1, keepdims=True)).sum(axis=-1)
    return np.asarray(scale[..., 0] * np.sqrt(squares / np.float64(values.shape[-1] - 1)))


def _unit_scale(values: Floats) -> tuple[Floats, Floats]:
    scale = np.abs(values).max(axis=-1, keepdims=True)
    return values / np.where(scale > 0, scale, 1), scale


def _quantiles(distribution: Floats, levels: Floats) -> Floats:
    ordered = np.sort(distribution, axis=-1)
    levels = np.broadcast_to(levels, (*ordered.shape[:-1], 2))
    below, above, fraction = locate(np.nan_to_num(levels), ordered.shape[-1])
    low, high = (np.take_along_axis(ordered, places, axis=-1) for places in (below, above))
    is_undefined = np.isnan(levels) | np.isnan(ordered[..., -1:])
    return np.where(is_undefined, np.nan, between(low, high, fraction))


def _differences(values: Floats, centre: Floats, precision: float) -> Floats:
    """Return `values - centre`, with 0 where they differ only by rounding.

    In discrete data many resamples tie with the estimate, and whether 0.1 + 0.2 is 0.3 must not
    decide on which side they fall. An estimate near 0 has the rounding of larger values, so a tiny
    share of the resamples' spread counts as rounding too.
    """
    differences = values - centre[..., None]
    sizes = np.abs(differences)
    at = 9 * (sizes.shape[-1] - 1) // 10
    spread = np.partition(sizes, at, axis=-1)[..., at : at + 1]
    rounding = np.maximum(2 * np.spacing(np.abs(centre[..., None])), precision**0.5 * spread)
    return np.where((sizes <= rounding) & np.isfinite(rounding), 0, differences)


def percentile(distribution: Floats, tail: float) -> Floats:
    return _quantiles(distribution, np.array([tail, 1 - tail]))


def basic(distribution: Floats, tail: float, estimate: Floats) -> Floats:
    centre = estimate[..., None]
    return centre - (percentile(distribution, tail)[..., ::-1] - centre)


def studentized(
    distribution: Floats,
    tail: float,
    estimate: Floats,
    errors: Floats,
    error: Floats,
    precision: float,
) -> Floats:
    differences = _differences(distribution, estimate, precision)
    # An error that is lost in the rounding of its statistic is 0.
    errors = np.where(errors <= 2 * np.spacing(np.abs(distribution)), 0, errors)
    error = np.where(error <= 2 * np.spacing(np.abs(estimate)), 0, error)
    pivots = percentile(np.where(differences == 0, 0, differences / errors), tail)
    # An error of 0 says nothing about the scale, unless the resamples do not vary either.
    scale = np.where((error > 0) | (deviation(distribution) == 0), error, np.nan)[..., None]
    return estimate[..., None] - np.where(scale == 0, 0, pivots[..., ::-1] * scale)


def bca(
    distribution: Floats, tail: float, estimate: Floats, acceleration: Floats, precision: float
) -> Floats:
    differences = _differences(distribution, estimate, precision)
    share_below = ((differences < 0).mean(axis=-1) + (differences <= 0).mean(axis=-1)) / 2
    bias = ndtri(share_below)[..., None]
    shifted = bias + ndtri(tail) * np.array([1, -1])
    levels = ndtr(bias + shifted / (1 - acceleration[..., None] * shifted))
    is_constant = (distribution == distribution[..., :1]).all(axis=-1, keepdims=True)
    return _quantiles(distribution, np.where(is_constant, 0.5, levels))


def acceleration(jackknives: Sequence[Floats], strata: Sequence[Ints]) -> Floats:
    """Return a sixth of the skewness of the units' influences. Each stratum counts as a sample."""
    parts = []
    for values, starts in zip(jackknives, strata, strict=True):
        sizes, rounding = np.diff(starts), _ROUNDING * np.abs(values[..., :1])
        values = values - values[..., :1]
        # Values that differ only by rounding have no skewness, whatever that of the rounding is.
        values *= ~(np.abs(values) <= rounding).all(axis=-1, keepdims=True)
        values -= (np.add.reduceat(values, starts[:-1], axis=-1) / sizes).repeat(sizes, axis=-1)
        values *= (1 / sizes - 1).repeat(sizes)
        parts.append(values)
    influences = _unit_scale(parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1))[0]
    powers = np.square(influences)
    squares = powers.sum(axis=-1)
    powers *= influences
    return np.where(squares == 0, 0, powers.sum(axis=-1) / (6 * squares**1.5))
