"""Exact binomial and gamma variates. Each takes a whole stream, and uses as much as it needs."""

import math

import numpy as np

from fastlearn_kernels.compiler import helper
from fastlearn_kernels.random import draw, uniform

# The rejection method's envelope holds from this mean upwards.
_REJECTION_MEAN = 10.0


@helper
def binomial(key: np.uint64, n_trials: int, share: int, whole: int) -> int:
    """Return the successes in trials of chance `share / whole`. Quick for means of a few thousand."""
    if share == whole:
        return n_trials
    is_flipped = 2 * share > whole
    chance = (whole - share if is_flipped else share) / whole
    if n_trials * chance < _REJECTION_MEAN:
        successes = _binomial_by_waiting(key, n_trials, chance)
    else:
        successes = _binomial_by_rejection(key, n_trials, chance)
    return n_trials - successes if is_flipped else successes


@helper
def _binomial_by_waiting(key: np.uint64, n_trials: int, chance: float) -> int:
    """Count the geometric gaps between successes that fit in the trials."""
    rate, successes, used = math.log1p(-chance), 0, 0.0
    while True:
        used += np.floor(math.log(_positive(key, successes)) / rate) + 1
        if used > n_trials:
            return successes
        successes += 1


@helper
def _binomial_by_rejection(key: np.uint64, n_trials: int, chance: float) -> int:
    """Hörmann's transformed rejection with a squeeze (BTRS)."""
    deviation = math.sqrt(n_trials * chance * (1 - chance))
    slope = 1.15 + 2.53 * deviation
    tail = -0.0873 + 0.0248 * slope + 0.01 * chance
    position = 0
    while True:
        across, height = uniform(draw(key, position)) - 0.5, uniform(draw(key, position + 1))
        position += 2
        margin = 0.5 - abs(across)
        candidate = (2 * tail / margin + slope) * across + n_trials * chance + 0.5
        if not 0 <= candidate < n_trials + 1:
            continue
        if margin >= 0.07 and height * slope <= 0.92 * slope - 4.2:
            return int(candidate)
        height *= (2.83 + 5.1 / slope) * deviation / (tail / (margin * margin) + slope)
        if _is_under_mass(height, int(candidate), n_trials, chance):
            return int(candidate)


@helper
def _is_under_mass(height: float, successes: int, n_trials: int, chance: float) -> bool:
    """Compare `height` with the probability of `successes`, as a share of the mode's."""
    mode, odds = int((n_trials + 1) * chance), chance / (1 - chance)
    mass, scaled_odds = 1.0, (n_trials + 1) * odds
    for step in range(min(mode, successes) + 1, max(mode, successes) + 1):
        ratio = scaled_odds / step - odds
        if successes > mode:
            mass *= ratio
        else:
            height *= ratio
        if height > mass:
            return False
    return height <= mass


@helper
def gamma(key: np.uint64, shape: int) -> float:
    """Return a sum of `shape` standard exponentials, by Marsaglia and Tsang's method."""
    if shape == 0:
        return 0.0
    centre, position = shape - 1 / 3, 0
    while True:
        radius = math.sqrt(-2 * math.log(_positive(key, position)))
        normal = radius * math.cos(2 * math.pi * uniform(draw(key, position + 1)))
        step = normal / math.sqrt(9 * centre)
        if step > -1:
            excess = step * (3 + step * (3 + step))  # (1 + step)³ - 1, without the cancellation
            bound = normal * normal / 2 + centre * (3 * math.log1p(step) - excess)
            if math.log(_positive(key, position + 2)) < bound:
                return centre * (1 + excess)
        position += 3


@helper
def _positive(key: np.uint64, position: int) -> float:
    return 1 - uniform(draw(key, position))
