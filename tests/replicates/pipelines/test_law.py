"""Pipelines keep the law of replicates, on the path that they are meant to take."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import linear_model as their_linear
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    StandardScaler,
)
from sklearn.random_projection import GaussianRandomProjection

from fastlearn import run_study
from fastlearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from fastlearn.linear_model import LinearRegression, LogisticRegression, Ridge
from fastlearn.naive_bayes import CategoricalNB, GaussianNB
from fastlearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from fastlearn.preprocessing import MDLDiscretizer
from fastlearn.replicates import Pool, Query, Replicate, check_learner, prepare_pool
from fastlearn.svm import SVC
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tests.replicates.pipelines.tables import (
    CONSTANTS,
    FRAME,
    GAPS,
    GRID,
    NUMBERS,
    TEXT,
    Y_REAL,
    Y,
    encoding,
)

pytestmark = pytest.mark.filterwarnings("ignore:Found unknown categories")

SHARED, PARTLY, REFIT = "shared", "partly shared", "refit"
TREE = DecisionTreeRegressor(max_features=0.7)
LOGISTIC = LogisticRegression(C=0.05, tol=1e-7)
RIDGE = Ridge(alpha=30)
BAYES = GaussianNB(var_smoothing=0.2)
KNN = KNeighborsRegressor(3)
FOREST = RandomForestClassifier(3)


def check(steps, X, path, grid=None):
    """Check the law, and that a study of parts of the pool takes this path."""
    pipeline = Pipeline(
        [*((f"step{at}", each) for at, each in enumerate(steps[:-1])), ("model", steps[-1])]
    )
    y = Y if is_classifier(pipeline) else Y_REAL
    check_learner(pipeline, X, y, param_grid=grid)
    options = {"sampler": "bootstrap", "n_replicates": 6, "n_jobs": 1, "random_state": 0}
    for result in run_study(pipeline, X, y, param_grid=grid, **options):
        assert result.path == path, result.path_reason
        assert (result.path_reason is None) == (path == SHARED)


@pytest.mark.parametrize("scaler", [StandardScaler(), MinMaxScaler((-1, 2))], ids=repr)
@pytest.mark.parametrize(
    ("learner", "X", "grid"),
    [
        (TREE, GRID, {"model__max_depth": [2, None]}),
        (TREE, np.asfortranarray(GRID), None),
        (TREE, GRID.astype(np.float32), None),
        (TREE, pd.DataFrame(GRID.astype(int)), None),
        (DecisionTreeClassifier(), GAPS, None),
        (DecisionTreeRegressor(splitter="random"), CONSTANTS, None),
        (KNN, GRID, None),
        (KNN, GRID.astype(np.float32), {"model__p": [1, 3]}),
        (KNeighborsClassifier(weights="distance"), CONSTANTS, {"model__n_neighbors": [2, 4]}),
        (BAYES, CONSTANTS, {"model__var_smoothing": [1e-9, 0.2]}),
        (RIDGE, CONSTANTS[:, :5], {"model__alpha": [1, 100]}),
        (RIDGE, np.column_stack([NUMBERS, NUMBERS[:, 0] + 3 * NUMBERS[:, 3]]), None),
        (LinearRegression(), NUMBERS, None),
        (LOGISTIC, CONSTANTS, {"model__C": [0.01, 1]}),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_scaler_before_a_learner_that_follows_it(scaler, learner, X, grid):
    check([scaler, learner], X, SHARED, grid)


@pytest.mark.parametrize("learner", [TREE, LOGISTIC, KNN], ids=repr)
@pytest.mark.parametrize("sparse_threshold", [0, 1])
def test_the_usual_preparation_of_a_frame(learner, sparse_threshold):
    strategy = "constant" if learner is TREE else "most_frequent"
    check([encoding(strategy, sparse_threshold=sparse_threshold), learner], FRAME, SHARED)


@pytest.mark.parametrize(
    ("steps", "X", "path"),
    [
        ([None, "passthrough", FOREST], NUMBERS, SHARED),
        (
            [make_pipeline(MinMaxScaler(), None, StandardScaler(copy=False)), make_pipeline(TREE)],
            GRID,
            SHARED,
        ),
        ([StandardScaler(with_mean=False), RIDGE], NUMBERS, SHARED),
        ([StandardScaler(with_std=False), BAYES], NUMBERS, SHARED),
        ([StandardScaler().set_output(transform="pandas"), TREE], pd.DataFrame(GRID), SHARED),
        ([StandardScaler(), KNN], pl.DataFrame(GRID), SHARED),
        ([PolynomialFeatures(), StandardScaler(), RIDGE], NUMBERS[:, [0, 3]], SHARED),
        ([SimpleImputer(strategy="constant", fill_value=-9), FOREST], GAPS, SHARED),
        ([SimpleImputer(), StandardScaler(), LOGISTIC], GAPS, SHARED),
        ([SimpleImputer(strategy="median"), MinMaxScaler(), KNN], GAPS, SHARED),
        ([StandardScaler(), SimpleImputer(strategy="constant"), KNN], GAPS, SHARED),
        ([encoding(sparse_threshold=0), StandardScaler(), LOGISTIC], FRAME, SHARED),
        ([encoding(sparse_threshold=1), StandardScaler(with_mean=False), KNN], FRAME, SHARED),
        ([encoding("constant", sparse_threshold=0), MinMaxScaler(), BAYES], FRAME, SHARED),
        (
            [
                make_column_transformer(
                    (OneHotEncoder(), ["sex"]), ("drop", ["town"]), remainder="passthrough"
                ),
                FOREST,
            ],
            FRAME,
            SHARED,
        ),
        (
            [
                make_column_transformer((StandardScaler(), slice(0, 1)), remainder=MinMaxScaler()),
                KNN,
            ],
            GRID,
            SHARED,
        ),
        (
            [StandardScaler(), KNN],
            FRAME[["age", "height"]].assign(is_tall=FRAME["height"] > 0),
            SHARED,
        ),
        (
            [
                make_column_transformer(
                    (OneHotEncoder(), ["sex"]), ("passthrough", ["age", "is_tall"])
                ),
                TREE,
            ],
            FRAME.assign(is_tall=FRAME["height"] > 0),
            SHARED,
        ),
        # The learner is fitted anew, on what transformers that were fitted from counts give.
        ([SimpleImputer(), TREE], GAPS, PARTLY),
        ([SimpleImputer(strategy="median"), RIDGE], GAPS, PARTLY),
        ([StandardScaler(), SVC()], NUMBERS, PARTLY),
        ([StandardScaler(), GradientBoostingRegressor(n_estimators=3)], GRID, PARTLY),
        ([StandardScaler(), their_linear.Ridge(copy_X=False)], NUMBERS, PARTLY),
        ([StandardScaler(), Ridge(fit_intercept=False)], NUMBERS, PARTLY),
        ([StandardScaler(), LogisticRegression(fit_intercept=False)], NUMBERS, PARTLY),
        ([StandardScaler(), LogisticRegression(l1_ratio=1, solver="auto")], NUMBERS, PARTLY),
        ([StandardScaler(), BAYES], NUMBERS.astype(np.float32), PARTLY),
        ([StandardScaler(), KNeighborsRegressor(metric="cosine")], NUMBERS, PARTLY),
        (
            [
                make_column_transformer((StandardScaler(), ["height"]), ("passthrough", ["age"])),
                RIDGE,
            ],
            FRAME.astype({"height": np.float32}),
            PARTLY,
        ),
        ([MinMaxScaler(), LOGISTIC], (NUMBERS + 1000).astype(np.float32), PARTLY),
        ([StandardScaler(with_mean=False), LOGISTIC], (NUMBERS + 1000).astype(np.float32), PARTLY),
        ([MinMaxScaler(clip=True), KNN], NUMBERS, PARTLY),
        ([StandardScaler(), PolynomialFeatures(), RIDGE], NUMBERS, PARTLY),
        ([MDLDiscretizer(), CategoricalNB()], NUMBERS, PARTLY),
        (
            [StandardScaler(), MDLDiscretizer(), OneHotEncoder(handle_unknown="ignore"), LOGISTIC],
            NUMBERS,
            PARTLY,
        ),
        ([encoding(sparse_threshold=0), PCA(3), KNN], FRAME, PARTLY),
        ([encoding("most_frequent"), FOREST], FRAME, PARTLY),
        ([encoding(sparse_threshold=0), RIDGE], FRAME, PARTLY),
    ],
    ids=lambda each: (
        "-".join(type(step).__name__ for step in each) if isinstance(each, list) else ""
    ),
)
def test_other_steps(steps, X, path):
    check(steps, X, path)


@pytest.mark.parametrize(
    "encoder",
    [
        OneHotEncoder(handle_unknown="ignore", drop="first"),
        OneHotEncoder(handle_unknown="ignore", drop="if_binary", dtype=np.int8),
        OneHotEncoder(handle_unknown="ignore", drop=["Oslo", "m"]),
        OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=2),
        OneHotEncoder(handle_unknown="ignore", min_frequency=0.09, sparse_output=False),
        OneHotEncoder(handle_unknown="warn", max_categories=3, drop="first"),
        OneHotEncoder(handle_unknown="ignore", categories=[["Zug", "Lyon", "Nice"], ["m", "f"]]),
        OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2
        ),
    ],
    ids=repr,
)
@pytest.mark.parametrize("learner", [TREE, LOGISTIC], ids=repr)
def test_encoders_with_categories_that_a_replicate_lacks(encoder, learner):
    columns = make_column_transformer((encoder, TEXT), ("passthrough", ["age"]), sparse_threshold=0)
    check_learner(make_pipeline(columns, learner), FRAME, Y if learner is LOGISTIC else Y_REAL)


@pytest.mark.parametrize(
    "first", [StandardScaler(), SimpleImputer(strategy="most_frequent")], ids=repr
)
@pytest.mark.parametrize("convert", [pl.from_pandas, pd.DataFrame], ids=["polars", "pandas"])
@pytest.mark.parametrize("width", [1, 2])
def test_whole_numbers_with_a_rare_gap(first, convert, width):
    """The gap is not among the rows on which the real transformers are tried."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 30, (2400, width)), dtype="Int64").add_prefix("x")
    X.iloc[[3, 4], 0] = pd.NA
    pipeline, y = make_pipeline(first, DecisionTreeRegressor(max_depth=5)), rng.normal(size=len(X))
    pool = Pool(convert(X), y, None, {"test": convert(X)}, None)
    (offer,) = prepare_pool([pipeline], pool)
    (model,) = offer.fit([whole := Replicate(np.ones(len(y), np.uint32), 0)])
    expected = whole.seeded(pipeline).fit(pool.X, y).predict(pool.X)
    np.testing.assert_array_equal(model.predict(Query())[0], expected)
    assert not hasattr(model, "reason")


