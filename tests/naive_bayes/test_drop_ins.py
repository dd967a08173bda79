"""GaussianNB and CategoricalNB, beside their namesakes and where those go wrong."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn.naive_bayes
from hypothesis import given
from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastlearn.naive_bayes import CategoricalNB, GaussianNB
from tests.naive_bayes import data

X, Y = load_iris(return_X_y=True)
METHODS = ["predict_proba", "predict_log_proba", "predict_joint_log_proba"]


@parametrize_with_checks([GaussianNB(), CategoricalNB()])
def test_estimator_checks(estimator, check):
    check(estimator)


def namesake(learner):
    return getattr(sklearn.naive_bayes, learner.__name__)


def test_parameters_and_defaults():
    added = {GaussianNB: {}, CategoricalNB: {"handle_unknown": "error"}}
    for learner, params in added.items():
        assert learner().get_params() == namesake(learner)().get_params() | params | {
            "n_jobs": None
        }


def assert_alike(ours, theirs, queries, tolerance=1e-9):
    for name, expected in vars(theirs).items():
        if name.endswith("_"):
            found = getattr(ours, name)
            if isinstance(expected, list):
                found, expected = np.hstack(found), np.hstack(expected)
            np.testing.assert_allclose(found, expected, rtol=tolerance, err_msg=name, strict=True)
    for method in METHODS:
        found, expected = (getattr(each, method)(queries) for each in (ours, theirs))
        np.testing.assert_allclose(found, expected, tolerance, tolerance, strict=True)
    shares = theirs.predict_proba(queries)
    is_clear = (shares > shares.max(axis=1, keepdims=True) - tolerance).sum(axis=1) == 1
    assert (ours.predict(queries) == theirs.predict(queries))[is_clear].all()


@given(data.generators)
def test_gaussian_parity(rng):
    y = data.labels(rng, rng.choice([12, 300]))
    X = np.asarray(
        rng.normal(y[:, None], 1, (len(y), rng.choice([1, 8, 21]))), order=rng.choice([*"CF"])
    )
    weights = data.weights(rng, len(y)) if rng.random() < 0.3 else None
    priors = rng.dirichlet(np.ones(len(set(y)))) if rng.random() < 0.3 else None
    theirs = namesake(GaussianNB)(priors=priors, var_smoothing=rng.choice([1e-3, 0.1]))
    ours = GaussianNB(**theirs.get_params())
    if weights is not None:
        weights = np.ceil(weights).astype(int)
    rows = np.arange(len(y)).repeat(1 if weights is None else weights)
    assert_alike(ours.fit(X, y, weights), theirs.fit(X[rows], y[rows]), X + 0.5)


def test_float32_stays_float32():
    single = X.astype(np.float32)
    ours, theirs = (each().fit(single, Y) for each in (GaussianNB, namesake(GaussianNB)))
    assert_alike(ours, theirs, single, tolerance=1e-4)
    assert GaussianNB().fit(single, Y, np.full(150, 1e-60)).score(single, Y) == ours.score(
        single, Y
    )


@given(data.generators)
def test_categorical_parity(rng):
    y = data.labels(rng, rng.choice([5, 200]))
    X, weights = data.codes(rng, y), data.weights(rng, len(y))
    params = {
        "alpha": rng.choice([1e-3, 1.0]),
        "fit_prior": rng.random() < 0.7,
        "class_prior": rng.random(len(set(y))) if rng.random() < 0.3 else None,
        "min_categories": [None, 4, rng.integers(1, 9, X.shape[1])][rng.integers(3)],
    }
    ours, theirs = (
        each(**params).fit(X, y, weights) for each in (CategoricalNB, namesake(CategoricalNB))
    )
    for name in (
        "feature_log_prob_",
        "class_log_prior_",
    ):  # near 0, they have no relative precision
        found, expected = (np.hstack(getattr(each, name)) for each in (ours, theirs))
        np.testing.assert_allclose(found, expected, atol=1e-12)
        setattr(theirs, name, getattr(ours, name))
    assert_alike(ours, theirs, rng.permuted(X, axis=0))


@given(data.generators)
def test_batches_equal_one_fit(rng):
    y = data.labels(rng, 40)
    learner, make = [(GaussianNB, data.numbers), (CategoricalNB, data.codes)][rng.integers(2)]
    X, weights, model = make(rng, y), rng.uniform(0.1, 3, 40), learner()
    for rows in np.split(np.arange(40), np.unique(rng.integers(1, 40, rng.choice([1, 9])))):
        model.partial_fit(X[rows], y[rows], np.unique(y), weights[rows])
    for name, expected in vars(learner().fit(X, y, weights)).items():
        if name.endswith("_"):
            found = getattr(model, name)
            if isinstance(expected, list):
                found, expected = np.hstack(found), np.hstack(expected)
            np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-14, err_msg=name)


@pytest.mark.parametrize("var_smoothing", [0, 1e-9])
def test_constant_features_give_the_priors(var_smoothing):
    model = GaussianNB(var_smoothing=var_smoothing).fit(np.full((7, 3), 0.1), [0, 0, 1, 1, 1, 1, 1])
    queries = [[0.1, 0.1, 0.1], [5, -1e300, 0]]
    np.testing.assert_allclose(model.predict_proba(queries), [[2 / 7, 5 / 7]] * 2)
    np.testing.assert_allclose(np.exp(model.predict_joint_log_proba(queries)), [[2 / 7, 5 / 7]] * 2)
    assert model.predict(queries).tolist() == [1, 1]


def test_a_constant_feature_does_not_drown_the_others():
    wider = GaussianNB().fit(np.column_stack([X, np.zeros(150)]), Y)
    found = wider.predict_proba(np.column_stack([X, np.full(150, 1e6)]))
    np.testing.assert_array_equal(found, GaussianNB().fit(X, Y).predict_proba(X))


def test_a_class_without_spread_wins_only_at_its_value():
    model = GaussianNB(var_smoothing=0).fit([[1], [1], [0], [3]], [0, 0, 1, 1])
    np.testing.assert_allclose(model.predict_proba([[1], [1.001]]), np.eye(2), atol=1e-100)


def test_a_row_that_no_class_explains_gets_the_priors():
    model = CategoricalNB(alpha=0).fit([[0, 0], [1, 1], [1, 1]], [0, 1, 1])
    np.testing.assert_allclose(model.predict_proba([[0, 1], [0, 0]]), [[1 / 3, 2 / 3], [1, 0]])
    far = GaussianNB().fit(X[25:], Y[25:]).predict_proba(np.full((1, 4), 1e200))
    np.testing.assert_allclose(far, [[0.2, 0.4, 0.4]])


def test_a_large_offset_costs_no_precision():
    whole = np.rint(10 * X)
    near, far, streamed = (
        GaussianNB().fit(whole, Y),
        GaussianNB().fit(whole + 1e15, Y),
        GaussianNB(),
    )
    for rows in np.arange(150).reshape(-1, 3):
        streamed.partial_fit(whole[rows] + 1e15, Y[rows], [0, 1, 2])
    np.testing.assert_array_equal(far.var_, near.var_)
    np.testing.assert_allclose(streamed.var_, near.var_, rtol=1e-13)


def test_tied_classes_go_to_the_first():
    # Each class has the other's factors in another order, which rounds differently.
    column = np.repeat([[0], [1]], 13, axis=0)
    first = np.hstack([(np.arange(13) < k)[:, None] for k in (1, 2, 3, 5, 7, 11)]).astype(int)
    for shift in range(1, 6):
        model = CategoricalNB().fit(np.vstack([first, np.roll(first, shift, axis=1)]), column[:, 0])
        assert model.predict([[0] * 6, [1] * 6]).tolist() == [0, 0]
        assert model.predict_proba([[0] * 6, [1] * 6]).tolist() == [[0.5, 0.5]] * 2


def test_an_unseen_category():
    train = pd.DataFrame({"colour": [0, 1, 1], "size": [0, 1, 0]})
    query = pd.DataFrame({"colour": [1], "size": [2]})
    model = CategoricalNB().fit(train, [0, 1, 1])
    with pytest.raises(ValueError, match="'size' has category 2, which was not seen in training"):
        model.predict(query)
    expected = CategoricalNB().fit(train[["colour"]], [0, 1, 1]).predict_proba(query[["colour"]])
    found = model.set_params(handle_unknown="ignore").predict_proba(query)
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    "model", [GaussianNB(priors=[0.98, 0.01, 0.01]), CategoricalNB(fit_prior=False)]
)
def test_a_class_without_weight_is_never_predicted(model):
    assert not model.fit(X, Y, Y > 0).predict_proba(X)[:, 0].any()


@pytest.mark.parametrize(
    ("model", "rows", "weights", "message"),
    [
        (GaussianNB(), [[0], [np.nan]], None, "NaN"),
        (GaussianNB(), [[-1e200], [1e200]], None, "too large for float64"),
        (GaussianNB(), np.float32([[-1e30], [1e30]]), None, "too large for float32"),
        (GaussianNB(), [[0], [1]], [1, -1], "Negative values"),
        (GaussianNB(), [[0], [1]], [0, 0], "non-zero"),
        (GaussianNB(priors=[1.0]), [[0], [1]], None, "Number of priors"),
        (CategoricalNB(), [[0], [-1]], None, "Negative values"),
        (CategoricalNB(), [[0], [2**63 - 1]], None, "too large"),
        (CategoricalNB(min_categories=2**62), [[0], [1]], None, "too large"),
        (CategoricalNB(min_categories=[2, 2]), [[0], [1]], None, "should have shape"),
        (CategoricalNB(min_categories=[2.5]), [[0], [1]], None, "integral type"),
        (CategoricalNB(class_prior=[0, 0]), [[0], [1]], None, "not all zero"),
    ],
)
def test_bad_input(model, rows, weights, message):
    with pytest.raises(ValueError, match=message):
        model.fit(rows, [0, 1], weights)
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize("learner", [GaussianNB, CategoricalNB])
def test_a_failed_batch_changes_nothing(learner):
    model = learner().partial_fit(X, Y, [0, 1, 2])
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=r"label\(s\) \[3\] in y do not exist"):
        model.partial_fit(X, Y + 1)
    with pytest.raises(ValueError, match="Negative"):
        model.partial_fit(X, Y, sample_weight=-np.ones(150))
    assert pickle.dumps(model) == before


def test_predictions_follow_the_fitted_attributes_if_those_agree():
    model = GaussianNB().fit(X, Y)
    model.class_prior_ = np.array([0.0, 0.0, 1.0])
    assert set(model.predict(X)) == {2}
    model.theta_ = np.tile(model.theta_, 2)
    with pytest.raises(ValueError, match="do not agree"):
        model.predict(X)


@pytest.mark.parametrize("learner", [GaussianNB, CategoricalNB])
def test_many_blocks_on_any_number_of_threads(learner):
    rng = np.random.default_rng(0)
    y = np.sort(rng.integers(6, size=40_000))
    X, weights = rng.gamma(1 + y[:, None] / 9, size=(len(y), 30)), rng.random(len(y))
    one, two = (learner(n_jobs=n).fit(X, y, weights).predict_proba(X) for n in (1, 2))
    np.testing.assert_array_equal(one, two)
    expected = namesake(learner)().fit(X, y, weights).predict_proba(X)
    np.testing.assert_allclose(one, expected, atol=1e-9)


def test_one_row_among_many_classes_gets_the_bits_that_it_gets_in_a_batch():
    rng = np.random.default_rng(0)
    codes, labels = rng.integers(4, size=(900, 6)), np.arange(900) % 300
    model = CategoricalNB(handle_unknown="ignore").fit(codes, labels)
    codes[0, 2] = 4
    alone = [model.predict_joint_log_proba(row[None])[0] for row in codes[:5]]
    np.testing.assert_array_equal(alone, model.predict_joint_log_proba(codes[:5]))
