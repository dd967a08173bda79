"""Studies on a source, and the coverage of their intervals."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyRegressor

from fastlearn import bias_variance, decompose, load_study, run_study
from fastlearn.linear_model import LinearRegression
from fastlearn.naive_bayes import GaussianNB
from fastlearn.sources import LED, Twonorm
from fastlearn.study.decomposition._losses import LOSSES
from fastlearn.tree import DecisionTreeClassifier


class Plane:
    """A user's own source: three Gaussian features, and noise of variance 4."""

    def sample(self, n, rng):
        X = rng.normal(size=(n, 3))
        return X, self.mean(X) + rng.normal(0, 2, n)

    def mean(self, X):
        return X.sum(axis=1)

    def variance(self, X):
        return np.full(len(X), 4.0)


def test_the_terms_are_those_of_theory():
    learners = {"least squares": LinearRegression(), "mean": DummyRegressor()}
    line, mean = run_study(
        learners, source=Plane(), train_size=40, n_replicates=400, random_state=0
    )
    # Least squares with an intercept on p Gaussian features, from the inverse Wishart's mean.
    assert line.variance == pytest.approx(4 * (1 / 40 + (1 + 1 / 40) * 3 / (40 - 3 - 2)), rel=0.1)
    assert (line.bias < 0.01, line.noise, line.bayes_error) == (True, 4, None)
    assert (mean.bias, mean.variance) == pytest.approx((3, 7 / 40), rel=0.15)


@pytest.mark.parametrize("loss", list(LOSSES)[:4])
def test_noise_is_a_term_of_its_own_and_is_saved(loss, tmp_path):
    options = {
        "source": Twonorm(label_noise=0.1),
        "test_size": 500,
        "n_replicates": 8,
        "random_state": 0,
    }
    study = run_study(GaussianNB(), train_sizes=[50, 400], loss=loss, **options)
    study.save(tmp_path / "study")
    for result in (*study, *load_study(tmp_path / "study")):
        rows = result.per_example()
        np.testing.assert_allclose(
            rows["loss"], rows["bias"] + rows["net_variance"] + rows["noise"], atol=1e-12
        )
        assert result.noise > 0.08
    assert study[0].variance > study[1].variance
    assert (
        study[1].loss
        == bias_variance(GaussianNB(), train_size=400, loss=loss, n_jobs=1, **options).loss
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"X": np.ones((3, 1))}, "cannot be used with X"),
        ({"sampler": "subsample"}, "with a sampler"),
        ({"train_size": 0.5}, "a number of rows"),
        ({"test_size": 0.5}, "a number of rows"),
        ({"source": Plane()}, "draws numbers"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        bias_variance(DecisionTreeClassifier(), **({"source": Twonorm()} | options))


@pytest.mark.parametrize("loss", ["zero_one", "squared_error"])
def test_intervals_cover_the_expected_terms(loss):
    """Rows and replicates both vary here, by about as much, so either alone would be too narrow."""
    rng, results = np.random.default_rng(0), []
    for _ in range(400):
        rows = rng.normal(1, 1, 150)
        scores = rows + rng.normal(0, 0.5, (32, 1)) + rng.normal(0, 0.5, (32, 150))
        predictions, truth = (
            (scores > 0, np.ones(150, bool)) if loss == "zero_one" else (scores, np.zeros(150))
        )
        results.append(decompose(predictions, truth, loss=loss))
    for term in ("loss", "bias", "variance"):
        expected = np.mean([getattr(each, term) for each in results])
        low, high = np.transpose([each.interval(term) for each in results])
        assert 0.92 <= np.mean((low <= expected) & (expected <= high)) <= 0.98, term


def test_an_interval_counts_groups_and_not_their_rows():
    rng = np.random.default_rng(0)
    X, y = np.repeat(rng.normal(size=(80, 1)), 10, axis=0), np.repeat(rng.normal(size=80), 10)
    options = {"sampler": "out_of_bag", "n_replicates": 40, "random_state": 0}
    by_group = bias_variance(LinearRegression(), X, y, groups=np.arange(800) // 10, **options)
    once = bias_variance(LinearRegression(), X[::10], y[::10], **options)
    assert by_group.interval("loss") == pytest.approx(once.interval("loss"))


def test_each_of_equally_likely_classes_is_optimal():
    class LastOfTheBest(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            return self

        def predict(self, X):
            return 9 - LED().class_probabilities(X)[:, ::-1].argmax(axis=1)

    result = bias_variance(LastOfTheBest(), source=LED(), test_size=300, n_replicates=2)
    assert (result.bias, result.loss) == (0, pytest.approx(result.bayes_error))
