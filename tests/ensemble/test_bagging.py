import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.svm
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastlearn.ensemble import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    BaggingClassifier,
    BaggingRegressor,
)
from fastlearn.naive_bayes import MixedNB
from fastlearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from fastlearn.neighbors._index import Index
from fastlearn.svm import SVC, SVR
from fastlearn.tree import DecisionTreeClassifier

X, y = load_wine(return_X_y=True)
X = StandardScaler().fit_transform(X)
QUERIES = X + np.random.default_rng(0).normal(size=X.shape)
BASES = [
    DecisionTreeClassifier(max_depth=2),
    KNeighborsClassifier(),
    SVC(),
    make_pipeline(StandardScaler(), LogisticRegression()),
]


@pytest.mark.parametrize("base", BASES)
@pytest.mark.parametrize("voting", ["soft", "hard"])
@pytest.mark.parametrize("max_features", [1.0, 5])
def test_the_answer_is_the_mean_of_the_members(base, voting, max_features):
    labels = np.array(["a", "b", "c"])[y]
    model = BaggingClassifier(base, 5, max_features=max_features, voting=voting, random_state=0)
    model.fit(X, labels)
    by_vote = voting == "hard" or not hasattr(base, "predict_proba")
    answers = [
        np.eye(3)[member.predict(rows)] if by_vote else member.predict_proba(rows)
        for member, features in zip(model, model.estimators_features_, strict=True)
        for rows in [QUERIES[:, features]]
    ]
    np.testing.assert_allclose(model.predict_proba(QUERIES), np.mean(answers, axis=0), atol=1e-12)
    np.testing.assert_array_equal(
        model.predict(QUERIES), model.classes_[sum(answers).argmax(axis=1)]
    )


@pytest.mark.parametrize("base", [KNeighborsClassifier(3), SVC(tol=1e-8)])
@pytest.mark.parametrize("bootstrap", [True, False])
def test_a_member_is_a_fit_on_its_bag(base, bootstrap):
    model = BaggingClassifier(base, 3, max_samples=90, bootstrap=bootstrap, random_state=0).fit(
        X, y
    )
    for member, rows in zip(model, model.estimators_samples_, strict=True):
        assert (len(rows), len(set(rows)) < 90) == (90, bootstrap)
        drawn, draws = np.unique(rows, return_counts=True)
        fit = (X[drawn], y[drawn], draws) if isinstance(base, SVC) else (X[rows], y[rows])
        np.testing.assert_array_equal(member.predict(QUERIES), base.fit(*fit).predict(QUERIES))


def test_bagged_neighbors_search_once(monkeypatch):
    rows, targets = load_diabetes(return_X_y=True)
    model = BaggingRegressor(KNeighborsRegressor(), 25, random_state=0).fit(rows, targets)
    expected = np.mean([member.predict(rows) for member in model], axis=0)
    searches, search = [], Index._search
    monkeypatch.setattr(Index, "_search", lambda *a, **k: searches.append(1) or search(*a, **k))
    np.testing.assert_allclose(model.predict(rows), expected)
    assert len(searches) == 1


@pytest.mark.parametrize("base", [SVC(), sklearn.svm.SVC(), LogisticRegression()])
def test_a_bag_with_one_class_predicts_it(base):
    labels = np.array(["common"] * 49 + ["rare"])
    model = BaggingClassifier(base, 12, random_state=0).fit(X[:50], labels)
    lacking = [
        m for m, rows in zip(model, model.estimators_samples_, strict=True) if 49 not in rows
    ]
    assert 0 < len(lacking) < 12
    assert not any(member.predict(QUERIES).any() for member in lacking)
    assert (model.predict(X[:49]) == "common").all()
    assert (model.decision_function(X[:49]) < 0).all()


