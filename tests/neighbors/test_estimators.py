import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sklearn.neighbors
from scipy import sparse
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneOut
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastlearn import neighbors
from fastlearn._compat.borrowed_names import own_names
from fastlearn.metrics import pairwise_distances
from fastlearn.neighbors import (
    KNeighborsClassifier,
    KNeighborsClassifierCV,
    KNeighborsRegressor,
    KNeighborsRegressorCV,
    NearestNeighbors,
)
from tests.metrics.test_distances import mixed_table, ranges_of
from tests.reference.distances import direct_distances, gower, nearest

RNG = np.random.default_rng(0)
X, QUERIES = RNG.normal(size=(150, 4)), RNG.normal(size=(40, 4))
VALUES = X[:, 0] + RNG.normal(size=150)
LABELS = np.array(["low", "mid", "top"])[np.digitize(VALUES, [-0.5, 0.5])]


@parametrize_with_checks(
    [
        *(getattr(neighbors, name)() for name in own_names(neighbors)),
        KNeighborsClassifier(weights="distance", algorithm="kd_tree", p=1),
        KNeighborsRegressor(metric="precomputed"),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def both(learner, **params):
    return learner(**params), getattr(sklearn.neighbors, learner.__name__)(**params)


@pytest.mark.parametrize("learner", [KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors])
def test_parameters_and_defaults(learner):
    ours, theirs = both(learner)
    assert ours.get_params() == theirs.get_params() | {"feature_weights": None}


@pytest.mark.parametrize("queries", [QUERIES, X[:9], None], ids=["new", "known", "leave one out"])
@pytest.mark.parametrize("weights", ["uniform", "distance", lambda d: np.exp(-d)])
@pytest.mark.parametrize("n_outputs", [1, 2])
def test_predictions(queries, weights, n_outputs):
    def outputs(y):
        return y if n_outputs == 1 else np.column_stack([y, y[::-1]])

    ours, theirs = (
        each.fit(X, outputs(LABELS))
        for each in both(KNeighborsClassifier, n_neighbors=6, weights=weights)
    )
    np.testing.assert_array_equal(ours.predict(queries), theirs.predict(queries))
    np.testing.assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries))
    ours, theirs = (
        each.fit(X, outputs(VALUES)) for each in both(KNeighborsRegressor, weights=weights)
    )
    np.testing.assert_allclose(ours.predict(queries), theirs.predict(queries))


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"p": 1, "algorithm": "ball_tree"},
        {"p": np.inf},
        {"p": 3, "metric_params": {"w": np.array([1, 2, 0.5, 4])}},
        {"metric": "cosine", "radius": 0.2},
        {"metric": "correlation", "radius": 0.2},
        {"metric": "mahalanobis", "metric_params": {"V": np.cov(X.T)}},
        {"metric": lambda one, other: np.abs(one - other).sum()},
    ],
    ids=range(8),
)
@pytest.mark.parametrize("queries", [QUERIES, None], ids=["new", "leave one out"])
def test_queries_and_graphs(params, queries):
    ours, theirs = (each.fit(X) for each in both(NearestNeighbors, **params))
    assert ours.effective_metric_ == theirs.effective_metric_
    np.testing.assert_allclose(ours.kneighbors(queries), theirs.kneighbors(queries), atol=1e-9)
    for mode in ("connectivity", "distance"):
        for graph in ("kneighbors_graph", "radius_neighbors_graph"):
            mine, expected = (getattr(each, graph)(queries, mode=mode) for each in (ours, theirs))
            assert type(mine) is type(expected)
            np.testing.assert_allclose(mine.toarray(), expected.toarray(), atol=1e-9)
    mine, expected = (
        each.radius_neighbors(queries, sort_results=True)[1] for each in (ours, theirs)
    )
    assert [each.tolist() for each in mine] == [each.tolist() for each in expected]


