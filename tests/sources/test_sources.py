import dataclasses
import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import logsumexp, softmax
from sklearn.datasets import make_friedman1

from fastlearn.sources import (
    LED,
    ClassificationSource,
    Friedman1,
    GaussianMixture,
    RegressionSource,
    Ringnorm,
    Sine,
    Twonorm,
    Waveform,
)

MEANS = np.array([[0.0, 0.0], [2.0, 1.0], [-1.0, 2.0]])
MATRICES = np.array([[[2, 1.2], [1.2, 1]], [[1, -0.5], [-0.5, 3]], [[0.3, 0], [0, 0.6]]])
LABELLED = [
    GaussianMixture(),
    GaussianMixture(MEANS, MATRICES, weights=[1, 2, 5], labels=["b", "a", "b"], label_noise=0.1),
    GaussianMixture(MEANS, [[1, 4], [0.5, 2], [3, 1]], label_noise=0.3),
    Twonorm(),
    Ringnorm(label_noise=0.05),
    Waveform(),
    Waveform(n_irrelevant=3, label_noise=0.2),
    LED(),
    LED(segment_noise=0.2, n_irrelevant=2, label_noise=0.1),
]
CURVES = [Friedman1(), Friedman1(n_features=5, noise=2), Sine()]


def bayes_error(source, X):
    return 1 - source.class_probabilities(X).max(axis=1)


@pytest.mark.parametrize("source", LABELLED, ids=repr)
def test_probabilities_are_calibrated(source):
    X, y = source.sample(60_000, np.random.default_rng(0))
    probabilities = source.class_probabilities(X)
    assert_allclose(probabilities.sum(axis=1), 1)
    for label, expected in zip(source.classes, probabilities.T, strict=True):
        surprises, variances = (y == label) - expected, expected * (1 - expected)
        # Given any function of X, surprises average 0: try the forecast itself, and each feature.
        for bins in ((expected * 10).astype(int), *(X.mean(axis=0) < X).T):
            errors = np.bincount(bins, surprises)
            assert (np.abs(errors) < 4.5 * np.sqrt(np.bincount(bins, variances)) + 1).all()


def ringnorm_error(separation, d=20):
    """The boundary is a sphere, and squared distances from its centre are noncentral chi-squared."""
    centre = 4 * separation / 3
    radius_squared = 8 / 3 * d * np.log(2) + 4 * separation**2 / 9
    wide_inside = stats.ncx2.cdf(radius_squared / 4, d, centre**2 / 4)
    narrow_outside = stats.ncx2.sf(radius_squared, d, (centre - separation) ** 2)
    return (wide_inside + narrow_outside) / 2


@pytest.mark.parametrize(
    ("source", "exact", "documented"),
    [
        (GaussianMixture(), stats.norm.cdf(-1), 0.159),
        (Twonorm(), stats.norm.cdf(-2), 0.023),
        (Twonorm(n_features=3, label_noise=0.1), 0.1 + 0.8 * stats.norm.cdf(-2), 0.118),
        (Ringnorm(), ringnorm_error(1), 0.015),
        (Ringnorm(separation=2), ringnorm_error(2), 0.012),
        (Waveform(), 0.133, 0.133),
        (LED(), 0.26, 0.26),
    ],
    ids=repr,
)
def test_bayes_error(source, exact, documented):
    errors = bayes_error(source, source.sample(100_000, 1)[0])
    assert errors.mean() == pytest.approx(exact, abs=4 * stats.sem(errors))
    assert round(exact, 3) == documented


def test_waveform_against_quadrature_even_far_from_the_data():
    middle = np.r_[np.zeros(5), 1:7, 5:0:-1, np.zeros(5)]
    late, early = np.roll(middle, 4), np.roll(middle, -4)
    X = Waveform().sample(20, 0)[0]
    X = np.vstack([X, 4 * X, -3 * X])
    nodes, weights = np.polynomial.legendre.leggauss(300)
    blend = (nodes[:, None] + 1) / 2
    log_densities = [
        logsumexp(-((X[:, None] - blend * a - (1 - blend) * b) ** 2).sum(2) / 2, 1, weights)
        for a, b in [(middle, late), (middle, early), (late, early)]
    ]
    expected = softmax(np.transpose(log_densities), axis=1)
    assert_allclose(Waveform().class_probabilities(X), expected, rtol=1e-7, atol=1e-300)


@pytest.mark.parametrize(
    ("covariances", "matrices"),
    [
        (2.0, [2 * np.eye(2)] * 3),
        ([1, 2, 3], [k * np.eye(2) for k in (1, 2, 3)]),
        ([[1, 2], [3, 4], [5, 6]], [np.diag([k, k + 1]) for k in (1, 3, 5)]),
        (MATRICES, MATRICES),
    ],
)
def test_mixture_against_scipy(covariances, matrices):
    source = GaussianMixture(MEANS, covariances, weights=[1, 2, 5])
    X, y = source.sample(40_000, 0)
    normals = map(stats.multivariate_normal, MEANS, matrices)
    joint = np.transpose([normal.pdf(X) for normal in normals]) * [1, 2, 5]
    assert_allclose(source.class_probabilities(X), joint / joint.sum(1, keepdims=True), atol=1e-12)
    for label, matrix in enumerate(matrices):
        assert_allclose(np.cov(X[y == label].T), matrix, atol=0.2)


