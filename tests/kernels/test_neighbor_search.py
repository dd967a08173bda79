"""Every route against direct differences, to the bit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fastlearn.metrics import _rows
from fastlearn.neighbors import NearestNeighbors, _tree
from fastlearn_kernels.neighbors.heaps import NO_ROW, Heaps
from fastlearn_kernels.neighbors.voting import walk_lists
from tests.clouds import clouds, some_weights
from tests.reference.distances import direct_distances, nearest


@pytest.mark.parametrize("algorithm", ["brute", "kd_tree", "auto", "sparse"])
@given(clouds())
def test_nearest(algorithm, cloud):
    rows, queries, rng = cloud
    p, weights = rng.choice([2, 2, 2, 1, np.inf]), some_weights(rng, rows.shape[1])
    count = min(rng.choice([1, 5, 40]), len(rows))
    expected = nearest(direct_distances(queries, rows, p, weights), count)
    with pytest.MonkeyPatch.context() as patch:
        if algorithm == "sparse":
            patch.setattr(_rows, "densified", sparse.csr_array)
            algorithm, rows = "auto", sparse.csr_matrix(rows)
        model = NearestNeighbors(algorithm=algorithm, p=p, feature_weights=weights).fit(rows)
    distances, found = model.kneighbors(queries, count)
    np.testing.assert_array_equal(found, expected[1])
    np.testing.assert_array_equal(distances, expected[0])


@pytest.mark.parametrize("n_features", [256, 257, 3000])
def test_wide_rows_that_float32_cannot_tell_apart(n_features):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(4, n_features))
    rows, queries = rng.normal(centres.repeat(30, axis=0), 1e-6), rng.normal(centres, 0.1)
    found = NearestNeighbors(algorithm="brute").fit(rows).kneighbors(queries)[1]
    np.testing.assert_array_equal(found, nearest(direct_distances(queries, rows, 2), 5)[1])


@pytest.mark.parametrize("algorithm", ["brute", "kd_tree"])
@given(clouds())
def test_within_a_radius(algorithm, cloud):
    rows, queries, rng = cloud
    p = rng.choice([2, 1])
    distances = direct_distances(queries, rows, p)
    radius = rng.choice(distances.ravel()) * rng.choice([1, 1, 0.3])  # often on the boundary
    model = NearestNeighbors(algorithm=algorithm, p=p, radius=radius).fit(rows)
    for expected, near, found in zip(distances, *model.radius_neighbors(queries), strict=True):
        np.testing.assert_array_equal(found, np.flatnonzero(expected <= radius))
        np.testing.assert_array_equal(near, expected[found])


@given(clouds())
def test_the_tree_and_brute_force_agree_on_other_metrics(cloud):
    rows, queries, rng = cloud
    params = rng.choice(
        [{"p": 3}, {"p": 1.5}, {"p": 0.5}, {"metric": "cosine"}, {"metric": "sqeuclidean"}]
    )
    results = [
        NearestNeighbors(algorithm=algorithm, **params)
        .fit(rows)
        .kneighbors(queries, min(7, len(rows)))
        for algorithm in ("brute", "kd_tree")
    ]
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: np.zeros((60_000, 3)),
        lambda rng: rng.integers(3, size=(60_000, 3)).astype(float),
        lambda rng: np.sort(rng.random((60_000, 3)), axis=0),
        lambda rng: rng.random((60_000, 3)) * (rng.random((60_000, 1)) < 0.01),
    ],
    ids=["identical", "gridded", "sorted", "mostly repeated"],
)
def test_awkward_points_do_not_make_the_tree_visit_them_all(make):
    rows = make(np.random.default_rng(0))
    model = NearestNeighbors(algorithm="kd_tree").fit(rows)
    model.kneighbors(rows[:1])
    queries = np.vstack([rows[::600], rows[::600] + 1e-3])
    queries.flags.writeable = False
    heaps = Heaps(np.full((200, 5), np.inf), np.full((200, 5), NO_ROW))
    assert model._index._tree.search(queries, heaps) < 200 * 60  # of 3,750 leaves each


@pytest.mark.parametrize(("n_features", "uses_tree"), [(3, True), (30, False)])
def test_auto_takes_the_tree_only_where_it_prunes(n_features, uses_tree):
    rows = np.random.default_rng(0).normal(size=(20_000, n_features))
    index = NearestNeighbors().fit(rows)._index
    index.nearest(rows[:2000], 5, 1)
    assert isinstance(index._choose_route(rows, 5, None), _tree.TreeSearch) == uses_tree


@given(st.integers(0, 2**32))
def test_walking_lists_takes_each_row_as_often_as_it_was_drawn(seed):
    rng = np.random.default_rng(seed)
    length, n_wanted = rng.choice([1, 15, 16, 17, 32, 50]), rng.choice([1, 5, 20])
    counts = rng.poisson(rng.choice([0.1, 1, 4]), 80).astype(np.uint32)
    rows = np.array([rng.permutation(80)[:length] for _ in range(12)])
    rows[np.arange(length) >= rng.integers(2 * length, size=(12, 1))] = NO_ROW
    lists = Heaps(np.sort(rng.random(rows.shape)), rows)
    chosen = Heaps(np.empty((12, n_wanted)), np.empty((12, n_wanted), np.int64))
    short = np.empty(12, np.int64)
    short = short[: walk_lists(lists, counts, chosen, short)]
    for query, listed in enumerate(rows):
        repeats = counts[listed[listed != NO_ROW]]
        places = np.arange(len(repeats)).repeat(repeats)[:n_wanted]
        assert (query in short) == (len(places) < n_wanted)
        if query not in short:
            np.testing.assert_array_equal(chosen.rows[query], listed[places])
            np.testing.assert_array_equal(chosen.distances[query], lists.distances[query, places])
