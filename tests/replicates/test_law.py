"""Each replicate predicts what a plain fit on its rows predicts."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from fastlearn import bias_variance, clone
from fastlearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from fastlearn.replicates import Pool, Query, Replicate, prepare_pool
from fastlearn.svm import SVC, SVR
from fastlearn.tree import DecisionTreeClassifier
from tests.clouds import clouds
from tests.problems import problems, tree_parameters

pytestmark = pytest.mark.filterwarnings("ignore:.*(only one class|The bootstrap)")


def assert_law(result, X, y, weights=None, X_test=None, tolerance=0):
    X_test = X[result.test_indices] if X_test is None else X_test
    for b in range(result.n_replicates):
        rows = result.train_indices(b)
        fit_params = {} if weights is None else {"sample_weight": weights[rows]}
        refitted = result.replicate_estimator(b).fit(X[rows], y[rows], **fit_params)
        if tolerance:
            np.testing.assert_allclose(
                result.predictions[b], refitted.predict(X_test), atol=tolerance
            )
        else:
            np.testing.assert_array_equal(result.predictions[b], refitted.predict(X_test))


@given(st.data(), problems(), st.sampled_from([None, 7, np.random.RandomState(7)]))
def test_trees(data, problem, random_state):
    assume(len(problem.y) > 4)
    estimator = problem.tree(**data.draw(tree_parameters(problem)), random_state=random_state)
    result = bias_variance(
        estimator,
        problem.X,
        problem.y,
        sample_weight=problem.weights,
        sampler="bootstrap",
        n_replicates=3,
        keep_predictions=True,
        random_state=0,
    )
    assert result.path == "shared"
    assert_law(result, problem.X, problem.y, problem.weights)


def test_sparse_input_and_class_weights_by_label():
    rng = np.random.default_rng(0)
    X = sparse.random_array((400, 60), density=0.05, format="csr", rng=rng)
    y = rng.choice(["a", "b", "c"], 400)
    estimator = DecisionTreeClassifier(class_weight={"a": 0.1, "b": 1, "c": 7}, min_samples_leaf=3)
    result = bias_variance(
        estimator, X, y, sampler="bootstrap", n_replicates=5, keep_predictions=True, random_state=0
    )
    assert_law(result, X, y)


@given(clouds())
def test_neighbors(cloud):
    X, X_test, rng = cloud
    learner = rng.choice([KNeighborsClassifier, KNeighborsRegressor])
    outputs = (2,) * (rng.random() < 0.2)
    y, y_test = (rng.integers(4, size=(len(rows), *outputs)) for rows in (X, X_test))
    y_test[0] = y[0]  # a test set must share a label with the pool
    estimator = learner(
        min(rng.choice([1, 4, 15]), len(X)),
        weights=rng.choice(["uniform", "distance", lambda distances: 1 / (1 + distances)]),
        metric=rng.choice(["euclidean", "manhattan", "cosine", "hamming", "canberra", "gower"]),
    )
    result = bias_variance(
        estimator,
        X,
        y,
        X_test=X_test,
        y_test=y_test,
        groups=np.arange(len(X)),  # or copies would be drawn together, and might be fewer than k
        sampler="bootstrap",
        n_replicates=3,
        keep_predictions=True,
        random_state=0,
    )
    assert result.path == ("refit" if estimator.metric == "gower" else "shared")
    assert_law(result, X, y, X_test=X_test)


@given(clouds())
def test_neighbor_lists_that_run_out_give_way_to_a_search(cloud):
    X, X_test, rng = cloud
    y, counts = rng.normal(size=len(X)), np.zeros(len(X), np.uint32)
    np.add.at(counts, rng.integers(len(X), size=7), 1)
    sweep = [KNeighborsRegressor(1), KNeighborsRegressor(1, weights="distance")]
    sweep += [KNeighborsRegressor(7, weights="distance")]
    (shared_fit,) = prepare_pool(sweep, Pool(X, y, None, {"test": X_test}, None))
    predictions = shared_fit.fit([Replicate(counts, 0)])[0].predict(Query())
    rows = np.repeat(np.arange(len(X)), counts)
    for setting, predicted in zip(sweep, predictions, strict=True):
        np.testing.assert_array_equal(predicted, setting.fit(X[rows], y[rows]).predict(X_test))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "precomputed"])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_neighbors_of_small_parts(metric, weights):
    """Long lists end at a sampled radius. On a block of sorted rows, most of them run out."""
    rng = np.random.default_rng(0)
    X, X_test = np.sort(rng.integers(30, size=(2400, 3)), axis=0), rng.integers(30, size=(90, 3))
    X, X_test, y = X * 1.0, X_test * 1.0, rng.normal(size=len(X))
    if metric == "precomputed":
        X, X_test = cdist(X, X), cdist(X_test, X)
    setting = KNeighborsRegressor(2, metric=metric, weights=weights)
    pool = Pool(X, y, None, {"test": X_test}, None, train_share=1 / 8)
    (shared_fit,) = prepare_pool([setting], pool)
    for rows in (np.arange(0, len(y), 8), np.arange(0, len(y), 31), np.arange(300, 600)):
        counts = np.bincount(rows, minlength=len(y)).astype(np.uint32)
        (predicted,) = shared_fit.fit([Replicate(counts, 0)])[0].predict(Query())
        columns = rows if metric == "precomputed" else slice(None)
        expected = setting.fit(X[rows][:, columns], y[rows]).predict(X_test[:, columns])
        np.testing.assert_array_equal(predicted, expected)


@pytest.mark.parametrize("estimator", [SVR(), SVC(), SVR(kernel="poly")])
def test_an_svm_on_its_own_rows_has_the_bits_of_one_on_the_shared_cache(estimator, monkeypatch):
    rng = np.random.default_rng(0)
    X, counts = rng.normal(size=(2000, 3)), (rng.random(2000) < 0.2).astype(np.uint32)
    y, classes = np.digitize(X.prod(axis=1), [-0.1, 0.1]), np.arange(3)
    pool = Pool(X, y, None, {"test": X}, classes if isinstance(estimator, SVC) else None)
    (shared_fit,) = prepare_pool([estimator], pool)
    caches = shared_fit.shared._caches.values()
    (narrow,) = shared_fit.fit([Replicate(counts, 0)])
    assert not any(each.values.any() for each in caches)
    monkeypatch.setattr("fastlearn.svm._cache._SHORT_ROWS", len(X))
    (wide,) = shared_fit.fit([Replicate(counts, 0)])
    assert all(each.values.any() for each in caches)
    np.testing.assert_equal(narrow.trained.machine, wide.trained.machine)


@given(st.integers(0, 2**32))
@settings(max_examples=settings.default.max_examples // 3)
def test_support_vector_machines(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rng.choice([40, 700]), 3)) * [1, 2, 0.5]
    y = X[:, 0] * X[:, 1] + rng.normal(size=len(X))
    params = {
        "kernel": str(rng.choice(["rbf", "rbf", "linear", "poly"])),
        "C": rng.choice([0.1, 2]),
        "tol": 1e-7,
    }
    estimator = SVR(**params)
    if rng.random() < 0.6:
        y = np.digitize(y, [0, 1, 4][: rng.choice([1, 3])])
        estimator = SVC(**params, class_weight=rng.choice([None, "balanced"]))
    weights = rng.choice([0, 1, 2.5], len(X), p=[0.1, 0.6, 0.3])
    options = {
        "sample_weight": weights,
        "sampler": "bootstrap",
        "n_replicates": 3,
        "keep_predictions": True,
        "random_state": 0,
    }
    result = bias_variance(estimator, X, y, **options)
    assert result.path == "shared"
    assert_law(result, X, y, weights, tolerance=1e-3)


@pytest.mark.parametrize(
    ("estimator", "edges"),
    [
        (SVC(), [0]),
        (SVC(kernel="linear", C=0.1), [-0.5, 0.5]),
        (SVC(C=1e-4, class_weight="balanced"), [0.7]),  # every coefficient is at a bound
        (SVR(epsilon=0.4), None),
    ],
    ids=str,
)
def test_an_svm_that_starts_from_the_pools_solution(estimator, edges):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 3))
    y = X[:, 0] + np.sin(2 * X[:, 1]) + 0.3 * rng.normal(size=len(X))
    y, classes = (y, None) if edges is None else (np.digitize(y, edges), np.arange(len(edges) + 1))
    estimator.set_params(tol=1e-6)
    queries = {"test": rng.normal(size=(333, 3))}
    (shared_fit,) = prepare_pool([estimator], Pool(X, y, None, queries, classes))
    (whole,) = shared_fit.fit([Replicate(np.ones(len(X), np.uint32), 0)])
    assert whole.trained.n_steps.sum() < 100
    for _ in range(3):
        rows = rng.integers(len(X), size=len(X))
        counts = np.bincount(rows, minlength=len(X)).astype(np.uint32)
        (model,) = shared_fit.fit([Replicate(counts, 0)])
        shared = shared_fit.estimator(model)
        for positions in (None, np.arange(5, 90, 3)):
            query = Query("test", positions)
            expected = shared.predict(query.of(queries))
            np.testing.assert_allclose(model.predict(query)[0], expected, atol=1e-5)
        plain = clone(estimator).fit(X[rows], y[rows])
        method = "predict" if edges is None else "decision_function"
        np.testing.assert_allclose(
            getattr(shared, method)(X[:200]), getattr(plain, method)(X[:200]), atol=1e-4
        )


@pytest.mark.parametrize("memory_limit", [1, 12_000_000])
def test_a_small_memory_limit_changes_nothing(memory_limit):
    X = np.random.default_rng(0).normal(size=(3000, 3))
    options = {
        "sampler": "bootstrap",
        "n_replicates": 4,
        "keep_predictions": True,
        "n_jobs": 2,
        "random_state": 0,
    }
    free, limited = (
        bias_variance(SVR(), X, np.sin(X).prod(axis=1), memory_limit=limit, **options)
        for limit in (None, memory_limit)
    )
    np.testing.assert_array_equal(free.predictions, limited.predictions)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "params",
    [
        {"max_iter": 9},
        {"probability": True},
        {"kernel": "sigmoid"},
        {"kernel": "poly", "coef0": -1},
    ],
)
def test_an_svm_declines_where_repeats_would_differ_from_counts(params):
    X = np.random.default_rng(0).normal(size=(80, 2))
    result = bias_variance(
        SVC(**params),
        X,
        X[:, 0] > 0,
        sampler="bootstrap",
        n_replicates=2,
        keep_predictions=True,
        random_state=0,
    )
    assert result.path == "refit"
    assert_law(result, X, X[:, 0] > 0)


def test_a_sparse_graph_is_refitted():
    X = np.random.default_rng(0).normal(size=(300, 4))
    graph = KNeighborsClassifier(22).fit(X, X[:, 0] > 0).kneighbors_graph(X, mode="distance")
    options = {"sampler": "bootstrap", "n_replicates": 3, "random_state": 0}
    result = bias_variance(
        KNeighborsClassifier(1, metric="precomputed"), graph, X[:, 0] > 0, **options
    )
    assert result.loss == bias_variance(KNeighborsClassifier(1), X, X[:, 0] > 0, **options).loss


def test_a_subclass_is_refitted():
    class Contrary(DecisionTreeClassifier):
        def predict(self, X):
            return 1 - super().predict(X)

    X = np.arange(40.0)[:, None]
    result = bias_variance(
        Contrary(), X, X[:, 0] > 20, sampler="bootstrap", n_replicates=5, random_state=0
    )
    assert result.path == "refit"
    assert result.loss > 0.9
