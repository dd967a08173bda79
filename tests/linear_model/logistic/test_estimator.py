import pickle
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastlearn import accelerate
from fastlearn.linear_model import LogisticRegression
from tests.linear_model.logistic.tables import table
from tests.reference.logistic import objective

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "error::sklearn.exceptions.ConvergenceWarning", "ignore::FutureWarning"
)


@parametrize_with_checks([LogisticRegression(), LogisticRegression(l1_ratio=0.5, solver="auto")])
def test_estimator_checks(estimator, check):
    check(estimator)


PENALTIES = [("lbfgs", 0), ("saga", 0.5), ("saga", 1), ("liblinear", 0), ("liblinear", 1)]


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(
    ("shape", "density", "solver", "l1_ratio"),
    [
        (shape, density, *penalty)
        for shape, density in [
            ((300, 6, 2), 1),
            ((300, 6, 4), 1),
            ((400, 30, 20), 1),
            ((50, 900, 2), 1),
            ((300, 700, 2), 0.02),
            ((300, 700, 3), 0.02),
        ]
        for penalty in PENALTIES
        if shape[2] == 2 or penalty[0] != "liblinear"
    ],
)
def test_the_objective_is_as_low_as_scikit_learns(shape, density, solver, l1_ratio, fit_intercept):
    X, y = table(*shape, density=density)
    weights = np.random.default_rng(0).integers(4, size=len(y)) / 2
    data = (X if density == 1 else sparse.csr_array(X), y, weights)
    theirs = linear_model.LogisticRegression(
        C=2, l1_ratio=l1_ratio, solver=solver, fit_intercept=fit_intercept, random_state=0
    )
    ours = accelerate(theirs).fit(*data)
    with warnings.catch_warnings(action="ignore"):
        theirs.fit(*data)
    assert type(ours) is LogisticRegression
    found, least = (objective(each, X, y, weights, 0.5, l1_ratio) for each in (ours, theirs))
    assert found <= least + 1e-8
    assert l1_ratio < 1 or (ours.coef_ == 0).sum() >= 0.9 * (theirs.coef_ == 0).sum()


@pytest.mark.parametrize("class_weight", ["balanced", {0: 3, 2: 0.5}])
def test_class_weights_and_predictions_are_scikit_learns(class_weight):
    X, y = table(200, 4, 3)
    theirs = linear_model.LogisticRegression(class_weight=class_weight, tol=1e-10, max_iter=999)
    ours, theirs = (each.fit(X, y, 1 + (X[:, 0] > 0)) for each in (accelerate(theirs), theirs))
    for method in ("decision_function", "predict_proba", "predict_log_proba", "predict"):
        np.testing.assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_units_offsets_and_redundant_columns_change_no_unpenalised_fit(n_classes):
    X, y = table(500, 4, n_classes)
    odd = X * [1e-9, 1, 1e12, 1] + [0, 1e6, 0, 0]
    odd = np.column_stack([odd, X[:, 3], np.full(500, 0.1), np.zeros(500)])
    found, expected = (LogisticRegression(alpha=0).fit(each, y) for each in (odd, X))
    np.testing.assert_allclose(found.predict_proba(odd), expected.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("shape", [(300, 120, 2), (100, 20, 3), (60, 400, 2)])
def test_offsets_change_no_penalised_fit(shape, l1_ratio):
    X, y = table(*shape)
    far = X + 10 ** np.linspace(0, 4, X.shape[1])
    model = LogisticRegression(solver="auto", l1_ratio=l1_ratio)
    found, expected = (model.fit(each, y).predict_proba(each) for each in (far, X))
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_raw_measurements_need_few_iterations():
    assert LogisticRegression().fit(*load_breast_cancer(return_X_y=True)).n_iter_ < 15


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("wholly", [True, False])
def test_separable_classes_end_soon_with_a_warning(n_classes, wholly):
    X, y = table(300, 4, n_classes)
    telling = y if wholly else (y == 1) & (np.arange(300) < 30)
    with pytest.warns(ConvergenceWarning, match="separable"):
        model = LogisticRegression(alpha=0).fit(np.column_stack([X, telling]), y)
    assert model.n_iter_ < 40


def test_an_unfinished_fit_names_its_cause():
    X, y = table(100, 3, 2)
    with pytest.warns(ConvergenceWarning, match="Increase the number of iterations"):
        LogisticRegression(max_iter=1).fit(X, y)
    with pytest.warns(ConvergenceWarning, match="badly scaled: column 1"):
        LogisticRegression(max_iter=1).fit(X * [1, 1e8, 1], y)
    with pytest.raises(ValueError, match="too large"):
        LogisticRegression().fit(X * 1e200, y)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"C": 2, "alpha": 2}, "not both"),
        ({"l1_ratio": 1, "solver": "lbfgs"}, "supports only 'l2'"),
        ({"class_weight": {0: -1}}, "not negative"),
        ({"class_weight": {0: 0, 1: 0}}, "at least one non-zero"),
    ],
)
def test_bad_parameters_leave_the_last_fit(params, message):
    X, y = table(50, 3, 2)
    model = LogisticRegression().fit(X, y)
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(**params).fit(X[:, :2], y)
    np.testing.assert_array_equal(model.predict_proba(X), before)


def test_a_warm_start_goes_on_from_a_pickle_and_refuses_another_shape():
    X, y = table(200, 4, 3)
    model = pickle.loads(pickle.dumps(LogisticRegression(warm_start=True).fit(X, y)))
    assert model.n_iter_ > 1
    assert model.fit(X, y).n_iter_ == 1
    with pytest.raises(ValueError, match="warm_start needs"):
        model.fit(X, y == 0)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_large_fits_give_the_same_bits_on_any_threads_and_copy_x_once_at_most(layout, n_classes):
    X, y = table(40_000, 60, n_classes)
    X, size = layout(X), X.size * (8 if layout is np.asarray else 12)
    threaded = LogisticRegression(n_jobs=3).fit(X, y)
    tracemalloc.start()
    alone = LogisticRegression(n_jobs=1).fit(X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    np.testing.assert_array_equal(alone.coef_, threaded.coef_)
    assert peak < size * (0.3 if layout is np.asarray else 1.3)


@pytest.mark.parametrize(
    "layout",
    [np.asfortranarray, lambda X: pd.DataFrame(X).astype({0: float}), pl.DataFrame],
    ids=["integers", "mixed frame", "polars"],
)
def test_a_table_that_must_be_converted_is_copied_once(layout):
    X, y = table(20_000, 60, 2)
    X = np.rint(10 * X).astype(int)
    plain, given = LogisticRegression().fit(X.astype(float), y), layout(X)
    tracemalloc.start()
    model = LogisticRegression(n_jobs=1).fit(given, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    np.testing.assert_array_equal(model.coef_, plain.coef_)
    np.testing.assert_array_equal(model.predict(given), plain.predict(X))
    assert peak < 1.5 * X.nbytes
