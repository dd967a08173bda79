"""Each replicate predicts what a plain fit on its rows predicts."""

import numpy as np
import pytest
from hypothesis import given, settings
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline

from fastlearn import bias_variance
from fastlearn._compat.scikit_learn import take_rows
from fastlearn.ensemble import AdaBoostClassifier, BaggingClassifier
from fastlearn.naive_bayes import CategoricalNB, GaussianNB, MixedNB
from fastlearn.preprocessing import MDLDiscretizer
from fastlearn.replicates import Bag, Pool, Query, Replicate, prepare_pool
from tests.naive_bayes import data
from tests.replicates.test_law import assert_law

pytestmark = pytest.mark.filterwarnings("ignore:.*only one class")
KINDS = ["GaussianNB", "CategoricalNB", *data.NUMERIC]
OPTIONS = {"sampler": "bootstrap", "n_replicates": 10, "keep_predictions": True, "random_state": 0}


def sweep_and_rows(kind, rng, y):
    if kind == "GaussianNB":
        X = data.numbers(rng, y).astype(rng.choice([np.float64, np.float64, np.float32]))
        return [GaussianNB(), GaussianNB(var_smoothing=0.1)], X
    if kind == "CategoricalNB":
        others = [{}, {"alpha": 0, "min_categories": 3}, {"fit_prior": False}]
        return [CategoricalNB(handle_unknown="ignore", **each) for each in others], data.codes(
            rng, y
        )
    other = {"alpha": 0, "var_smoothing": 0.1, "bandwidth_adjust": 2}
    return [MixedNB(numeric=kind, n_bins=4, **each) for each in ({}, other)], data.frame(rng, y)


def draw_replicate(rng, n_rows, pool_weights):
    """Return a replicate, its rows, and their weights in a plain fit."""
    rows = np.sort(rng.integers(n_rows, size=rng.choice([2, 6, n_rows])))
    counts = np.bincount(rows, minlength=n_rows).astype(np.uint32)
    if pool_weights is not None:
        return Replicate(counts, 0), rows, pool_weights[rows]
    if rng.random() < 0.3:
        draws = np.bincount(rng.integers(len(rows), size=len(rows)), minlength=len(rows))
        bag = Bag(
            *(np.bincount(rows, each, n_rows).astype(np.uint32) for each in (draws, draws > 0))
        )
        return Replicate(counts, 0, bag=bag), rows, draws
    weights = data.weights(rng, n_rows)
    return Replicate(counts, 0, weights), rows, None if weights is None else weights[rows]


def check_sweep(kind, rng):
    y = data.labels(rng, rng.choice([24, 90]))
    sweep, everything = sweep_and_rows(kind, rng, y)
    X, y, queries = (
        everything[15:],
        10 * y[15:],
        {"test": everything[:15], "train": everything[15:]},
    )
    weights = data.weights(rng, len(y)) if rng.random() < 0.3 else None
    pool = Pool(X, y, weights, queries, np.append(-1, np.unique(y)))
    (shared_fit,) = prepare_pool(sweep, pool)
    drawn = [draw_replicate(rng, len(y), weights) for _ in range(2)]
    models = shared_fit.fit([replicate for replicate, _, _ in drawn])
    asked = Query() if rng.random() < 0.5 else Query("train", rng.permutation(len(y))[:20])
    query = queries["test"] if asked.name == "test" else take_rows(X, asked.positions)

    (replicate, rows, row_weights), model = drawn[1], models[1]
    (alone,) = shared_fit.fit([replicate])
    np.testing.assert_array_equal(alone.predict_proba(asked), model.predict_proba(asked))
    answers = zip(
        sweep, model.predict(asked), model.predict_proba(asked), model.sizes(), strict=True
    )
    for setting, labels, shares, size in answers:
        plain = clone(setting).fit(take_rows(X, rows), y[rows], row_weights)
        np.testing.assert_array_equal(pool.classes[labels], plain.predict(query))
        expected = pool.align([plain.predict_proba(query)], [pool.encode(plain.classes_)])
        np.testing.assert_allclose(shares, expected, atol=1e-6)
        assert size == plain._size()


