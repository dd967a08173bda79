"""Trees and their ensembles find the categories of a frame that is not all numbers."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.inspection import partial_dependence

from fastlearn import ensemble
from fastlearn.replicates import check_learner
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

rng = np.random.default_rng(0)
CODES, NUMBERS = rng.integers(5, size=120), rng.normal(size=120)
WORDS = np.array(["u", "v", None, "x", "y"], object)[CODES]
WORDS[[1, 4]] = "rare"
y = CODES % 2 + (NUMBERS > 1)
LEARNERS = [
    DecisionTreeClassifier(random_state=0),
    DecisionTreeRegressor(random_state=0),
    ensemble.RandomForestClassifier(2, random_state=0),
    ensemble.ExtraTreesRegressor(2, random_state=0),
    ensemble.GradientBoostingClassifier(n_estimators=2, random_state=0),
    ensemble.GradientBoostingRegressor(n_estimators=2, random_state=0),
]
MIXED = pd.DataFrame({"word": WORDS, "number": NUMBERS, "code": pd.Categorical(CODES // 2)})


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(
    "frame",
    [
        MIXED,
        MIXED.astype({"word": object}),
        MIXED.astype({"word": "category"}),
        MIXED.assign(word=pd.cut(CODES, 5)),
        pl.DataFrame({"word": WORDS.tolist(), "number": NUMBERS, "code": CODES.astype(str)}),
    ],
    ids=["text", "objects", "category", "intervals", "polars"],
)
def test_the_model_is_that_of_naming_the_columns(learner, frame):
    found = clone(learner).fit(frame, y)
    named = clone(learner).set_params(categorical_features=["word", "code"]).fit(frame, y)
    assert found.is_categorical_.tolist() == [True, False, True]
    assert_array_equal(found.predict(frame), named.predict(frame))


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_frame_that_scikit_learn_accepts_is_read_as_numbers(learner):
    frame = pd.DataFrame({"code": pd.Categorical(CODES), "digits": CODES.astype(str), "is": y > 1})
    model, numbers = clone(learner).fit(frame, y), frame.astype(float)
    assert model.categories_ is None
    assert_array_equal(model.predict(frame), clone(learner).fit(numbers, y).predict(numbers))


def test_a_column_of_text_that_shows_only_gaps_can_be_predicted():
    frame = MIXED.assign(note=np.where(np.arange(120) < 60, None, "seen"))
    model = DecisionTreeClassifier().fit(frame[:60], y[:60])
    assert_array_equal(model.predict(frame)[:60], y[:60])


@pytest.mark.parametrize(
    "learner", [LEARNERS[1], LEARNERS[5], ensemble.RandomForestRegressor(2, random_state=0)]
)
def test_partial_dependence_on_text_names_the_method_that_works(learner):
    frame = MIXED.fillna({"word": "w"})
    asked = {"X": frame, "features": ["word"], "categorical_features": ["word"]}
    for targets in (NUMBERS > 0, y):  # whether or not a tree splits on it
        model = clone(learner).fit(frame, targets)
        # scikit-learn 1.10 refuses it first.
        with pytest.raises((ValueError, NotImplementedError), match="method='brute'"):
            partial_dependence(model, **asked, method="recursion")
    found = partial_dependence(model, **asked, method="brute")
    assert np.ptp(found["average"]) > 0


def test_other_faults_of_a_frame_are_still_named():
    with pytest.raises(ValueError, match="infinity"):
        DecisionTreeClassifier().fit(MIXED.assign(number=np.inf), y)
    with pytest.raises(ValueError, match="'day' holds times"):
        DecisionTreeClassifier().fit(MIXED.assign(day=pd.Timestamp(0)), y)


@pytest.mark.parametrize(
    "learner",
    [
        *LEARNERS[::2],
        ensemble.AdaBoostClassifier(n_estimators=2),
        ensemble.BaggingRegressor(n_estimators=2),
    ],
)
def test_the_law_of_replicates_holds(learner):
    check_learner(learner, MIXED, y)
