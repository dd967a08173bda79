"""The kernels' sums are NumPy's, at every width and around the edges of a chunk."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.linalg import lsqr

from fastlearn._parallel.threads import Workers
from fastlearn.linear_model._iterative import _CentredMatrix, _sparse_lsqr
from fastlearn.linear_model._problem import Problem, aligned_empty, empty_chunk
from fastlearn_kernels.arrays import readonly
from fastlearn_kernels.linear.logistic import add_column_moments
from fastlearn_kernels.linear.moments import CHUNK_ROWS, add_replicate_moments
from tests.processes import run_python

ROWS = st.sampled_from([1, 5, CHUNK_ROWS, CHUNK_ROWS + 1, 700])


@given(ROWS, st.integers(1, 150), st.integers(1, 5), st.integers(0, 2**32))
def test_moments_and_squares(n_rows, n_features, n_targets, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(n_rows, n_features)), rng.normal(size=(n_rows, n_targets))
    weights, given_X = rng.random(n_rows) if seed % 2 else None, X
    if seed % 3 == 0:
        X[:, 1:] *= rng.random((n_rows, n_features - 1)) < 0.01
        given_X = sparse.csr_array(X)
    problem = Problem(given_X, y, weights, True, Workers(1))
    weights = np.ones(n_rows) if weights is None else weights
    table = np.column_stack([np.ones(n_rows), X, y]) - problem.shift
    expected = (table.T * weights) @ table[:, : 1 + n_features]
    np.testing.assert_allclose(np.tril(problem.moments), np.tril(expected), atol=1e-10)

    directions, offset = rng.normal(size=(rng.integers(1, 16), n_features)), X[0]
    along = (table[:, problem.features] - offset) @ directions.T
    np.testing.assert_allclose(problem.squares_along(directions, offset), weights @ along**2)


@pytest.mark.parametrize("dtype", [np.uint32, np.float64])
@given(ROWS, st.integers(1, 40))
def test_replicate_moments(dtype, n_rows, n_columns):
    rng = np.random.default_rng(n_rows * n_columns)
    table = aligned_empty(n_rows, n_columns)
    table[:] = rng.normal(size=table.shape)
    weights = (rng.poisson(1, (3, n_rows)) * [[1], [0], [1.5]]).astype(dtype)
    packed, width = empty_chunk(n_columns), table.shape[1]
    moments = np.zeros((3, packed.shape[1], packed.shape[1]))
    scratch = np.empty(CHUNK_ROWS, np.uint32), np.empty(CHUNK_ROWS), packed
    add_replicate_moments(table, readonly(weights), *scratch, moments)
    expected = np.einsum("br,ri,rj->bij", weights, table, table)
    np.testing.assert_allclose(np.tril(moments[:, :width, :width]), np.tril(expected), atol=1e-10)


@given(st.integers(1, 60), st.integers(1, 40), st.sampled_from([0, 0.3]), st.integers(0, 2**32))
def test_lsqr_takes_scipys_steps(n_rows, n_features, alpha, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows + 5, n_features + 4))
    X[:, 1:] *= rng.random(X[:, 1:].shape) < 0.5
    y, weights = rng.normal(size=(len(X), 1)), rng.random(len(X)) + 0.1
    design = _CentredMatrix(Problem(sparse.csr_array(X), y, weights, True, Workers(1)))
    centred = (X - np.average(X, 0, weights)) * np.sqrt(weights)[:, None]
    target = design.targets[:, 0]
    expected = lsqr(centred, target, np.sqrt(alpha), 0, 0, 0, iter_lim=2)
    coef, _, _, condition = _sparse_lsqr(design, target, alpha, 0, 2)
    np.testing.assert_allclose(coef, expected[0], atol=1e-9)
    assert condition == pytest.approx(expected[6])
    has_zeros = ~X.all(axis=0)
    np.testing.assert_allclose(design.column_squares[has_zeros], weights @ X[:, has_zeros] ** 2)


@given(ROWS, st.integers(1, 40))
def test_column_moments(n_rows, n_columns):
    rng = np.random.default_rng(n_rows * n_columns)
    X, weights, found = (
        rng.normal(size=(n_rows, n_columns)),
        rng.random(n_rows),
        np.ones((2, n_columns)),
    )
    add_column_moments(readonly(X), weights, *found)
    np.testing.assert_allclose(found - 1, [weights @ X, weights @ X**2], atol=1e-10)


def test_the_width_of_the_registers_changes_no_bit(tmp_path):
    code = """
        import numpy as np
        from fastlearn_kernels import simd
        simd.REGISTER_LANES = {}
        from fastlearn import bias_variance
        from fastlearn.linear_model import Ridge
        X = np.random.default_rng(0).normal(size=(400, 34))
        for each in (X[:, :2], X[:, :18], X):
            result = bias_variance(Ridge(), each, X[:, -1], n_replicates=30, random_state=0)
            print(result.variance.hex(), Ridge().fit(each, X[:, -1]).coef_.tobytes().hex())
    """
    outputs = [run_python(code.format(n), NUMBA_CACHE_DIR=tmp_path / str(n)) for n in (4, 8)]
    assert outputs[0] == outputs[1]
