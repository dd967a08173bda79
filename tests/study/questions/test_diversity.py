from unittest import mock

import numpy as np
import pytest
from sklearn import ensemble as theirs
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastlearn import bias_variance, decompose, run_study
from fastlearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    BaggingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from fastlearn.sources import Friedman1, Waveform
from fastlearn.study import LogLoss
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from fastlearn.tree.cart._pool import _Cuts
from tests.study.questions.cases import (
    BOOTSTRAP,
    DEFAULT,
    LABELLED,
    NUMBERS,
    Population,
    all_refitted,
)


def assert_adds_up(terms):
    total = terms.member_bias + terms.member_variance - terms.diversity + terms.get("noise", 0)
    assert total == pytest.approx(terms.loss)


def predictions_of_members(model, X, method="predict"):
    if hasattr(model, "steps"):
        model, X = model[-1], model[:-1].transform(X)
    columns = getattr(model, "estimators_features_", [slice(None)] * len(model.estimators_))
    return [getattr(m, method)(X[:, c]) for m, c in zip(model.estimators_, columns, strict=True)]


@pytest.mark.parametrize(
    ("ensemble", "data", "loss"),
    [
        (RandomForestRegressor(4), NUMBERS, "squared_error"),
        (BaggingRegressor(DecisionTreeRegressor(max_depth=2), 4), NUMBERS, "poisson"),
        (RandomForestClassifier(4, max_depth=3), LABELLED, "zero_one"),
        (BaggingClassifier(n_estimators=4), LABELLED, "brier"),
        (BaggingClassifier(n_estimators=4, max_features=3), LABELLED, "kohavi_wolpert"),
        (theirs.RandomForestClassifier(3), LABELLED, "brier"),
        (
            make_pipeline(StandardScaler(), theirs.BaggingRegressor(None, 3)),
            NUMBERS,
            "squared_error",
        ),
    ],
)
def test_the_terms_are_those_of_all_members(ensemble, data, loss):
    X, y = data
    result = bias_variance(ensemble, X, y, loss=loss, diversity=True, **BOOTSTRAP)
    method, tested = "predict_proba" if loss == "brier" else "predict", result.test_indices
    by_member = [predictions_of_members(m, X[tested], method) for m in all_refitted(result, X, y)]
    members, terms = decompose(np.concatenate(by_member), y[tested], loss=loss), result.diversity
    assert terms.loss == result.loss
    assert terms.member_bias == pytest.approx(members.bias)
    assert terms.member_variance == pytest.approx(members.net_variance)
    assert terms.diversity_low < terms.diversity < terms.diversity_high
    assert_adds_up(terms)
    if loss == "squared_error":
        assert terms.diversity == pytest.approx(np.var(by_member, axis=1).mean())


@pytest.mark.parametrize(
    ("forest", "source", "loss"),
    [
        (RandomForestRegressor(6), Friedman1(), "squared_error"),
        (RandomForestClassifier(7), Waveform(), "zero_one"),
    ],
)
def test_the_default_sampler_gives_the_terms_for_fresh_training_sets(forest, source, loss):
    population = Population(source, 500, 600)
    models = [
        clone(forest).set_params(random_state=b).fit(*population.sample(b)) for b in range(25)
    ]
    members, whole = (
        decompose(each, population.y_test, loss=loss)
        for each in (
            np.concatenate([predictions_of_members(m, population.X_test) for m in models]),
            [m.predict(population.X_test) for m in models],
        )
    )
    found = [
        bias_variance(forest, *population.sample(at), advice=False, **population.options).diversity
        for at in range(99, 103)
    ]
    assert_adds_up(found[0])
    terms = sum(found) / len(found)
    truth = {"member_bias": members.bias, "member_variance": members.net_variance}
    for name, value in (truth | {"diversity": members.loss - whole.loss}).items():
        assert terms[name] == pytest.approx(value, abs=0.06 * members.loss)
        assert terms[f"{name}_low"] < value < terms[f"{name}_high"]


@pytest.mark.parametrize("options", [BOOTSTRAP, DEFAULT, BOOTSTRAP | {"sampler": "repeated_cv"}])
@pytest.mark.filterwarnings("ignore:A row is tested by only")
def test_a_sweep_gives_each_size_alone_and_changes_no_term(options):
    grid = {"n_estimators": [1, 5, 3]}
    study = run_study(RandomForestClassifier(), *LABELLED, param_grid=grid, **options)
    frame = study.diversity
    assert frame["n_estimators"].tolist() == [1, 5, 3]
    assert frame["diversity"].iloc[0] == 0
    alone = bias_variance(RandomForestClassifier(3), *LABELLED, **options)
    assert alone.diversity.tolist() == study[2].diversity.tolist()
    without = bias_variance(RandomForestClassifier(3), *LABELLED, diversity=False, **options)
    assert without.per_example().equals(alone.per_example())


def test_no_member_predicts_twice():
    with mock.patch.object(_Cuts, "_leaves", autospec=True, side_effect=_Cuts._leaves) as descents:
        bias_variance(RandomForestRegressor(4), *NUMBERS, instability=False, **BOOTSTRAP)
    assert descents.call_count == 4 * 10


@pytest.mark.parametrize(
    ("forest", "source"),
    [(RandomForestRegressor(3), Friedman1()), (RandomForestClassifier(3), Waveform())],
)
def test_on_a_source_the_noise_is_a_term(forest, source):
    terms = bias_variance(forest, source=source, test_size=99, n_replicates=4).diversity
    assert terms.noise > 0
    assert_adds_up(terms)


@pytest.mark.parametrize("learner", [DecisionTreeClassifier(), AdaBoostClassifier(n_estimators=2)])
def test_what_averages_no_members_has_no_diversity(learner):
    with (
        mock.patch("fastlearn.study._run_study._complete", side_effect=AssertionError),
        pytest.raises(ValueError, match="diversity=True needs an ensemble"),
    ):
        bias_variance(learner, *LABELLED, diversity=True)
    with pytest.raises(ValueError, match="has no diversity"):
        _ = bias_variance(learner, *LABELLED, **BOOTSTRAP).diversity


@pytest.mark.filterwarnings("ignore:.*of the log loss of")
def test_members_that_give_probability_0_are_warned_of():
    result = bias_variance(RandomForestClassifier(8), *LABELLED, loss=LogLoss(0.01), **BOOTSTRAP)
    with pytest.warns(UserWarning, match="members' loss comes from predictions that were raised"):
        assert_adds_up(result.diversity)


def test_a_refitted_ensemble_is_measured_only_on_request():
    with pytest.raises(ValueError, match="diversity=True measures others"):
        _ = bias_variance(theirs.BaggingRegressor(None, 2), *NUMBERS, **BOOTSTRAP).diversity
