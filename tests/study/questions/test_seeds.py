import numpy as np
import pytest
from sklearn.base import clone
from sklearn.tree import ExtraTreeRegressor

from fastlearn import bias_variance, run_study
from fastlearn.ensemble import RandomForestRegressor
from fastlearn.linear_model import Ridge
from fastlearn.sources import Friedman1
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tests.study.questions.cases import BOOTSTRAP, DEFAULT, LABELLED, NUMBERS, Population, refitted


def by_seed(result, X, y):
    """Return the predictions as [replicate, seed, row]."""
    tested = X[result.test_indices]
    return np.array(
        [[refitted(result, X, y, b, s).predict(tested) for s in range(3)] for b in range(10)]
    )


@pytest.mark.parametrize("learner", [DecisionTreeRegressor, ExtraTreeRegressor])
def test_the_variance_among_seeds_also_of_an_explicit_random_state(learner):
    result = bias_variance(
        learner(max_features=2, random_state=5), *NUMBERS, n_seeds=3, **BOOTSTRAP
    )
    predictions = by_seed(result, *NUMBERS)
    assert result.variance == pytest.approx(predictions[:, 0].var(axis=0).mean())
    expected = min(predictions.var(axis=1, ddof=1).mean(), result.variance)
    assert result.seed_variance == pytest.approx(expected)
    assert result.seed_variance > 1
    assert result.seed_variance + result.data_variance == pytest.approx(result.variance)
    assert "held fixed" not in repr(result)


def test_the_0_1_variance_is_divided_as_the_disagreements_are():
    result = bias_variance(
        DecisionTreeClassifier(max_features=3), *LABELLED, n_seeds=3, **BOOTSTRAP
    )
    votes = by_seed(result, *LABELLED)
    within = (votes[:, :, None] != votes[:, None]).mean() * 3 / 2
    between = (votes[:, None, 0] != votes[None, :, 0]).mean() * 10 / 9
    assert result.seed_variance == pytest.approx(result.variance * within / between)


def test_the_default_sampler_gives_the_split_for_fresh_training_sets():
    population, forest = (
        Population(Friedman1(), 400, 400),
        RandomForestRegressor(3, max_features=0.5),
    )
    seeded = [clone(forest).set_params(random_state=seed) for seed in range(60)]
    fresh = np.array(
        [
            each.fit(*population.sample(at // 2)).predict(population.X_test)
            for at, each in enumerate(seeded)
        ]
    ).reshape(30, 2, -1)
    of_seeds = fresh.var(axis=1, ddof=1).mean()
    result = bias_variance(forest, *population.sample(99), n_seeds=4, **population.options)
    assert result.seed_variance == pytest.approx(of_seeds, rel=0.15)
    low, high = result.interval("data_variance")
    assert low <= fresh[:, 0].var(axis=0, ddof=1).mean() - of_seeds <= high < result.variance


def test_seeds_change_no_term_and_a_learner_without_any_has_only_data_variance():
    learners = {"tree": DecisionTreeRegressor(max_features=2), "ridge": Ridge()}
    plain, split = (run_study(learners, *NUMBERS, n_seeds=n, **DEFAULT) for n in (1, 2))
    assert [each.variance for each in plain] == [each.variance for each in split]
    assert plain[0].seed_variance is None
    assert (split["ridge"].seed_variance, split["ridge"].data_variance) == (0, plain[1].variance)
    assert split.to_frame(0.9)["seed_variance_high"][0] > split[0].seed_variance


def test_a_result_says_when_the_seed_was_held_fixed():
    result = bias_variance(DecisionTreeRegressor(random_state=0), *NUMBERS, **DEFAULT)
    assert any("random_state is held fixed" in each for each in result.remarks)


def test_requests_that_cannot_apply():
    with pytest.raises(ValueError, match="n_seeds must be a positive integer"):
        bias_variance(Ridge(), *NUMBERS, n_seeds=0)
    with pytest.raises(ValueError, match="the grid cannot set it too"):
        run_study(Ridge(), *NUMBERS, n_seeds=2, param_grid={"random_state": [0, 1]})
