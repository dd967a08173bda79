"""The naive Bayes kernels against their twins."""

import numpy as np
from hypothesis import given

from fastlearn._parallel.threads import Workers
from fastlearn.naive_bayes._densities import estimate_density
from fastlearn.naive_bayes._moments import measure
from fastlearn.preprocessing._cuts import Bins, SortedColumn
from fastlearn_kernels.naive_bayes.densities import add_log_density
from tests.naive_bayes import data
from tests.reference import naive_bayes as reference


@given(data.generators)
def test_moments(rng):
    y = data.labels(rng, rng.choice([1, 7, 1500])).astype(np.uint32)
    X = data.numbers(rng, y)
    if len(y) > 1000:  # several tiles, and several vectors of columns
        X = np.tile(X, rng.choice([1, 1 + 26 // X.shape[1]]))
    # With few gaps, only some tiles have any.
    X[rng.random(X.shape) < rng.choice([0, 2e-4, 0.3])] = np.nan
    X[:3] *= rng.choice([1, 1e9])  # the first rows are the origins of the sums
    weights = np.exp(rng.normal(0, rng.choice([0, 30]), (2, len(y))))
    weights *= rng.random(weights.shape) < 0.7
    for own, found in zip(weights, measure(X, y, 5, list(weights), Workers(1)), strict=True):
        expected = np.zeros((3, 5, X.shape[1]))
        for label, column in np.ndindex(5, X.shape[1]):
            rows = (y == label) & (own > 0) & ~np.isnan(X[:, column])
            if rows.any():
                moments = reference.mean_and_variance(X[rows, column], own[rows])
                expected[:, label, column] = own[rows].sum(), *moments
        np.testing.assert_allclose(found.weights, expected[0], rtol=1e-13)
        np.testing.assert_allclose(found.variances, expected[2], rtol=1e-12)
        allowed = 1e-13 * np.sqrt(expected[2]) + np.spacing(abs(expected[1]))
        assert (abs(found.means - expected[1]) <= allowed).all()


@given(data.generators)
def test_kernel_densities_are_exact_to_rounding_even_in_the_tails(rng):
    n_points, offset = rng.choice([1, 9, 500]), rng.choice([0, 1e8])
    points = offset + rng.standard_t(rng.choice([1, 30]), n_points).round(rng.choice([0, 9]))
    weights = np.exp(rng.normal(0, rng.choice([0, 20]), n_points))
    bandwidth = rng.choice([1e-6, 0.01, 0.2, 5])
    near = rng.choice(points, 60) + bandwidth * rng.uniform(-14, 14, 60)
    queries = np.concatenate([near, points[:5], offset + rng.normal(0, 30, 9)])
    scores = np.ones(len(queries))
    density = estimate_density(SortedColumn(points).sample(weights), bandwidth)
    add_log_density(density, queries, scores)
    expected = reference.log_density(points, weights, bandwidth, queries)
    np.testing.assert_allclose(scores - 1, expected, rtol=1e-13, atol=1e-11)


@given(data.generators)
def test_bins(rng):
    X = rng.integers(-2, 22, (30, 3)).astype(float)
    X[0] = np.nan
    cuts = [np.unique(rng.integers(20, size=rng.integers(12))) * 1.0 for _ in range(2)]
    expected = X.copy()
    expected[1:, 0], expected[1:, 2] = map(np.searchsorted, cuts, X[1:, ::2].T)
    np.testing.assert_array_equal(Bins.of([cuts[0], None, cuts[1]]).assign(X), expected)
