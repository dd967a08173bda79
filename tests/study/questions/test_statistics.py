from unittest import mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model as theirs
from sklearn.metrics import accuracy_score, get_scorer, make_scorer, zero_one_loss
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastlearn import bias_variance, load_study, run_study
from fastlearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from fastlearn.linear_model import LinearRegression, LogisticRegression, Ridge
from fastlearn.naive_bayes import GaussianNB
from fastlearn.replicates._refit import Refit
from fastlearn.study.decomposition.questions._statistics import lacks_attribute
from fastlearn.svm import SVC
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tests.study.questions.cases import BINARY, BOOTSTRAP, DEFAULT, LABELLED, NUMBERS, all_refitted

no_plain_fit = mock.patch.object(Refit, "fit", side_effect=AssertionError)


@pytest.mark.parametrize(
    ("learner", "data", "name"),
    [
        (Ridge(), NUMBERS, "coef_"),
        (LinearRegression(), NUMBERS, "intercept_"),
        (LogisticRegression(tol=1e-8), LABELLED, "coef_"),
        (DecisionTreeRegressor(), NUMBERS, "feature_importances_"),
        (RandomForestClassifier(3), LABELLED, "feature_importances_"),
    ],
)
def test_attributes_come_from_the_fast_path(learner, data, name):
    with no_plain_fit:
        result = bias_variance(learner, *data, statistics=[name], **BOOTSTRAP)
    expected = np.array([getattr(each, name) for each in all_refitted(result, *data)])
    assert_allclose(result.statistics[name], expected, atol=1e-4, strict=True)
    frame = result.stability()
    assert_allclose(frame["mean"], expected.mean(axis=0).ravel(), atol=1e-4)
    assert_allclose(frame["std"], expected.std(axis=0, ddof=1).ravel(), atol=1e-4)


def test_functions_in_a_sweep_and_attributes_of_a_pipeline():
    learners = {
        "tree": DecisionTreeRegressor(),
        "line": make_pipeline(StandardScaler(), theirs.Ridge()),
    }
    grid = {"tree": {"max_depth": [2, 4]}}
    statistics = {"coef_": "coef_", "at_ones": lambda model: model.predict(np.ones((2, 6)))}
    study = run_study(learners, *NUMBERS, param_grid=grid, statistics=statistics, **DEFAULT)
    for result in study:
        expected = list(map(statistics["at_ones"], all_refitted(result, *NUMBERS)))
        assert_allclose(result.statistics["at_ones"], expected)
    assert list(study[0].statistics) == ["at_ones"]
    assert study["line"].statistics["coef_"].shape == (44, 6)


@pytest.mark.parametrize(
    ("learner", "data", "scoring"),
    [
        (GaussianNB(), BINARY, ["roc_auc", "f1", "neg_log_loss"]),
        (LogisticRegression(tol=1e-8), BINARY, ["average_precision"]),
        (GradientBoostingClassifier(n_estimators=3), LABELLED, ["roc_auc_ovr", "top_k_accuracy"]),
        (SVC(tol=1e-8), BINARY, ["roc_auc"]),
        (theirs.Ridge(), NUMBERS, ["r2"]),
        (Ridge(), NUMBERS, {"own": lambda model, X, y: model.score(X, y) + model.alpha}),
    ],
)
def test_scores_are_those_of_plain_fits(learner, data, scoring):
    result = bias_variance(learner, *data, scoring=scoring, **BOOTSTRAP | {"n_replicates": 4})
    tested = [each[result.test_indices] for each in data]
    assert list(result.scores) == list(scoring)
    for name in scoring:
        scorer = scoring[name] if isinstance(scoring, dict) else get_scorer(name)
        expected = [scorer(each, *tested) for each in all_refitted(result, *data)]
        assert_allclose(result.scores[name], expected, atol=1e-6)


def test_scores_need_no_plain_fit_and_say_their_size():
    with no_plain_fit:
        result = bias_variance(LogisticRegression(), *BINARY, scoring="roc_auc", **DEFAULT)
    scores, whole = result.scores, result.measured[-1].scores
    assert scores["train_size"].tolist() == [len(result.train_indices(b)) for b in range(44)]
    assert set(whole["train_size"]) == {180}
    (summary,) = result.stability().itertuples()
    assert summary.mean == pytest.approx(whole["roc_auc"].mean())
    assert summary.mean - summary.mean_low > 0.03  # sixty test rows cannot tell it better


