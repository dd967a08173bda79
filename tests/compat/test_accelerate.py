import importlib
import inspect
import pickle

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.datasets import load_diabetes, load_iris
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.feature_selection import SelectFromModel
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    LogisticRegressionCV,
    RANSACRegressor,
    Ridge,
    RidgeClassifier,
)
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from sklearn.tree._criterion import Gini
from sklearn.utils import all_estimators

import fastlearn
from fastlearn._compat.accelerate import accelerate, would_help
from fastlearn._compat.borrowed_names import own_names
from fastlearn._compat.twins import twin_class

X, y = load_iris(return_X_y=True)
GINI = Gini(1, np.array([3], np.intp))
TWINNED = [each for _, each in all_estimators() if twin_class(each)]


class MyTree(DecisionTreeClassifier):
    pass


class MyPipeline(Pipeline):
    pass


def is_ours(estimator):
    return type(estimator).__module__.startswith("fastlearn.")


def test_every_public_namesake_is_a_twin():
    packages = [name for name in dir(fastlearn) if importlib.util.find_spec(f"sklearn.{name}")]
    modules = [getattr(fastlearn, name) for name in packages if not name.startswith("_")]
    ours = {name for module in modules for name in own_names(module)}
    assert {each.__name__ for each in TWINNED} == ours & dict(all_estimators()).keys()
    assert len(TWINNED) >= 19


@pytest.mark.parametrize("original", TWINNED)
def test_defaults_stay_defaults(original):
    twin = accelerate(original())
    assert is_ours(twin)
    assert type(twin).__name__ == original.__name__
    assert twin.get_params() == type(twin)().get_params()
    assert inspect.signature(original).parameters.keys() <= twin.get_params().keys()
    assert not would_help(twin)


def test_the_original_is_neither_changed_nor_shared():
    original = make_pipeline(StandardScaler(), SVC(C=3, class_weight={0: 2})).fit(X, y)
    before = pickle.dumps(original)
    assert would_help(original)
    fast = accelerate(original)
    assert not hasattr(fast[0], "mean_")
    assert fast[-1].class_weight == {0: 2}
    assert fast[-1].class_weight is not original[-1].class_weight
    assert is_ours(fast[-1])
    assert_array_equal(fast.fit(X, y).predict(X), original.predict(X))
    assert pickle.dumps(original) == before


def test_nested_estimators():
    columns = ColumnTransformer([("pick", SelectFromModel(DecisionTreeClassifier()), [0, 2, 3])])
    vote = VotingClassifier([("nb", GaussianNB()), ("gone", "drop"), ("lr", LogisticRegression())])
    stack = StackingClassifier(
        [("vote", vote), ("bag", BaggingClassifier(KNeighborsClassifier(3)))], SVC(), cv=2
    )
    fast = accelerate(MyPipeline([("columns", columns), ("stack", stack)]))
    assert type(fast) is MyPipeline
    assert {name for name, value in fast.get_params().items() if is_ours(value)} == {
        "columns__pick__estimator",
        "stack__vote__nb",
        "stack__vote__lr",
        "stack__bag",
        "stack__bag__estimator",
        "stack__final_estimator",
    }
    assert fast.fit(X, y).score(X, y) > 0.9


def test_a_wrapped_regressor_predicts_the_same():
    X, y = load_diabetes(return_X_y=True)
    original = TransformedTargetRegressor(Ridge(0.1), func=np.log, inverse_func=np.exp)
    fast = accelerate(original)
    assert is_ours(fast.regressor)
    assert_allclose(fast.fit(X, y).predict(X), original.fit(X, y).predict(X))


def test_grids():
    pipeline = Pipeline([("model", GaussianNB())])
    grids = [
        {"model": [SVC()], "model__C": np.array([0.01, 10])},
        {"model": np.array([KNeighborsClassifier(), RidgeClassifier()])},
    ]
    original = GridSearchCV(pipeline, grids, cv=3)
    fast = accelerate(original)
    assert [is_ours(each) for grid in fast.param_grid for each in grid["model"]] == [1, 1, 0]
    scores = [each.fit(X, y).cv_results_["mean_test_score"] for each in (fast, original)]
    assert_allclose(*scores, atol=0.01)
    random = accelerate(RandomizedSearchCV(SVC(), {"C": stats.loguniform(1, 10)}, n_iter=2, cv=2))
    assert is_ours(random.fit(X, y).best_estimator_)


@pytest.mark.parametrize(
    "estimator",
    [
        MyTree(),
        ExtraTreeClassifier(),
        LogisticRegressionCV(),
        DecisionTreeClassifier(criterion=GINI),
        KNeighborsClassifier(metric="pyfunc"),
        GridSearchCV(DecisionTreeClassifier(), {"criterion": ["gini", GINI]}),
        GridSearchCV(
            Pipeline([("model", "passthrough")]),
            {"model": [DecisionTreeClassifier()], "model__criterion": [GINI]},
        ),
    ],
    ids=lambda each: type(each).__name__,
)
def test_left_as_it_is(estimator):
    assert not would_help(estimator)
    same = accelerate(estimator)
    assert same is not estimator
    assert type(same) is type(estimator)
    assert not any(map(is_ours, same.get_params().values()))


def test_a_grid_holds_back_only_the_estimator_concerned():
    vote = VotingClassifier([("tree", DecisionTreeClassifier()), ("nb", GaussianNB())])
    fast = accelerate(GridSearchCV(vote, {"tree__criterion": [GINI]}, cv=2))
    assert [is_ours(each) for _, each in fast.estimator.estimators] == [False, True]
    assert fast.fit(X, y).best_score_ > 0.9


def test_ransac_knows_our_linear_regression_and_chooses_min_samples():
    fast = accelerate(RANSACRegressor(LinearRegression(), random_state=0))
    assert is_ours(fast.fit(X[:, :3], X[:, 3]).estimator_)


def test_a_frozen_estimator_stays_fitted():
    frozen = FrozenEstimator(GaussianNB().fit(X, y))
    fast = accelerate(VotingClassifier([("frozen", frozen), ("svc", SVC())]))
    assert fast.estimators[0][1] is frozen
    assert is_ours(fast.estimators[1][1])
    assert frozen.score(X, y) > 0.9


def test_metadata_requests():
    weights = np.random.default_rng(0).random(len(y))
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        original = make_pipeline(scaler, GaussianNB().set_fit_request(sample_weight="trust"))
        fast = accelerate(original)
        assert is_ours(fast[-1])
        assert_allclose(
            clone(fast).fit(X, y, trust=weights)[-1].theta_,
            clone(original).fit(X, y, trust=weights)[-1].theta_,
        )
        fast[-1].set_fit_request(sample_weight=False)
        assert original[-1].get_metadata_routing().fit.requests == {"sample_weight": "trust"}


def test_set_output():
    frame = load_iris(as_frame=True).data
    original = make_pipeline(SelectFromModel(DecisionTreeClassifier()), GaussianNB())
    fast = accelerate(original.set_output(transform="pandas")).fit(frame, y)
    assert is_ours(fast[0].estimator_)
    assert set(fast[-1].feature_names_in_) < set(frame.columns)


@pytest.mark.parametrize("value", [SVC, "tree", None])
def test_not_an_estimator(value):
    assert not would_help(value)
    with pytest.raises(TypeError, match="Cannot clone"):
        accelerate(value)
