"""Check a study's data, and part it into the pool and the test set."""

import math
import numbers
from collections.abc import Iterator
from typing import Any, NamedTuple

import joblib
import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from fastlearn._compat.scikit_learn import take_rows
from fastlearn._data.frames import as_pandas
from fastlearn._data.labels import label_mismatch, show_labels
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
from fastlearn.study.design._copies import number_copies
from fastlearn.study.design._options import StudyOptions
from fastlearn.study.design._order import find_giveaway, number_blocks, time_direction
from fastlearn.study.design._resampling import count_training_rows, strata_of
from fastlearn.study.design._samplers import Auto, Sampler, Stratified
from fastlearn.study.design._truth import Truth
from fastlearn_kernels.arrays import Array, Ints

_DEFAULT_TEST_SIZE = 0.25
# Copies lower the loss by about their share of the rows. A named sampler promises the same draws from
# one release to the next, so it changes them only for many.
_FEW_COPIES, _MANY_COPIES = 0.01, 0.05


class Split(NamedTuple):
    pool: Pool
    pool_truth: Array  # positions among `pool.classes`, or numbers
    pool_indices: Ints
    pool_groups: Ints | None  # numbered from 0: the user's groups, or copies, or blocks in time
    truth: Truth
    test_indices: Ints | None  # None for a test set that was given
    is_ordered: bool
    remarks: list[str]  # what the user should know of the data


def split_data(
    options: StudyOptions,
    sampler: Any,
    *,
    tests_the_pool: bool,
    by_class: bool,
    pairwise: bool,
    seed: int,
) -> Split:
    """`pairwise` says that X's columns stand for its rows, as in a precomputed kernel."""
    X, y, X_test, classes, truth, test_truth = _read(options, by_class, pairwise)
    weights, groups = (
        check_weights(options.sample_weight, y),
        _number_groups(options.groups, len(y)),
    )
    cells = as_pandas(X)
    direction, remarks = _time_direction(cells, options, sampler), []
    if column := find_giveaway(cells, truth, by_class):
        remarks.append(
            f"Column {column} alone gives the target away, as a row number does in a sorted table. "
            "If that is what it is, these terms mean nothing: drop it."
        )
    are_all_apart = groups is not None and groups.max() + 1 == len(y)
    if not direction and not are_all_apart and options._guards_leaks:
        groups = _joined(groups, _find_copies(cells, truth, sampler, remarks))

    rows = kept = np.arange(len(y))
    tested: Ints | None = rows
    if test_truth is not None:
        tested, held_out = None, Truth(test_truth, classes)
        remarks += _remarks_on_test_set((cells, truth), (X_test, test_truth), classes)
    elif tests_the_pool:
        groups = number_blocks(len(y)) if direction else groups
        X_test, held_out = (
            X,
            Truth(truth, classes, None if weights is None else weights.copy(), groups),
        )
    else:
        if direction:
            is_test = rows[::direction] >= len(y) - _count_test_rows(options.test_size, len(y))
        else:
            is_test = _mark_test_rows(
                truth if by_class else None, groups, len(y), options.test_size, seed
            )
        kept, tested = np.flatnonzero(~is_test), np.flatnonzero(is_test)
        require_memory(getattr(X, "nbytes", 0), "Parting X into the pool and the test set")
        X, X_test = take_rows(X, kept), take_rows(X, tested)
        if pairwise:
            X, X_test = take_rows(X, kept, axis=1), take_rows(X_test, kept, axis=1)
        weights, test_weights = (None if weights is None else weights[at] for at in (kept, tested))
        groups, test_groups = (
            None if groups is None else _number_groups(groups[at], len(at)) for at in (kept, tested)
        )
        if test_weights is not None and not test_weights.any():
            raise ValueError("Every held-out row has a sample_weight of zero.")
        test_groups = number_blocks(len(tested)) if direction else test_groups
        held_out = Truth(truth[tested], classes, test_weights, test_groups)
        y, truth = y[kept], truth[kept]

    if direction:
        if not tests_the_pool and not isinstance(sampler, Stratified):
            sizes = [count_training_rows(each or 1.0, len(y)) for each in options.list_sizes()]
            groups = number_blocks(len(y), min(*sizes, len(y)) / len(y))
        latest = "" if tested is None or tests_the_pool else "the latest are tested, and "
        remarks.append(
            f"The rows are in time order, so {latest}neighbours are drawn together in blocks. "
            f"{option('ordered', False)} treats them as independent."
        )
    pool = Pool(X, y, weights, {"test": X_test}, classes)
    return Split(pool, truth, kept, groups, held_out, tested, bool(direction), remarks)


