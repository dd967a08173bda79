"""Check a study's data, and part it into the pool and the test set."""

import math
import numbers
from typing import Any, NamedTuple

import numpy as np

from fastlearn._compat.scikit_learn import take_rows
from fastlearn._data.seeds import permutation, stream_key
from fastlearn._data.spelling import option
from fastlearn._data.targets import (
    as_numbers,
    as_targets,
    check_pair,
    check_test_set,
    encode_together,
)
from fastlearn._data.validation import check_weights
from fastlearn._parallel.memory import require_memory
from fastlearn.replicates import Pool
from fastlearn.study.design._options import StudyOptions
from fastlearn.study.design._resampling import strata_of
from fastlearn.study.design._truth import Truth
from fastlearn_kernels.arrays import Array, Ints

_DEFAULT_TEST_SIZE = 0.25


class Split(NamedTuple):
    pool: Pool
    pool_truth: Array  # positions among `pool.classes`, or numbers
    pool_indices: Ints
    pool_groups: Ints | None  # numbered from 0
    truth: Truth
    test_indices: Ints | None  # None for a test set that was given


def split_data(
    options: StudyOptions,
    *,
    tests_the_pool: bool,
    by_class: bool,
    pairwise: bool,
    seed: int,
) -> Split:
    """`pairwise` says that X's columns stand for its rows, as in a precomputed kernel."""
    X, y, X_test, y_test = options.X, options.y, options.X_test, options.y_test
    if X is None or y is None:
        raise ValueError("A study needs both X and y, or a source.")
    if (X_test is None) != (y_test is None):
        raise ValueError("X_test and y_test must be given together.")
    if X_test is not None and options.test_size is not None:
        raise ValueError("Give either a test set (X_test, y_test) or test_size, not both.")
    X, y = check_pair(X, y, "X", "y", is_square=pairwise)
    weights, groups = (
        check_weights(options.sample_weight, y),
        _number_groups(options.groups, len(y)),
    )
    targets = {"y": y}
    if X_test is not None:
        X_test, targets["y_test"] = check_test_set(X_test, y_test, y, "y")
    classes: Array | None = None
    truths: list[Any]
    if by_class:
        classes, truths = encode_together(**targets)
    else:
        truths = [as_numbers(values, name).copy() for name, values in targets.items()]
    truth, rows = truths[0], np.arange(len(y))
    if X_test is not None:
        pool = Pool(X, y, weights, {"test": X_test}, classes)
        return Split(pool, truth, rows, groups, Truth(truths[1], classes), None)
    if tests_the_pool:
        whole = Truth(truth, classes, None if weights is None else weights.copy(), groups)
        return Split(Pool(X, y, weights, {"test": X}, classes), truth, rows, groups, whole, rows)

    is_test = _mark_test_rows(truth if by_class else None, groups, len(y), options.test_size, seed)
    kept, tested = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    require_memory(getattr(X, "nbytes", 0), "Parting X into the pool and the test set")
    X, X_test = take_rows(X, kept), take_rows(X, tested)
    if pairwise:
        X, X_test = take_rows(X, kept, axis=1), take_rows(X_test, kept, axis=1)
    pool_weights, test_weights = (None if weights is None else weights[at] for at in (kept, tested))
    pool_groups, test_groups = (
        None if groups is None else _number_groups(groups[at], len(at)) for at in (kept, tested)
    )
    if test_weights is not None and not test_weights.any():
        raise ValueError("Every held-out row has a sample_weight of zero.")
    pool = Pool(X, y[kept], pool_weights, {"test": X_test}, classes)
    held_out = Truth(truth[tested], classes, test_weights, test_groups)
    return Split(pool, truth[kept], kept, pool_groups, held_out, tested)


def _number_groups(groups: Any, n_rows: int) -> Ints | None:
    if groups is None:
        return None
    names = as_targets(groups, "groups")
    if names.shape != (n_rows,):
        raise ValueError(
            f"groups must name a group for each of the {n_rows} rows, got {names.shape}."
        )
    return np.unique(names.astype(str) if names.dtype == object else names, return_inverse=True)[1]


def _mark_test_rows(
    labels: Array | None, groups: Ints | None, n_rows: int, test_size: Any, seed: int
) -> Array:
    n_test, n_units = _count_test_rows(test_size, n_rows), n_rows
    if groups is not None:
        n_units = int(groups.max()) + 1
        if n_units < 2:
            raise ValueError("All rows are in one group, so none can be held out.")
        n_test = min(max(round(n_test * n_units / n_rows), 1), n_units - 1)
    strata = strata_of(labels, groups)
    is_test = _hold_out(np.zeros(n_units, np.uint16) if strata is None else strata, n_test, seed)
    return is_test if groups is None else is_test[groups]


def _count_test_rows(test_size: Any, n_rows: int) -> int:
    size = _DEFAULT_TEST_SIZE if test_size is None else test_size
    if isinstance(size, bool) or not isinstance(size, numbers.Real) or not float(size) > 0:
        raise ValueError(f"test_size must be a fraction or a number of rows, got {test_size!r}.")
    n_test = float(size) * (1 if isinstance(size, numbers.Integral) else n_rows)
    if n_test > n_rows - 1:
        raise ValueError(
            f"{option('test_size', size)} leaves none of the {n_rows} rows to train on."
        )
    return max(math.ceil(round(n_test, 6)), 1)


def _hold_out(strata: Array, n_test: int, seed: int) -> Array:
    """Mark `n_test` random rows, in proportion to the strata as far as whole rows allow."""
    shuffled = permutation(stream_key(seed, "hold-out"), len(strata))
    by_stratum = shuffled[np.argsort(strata[shuffled], kind="stable")]
    sizes = np.bincount(strata)
    size = np.repeat(sizes, sizes)
    place = np.arange(len(strata)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    # Each stratum's rows are spread evenly over (0, 1), and the lowest are taken. Its last row
    # comes after all others, so that a rare class stays in the pool.
    turn = np.empty(len(strata))
    turn[by_stratum] = (place + 0.5) / size + (place == size - 1)
    is_test = np.zeros(len(strata), bool)
    is_test[shuffled[np.argsort(turn[shuffled], kind="stable")[:n_test]]] = True
    return is_test
