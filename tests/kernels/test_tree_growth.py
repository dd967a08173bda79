"""The builder against its twin, and the invariances that the law of replicates rests on."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fastlearn.replicates import Pool, Replicate
from fastlearn.tree.cart import _classes, _growth, _ranking, _training
from fastlearn.tree.cart._pool import prepare_trees
from tests.problems import CLASS_CRITERIA, assert_same_tree, problems, tree_parameters
from tests.reference import tree as twin


@given(
    problems(weights=("none", "whole", "real")),
    st.sampled_from([1, 1, 4]),
    st.sampled_from([0, 0.031]),
)
def test_every_node_has_the_best_split(problem, min_rows, min_fraction):
    model = problem.tree(
        min_samples_leaf=min_rows,
        min_weight_fraction_leaf=min_fraction,
        max_depth=7,
        random_state=0,
    )
    tree = model.fit(problem.X, problem.y, problem.weights).tree_
    weights = np.ones(len(problem.y)) if problem.weights is None else problem.weights
    columns = twin.columns_of(problem.y, problem.criterion)[weights > 0]
    X, weights = problem.X[weights > 0], weights[weights > 0]
    min_weight, depths = min_fraction * weights.sum(), tree.compute_node_depths() - 1
    costs = tree.impurity * tree.weighted_n_node_samples * tree.n_outputs

    for node, rows in twin.rows_by_node(tree, X).items():
        value, loss = twin.value_and_loss(columns[rows], weights[rows], problem.criterion)
        stored = [row[:size] for row, size in zip(tree.value[node], tree.n_classes, strict=True)]
        np.testing.assert_allclose(np.concatenate(stored), value, rtol=1e-11, atol=1e-11)
        assert costs[node] == pytest.approx(loss, rel=1e-9, abs=1e-9)
        assert tree.n_node_samples[node] == len(rows)
        assert tree.weighted_n_node_samples[node] == pytest.approx(weights[rows].sum(), rel=1e-11)
        if depths[node] == 7 or np.ptp(columns[rows], axis=0).max() == 0:
            assert tree.children_left[node] == -1
            continue
        best = twin.least_loss(
            X[rows], columns[rows], weights[rows], problem.criterion, min_rows, min_weight
        )
        children = [tree.children_left[node], tree.children_right[node]]
        found = np.inf if children[0] == -1 else costs[children].sum()
        assert found == pytest.approx(best, rel=1e-9, abs=1e-8)


@given(st.data(), problems())
def test_row_order_does_not_matter(data, problem):
    params = data.draw(tree_parameters(problem)) | {"random_state": 1}
    order = np.random.default_rng(0).permutation(len(problem.y))
    weights = None if problem.weights is None else problem.weights[order]
    assert_same_tree(
        problem.tree(**params).fit(problem.X, problem.y, problem.weights),
        problem.tree(**params).fit(problem.X[order], problem.y[order], weights),
    )


@given(st.data(), problems(), st.sampled_from([1, 2, 5]))
def test_threads_and_short_calls_do_not_matter(data, problem, n_jobs):
    params = data.draw(tree_parameters(problem)) | {"random_state": 1}
    whole = problem.tree(**params, n_jobs=1).fit(problem.X, problem.y, problem.weights)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_classes, "_THREADED_CELLS", 0)
        patch.setattr(_growth, "_SHARED_CELLS", 200)
        patch.setattr(_growth, "_CELLS_PER_CALL", 2000)
        shared = problem.tree(**params, n_jobs=n_jobs).fit(problem.X, problem.y, problem.weights)
    assert_same_tree(whole, shared)


@given(st.data(), problems())
def test_packed_columns_and_listed_cuts_give_the_tree_of_plain_histograms(data, problem):
    params = data.draw(tree_parameters(problem)) | {"random_state": 1}
    limits_of = _training.Training._limits

    def without_listed_cuts(*arguments):
        limits = limits_of(*arguments)
        limits["sums_sides"] = False
        return limits

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_ranking, "_LEAST_ROWS", 0)
        patch.setattr(_ranking, "_LEAST_COLUMNS", 1)
        packed = problem.tree(**params).fit(problem.X, problem.y, problem.weights)
        patch.setattr(_ranking, "_LEAST_ROWS", np.inf)
        patch.setattr(_training.Training, "_limits", without_listed_cuts)
        plain = problem.tree(**params).fit(problem.X, problem.y, problem.weights)
    assert_same_tree(packed, plain)


@given(st.data(), problems(gaps=False), st.sampled_from([sparse.csr_array, sparse.coo_matrix]))
def test_sparse_input_gives_the_dense_tree(data, problem, container):
    params = data.draw(tree_parameters(problem)) | {"random_state": 1}
    dense = problem.tree(**params).fit(problem.X, problem.y, problem.weights)
    from_sparse = problem.tree(**params).fit(container(problem.X), problem.y, problem.weights)
    assert_same_tree(dense, from_sparse)
    np.testing.assert_array_equal(dense.apply(container(problem.X)), dense.apply(problem.X))


@given(
    problems(), st.sampled_from(["best", "random"]), st.sampled_from([None, 2]), st.integers(1, 5)
)
def test_a_deep_tree_cut_short_is_the_shallow_tree(problem, splitter, max_features, depth):
    params = {"splitter": splitter, "max_features": max_features, "random_state": 3}
    deep = problem.tree(**params).fit(problem.X, problem.y, problem.weights).tree_
    shallow = (
        problem.tree(**params, max_depth=depth).fit(problem.X, problem.y, problem.weights).tree_
    )
    top = deep.compute_node_depths() <= depth + 1
    np.testing.assert_array_equal(deep.value[top], shallow.value)
    splits = shallow.children_left >= 0
    np.testing.assert_array_equal(deep.threshold[top][splits], shallow.threshold[splits])


@given(st.data(), problems())
def test_traversal_follows_the_thresholds(data, problem):
    model = problem.tree(**data.draw(tree_parameters(problem)), random_state=0)
    tree = model.fit(problem.X, problem.y, problem.weights).tree_
    present = problem.X if problem.weights is None else problem.X[problem.weights > 0]
    paths, leaves = model.decision_path(present).toarray(), model.apply(present)
    for node, rows in twin.rows_by_node(tree, present).items():
        assert len(rows) == tree.n_node_samples[node] > 0
        np.testing.assert_array_equal(np.flatnonzero(paths[:, node]), rows)
        assert (leaves[rows] == node).all() == (tree.children_left[node] == -1)


@given(problems(), st.sampled_from(["best", "random"]), st.sampled_from([None, 12]))
def test_monotonic_constraints_hold(problem, splitter, max_leaf_nodes):
    y = problem.y.reshape(len(problem.y), -1)[:, 0]
    y = y % 2 if problem.criterion in CLASS_CRITERIA else y
    directions = np.resize([1, -1, 0], problem.X.shape[1])
    model = problem.tree(
        monotonic_cst=directions, splitter=splitter, max_leaf_nodes=max_leaf_nodes, random_state=0
    ).fit(problem.X, y, problem.weights)

    def response(X):
        return model.predict_proba(X)[:, -1] if hasattr(model, "classes_") else model.predict(X)

    for feature, direction in enumerate(directions):
        raised = problem.X + 1.1 * (np.arange(len(directions)) == feature)
        assert (direction * (response(raised) - response(problem.X)) >= 0).all()


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_a_very_large_node_has_the_best_split(criterion):
    """It has more buckets than any node of the properties. In noise, many cuts are nearly the best."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(120_000, 5)), rng.integers(2, size=120_000)
    learner = (
        _classes.DecisionTreeClassifier if criterion == "gini" else _classes.DecisionTreeRegressor
    )
    tree = learner(max_depth=1).fit(X, y).tree_
    n_left, on_left = np.arange(1, len(y))[:, None], y[X.argsort(axis=0)].cumsum(axis=0)[:-1]
    gains = on_left**2 / n_left + (y.sum() - on_left) ** 2 / (len(y) - n_left)
    row, feature = np.unravel_index(gains.argmax(), gains.shape)
    assert (tree.feature[0], tree.n_node_samples[1]) == (feature, row + 1)


@given(problems(), st.sampled_from(["best", "random"]), st.sampled_from([None, 2]))
def test_what_a_stump_leaves_in_memory_cannot_change_the_next(problem, splitter, max_features):
    stump = problem.tree(max_depth=1, splitter=splitter, max_features=max_features)
    pool, rng = Pool(problem.X, problem.y, None, {}, None), np.random.default_rng(0)
    (reused,) = prepare_trees([stump], pool)
    for seed in range(6):
        # Each set of rows serves twice, and all sets are as large.
        counts = np.ones(len(problem.y), np.uint32)
        counts[seed // 2 % len(counts)] = 0 if problem.criterion != "poisson" else 2
        replicate = [Replicate(counts, seed, rng.uniform(0.1, 1, len(counts)))]
        (fresh,) = prepare_trees([stump], pool)
        assert_same_tree(*(each.estimator(each.fit(replicate)[0]) for each in (reused, fresh)))
