"""Our estimators inside scikit-learn's tools, and under threads, processes and memory maps."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import polars as pl
import pytest
import sklearn
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_wine
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter

from fastlearn import ensemble, linear_model, naive_bayes, neighbors, svm, tree
from fastlearn._parallel.threads import thread_count

FRAME, y = load_wine(return_X_y=True, as_frame=True)
FRAME, y = (FRAME - FRAME.mean()) / FRAME.std(), y.to_numpy()
X = FRAME.to_numpy()
ESTIMATORS = [
    tree.DecisionTreeClassifier(random_state=0),
    tree.MultiwayTreeClassifier(),
    ensemble.RandomForestClassifier(5, random_state=0),
    ensemble.ExtraTreesRegressor(5, random_state=0),
    ensemble.BaggingClassifier(neighbors.KNeighborsClassifier(), 3, random_state=0),
    ensemble.AdaBoostClassifier(n_estimators=5, random_state=0),
    neighbors.KNeighborsRegressor(),
    svm.SVC(),
    naive_bayes.GaussianNB(),
    naive_bayes.MixedNB(numeric="kde"),
    linear_model.Ridge(),
]


@pytest.fixture(params=ESTIMATORS, ids=lambda each: type(each).__name__)
def estimator(request):
    return clone(request.param)


def test_inspection_and_calibration(estimator):
    model = make_pipeline(StandardScaler(), estimator)
    if is_classifier(estimator):
        assert CalibratedClassifierCV(model, cv=2).fit(X, y).score(X, y) > 0.85
    rows = np.column_stack([X[:, 1], y + X[:, 0] / 100])
    importances = permutation_importance(model.fit(rows, y), rows, y, n_repeats=1, random_state=0)
    assert importances.importances_mean.argmax() == 1
    curve = partial_dependence(model, rows, [1], grid_resolution=2)["average"][-1]
    assert curve[1] > curve[0]


def test_frames_keep_their_feature_names(estimator):
    expected = clone(estimator).fit(X, y).predict(X)
    for frame in (FRAME, pl.DataFrame(FRAME.to_dict("list"))):
        np.testing.assert_allclose(estimator.fit(frame, y).predict(frame), expected)
        assert estimator.feature_names_in_.tolist() == list(FRAME)
        with pytest.raises(ValueError, match="feature names"):
            estimator.predict(frame[list(FRAME)[::-1]])


def test_routed_weights_reach_the_fit(estimator):
    if not has_fit_parameter(estimator, "sample_weight"):
        pytest.skip("takes no weights")
    weights, rows = np.where(y == 0, 0.01, 1), np.arange(len(y))
    with sklearn.config_context(enable_metadata_routing=True):
        routed = (
            clone(estimator)
            .set_fit_request(sample_weight=True)
            .set_score_request(sample_weight=False)
        )
        (fitted,) = cross_validate(
            routed,
            X,
            y,
            cv=[(rows, rows)],
            params={"sample_weight": weights},
            return_estimator=True,
        )["estimator"]
    np.testing.assert_array_equal(
        fitted.predict(X + 0.5), estimator.fit(X, y, weights).predict(X + 0.5)
    )


def test_pickles_and_memory_maps(estimator, tmp_path):
    expected = estimator.fit(X, y).predict(X)
    joblib.dump((estimator, X), tmp_path / "model")
    mapped, rows = joblib.load(tmp_path / "model", mmap_mode="r")
    for model in (mapped, pickle.loads(pickle.dumps(estimator)), clone(estimator).fit(rows, y)):
        np.testing.assert_allclose(model.predict(rows), expected, rtol=1e-12)


def test_concurrent_threads(estimator):
    expected = estimator.fit(X, y).predict(X)
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(
            lambda at: (estimator if at % 2 else clone(estimator).fit(X, y)).predict(X), range(8)
        )
    for answer in answers:
        np.testing.assert_array_equal(answer, expected)


def test_a_parallel_search_does_not_oversubscribe():
    scoring = {"score": "accuracy", "threads": lambda *_: thread_count(None)}
    grid, folds = {"max_depth": [1, None]}, KFold(2, shuffle=True, random_state=0)
    serial, parallel = (
        GridSearchCV(ESTIMATORS[2], grid, scoring=scoring, refit=False, cv=folds, n_jobs=n_jobs)
        .fit(X, y)
        .cv_results_
        for n_jobs in (1, 2)
    )
    np.testing.assert_array_equal(serial["mean_test_score"], parallel["mean_test_score"])
    assert parallel["mean_test_threads"].max() <= max(thread_count(None) // 2, 1)
