"""The kernels draw from exactly the bootstrap's distributions. Every test is seeded."""

import itertools
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from fastlearn.stats import bootstrap
from fastlearn.stats._resampling import Resampling
from fastlearn_kernels.bootstrap.resamples import BLOCK_UNITS
from fastlearn_kernels.bootstrap.variates import binomial, gamma
from fastlearn_kernels.compiler import kernel
from fastlearn_kernels.random import draw
from tests.reference.bootstrap import unit_counts

KEY = np.uint64(7)
UNLIKELY = 1e-4


@kernel
def fill_binomials(key, n_trials, share, whole, out):
    for at in range(len(out)):
        out[at] = binomial(draw(key, at), n_trials, share, whole)


@kernel
def fill_gammas(key, shape, out):
    for at in range(len(out)):
        out[at] = gamma(draw(key, at), shape)


def assert_frequencies(observed, probabilities):
    """A chi-squared test, with the rare outcomes pooled."""
    expected = probabilities * observed.sum()
    rare = expected < 10
    pooled = [np.append(each[~rare], each[rare].sum()) for each in (observed, expected + 1e-300)]
    statistic = ((pooled[0] - pooled[1]) ** 2 / pooled[1].clip(min=1)).sum()
    assert stats.chi2.sf(statistic, (~rare).sum()) > UNLIKELY


@pytest.mark.parametrize(
    ("n_trials", "share", "whole"),
    [
        (5, 1, 3),
        (20, 1, 2),
        (1025, 1024, 1025),
        (1100, 1024, 1040),
        (2000, 1024, 2048),
        (10**9, 1024, 10**9),
    ],
)
def test_binomials(n_trials, share, whole):
    drawn = np.empty(2_000_000, np.int64)
    fill_binomials(KEY, n_trials, share, whole, drawn)
    observed = np.bincount(drawn, minlength=2000)
    assert_frequencies(observed, stats.binom.pmf(np.arange(2000), n_trials, share / whole))


@pytest.mark.parametrize("shape", [1, 2, 30, 10**9])
def test_gammas(shape):
    drawn = np.empty(200_000)
    fill_gammas(KEY, shape, drawn)
    assert stats.kstest(drawn, stats.gamma(shape).cdf).pvalue > UNLIKELY


def test_counts_are_multinomial_within_strata():
    sizes = [2 * BLOCK_UNITS + 5, 1, 30, BLOCK_UNITS]
    resampling = Resampling(sum(sizes), strata=np.repeat(np.arange(4), sizes))
    counts = unit_counts(KEY, resampling, 3000)
    assert (np.add.reduceat(counts, resampling.strata[:-1], axis=1) == sizes).all()
    first = counts[:, : sizes[0]]
    assert stats.chisquare(first.sum(axis=0)).pvalue > UNLIKELY
    for units in (
        slice(1),
        slice(0, None, 2),
        slice(BLOCK_UNITS),
        slice(1000, 1100),
        slice(-5, None),
    ):
        chosen = first[:, units]
        observed = np.bincount(chosen.sum(axis=1, dtype=np.int64), minlength=sizes[0])
        share = chosen.shape[1] / sizes[0]
        assert_frequencies(observed, stats.binom.pmf(np.arange(sizes[0]), sizes[0], share))


@pytest.mark.parametrize("n_rows", [2, 4, 5])
def test_quantiles_have_the_joint_law_of_all_resamples(n_rows):
    sample, levels = 10.0 ** np.arange(n_rows), [0.5, 0, 0.3, 1]
    every = np.quantile(list(itertools.product(sample, repeat=n_rows)), levels, axis=1)
    result = bootstrap(sample, "quantile", q=levels, n_resamples=50_000, method="basic", rng=0)
    exact, seen = (
        Counter(map(tuple, each.T.round(6))) for each in (every, result.bootstrap_distribution)
    )
    assert seen.keys() <= exact.keys()
    observed = np.array([seen[outcome] for outcome in exact])
    assert_frequencies(observed, np.array(list(exact.values())) / every.shape[1])


def test_the_median_of_a_large_sample_has_its_exact_law():
    n_rows = 100_001
    result = bootstrap(np.arange(n_rows), np.median, n_resamples=200_000, rng=0)
    at_most = stats.binom.sf(n_rows // 2, n_rows, np.arange(n_rows + 1) / n_rows)
    observed = np.bincount(result.bootstrap_distribution.astype(int), minlength=n_rows)
    assert_frequencies(observed, np.diff(at_most))


def test_a_function_sees_independent_draws_in_every_place():
    result = bootstrap(np.arange(3), lambda x: x @ [9, 3, 1], method="percentile", rng=0)
    assert_frequencies(np.bincount(result.bootstrap_distribution.astype(int)), np.full(27, 1 / 27))
