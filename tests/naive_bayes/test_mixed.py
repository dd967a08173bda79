import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from sklearn.base import clone
from sklearn.datasets import load_iris, make_classification
from sklearn.ensemble import AdaBoostClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from bench.workloads import data_file
from fastlearn.naive_bayes import CategoricalNB, MixedNB
from fastlearn.preprocessing import MDLDiscretizer
from tests.naive_bayes import data
from tests.reference.naive_bayes import mixed_joint

X, Y = load_iris(return_X_y=True)
every_kind = pytest.mark.parametrize("numeric", data.NUMERIC)


@parametrize_with_checks([MixedNB(numeric=numeric) for numeric in data.NUMERIC])
def test_estimator_checks(estimator, check):
    check(estimator)


@given(data.generators)
def test_the_model_follows_its_definition(rng):
    y = data.labels(rng, rng.choice([16, 45]))
    table = data.frame(rng, y)
    train, y, queries = table[10:], y[10:], table[:14]
    weights = data.weights(rng, len(y))
    model = MixedNB(
        numeric=str(rng.choice(data.NUMERIC)),
        alpha=rng.choice([0.1, 1]),
        var_smoothing=rng.choice([1e-3, 0.1]),
        n_bins=rng.choice([2, 5]),
        bandwidth_adjust=rng.choice([0.5, 1]),
    )
    expected = mixed_joint(
        model, train, y, np.ones(len(y)) if weights is None else weights, queries
    )
    found = model.fit(train, y, weights).predict_joint_log_proba(queries)
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-6)


def test_adult_has_the_published_error():
    table = pd.read_csv(data_file("adult"), na_values="?").dropna()
    y, is_training = table.pop("income"), table.index < 32_561
    model = MixedNB(numeric="mdl").fit(table[is_training], y[is_training])
    assert 1 - model.score(table[~is_training], y[~is_training]) == pytest.approx(0.1612, abs=0.005)


def test_mdl_is_the_discretiser_and_then_categories():
    pipeline = make_pipeline(MDLDiscretizer(), CategoricalNB()).fit(X, Y)
    found = MixedNB(numeric="mdl").fit(X, Y).predict_proba(X)
    np.testing.assert_allclose(found, pipeline.predict_proba(X), rtol=1e-13)


@every_kind
def test_gaps_and_unseen_categories_are_skipped(numeric):
    table = pd.DataFrame(
        {"petal": X[:, 2], "sepal": X[:, 0], "wide": np.where(X[:, 1] > 3, "y", "n")}
    )
    queries = table.assign(sepal=np.nan, wide=["?", None] * 75)
    found = MixedNB(numeric=numeric).fit(table, Y).predict_proba(queries)
    expected = MixedNB(numeric=numeric).fit(X[:, 2:3], Y).predict_proba(X[:, 2:3])
    np.testing.assert_allclose(found, expected, rtol=1e-13)


@every_kind
def test_constant_and_empty_columns_give_the_priors(numeric):
    model = MixedNB(numeric=numeric).fit([[0.1, "a", None]] * 3, [0, 1, 1])
    np.testing.assert_allclose(
        model.predict_proba([[7, "b", 1], [0.1, "a", None]]), [[1 / 3, 2 / 3]] * 2
    )


@every_kind
def test_units_and_offsets_do_not_matter(numeric):
    whole = np.rint(10 * X)
    moved = whole * [1, 2.0**40, 2.0**-40, 1] + [1e9, 0, 0, 0]
    one, other = (
        MixedNB(numeric=numeric).fit(each, Y).predict_proba(each) for each in (whole, moved)
    )
    np.testing.assert_allclose(one, other, atol=1e-7)


def test_kinds_of_columns():
    table = pd.DataFrame(
        {
            "flag": [True, False, True],
            "grade": pd.Categorical([3, 1, None]),
            "code": [7, 7, 9],
            "count": pd.array([1, None, 4], "Int64"),
        }
    )

    def kinds(rows, **params):
        model = MixedNB(**params).fit(rows, [0, 1, 1])
        return [None if each is None else each.tolist() for each in model.categories_]

    assert kinds(table) == [[False, True], [1, 3], None, None]
    assert kinds(table, categorical_features="from_dtype") == [None, [1, 3], None, None]
    assert kinds(table, categorical_features=["code"]) == [None, None, [7, 9], None]
    assert kinds(np.array([[7, 1], [7, 2], [9, 3]]), categorical_features=[0]) == [[7, 9], None]


def test_a_polars_frame_is_read_like_a_pandas_one():
    columns = {"sky": ["sun", None, "rain", "sun"], "heat": [30.0, 21.0, None, 17.0]}
    frames = [pd.DataFrame(columns), pytest.importorskip("polars").DataFrame(columns)]
    np.testing.assert_array_equal(
        *(MixedNB().fit(each, [0, 0, 1, 1]).predict_proba(each) for each in frames)
    )


