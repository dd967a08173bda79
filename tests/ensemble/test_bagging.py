import numpy as np
import pandas as pd
import pytest
import sklearn.svm
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastlearn import _processes
from fastlearn.ensemble import BaggingClassifier, BaggingRegressor
from fastlearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from fastlearn.neighbors._index import Index
from fastlearn.svm import SVC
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
    searches, search = [], Index.nearest
    monkeypatch.setattr(Index, "nearest", lambda *a, **k: searches.append(1) or search(*a, **k))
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
    model = BaggingClassifier(
        LogisticRegression(solver="saga", tol=0.1), 5, random_state=0, n_jobs=2
    )
    here = model.fit(X, y).predict_proba(QUERIES)
    monkeypatch.setattr(_processes, "_PROCESS_SECONDS", 0)
    np.testing.assert_array_equal(model.fit(X, y).predict_proba(QUERIES), here)


def test_members_see_the_categories_of_a_frame():
    frame = pd.DataFrame({"code": pd.Categorical(np.arange(200) % 10), "noise": np.arange(200.0)})
    labels = np.arange(200) % 2
    stump = DecisionTreeClassifier(max_depth=1, categorical_features="from_dtype")
    assert BaggingClassifier(stump, random_state=0).fit(frame, labels).score(frame, labels) == 1
