"""The solver against the optimality conditions themselves, and against libsvm."""

import numpy as np
import pytest
import sklearn.svm
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics.pairwise import pairwise_kernels

from fastlearn import svm
from fastlearn.svm._cache import RowCache
from fastlearn_kernels.svm import smo


@given(st.integers(0, 2**32))
@settings(max_examples=settings.default.max_examples // 2)
def test_the_solution_is_optimal(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rng.choice([4, 40, 300, 900]), rng.choice([2, 6]))).round(
        rng.choice([0, 9])
    )
    signal = np.sin(2 * X[:, 0]) + X[:, 1] + rng.choice([0.1, 1]) * rng.normal(size=len(X))
    name, kernel = rng.choice(["SVC", "SVR"]), str(rng.choice(["rbf", "rbf", "linear", "poly"]))
    params = {"kernel": kernel, "gamma": 0.3, "coef0": 1, "degree": 2}
    options = {"C": rng.choice([0.02, 1, 5]), "tol": rng.choice([1e-3, 1e-5])}
    weights = rng.choice([0.5, 1, 2], len(X))
    box, epsilon = options["C"] * weights, 0
    if name == "SVC":
        y = np.where(signal.argsort().argsort() > len(X) * 0.4, 1, -1)
        lower, upper = np.minimum(box * y, 0), np.maximum(box * y, 0)
    else:
        y, lower, upper = signal, -box, box
        options["epsilon"] = epsilon = rng.choice([0, 0.1, 0.7])
    gram = pairwise_kernels(X, metric=kernel, filter_params=True, gamma=0.3, coef0=1, degree=2)

    def solved(module, **more):
        model = getattr(module, name)(**params, **options | more).fit(X, y, weights)
        beta = np.zeros(len(X))
        beta[model.support_] = model.dual_coef_.ravel()
        return model, beta, beta @ gram @ beta / 2 - y @ beta + epsilon * np.abs(beta).sum()

    model, beta, objective = solved(svm, cache_size=rng.choice([0.001, 200]))
    assert ((lower <= beta) & (beta <= upper)).all()
    assert beta.sum() == pytest.approx(0, abs=1e-9)
    errors = y - gram @ beta - model.intercept_[0]
    gains = (errors - np.where(beta < 0, -epsilon, epsilon))[beta < upper]
    costs = (errors + np.where(beta > 0, -epsilon, epsilon))[beta > lower]
    rounding = 2e-7 * np.abs(beta).sum() ** 0.5 * 10  # of the float32 kernel values
    assert gains.max() - costs.min() < options["tol"] + rounding
    assert max(gains.max(), -costs.min()) < options["tol"] + rounding

    theirs, _, their_objective = solved(sklearn.svm)
    assert objective == pytest.approx(their_objective, rel=1e-5, abs=1e-5)
    method = "decision_function" if name == "SVC" else "predict"
    np.testing.assert_allclose(getattr(model, method)(X), getattr(theirs, method)(X), atol=0.03)


@given(st.integers(0, 2**32), st.sampled_from([0.0, 0.3]))
def test_violations(seed, epsilon):
    rng = np.random.default_rng(seed)
    beta, residuals = np.append(0.5, rng.choice([-1, -0.5, 0, 0.5, 1], 20)), rng.normal(size=21)
    dual, found = smo.Dual(beta, residuals, -np.ones(21), np.ones(21), epsilon), np.empty(21)
    smo.measure_violations(dual, np.arange(21), found)
    errors = residuals - (residuals - epsilon * np.sign(beta))[np.abs(beta) == 0.5].mean()
    gains = np.where(beta < 1, errors - np.where(beta < 0, -epsilon, epsilon), -np.inf)
    costs = np.where(beta > -1, errors + np.where(beta > 0, -epsilon, epsilon), np.inf)
    np.testing.assert_allclose(found, np.maximum(gains, -costs), atol=1e-12)


@pytest.mark.parametrize("name", ["SVC", "SVR"])
def test_shrinking_finds_the_same_optimum(name, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 4))
    y = (np.sin(2 * X[:, 0]) + X[:, 1] + rng.normal(size=len(X)) > 0) * 1.0
    narrowings, among = [], RowCache.among
    monkeypatch.setattr(RowCache, "among", lambda *args: narrowings.append(1) or among(*args))
    models = [getattr(each, name)(tol=1e-6).fit(X, y) for each in (svm, sklearn.svm)]
    assert narrowings
    method = "decision_function" if name == "SVC" else "predict"
    np.testing.assert_allclose(*(getattr(each, method)(X[:300]) for each in models), atol=1e-4)