def test_led_ties_are_exact():
    patterns = np.array(list(itertools.product([0, 1], repeat=7)))
    ranked = np.sort(LED(label_noise=0.1).class_probabilities(patterns), axis=1)
    gaps = ranked[:, -1] - ranked[:, -2]
    assert (gaps == 0).any()
    assert ((gaps == 0) | (gaps > 0.01)).all()


def test_a_perfect_display():
    source = LED(segment_noise=0)
    X, y = source.sample(100, 0)
    assert_array_equal(source.class_probabilities(X), np.eye(10)[y])
    with pytest.raises(ValueError, match="Row 0 of X cannot come from LED"):
        source.class_probabilities(np.zeros((1, 7)))


def test_label_noise_changes_only_that_share_of_labels():
    X, y = Waveform().sample(20_000, 0)
    noisy_X, noisy_y = Waveform(label_noise=0.3).sample(20_000, 0)
    assert_array_equal(X, noisy_X)
    assert_allclose(np.bincount((noisy_y - y) % 3) / len(y), [0.7, 0.15, 0.15], atol=0.01)


@pytest.mark.parametrize("source", CURVES, ids=repr)
def test_residuals_are_standard_normal(source):
    X, y = source.sample(20_000, 0)
    assert stats.kstest((y - source.mean(X)) / np.sqrt(source.variance(X)), "norm").pvalue > 0.001
    assert stats.kstest(X.ravel(), "uniform").pvalue > 0.001


def test_friedman_against_scikit_learn():
    X, y = make_friedman1(50, random_state=0)
    assert_allclose(Friedman1().mean(X), y)


@pytest.mark.parametrize("source", LABELLED + CURVES, ids=repr)
def test_sources_are_values(source):
    X, y = source.sample(5, np.random.default_rng(3))
    assert isinstance(source, ClassificationSource) == (source in LABELLED)
    assert isinstance(source, RegressionSource) == (source in CURVES)
    for twin in (
        pickle.loads(pickle.dumps(source)),
        eval(repr(source)),
        dataclasses.replace(source),
    ):
        assert twin == source
        assert hash(twin) == hash(source)
        assert_array_equal(twin.sample(5, 3)[0], X)
        assert_array_equal(twin.sample(5, 3)[1], y)
    assert b"scipy" not in pickle.dumps(source)
    assert source.sample(0, 0)[0].shape == (0, X.shape[1])


def test_a_mixture_does_not_follow_the_users_array():
    means = MEANS.copy()
    source = GaussianMixture(means)
    means += 100
    assert_array_equal(source.sample(5, 0)[0], GaussianMixture(MEANS).sample(5, 0)[0])


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Twonorm(label_noise=1.5), "label_noise must be a number from 0 to 1"),
        (lambda: Waveform(label_noise=np.nan), "label_noise"),
        (lambda: Waveform(n_irrelevant=-1), "n_irrelevant"),
        (lambda: Ringnorm(n_features=2.5), "n_features"),
        (lambda: Friedman1(n_features=4), "at least 5"),
        (lambda: Sine(noise=-1), "noise"),
        (lambda: LED(segment_noise="low"), "segment_noise"),
        (lambda: Sine().sample(-1), "n must be"),
        (lambda: Sine().mean([[1, 2]]), "X has 2 features, but this Sine has 1"),
        (lambda: Twonorm(n_features=1).class_probabilities([[np.nan]]), "NaN"),
        (lambda: LED().class_probabilities(np.full((1, 7), 0.5)), "0 or 1"),
        (lambda: GaussianMixture([0, 1]), "a row for each component"),
        (lambda: GaussianMixture([[0, 1], [2]]), "rectangular"),
        (lambda: GaussianMixture([[0], [np.inf]]), "infinity"),
        (lambda: GaussianMixture(MEANS, np.eye(2)), "covariances must be a number, or have shape"),
        (lambda: GaussianMixture(MEANS, 0), "positive"),
        (lambda: GaussianMixture(MEANS, -MATRICES), "positive definite"),
        (lambda: GaussianMixture(MEANS, np.tril(MATRICES)), "symmetric"),
        (lambda: GaussianMixture(weights=[1, 0]), "positive"),
        (lambda: GaussianMixture(weights=[1]), "each of the 2 components"),
        (lambda: GaussianMixture(labels=["a", "a"]), "two classes"),
    ],
)
def test_bad_input(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