def test_precomputed_distances_dense_or_as_a_graph():
    plain = KNeighborsRegressor(weights="distance").fit(X, VALUES)
    for train, test in [
        (pairwise_distances(X), pairwise_distances(QUERIES, X)),
        (plain.kneighbors_graph(X, 9, "distance"), plain.kneighbors_graph(QUERIES, 9, "distance")),
    ]:
        model = KNeighborsRegressor(weights="distance", metric="precomputed").fit(train, VALUES)
        np.testing.assert_allclose(model.predict(test), plain.predict(QUERIES))
        np.testing.assert_allclose(model.predict(None), plain.predict(None))
    with pytest.raises(ValueError, match="some samples have only 9 neighbors"):
        model.kneighbors(test, 10)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_large_sparse_input(metric):
    rows, queries = (
        sparse.random_array((n, 900), density=0.03, format="csr", rng=RNG) for n in (2500, 30)
    )
    ours, theirs = (
        each.fit(rows).kneighbors(queries) for each in both(NearestNeighbors, metric=metric)
    )
    np.testing.assert_allclose(ours, theirs)


def test_gower_on_a_mixed_frame():
    table, queries = mixed_table(120, 1), mixed_table(30, 2)
    model = pickle.loads(pickle.dumps(KNeighborsRegressor(metric="gower").fit(table, VALUES[:120])))
    expected = gower(queries.astype(object), table.astype(object), ranges_of(table), np.ones(5))
    distances, rows = model.kneighbors(queries)
    np.testing.assert_allclose(distances, nearest(expected, 5)[0])
    np.testing.assert_allclose(distances, np.take_along_axis(expected, rows, axis=1))
    assert model.feature_names_in_.tolist() == table.columns.tolist()
    with pytest.raises(ValueError, match="'age' held numbers"):
        model.predict(queries.assign(age="old"))


@pytest.mark.parametrize("algorithm", ["brute", "kd_tree", "ball_tree", "auto"])
def test_ties_go_by_row_and_an_offset_costs_nothing(algorithm):
    for rows in (
        RNG.integers(3, size=(400, 3)).astype(float),
        np.tile(RNG.random((200, 20)) + 1e8, (2, 1)),
    ):
        distances = direct_distances(rows, rows)
        model = NearestNeighbors(n_neighbors=8, algorithm=algorithm).fit(rows)
        np.testing.assert_array_equal(model.kneighbors(rows), nearest(distances, 8))
        np.fill_diagonal(distances, np.inf)
        np.testing.assert_array_equal(model.kneighbors(), nearest(distances, 8))


def test_a_query_too_far_for_float32():
    model = NearestNeighbors(algorithm="brute").fit(X)
    queries = QUERIES * np.logspace(0, 80, 40)[:, None]
    np.testing.assert_array_equal(
        model.kneighbors(queries), nearest(direct_distances(queries, X), 5)
    )


def test_gower_with_a_column_that_is_empty_in_training():
    table = pd.DataFrame({"size": [1.0, 2, 3], "note": [None] * 3})
    assert (
        NearestNeighbors(metric="gower").fit(table).kneighbors(table.assign(note="a"), 1)[0].max()
        == 0
    )


def test_the_fit_keeps_its_own_rows():
    rows = X.copy()
    model = NearestNeighbors().fit(rows)
    rows[:] = 0
    assert model.kneighbors(X)[1][:, 0].tolist() == list(range(150))


