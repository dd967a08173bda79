"""A changed import always works, and a twin passes for its namesake."""

import importlib
import inspect
import pkgutil

import numpy as np
import pytest
import sklearn
from sklearn.datasets import load_iris

import fastlearn
from fastlearn._compat.twins import all_twins
from tests.processes import run_python

TWINS = all_twins()
MODULES = [
    each.name for each in pkgutil.iter_modules(sklearn.__path__) if each.name in sklearn.__all__
]
MODULES += ["metrics.pairwise", "feature_extraction.text", "gaussian_process.kernels"]


@pytest.mark.parametrize("module", MODULES)
def test_every_public_name_is_ours_or_else_scikit_learns_own(module):
    ours, theirs = (
        importlib.import_module(f"{root}.{module}") for root in ("fastlearn", "sklearn")
    )
    for name in filter(vars(theirs).__contains__, getattr(theirs, "__all__", vars(theirs))):
        if not name.startswith("_") and name not in vars(ours):
            assert getattr(ours, name) is getattr(theirs, name)


def test_the_forms_of_an_import():
    from fastlearn.experimental import enable_halving_search_cv  # noqa: F401
    from fastlearn.model_selection import HalvingGridSearchCV

    from fastlearn import clone, datasets, svm
    from fastlearn.preprocessing import StandardScaler

    assert (clone, datasets.load_iris) == (sklearn.clone, load_iris)
    assert HalvingGridSearchCV is sklearn.model_selection.HalvingGridSearchCV
    assert StandardScaler is sklearn.preprocessing.StandardScaler
    assert (svm.LinearSVC, svm.SVC.__module__) == (sklearn.svm.LinearSVC, "fastlearn.svm")


@pytest.mark.parametrize("module", MODULES)
def test_a_star_gives_all_that_scikit_learns_does(module):
    ours, theirs = {}, {}
    exec(f"from fastlearn.{module} import *", ours)
    exec(f"from sklearn.{module} import *", theirs)
    names = {name for name, value in theirs.items() if not inspect.ismodule(value)}
    assert {name for name in names if not name.startswith("_")} <= ours.keys()
    assert module != "svm" or ours["SVC"] is fastlearn.svm.SVC


@pytest.mark.parametrize("module", ["nothing", "svm.nothing", "study.nothing", "utils._testing"])
def test_what_neither_has_in_public_is_an_error_under_our_name(module):
    with pytest.raises(ModuleNotFoundError, match=f"fastlearn.{module}"):
        importlib.import_module(f"fastlearn.{module}")
    with pytest.raises(AttributeError, match=r"'fastlearn\.svm' has no attribute 'Nothing'"):
        _ = fastlearn.svm.Nothing


@pytest.mark.parametrize("twin", TWINS)
def test_a_twin_is_an_instance_of_its_namesake_and_has_its_interface(twin):
    namesake = TWINS[twin]
    assert namesake.__module__.startswith("sklearn.")
    assert isinstance(twin(), namesake)
    assert not isinstance(namesake(), twin)
    assert (
        inspect.signature(namesake).parameters.keys() <= inspect.signature(twin).parameters.keys()
    )
    methods = {name for name, _ in inspect.getmembers(namesake, inspect.isfunction)}
    assert {name for name in methods if not name.startswith("_")} <= set(dir(twin))
    assert twin.fit.__module__.startswith("fastlearn.")


@pytest.mark.parametrize("algorithm", ["brute", "kd_tree"])
def test_scikit_learn_takes_the_rows_of_our_neighbours_as_of_its_own(algorithm):
    ours = fastlearn.neighbors.NearestNeighbors(algorithm=algorithm).fit([[0], [1], [3]])
    theirs = sklearn.neighbors.NearestNeighbors(n_neighbors=2).fit(ours)
    assert theirs.kneighbors([[2.5]], return_distance=False).tolist() == [[2, 1]]


def test_importing_fastlearn_imports_no_large_library():
    code = """
        import sys, fastlearn.cli
        print(*sys.modules.keys() & {"sklearn", "numba", "numpy"})
        fastlearn.patch_sklearn()
        print(*sys.modules.keys() & {"shap", "skl2onnx", "onnx"})
    """
    assert run_python(code) == ""


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge"])
def test_a_line_whose_coefficients_are_set_by_hand_predicts(name):
    line = getattr(fastlearn.linear_model, name)()
    line.coef_, line.intercept_ = np.array([1.0, 2.0]), 3.0
    assert line.predict(np.ones((1, 2))).tolist() == [6.0]
    with pytest.raises(ValueError, match="3"):
        line.predict(np.ones((1, 3)))