@pytest.mark.parametrize("learner", [TREE, their_linear.Ridge()], ids=repr)
def test_fractions_in_the_test_rows_of_whole_numbers(learner):
    pipeline = make_pipeline(make_column_transformer(("passthrough", [0, 1])), learner)
    X, X_test = GRID.astype(int), GRID + 0.75
    options = {"sampler": "bootstrap", "n_replicates": 2, "keep_predictions": True, "n_jobs": 1}
    (result,) = run_study(pipeline, X, Y_REAL, X_test=X_test, y_test=Y_REAL, **options)
    rows = result.train_indices(0)
    expected = result.replicate_estimator(0).fit(X[rows], Y_REAL[rows]).predict(X_test)
    np.testing.assert_allclose(result.predictions[0], expected)


@pytest.mark.parametrize("strategy", ["median", "most_frequent", "constant"])
def test_nullable_columns(strategy):
    X = FRAME.astype({"age": "Int32", "pay": "Int64", "height": "Float64"})
    check([encoding(strategy), LOGISTIC], X, SHARED)


@pytest.mark.parametrize("scaler", [StandardScaler(), MinMaxScaler()], ids=repr)
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize(("n_features", "density"), [(30, 1), (400, 0.02), (2000, 1)])
def test_logistic_regression_keeps_nothing_of_the_other_rows(scaler, l1_ratio, n_features, density):
    """The pool learns their labels by heart, and many rare columns are equal in the replicate."""
    rng, y, is_own = np.random.default_rng(0), np.arange(120) % 2, np.arange(120) < 80
    shape = len(y), n_features
    X = rng.normal(0, 100, shape) if density == 1 else 1.0 * (rng.random(shape) < density)
    X[~is_own, 0] = 1e4 * (y[~is_own] - 0.5)
    pipeline = make_pipeline(scaler, LogisticRegression(l1_ratio=l1_ratio, solver="auto"))
    (offer,) = prepare_pool([pipeline], Pool(X, y, None, {"test": X[~is_own]}, np.arange(2)))
    (model,) = offer.fit([Replicate(is_own.astype(np.uint32), 0)])
    expected = clone(pipeline).fit(X[is_own], y[is_own]).predict_proba(X[~is_own])
    np.testing.assert_allclose(model.predict_proba(Query())[0], expected, atol=0.01)