def _read(options: StudyOptions, by_class: bool, pairwise: bool) -> tuple[Any, ...]:
    """Return X, y, X_test, the classes, and y and y_test as positions among those or as numbers."""
    X, y, X_test, y_test = options.X, options.y, options.X_test, options.y_test
    if X is None or y is None:
        raise ValueError("A study needs both X and y, or a source.")
    if (X_test is None) != (y_test is None):
        raise ValueError("X_test and y_test must be given together.")
    if X_test is not None and options.test_size is not None:
        raise ValueError("Give either a test set (X_test, y_test) or test_size, not both.")
    X, y = check_pair(X, y, "X", "y", is_square=pairwise)
    targets = {"y": y}
    if X_test is not None:
        X_test, targets["y_test"] = check_test_set(X_test, y_test, y, "y")
    truths: list[Any]
    if by_class:
        classes, truths = encode_together(**targets)
        if X_test is not None and (mismatch := label_mismatch(classes, truths[0], truths[1], "y")):
            raise ValueError(mismatch)
    else:
        classes, truths = None, [as_numbers(each, name).copy() for name, each in targets.items()]
    return X, y, X_test, classes, truths[0], None if X_test is None else truths[1]


def _time_direction(X: Any, options: StudyOptions, sampler: Any) -> int:
    """Return 1 for rows in time order, -1 if the latest come first, and 0 if they are independent."""
    is_structured = options.groups is not None or not isinstance(sampler, Sampler)
    if options.ordered == "auto":
        return 0 if is_structured else time_direction(X, options.y)
    if options.ordered and is_structured:
        raise ValueError(
            "ordered=True makes its own splits, so it takes neither groups nor a splitter."
        )
    return (time_direction(X, options.y) or 1) if options.ordered else 0


def _find_copies(X: Any, truth: Array, sampler: Any, remarks: list[str]) -> Ints | None:
    copies = number_copies([(X, truth)], _FEW_COPIES if isinstance(sampler, Auto) else _MANY_COPIES)
    if copies is not None:
        remarks.append(
            f"{len(copies) - copies.max() - 1:,} of the {len(copies):,} rows are copies that chance "
            "cannot explain. Each stays with its original, on one side of every split."
        )
    return copies


def _joined(groups: Ints | None, copies: Ints | None) -> Ints | None:
    """Make one group of those that hold copies of one row."""
    if groups is None or copies is None:
        return copies if groups is None else groups
    holds = sparse.csr_array((np.ones(len(groups)), (groups, copies)))
    joined: Ints = csgraph.connected_components(holds @ holds.T)[1][groups].astype(np.int64)
    return joined


def _remarks_on_test_set(
    train: tuple[Any, Array], test: tuple[Any, Array], classes: Array | None
) -> Iterator[str]:
    n_rows, n_tested = len(train[1]), len(test[1])
    is_same_size = n_rows == n_tested and np.array_equal(train[1], test[1])
    if is_same_size and (train[0] is test[0] or joblib.hash(train[0]) == joblib.hash(test[0])):
        yield "The test set is the training set, so the terms are in-sample, and understate the loss."
        return
    copies = number_copies([train, test], _FEW_COPIES * n_tested / (n_rows + n_tested))
    if (
        copies is not None
        and (seen := np.isin(copies[n_rows:], copies[:n_rows]).mean()) >= _FEW_COPIES
    ):
        yield f"{seen:.0%} of the test rows are copies of training rows, so their terms are in-sample."
    if classes is None:
        return
    # Every class is in one of the two.
    if len(unseen := classes[np.bincount(train[1].ravel(), minlength=len(classes)) == 0]):
        yield f"Only the test set has these labels, so they are always missed: {show_labels(unseen)}."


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
