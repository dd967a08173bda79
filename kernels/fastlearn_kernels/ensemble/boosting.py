"""AdaBoost's weights. `wrong` holds an int8 for each: 1 if the row was misclassified, else 0."""

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Ints
from fastlearn_kernels.compiler import kernel
from fastlearn_kernels.simd import load, splat, where

_LANES = 8

# As in scikit-learn, no weight that starts above zero falls below this.
LIGHTEST = float(np.finfo(np.float64).eps)


@kernel
def reweigh(weights: Floats, wrong: Array, right_factor: float, wrong_factor: float) -> None:
    """Multiply the weights of the rows that were right, and of those that were wrong."""
    for i in range(len(weights)):
        weight = max(weights[i] * (wrong_factor if wrong[i] else right_factor), LIGHTEST)
        weights[i] = weight if weights[i] > 0.0 else 0.0


@kernel
def weigh_errors(weights: Floats, wrong: Array) -> tuple[float, float]:
    """Return the weight of the rows that were right, and of those that were wrong."""
    by_outcome, n_whole = (splat(0.0, _LANES), splat(0.0, _LANES)), len(weights) // _LANES * _LANES
    for at in range(0, n_whole, _LANES):
        chunk = load(weights, at, _LANES)
        mistaken = where(load(wrong, at, _LANES) > 0, chunk, 0.0)
        by_outcome = by_outcome[0] + (chunk - mistaken), by_outcome[1] + mistaken
    right_weight = wrong_weight = 0.0
    for lane in range(_LANES):
        right_weight += by_outcome[0][lane]
        wrong_weight += by_outcome[1][lane]
    for i in range(n_whole, len(weights)):
        right_weight += weights[i] * (wrong[i] == 0)
        wrong_weight += weights[i] * (wrong[i] != 0)
    return right_weight, wrong_weight


@kernel
def add_votes(codes: Ints, weight: float, votes: Floats) -> None:
    for row in range(len(codes)):
        votes[row, codes[row]] += weight
