"""A Polars frame or an Arrow table gives what the same pandas frame gives."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fastlearn import bias_variance
from fastlearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from fastlearn.linear_model import LogisticRegression
from fastlearn.naive_bayes import GaussianNB
from fastlearn.neighbors import KNeighborsClassifier
from fastlearn.study import plot_boundaries
from fastlearn.tree import DecisionTreeClassifier, MultiwayTreeClassifier
from tests.replicates.pipelines.tables import FRAME, TEXT, Y

OPTIONS = {
    "sampler": "bootstrap",
    "n_replicates": 3,
    "keep_predictions": True,
    "n_jobs": 1,
    "random_state": 0,
}
NUMBERS = FRAME[["age", "height"]]
COLUMNS = make_column_transformer(
    (OneHotEncoder(handle_unknown="ignore"), TEXT), (StandardScaler(), ["age", "height"])
)

pytestmark = pytest.mark.parametrize("convert", [pl.from_pandas, pa.table], ids=["polars", "arrow"])


@pytest.mark.parametrize(
    ("estimator", "X"),
    [
        (DecisionTreeClassifier(), FRAME),
        (RandomForestClassifier(2), FRAME),
        (GradientBoostingClassifier(n_estimators=2), FRAME),
        (AdaBoostClassifier(n_estimators=2), FRAME),
        (BaggingClassifier(n_estimators=2, bootstrap_features=True), FRAME),
        (MultiwayTreeClassifier(), FRAME),
        (KNeighborsClassifier(metric="gower"), FRAME),
        (GaussianNB(), NUMBERS),
        (make_pipeline(StandardScaler(), KNeighborsClassifier()), NUMBERS),
        (make_pipeline(COLUMNS, LogisticRegression()), FRAME),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_study_predicts_the_same(convert, estimator, X):
    expected, found = (bias_variance(estimator, each, Y, **OPTIONS) for each in (X, convert(X)))
    np.testing.assert_array_equal(found.predictions, expected.predictions)
    assert found.path == expected.path


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("X", "y", "remark"),
    [
        (NUMBERS.assign(day=pd.date_range("2020", periods=len(Y))), Y, "in time order"),
        (NUMBERS.assign(id=np.arange(len(Y))), np.sort(Y), "Column 'id' alone"),
        (pd.concat([FRAME, FRAME], ignore_index=True), np.tile(Y, 2), "are copies"),
    ],
    ids=["dates", "ids", "copies"],
)
def test_the_guards_read_it(convert, X, y, remark):
    model = make_pipeline(make_column_transformer((StandardScaler(), ["height"])), GaussianNB())
    result = bias_variance(model, convert(X), y, **OPTIONS)
    assert remark in " ".join(result.remarks)


def test_boundaries_have_its_names(convert):
    ax = plot_boundaries(GaussianNB(), convert(NUMBERS), Y, n_replicates=3, resolution=5)
    assert "age" in {each.get_xlabel() for each in np.ravel(ax)[0].figure.axes}
