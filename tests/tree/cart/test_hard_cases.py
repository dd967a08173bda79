"""Inputs on which scikit-learn is not the oracle, and bad input."""

import pickle

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris

from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tests.problems import VALUE_CRITERIA, assert_same_tree, problems

X_IRIS, Y_IRIS = load_iris(return_X_y=True)


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize(
    "pair",
    [(0, 1e-7), (1.7e9, 1.7e9 + 30), (1, np.nextafter(1, 2)), (0, 5e-324), (-1.7e308, 1.7e308)],
)
def test_distinct_values_can_be_split(pair, splitter):
    X = np.array(pair)[:, None]
    assert DecisionTreeClassifier(splitter=splitter).fit(X, [0, 1]).predict(X).tolist() == [0, 1]


@pytest.mark.parametrize("criterion", VALUE_CRITERIA)
@pytest.mark.parametrize(
    ("low", "high", "n_leaves"),
    [(1e-9, 2e-9, 2), (1e8, 1e8 + 1, 2), (1e-300, 3e-300, 2), (1, 1e300, 2), (100.1, 100.1, 1)],
)
def test_the_scale_of_a_step_does_not_matter(criterion, low, high, n_leaves):
    X = np.random.default_rng(0).random((500, 3))
    y = np.where(X[:, 1] > 0.4, high, low)
    model = DecisionTreeRegressor(criterion=criterion).fit(X, y)
    assert model.get_n_leaves() == n_leaves
    np.testing.assert_array_equal(model.predict(X), y)


def test_an_outlier_does_not_blur_the_other_targets():
    X, y = np.arange(300.0)[:, None], np.append(np.sin(np.arange(299)) * 1e-6, 1e15)
    np.testing.assert_array_equal(DecisionTreeRegressor().fit(X, y).predict(X), y)


def test_tiny_weights_still_count_among_themselves():
    X, y = [[0], [1], [1], [1]], [2, 0, 0, 1]
    model = DecisionTreeClassifier().fit(X, y, [1, 1e-200, 1e-200, 6e-200])
    np.testing.assert_allclose(model.predict_proba([[1]]), [[0.25, 0.75, 0]])


def test_a_query_on_the_threshold_goes_left():
    model = DecisionTreeClassifier().fit([[0], [1]], ["left", "right"])
    assert model.predict([[0.5], [np.nextafter(0.5, 1)]]).tolist() == ["left", "right"]


@given(problems(weights=("none",)))
def test_uniform_weights_give_the_unweighted_tree(problem):
    plain, light = (
        problem.tree(random_state=0, min_weight_fraction_leaf=0.01)
        .fit(problem.X, problem.y, w)
        .tree_
        for w in (None, np.full(len(problem.y), 0.01))
    )
    for name in ("feature", "threshold", "value", "impurity"):
        np.testing.assert_array_equal(getattr(plain, name), getattr(light, name))


def test_a_very_deep_tree():
    X, y = np.arange(1500.0)[:, None], np.arange(1500) % 2
    model = pickle.loads(pickle.dumps(DecisionTreeClassifier(ccp_alpha=1e-9).fit(X, y)))
    assert model.get_depth() == 1499
    np.testing.assert_array_equal(model.predict(X), y)
    assert model.decision_path(X).sum(axis=1).max() == 1500
    assert repr(model) == "DecisionTreeClassifier(ccp_alpha=1e-09)"


def test_the_seed_chooses_evenly_among_equal_splits():
    X, y = np.tile(np.arange(4.0), (3, 1)).T, [0, 1, 1, 0]
    trees = [DecisionTreeClassifier(random_state=seed).fit(X, y).tree_ for seed in range(600)]
    chosen = pd.Series([(tree.feature[0], tree.threshold[0]) for tree in trees]).value_counts()
    assert len(chosen) == 6
    assert chosen.min() > 70


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        lambda X: X.astype(">f8"),
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: np.broadcast_to(X, X.shape),
        lambda X: X.astype(np.int16),
        lambda X: X.astype(np.float32),
        lambda X: X.astype(object),
        np.ndarray.tolist,
        pd.DataFrame,
        pl.DataFrame,
    ],
)
def test_the_form_of_x_does_not_matter(convert):
    X = np.rint(X_IRIS * 10)
    model = DecisionTreeClassifier(random_state=0).fit(convert(X), Y_IRIS)
    assert_same_tree(model, DecisionTreeClassifier(random_state=0).fit(X, Y_IRIS))
    np.testing.assert_array_equal(model.predict(convert(X)), Y_IRIS)


def test_unsorted_and_repeated_sparse_entries_are_summed_and_left_alone():
    X = sparse.csr_array(([1.0, 2, 3, 4], [1, 0, 1, 1], [0, 3, 4, 4]), shape=(3, 2))
    model = DecisionTreeRegressor(random_state=0).fit(X, [5, 6, 7])
    assert (
        model.predict(X).tolist() == model.predict([[2, 4], [0, 4], [0, 0]]).tolist() == [5, 6, 7]
    )
    assert X.indices.tolist() == [1, 0, 1, 1]


