import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_diabetes, load_digits, load_wine
from sklearn.inspection import partial_dependence
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from bench.workloads import data_file
from fastlearn import ensemble
from fastlearn._compat.borrowed_names import own_names
from fastlearn.ensemble import AdaBoostClassifier, RandomForestClassifier, RandomForestRegressor
from fastlearn.tree import DecisionTreeClassifier
from tests.problems import CLASS_CRITERIA, assert_same_tree, problems
from tests.reference import tree as twin

FORESTS = [name for name in own_names(ensemble) if name.startswith(("Random", "Extra"))]
WINE, DIABETES = load_wine(return_X_y=True), load_diabetes(return_X_y=True)


def failures_by_chance(estimator):
    """Weights steer the draws, so they equal repeated rows only in distribution."""
    is_drawn = (
        getattr(estimator, "bootstrap", False) or type(estimator).__name__ == "AdaBoostRegressor"
    )
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return dict.fromkeys(names, "weights steer random draws") if is_drawn else {}


@parametrize_with_checks(
    [getattr(ensemble, name)(n_estimators=5) for name in own_names(ensemble)],
    expected_failed_checks=failures_by_chance,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", own_names(ensemble))
def test_parameters_and_scores_match_scikit_learn(name):
    ours, theirs = (
        getattr(module, name)(random_state=0) for module in (ensemble, sklearn.ensemble)
    )
    assert theirs.get_params().items() <= ours.get_params().items()
    data = WINE if name.endswith("Classifier") else DIABETES
    scores = [
        cross_val_score(each.set_params(n_estimators=40), *data, cv=3) for each in (ours, theirs)
    ]
    assert scores[0].mean() == pytest.approx(scores[1].mean(), abs=0.04)


@given(problems(weights=("none", "real")), st.sampled_from([1, 3]))
@settings(max_examples=settings.default.max_examples // 2)
def test_a_row_drawn_twice_is_one_row_of_weight_two(problem, min_rows):
    is_classifier = problem.criterion in CLASS_CRITERIA
    forest = (RandomForestClassifier if is_classifier else RandomForestRegressor)(
        1, criterion=problem.criterion, max_features=None, max_depth=1, min_samples_leaf=min_rows
    )
    y = problem.y + (problem.criterion == "poisson")
    forest.set_params(random_state=0).fit(problem.X, y, problem.weights)
    draws = np.bincount(forest.estimators_samples_[0], minlength=len(y))
    drawn, tree = draws > 0, forest[0].tree_
    assert (tree.n_node_samples[0], tree.weighted_n_node_samples[0]) == (drawn.sum(), len(y))
    if tree.node_count > 1:
        columns = twin.columns_of(y, problem.criterion)[drawn]
        best = twin.least_loss(
            problem.X[drawn], columns, draws[drawn], problem.criterion, min_rows, 0
        )
        found = (tree.impurity * tree.weighted_n_node_samples)[1:].sum() * tree.n_outputs
        assert found == pytest.approx(best, rel=1e-9, abs=1e-8)


@pytest.mark.parametrize("name", FORESTS)
def test_threads_and_warm_starts_change_no_bit(name):
    X, y = load_digits(return_X_y=True)
    make = getattr(ensemble, name)
    one, two = (make(12, random_state=0, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2))
    warm = make(5, random_state=0, warm_start=True).fit(X, y).set_params(n_estimators=12).fit(X, y)
    queries = np.tile(X, (3, 1)) + 0.5
    method = "predict_proba" if name.endswith("Classifier") else "predict"
    expected = sum(getattr(tree, method)(queries) for tree in one) / 12
    for forest in (one, two, two, warm, pickle.loads(pickle.dumps(two))):
        assert_same_tree(forest[-1], one[-1])
        np.testing.assert_array_equal(getattr(forest, method)(queries), expected)
    np.testing.assert_array_equal(getattr(two, method)(sparse.csr_array(queries)), expected)


@pytest.mark.parametrize(
    "learner",
    [
        RandomForestClassifier,
        RandomForestRegressor,
        ensemble.BaggingClassifier,
        ensemble.BaggingRegressor,
    ],
)
def test_rows_that_are_never_out_of_bag_are_left_out(learner):
    X, y = WINE
    with pytest.warns(UserWarning, match="were in every bag"):
        model = learner(n_estimators=3, oob_score=True, random_state=0).fit(X, y)
    is_classifier = hasattr(model, "classes_")
    answers = np.array(
        [each.predict_proba(X) if is_classifier else each.predict(X) for each in model]
    )
    for answer, rows in zip(answers, model.estimators_samples_, strict=True):
        answer[rows] = np.nan
    with pytest.warns(RuntimeWarning):
        expected = np.nanmean(answers, axis=0)
    found = model.oob_decision_function_ if is_classifier else model.oob_prediction_
    np.testing.assert_allclose(found, expected)
    scored = ~np.isnan(expected.reshape(len(y), -1)[:, 0])
    assert 0 < scored.sum() < len(y)
    if is_classifier:
        assert model.oob_score_ == np.mean(expected[scored].argmax(axis=1) == y[scored])
    else:
        assert model.oob_score_ == pytest.approx(
            sklearn.metrics.r2_score(y[scored], expected[scored])
        )


def test_an_edited_forest_predicts_as_edited():
    X, y = DIABETES
    forest = RandomForestRegressor(4, random_state=0).fit(X, y)
    forest.predict(X)
    thresholds = forest[0].tree_.threshold
    forest.predict(X)
    thresholds[0] = -np.inf
    forest.estimators_ = forest.estimators_[:1]
    assert (forest.apply(X) >= forest[0].tree_.children_right[0]).all()
    np.testing.assert_array_equal(forest.predict(X), forest[0].predict(X))
    forest.estimators_ += RandomForestRegressor(1).fit(np.tile(X, 2), y).estimators_
    with pytest.raises(ValueError, match="differ in their features"):
        forest.predict(X)


def test_a_warm_start_on_other_classes_is_refused_and_loses_nothing():
    X, y = WINE
    forest = RandomForestClassifier(3, warm_start=True).fit(X, y).set_params(n_estimators=5)
    with pytest.raises(ValueError, match="same classes"):
        forest.fit(X[y > 0], y[y > 0])
    assert (len(forest), forest.classes_.tolist()) == (3, [0, 1, 2])


def test_importances_and_partial_dependence_match_scikit_learn_on_the_same_trees():
    X, y = DIABETES
    forest = RandomForestRegressor(10, max_depth=4, random_state=0).fit(X.astype(np.float32), y)
    theirs = forest.to_sklearn()
    np.testing.assert_allclose(forest.feature_importances_, theirs.feature_importances_)
    np.testing.assert_allclose(
        *(partial_dependence(each, X, [2])["average"] for each in (forest, theirs))
    )


@pytest.mark.parametrize(
    ("model", "published"),
    [
        (RandomForestClassifier(random_state=0), 0.035),
        (
            AdaBoostClassifier(
                DecisionTreeClassifier(min_samples_leaf=2),
                n_estimators=100,
                algorithm="M1",
                random_state=0,
            ),
            0.034,
        ),
    ],
)
def test_breimans_errors_on_letter(model, published):
    table = pd.read_csv(data_file("letter"))
    X, y = table.iloc[:, :-1].to_numpy(float), table.iloc[:, -1].to_numpy()
    error = 1 - model.fit(X[:15_000], y[:15_000]).score(X[15_000:], y[15_000:])
    assert error == pytest.approx(published, abs=0.01)
