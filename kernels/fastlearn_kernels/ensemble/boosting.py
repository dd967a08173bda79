"""AdaBoost's weights."""

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Ints
from fastlearn_kernels.compiler import kernel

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
    right_weight = wrong_weight = 0.0
    for i in range(len(weights)):
        mistaken = weights[i] * wrong[i]
        right_weight, wrong_weight = right_weight + (weights[i] - mistaken), wrong_weight + mistaken
    return right_weight, wrong_weight


@kernel
def add_votes(codes: Ints, weight: float, votes: Floats) -> None:
    for row in range(len(codes)):
        votes[row, codes[row]] += weight
