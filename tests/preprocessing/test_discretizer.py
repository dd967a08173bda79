import numpy as np
import pytest
from hypothesis import given
from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastlearn.preprocessing import MDLDiscretizer
from tests.naive_bayes import data
from tests.reference.naive_bayes import mdl_cuts


@parametrize_with_checks([MDLDiscretizer()])
def test_estimator_checks(estimator, check):
    check(estimator)


def assert_same_cuts(found, expected):
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-15)


@given(data.generators)
def test_cut_points_follow_the_definition(rng):
    y = data.labels(rng, rng.choice([2, 9, 40]))
    X = data.numbers(rng, y)[:, :2]
    X[rng.random(X.shape) < rng.choice([0, 0.2])] = np.nan
    weights = rng.choice([0, 1, 2, 7.5], len(y)) if rng.random() < 0.5 else np.ones(len(y))
    weights[0] = 1
    present = ~np.isnan(X) & (weights > 0)[:, None]
    expected = [mdl_cuts(x[at], y[at], weights[at]) for x, at in zip(X.T, present.T, strict=True)]
    assert_same_cuts(MDLDiscretizer().fit(X, y, weights).cut_points_, expected)


def test_the_lowest_of_equally_good_cuts_is_taken():
    # Either cut pays at first, and then the other does not.
    model = MDLDiscretizer().fit([[0], [1], [1], [2]], [0, 0, 1, 1], [6, 2, 2, 6])
    assert_same_cuts(model.cut_points_, [[0.5]])


def test_a_column_that_is_mostly_one_value():
    rng = np.random.default_rng(0)
    x = rng.integers(-20, 20, 3000) * (rng.random(3000) < 0.1) * 1.0
    y = (rng.random(3000) < np.where(abs(x) > 9, 0.9, 0.2)).astype(int)
    expected = mdl_cuts(x, y, np.ones(3000))
    assert len(expected) == 2
    assert_same_cuts(MDLDiscretizer().fit(x[:, None], y).cut_points_, [expected])


@pytest.mark.parametrize("weight", [1, 1 / 150])
def test_iris(weight):
    X, y = load_iris(return_X_y=True, as_frame=True)
    model = MDLDiscretizer().set_output(transform="pandas").fit(X, y, np.full(150, weight))
    expected = [mdl_cuts(x, y.to_numpy(), np.ones(150)) for x in X.to_numpy().T]
    assert_same_cuts(model.cut_points_, expected)
    assert model.n_bins_.tolist() == [3, 3, 3, 3]
    assert model.transform(X).iloc[0].to_dict() == dict(zip(X, [0, 2, 0, 0], strict=True))


def test_noise_is_one_interval_and_a_gap_stays_a_gap():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], 100)
    model = MDLDiscretizer().fit(np.column_stack([y, rng.normal(size=200)]), y)
    queries = [[0.5, 9], [np.nextafter(0.5, 1), np.nan], [-1e300, -9]]
    np.testing.assert_array_equal(model.transform(queries), [[0, 0], [1, np.nan], [0, 0]])


def test_threads_change_nothing():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30_000, 10))
    y = X.sum(axis=1) > 0
    one, two = (MDLDiscretizer(n_jobs=n_jobs).fit_transform(X, y) for n_jobs in (1, 2))
    np.testing.assert_array_equal(one, two)
    assert one.max() > 3


def test_real_targets_are_refused():
    with pytest.raises(ValueError, match="Unknown label type"):
        MDLDiscretizer().fit([[0], [1], [2]], [0.1, 0.5, 0.7])
