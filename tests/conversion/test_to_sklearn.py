import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from fastlearn import to_sklearn
from fastlearn.ensemble import AdaBoostClassifier, BaggingClassifier, GradientBoostingRegressor
from fastlearn.linear_model import LogisticRegression, Ridge
from fastlearn.metrics.pairwise import rbf_kernel
from fastlearn.naive_bayes import CategoricalNB, GaussianNB, MixedNB
from fastlearn.neighbors import (
    KNeighborsClassifier,
    KNeighborsClassifierCV,
    KNeighborsRegressor,
    NearestNeighbors,
)
from fastlearn.preprocessing import MDLDiscretizer
from fastlearn.svm import SVC, SVR
from fastlearn.tree import DecisionTreeClassifier, MultiwayTreeClassifier
from tests.conversion.models import QUERIES, VALUES, X, every_twin, fitted, labels, short
from tests.processes import run_python

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
WEIGHTS = [3.0, 1.0, 0.0, 0.5]


def assert_converts(model, queries, tolerance=1e-9):
    before = pickle.dumps(model)
    saved = pickle.dumps(to_sklearn(model))
    assert b"fastlearn" not in saved
    assert pickle.dumps(model) == before
    theirs = pickle.loads(saved)
    assert theirs._validate_params() is None
    for method in ("predict", "predict_proba", "decision_function"):
        assert hasattr(theirs, method) == hasattr(model, method)
        if hasattr(model, method):
            found, expected = (
                np.asarray(getattr(each, method)(queries)) for each in (theirs, model)
            )
            assert found.shape == expected.shape
            if expected.dtype.kind == "f":
                assert_allclose(found, expected, atol=tolerance)
            else:
                assert_array_equal(found, expected)
    return theirs


@pytest.mark.parametrize(("model", "n_classes"), list(every_twin()), ids=short)
def test_every_twin(model, n_classes):
    theirs = assert_converts(*fitted(model, n_classes))
    assert type(theirs).__name__ == type(model).__name__


@pytest.mark.parametrize(
    "model",
    [
        SVC(kernel="poly", degree=2, coef0=1, decision_function_shape="ovo"),
        SVC(kernel=rbf_kernel, break_ties=True),
        SVR(kernel="linear", epsilon=100),
        KNeighborsRegressor(feature_weights=WEIGHTS, weights="distance"),
        KNeighborsRegressor(feature_weights=WEIGHTS, p=3, algorithm="kd_tree"),
        KNeighborsRegressor(metric="cosine", algorithm="ball_tree"),
        KNeighborsRegressor(metric="mahalanobis"),
        KNeighborsRegressor(metric="seuclidean"),
        KNeighborsClassifierCV(9, cv=3),
        AdaBoostClassifier(DecisionTreeClassifier(max_depth=3), n_estimators=4, algorithm="M1"),
        BaggingClassifier(SVC(), 3, max_features=2, voting="hard", random_state=0),
        BaggingClassifier(KNeighborsClassifier(1), 3, random_state=0),
        GradientBoostingRegressor(n_estimators=3, init=Ridge()),
        LogisticRegression(alpha=5, l1_ratio=1, solver="auto"),
        make_pipeline(StandardScaler(), SVC()),
        OneVsRestClassifier(SVC()),
        CalibratedClassifierCV(SVC(), cv=2),
        VotingClassifier([("a", GaussianNB()), ("b", KNeighborsClassifier())], voting="soft"),
        StackingClassifier([("a", SVC())], LogisticRegression(), cv=2),
        GridSearchCV(Pipeline([("last", SVC())]), {"last": [SVC(), GaussianNB()]}, cv=2),
    ],
    ids=short,
)
def test_options_and_wrappers(model):
    assert_converts(*fitted(model))


@pytest.mark.parametrize("params", [{"alpha": 5}, {"C": 0.2}, {"penalty": "l1", "solver": "saga"}])
def test_logistic_regression_keeps_its_penalty_for_a_refit(params):
    model, _ = fitted(LogisticRegression(tol=1e-8, max_iter=5000, **params))
    assert_allclose(fitted(to_sklearn(model))[0].coef_, model.coef_, atol=1e-3)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_an_svms_probabilities_agree_to_libsvms_tolerance(n_classes):
    assert_converts(*fitted(SVC(probability=True, random_state=0), n_classes), tolerance=5e-3)


@pytest.mark.parametrize(
    "model", [SVC(), SVR(), KNeighborsRegressor(algorithm="kd_tree")], ids=short
)
@pytest.mark.parametrize(
    "form", [sparse.csr_array, lambda rows: pd.DataFrame(rows, columns=[*"abcd"])]
)
@pytest.mark.filterwarnings("error::UserWarning")
def test_sparse_rows_and_frames(model, form):
    assert_converts(*fitted(model, 3, form(X), form(QUERIES)))


