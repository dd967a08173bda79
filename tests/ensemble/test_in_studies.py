"""Ensembles under the law of replicates."""

import numpy as np
import pytest
import sklearn.ensemble
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_wine
from sklearn.multiclass import OutputCodeClassifier
from sklearn.pipeline import make_pipeline

from fastlearn import bias_variance, ensemble
from fastlearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from fastlearn.svm import SVC, SVR
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tests.problems import CLASS_CRITERIA, problems, tree_parameters
from tests.replicates.test_law import assert_law

pytestmark = pytest.mark.filterwarnings("ignore:.*(one class|fractional value|recommended to use)")
OPTIONS = {"sampler": "bootstrap", "n_replicates": 2, "keep_predictions": True, "random_state": 0}
X, y = load_wine(return_X_y=True)
X = X / X.std(axis=0)


@given(
    st.data(), problems(), st.sampled_from(["RandomForest", "ExtraTrees", "Bagging", "AdaBoost"])
)
@settings(max_examples=settings.default.max_examples * 3 // 2)
def test_ensembles_of_trees(data, problem, family):
    is_classifier = problem.criterion in CLASS_CRITERIA
    is_forest = family in ("RandomForest", "ExtraTrees")
    assume(len(problem.y) > 12 and (problem.y.ndim == 1 or is_forest))
    learner = getattr(ensemble, family + ("Classifier" if is_classifier else "Regressor"))
    params = data.draw(tree_parameters(problem))
    if is_forest:
        params.pop("splitter", None)
        if "class_weight" in params and data.draw(st.booleans()):
            params["class_weight"] = "balanced_subsample"
        estimator = learner(
            3, criterion=problem.criterion, bootstrap=data.draw(st.booleans()), **params
        )
    else:
        estimator = learner(problem.tree(**({"max_depth": 5} | params)), n_estimators=3)
    if getattr(estimator, "bootstrap", False):
        estimator.set_params(max_samples=data.draw(st.sampled_from([None, 9, 0.6])))
    targets = problem.y + (problem.criterion == "poisson")
    result = bias_variance(estimator, problem.X, targets, sample_weight=problem.weights, **OPTIONS)
    assume(result.n_degenerate == 0)
    assert result.path == "shared"
    assert_law(result, problem.X, targets, problem.weights)


@pytest.mark.parametrize(
    ("estimator", "path"),
    [
        (ensemble.BaggingClassifier(KNeighborsClassifier(3), voting="hard"), "shared"),
        (
            ensemble.BaggingRegressor(KNeighborsRegressor(), max_samples=30, bootstrap=False),
            "shared",
        ),
        (ensemble.BaggingClassifier(SVC(tol=1e-8, class_weight="balanced")), "shared"),
        (ensemble.BaggingRegressor(SVR(tol=1e-9)), "shared"),
        (ensemble.BaggingClassifier(max_features=0.5), "refit"),
        (ensemble.BaggingClassifier(ensemble.AdaBoostClassifier(n_estimators=3), 3), "refit"),
        (ensemble.BaggingRegressor(ensemble.RandomForestRegressor(3), 3), "refit"),
        (
            ensemble.AdaBoostClassifier(
                ensemble.ExtraTreesClassifier(3, max_depth=1), n_estimators=4
            ),
            "refit",
        ),
        (ensemble.AdaBoostClassifier(KNeighborsClassifier(), n_estimators=5), "shared"),
        (ensemble.AdaBoostRegressor(DecisionTreeRegressor(max_depth=2), loss="square"), "shared"),
        (ensemble.AdaBoostClassifier(SVC(C=100), n_estimators=3), "refit"),
        (OutputCodeClassifier(DecisionTreeClassifier()), "refit"),
        (OutputCodeClassifier(SVC()), "refit"),
        (OutputCodeClassifier(ensemble.AdaBoostClassifier(n_estimators=5)), "refit"),
    ],
)
def test_other_ensembles(estimator, path):
    result = bias_variance(estimator, X, y, **OPTIONS)
    assert result.path == path
    assert result.loss < 0.4
    assert_law(result, X, y, tolerance=1e-6)


@pytest.mark.parametrize(
    "estimator",
    [
        ensemble.AdaBoostClassifier(n_estimators=3),
        make_pipeline(ensemble.AdaBoostClassifier(n_estimators=3)),
        sklearn.ensemble.AdaBoostClassifier(n_estimators=3),
    ],
)
def test_a_first_learner_at_chance_is_counted(estimator):
    rows, labels = np.zeros((4, 1)), np.array([0, 1, 0, 1])
    with pytest.warns(UserWarning, match="no better than chance"):
        result = bias_variance(
            estimator,
            rows,
            labels,
            X_test=rows,
            y_test=labels,
            sampler="bootstrap",
            n_replicates=30,
            random_state=0,
        )
    n_balanced = sum(labels[result.train_indices(b)].sum() == 2 for b in range(30))
    n_pure = sum(np.ptp(labels[result.train_indices(b)]) == 0 for b in range(30))
    assert n_balanced > 0
    assert result.n_degenerate == n_balanced + n_pure
