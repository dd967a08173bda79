"""Each sentence of the decision, against figures that are worked out another way."""

import itertools
import re

import numpy as np
import pytest
from sklearn.datasets import load_iris, make_classification
from sklearn.dummy import DummyClassifier, DummyRegressor

from fastlearn import run_study
from fastlearn.linear_model import LinearRegression, LogisticRegression
from fastlearn.study.report._decision import ACTIONS, Decision
from fastlearn.study.report._sweeps import _troughs
from fastlearn.study.report._words import number, percent
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tests.study.report.test_page import study_of
from tests.study.report.test_pictures import Slope, Step

X, y = load_iris(return_X_y=True)
TREE = DecisionTreeClassifier()
RARE = make_classification(3000, n_features=6, weights=[0.97], class_sep=0.5, random_state=1)


def summary(*arguments, **options):
    return Decision(study_of(*arguments, **options)).summary()


@pytest.mark.parametrize(
    ("dummy", "loss", "targets"),
    [
        *(
            (DummyClassifier(), each, y)
            for each in ("zero_one", "balanced_zero_one", "kohavi_wolpert")
        ),
        *((DummyClassifier(), each, y) for each in ("brier", "log_loss")),
        (DummyClassifier(), "zero_one", np.c_[y, y > 0]),
        (DummyRegressor(), "squared_error", X[:, 2:]),
        (DummyRegressor(), "poisson", X[:, 3]),
    ],
)
def test_the_baseline_is_a_dummy_fitted_on_the_pool(dummy, loss, targets):
    """The test rows have other shares and means than the weighted pool."""
    data, weights = (X[:120], targets[:120]), np.linspace(1, 3, 120)
    test = {"X_test": X[30:] + 0.01, "y_test": targets[30:], "sample_weight": weights}
    study = study_of(dummy, data=data, loss=loss, **test)
    anchors = study[0].measured[-1]
    assert Decision(study).baseline.loss == pytest.approx(anchors.loss)


def test_the_baseline_on_a_source():
    study = study_of(DecisionTreeRegressor(), data=(), source=Slope(), test_size=2000)
    assert Decision(study).baseline.loss == pytest.approx(1 / 3 + 0.01, rel=0.05)
    study = study_of(data=(), source=Step(), test_size=2000)
    assert Decision(study).baseline.loss == pytest.approx(0.25 * 0.9 + 0.75 * 0.1, rel=0.1)


def test_the_best_stands_against_the_baseline():
    decision = Decision(study_of())
    gain = 1 - decision.best.loss / decision.baseline.loss
    assert f"{gain:.0%} below the {decision.baseline.loss:.3f} of the" in decision.summary()["Best"]
    noise = np.random.default_rng(0).normal(size=(2000, 3))
    data = noise[:, :2], noise[:, 2]
    models = {"tree": DecisionTreeRegressor(), "mean": DummyRegressor()}
    assert re.search("of tree is .* worse than", summary(models, data=data)["Best"])
    assert "not clearly different from" in summary(LinearRegression(), data=data)["Best"]


def test_a_lead_is_claimed_only_where_the_paired_interval_shows_one():
    clear = study_of({"stump": DecisionTreeClassifier(max_depth=1), "tree": TREE})
    size, low, high = map(number, clear.compare(0, 1).loc["loss"])
    assert (
        f"stump, is clearly behind, by {size} ({low} to {high})"
        in Decision(clear).summary()["Best"]
    )
    close = study_of({"deep": TREE, "cut": DecisionTreeClassifier(max_depth=3)})
    assert close.compare(0, 1).loc["loss", "low"] < 0 < close.compare(0, 1).loc["loss", "high"]
    assert "not clearly ahead" in Decision(close).summary()["Best"]


def test_a_model_that_ignores_a_rare_class_is_not_the_best():
    models = {
        "plain": LogisticRegression(),
        "weighted": LogisticRegression(class_weight="balanced"),
    }
    plain, weighted = study = study_of(models, data=RARE)
    decision = Decision(study)
    assert plain.loss < weighted.loss
    assert decision.best is weighted
    said = decision.summary()
    assert f"balanced loss is {number(weighted.per_class()['loss'].mean())}" in said["Best"]
    assert f"misses {percent(plain.per_class()['loss'][1])} of the rare class “1”" in said["Best"]
    assert "balanced_zero_one" in said["Next"]
    assert "switch" not in set(decision.advice["action"])


