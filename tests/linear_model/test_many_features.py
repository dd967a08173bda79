"""Beyond 128 features: LSQR for sparse rows, panels for dense ones, and a spectrum that waits."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import linear_model as theirs

from bench.workloads import onehot, text
from fastlearn import to_sklearn
from fastlearn._parallel.threads import Workers
from fastlearn.linear_model import LinearRegression, Ridge, _iterative, _panels
from fastlearn.linear_model._problem import Problem
from tests.linear_model.tables import table
from tests.reference.least_squares import by_svd

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

CODES, WORDS = onehot(900, 200).X, text(150, 600).X
RNG = np.random.default_rng(0)
TARGETS, WEIGHTS = RNG.normal(size=(900, 2)) + 1e3, RNG.integers(4, size=900) / 2


def model_of(alpha, **params):
    return Ridge(alpha, **params) if alpha else LinearRegression(**params)


@pytest.fixture
def patient(monkeypatch):
    """LSQR may take as many steps as it would on a larger matrix."""
    monkeypatch.setattr(_iterative, "_VALUES_PER_CELL", 3000)


@pytest.mark.parametrize("X", [CODES, WORDS], ids=["codes", "words"])
@pytest.mark.parametrize("alpha", [0, 0.5])
@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_lsqr_is_exact(X, alpha, fit_intercept, is_weighted, patient, monkeypatch):
    monkeypatch.delattr(Problem, "over_blocks")
    monkeypatch.delattr(Problem, "shifted")
    y, weights = TARGETS[: X.shape[0]], WEIGHTS[: X.shape[0]] + 0.5 if is_weighted else None
    model = model_of(alpha, fit_intercept=fit_intercept).fit(X, y, weights)
    coef, intercept = by_svd(X.toarray(), y, weights, alpha, fit_intercept)
    np.testing.assert_allclose(model.coef_.T, coef, atol=1e-9 * np.abs(coef).max())
    np.testing.assert_allclose(model.intercept_, intercept, atol=1e-8)


def near_copy(X, gap):
    return X[:, 0] + gap * np.sin(np.arange(len(X)))


@pytest.mark.parametrize("alpha", [0, 1e-9, 1])
@pytest.mark.parametrize(
    "change",
    [
        lambda X: np.column_stack([X, near_copy(X, 1e-4)]),
        lambda X: np.column_stack([X, near_copy(X, 1e-8)]),
        lambda X: np.column_stack([X, near_copy(X, 1) * 1e-170]),
        lambda X: np.column_stack([X, near_copy(X, 1) * 1e9]),
        lambda X: np.column_stack([X, near_copy(X, 1) + 1e9, np.full(len(X), 0.1)]),
        lambda X: np.column_stack([X, X[:, 0] / 3 + X[:, 30] / 7]).astype(np.float32),
        lambda X: X * 1e-170,
        lambda X: X * 1e170,
    ],
)
def test_hard_columns_give_what_they_give_when_dense(change, alpha, patient):
    X, y = change(CODES.toarray()), TARGETS[:, 0]
    dense, found = (model_of(alpha).fit(each, y, WEIGHTS) for each in (X, sparse.csr_array(X)))
    tolerance = 1e-5 * np.abs(dense.coef_).max()
    np.testing.assert_allclose(found.coef_, dense.coef_, atol=tolerance)


@pytest.mark.parametrize("scale", [0, 1e-250, 1e250])
def test_targets_of_any_size(scale, patient):
    plain, scaled = (Ridge().fit(CODES, TARGETS[:, 0] * each) for each in (1, scale))
    np.testing.assert_allclose(scaled.coef_, plain.coef_ * scale, atol=1e-9 * scale)


@pytest.mark.parametrize("alpha", [0, 0.01, 1])
@pytest.mark.parametrize("data", [onehot(6000, 200), text(400, 5000)], ids=["codes", "words"])
def test_large_sparse_fits_are_as_near_as_scikit_learns(data, alpha, monkeypatch):
    monkeypatch.setattr(_iterative, "_CALL_VALUES", 200_000)
    ours = model_of(alpha)
    peer = getattr(theirs, type(ours).__name__)(**({"alpha": alpha} if alpha else {}))
    found, rival = (each.fit(data.X, data.y).coef_ for each in (ours, peer))
    exact = peer.set_params(tol=1e-13).fit(data.X, data.y).coef_
    assert np.linalg.norm(found - exact) <= 1.01 * np.linalg.norm(rival - exact)


@pytest.mark.parametrize(
    "X", [CODES, CODES.toarray(), WORDS.toarray()], ids=["csr", "tall", "wide"]
)
@pytest.mark.parametrize(
    "passed", [lambda m: m, lambda m: pickle.loads(pickle.dumps(m)), to_sklearn]
)
def test_the_spectrum_is_that_of_the_last_fit(X, passed, patient):
    X, y, weights = X.copy(), TARGETS[: X.shape[0]], WEIGHTS[: X.shape[0]] + 1
    peer = theirs.LinearRegression().fit(X.toarray() if sparse.issparse(X) else X, y, weights)
    model = LinearRegression().fit(X[:9], y[:9]).fit(X, y, weights)
    X *= 2
    weights[::2] = 7
    model = passed(model)
    assert model.rank_ == peer.rank_
    np.testing.assert_allclose(model.singular_, peer.singular_, atol=1e-9)
    assert not hasattr(model, "_spectrum")
    assert not hasattr(LinearRegression(), "rank_")


@pytest.mark.parametrize(
    ("part", "at", "value"),
    [("indices", 5, 200), ("indices", 5, -1), ("indptr", 3, 10**6), ("data", 5, np.nan)],
)
def test_a_damaged_sparse_matrix_is_refused(part, at, value):
    model, X = Ridge().fit(CODES, TARGETS), CODES.copy()
    getattr(X, part)[at] = value
    for call in (lambda: model.predict(X), lambda: model.fit(X, TARGETS)):
        with pytest.raises(ValueError, match=r"ind|NaN"):
            call()
    with pytest.raises(ValueError, match="199 features"):
        model.predict(CODES[:, 1:])


@given(st.integers(0, 2**32), st.sampled_from([0, 1e-12, 2]), st.booleans())
def test_panels_change_no_answer(seed, alpha, fit_intercept):
    X, y, weights = table(np.random.default_rng(seed))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_panels, "PANEL", 2)
        patch.setattr(_panels, "_QR_PANEL", 2)
        model = model_of(alpha, fit_intercept=fit_intercept).fit(X, y, weights)
    whole = model_of(alpha, fit_intercept=fit_intercept).fit(X, y, weights)
    np.testing.assert_allclose(model.coef_, whole.coef_, atol=1e-7)


@pytest.mark.parametrize("shape", [(60, 41), (25, 41)])
@pytest.mark.parametrize("n_threads", [1, 3])
def test_factors_in_panels(shape, n_threads, monkeypatch):
    monkeypatch.setattr(_panels, "PANEL", 8)
    monkeypatch.setattr(_panels, "_QR_PANEL", 4)
    X, y = np.random.default_rng(0).normal(size=shape), np.arange(shape[0])[:, None]
    X[:, 8:16], X[:, 20] = X[:, :8], X[:, 3] + X[:, 17]
    rank = min(shape[0], 32)
    with Workers(n_threads):
        gram = _panels.gram(X)
        upper, order = _panels.cholesky(np.tril(gram), 1e-8)
        whole, _ = _panels.cholesky(np.tril(gram) + np.eye(41))
        assert not len(_panels.cholesky(gram - np.eye(41) / 1e6)[0])
        triangle, turned, pivots = _panels.qr(X, y, pivoting=True)
    np.testing.assert_allclose(gram, X.T @ X, atol=1e-12)
    np.testing.assert_allclose(whole, np.linalg.cholesky(gram + np.eye(41)).T, atol=1e-10)
    for factor, columns in ((upper, X[:, order]), (triangle, X[:, pivots])):
        np.testing.assert_allclose(factor.T @ factor, columns.T @ columns, atol=1e-8)
        assert (np.abs(factor.diagonal()) > 1e-6).tolist() == [
            at < rank for at in range(len(factor))
        ]
    np.testing.assert_allclose(triangle.T @ turned, X[:, pivots].T @ y, atol=1e-9)


def test_a_small_remainder_in_an_early_panel_hides_no_dependence(monkeypatch):
    monkeypatch.setattr(_panels, "PANEL", 2)
    monkeypatch.setattr(_panels, "_QR_PANEL", 2)
    a, b, c = np.random.default_rng(0).normal(size=(3, 50))
    model = LinearRegression().fit(np.column_stack([a, a + 1e-9 * b, c, b + 50]), 2 * a + c)
    assert model.rank_ == 3
    np.testing.assert_allclose(model.coef_, [1, 1, 1, 0], atol=1e-8)


@pytest.mark.parametrize("weights", [None, WEIGHTS[:40]], ids=["equal", "weighted"])
def test_wide_rows_are_solved_in_blocks_of_columns(weights):
    X, y = np.random.default_rng(0).normal(5, 1, (40, 12_000)), TARGETS[:40]
    one, two = (Ridge(3, n_jobs=n_jobs).fit(X, y, weights) for n_jobs in (1, 2))
    expected = theirs.Ridge(3, solver="svd").fit(X, y, weights)
    np.testing.assert_allclose(one.coef_, expected.coef_, atol=1e-12)
    np.testing.assert_allclose(one.intercept_, expected.intercept_, rtol=1e-10)
    np.testing.assert_array_equal(one.coef_, two.coef_)
