"""Gradient boosting against scikit-learn's. The estimator checks are in `test_forests.py`."""

import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import mean_squared_error

from fastlearn import accelerate
from fastlearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

rng = np.random.default_rng(0)
X = rng.normal(size=(400, 4)).astype(np.float32)
VALUES = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=400)
TWO, THREE = VALUES > 0, np.array(["b", "c", "a"])[np.digitize(VALUES, [-1, 1])]
WEIGHTS = rng.uniform(0.2, 2, 400) * (rng.random(400) < 0.9)
Classifier = sklearn.ensemble.GradientBoostingClassifier
Regressor = sklearn.ensemble.GradientBoostingRegressor
CASES = [
    (Classifier(), TWO),
    (Classifier(loss="exponential"), TWO),
    (Classifier(), THREE),
    (Classifier(init=LogisticRegression(solver="newton-cholesky", tol=1e-7)), THREE),
    (Classifier(init="zero", max_leaf_nodes=5), TWO),
    (Classifier(n_iter_no_change=2, learning_rate=1.0, validation_fraction=0.3), THREE),
    (Regressor(), VALUES),
    (Regressor(init=LinearRegression(), ccp_alpha=0.01), VALUES),
    (Classifier(subsample=0.7), THREE),
    (Regressor(subsample=0.6, loss="huber"), VALUES),
    (Regressor(loss="absolute_error"), VALUES),
    (Regressor(loss="quantile", alpha=0.8), VALUES),
    (Regressor(loss="huber", alpha=0.7), VALUES),
]


def scores(model, rows):
    return model.decision_function(rows) if is_classifier(model) else model.predict(rows)


@pytest.mark.parametrize(("theirs", "y"), CASES)
def test_the_model_is_scikit_learns(theirs, y):
    # Large leaves and uneven weights leave no ties between splits.
    theirs = clone(theirs).set_params(n_estimators=8, min_samples_leaf=25, random_state=0)
    ours = accelerate(theirs).fit(X, y, WEIGHTS)
    theirs.fit(X, y, WEIGHTS)
    assert type(ours) in (GradientBoostingClassifier, GradientBoostingRegressor)
    assert ours.estimators_.shape == theirs.estimators_.shape
    assert_allclose(ours.train_score_, theirs.train_score_, rtol=1e-5)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-5)
    if theirs.subsample < 1:
        assert_allclose(ours.oob_scores_, theirs.oob_scores_)
        first = int(theirs.loss == "huber")  # where scikit-learn has not yet set its threshold
        assert_allclose(ours.oob_improvement_[first:], theirs.oob_improvement_[first:], atol=1e-8)
    assert_array_equal(ours.apply(X), theirs.apply(X))
    for name in ("predict_proba", "decision_function") if is_classifier(ours) else ("predict",):
        assert_allclose(getattr(ours, name)(X), getattr(theirs, name)(X), atol=1e-5)
        staged = (list(getattr(each, f"staged_{name}")(X)) for each in (ours, theirs))
        assert_allclose(*staged, atol=1e-5)
    assert_array_equal(list(ours.staged_predict(X))[-1], ours.predict(X))
    curves = (
        partial_dependence(each, X, [0], grid_resolution=5).average for each in (ours, theirs)
    )
    assert_allclose(*curves, atol=1e-5)
    assert_allclose(scores(ours.to_sklearn(), X), scores(ours, X), atol=1e-12)


@pytest.mark.parametrize("loss", ["absolute_error", "quantile", "huber"])
def test_unweighted_steps_are_scikit_learns(loss):
    theirs = Regressor(loss=loss, n_estimators=4, max_depth=1, min_samples_leaf=50)
    ours = accelerate(theirs).fit(X, VALUES)
    assert_allclose(ours.predict(X), theirs.fit(X, VALUES).predict(X))


