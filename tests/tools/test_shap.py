import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
from numpy.testing import assert_allclose
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError

from fastlearn import ensemble, to_sklearn, tree
from fastlearn.linear_model import Ridge
from tests.conversion.models import QUERIES, VALUES, X, fitted, labels, short, small, with_gaps

KINDS = ["RandomForest", "ExtraTrees", "GradientBoosting"]
KNOWN_TO_SHAP = [small(tree.DecisionTreeClassifier), small(tree.DecisionTreeRegressor)]
KNOWN_TO_SHAP += [
    small(getattr(ensemble, kind + task)) for kind in KINDS for task in ("Classifier", "Regressor")
]
OTHERS = [
    small(ensemble.AdaBoostClassifier),
    small(ensemble.BaggingRegressor),
    small(ensemble.BaggingClassifier).set_params(max_features=3, bootstrap_features=True),
    small(ensemble.BaggingClassifier).set_params(
        voting="hard", estimator=tree.DecisionTreeClassifier(max_depth=2)
    ),
    small(ensemble.GradientBoostingRegressor).set_params(loss="huber", init="zero"),
]


@pytest.fixture(scope="module")
def shap():
    import shap

    return shap


def explained(model, rows):
    if hasattr(model, "decision_function"):
        return model.decision_function(rows)
    return model.predict_proba(rows) if is_classifier(model) else model.predict(rows)


def assert_adds_up(explanation, expected):
    assert_allclose(explanation.values.sum(axis=1) + explanation.base_values, expected, atol=1e-5)


@pytest.mark.parametrize("model", KNOWN_TO_SHAP + OTHERS, ids=short)
@pytest.mark.parametrize(
    "change",
    [np.asarray, with_gaps, lambda rows: rows.round(1), lambda rows: 1.7e9 + 30 * rows],
    ids=["plain", "missing", "on a grid", "finer than float32"],
)
def test_the_values_add_up_to_our_prediction(shap, model, change):
    for n_classes in (2, 3) if is_classifier(model) else (0,):
        ours, rows = fitted(model, n_classes, change(X), change(QUERIES[:40]))
        assert_adds_up(shap.TreeExplainer(ours)(rows), explained(ours, rows))
        assert_adds_up(shap.Explainer(ours, change(X[:20]))(rows), explained(ours, rows))


@pytest.mark.parametrize("model", KNOWN_TO_SHAP, ids=short)
@pytest.mark.parametrize("background", [None, X[:20]], ids=["paths", "background"])
def test_each_value_is_what_shap_gives_for_scikit_learns_estimator(shap, model, background):
    ours, rows = fitted(model, 2, queries=QUERIES[:20])
    found, expected = (
        shap.TreeExplainer(each, background)(rows) for each in (ours, to_sklearn(ours))
    )
    assert_allclose(found.values, expected.values, atol=1e-6)
    assert_allclose(found.base_values, expected.base_values, atol=1e-6)


def test_frames_probabilities_and_interactions_and_nothing_is_changed(shap):
    frame = pd.DataFrame(X.copy(), columns=[*"abcd"])
    model = small(ensemble.GradientBoostingClassifier).fit(frame, labels(2))
    weights = model.estimators_[0, 0].tree_.weighted_n_node_samples.copy()
    explanation = shap.TreeExplainer(model, frame[:20], model_output="probability")(frame)
    assert_adds_up(explanation, model.predict_proba(frame)[:, 1])
    assert explanation.feature_names == [*"abcd"]
    assert_allclose([explanation.data, frame], [X, X])
    assert_allclose(model.estimators_[0, 0].tree_.weighted_n_node_samples, weights)
    explainer = shap.TreeExplainer(model)
    pairs = explainer.shap_interaction_values(frame[:5])
    assert_allclose(pairs.sum(axis=2), explainer.shap_values(frame[:5]), atol=1e-9)


def test_the_exponential_loss_has_a_scale_of_its_own(shap):
    model = (
        small(ensemble.GradientBoostingClassifier).set_params(loss="exponential").fit(X, VALUES > 1)
    )
    assert_adds_up(shap.TreeExplainer(model)(X), model.decision_function(X))
    with pytest.raises(Exception, match="not yet supported"):
        shap.TreeExplainer(model, X[:20], model_output="probability")


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (ensemble.RandomForestRegressor(2, categorical_features=[0]), "categorical"),
        (ensemble.GradientBoostingRegressor(n_estimators=2, init=Ridge()), "init=Ridge"),
        (ensemble.AdaBoostRegressor(n_estimators=2), "not yet supported"),
    ],
    ids=short,
)
def test_what_shap_would_misread_is_refused(shap, model, cause):
    with pytest.raises(ValueError, match=cause):
        shap.TreeExplainer(model.fit(abs(X).round(), VALUES))


@pytest.mark.parametrize(
    "model", [Ridge(), small(sklearn.ensemble.RandomForestRegressor)], ids=short
)
def test_other_models_are_explained_as_before(shap, model):
    model, rows = fitted(model)
    assert_adds_up(shap.Explainer(model, X[:20])(rows), model.predict(rows))


def test_an_unfitted_model_is_named_as_such(shap):
    with pytest.raises(NotFittedError):
        shap.TreeExplainer(tree.DecisionTreeClassifier())