def test_nor_is_the_baseline_advised_for_ignoring_it():
    models = {"weighted": LogisticRegression(class_weight="balanced"), "guess": DummyClassifier()}
    study = study_of(models, data=RARE)
    said = Decision(study).summary()
    assert re.search("worse than .* But the baseline ignores the rare classes", said["Best"])
    assert "balanced_zero_one" in said["Next"]
    assert study.advice().attrs["subject"] == "weighted"


def test_if_all_ignore_a_rare_class_none_is_the_best():
    study = study_of(LogisticRegression(), {"C": [1e-3, 1e-2]}, RARE, loss=["zero_one", "brier"])
    by_labels, by_probabilities = map(Decision, study.by_loss().values())
    assert by_labels.summary()["Best"].startswith("No model is named the best")
    assert "<strong>Logistic" not in study.by_loss()["zero_one"]._repr_html_()
    assert by_probabilities.has_winner


def test_what_to_do_is_the_first_advice():
    data = make_classification(3000, flip_y=0.3, random_state=0)
    study = study_of(data=data, n_replicates=40)
    action, gain, low, high, evidence = study.advice().iloc[0]
    said = Decision(study).summary()["Next"]
    assert action in ("average", "simplify")
    assert said.startswith(ACTIONS[action])
    assert f"by {gain:#.3g} ({low:#.3g} to {high:#.3g}), or {percent(gain / study[0].loss)}" in said
    assert evidence in said


def test_a_u_curve_is_described_by_its_lowest_point():
    data = make_classification(6000, n_informative=6, flip_y=0.3, random_state=0)
    depths = [None, 1, 3, 5, 7, 12]
    study = study_of(grid={"max_depth": depths}, data=data, n_replicates=40)
    said, lowest = Decision(study).summary()["Sweep"], min(study, key=lambda each: each.loss)
    assert (
        f"lowest at max_depth={lowest.params['max_depth']}, inside the sweep: {lowest.loss:.3f}"
        in said
    )
    assert f"At 1 it is {study[1].loss:.3f}, with clearly more bias" in said
    assert f"At None it is {study[0].loss:.3f}, with clearly more variance" in said
    assert "loss peaks" not in said


@pytest.mark.parametrize(
    ("middle", "words"), [(26, "with clearly more variance"), (21, "too wide")]
)
def test_a_peak_is_named(middle, words):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(4000, 20))
    data, sizes = (features, features[:, 0] + rng.normal(size=4000)), [3, middle, 200]
    study = run_study(LinearRegression(), *data, train_sizes=sizes, random_state=0)
    peak = f"The loss peaks at {middle}, with {number(study[1].loss)}"
    assert re.search(f"{peak}[^.]*{words}", Decision(study).summary()["Sweep"])


def test_a_flat_sweep_has_no_cause_and_no_peak():
    said = summary(grid={"max_depth": [30, 40, 50], "criterion": ["gini", "entropy"]})["Sweep"]
    assert re.match(r"For DecisionTreeClassifier with criterion=\w+, the loss is lowest", said)
    assert "No value from 30 to 50 is clearly worse" in said
    assert not re.search("peaks|clearly more", said)


@pytest.mark.parametrize(
    ("share", "text"),
    [(0.53, "53%"), (0.0349, "3.5%"), (0.9996, "99.960%"), (1, "100%"), (0, "0%")],
)
def test_a_share_does_not_round_to_none_or_all(share, text):
    assert percent(share) == text


@pytest.mark.parametrize("step", [-1, 1])
def test_troughs_are_those_that_a_walk_from_each_point_finds(step):
    def walk(heights, start):
        side = range(start + step, len(heights) if step > 0 else -1, step)
        lower = itertools.takewhile(lambda at: (heights[at], -at) < (heights[start], -start), side)
        return min([start, *lower], key=heights.__getitem__)

    for heights in np.random.default_rng(0).integers(5, size=(200, 12)).tolist():
        assert _troughs(heights, step) == [walk(heights, at) for at in range(12)]
