import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fastlearn._parallel.threads import Workers
from fastlearn.tree.cart._ranking import all_ranks, rank_features, select_columns
from fastlearn_kernels.tree.layout import PACKED, SPARSE
from tests.problems import problems


def decode(features):
    """Rebuild the matrix from its ranks, with infinity for missing values."""
    return features.values[features.columns["first_value"] + all_ranks(features).T]


@given(problems(), st.sampled_from([np.float32, np.float64]), st.sampled_from("CF"))
def test_ranks_index_the_sorted_distinct_values(problem, dtype, order):
    X = problem.X.astype(dtype, order=order)
    features = rank_features(X, Workers(1))
    expected = np.where(np.isnan(X), np.inf, X)
    np.testing.assert_array_equal(decode(features), expected)
    np.testing.assert_array_equal(
        features.values, np.concatenate([np.unique(c) for c in expected.T])
    )


@given(problems(gaps=False))
def test_a_sparse_matrix_is_ranked_without_loss(problem):
    features = rank_features(sparse.csc_array(problem.X), Workers(1))
    np.testing.assert_array_equal(decode(features), problem.X)


def test_negative_zero_is_zero():
    assert len(rank_features(np.array([[0.0], [-0.0]]), Workers(1)).values) == 1


@given(st.integers(0, 99), st.sampled_from([1, 300, 2**20]), st.sampled_from([1.0, -3.0, 0.0]))
def test_values_that_differ_only_in_their_last_bits(seed, spread, centre):
    steps = np.random.default_rng(seed).integers(-1000 * spread, 1000 * spread, (2000, 1))
    X = centre + steps * np.spacing(centre)
    features = rank_features(X, Workers(1))
    np.testing.assert_array_equal(features.values, np.unique(X))
    np.testing.assert_array_equal(decode(features), X)


@pytest.mark.parametrize("container", [np.asarray, sparse.csc_array])
def test_each_kind_of_column_has_its_own_storage_and_can_be_selected(container):
    rng = np.random.default_rng(0)
    one_hot = np.eye(20)[rng.integers(20, size=1000)] * rng.choice([-2.0, 3.0], 20)
    rare = rng.normal(size=(1000, 5)) * (rng.random((1000, 5)) < 0.05)
    X = np.hstack([one_hot, rare, rng.normal(size=(1000, 2))])
    features = rank_features(container(X), Workers(1))
    assert features.columns["place"].tolist() == [PACKED] * 20 + [SPARSE] * 5 + [0, 1]
    np.testing.assert_array_equal(decode(features), X)
    for kept in ([3, 17, 21, 26], [19], [25]):
        np.testing.assert_array_equal(decode(select_columns(features, np.array(kept))), X[:, kept])
