"""What is done for each pair of classes, against plain NumPy and SciPy."""

import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

from fastlearn.svm._batches import plan_batches
from fastlearn.svm._cache import BATCH_ROWS, WORKING_SET
from fastlearn.svm._probability import couple
from fastlearn_kernels.arrays import readonly
from fastlearn_kernels.svm.decisions import Expansion, add_decisions, tally_pairs
from fastlearn_kernels.svm.sigmoids import fit_sigmoids

seeds = st.integers(0, 2**32)


@given(st.lists(st.sampled_from([1, 5, 90, 256, 257, 600]), min_size=2, max_size=12))
def test_batches_hold_each_pair_once(sizes):
    found = []
    for firsts, seconds in plan_batches(sizes):
        pairs = [(i, j) for i in firsts for j in seconds if i < j]
        if len(pairs) > 1:
            assert sum(sizes[i] for i in {*firsts, *seconds}) <= BATCH_ROWS
            assert max(sizes[i] + sizes[j] for i, j in pairs) <= WORKING_SET
        found += pairs
    assert sorted(found) == list(itertools.combinations(range(len(sizes)), 2))


@given(seeds)
def test_decisions_add_up_both_classes_of_a_pair(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.choice([0, 3, 16, 41], rng.choice([1, 2, 3, 9]))
    groups = np.arange(len(sizes)).repeat(sizes)
    gram, coefficients = (rng.normal(size=(n, len(groups))) for n in (4, max(len(sizes) - 1, 1)))
    machines = [
        np.select([groups == i, groups == j], [coefficients[j - 1], coefficients[i]])
        for i, j in itertools.combinations(range(len(sizes)), 2)
    ] or coefficients
    expansion = Expansion(
        readonly(coefficients), readonly(coefficients.T), np.append(0, sizes.cumsum())
    )
    decisions = np.ones((4, len(machines)))
    add_decisions(gram, expansion, np.empty((len(sizes), len(coefficients))), decisions)
    np.testing.assert_allclose(decisions, 1 + gram @ np.transpose(machines), atol=1e-12)


@given(seeds, st.integers(2, 7), st.booleans())
def test_tallies(seed, n_classes, ties_to_first):
    first, second = (np.eye(n_classes)[each] for each in np.triu_indices(n_classes, 1))
    decisions = np.random.default_rng(seed).normal(size=(5, len(first))).round()
    wins, margins = np.zeros((5, n_classes), np.int64), np.zeros((5, n_classes))
    tally_pairs(decisions, ties_to_first, wins, margins)
    is_won = decisions >= 0 if ties_to_first else decisions > 0
    np.testing.assert_array_equal(wins, is_won @ first + ~is_won @ second)
    np.testing.assert_array_equal(margins, decisions @ (first - second))


@given(seeds, st.sampled_from([0, 0.3, 50]), st.sampled_from([0, 1, 1e9]))
def test_sigmoids_minimise_platts_loss(seed, separation, scale):
    rng = np.random.default_rng(seed)
    starts = np.append(0, rng.choice([2, 9, 200], 3).cumsum())
    signs = rng.choice([-1.0, 1.0], starts[-1], p=[0.2, 0.8])
    decisions, sigmoids = rng.normal(signs * separation), np.empty((3, 2))
    fit_sigmoids(starts, decisions * scale, signs, sigmoids)

    def loss(line, values, is_first):
        n_first, n_second = is_first.sum(), (~is_first).sum()
        targets = np.where(is_first, (n_first + 1) / (n_first + 2), 1 / (n_second + 2))
        odds = line[0] * values + line[1]
        return targets @ np.logaddexp(0, odds) + (1 - targets) @ np.logaddexp(0, -odds)

    for line, (start, stop) in zip(sigmoids, itertools.pairwise(starts), strict=True):
        data = decisions[start:stop] * (scale > 0), signs[start:stop] > 0
        assert loss(line * [scale, 1], *data) < optimize.minimize(loss, [0, 0], data).fun + 1e-6


@given(seeds, st.integers(2, 30))
def test_coupling_recovers_the_probabilities_behind_the_pairs(seed, n_classes):
    shares = np.random.default_rng(seed).dirichlet(np.full(n_classes, 2), 3)
    first, second = np.triu_indices(n_classes, 1)
    odds = np.log(shares[:, first] / shares[:, second])
    found = couple(odds, -np.ones(len(first)), np.zeros(len(first)), n_classes)
    np.testing.assert_allclose(found, shares, atol=1e-9)
