"""The trees against scikit-learn's."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
import sklearn.tree
from sklearn.base import clone
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import AdaBoostClassifier, BaggingRegressor
from sklearn.inspection import partial_dependence
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

LEARNERS = (DecisionTreeClassifier, DecisionTreeRegressor)


@parametrize_with_checks(
    [
        DecisionTreeClassifier(),
        DecisionTreeClassifier(criterion="entropy", splitter="random", max_features="sqrt"),
        DecisionTreeRegressor(),
        DecisionTreeRegressor(criterion="absolute_error"),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("learner", LEARNERS)
def test_parameters_and_defaults(learner):
    theirs = getattr(sklearn.tree, learner.__name__)().get_params()
    theirs.pop("categorical_features", None)
    assert learner().get_params() == theirs | {"n_jobs": None, "categorical_features": None}


def dataset(learner, n_classes=3):
    """Return data that float32 holds exactly, with weights that leave no two splits tied."""
    if learner is DecisionTreeClassifier:
        X, y = make_classification(
            3000, 7, n_informative=5, n_classes=n_classes, flip_y=0.3, random_state=0
        )
    else:
        X, y = make_friedman1(3000, 7, noise=1, random_state=0)
        y = np.abs(y)
    return X.astype(np.float32).astype(float), y, np.random.default_rng(0).uniform(0.5, 2, len(y))


def fit_both(learner, X, y, weights=None, **params):
    params = {"min_samples_leaf": 25, "random_state": 0} | params
    theirs = getattr(sklearn.tree, learner.__name__)(**params)
    return learner(**params).fit(X, y, weights), theirs.fit(X, y, weights)


def assert_equal_trees(ours, theirs, X):
    for name in ("children_left", "children_right", "feature", "n_node_samples", "n_classes"):
        np.testing.assert_array_equal(getattr(ours.tree_, name), getattr(theirs.tree_, name), name)
    for name in ("threshold", "impurity", "weighted_n_node_samples", "value"):
        expected = getattr(theirs.tree_, name)
        np.testing.assert_allclose(getattr(ours.tree_, name), expected, atol=1e-9, err_msg=name)
    for name in ("max_depth", "n_leaves", "node_count", "n_outputs", "n_features", "max_n_classes"):
        assert getattr(ours.tree_, name) == getattr(theirs.tree_, name)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)
    np.testing.assert_array_equal(ours.apply(X), theirs.apply(X))
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X))
    assert (ours.decision_path(X) != theirs.decision_path(X)).nnz == 0
    assert type(ours.decision_path(X)) is type(theirs.decision_path(X))


@pytest.mark.parametrize(
    ("learner", "criterion"),
    [(DecisionTreeClassifier, name) for name in ("gini", "entropy", "log_loss")]
    + [(DecisionTreeRegressor, name) for name in ("squared_error", "poisson", "absolute_error")],
)
@pytest.mark.parametrize(
    "params",
    [
        {"max_depth": 4},
        {"min_samples_leaf": 0.03, "min_samples_split": 0.1},
        {"min_weight_fraction_leaf": 0.05},
        {"max_leaf_nodes": 13},
        {"min_impurity_decrease": 0.006},
        {"ccp_alpha": 0.006},
    ],
    ids=str,
)
def test_same_tree(learner, criterion, params):
    X, y, weights = dataset(learner)
    assert_equal_trees(*fit_both(learner, X, y, weights, criterion=criterion, **params), X)


@pytest.mark.parametrize("learner", LEARNERS)
def test_missing_values(learner):
    X, y, weights = dataset(learner)
    rng = np.random.default_rng(1)
    X[:, :4][rng.random((len(X), 4)) < 0.1 + 0.3 * (y > np.median(y))[:, None]] = np.nan
    queries = np.where(rng.random(X.shape) < 0.3, np.nan, X)
    assert_equal_trees(*fit_both(learner, X, y, weights, max_depth=5), queries)


@pytest.mark.parametrize("learner", LEARNERS)
def test_several_outputs(learner):
    X, y, weights = dataset(learner)
    ours, theirs = fit_both(learner, X, np.column_stack([y, X[:, 0] > 0.5]), weights, max_depth=4)
    assert_equal_trees(ours, theirs, X)
    if learner is DecisionTreeClassifier:
        for mine, expected in zip(ours.predict_proba(X), theirs.predict_proba(X), strict=True):
            np.testing.assert_allclose(mine, expected)


@pytest.mark.parametrize("learner", LEARNERS)
def test_monotonic_constraints(learner):
    X, y, weights = dataset(learner, n_classes=2)
    params = {"monotonic_cst": [1, -1, 0, 1, 1, 0, -1], "max_depth": 5}
    assert_equal_trees(*fit_both(learner, X, y, weights, **params), X)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 3, 1: 0.5}, {0: 0, 1: 1, 2: 2}])
def test_class_weights(class_weight):
    X, y, weights = dataset(DecisionTreeClassifier)
    params = {"class_weight": class_weight, "max_depth": 4}
    assert_equal_trees(*fit_both(DecisionTreeClassifier, X, y, weights, **params), X)


@pytest.mark.parametrize("learner", LEARNERS)
def test_pruning_path(learner):
    X, y, weights = dataset(learner)
    ours, theirs = fit_both(learner, X, y, weights, max_depth=5)
    path, expected = (each.cost_complexity_pruning_path(X, y, weights) for each in (ours, theirs))
    np.testing.assert_allclose(path.ccp_alphas, expected.ccp_alphas, atol=1e-10)
    np.testing.assert_allclose(path.impurities, expected.impurities, atol=1e-10)
    sizes = [
        clone(ours).set_params(ccp_alpha=alpha).fit(X, y, weights).get_n_leaves()
        for alpha in path.ccp_alphas
    ]
    assert (np.diff(sizes) < 0).all()
    assert sizes[-1] == 1


@pytest.mark.parametrize("params", [{"splitter": "random"}, {"max_features": 2}], ids=str)
def test_randomised_trees_are_as_good_and_use_features_as_often(params):
    X, y, _ = dataset(DecisionTreeRegressor)
    pairs = [
        fit_both(DecisionTreeRegressor, X, y, random_state=seed, **params) for seed in range(80)
    ]
    scores = np.mean([[model.score(X, y) for model in pair] for pair in pairs], axis=0)
    used = np.mean([[model.feature_importances_ for model in pair] for pair in pairs], axis=0)
    assert scores[0] == pytest.approx(scores[1], abs=0.03)
    np.testing.assert_allclose(used[0], used[1], atol=0.04)


def test_max_features_draws_on_until_a_feature_varies():
    X = np.zeros((4, 50))
    X[:, 31] = range(4)
    assert DecisionTreeClassifier(max_features=1).fit(X, [0, 1, 0, 1]).get_n_leaves() == 4


@pytest.mark.parametrize("learner", LEARNERS)
def test_scikit_learns_exports(learner):
    ours, theirs = fit_both(learner, *dataset(learner), max_depth=3)
    assert sklearn.tree.export_text(ours) == sklearn.tree.export_text(theirs)
    assert sklearn.tree.export_graphviz(ours) == sklearn.tree.export_graphviz(theirs)
    boxes = [
        [box.get_text() for box in sklearn.tree.plot_tree(model, filled=True)]
        for model in (ours, theirs)
    ]
    plt.close("all")
    assert boxes[0] == boxes[1]


def test_partial_dependence_by_recursion():
    X, y, _ = dataset(DecisionTreeRegressor)
    ours, theirs = (
        partial_dependence(model, X, [0, 3], method="recursion", grid_resolution=7)["average"]
        for model in fit_both(DecisionTreeRegressor, X, y, max_depth=5)
    )
    np.testing.assert_allclose(ours, theirs)


@pytest.mark.parametrize(
    ("learner", "ensemble"),
    [(DecisionTreeClassifier, AdaBoostClassifier), (DecisionTreeRegressor, BaggingRegressor)],
)
def test_inside_scikit_learns_ensembles(learner, ensemble):
    X, y, _ = dataset(learner)
    ours, theirs = (
        ensemble(model, n_estimators=5, random_state=0).fit(X, y).predict(X)
        for model in fit_both(learner, X, y, max_depth=2)
    )
    np.testing.assert_allclose(ours, theirs)
