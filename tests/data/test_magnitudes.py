"""Data of any size gets the scaled answer, or an error that names the cause."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier

from fastlearn import bias_variance, decompose, ensemble, tree
from fastlearn.evaluate import bias_variance_decomp
from fastlearn.linear_model import LinearRegression, Ridge
from fastlearn.naive_bayes import GaussianNB, MixedNB
from fastlearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, KNeighborsRegressorCV
from fastlearn.svm import SVC, SVR

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

X = np.random.default_rng(0).normal(size=(120, 3))
VALUES = X[:, 0] + X[:, 1] + np.random.default_rng(1).normal(0, 0.3, 120)
FEW = {"n_estimators": 3, "random_state": 0}
# They compare values, or add them up, and never square them.
OF_ANY_X = [
    tree.DecisionTreeClassifier(random_state=0),
    tree.MultiwayTreeClassifier(),
    ensemble.ExtraTreesRegressor(**FEW),
    ensemble.AdaBoostClassifier(**FEW),
    LinearRegression(),
    *(MixedNB(numeric=each) for each in ("mdl", "quantile", "uniform")),
    *(KNeighborsClassifier(metric=each) for each in ("manhattan", "chebyshev", "cosine", "gower")),
]
SQUARING = [
    *(SVC(kernel=each) for each in ("rbf", "poly", "sigmoid")),
    SVR(),
    GaussianNB(),
    *(MixedNB(numeric=each) for each in ("gaussian", "kde")),
    KNeighborsRegressorCV(),
    *(KNeighborsClassifier(metric=each) for each in ("euclidean", "sqeuclidean", "mahalanobis")),
]


def predictions(learner, X, y_scale=1):
    y = VALUES > 0 if is_classifier(learner) else VALUES * y_scale
    return clone(learner).fit(X[:80], y[:80]).predict(X[80:]) / y_scale


@pytest.mark.parametrize("learner", OF_ANY_X, ids=str)
def test_a_learner_that_takes_no_powers_gives_the_scaled_answer(learner):
    for scale in (1e-200, 1e200):
        np.testing.assert_allclose(predictions(learner, X * scale), predictions(learner, X))


@pytest.mark.parametrize("learner", SQUARING, ids=str)
def test_a_learner_that_squares_gives_the_scaled_answer_or_names_the_cause(learner):
    for scale in (1e-200, 1e-160):
        with pytest.raises(ValueError, match="underflow"):
            predictions(learner, X * scale)
    with pytest.raises(ValueError, match=r"overflow|too large|large values"):
        predictions(learner, X * 1e200)
    np.testing.assert_allclose(predictions(learner, X * 2.0**-460), predictions(learner, X), 1e-6)


@pytest.mark.parametrize(
    ("learner", "rows"),
    [
        (KNeighborsClassifier(p=30), X * 1e-15),
        (KNeighborsClassifier(), sparse.csr_array(np.vstack([np.zeros(3), X[1:] * 1e-200]))),
        (SVC(kernel="linear"), sparse.csr_array(X * 1e-200)),
        (GaussianNB(), (X * 1e-25).astype(np.float32)),
        (MixedNB(), X * [1, 1e-200, 1]),
    ],
    ids=["a high power", "a first row of zeros", "sparse", "float32", "one column"],
)
def test_other_ways_to_underflow(learner, rows):
    with pytest.raises(ValueError, match="underflow"):
        predictions(learner, rows)


@pytest.mark.parametrize("learner", [KNeighborsClassifier(), SVC(), GaussianNB()], ids=str)
def test_a_negligible_column_or_first_row_is_no_error(learner):
    rows = X.copy()
    rows[0] = rows[:, 2] = 0
    np.testing.assert_array_equal(
        predictions(learner, rows + 1e-200 * X), predictions(learner, rows)
    )


@pytest.mark.parametrize("learner", [KNeighborsClassifier(), SVC(), GaussianNB()], ids=str)
def test_a_study_names_the_cause_too(learner):
    with pytest.raises(ValueError, match="underflow"):
        bias_variance(learner, X * 1e-200, VALUES > 0)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_regressors_scale_with_y(scale):
    forest = ensemble.RandomForestRegressor(30, oob_score=True, random_state=0)
    boosting, bagging = ensemble.AdaBoostRegressor(**FEW), ensemble.BaggingRegressor(**FEW)
    for learner in (
        forest,
        boosting,
        bagging,
        Ridge(),
        KNeighborsRegressor(),
        KNeighborsRegressorCV(),
    ):
        np.testing.assert_allclose(predictions(learner, X, scale), predictions(learner, X))
        expected = clone(learner).fit(X, VALUES).score(X, VALUES)
        assert clone(learner).fit(X, VALUES * scale).score(X, VALUES * scale) == pytest.approx(
            expected
        )
    expected = clone(forest).fit(X, VALUES).oob_score_
    assert forest.fit(X, VALUES * scale).oob_score_ == pytest.approx(expected)
    cause = "impurity of y overflows" if scale > 1 else "impurity of y underflows"
    with pytest.raises(ValueError, match=cause):
        _ = forest.feature_importances_
    with pytest.raises(ValueError, match=cause):
        tree.DecisionTreeRegressor().cost_complexity_pruning_path(X, VALUES * scale)


def measurements(scale):
    y, learner = VALUES * scale, tree.DecisionTreeRegressor()
    yield lambda: bias_variance(learner, X, y, n_replicates=30, random_state=0)
    yield lambda: decompose(X.T * scale, y, loss="squared_error")


@pytest.mark.parametrize("scale", [1e-200, 1e-60, 1e60, 1e200])
def test_targets_whose_loss_or_its_interval_cannot_be_held_are_refused(scale):
    cause = "overflow" if scale > 1 else "underflow"
    for measure in measurements(scale):
        with pytest.raises(ValueError, match=cause):
            measure()
    with pytest.raises(ValueError, match=cause):
        bias_variance_decomp(Ridge(), X, VALUES * scale, X, VALUES * scale, loss="mse")


@pytest.mark.parametrize("scale", [2.0**-150, 2.0**146])
def test_the_most_extreme_targets_that_are_taken_give_the_scaled_intervals(scale):
    for scaled, plain in zip(measurements(scale), measurements(1), strict=True):
        found, expected = scaled(), plain()
        for term in ("loss", "bias", "variance"):
            interval = np.array(found.interval(term)) / scale**2
            np.testing.assert_allclose(interval, expected.interval(term), 1e-6)
