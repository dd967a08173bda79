"""The kernels give NumPy's loss and gradient, and the Hessian is the gradient's derivative."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fastlearn.linear_model.logistic._curvature import Exact, Penalty
from fastlearn.linear_model.logistic._loss import Loss
from tests.linear_model.logistic.tables import table
from tests.reference.logistic import loss_and_gradient


@given(
    st.sampled_from([1, 5, 16, 129, 700]),
    st.sampled_from([1, 3, 4, 9, 22, 700]),
    st.sampled_from([2, 2, 3, 7]),
    st.sampled_from([np.asarray, sparse.csr_array]),
    st.sampled_from([np.float64, np.float32]),
    st.sampled_from([0, 0.3, 500]),
)
def test_loss_and_gradient(n_rows, n_features, n_classes, layout, dtype, size):
    rng = np.random.default_rng(n_rows * n_features)
    X, y = table(n_rows, n_features, n_classes, density=0.7)
    X, weights = X.astype(dtype), rng.poisson(1, n_rows) + (np.arange(n_rows) == 0)
    loss = Loss(layout(X), y.astype(np.uint32), n_classes, weights)
    coef = size * rng.normal(size=loss.shape)
    for found, expected in zip(loss.at(coef), loss_and_gradient(X, y, weights, coef), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_the_exact_curvature_undoes_a_change_of_the_gradient(n_classes, layout):
    rng = np.random.default_rng(0)
    X, y = table(900, 5, n_classes)
    loss = Loss(layout(X + 3), y.astype(np.uint32), n_classes, rng.random(900))
    l2 = np.array([[0.1]] * 5 + [[0]])
    coef, move = rng.normal(size=(2, *loss.shape)) / 9
    move -= move.mean(axis=1, keepdims=True) * (n_classes > 2)
    change = (loss.at(coef + 1e-5 * move)[1] - loss.at(coef - 1e-5 * move)[1]) / 2e-5 + l2 * move
    found = Exact(loss, Penalty(0 * l2, l2, True), coef).solve(change, None, 1e-9)
    np.testing.assert_allclose(found[:-1], move[:-1], atol=1e-6)
