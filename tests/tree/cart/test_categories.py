import itertools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fastlearn import bias_variance
from fastlearn.ensemble import ExtraTreesClassifier, RandomForestRegressor
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from fastlearn.tree.cart import _classes, _growth
from tests.problems import assert_same_tree
from tests.reference import tree as twin
from tests.replicates.test_law import assert_law


@st.composite
def categorical_problems(draw, most=9):
    """Return X with two categorical columns and a numeric one, y, weights and a tree for them."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_rows, sizes = rng.choice([15, 120, 700]), rng.integers(2, most, size=2)
    codes = rng.integers(sizes, size=(n_rows, 2))
    X = np.column_stack([codes * 3.0, rng.normal(size=n_rows)])
    X[rng.random(X.shape) < rng.choice([0, 0.1])] = np.nan
    signal = rng.normal(size=most)[codes].sum(axis=1) + rng.normal(size=n_rows)
    criterion = str(rng.choice(["gini", "entropy", "squared_error", "poisson"]))
    if criterion in ("gini", "entropy"):
        learner, y = (
            DecisionTreeClassifier,
            np.digitize(signal, [0, -1, 1][: rng.choice([1, 1, 2])][::-1]),
        )
    else:
        learner, y = DecisionTreeRegressor, np.exp(signal / 2)
    tree = learner(criterion=criterion, categorical_features=[0, 1], random_state=0)
    tree.set_params(min_samples_leaf=int(rng.choice([1, 1, 4])))
    return X, y, rng.uniform(0.1, 2, n_rows), tree


@given(categorical_problems())
def test_the_root_has_the_best_of_all_subsets(problem):
    X, y, weights, model = problem
    tree = model.set_params(max_depth=1).fit(X, y, weights).tree_
    indicators = [X[:, 2]]
    for column in np.nan_to_num(X[:, :2].T, nan=-1):
        values = np.unique(column)
        subsets = itertools.chain(
            *(itertools.combinations(values, n) for n in range(len(values) // 2 + 1))
        )
        indicators += [np.isin(column, subset) for subset in subsets]
    columns = twin.columns_of(y, model.criterion)
    best = twin.least_loss(
        np.transpose(indicators), columns, weights, model.criterion, model.min_samples_leaf, 0
    )
    if tree.node_count > 1:
        assert (tree.impurity * tree.weighted_n_node_samples)[1:].sum() == pytest.approx(
            best, abs=1e-8
        )
    else:
        assert best == np.inf or np.ptp(y) == 0


VARIANTS = [
    {},
    {"splitter": "random"},
    {"max_leaf_nodes": 9},
    {"ccp_alpha": 0.01},
    {"max_features": 1},
]


@given(categorical_problems(most=40), st.sampled_from(VARIANTS))
def test_rows_reach_the_nodes_that_counted_them_on_any_threads(problem, params):
    X, y, weights, model = problem
    alone = pickle.loads(pickle.dumps(model.set_params(**params).fit(X, y, weights)))
    np.testing.assert_array_equal(
        np.ravel(alone.decision_path(X).sum(axis=0)), alone.tree_.n_node_samples
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_classes, "_THREADED_CELLS", 0)
        patch.setattr(_growth, "_SHARED_CELLS", 30)
        assert_same_tree(alone, model.set_params(n_jobs=2).fit(X[::-1], y[::-1], weights[::-1]))


@pytest.mark.filterwarnings("ignore:.*one class")
@given(categorical_problems(most=40), st.sampled_from(VARIANTS))
def test_the_law_of_replicates(problem, params):
    X, y, weights, model = problem
    options = {
        "sampler": "bootstrap",
        "n_replicates": 2,
        "keep_predictions": True,
        "random_state": 0,
    }
    result = bias_variance(model.set_params(**params), X, y, sample_weight=weights, **options)
    assert result.path == "shared"
    assert_law(result, X, y, weights)


FRAME = pd.DataFrame({"size": np.arange(60.0) % 7, "colour": pd.Categorical(list("abcdef") * 10)})
LABELS = np.array([0, 1, 2, 0, 2, 1] * 10)


@pytest.mark.parametrize(
    ("table", "spelling"),
    [
        (FRAME, "from_dtype"),
        (FRAME, ["colour"]),
        (FRAME.astype({"colour": str}), [1]),
        (FRAME.to_numpy(), [False, True]),
        (FRAME.to_numpy().tolist(), [1]),
        (
            pl.DataFrame(FRAME.to_dict("list"), {"size": pl.Float64, "colour": pl.Categorical}),
            "from_dtype",
        ),
    ],
)
@pytest.mark.parametrize(
    "learner", [DecisionTreeClassifier, ExtraTreesClassifier, RandomForestRegressor]
)
def test_every_spelling(learner, table, spelling):
    model = learner(categorical_features=spelling, random_state=0).fit(table, LABELS)
    assert model.is_categorical_.tolist() == [False, True]
    assert model.categories_[1].tolist() == list("abcdef")
    np.testing.assert_allclose(model.predict(table), LABELS, atol=0.1)


@pytest.mark.parametrize("side", [0, 1])
def test_an_unseen_category_counts_as_missing(side):
    X = pd.DataFrame({"colour": ["a", "a", "a", "b", None]})
    model = DecisionTreeClassifier(categorical_features=[0]).fit(X, [0, 0, 0, 1, side])
    assert model.predict(pd.DataFrame({"colour": ["new", None, "b"]})).tolist() == [side, side, 1]


def test_thousands_of_categories():
    rng = np.random.default_rng(0)
    codes, by_code = rng.integers(20_000, size=60_000), rng.integers(3, size=20_000)
    X = pd.DataFrame({"zip": codes.astype(str)})
    model = DecisionTreeClassifier(categorical_features=["zip"]).fit(X, by_code[codes])
    assert (model.get_n_leaves(), model.score(X, by_code[codes])) == (3, 1)


@pytest.mark.parametrize(
    ("params", "table", "error", "message"),
    [
        ({"categorical_features": [0]}, FRAME, ValueError, "'colour' holds text"),
        (
            {"categorical_features": "from_dtype"},
            FRAME.astype({"colour": object}),
            ValueError,
            "'colour' holds text",
        ),
        ({"categorical_features": ["shape"]}, FRAME, ValueError, "'shape'"),
        ({"criterion": "absolute_error"}, FRAME, ValueError, "absolute_error"),
        ({"monotonic_cst": [0, 1]}, FRAME, ValueError, "monotonic"),
        ({}, sparse.eye_array(60, 2), NotImplementedError, "sparse"),
    ],
)
def test_refusals(params, table, error, message):
    with pytest.raises(error, match=message):
        DecisionTreeRegressor(**({"categorical_features": [1]} | params)).fit(table, LABELS)


def test_a_forest_refuses_trees_grown_on_other_categories():
    forest, other = (
        RandomForestRegressor(2, categorical_features=[1]).fit(FRAME[rows], LABELS[rows])
        for rows in (LABELS >= 0, LABELS > 0)
    )
    forest.estimators_ += other.estimators_
    with pytest.raises(ValueError, match="other categories"):
        forest.predict(FRAME)


@pytest.mark.parametrize("n_categories", [5, 300])
def test_scikit_learns_views_describe_the_real_split(n_categories):
    rng = np.random.default_rng(0)
    codes = np.arange(3000) % n_categories
    X = np.column_stack([rng.normal(size=3000), 10.0 * codes])
    y = rng.normal(size=n_categories)[codes]
    for sign in (1, -1):  # so that either side is the listed one
        fitted = DecisionTreeRegressor(max_depth=1, categorical_features=[1]).fit(X, sign * y)
        model = pickle.loads(pickle.dumps(fitted))
        assert model.tree_._n_categories.tolist() == [-1, n_categories]
        np.testing.assert_array_equal(model._categorical_encoder.transform(X[:, 1:])[:, 0], codes)
        np.testing.assert_array_equal(model._preprocessor.transform(X)[:, 1], codes)
        goes_left = model.tree_._left_cat_bitset[0, codes // 32] >> codes % 32 & 1
        np.testing.assert_array_equal(goes_left, model.apply(X) == 1)


def test_a_forests_tree_takes_labels():
    X, y = np.array([[2.0], [7.0], [1.0]] * 20), np.array([0.0, 1.0, 5.0] * 20)
    forest = RandomForestRegressor(2, categorical_features=[0], random_state=0).fit(X, y)
    tree = pickle.loads(pickle.dumps(forest))[0]
    assert tree._preprocessor is None
    np.testing.assert_array_equal(tree.predict(X, check_input=False), y)
    np.testing.assert_array_equal(tree.predict(X), y)
    # Fitted alone, it learns the categories itself.
    np.testing.assert_array_equal(tree.fit(X + 7, y).predict(X + 7, check_input=False), y)