@pytest.mark.parametrize(
    "params", [{"algorithm": "brute"}, {"algorithm": "brute", "p": 1}, {"metric": "canberra"}]
)
def test_memory_is_blocked(params):
    rows = RNG.random((9000, 3))
    model = NearestNeighbors(**params, n_jobs=2).fit(rows)
    model.kneighbors(rows[:2])
    tracemalloc.start()
    model.kneighbors(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 9000**2 * 8 / 10


@pytest.mark.parametrize(
    ("chooser", "learner", "y", "scoring", "offset"),
    [
        (KNeighborsClassifierCV, KNeighborsClassifier, LABELS, "accuracy", 1),
        (KNeighborsRegressorCV, KNeighborsRegressor, VALUES, "neg_mean_squared_error", 0),
    ],
)
@pytest.mark.parametrize("cv", [None, 4, GroupKFold(3)], ids=str)
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_the_error_curve_is_that_of_a_grid_search(
    chooser, learner, y, scoring, offset, cv, weights
):
    rows, y, grid = X[:45].round(), y[:45], [1, 2, 5, 12]
    groups = np.arange(45) % 7 if isinstance(cv, GroupKFold) else None
    model = chooser(grid, cv=cv, weights=weights).fit(rows, y, groups)
    search = GridSearchCV(
        learner(weights=weights), {"n_neighbors": grid}, cv=cv or LeaveOneOut(), scoring=scoring
    )
    search.fit(rows, y, groups=groups)
    np.testing.assert_allclose(model.cv_errors_, offset - search.cv_results_["mean_test_score"])
    assert model.n_neighbors_ == search.best_params_["n_neighbors"]
    np.testing.assert_array_equal(model.predict(QUERIES), search.predict(QUERIES))


def test_the_default_grid_stops_at_the_rows_there_are():
    assert KNeighborsRegressorCV().fit(X[:8], VALUES[:8]).n_neighbors_grid_.tolist() == [
        1,
        2,
        3,
        4,
        5,
        6,
        7,
    ]


@pytest.mark.parametrize(
    ("model", "rows", "message"),
    [
        (KNeighborsRegressor(151), X, "n_neighbors = 151, n_samples_fit = 150"),
        (KNeighborsRegressor(), np.where(X > 2, np.nan, X), "NaN"),
        (KNeighborsRegressor(), pd.DataFrame(X).assign(town="Ayr"), "could not convert"),
        (KNeighborsRegressor(feature_weights=[1, -1, 1, 1]), X, "not negative"),
        (KNeighborsRegressor(metric_params={"w": [1, -1, 1, 1]}), X, "not negative"),
        (KNeighborsRegressor(weights=lambda d: -d), X, "non-negative"),
        (KNeighborsRegressor(weights=lambda d: 0 * d), X, "zero weights"),
        (KNeighborsRegressor(weights=lambda d: d[:, 0]), X, "shape"),
        (KNeighborsRegressor(metric="precomputed"), abs(X), "must be square"),
        (KNeighborsRegressor(metric="precomputed"), -np.ones((150, 150)), "Negative"),
        (KNeighborsRegressor(metric="canberra"), sparse.csr_array(X), "sparse"),
        (KNeighborsRegressor(), X * 1e160, "overflows"),
        (KNeighborsRegressor(metric="correlation"), X * 0, "NaN or infinite"),
        (KNeighborsRegressor(metric="seuclidean"), X * [1, 1, 0, 1], "feature 2 has none"),
        (KNeighborsRegressor(metric="mahalanobis"), X * [1, 1, 0, 1], "invertible"),
        (
            KNeighborsRegressor(metric="mahalanobis", metric_params={"VI": np.eye(2)}),
            X,
            "VI must have shape",
        ),
        (KNeighborsRegressorCV([3, 150]), X, "a fold trains on 149"),
        (KNeighborsRegressorCV([0, 3]), X, "positive integers"),
    ],
)
def test_bad_input(model, rows, message):
    with pytest.raises(ValueError, match=message):
        model.fit(rows, VALUES).predict(rows)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{"p": 0.5}, {"p": None, "metric_params": {"p": 0.5}}])
def test_a_power_under_one_warns_unless_the_tree_is_asked_for(options):
    with pytest.warns(UserWarning, match="not distance metrics"):
        automatic = NearestNeighbors(**options).fit(X)
    tree = NearestNeighbors(algorithm="kd_tree", **options).fit(X)
    assert (automatic._fit_method, tree._fit_method) == ("brute", "kd_tree")
    np.testing.assert_array_equal(automatic.kneighbors(QUERIES), tree.kneighbors(QUERIES))
    assert automatic._fit_method == "kd_tree"


def test_fit_method_names_the_search_in_use():
    assert not hasattr(NearestNeighbors(), "_fit_method")
    assert NearestNeighbors(algorithm="kd_tree", metric="hamming").fit(X)._fit_method == "brute"
    model = NearestNeighbors(n_neighbors=1).fit(np.random.default_rng(0).random((50_000, 2)))
    assert model._fit_method == "brute"
    model.kneighbors()
    assert model._fit_method == "kd_tree"
