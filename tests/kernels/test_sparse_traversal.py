"""Sparse rows reach the leaves that the same rows reach when dense."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fastlearn.tree import DecisionTreeRegressor


@given(st.integers(0, 2**32), st.sampled_from([1, 64, 65, 700]), st.sampled_from([0, 0.003, 0.5]))
def test_features_that_share_a_mark_are_told_apart(seed, n_features, density):
    rng = np.random.default_rng(seed)
    X, queries = (
        rng.normal(size=(60, n_features)) * (rng.random((60, n_features)) < share)
        for share in (0.2, density)
    )
    queries[0] = X[0]  # a long row among short ones
    model = DecisionTreeRegressor(random_state=0).fit(X, rng.normal(size=60))
    np.testing.assert_array_equal(model.apply(sparse.csr_array(queries)), model.apply(queries))
