import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fastlearn._parallel.threads import Workers
from fastlearn.tree.cart._ranking import rank_features
from fastlearn_kernels.tree.layout import SPARSE
from tests.problems import problems


def decode(features, n_rows):
    """Rebuild the matrix from its ranks, with infinity for missing values."""
    columns = features.columns
    ranks = np.tile(columns["common_rank"], (n_rows, 1))
    ranks[:, columns["place"] != SPARSE] = features.wide if len(features.wide) else features.narrow
    rows = np.repeat(
        np.arange(n_rows), np.diff(features.row_starts) if len(features.row_starts) else 0
    )
    ranks[rows, features.entry_features] = features.entry_ranks
    return features.values[columns["first_value"] + ranks]


@given(problems(), st.sampled_from([np.float32, np.float64]), st.sampled_from("CF"))
def test_ranks_index_the_sorted_distinct_values(problem, dtype, order):
    X = problem.X.astype(dtype, order=order)
    features = rank_features(X, Workers(1))
    expected = np.where(np.isnan(X), np.inf, X)
    np.testing.assert_array_equal(decode(features, len(X)), expected)
    np.testing.assert_array_equal(
        features.values, np.concatenate([np.unique(c) for c in expected.T])
    )


@given(problems(gaps=False))
def test_a_sparse_matrix_is_ranked_without_loss(problem):
    features = rank_features(sparse.csc_array(problem.X), Workers(1))
    np.testing.assert_array_equal(decode(features, len(problem.X)), problem.X)


def test_negative_zero_is_zero():
    assert len(rank_features(np.array([[0.0], [-0.0]]), Workers(1)).values) == 1


@given(st.integers(0, 99), st.sampled_from([1, 300, 2**20]), st.sampled_from([1.0, -3.0, 0.0]))
def test_values_that_differ_only_in_their_last_bits(seed, spread, centre):
    steps = np.random.default_rng(seed).integers(-1000 * spread, 1000 * spread, (2000, 1))
    X = centre + steps * np.spacing(centre)
    features = rank_features(X, Workers(1))
    np.testing.assert_array_equal(features.values, np.unique(X))
    np.testing.assert_array_equal(decode(features, len(X)), X)