def test_the_default_sampler_gives_the_standard_errors_of_least_squares():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1000, 12)), columns=list("abcdefghijkl"))
    y = X @ np.arange(12) + rng.normal(size=1000)
    result = bias_variance(
        LinearRegression(), X, y, statistics="coef_", test_size=200, random_state=0
    )
    frame, error = result.stability().loc["coef_"], (800 - 12 - 2) ** -0.5
    assert frame.index.tolist() == list(X)
    assert frame["std"].mean() == pytest.approx(error, rel=0.15)
    assert ((frame["std_low"] < error) & (error < frame["std_high"])).sum() >= 10
    assert ((frame["mean_low"] < np.arange(12)) & (frame["mean_high"] > np.arange(12))).sum() >= 10


def test_a_part_that_lacks_a_class_has_no_statistic_and_still_counts():
    X, y = BINARY[0], BINARY[1].copy()
    y[:8] = 2
    plain = bias_variance(LogisticRegression(), X, y, **DEFAULT)
    result = bias_variance(
        LogisticRegression(), X, y, statistics="coef_", scoring="top_k_accuracy", **DEFAULT
    )
    lacks = [len(set(y[result.train_indices(b)])) < 3 for b in range(44)]
    assert any(lacks)
    assert np.isnan(result.statistics["coef_"]).all(axis=(1, 2)).tolist() == lacks
    assert result.per_example().equals(plain.per_example())
    assert np.isfinite(result.stability()["std"]).all()


@pytest.mark.parametrize(
    ("learner", "options", "message"),
    [
        (
            DecisionTreeClassifier(),
            {"statistics": ["coef_"]},
            "DecisionTreeClassifier will not have",
        ),
        (LogisticRegression(), {"statistics": "coef"}, "'coef', which LogisticRegression will not"),
        (RandomForestClassifier(), {"statistics": "feature_importance_"}, "will not have"),
        (GaussianNB(), {"statistics": {"accuracy": id}, "scoring": "accuracy"}, "names both"),
        (GaussianNB(), {"statistics": [3]}, "must list names"),
        (GaussianNB(), {"scoring": "auc"}, "not a valid scoring value"),
        (GaussianNB(), {"scoring": "roc_auc"}, "'roc_auc' cannot score GaussianNB"),
        (SVC(), {"scoring": "neg_log_loss"}, "cannot score SVC.*predict_proba"),
    ],
)
def test_requests_that_cannot_apply_fail_before_any_fit(learner, options, message):
    with (
        mock.patch("fastlearn.study._run_study._complete", side_effect=AssertionError),
        pytest.raises((TypeError, ValueError), match=message),
    ):
        bias_variance(learner, *LABELLED, **options)


def test_an_attribute_that_only_resembles_a_usual_one_is_taken():
    network = MLPRegressor(hidden_layer_sizes=(), max_iter=1)
    assert not lacks_attribute(network, "coefs_")
    assert lacks_attribute(network, "coef_")


def test_intervals_stay_in_the_range_of_the_score_also_once_saved(tmp_path):
    X = BINARY[0]
    scoring = {
        "area": "roc_auc",
        "accuracy": lambda model, X, y: 100 * model.score(X, y),
        "errors": make_scorer(zero_one_loss, greater_is_better=False),
        "hits": make_scorer(accuracy_score, normalize=False),
    }
    options = {"scoring": scoring, "statistics": "feature_importances_"} | DEFAULT
    run_study(RandomForestClassifier(3), X, X[:, 0] > 0, **options).save(tmp_path / "study")
    frame = load_study(tmp_path / "study")[0].stability()
    high, mean = frame["mean_high"].droplevel(1), frame["mean"].droplevel(1)
    assert (high["area"], high["errors"]) == (1, 0)
    assert high["accuracy"] > 100
    assert high["hits"] > mean["hits"] > 1
    assert frame.loc["feature_importances_", "mean_low"].min() == 0


def test_an_unknown_attribute_is_named():
    with pytest.raises(AttributeError, match="slopes_"):
        bias_variance(Ridge(), *NUMBERS, statistics="slopes_")
    with pytest.warns(UserWarning, match="has the statistic 'slopes_'"):
        run_study({"a": Ridge(), "b": Ridge(2)}, *NUMBERS, statistics="slopes_", **BOOTSTRAP)
