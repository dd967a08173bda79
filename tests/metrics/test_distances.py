import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.metrics.pairwise as theirs
from hypothesis import given
from scipy import sparse
from scipy.spatial.distance import cdist

from fastlearn.metrics import _rows
from fastlearn.metrics.pairwise import euclidean_distances, pairwise_distances
from tests.clouds import clouds, some_weights
from tests.reference.distances import direct_distances, gower

RNG = np.random.default_rng(0)
X, Y = (RNG.integers(4, size=(n, 6)) * RNG.choice([0, 0.7], (n, 6)) for n in (45, 70))
X[3] = Y[5] = 0


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@given(clouds())
def test_distances_are_those_of_direct_differences(storage, cloud):
    rows, queries, rng = cloud
    p, weights = rng.choice([2, 2, 2, 1, np.inf, 1.5]), some_weights(rng, rows.shape[1])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_rows, "densified", storage)
        result = pairwise_distances(queries, rows, "minkowski", p=p, feature_weights=weights)
    np.testing.assert_allclose(
        result, direct_distances(queries, rows, p, weights), rtol=2e-12, atol=0
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
@pytest.mark.parametrize(
    ("metric", "params"),
    [(name, {}) for name in ("euclidean", "l1", "cosine", "chebyshev", "hamming", "sqeuclidean")]
    + [(name, {}) for name in ("canberra", "jaccard", "nan_euclidean")]
    + [
        ("minkowski", {"p": 3}),
        ("minkowski", {"p": 0.6, "w": np.arange(6.0)}),
        ("chebyshev", {"w": np.arange(6.0)}),
        ("hamming", {"w": np.arange(6.0)}),
        ("euclidean", {"squared": True}),
        ("seuclidean", {"V": np.arange(1.0, 7)}),
        (lambda one, other, bonus: np.abs(one - other).max() + bonus, {"bonus": 2}),
    ],
)
@pytest.mark.parametrize("other", [Y, None], ids=["two", "square"])
def test_as_in_scikit_learn(metric, params, other):
    expected = theirs.pairwise_distances(X, other, metric, **params)
    np.testing.assert_allclose(pairwise_distances(X, other, metric, **params), expected, atol=1e-7)


@pytest.mark.parametrize("metric", ["mahalanobis", "seuclidean"])
def test_scales_come_from_x_only_if_there_is_no_y(metric):
    np.testing.assert_allclose(
        pairwise_distances(X, metric=metric), theirs.pairwise_distances(X, metric=metric)
    )
    with pytest.raises(ValueError, match="required"):
        pairwise_distances(X, Y, metric)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_large_sparse_input(metric):
    one, other = (
        sparse.random_array((n, 9000), density=0.001, format="csr", rng=RNG) for n in (50, 400)
    )
    expected = theirs.pairwise_distances(one, other, metric)
    np.testing.assert_allclose(pairwise_distances(one, other, metric), expected, atol=1e-12)
    np.testing.assert_allclose(
        pairwise_distances(one.toarray(), other, metric), expected, atol=1e-12
    )


@pytest.mark.parametrize("metric", ["cosine", "hamming", "canberra"])
def test_feature_weights_are_scipys(metric):
    weights = np.arange(6.0)
    result = pairwise_distances(X + 1, Y + 1, metric, feature_weights=weights)
    np.testing.assert_allclose(result, cdist(X + 1, Y + 1, metric, w=weights), atol=1e-14)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_square_matrix_is_symmetric_with_repeats_at_zero_for_any_n_jobs(dtype):
    rows = np.tile(RNG.random((700, 20)) + 1000, (2, 1)).astype(dtype)
    distances = euclidean_distances(rows, n_jobs=3)
    assert distances.dtype == dtype
    assert np.count_nonzero(distances == 0) == 4 * 700
    np.testing.assert_array_equal(distances, euclidean_distances(rows, n_jobs=1).T)


@pytest.mark.parametrize("metric", ["correlation", "nan_euclidean", "cosine"])
def test_the_diagonal_is_zero(metric):
    assert not pairwise_distances(RNG.normal(size=(50, 4)), metric=metric).diagonal().any()


def test_gower_needs_the_same_columns():
    table = mixed_table(5, 0)
    with pytest.raises(ValueError, match="same columns"):
        pairwise_distances(table, table.iloc[:, ::-1], "gower")


def mixed_table(n_rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 80, n_rows).astype(float),
            "town": rng.choice(["Ayr", "Bath", f"only in {seed}"], n_rows),
            "grade": pd.Categorical(rng.choice([1, 2, 30], n_rows)),
            "member": pd.array(rng.random(n_rows) < 0.5, "boolean"),
            "visits": pd.array(rng.poisson(3, n_rows), "Int64"),
        }
    )
    return table.mask(rng.random(table.shape) < 0.3)


def ranges_of(table):
    return [
        float(table[name].max() - table[name].min()) if name in ("age", "visits") else None
        for name in table
    ]


def test_gower():
    one, other, weights = mixed_table(40, 1), mixed_table(70, 2), [1, 2, 0.5, 1, 3]
    expected = gower(
        one.astype(object), other.astype(object), ranges_of(pd.concat([one, other])), weights
    )
    np.testing.assert_allclose(
        pairwise_distances(one, other, "gower", feature_weights=weights), expected
    )


@pytest.mark.parametrize(
    "form", [pl.DataFrame, lambda columns: list(zip(*columns.values(), strict=True))]
)
def test_gower_on_other_tables(form):
    table = form(
        {"size": [0.0, 1.0, 4.0, None], "kind": ["a", "a", None, "b"], "same": [1, 1, 1, 1]}
    )
    np.testing.assert_allclose(
        pairwise_distances(table, metric="gower")[0], [0, 0.25 / 3, 0.5, 0.5]
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"Y": Y[:, :2]}, "Incompatible dimension"),
        ({"Y": Y * np.nan}, "NaN"),
        ({"metric": "nearness"}, "Unknown metric"),
        ({"metric": "minkowski", "p": 0}, "p must be"),
        ({"metric": "cosine", "p": 3}, "no parameter p"),
        ({"feature_weights": [1, -1, 1, 1, 1, 1]}, "not negative"),
        ({"feature_weights": [1, 1]}, "shape"),
        ({"feature_weights": np.ones(6), "metric": np.dot}, "cannot be used"),
        ({"metric": "precomputed"}, "requires shape"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        pairwise_distances(X, **arguments)


def test_a_matrix_too_large_is_refused_with_its_size():
    with pytest.raises(MemoryError, match=r"3,000,000 × 3,000,000 matrix needs 72,000\.0 GB"):
        pairwise_distances(np.zeros((3_000_000, 1)))