@pytest.mark.parametrize(
    ("X", "y", "weights", "message"),
    [
        ([[np.inf], [0]], [0, 1], None, "infinity"),
        (np.array([[-np.inf], [np.nan]]), [0, 1], None, "infinity"),
        (np.empty((0, 2)), [], None, "0 sample"),
        (np.empty((2, 0)), [0, 1], None, "0 feature"),
        ([0, 1], [0, 1], None, "2D array"),
        ([["a"], ["b"]], [0, 1], None, "could not convert"),
        ([[0], [1]], [0, 1, 1], None, "does not match"),
        ([[0], [1]], [0, np.nan], None, "NaN"),
        ([[0], [1]], None, None, "requires y"),
        ([[0], [1]], [0, 1], [1, -1], "Negative"),
        ([[0], [1]], [0, 1], [0, 0], "non-zero"),
        ([[0], [1]], [0, 1], [1, np.nan], "NaN"),
        ([[0], [1]], [0, 1], [1e308, 1e308], "finite"),
        (sparse.csr_array([[np.nan], [0]]), [0, 1], None, "NaN"),
        (sparse.csr_array(([1.0], [7], [0, 1, 1]), shape=(2, 2)), [0, 1], None, "indices"),
        (np.broadcast_to(0.0, (2**31, 1)), [0], None, "at most"),
    ],
)
@pytest.mark.parametrize("learner", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_bad_data(learner, X, y, weights, message):
    with pytest.raises(ValueError, match=message):
        learner().fit(X, y, weights, check_input=False)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (DecisionTreeClassifier(), [0.5, 1.5], "continuous"),
        (DecisionTreeClassifier(), np.array(["a", None]), "missing"),
        (DecisionTreeClassifier(max_depth=0), [0, 1], "max_depth"),
        (DecisionTreeClassifier(n_jobs=0), [0, 1], "n_jobs"),
        (DecisionTreeClassifier(class_weight={0: -1, 1: 1}), [0, 1], "class_weight"),
        (DecisionTreeClassifier(class_weight={0: 0, 1: 0}), [0, 1], "non-zero"),
        (DecisionTreeRegressor(), ["a", "b"], "needs numbers"),
        (DecisionTreeRegressor(), [-1.7e308, 1.7e308], "too far apart"),
        (DecisionTreeRegressor(criterion="poisson"), [-1, 1], "negative"),
        (DecisionTreeRegressor(criterion="poisson"), [0, 0], "not positive"),
        (DecisionTreeRegressor(monotonic_cst=[1, 1]), [0, 1], "1 features"),
        (DecisionTreeRegressor(monotonic_cst=[2]), [0, 1], "-1, 0 or 1"),
    ],
)
def test_bad_targets_and_parameters(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit([[0], [1]], y)


def test_unchecked_queries_still_need_the_right_shape():
    model = DecisionTreeClassifier().fit(X_IRIS, Y_IRIS)
    with pytest.raises(ValueError, match=r"shape \(rows, 4\)"):
        model.predict(X_IRIS[:, :1], check_input=False)


@pytest.mark.parametrize(
    ("field", "value"),
    [("children_left", -1), ("children_left", 0), ("children_right", 10**9), ("feature", 4)],
)
def test_an_edited_or_damaged_node_is_a_leaf(field, value):
    model = DecisionTreeClassifier(random_state=0).fit(X_IRIS, Y_IRIS)
    getattr(model.tree_, field)[2] = value
    assert set(pickle.loads(pickle.dumps(model)).apply(X_IRIS)) == {1, 2}


def test_a_memory_mapped_model_predicts(tmp_path):
    joblib.dump(DecisionTreeClassifier().fit(X_IRIS, Y_IRIS), tmp_path / "model")
    assert joblib.load(tmp_path / "model", mmap_mode="r").score(X_IRIS, Y_IRIS) == 1


def test_pruning_a_tree_that_threads_have_grown():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30_000, 8)), rng.normal(size=30_000)
    model = DecisionTreeRegressor(max_depth=7, random_state=0)
    for alpha in model.cost_complexity_pruning_path(X, y).ccp_alphas[::4]:
        assert_same_tree(
            *(clone(model).set_params(ccp_alpha=alpha, n_jobs=n).fit(X, y) for n in (1, 4))
        )


def test_bytes_labels():
    assert DecisionTreeClassifier().fit([[0], [1]], np.array([b"a", b"b"])).predict([[1]]) == b"b"


def test_splits_that_gain_nothing_have_no_importance():
    X, y = np.repeat(np.arange(30.0), 2)[:, None], np.tile([0.1, 0.7], 30)
    model = DecisionTreeRegressor().fit(X, y, np.repeat(np.linspace(0.1, 1, 30), 2))
    assert model.get_n_leaves() == 30
    assert model.feature_importances_.tolist() == [0]


@pytest.mark.parametrize(("fraction", "least"), [(0.3, 9), (0.1 * 3, 10)])
@pytest.mark.parametrize("weights", [None, np.full(30, 0.1), np.tile([1, 2, 3], 10)])
def test_the_least_weight_is_exact_where_weights_add_up_exactly(fraction, least, weights):
    X = np.arange(30.0)[:, None]
    stump = DecisionTreeClassifier(max_depth=1, min_weight_fraction_leaf=fraction)
    assert stump.fit(X, X[:, 0] < 9, weights).tree_.n_node_samples[1] == least
