"""Estimators pickled by every release still load and predict the same.

`python -m tests.compat.test_saved_estimators NAME` writes a new fixture. Never rewrite an old one.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import pytest

from fastlearn import ensemble, linear_model, naive_bayes, neighbors, preprocessing, svm, tree

FIXTURES = Path(__file__).parents[1] / "fixtures"


def fitted_estimators():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 3))
    labels, values = np.array(["a", "b", "c"])[np.digitize(X[:, 0], [-0.4, 0.4])], X.prod(axis=1)
    codes = np.digitize(X, [-0.5, 0, 0.5])
    estimators = [
        tree.DecisionTreeClassifier(random_state=0).fit(X, labels),
        tree.DecisionTreeRegressor(random_state=0).fit(X, values),
        neighbors.KNeighborsClassifier(feature_weights=[1, 2, 3]).fit(X, labels),
        neighbors.KNeighborsRegressor(metric="gower").fit(X, values),
        neighbors.KNeighborsClassifierCV().fit(X, labels),
        neighbors.KNeighborsRegressorCV().fit(X, values),
        neighbors.NearestNeighbors().fit(X),
        svm.SVC(probability=True, random_state=0).fit(X, labels),
        svm.SVR(kernel="poly").fit(X, values),
        tree.DecisionTreeClassifier(categorical_features=[0], random_state=0).fit(codes, labels),
        tree.MultiwayTreeClassifier(categorical_features=[0]).fit(codes, labels),
        ensemble.BaggingClassifier(neighbors.KNeighborsClassifier(), 2, random_state=0).fit(
            X, labels
        ),
        *(
            getattr(ensemble, name)(n_estimators=2, random_state=0).fit(
                X, labels if "Class" in name else values
            )
            for name in ensemble.__all__
        ),
        naive_bayes.GaussianNB().fit(X, labels),
        naive_bayes.CategoricalNB().fit(codes, labels),
        *(naive_bayes.MixedNB(numeric=each).fit(X, labels) for each in ("gaussian", "kde", "mdl")),
        preprocessing.MDLDiscretizer().fit(X, labels),
        linear_model.LinearRegression().fit(X, values),
        linear_model.Ridge().fit(X, values),
    ]
    return estimators, np.vstack([rng.uniform(0, 2, size=(10, 3)), codes[:10]])


def answers(estimator, queries):
    method = next(
        name
        for name in ("predict_proba", "predict", "kneighbors", "transform")
        if hasattr(estimator, name)
    )
    return np.array(getattr(estimator, method)(queries))


@pytest.mark.parametrize("name", ["estimators-1", "estimators-2"])
def test_a_fixture_loads_whole(name):
    queries, saved = pickle.loads((FIXTURES / f"{name}.pickle").read_bytes())
    for estimator, expected in saved:
        np.testing.assert_allclose(
            answers(estimator, queries), expected, rtol=1e-10, err_msg=repr(estimator)
        )


if __name__ == "__main__":
    estimators, queries = fitted_estimators()
    with (FIXTURES / f"{sys.argv[1]}.pickle").open("xb") as file:
        pickle.dump(
            (queries, [(each, answers(each, queries)) for each in estimators]), file, protocol=5
        )
