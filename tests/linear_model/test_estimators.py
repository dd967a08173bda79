import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import linear_model as theirs
from sklearn.datasets import load_diabetes, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_info, threadpool_limits

from fastlearn._parallel.blas import one_blas_thread
from fastlearn.linear_model import LinearRegression, Ridge, _direct
from fastlearn.linear_model._problem import Problem
from tests.linear_model.tables import table
from tests.reference.least_squares import by_fractions, by_svd

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SEEDS = st.integers(0, 2**32)
BOTH = pytest.mark.parametrize("learner", [LinearRegression, Ridge])
X_DIABETES, Y_DIABETES = load_diabetes(return_X_y=True)


@parametrize_with_checks(
    [LinearRegression(), LinearRegression(positive=True), Ridge(), Ridge(positive=True)]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_diabetes():
    model = LinearRegression().fit(X_DIABETES[:-20], Y_DIABETES[:-20])
    X, y = X_DIABETES[-20:], Y_DIABETES[-20:]
    assert np.mean((model.predict(X) - y) ** 2) == pytest.approx(2004.519, abs=5e-4)
    assert model.score(X, y) == pytest.approx(0.58509, abs=5e-6)


@given(SEEDS, st.sampled_from([None, 0, 1e-3, 5]), st.booleans())
def test_the_shortest_best_fit(seed, alpha, fit_intercept):
    rng = np.random.default_rng(seed)
    X, y, weights = table(rng)
    model = LinearRegression() if alpha is None else Ridge(alpha)
    layout = rng.choice([np.asarray, np.asfortranarray, sparse.csr_array, sparse.coo_matrix])
    model.set_params(fit_intercept=fit_intercept).fit(layout(X), y, weights)
    coef, intercept = by_svd(X, y, weights, alpha or 0, fit_intercept)
    np.testing.assert_allclose(model.coef_.T.reshape(coef.shape), coef, atol=1e-7)
    np.testing.assert_allclose(model.intercept_, intercept, atol=1e-7)
    np.testing.assert_allclose(
        model.predict(layout(X)), (X @ coef + intercept).reshape(y.shape), atol=1e-7
    )


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge"])
@pytest.mark.parametrize("outputs", [(), (1,), (3,)])
@pytest.mark.parametrize("shape", [(30, 4), (5, 9)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_attributes_are_scikit_learns(name, outputs, shape, dtype):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=shape).astype(dtype), rng.normal(size=(shape[0], *outputs))
    ours, peer = globals()[name]().fit(X, y), getattr(theirs, name)().fit(X, y)
    for attribute, expected in vars(peer).items():
        if isinstance(expected, np.ndarray | np.floating):
            np.testing.assert_allclose(getattr(ours, attribute), expected, atol=1e-5, strict=True)
        elif not attribute.startswith("_") and attribute != "n_iter_":
            assert getattr(ours, attribute) == expected, attribute
    np.testing.assert_allclose(ours.predict(X), peer.predict(X), atol=1e-5, strict=True)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("scale", [1e7, 1e16, 1e-150, 1e170])
def test_units_decide_nothing(layout, scale):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    y = X @ [2, 3] + 1
    for model in (LinearRegression(), Ridge(0)):
        model.fit(layout(X * [scale, 1]), y)
        np.testing.assert_allclose(model.coef_, [2 / scale, 3], rtol=1e-12)
        assert model.score(layout(X * [scale, 1]), y) == 1


def test_copies_of_a_large_column_share_it_beside_a_small_one():
    large, small = np.random.default_rng(0).normal(size=(2, 500))
    model = LinearRegression().fit(
        np.column_stack([large, large, small]) * [1e7, 1e7, 1e-7], large + small
    )
    np.testing.assert_allclose(model.coef_, [0.5e-7, 0.5e-7, 1e7], rtol=1e-10)
    assert model.rank_ == 2


@pytest.mark.parametrize("alpha", [0, 1e-18, np.exp(-18), 1, 1e30])
@pytest.mark.parametrize("n_rows", [10, 100])
def test_a_degree_nine_polynomial(alpha, n_rows):
    x = np.linspace(0, 1, n_rows)
    X = x[:, None] ** np.arange(1, 10)
    y = np.sin(2 * np.pi * x) + np.random.default_rng(0).normal(0, 0.3, n_rows)
    model = (Ridge(alpha) if alpha else LinearRegression()).fit(X, y)
    np.testing.assert_allclose(model.coef_, by_fractions(X, y, alpha), rtol=1e-7)
    if n_rows == 10 and not alpha:
        np.testing.assert_allclose(model.predict(X), y, atol=1e-8)


@pytest.mark.parametrize("gap", [1e-2, 1e-4, 1e-6, 1e-8, 1e-10])
def test_nearly_dependent_columns_are_kept(gap):
    X = np.random.default_rng(0).normal(size=(100, 3))
    X[:, 2] = X[:, 0] + gap * X[:, 2]
    y = X @ [1, 2, 3]
    np.testing.assert_allclose(
        LinearRegression().fit(X, y).coef_, [1, 2, 3], atol=1e-14 / gap + 1e-10
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exact_dependence_stays_on_the_fast_route(dtype, monkeypatch):
    monkeypatch.delattr(_direct, "_factor_rows")
    X, y = make_classification(60_000, 20, n_informative=10, random_state=0)
    model = LinearRegression().fit(X.astype(dtype), y)
    assert model.rank_ == 18
    np.testing.assert_allclose(model.coef_, theirs.LinearRegression().fit(X, y).coef_, atol=1e-7)


@pytest.mark.parametrize(("remainder", "rank"), [(0, 10), (1e-8, 11), (1, 11)])
def test_one_row_can_break_a_dependence(remainder, rank, monkeypatch):
    X = np.random.default_rng(0).normal(size=(60_000, 11)) + 5
    X[:, 0] = X[:, 1] - 2 * X[:, 10] + 3
    X[31_337, 0] += remainder
    if not remainder:
        monkeypatch.delattr(Problem, "squares_along")  # the first pass is enough
    assert LinearRegression().fit(X, X[:, 3]).rank_ == rank


def test_many_blocks_on_the_stable_route():
    x = np.random.default_rng(0).random(150_000)
    X = x[:, None] ** np.arange(1, 10)
    np.testing.assert_allclose(LinearRegression().fit(X, X.sum(axis=1)).coef_, 1, atol=1e-7)


@pytest.mark.parametrize("alpha", [0, 2])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_offsets_cost_no_precision(alpha, layout):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 3)) + np.array([1e8, -1e12, 0])
    y = rng.normal(size=60) + 1e10
    np.testing.assert_allclose(
        Ridge(alpha).fit(layout(X), y).coef_, by_fractions(X, y, alpha), rtol=1e-12
    )


def test_a_dependence_that_an_offset_has_rounded_is_still_one():
    X = np.random.default_rng(0).normal(size=(300, 2))
    X = np.column_stack([X, X.sum(axis=1)])
    model = LinearRegression().fit(X + 1e8, 3 * X[:, 2])
    np.testing.assert_allclose(model.coef_, [1, 1, 2], atol=1e-6)


@BOTH
@pytest.mark.parametrize("shape", [(1, 1), (1, 3), (9, 2)])
def test_constant_features_give_the_mean(learner, shape):
    y = np.arange(shape[0]) + 0.5
    model = learner().fit(np.full(shape, 100.1), y)
    assert not model.coef_.any()
    assert model.intercept_ == pytest.approx(y.mean())


def test_a_coarse_tol_cuts_as_in_scikit_learn():
    ours, peer = (
        each(tol=0.1).fit(X_DIABETES, Y_DIABETES)
        for each in (LinearRegression, theirs.LinearRegression)
    )
    assert ours.rank_ == peer.rank_ < 10
    np.testing.assert_allclose(ours.coef_, peer.coef_)


@given(SEEDS, st.sampled_from([0, 0.5]))
def test_positive_fits_are_optimal(seed, alpha):
    X, y, weights = table(np.random.default_rng(seed))
    model = (Ridge(alpha) if alpha else LinearRegression()).set_params(positive=True)
    coef = model.fit(X, y, weights).coef_.T
    residuals = (model.predict(X) - y).T * (1 if weights is None else weights)
    gradient = X.T @ residuals.T + alpha * coef
    assert (coef >= 0).all()
    np.testing.assert_allclose(np.where(coef > 0, gradient, gradient.clip(max=0)), 0, atol=1e-6)


def test_positive_copies_share_equally():
    x, z = np.random.default_rng(0).normal(size=(2, 50))
    model = LinearRegression(positive=True).fit(np.column_stack([x, x, -x, z]), 4 * x + z)
    np.testing.assert_allclose(model.coef_, [2, 2, 0, 1], atol=1e-12)


@pytest.mark.parametrize("solver", ["cholesky", "svd", "sag", "saga", "lsqr", "sparse_cg", "lbfgs"])
def test_every_solver_with_a_penalty_for_each_target(solver):
    y, weights = np.column_stack([Y_DIABETES, -Y_DIABETES]) / 100, np.arange(442) % 3
    options = {"alpha": [0.1, 3], "positive": solver == "lbfgs"}
    ours = Ridge(solver=solver, tol=1e-13, **options).fit(X_DIABETES + 2, y, weights)
    peer = theirs.Ridge(tol=1e-13, **options).fit(X_DIABETES + 2, y, weights)
    np.testing.assert_allclose(ours.coef_, peer.coef_, atol=1e-4 if solver == "lbfgs" else 1e-9)
    assert ours.solver_ == solver


@pytest.mark.parametrize("solver", ["lsqr", "sparse_cg", "lbfgs"])
def test_max_iter_stops_an_iterative_solver(solver):
    model = Ridge(solver=solver, positive=solver == "lbfgs", max_iter=1, tol=1e-12)
    with pytest.warns(ConvergenceWarning, match=f"{solver} solver did not converge in 1 "):
        model.fit(X_DIABETES, Y_DIABETES)


def test_a_large_sparse_matrix_with_uneven_scales():
    rng = np.random.default_rng(0)
    X = sparse.random_array((6000, 200), density=0.02, format="csr", rng=rng)
    y = X @ rng.normal(size=200) + 5
    X.data[X.indices == 0] *= 1e7
    model = LinearRegression().fit(X[:50], y[:50]).fit(X, y)
    assert model.score(X, y) > 1 - 1e-9
    assert not hasattr(model, "rank_")
    exact = Ridge().fit(X.toarray(), y)
    for solver, tolerance in [("auto", 1e-2), ("sag", 1e-8)]:
        ridge = Ridge(solver=solver).fit(X, y)
        np.testing.assert_allclose(ridge.predict(X), exact.predict(X), atol=tolerance)
        assert ridge.n_iter_ > 1


@BOTH
def test_threads_change_no_bit_and_blas_is_left_as_it_was(learner):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(6000, 200)), rng.normal(size=6000)
    before = threadpool_info()
    one, many = (learner(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3))
    assert threadpool_info() == before
    with threadpool_limits(1):
        limited = learner().fit(X, y)
    np.testing.assert_array_equal([many.coef_, limited.coef_], [one.coef_] * 2)


