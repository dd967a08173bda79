"""The sum of many trees in one call, against descents in plain Python."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from fastlearn._parallel.threads import Workers
from fastlearn.ensemble.gradient._joined import JoinedTrees
from fastlearn.tree import DecisionTreeRegressor


def value_of(tree, row):
    node, nodes = 0, tree._nodes
    while nodes["left_child"][node] >= 0:
        split, listed = nodes[node], tree.listed_categories(node)
        value, goes_left = row[split["feature"]], bool(split["missing_go_to_left"])
        if len(listed):
            goes_left ^= value in listed
        elif not np.isnan(value):
            goes_left = value <= split["threshold"]
        node = split["left_child" if goes_left else "right_child"]
    return tree.value[node, 0, 0]


@given(st.integers(0, 2**32), st.sampled_from([1, 9, 260]), st.sampled_from([1, 2]), st.booleans())
@settings(max_examples=settings.default.max_examples // 3)
def test_joined_trees_add_what_each_would(seed, n_rows, n_columns, has_categories):
    rng = np.random.default_rng(seed)
    X = np.where(rng.random((300, 3)) < 0.1, np.nan, rng.integers(6, size=(300, 3)))
    learner = DecisionTreeRegressor(categorical_features=[1] if has_categories else None)
    trees = [
        learner.set_params(max_leaf_nodes=rng.choice([2, 8, 40]))
        .fit(X, rng.normal(size=300) * (rng.random() < 0.8))
        .tree_
        for _ in range(3 * n_columns)
    ]
    scores = rng.normal(size=(n_columns, n_rows))
    expected = scores.copy()
    for at in range(n_columns, len(trees)):
        expected[at % n_columns] += [0.3 * value_of(trees[at], row) for row in X[:n_rows]]
    for rows in (X[:n_rows], sparse.csr_array(X[:n_rows])):
        found = scores.copy()
        JoinedTrees(trees, 0.3).add(rows, found, range(1, 3), Workers(1))
        np.testing.assert_array_equal(found, expected)
