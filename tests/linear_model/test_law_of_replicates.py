"""Each replicate of a linear model predicts what a plain fit on its rows predicts."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone

from fastlearn import bias_variance
from fastlearn.linear_model import LinearRegression, Ridge
from fastlearn.replicates import Bag, Pool, Query, Replicate, prepare_pool
from tests.linear_model.tables import table
from tests.replicates.test_law import assert_law

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

OPTIONS = {"sampler": "bootstrap", "n_replicates": 4, "keep_predictions": True, "random_state": 0}


def study_and_law(estimator, X, y, X_test, tolerance, weights=None):
    y_test = np.zeros((X_test.shape[0], *y.shape[1:]))
    result = bias_variance(
        estimator, X, y, X_test=X_test, y_test=y_test, sample_weight=weights, **OPTIONS
    )
    assert_law(result, X, y, weights, X_test, tolerance)
    return result.path


@given(st.integers(0, 2**32), st.sampled_from([None, 0, 0.7]), st.booleans(), st.booleans())
def test_studies(seed, alpha, fit_intercept, positive):
    rng = np.random.default_rng(seed)
    X, y, weights = table(rng)
    assume(weights is None or len(X) > 7)
    estimator = LinearRegression() if alpha is None else Ridge(alpha)
    estimator.set_params(fit_intercept=fit_intercept, positive=positive)
    # The test rows obey none of the pool's dependences, so only the shortest fit agrees on them.
    X_test = rng.normal(size=(5, X.shape[1]))
    if not positive and rng.random() < 0.3:
        X, X_test = sparse.csr_array(X), sparse.csr_array(X_test)
    path = study_and_law(estimator, X, y, X_test, 1e-6, weights)
    assert path == ("shared" if X.shape[0] > X.shape[1] else "refit")


@given(st.integers(0, 2**32))
def test_sweeps_with_an_ensembles_weights_and_few_rows(seed):
    rng = np.random.default_rng(seed)
    X, y, _ = table(rng)
    assume(len(X) > X.shape[1])
    sweep = [Ridge(0), Ridge(2, fit_intercept=False), Ridge(solver="lsqr"), Ridge(0.1), Ridge(30)]
    queries = {"test": rng.normal(size=(4, X.shape[1])), "train": X}
    shared_fits = prepare_pool(sweep, Pool(X, y, None, queries, None))
    assert sorted(shared_fit.positions for shared_fit in shared_fits) == [[0, 3, 4], [1]]

    rows = np.sort(rng.integers(len(X), size=rng.choice([1, 4, 2 * len(X)])))
    counts, boosted = np.bincount(rows, minlength=len(X)).astype(np.uint32), rng.random(len(X))
    bagged = rng.integers(3, size=len(rows)) + (np.arange(len(rows)) == 0)
    bag = Bag(*(np.bincount(rows, each, len(X)).astype(np.uint32) for each in (bagged, bagged > 0)))
    replicates = [
        Replicate(counts, 0),
        Replicate(counts, 0, boosted),
        Replicate(counts, 0, bag=bag),
    ]
    for shared_fit in shared_fits:
        for model, weights in zip(
            shared_fit.fit(replicates), [None, boosted[rows], bagged], strict=True
        ):
            plain = [clone(sweep[at]).fit(X[rows], y[rows], weights) for at in shared_fit.positions]
            assert model.sizes() == [each.coef_.size for each in plain]
            for asked in (Query(), Query("train", np.array([1, 0, 1]))):
                expected = [each.predict(asked.of(queries)) for each in plain]
                np.testing.assert_allclose(model.predict(asked), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("n_rows", "degree", "path", "tolerance"),
    [(10, 9, "shared", 1e-6), (200, 9, "shared", 1e-8), (200, 25, "refit", 0)],
)
def test_polynomials(n_rows, degree, path, tolerance):
    x = np.linspace(0, 1, n_rows)
    X = x[:, None] ** np.arange(1, degree + 1)
    y = np.sin(2 * np.pi * x) + np.random.default_rng(0).normal(0, 0.3, n_rows)
    assert study_and_law(LinearRegression(), X, y, X, tolerance) == path


def test_an_outlier_costs_nothing_to_replicates_without_it():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(50, 3)), rng.normal(size=50)
    X[0, 1], y[0] = 1e12, 1e14
    (shared_fit,) = prepare_pool([Ridge()], Pool(X, y, None, {"test": X[1:]}, None))
    (model,) = shared_fit.fit([Replicate((np.arange(50) > 0).astype(np.uint32), 0)])
    np.testing.assert_allclose(model.predict(Query())[0], Ridge().fit(X[1:], y[1:]).predict(X[1:]))


@pytest.mark.parametrize("n_features", [6, 150])
def test_blocks_and_threads_change_no_bit(n_features):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(5000, n_features)), rng.normal(size=5000)
    options = OPTIONS | {"n_replicates": 12}
    one, many = (bias_variance(Ridge(), X, y, n_jobs=n_jobs, **options) for n_jobs in (1, 3))
    np.testing.assert_array_equal(one.predictions, many.predictions)
    assert_law(one, X, y, tolerance=1e-12)

    (shared_fit,) = prepare_pool([Ridge()], Pool(X, y, None, {"test": X}, None))
    counts = rng.poisson(1, 5000).astype(np.uint32)
    block = [Replicate(counts[::-1], 0, rng.random(5000)), Replicate(counts, 0)]
    alone, together = (shared_fit.fit(each)[-1].predict(Query()) for each in (block[1:], block))
    np.testing.assert_array_equal(alone, together)


def test_frames_are_checked_by_name():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["a", "b"])
    assert bias_variance(LinearRegression(), frame, frame.a, **OPTIONS).loss < 1e-25
    with pytest.raises(ValueError, match="feature names"):
        bias_variance(Ridge(), frame, frame.a, X_test=frame[["b", "a"]], y_test=frame.a)