def test_any_thread_may_lift_the_blas_limit():
    def counts():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    before, first, second = counts(), one_blas_thread(), one_blas_thread()
    with ThreadPoolExecutor(1) as other:
        first.__enter__()
        other.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        assert other.submit(counts).result() == {1}
        other.submit(second.__exit__, None, None, None).result()
        assert counts() == before
        with threadpool_limits(1):
            assert counts() == {1}


@BOTH
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("weight", [None, 0, 2])
@pytest.mark.parametrize("n_rows", [5, 442, 60_000])
def test_nan_and_infinity_are_found_in_any_row(learner, bad, weight, n_rows):
    X, y = np.resize(X_DIABETES, (n_rows, 10)), np.resize(Y_DIABETES, n_rows)
    model = learner().fit(X, y)
    X[0 if weight == 2 else 3, 4] = bad
    weights = None if weight is None else np.where(np.arange(n_rows) == 3, weight, 1)
    with pytest.raises(ValueError, match=r"contains (NaN|infinity)"):
        model.fit(X, y, weights)
    with pytest.raises(ValueError, match=r"contains (NaN|infinity)"):
        model.predict(X)


@pytest.mark.parametrize(
    ("model", "X", "y", "weights", "message"),
    [
        (Ridge([1, 2]), [[0], [1]], [0, 1], None, "number of penalties"),
        (Ridge([-1]), [[0], [1]], [0, 1], None, "not negative"),
        (Ridge(solver="lbfgs"), [[0], [1]], [0, 1], None, "only when positive"),
        (Ridge(solver="svd", positive=True), [[0], [1]], [0, 1], None, "does not support positive"),
        (Ridge(), [[0], [1]], ["a", "b"], None, "needs numbers"),
        (Ridge(), [[0], [1]], [0, 1], [1, -1], "Negative values"),
        (Ridge(), [[0], [1]], [0, 1], [0, 0], "non-zero"),
        (LinearRegression(), [[-1.7e308], [1.7e308]], [0, 1], None, "too far apart"),
        (LinearRegression(), [[0], [1e-200]], [0, 1e200], None, "too large for float64"),
    ],
)
def test_bad_input(model, X, y, weights, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y, weights)


@BOTH
def test_inputs_are_never_changed_and_feature_names_are_pickled(learner):
    frame, y = load_diabetes(return_X_y=True, as_frame=True)
    X = frame.to_numpy(copy=True)
    learner(copy_X=False).fit(X, y, np.arange(442))
    np.testing.assert_array_equal(X, X_DIABETES)
    model = pickle.loads(pickle.dumps(learner().fit(frame, y)))
    assert model.score(frame, y) > 0.4
    with pytest.raises(ValueError, match="feature names"):
        model.predict(pd.DataFrame(X, columns=frame.columns[::-1]))
