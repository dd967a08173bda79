import copy
import inspect
import pickle

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC, LinearSVC
from sklearn.tree._criterion import Gini

import fastlearn
from fastlearn import patched
from fastlearn._compat.twins import all_twins
from fastlearn.replicates._capabilities import capabilities_of
from tests.conversion.models import SUPERVISED, VALUES, X, fitted, labels, small

GINI = Gini(1, np.array([3], np.intp))
y = labels(3)


@pytest.fixture(autouse=True)
def _patched():
    fastlearn.patch_sklearn()
    yield
    fastlearn.unpatch_sklearn()


def in_place_of(twin):
    return getattr(getattr(sklearn, twin.__module__.removeprefix("fastlearn.")), twin.__name__)


def library(estimator):
    return type(estimator).__module__.partition(".")[0]


@pytest.mark.parametrize("twin", all_twins())
def test_each_name_gives_a_twin_and_then_the_original_again(twin):
    stand_in, namesake = in_place_of(twin), all_twins()[twin]
    model = stand_in()
    assert type(clone(model)) is type(pickle.loads(pickle.dumps(model))) is stand_in
    assert all(isinstance(model, each) for each in (twin, namesake, stand_in))
    assert isinstance(namesake(), stand_in)
    assert not isinstance(namesake(), twin)
    assert not isinstance(LinearSVC(), stand_in)
    assert inspect.signature(stand_in) == inspect.signature(twin)
    assert str(model.get_metadata_routing()) == str(twin().get_metadata_routing())
    assert capabilities_of(model) == capabilities_of(twin())
    assert library(fastlearn.accelerate(namesake())) == "fastlearn"
    fastlearn.patch_sklearn()
    fastlearn.unpatch_sklearn()
    assert in_place_of(twin) is namesake


@pytest.mark.parametrize("twin", SUPERVISED)
def test_a_stand_in_predicts_what_its_twin_does_and_converts(twin):
    (model, rows), (plain, _) = fitted(small(in_place_of(twin))), fitted(small(twin))
    assert library(model) == "fastlearn"
    assert_array_equal(model.predict(rows), plain.predict(rows))
    theirs = fastlearn.to_sklearn(model)
    assert b"fastlearn" not in pickle.dumps(theirs)
    assert theirs.score(rows, model.predict(rows)) == pytest.approx(1)


def test_only_the_named_estimators_are_replaced():
    fastlearn.patch_sklearn(["SVR"])
    assert (sklearn.svm.SVC, sklearn.svm.SVR) == (SVC, patched.SVR)
    with pytest.raises(ValueError, match="no twin of 'KMeans'"):
        fastlearn.patch_sklearn("KMeans")
    assert sklearn.svm.SVR is patched.SVR


def test_a_value_that_the_twin_refuses_falls_back_also_in_a_search():
    model = sklearn.tree.DecisionTreeClassifier(max_depth=2).set_params(criterion=GINI)
    model.remark = "kept"
    assert model.fit(X, y) is model
    assert (library(model), model.get_depth(), model.remark) == ("sklearn", 2, "kept")
    assert isinstance(model, sklearn.tree.DecisionTreeClassifier)
    grid = {"criterion": ["gini", GINI]}
    search = GridSearchCV(sklearn.tree.DecisionTreeClassifier(), grid, cv=2, error_score="raise")
    assert min(search.fit(X, y).cv_results_["mean_test_score"]) > 0.5


def test_data_that_the_twin_refuses_fall_back():
    weights = np.r_[-0.1, np.ones(len(X) - 1)]
    model = sklearn.tree.DecisionTreeRegressor(max_depth=2, random_state=0)
    theirs = all_twins()[fastlearn.tree.DecisionTreeRegressor](max_depth=2, random_state=0)
    found, expected = (each.fit(X, VALUES, weights).predict(X) for each in (model, theirs))
    assert_array_equal(found, expected)


def test_a_warm_start_that_falls_back_keeps_its_members():
    forest = sklearn.ensemble.RandomForestClassifier(2, warm_start=True).fit(X, y)
    first = forest.estimators_[0].apply(X)
    forest.set_params(n_estimators=3, criterion=GINI).fit(X, y)
    assert (library(forest), len(forest)) == ("sklearn", 3)
    assert_array_equal(forest.estimators_[0].apply(X), first)