@given(data.generators)
@settings(max_examples=settings.default.max_examples // 3)
def test_batches_equal_one_fit_with_densities(rng):
    y = data.labels(rng, 24)
    table, weights = data.frame(rng, y), rng.uniform(0.1, rng.choice([0.2, 3]), 24)
    model = MixedNB(numeric=str(rng.choice(["gaussian", "kde"])), var_smoothing=1e-3)
    whole = clone(model).fit(table, y, weights)
    for rows in np.split(np.arange(24), np.unique([1, *rng.integers(1, 24, 2)])):
        model.partial_fit(table.iloc[rows], y[rows], np.unique(y), weights[rows])
        model = pickle.loads(pickle.dumps(model))
    np.testing.assert_equal(model.categories_, whole.categories_)
    np.testing.assert_allclose(model.predict_proba(table), whole.predict_proba(table), atol=1e-6)


@pytest.mark.parametrize("numeric", ["mdl", "quantile", "uniform"])
def test_later_batches_keep_the_cut_points_of_a_columns_first_values(numeric):
    first, second = X[::2].copy(), X[1::2]
    first[:, 0] = np.nan
    model = (
        MixedNB(numeric=numeric).partial_fit(first, Y[::2], [0, 1, 2]).partial_fit(second, Y[1::2])
    )
    early, late = (
        MixedNB(numeric=numeric).fit(each, Y[::2]).cut_points_ for each in (first, second)
    )
    np.testing.assert_equal(model.cut_points_, [late[0], *early[1:]])
    expected = np.zeros((3, len(early[2]) + 1))
    np.add.at(expected, (Y, np.searchsorted(early[2], X[:, 2])), 1)
    np.testing.assert_array_equal(model.category_count_[2], expected)
    with pytest.raises(ValueError, match="Earlier batches were learned with"):
        model.set_params(numeric="kde").partial_fit(X, Y)


@every_kind
def test_weights_that_sum_to_one_are_not_one_row(numeric):
    model = MixedNB(numeric=numeric)
    found = clone(model).fit(X, Y, np.full(150, 1 / 150)).predict_proba(X)
    np.testing.assert_allclose(found, model.fit(X, Y).predict_proba(X), atol=1e-12)


def test_boosting_improves_on_one_model():
    X, y = make_classification(3000, 6, n_informative=3, n_redundant=3, random_state=0)
    model = MixedNB(numeric="mdl")
    boosted = AdaBoostClassifier(model, n_estimators=20).fit(X[:2000], y[:2000])
    model.fit(X[:2000], y[:2000])
    assert boosted.score(X[2000:], y[2000:]) > model.score(X[2000:], y[2000:]) + 0.01


@every_kind
def test_threads_change_nothing(numeric):
    X, y = make_classification(20_000, 12, n_informative=5, n_classes=3, random_state=0)
    one, two = (
        MixedNB(numeric=numeric, n_jobs=n).fit(X, y).predict_proba(X[:9000]) for n in (1, 2)
    )
    np.testing.assert_array_equal(one, two)


def test_bad_input():
    model = MixedNB().fit(pd.DataFrame({"a": [1.0, 2.0], "b": ["x", "y"]}), [0, 1])
    with pytest.raises(ValueError, match="'a' held numbers in training"):
        model.predict(pd.DataFrame({"a": ["one"], "b": ["x"]}))
    with pytest.raises(ValueError, match="infinity"):
        model.predict(pd.DataFrame({"a": [np.inf], "b": ["x"]}))
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(pd.DataFrame({"b": ["x"], "a": [1.0]}))
    with pytest.raises(ValueError, match="too large for float64"):
        MixedNB().fit([[-1e200], [1e200]], [0, 1])


@pytest.mark.parametrize("categorical", ["auto", ["text", "flag", "blank"]])
def test_columns_of_every_dtype_keep_their_places(categorical):
    frame = pd.DataFrame(
        {
            "single": X[:, 0].astype(np.float32),
            "text": np.where(X[:, 1] > 3, "wide", "narrow"),
            "nullable": pd.array(np.where(Y == 1, None, Y + np.arange(150) % 2), "Int64"),
            "blank": np.nan,
            "whole": np.arange(150) % 7,
            "flag": X[:, 3] > 1,
        }
    )
    model = MixedNB(categorical_features=categorical).fit(frame, Y)
    sizes = [None if each is None else len(each) for each in model.categories_]
    assert sizes == [None, 2, None, 0, None, 2]
    means = frame.iloc[:50, [0, 2, 4]].astype(float).mean()
    np.testing.assert_allclose(model.theta_[0, [0, 2, 4]], means)
    cells = frame.astype(object).to_numpy()
    np.testing.assert_array_equal(
        model.predict_proba(frame), MixedNB().fit(cells, Y).predict_proba(cells)
    )
