"""Class probabilities: Platt's sigmoid for each pair of classes, then pairwise coupling."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from fastlearn._compat.scikit_learn import fit_sigmoid
from fastlearn._data.seeds import permutation
from fastlearn._parallel.threads import blocks
from fastlearn.svm._machine import pairs_of
from fastlearn.svm._solver import Solution
from fastlearn_kernels.arrays import Floats

_FOLDS = 5
# libsvm's bound on a pair's probability, which keeps the coupling regular.
_LEAST_PROBABILITY = 1e-7


def fit_platt(
    solve: Callable[[Floats], Solution], signs: Floats, box: Floats, key: np.uint64
) -> tuple[float, float]:
    """Return A and B of P(first class) = 1 / (1 + exp(A·decision + B)), from cross-validation."""
    present = np.flatnonzero(box)
    shuffled = present[permutation(key, len(present))]
    # Dealt by class, so that each fold has its share of both.
    dealt = shuffled[np.argsort(signs[shuffled], kind="stable")]
    decisions = np.zeros(len(box))
    for fold in range(min(_FOLDS, len(dealt))):
        held_out, others = dealt[fold::_FOLDS], box.copy()
        others[held_out] = 0
        decisions[held_out] = solve(others).decisions[held_out]
    slope, offset = fit_sigmoid(decisions[present], signs[present])
    return float(slope), float(offset)


def couple(decisions: Floats, slopes: Floats, offsets: Floats, n_classes: int) -> Floats:
    """Return the class probabilities that best agree with the pairs' (Wu, Lin and Weng, method 2)."""
    first, second = pairs_of(n_classes)
    pairwise = expit(-(decisions * slopes + offsets)).clip(
        _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY
    )
    probabilities, classes = np.empty((len(decisions), n_classes)), np.arange(n_classes)
    for part in blocks(len(decisions), 2**20 // n_classes**2):
        beats = np.zeros((part.stop - part.start, n_classes, n_classes))
        beats[:, first, second], beats[:, second, first] = pairwise[part], 1 - pairwise[part]
        # Minimise pᵀQp subject to Σp = 1. Adding 1 to Q makes it regular and keeps the minimiser.
        system = 1 - beats * beats.transpose(0, 2, 1)
        system[:, classes, classes] += (beats**2).sum(axis=1)
        solved = np.linalg.solve(system, np.ones((len(system), n_classes, 1)))[:, :, 0].clip(min=0)
        probabilities[part] = solved / solved.sum(axis=1, keepdims=True)
    return probabilities