def test_what_both_refuse_is_scikit_learns_error_and_changes_nothing():
    model = sklearn.svm.SVC().fit(X, y)
    with pytest.raises(ValueError, match="The number of classes has to be greater than one"):
        model.fit(X, np.zeros(len(X)))
    assert library(model) == "fastlearn"
    assert model.score(X, y) > 0.7


def test_a_parameter_that_only_the_twin_has_is_never_dropped():
    model = sklearn.neighbors.KNeighborsClassifier(feature_weights=[1, 2])
    with pytest.raises(ValueError, match="feature_weights"):
        model.fit(X, y)


def test_a_subclass_is_scikit_learns_however_it_calls_its_base():
    base = sklearn.svm.SVC

    class Doubled(base):
        def __init__(self, C=1.0):
            base.__init__(self, C=C)

        def fit(self, X, y):
            return base.fit(self, 2 * X, y)

        def decision_function(self, X):
            return super().decision_function(2 * X)

    assert Doubled.__bases__ == (SVC,)
    assert issubclass(Doubled, base)
    expected = SVC(C=3).fit(2 * X, y).decision_function(2 * X)
    assert_array_equal(clone(Doubled(3)).fit(X, y).decision_function(X), expected)


def test_scikit_learns_naive_bayes_is_pickled_and_loaded_on_either_side_of_the_patch():
    model = GaussianNB().fit(X, y)
    during, copies = pickle.dumps(model), [copy.copy(model), copy.deepcopy(model)]
    fastlearn.unpatch_sklearn()
    before = pickle.dumps(model)
    copies.append(pickle.loads(during))
    fastlearn.patch_sklearn()
    assert b"fastlearn" not in during
    for each in (*copies, pickle.loads(before), pickle.loads(during)):
        assert type(each) is GaussianNB
        assert vars(each).keys() == vars(model).keys()
        assert_allclose(each.predict_proba(X), model.predict_proba(X))


def test_a_study_shares_its_work_and_keeps_the_law(tmp_path):
    options = {"n_replicates": 4, "random_state": 0, "sampler": "bootstrap"}
    found, expected = (
        fastlearn.bias_variance(module.DecisionTreeClassifier(), X, y, **options)
        for module in (sklearn.tree, fastlearn.tree)
    )
    assert (found.bias, found.variance) == (expected.bias, expected.variance)
    assert found.path == expected.path
    fastlearn.run_study(sklearn.svm.SVC(), X, y, **options).save(tmp_path / "study")
    assert type(fastlearn.load_study(tmp_path / "study")[0].replicate_estimator(0)) is patched.SVC
    fastlearn.replicates.check_learner(
        sklearn.ensemble.BaggingClassifier(sklearn.tree.DecisionTreeClassifier(), 2)
    )


def test_an_ensemble_of_stand_ins_predicts_with_all_its_trees_at_once():
    bagging = sklearn.ensemble.BaggingClassifier(sklearn.tree.DecisionTreeClassifier(), 2).fit(X, y)
    assert bagging._are_plain_trees()


def test_the_verbose_mode_says_each_thing_once(capsys):
    sklearn.svm.SVC().fit(X, y)
    fastlearn.patch_sklearn(verbose=True)
    tree = sklearn.tree.DecisionTreeClassifier(criterion=GINI)
    for model in 2 * [
        sklearn.svm.SVC(),
        tree,
        LinearSVC(),
        SVC(),
        sklearn.tree.ExtraTreeClassifier(),
    ]:
        clone(model).fit(X, y)
    fastlearn.unpatch_sklearn()
    sklearn.svm.NuSVC().fit(X, y)
    lines = capsys.readouterr().err.splitlines()
    starts = [
        "SVC ran on fastlearn.",
        "DecisionTreeClassifier ran on scikit-learn, since fastlearn refused: The 'criterion'",
        "LinearSVC ran on scikit-learn, since fastlearn has no twin",
        "SVC ran on scikit-learn, since it was not made through a patched name",
        "ExtraTreeClassifier ran on scikit-learn, since a subclass",
    ]
    assert len(lines) == len(starts), lines
    for line, start in zip(lines, starts, strict=True):
        assert line.startswith(f"fastlearn: {start}")