def test_worker_processes_fit_the_same_members(monkeypatch):
    monkeypatch.setattr("fastlearn._parallel.processes._PROCESS_CELLS", 0)
    model = BaggingClassifier(
        LogisticRegression(solver="saga", tol=0.1), 5, random_state=0, n_jobs=1
    )
    here = model.fit(X, y).predict_proba(QUERIES)
    model.set_params(n_jobs=2)
    np.testing.assert_array_equal(model.fit(X, y).predict_proba(QUERIES), here)


def test_members_see_the_categories_of_a_frame():
    frame = pd.DataFrame({"code": pd.Categorical(np.arange(200) % 10), "noise": np.arange(200.0)})
    labels = np.arange(200) % 2
    stump = DecisionTreeClassifier(max_depth=1, categorical_features="from_dtype")
    assert BaggingClassifier(stump, random_state=0).fit(frame, labels).score(frame, labels) == 1


@pytest.mark.parametrize("learner", [BaggingClassifier, AdaBoostClassifier])
def test_numbers_in_a_list_of_mixed_rows_stay_numbers(learner):
    rows = [["a", 1.0], ["a", 2.0], ["b", 8.0], ["b", 9.0], ["a", 9.5], ["b", 1.5]] * 5
    model = learner(MixedNB(), random_state=0).fit(rows, [0, 0, 1, 1, 1, 0] * 5)
    assert model.predict([["a", 8.5]]).tolist() == [1]


@pytest.mark.parametrize("make_frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("bootstrap_features", [False, True])
def test_parameters_by_feature_follow_the_drawn_columns(make_frame, bootstrap_features):
    frame = make_frame({"a": X[:, 0], "kind": y.astype(str).tolist(), "b": X[:, 1]})
    base = DecisionTreeClassifier(categorical_features=["kind"], monotonic_cst=[1, 0, -1])
    model = BaggingClassifier(
        base, max_features=2, bootstrap_features=bootstrap_features, random_state=0
    )
    assert model.fit(frame, y == 1).score(frame, y == 1) > 0.9
    for member, features in zip(model, model.estimators_features_, strict=True):
        assert member.categorical_features.tolist() == (features == 1).tolist()
        assert member.monotonic_cst.tolist() == (1 - features).tolist()


def test_precomputed_matrices_work_by_weights_and_are_refused_otherwise():
    kernel = X @ X.T
    scores = [
        cross_val_score(BaggingClassifier(SVC(kernel=name), 3, random_state=0), rows, y, cv=2)
        for name, rows in (("precomputed", kernel), ("linear", X))
    ]
    np.testing.assert_array_equal(*scores)
    for model in (
        BaggingClassifier(SVC(kernel="precomputed"), max_features=0.5),
        BaggingClassifier(KNeighborsClassifier(metric="precomputed")),
        AdaBoostClassifier(KNeighborsClassifier(metric="precomputed")),
        AdaBoostRegressor(SVR(kernel="precomputed")),
    ):
        with pytest.raises(ValueError, match="precomputed matrix does not allow"):
            model.fit(abs(kernel), y)


def test_predictions_follow_the_fitted_members_and_not_the_parameters():
    model = BaggingClassifier(bootstrap_features=True, random_state=0).fit(X, y)
    expected = model.predict_proba(QUERIES)
    np.testing.assert_array_equal(
        model.set_params(bootstrap_features=False).predict_proba(QUERIES), expected
    )
    np.testing.assert_array_equal(
        BaggingRegressor(DecisionTreeClassifier(), bootstrap=False).fit(X, y).predict(X), y
    )
    lazy = BaggingClassifier(KNeighborsClassifier(), 2).fit(X, y)
    lazy.estimators_ = [KNeighborsClassifier().fit(X, 2 - y)] * 2
    np.testing.assert_array_equal(lazy.predict(X), lazy[0].predict(X))
    with pytest.raises(ValueError, match="must predict classes"):
        BaggingClassifier(KNeighborsRegressor(), max_features=3).fit(X, y).predict(X)