@given(data.generators)
def test_drop_ins_under_counts_weights_and_bags(rng):
    check_sweep(rng.choice(KINDS[:2]), rng)


@given(data.generators)
@settings(max_examples=settings.default.max_examples // 2)
def test_mixed_under_counts_weights_and_bags(rng):
    check_sweep(str(rng.choice(data.NUMERIC)), rng)


@pytest.mark.parametrize("kind", KINDS)
def test_a_study_on_any_number_of_threads(kind):
    rng = np.random.default_rng(1)
    y = data.labels(rng, 120)
    (setting, *_), X = sweep_and_rows(kind, rng, y)
    X, weights = np.asarray(X), rng.choice([0, 1, 2.5], 120)
    one, two = (
        bias_variance(setting, X, y, sample_weight=weights, n_jobs=n, **OPTIONS) for n in (1, 2)
    )
    assert one.path == "shared"
    assert_law(one, X, y, weights)
    np.testing.assert_array_equal(one.predictions, two.predictions)


@pytest.mark.parametrize("ensemble", [AdaBoostClassifier, BaggingClassifier])
@pytest.mark.parametrize("kind", KINDS)
def test_ensembles_get_the_members_of_plain_fits(ensemble, kind):
    rng = np.random.default_rng(1)
    y = data.labels(rng, 120)
    (setting, *_), X = sweep_and_rows(kind, rng, y)
    unshared = type("Unshared", (type(setting),), {})(**setting.get_params())
    shared, refitted = (
        ensemble(each, n_estimators=4, random_state=0) for each in (setting, unshared)
    )
    found, expected = (each.fit(X, y).predict_proba(X) for each in (shared, refitted))
    np.testing.assert_allclose(found, expected, atol=1e-9)
    X = np.asarray(X)
    assert_law(bias_variance(shared, X, y, **OPTIONS | {"n_replicates": 2}), X, y)


def test_a_category_or_class_that_a_replicate_lacks_does_not_stop_a_study():
    X, y = np.arange(40)[:, None] // [1, 20], np.repeat([0, 1, 2], [20, 19, 1])
    test = {"X_test": [[99, 0], [99, 1]], "y_test": [0, 1]}
    for model in (CategoricalNB(), CategoricalNB(class_prior=[0.45, 0.45, 0.1])):
        result = bias_variance(model, X, y, **test, **OPTIONS)
        assert any(39 not in result.train_indices(b) for b in range(10))
        assert result.loss == 0


def test_only_settings_with_the_same_sums_share_them():
    X, y = load_iris(return_X_y=True)
    sweep = [MixedNB(), MixedNB(numeric="kde"), MixedNB(alpha=2, priors=[0, 0, 1])]
    shared_fits = prepare_pool(sweep, Pool(X, y, None, {"test": X}, np.arange(3)))
    assert [shared_fit.positions for shared_fit in shared_fits] == [[0, 2], [1]]
    (model,) = shared_fits[0].fit([Replicate(np.ones(150, np.uint32), 0)])
    assert [set(each) for each in model.predict(Query())] == [{0, 1, 2}, {2}]
    assert model.sizes() == [27, 27]
    assert model.predict_proba(Query("test", np.arange(0)))[0].shape == (0, 3)


def test_a_pipeline_learns_its_cut_points_in_each_replicate():
    X, y = load_iris(return_X_y=True)
    piped = bias_variance(make_pipeline(MDLDiscretizer(), CategoricalNB()), X, y, **OPTIONS)
    shared = bias_variance(MixedNB(numeric="mdl"), X, y, **OPTIONS)
    assert (piped.path, shared.path) == ("partly shared", "shared")
    np.testing.assert_array_equal(piped.predictions, shared.predictions)
    assert shared.variance > 0
