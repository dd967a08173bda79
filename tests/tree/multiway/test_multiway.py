"""ID3 and C4.5: against a plain twin, on published cases, and under the law of replicates."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.utils.estimator_checks import parametrize_with_checks

from bench.workloads import data_file
from fastlearn import bias_variance
from fastlearn.ensemble import AdaBoostClassifier, BaggingClassifier
from fastlearn.replicates import Bag, Pool, Query, Replicate, prepare_pool
from fastlearn.tree import MultiwayTreeClassifier, export_rules
from fastlearn.tree.multiway import _builder
from tests.reference.multiway import Reference
from tests.replicates.test_law import assert_law
from tests.tree.tables import as_frame, coded_table, multiway_parameters, play_tennis, row_weights

ID3 = {"criterion": "information_gain", "prune": False}
generators = st.integers(0, 2**32).map(np.random.default_rng)
pytestmark = pytest.mark.filterwarnings("ignore:.*only one class")


@parametrize_with_checks([MultiwayTreeClassifier(), MultiwayTreeClassifier(**ID3)])
def test_estimator_checks(estimator, check):
    check(estimator)


def assert_like_twin(params, X, y, weights, is_categorical, queries):
    model = MultiwayTreeClassifier(**params, categorical_features=is_categorical)
    tree, twin = model.fit(X, y, weights).tree_, Reference(model, X, y, weights, is_categorical)
    nodes = twin.nodes()
    assert tree.feature.tolist() == [node.feature if node.children else -1 for node in nodes]
    thresholds = np.array([node.threshold if node.children else None for node in nodes], float)
    np.testing.assert_array_equal(tree.threshold, thresholds)
    np.testing.assert_allclose(tree.class_weights, [node.class_weights for node in nodes])
    np.testing.assert_allclose(model.predict_proba(queries), list(map(twin.shares, queries)))
    return twin


@given(generators)
def test_the_tree_is_the_twins(rng):
    n_rows = rng.choice([12, 40, 150])
    X, y, is_categorical = coded_table(rng, n_rows)
    queries = rng.permuted(X, axis=0)[:40] + (rng.random((min(n_rows, 40), 1)) < 0.2)
    assert_like_twin(
        multiway_parameters(rng), X, y, row_weights(rng, n_rows), is_categorical, queries
    )


def test_subtrees_are_raised_in_calls_that_pause_at_every_step(monkeypatch):
    monkeypatch.setattr(_builder, "_SAMPLES_PER_CALL", 1)
    monkeypatch.setattr(_builder, "_FIRST_NODES", 1)
    monkeypatch.setattr(_builder, "_FIRST_FRAMES", 1)
    n_raised, params = 0, {"criterion": "information_gain", "max_depth": 6}
    for seed in range(6):
        X, y, is_categorical = coded_table(np.random.default_rng(seed), 250)
        n_raised += assert_like_twin(params, X, y, np.ones(250), is_categorical, X[:20]).n_raised
    assert n_raised >= 3


def test_columns_that_are_mostly_one_value_or_all_different():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(1, 4, (1200, 2)), rng.normal(size=1200).round(2)])
    X[:, :2] *= rng.random((1200, 2)) < 0.1
    y = (X.sum(axis=1) > 1).astype(int)
    twin = assert_like_twin({"max_depth": 2}, X, y, np.ones(1200), [True, False, False], X[:20])
    assert len({node.feature for node in twin.nodes() if node.children}) > 1


@pytest.mark.parametrize("params", [{}, ID3])
def test_play_tennis(params):
    model = MultiwayTreeClassifier(**params).fit(*play_tennis())
    assert [str(rule).partition("  [")[0] for rule in export_rules(model)] == [
        "if Outlook = Overcast then Yes",
        "if Outlook = Rain and Wind = Strong then No",
        "if Outlook = Rain and Wind = Weak then Yes",
        "if Outlook = Sunny and Humidity = High then No",
        "if Outlook = Sunny and Humidity = Normal then Yes",
    ]
    assert (model.get_depth(), model.get_n_leaves()) == (2, 5)
    assert model.feature_importances_ == pytest.approx([0.2624, 0, 0.3688, 0.3688], abs=1e-4)


def test_quinlans_example_of_missing_values():
    X, y = play_tennis()
    X.loc[11, "Outlook"] = None
    model = MultiwayTreeClassifier(**ID3, max_depth=1).fit(X[["Outlook"]], y)
    expected = [[0, 3 + 3 / 13], [2, 3 + 5 / 13], [3, 2 + 5 / 13]]
    np.testing.assert_allclose(model.tree_.class_weights[1:], expected)
    queries = pd.DataFrame({"Outlook": [None, "Fog"]})
    np.testing.assert_allclose(model.predict_proba(queries), [[5 / 14, 9 / 14]] * 2)


def test_adult():
    table = pd.read_csv(data_file("adult"), na_values="?")
    train, test = table[:32_561].dropna(), table[32_561:].dropna()
    model = MultiwayTreeClassifier().fit(train.drop(columns="income"), train["income"])
    error = 1 - model.score(test.drop(columns="income"), test["income"])
    assert error == pytest.approx(0.1554, abs=0.01)
    # Weka 3.6's J48, another implementation of release 8, has these leaves with rows, and errors.
    assert (model.get_n_leaves(), round(error * len(test))) == (305, 2212)


@pytest.mark.parametrize("categorical_features", [None, [0, 1]])
def test_id3_splits_without_gain_until_its_leaves_are_pure(categorical_features):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    model = MultiwayTreeClassifier(**ID3, categorical_features=categorical_features)
    assert model.fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: pl.DataFrame(X.astype(object).where(X.notna(), None).to_dict("list")),
        lambda X: X.to_numpy(object),
        lambda X: X.to_numpy(object).tolist(),
        lambda X: X.convert_dtypes(),
        lambda X: X.astype({name: "category" for name in X if X[name].dtype != float}),
    ],
)
def test_kinds_of_table(convert):
    X, y, is_categorical = coded_table(np.random.default_rng(5), 300)
    assert 0 < is_categorical.mean() < 1
    assert np.isnan(X).any()
    X = as_frame(X, is_categorical)
    expected = MultiwayTreeClassifier().fit(X, y).predict_proba(X)
    model = MultiwayTreeClassifier().fit(convert(X), y)
    assert [each is not None for each in model.categories_] == is_categorical.tolist()
    np.testing.assert_array_equal(model.predict_proba(convert(X)), expected)


@given(generators)
def test_whole_weights_are_repeats_and_small_ones_are_scaled_up(rng):
    X, y, is_categorical = coded_table(rng, 80)
    model = MultiwayTreeClassifier(**multiway_parameters(rng), categorical_features=is_categorical)
    counts = rng.integers(4, size=80)
    rows = rng.permutation(np.arange(80).repeat(counts))
    weighted, repeated = clone(model).fit(X, y, counts), clone(model).fit(X[rows], y[rows])
    np.testing.assert_array_equal(weighted.predict(X), repeated.predict(X))
    tiny = np.full(80, rng.choice([1 / 80, 5e-324]))
    np.testing.assert_array_equal(
        clone(model).fit(X, y, tiny).predict(X), model.fit(X, y).predict(X)
    )


def test_extreme_weights_and_boosting():
    X, y = make_classification(600, 6, n_informative=5, n_redundant=0, random_state=0)
    for weights in (np.logspace(-320, 0, 600), np.full(600, 1e305)):
        model = MultiwayTreeClassifier().fit(X, y, weights)
        np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert model.score(X, y) == 1
    tree = MultiwayTreeClassifier(max_depth=3)
    boosted = AdaBoostClassifier(tree, n_estimators=10).fit(X, y)
    assert boosted.score(X, y) > tree.fit(X, y).score(X, y) + 0.05


def test_thousands_of_categories():
    codes = np.arange(5000).repeat(3)
    X, y = pd.DataFrame({"town": [f"t{code}" for code in codes], "flat": 0.0}), codes % 7
    model = MultiwayTreeClassifier().fit(X, y)
    assert (model.get_n_leaves(), model.score(X, y)) == (5000, 1)


def test_a_deep_tree():
    X, y = np.arange(1500.0)[:, None], np.arange(1500) % 2
    model = pickle.loads(pickle.dumps(MultiwayTreeClassifier(**ID3).fit(X, y)))
    assert (model.get_depth(), model.score(X, y)) == (1499, 1)
    assert model.predict_proba([[np.nan]]).tolist() == [[0.5, 0.5]]
    # Cutting off the first row saves an error, and its leaf is charged only 0.75.
    assert model.set_params(prune=True).fit(X, y).get_n_leaves() == 2


@pytest.mark.parametrize("pair", [(0, 1e-7), (1.7e9, 1.7e9 + 30), (1, 1 + 2e-16), (-1e307, 1e307)])
def test_any_distinct_values_can_be_parted(pair):
    X, y = np.repeat(pair, 5)[:, None], np.repeat([0, 1], 5)
    assert MultiwayTreeClassifier().fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(
    "damage",
    [
        {"feature": [9, -1, 3, 2, -1, -1, -1, -1]},
        {"n_children": [3, 0, 2, 3, 0, 0, 0, 0]},
        {"n_children": [0, 3, 2, 2, 0, 0, 0, 0]},
        {"threshold": np.zeros(8)},
        {"category": [0]},
        {"class_weights": np.ones((8, 0))},
    ],
)
def test_a_damaged_pickle_is_refused(damage):
    tree = MultiwayTreeClassifier().fit(*play_tennis()).tree_
    with pytest.raises(ValueError, match="damaged"):
        tree.__setstate__(tree.__getstate__() | damage)


def test_bad_input_names_its_cause():
    X, y = play_tennis()
    with pytest.raises(ValueError, match="'Temperature' holds text"):
        MultiwayTreeClassifier(categorical_features=["Outlook"]).fit(X, y)
    with pytest.raises(ValueError, match="1d array"):
        MultiwayTreeClassifier().fit(X, np.column_stack([y, y]))
    with pytest.raises(ValueError, match="feature names should match"):
        MultiwayTreeClassifier().fit(X, y).predict(X.iloc[:, ::-1])


@given(generators)
def test_the_law_in_a_study(rng):
    X, y, is_categorical = coded_table(rng, rng.choice([30, 200]))
    X, weights = as_frame(X, is_categorical), row_weights(rng, len(y))
    options = {
        "sampler": "bootstrap",
        "n_replicates": 2,
        "keep_predictions": True,
        "random_state": 0,
    }
    model = MultiwayTreeClassifier(**multiway_parameters(rng))
    result = bias_variance(model, X, y, sample_weight=weights, **options)
    assert result.path == "shared"
    assert_law(result, X.iloc, y, weights)


@given(generators, st.sampled_from(["counts", "weights", "bag"]))
def test_the_law_in_sweeps_and_ensembles(rng, kind):
    X, y, is_categorical = coded_table(rng, 90)
    counts = rng.poisson(1, 90).astype(np.uint32)
    rows, replicate, weights = np.arange(90).repeat(counts), Replicate(counts, 0), None
    if kind == "weights":
        replicate = replicate._replace(weights=row_weights(rng, 90))
        weights = replicate.weights[rows]
    elif kind == "bag":
        weights = rng.poisson(1, len(rows))
        sums = (np.bincount(rows, each, 90).astype(np.uint32) for each in (weights, weights > 0))
        replicate = replicate._replace(bag=Bag(*sums))
    settings = [
        MultiwayTreeClassifier(**multiway_parameters(rng), categorical_features=mask)
        for mask in (is_categorical, None, is_categorical, is_categorical)
    ]
    pool, tested = (
        Pool(X, y, None, {"test": X}, np.arange(y.max() + 2)),
        Query("test", np.arange(0, 90, 2)),
    )
    shared_fits = prepare_pool(settings, pool)
    assert sorted(at for shared_fit in shared_fits for at in shared_fit.positions) == [0, 1, 2, 3]
    for shared_fit in shared_fits:
        (model,) = shared_fit.fit([replicate])
        answers = model.sizes(), model.predict(tested), model.predict_proba(tested)
        for at, size, labels, shares in zip(shared_fit.positions, *answers, strict=True):
            refitted = settings[at].fit(X[rows], y[rows], weights)
            assert size == refitted.get_n_leaves()
            np.testing.assert_array_equal(labels, refitted.predict(X[::2]))
            np.testing.assert_allclose(shares[:, refitted.classes_], refitted.predict_proba(X[::2]))


@pytest.mark.parametrize("ensemble", [AdaBoostClassifier, BaggingClassifier])
@pytest.mark.parametrize("seed", range(4))
def test_the_law_for_ensembles_in_a_study(ensemble, seed):
    X, y, is_categorical = coded_table(np.random.default_rng(seed), 300)
    X, model = as_frame(X, is_categorical), ensemble(MultiwayTreeClassifier(), n_estimators=12)
    result = bias_variance(
        model, X, y, sampler="bootstrap", n_replicates=2, keep_predictions=True, random_state=0
    )
    assert result.path == "shared"
    assert_law(result, X.iloc, y)


def test_a_column_that_mixes_text_and_numbers_is_refitted():
    X = [[1], [2], ["many"]] * 20
    result = bias_variance(
        MultiwayTreeClassifier(),
        X,
        [0, 1, 1] * 20,
        sampler="bootstrap",
        n_replicates=2,
        random_state=0,
    )
    assert (result.path, result.loss) == ("refit", 0)
