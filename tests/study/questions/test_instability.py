import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.base import clone

from fastlearn import bias_variance
from fastlearn.linear_model import LinearRegression
from fastlearn.naive_bayes import GaussianNB
from fastlearn.neighbors import KNeighborsClassifier
from fastlearn.sources import Friedman1, Sine, Waveform
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tests.study.questions.cases import BINARY, BOOTSTRAP, LABELLED, NUMBERS, Population


def study_and_whole_model(estimator, X, y, **options):
    result = bias_variance(estimator, X, y, keep_predictions=True, **BOOTSTRAP | options)
    held_out = () if options.get("sampler") == "out_of_bag" else result.test_indices
    pool = np.setdiff1d(np.arange(len(y)), held_out)
    return result, result.replicate_estimator(0).fit(X[pool], y[pool]), X[result.test_indices]


@pytest.mark.parametrize("sampler", ["bootstrap", "subsample", "out_of_bag"])
@pytest.mark.filterwarnings("ignore:A row is tested by only")
def test_numbers_and_labels_against_the_model_of_the_whole_pool(sampler):
    result, model, tested = study_and_whole_model(
        DecisionTreeRegressor(), *NUMBERS, sampler=sampler
    )
    frame, expected = result.instability(), abs(result.predictions - model.predict(tested))
    assert_allclose(frame["prediction"], model.predict(tested))
    assert_allclose(frame["mean_absolute_difference"], expected.mean(axis=0))
    assert frame.index.equals(result.per_example().index)

    X, names = LABELLED[0], np.array(list("abc"))[LABELLED[1]]
    result, model, tested = study_and_whole_model(
        DecisionTreeClassifier(), X, names, sampler=sampler
    )
    frame = result.instability()
    assert_array_equal(frame["prediction"], model.predict(tested))
    assert_allclose(
        frame["disagreement"], (result.predictions != model.predict(tested)).mean(axis=0)
    )
    assert (
        frame["disagreement"].between(frame["disagreement_low"], frame["disagreement_high"]).all()
    )


def test_probabilities():
    result, model, tested = study_and_whole_model(GaussianNB(), *BINARY, loss="brier")
    frame, gaps = (
        result.instability(),
        abs(result.predictions - model.predict_proba(tested))[..., 1],
    )
    assert_allclose(frame["mean_absolute_difference"], gaps.mean(axis=0), atol=1e-9)
    margin = 2.262157 * gaps.std(axis=0, ddof=1) / 10**0.5
    assert_allclose(frame["mean_absolute_difference_high"], gaps.mean(axis=0) + margin, atol=1e-6)
    changes = result.predictions.argmax(axis=2) != model.predict(tested)
    assert_allclose(frame["disagreement"], changes.mean(axis=0))


@pytest.mark.parametrize("train_size", [None, 150])
@pytest.mark.parametrize(
    ("learner", "source"),
    [
        (DecisionTreeClassifier(random_state=0), Waveform()),
        (KNeighborsClassifier(1), Waveform()),
        (DecisionTreeRegressor(random_state=0), Friedman1()),
        (LinearRegression(), Friedman1()),
    ],
)
def test_the_default_sampler_compares_with_fresh_training_sets(learner, source, train_size):
    population = Population(source, 600, 400)
    result = bias_variance(
        learner, *population.sample(99), train_size=train_size, **population.options
    )
    frame = result.instability()
    samples = ([each[:train_size] for each in population.sample(b)] for b in range(40))
    fresh = np.array([clone(learner).fit(*each).predict(population.X_test) for each in samples])
    is_label = "disagreement" in frame
    found = frame["disagreement" if is_label else "mean_absolute_difference"]
    own, between = (
        (fresh != other if is_label else abs(fresh - other)).mean(axis=0)
        for other in (frame["prediction"].to_numpy(), np.roll(fresh, 1, axis=0))
    )
    assert found.mean() == pytest.approx(between.mean(), rel=0.15)
    # Where a line is off on this pool cannot be known from the pool, but where lines vary can.
    by_row = between if isinstance(learner, LinearRegression) and not train_size else own
    assert np.corrcoef(found, by_row)[0, 1] > 0.3


def test_on_a_source_the_first_replicate_is_the_model():
    options = {"source": Sine(), "test_size": 30, "n_replicates": 6, "keep_predictions": True}
    result = bias_variance(DecisionTreeRegressor(), **options)
    expected = abs(result.predictions[1:] - result.predictions[0]).mean(axis=0)
    assert_allclose(result.instability()["mean_absolute_difference"], expected)


@pytest.mark.parametrize(
    ("learner", "options"), [(linear_model.Ridge(), {}), (LinearRegression(), {"train_size": 20})]
)
def test_a_fit_of_the_whole_pool_that_may_be_costly_is_made_only_on_request(learner, options):
    with pytest.raises(ValueError, match="with instability=True"):
        bias_variance(learner, *NUMBERS, **BOOTSTRAP, **options).instability()
    result, model, tested = study_and_whole_model(learner, *NUMBERS, instability=True, **options)
    assert_allclose(result.instability()["prediction"], model.predict(tested))
