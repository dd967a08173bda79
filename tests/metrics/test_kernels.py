import numpy as np
import pytest
import sklearn.metrics.pairwise as theirs
from hypothesis import given
from scipy import sparse

from fastlearn.metrics import pairwise as ours
from tests.clouds import clouds
from tests.reference.distances import direct_distances

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(53, 7)), RNG.normal(size=(29, 7))
KERNELS = [
    ("rbf_kernel", {}),
    ("rbf_kernel", {"gamma": 3.5}),
    ("linear_kernel", {}),
    ("sigmoid_kernel", {}),
    ("sigmoid_kernel", {"gamma": 2, "coef0": -1}),
    ("polynomial_kernel", {}),
    ("polynomial_kernel", {"degree": 2.5, "gamma": 0.01, "coef0": 4}),
]


@pytest.mark.parametrize(("name", "params"), KERNELS)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 2e-7)])
@pytest.mark.parametrize("other", [Y, None], ids=["two", "square"])
def test_as_in_scikit_learn(name, params, dtype, tolerance, other):
    rows = [None if each is None else each.astype(dtype) for each in (X, other)]
    result = getattr(ours, name)(*rows, **params)
    exact = getattr(theirs, name)(
        *(None if each is None else each.astype(float) for each in rows), **params
    )
    assert result.dtype == dtype
    np.testing.assert_allclose(result, exact, rtol=tolerance, atol=1e-14)


@pytest.mark.parametrize(("name", "params"), KERNELS)
def test_large_sparse_input(name, params):
    one, other = (
        sparse.random_array((n, 9000), density=0.002, format="csr", rng=RNG) for n in (21, 300)
    )
    expected = getattr(theirs, name)(one, other, **params)
    np.testing.assert_allclose(getattr(ours, name)(one, other, **params), expected, rtol=1e-12)
    assert sparse.issparse(ours.linear_kernel(one, other, dense_output=False))


def test_exp_and_tanh_are_good_to_a_few_last_bits():
    column, one = (
        np.append(np.logspace(-160, 3, 4000), RNG.uniform(0, 27, 20_000))[:, None],
        [[1.0]],
    )
    expected = np.exp(-(column**2))
    np.testing.assert_allclose(
        ours.rbf_kernel(column, [[0.0]], 1), expected, rtol=5e-16, atol=1e-307
    )
    for sign in (1, -1):
        np.testing.assert_allclose(
            ours.sigmoid_kernel(sign * column, one, 1, 0), np.tanh(sign * column), rtol=1e-15
        )


@given(clouds())
def test_rbf_values_are_those_of_direct_differences(cloud):
    rows, queries, _ = cloud
    squares = direct_distances(queries, rows) ** 2
    gamma = 1 / (np.median(squares) or 1)
    result = ours.rbf_kernel(queries, rows, gamma)
    np.testing.assert_allclose(result, np.exp(-gamma * squares), atol=2e-12)
    assert result[0, -1] == 1


@pytest.mark.parametrize("params", [{"gamma": -1}, {"coef0": np.nan}, {"degree": "3"}])
def test_bad_parameters(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        ours.polynomial_kernel(X, **params)


def test_a_gram_matrix_too_large_is_refused_with_its_size():
    with pytest.raises(MemoryError, match=r"2,000,000 × 2,000,000 matrix needs 32,000\.0 GB"):
        ours.rbf_kernel(np.zeros((2_000_000, 1)))
