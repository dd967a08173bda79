"""Class probabilities: Platt's sigmoid for each pair of classes, then pairwise coupling."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from fastlearn._data.seeds import numbers_of, stream_key
from fastlearn._parallel.blas import one_blas_thread
from fastlearn._parallel.threads import blocks
from fastlearn_kernels.arrays import Floats, Ints, readonly
from fastlearn_kernels.svm.sigmoids import fill_couplings, fit_sigmoids
from fastlearn_kernels.svm.smo import Problems, Solutions

_FOLDS = 5
# libsvm's bound on a pair's probability, which keeps the coupling regular.
_LEAST_PROBABILITY = 1e-7


def deal_folds(problems: Problems, rows: Ints, positions: Ints, seed: int) -> Ints:
    """Return the fold of each member. They are dealt by class, so each fold has its share of both.

    A problem's `rows` are shuffled by a stream of its own, named by its position among all pairs.
    """
    sizes = np.diff(problems.starts)
    owners = np.arange(len(sizes)).repeat(sizes)
    turns, folds = np.empty(len(rows), np.uint64), np.empty(len(rows), np.int64)
    keys = (stream_key(seed, "folds", each) for each in positions.tolist())
    turns[np.lexsort((rows, owners))] = np.concatenate(list(map(numbers_of, keys, sizes.tolist())))
    places = np.arange(len(rows)) - problems.starts[owners]
    folds[np.lexsort((turns, problems.signs, owners))] = places % _FOLDS
    return folds


def fit_platt(solve: Callable[[Problems], Solutions], problems: Problems, folds: Ints) -> Floats:
    """Return each problem's A and B of P(first class) = 1 / (1 + exp(A·decision + B)).

    The decision values are cross-validated. `folds` has one for each member.
    """
    decisions, sigmoids = np.zeros(len(folds)), np.empty((len(problems.starts) - 1, 2))
    for fold in range(_FOLDS):
        is_held_out = folds == fold
        others = problems._replace(boxes=np.where(is_held_out, 0.0, problems.boxes))
        np.copyto(decisions, solve(others).decisions, where=is_held_out)
    fit_sigmoids(problems.starts, decisions, problems.signs, sigmoids)
    return sigmoids


def couple(decisions: Floats, slopes: Floats, offsets: Floats, n_classes: int) -> Floats:
    """Return the class probabilities that best agree with the pairs' (Wu, Lin and Weng, method 2)."""
    pairwise = expit(-(decisions * slopes + offsets)).clip(
        _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY
    )
    probabilities = np.empty((len(decisions), n_classes))
    for part in blocks(len(decisions), max(2**17 // n_classes**2, 1)):
        system = np.empty((part.stop - part.start, n_classes, n_classes))
        fill_couplings(readonly(pairwise[part]), system)
        with one_blas_thread():
            solved = np.linalg.solve(system, np.ones((len(system), n_classes, 1)))
        solved = solved[:, :, 0].clip(min=0)
        probabilities[part] = solved / solved.sum(axis=1, keepdims=True)
    return probabilities
