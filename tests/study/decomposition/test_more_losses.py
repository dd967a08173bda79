"""The balanced 0/1 loss, the Poisson loss and users' own losses."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import kl_div
from sklearn.datasets import make_classification
from sklearn.metrics import balanced_accuracy_score, mean_poisson_deviance

from fastlearn import bias_variance, decompose, load_study, run_study
from fastlearn.linear_model import LinearRegression
from fastlearn.naive_bayes import GaussianNB
from fastlearn.sources import GaussianMixture
from fastlearn.study import CustomLoss
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

X, LABELS = make_classification(400, 5, weights=[0.85], random_state=0)
LEAFY = DecisionTreeRegressor(min_samples_leaf=10)
KEPT = {"sampler": "bootstrap", "n_replicates": 12, "keep_predictions": True, "random_state": 0}


def counts(n_rows, seed):
    rng = np.random.default_rng(seed)
    rows = rng.random((n_rows, 3))
    return rows, rng.poisson(np.exp(1 + rows[:, 0] + rows[:, 1])).astype(float)


class Pinball(CustomLoss):
    def __init__(self, quantile):
        self.quantile = quantile

    def __call__(self, observed, predicted):
        gap = observed - predicted
        return np.maximum(self.quantile * gap, (self.quantile - 1) * gap)


class OwnSquared(CustomLoss):
    def __call__(self, observed, predicted):
        return (observed - predicted) ** 2


class OwnBrier(CustomLoss):
    takes = "probabilities"

    def __call__(self, observed, predicted):
        return ((predicted - np.eye(predicted.shape[1])[observed]) ** 2).sum(axis=1)


def test_the_balanced_loss_is_one_less_the_balanced_accuracy():
    weights = np.random.default_rng(0).integers(1, 4, len(X))
    plain, balanced = run_study(
        DecisionTreeClassifier(max_depth=2),
        X,
        LABELS,
        loss=["zero_one", "balanced_zero_one"],
        sample_weight=weights,
        return_train_loss=True,
        **KEPT,
    )

    def missed(rows, predicted):
        return 1 - balanced_accuracy_score(LABELS[rows], predicted, sample_weight=weights[rows])

    tested = balanced.test_indices
    assert balanced.loss == pytest.approx(np.mean([missed(tested, p) for p in plain.predictions]))
    assert balanced.bias == pytest.approx(plain.per_class()["bias"].mean())
    assert balanced.loss == pytest.approx(balanced.bias + balanced.net_variance)
    own = []
    for b in range(12):
        rows = balanced.train_indices(b)
        model = balanced.replicate_estimator(b).fit(X[rows], LABELS[rows], weights[rows])
        own.append(missed(rows, model.predict(X[rows])))
    assert balanced.train_loss == pytest.approx(np.mean(own))


def test_the_default_sampler_weighs_the_classes_alike_too():
    result = bias_variance(GaussianNB(), X, LABELS, loss="balanced_zero_one", random_state=0)
    rows, tested = result.train_indices(0), result.test_indices
    predicted = GaussianNB().fit(X[rows], LABELS[rows]).predict(X[tested])
    assert_allclose(result.per_class()["share"], 0.5)
    assert result.loss == pytest.approx(
        1 - balanced_accuracy_score(LABELS[tested], predicted), 0.06
    )


def test_on_a_source_the_balanced_loss_is_its_expected_value():
    source = GaussianMixture()
    result = bias_variance(
        GaussianNB(), source=source, test_size=200, loss="balanced_zero_one", **KEPT
    )
    q = source.class_probabilities(result.test_features)
    missed = (result.predictions[:, :, None] != result.classes).mean(axis=0)
    assert result.loss == pytest.approx(((q * missed).sum(axis=0) / q.sum(axis=0)).mean())


@pytest.mark.parametrize("sampler", ["bootstrap", "out_of_bag"])
def test_poisson_terms(sampler):
    rows, y = counts(300, 0)
    options = KEPT | {"sampler": sampler, "n_replicates": 40}
    result = bias_variance(LEAFY, rows, y, loss="poisson", **options)
    predicted, observed = np.ma.filled(result.predictions, np.nan), y[result.test_indices]
    main = np.exp(np.nanmean(np.log(predicted), axis=0))
    assert result.bias == pytest.approx(mean_poisson_deviance(observed, main) / 2)
    assert result.variance == pytest.approx(np.nanmean(kl_div(main, predicted), axis=0).mean())
    assert result.loss == pytest.approx(np.nanmean(kl_div(observed, predicted), axis=0).mean())


@pytest.mark.parametrize("loss", ["poisson", Pinball(0.5)])
def test_the_default_sampler_is_near_fresh_training_sets(loss):
    X_test, y_test = counts(1500, 0)
    fresh = [LEAFY.fit(*counts(800, seed)).predict(X_test) for seed in range(1, 61)]
    truth = decompose(fresh, y_test, loss=loss)
    tested = {"X_test": X_test, "y_test": y_test}
    result = bias_variance(LEAFY, *counts(800, 99), **tested, loss=loss, random_state=0)
    assert result.loss == pytest.approx(truth.loss, rel=0.05)
    assert result.variance == pytest.approx(truth.variance, rel=0.25)


def test_poisson_refuses_negative_targets_and_warns_of_clipping():
    rows, y = counts(200, 0)
    with pytest.raises(ValueError, match="for counts and rates, but a target is -"):
        bias_variance(LinearRegression(), rows, y - 5, loss="poisson")
    with pytest.warns(UserWarning, match=r"Poisson loss .* raised to clip=1e-15"):
        bias_variance(DecisionTreeRegressor(), rows, y // 4, loss="poisson", random_state=0)


@pytest.mark.parametrize(
    ("estimator", "y", "losses"),
    [
        (LEAFY, X[:, 0] ** 2, ["squared_error", OwnSquared()]),
        (GaussianNB(), LABELS, ["brier", OwnBrier()]),
    ],
)
def test_a_custom_loss_agrees_with_its_built_in_twin(estimator, y, losses):
    built_in, own = run_study(estimator, X, y, loss=losses, **KEPT)
    assert_allclose(own.per_example(), built_in.per_example(), atol=1e-12)
    assert_allclose(own.interval("variance"), built_in.interval("variance"))


def test_a_custom_loss_is_saved_and_resumed(tmp_path):
    data, path = counts(200, 0), tmp_path / "study"
    options = {"loss": Pinball(0.9), "random_state": 0}
    run_study(LEAFY, *data, n_replicates=35, checkpoint=path, **options)
    resumed = run_study(LEAFY, *data, n_replicates=50, checkpoint=path, **options)
    whole = run_study(LEAFY, *data, n_replicates=50, **options)[0]
    for same in (resumed, load_study(path, loss=Pinball(0.9)), pickle.loads(pickle.dumps(resumed))):
        assert same[0].interval("variance") == whole.interval("variance")
    for other in (None, Pinball(0.5)):
        with pytest.raises(ValueError, match=r"custom loss Pinball with .*0\.9"):
            load_study(path, loss=other)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"name": "costs"}, "name must be one word"),
        ({"takes": "labels"}, "takes must be"),
        ({"__call__": CustomLoss.__call__}, "must define __call__"),
        ({"__call__": lambda self, y, f: abs(y - f).mean()}, r"has shape \(\), not \(2,\)"),
        ({"link": lambda self, f: f * np.inf}, "link of Bad is NaN or infinite"),
    ],
)
def test_a_bad_custom_loss_is_named(members, message):
    with pytest.raises((TypeError, ValueError), match=message):
        decompose([[1.0, 2.0]], [1.0, 1.0], loss=type("Bad", (OwnSquared,), members)())