def test_out_of_bag_scores_are_of_the_rows_left_out():
    masks = []
    model = GradientBoostingRegressor(n_estimators=4, subsample=0.3, random_state=0)
    model.fit(X, VALUES, monitor=lambda i, _, state: masks.append(state["sample_mask"]))
    assert [each.sum() for each in masks] == [120] * 4
    assert (masks[0] != masks[1]).any()
    earlier = VALUES[~masks[0]] - VALUES.mean()
    losses = [np.mean(earlier**2)]
    for index, (mask, found) in enumerate(zip(masks, model.staged_predict(X), strict=True)):
        assert model.estimators_[index, 0].tree_.n_node_samples[0] == 120
        assert_allclose(model.train_score_[index], mean_squared_error(VALUES[mask], found[mask]))
        losses.append(mean_squared_error(VALUES[~mask], found[~mask]))
    assert_allclose(model.oob_scores_, losses[1:])
    assert_allclose(model.oob_improvement_, -np.diff(losses))


def test_a_monitor_can_predict_with_the_stages_so_far():
    def monitor(index, model, state):
        assert_array_equal(model.decision_function(X), state["raw_predictions"])
        return index == 2

    assert GradientBoostingClassifier().fit(X, THREE, monitor=monitor).n_estimators_ == 3


def test_a_warm_start_gives_the_model_of_one_fit():
    whole = GradientBoostingClassifier(
        n_estimators=6, subsample=0.5, max_features=2, random_state=0
    )
    warm = clone(whole).set_params(n_estimators=2, warm_start=True).fit(X, THREE)
    warm.set_params(n_estimators=6).fit(X, THREE)
    assert_array_equal(warm.predict_proba(X), whole.fit(X, THREE).predict_proba(X))
    assert_array_equal(warm.oob_improvement_, whole.oob_improvement_)
    with pytest.raises(ValueError, match="same classes"):
        warm.set_params(n_estimators=9).fit(X, TWO)
    assert_array_equal(warm.predict_proba(X), whole.predict_proba(X))


def test_a_warm_start_validates_on_the_same_rows():
    held_out = set()
    model = GradientBoostingRegressor(n_iter_no_change=3, warm_start=True)
    for size in (1, 2):
        model.set_params(n_estimators=size)
        model.fit(X, VALUES, monitor=lambda i, _, state: held_out.add(state["y_val"].tobytes()))
    assert len(held_out) == 1


@pytest.mark.parametrize("y", [TWO, THREE])
def test_threads_and_sparse_rows_change_nothing(y):
    rows, y = np.tile(X * (X > 0.5), (45, 1)), np.tile(y, 45)
    model = GradientBoostingClassifier(n_estimators=3, subsample=0.9, n_jobs=1, random_state=0)
    expected = model.fit(rows, y).decision_function(rows)
    model.set_params(n_jobs=3).fit(sparse.csc_array(rows), y)
    assert_array_equal(model.decision_function(sparse.csr_array(rows)), expected)


def test_gaps_and_categories_are_learnt():
    codes = rng.integers(6, size=400)
    frame = pd.DataFrame({"kind": np.array(list("uvwxyz"))[codes], "size": X[:, 0]})
    frame.loc[TWO, "size"] = np.nan
    y = 3.0 * (codes % 2) + TWO
    model = GradientBoostingRegressor(n_estimators=30, learning_rate=0.5, max_depth=1).fit(frame, y)
    assert_allclose(model.predict(frame), y, atol=0.01)
    with pytest.raises(ValueError, match="categorical splits"):
        model.to_sklearn()


def test_predictions_follow_edits_of_the_trees():
    model = GradientBoostingRegressor(n_estimators=3, learning_rate=1.0, init="zero").fit(X, VALUES)

    def assert_is_the_sum():
        assert_allclose(model.predict(X), sum(each.predict(X) for each in model.estimators_[:, 0]))

    assert_is_the_sum()
    model.estimators_[1, 0].tree_.value[:] *= 2
    assert_is_the_sum()
    model.estimators_ = model.estimators_[:2]
    assert_is_the_sum()
    model.estimators_[1, 0].tree_.threshold[0] += 1
    assert_is_the_sum()
    model.estimators_[1] = clone(model).fit(X[:, :2], VALUES).estimators_[0]
    with pytest.raises(ValueError, match="differ in their features"):
        model.predict(X)


def test_overflow_is_an_error_that_names_its_cause():
    for n_estimators in (2, 50):
        with pytest.raises(ValueError, match="Lower learning_rate"):
            GradientBoostingRegressor(learning_rate=1e200, n_estimators=n_estimators).fit(X, VALUES)