def test_a_sweep_of_penalties_after_a_refitted_step():
    check([PCA(3), LOGISTIC], GRID, REFIT, {"model__C": [0.01, 1]})


def test_a_scaler_that_rounds_two_values_to_one():
    X = np.column_stack([np.where(GRID[:, 0] < 15, GRID[:, 1] * 1e-9, 100), GRID[:, 2]])
    check([StandardScaler(), TREE], X.astype(np.float32), PARTLY)


def test_sweeps_over_transformers_and_learners():
    grid = [
        {"step0__with_mean": [True, False], "model__max_depth": [1, 3]},
        {"step0": [MinMaxScaler(), "passthrough"], "model": [KNN, RIDGE]},
    ]
    check([StandardScaler(), TREE], GRID, SHARED, grid)


def test_other_transformers_are_refitted_with_their_own_seeds():
    steps = [GaussianRandomProjection(3), SelectKBest(), StandardScaler(copy=False), FOREST]
    grid = {"step1__k": [1, 2], "step2__with_mean": [True, False], "model__n_estimators": [1, 2]}
    check(steps, GRID, REFIT, grid)


@pytest.mark.parametrize("is_tied", [False, True])
def test_neighbours_beyond_the_ends_of_the_lists(is_tied):
    """The pool is far longer than a list, and one column's scale differs much between replicates."""
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(1600, 3)), rng.pareto(2.5, 1600)])
    X = (3 * X).round() if is_tied else X
    check_learner(make_pipeline(StandardScaler(), KNN), X, rng.normal(size=len(X)))