def test_several_outputs_a_precomputed_kernel_and_a_plain_search():
    assert_converts(KNeighborsRegressor().fit(X, np.c_[VALUES, -VALUES]), QUERIES)
    assert_converts(SVC(kernel="precomputed").fit(X @ X.T, labels(3)), QUERIES @ X.T)
    both = KNeighborsClassifier().fit(X, np.c_[labels(2), labels(3)])
    assert_array_equal(to_sklearn(both).predict(QUERIES), both.predict(QUERIES))
    search = NearestNeighbors().fit(X)
    assert_allclose(to_sklearn(search).kneighbors(QUERIES), search.kneighbors(QUERIES))


@pytest.mark.parametrize(
    "model", [GaussianNB(priors=[0.01, 0.01, 0.98]), CategoricalNB(fit_prior=False)]
)
@pytest.mark.filterwarnings("ignore:divide by zero")
def test_a_class_without_rows_is_still_never_predicted(model):
    rows = np.searchsorted([-0.5, 0.5], X)
    assert_converts(clone(model).partial_fit(rows, labels(2), classes=["low", "mid", "top"]), rows)


def test_a_lambda_and_a_frozen_estimator_come_along():
    frozen = FrozenEstimator(Ridge().fit(2 * X, VALUES))
    model = make_pipeline(FunctionTransformer(lambda rows: 2 * rows), frozen).fit(X, VALUES)
    theirs = to_sklearn(model)
    assert type(theirs[-1].estimator).__module__.startswith("sklearn.")
    assert_allclose(theirs.predict(QUERIES), model.predict(QUERIES))
    assert not np.shares_memory(theirs[-1].coef_, frozen.coef_)


def test_a_metadata_request_comes_along():
    with config_context(enable_metadata_routing=True):
        model = SVC().set_fit_request(sample_weight=True).fit(X, labels(2))
        theirs = assert_converts(model, QUERIES)
        assert theirs.get_metadata_routing().fit.requests == {"sample_weight": True}


class Shifted(Ridge):
    def predict(self, X):
        return super().predict(X) + 1


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (MixedNB(), "a MixedNB"),
        (MultiwayTreeClassifier(), "a MultiwayTreeClassifier"),
        (make_pipeline(MDLDiscretizer(), GaussianNB()), "a MDLDiscretizer"),
        (KNeighborsClassifier(metric="gower"), "metric='gower'"),
        (KNeighborsClassifier(metric="cosine", feature_weights=WEIGHTS), "feature_weights"),
        (BaggingClassifier(voting="hard"), "voting='hard'"),
        (CategoricalNB(handle_unknown="ignore"), "handle_unknown"),
        (Shifted(), "Shifted is a subclass"),
    ],
    ids=short,
)
def test_what_cannot_be_expressed_is_refused_by_name(model, cause):
    with pytest.raises(ValueError, match=cause):
        to_sklearn(fitted(model)[0])


def test_other_refusals():
    with pytest.raises(ValueError, match="variance of 0"):
        to_sklearn(GaussianNB().fit([[1], [1]], [0, 1]))
    towns = pd.DataFrame({"town": [*"abab"]})
    with pytest.raises(ValueError, match=r"frame with text|categorical splits"):
        to_sklearn(BaggingClassifier(random_state=0).fit(towns, [0, 1, 0, 1]))
    with pytest.raises(NotFittedError):
        to_sklearn(SVC())
    times = make_pipeline(DecisionTreeClassifier()).fit([[1.7e9], [1.7e9 + 30]], [0, 1])
    with pytest.raises(ValueError, match="float32"):
        to_sklearn(times)
    assert to_sklearn(times, approximate=True)[0].get_n_leaves() == 2


def test_the_pickles_open_where_fastlearn_is_not_installed(tmp_path):
    pairs = [fitted(*each) for each in every_twin()]
    stored = [(to_sklearn(model), rows, model.predict(rows)) for model, rows in pairs]
    (tmp_path / "models").write_bytes(pickle.dumps(stored))
    code = f"""
        import pathlib, pickle, sys
        sys.modules["fastlearn"] = sys.modules["fastlearn_kernels"] = None
        stored = pickle.loads(pathlib.Path({str(tmp_path / "models")!r}).read_bytes())
        print(sum(model.score(rows, expected) > 1 - 1e-9 for model, rows, expected in stored))
    """
    assert int(run_python(code)) == len(stored)
