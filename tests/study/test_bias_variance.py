import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.tree
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from fastlearn import bias_variance, decompose
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tests.replicates.test_law import assert_law

X, Y = load_iris(return_X_y=True)
X_REAL, Y_REAL = load_diabetes(return_X_y=True)


def study(estimator=None, X=X, y=Y, **options):
    options = {
        "sampler": "bootstrap",
        "n_replicates": 12,
        "keep_predictions": True,
        "random_state": 0,
    } | options
    return bias_variance(
        DecisionTreeClassifier() if estimator is None else estimator, X, y, **options
    )


@pytest.mark.parametrize(
    ("estimator", "X", "y", "loss"),
    [(DecisionTreeClassifier(), X, Y, "zero_one"), (Ridge(), X_REAL, Y_REAL, "squared_error")],
)
def test_the_terms_are_those_of_the_predictions(estimator, X, y, loss):
    result = study(estimator, X, y)
    expected = decompose(result.predictions, y[result.test_indices], loss=loss).per_example()
    pd.testing.assert_frame_equal(
        result.per_example(), expected.set_axis(result.per_example().index)
    )
    assert result.per_example().index.tolist() == result.test_indices.tolist()
    assert result.loss_name == loss
    assert "includes noise" in repr(result)


def test_fast_and_refitted_trees_tell_the_same_story():
    ours, theirs = (
        study(learner(), X_REAL, Y_REAL, n_replicates=None)
        for learner in (DecisionTreeRegressor, sklearn.tree.DecisionTreeRegressor)
    )
    assert (ours.path, theirs.path, ours.n_replicates) == ("shared", "refit", 200)
    assert (ours.bias, ours.variance) == pytest.approx((theirs.bias, theirs.variance), rel=0.03)


@pytest.mark.parametrize(("test_size", "n_test"), [(None, 38), (0.3, 45), (0.14, 21), (10, 10)])
def test_the_hold_out_is_stratified_and_never_trained_on(test_size, n_test):
    result = study(test_size=test_size)
    assert len(result.test_indices) == n_test
    assert np.ptp(np.bincount(Y[result.test_indices])) <= 1
    rows = result.train_indices(3)
    assert len(rows) == 150 - n_test > len(set(rows))
    assert (np.diff(rows) >= 0).all()
    assert not set(rows) & set(result.test_indices)


def test_a_given_test_set():
    result = study(X=X[::2], y=Y[::2], X_test=X[1::2], y_test=Y[1::2])
    assert result.test_indices is None
    assert_law(result, X[::2], Y[::2], X_test=X[1::2])


def test_a_replicate_depends_only_on_the_seed_and_its_number():
    unseeded = study(random_state=None, n_jobs=1)
    again = study(random_state=unseeded.random_state, n_replicates=20, n_jobs=3)
    np.testing.assert_array_equal(again.predictions[:12], unseeded.predictions)
    assert study(random_state=1).test_indices.tolist() != study().test_indices.tolist()


def test_a_shuffling_splitter_is_seeded_too():
    folds = KFold(2, shuffle=True)
    result = study(GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 4, 9, 20]}, cv=folds))
    assert_law(result, X, Y)
    assert folds.random_state is None


def test_seeds_are_derived_unless_given():
    result = study(make_pipeline(RandomForestClassifier(3)), n_replicates=3)
    assert len({result.replicate_estimator(b)[0].random_state for b in range(3)}) == 3
    assert_law(result, X, Y)
    assert study(DecisionTreeClassifier(random_state=5)).replicate_estimator(2).random_state == 5


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_worker_processes_give_the_same_bits():
    estimator = LinearSVC(dual=True, max_iter=5)  # draws from liblinear's global generator
    alone = study(estimator, n_jobs=1)
    np.testing.assert_array_equal(study(estimator, n_jobs=2).predictions, alone.predictions)


@pytest.mark.parametrize("estimator", [DecisionTreeClassifier(), KNeighborsClassifier()])
@pytest.mark.parametrize(
    "convert",
    [
        lambda y: np.array(["no", "yes"])[y],
        lambda y: pd.Series(np.array(["no", "yes"])[y], dtype="str"),
        lambda y: 2 * y - 1,
        lambda y: y.astype(bool),
        lambda y: y.astype(float),
        lambda y: y.astype(object),
        lambda y: pd.Categorical.from_codes(y, ["a", "b"]),
        lambda y: pd.Series(y, index=np.arange(len(y))[::-1], dtype="Int64"),
        lambda y: pl.Series(y),
        lambda y: y.tolist(),
        lambda y: y[:, None],
    ],
)
def test_the_form_of_the_labels_does_not_matter(estimator, convert):
    y = (Y == 1).astype(int)
    plain, result = study(estimator, y=y), study(estimator, y=convert(y))
    assert (result.loss, result.bias, result.variance) == (plain.loss, plain.bias, plain.variance)
    labels = np.unique(np.asarray(convert(y)))
    np.testing.assert_array_equal(result.predictions, labels[plain.predictions])


def test_a_label_absent_from_the_pool_is_bias():
    result = study(X=X[50:], y=Y[50:], X_test=X[::5], y_test=Y[::5])
    assert result.per_class().loc[0, ["loss", "bias", "net_variance"]].tolist() == [1, 1, 0]


@pytest.mark.parametrize("estimator", [SVC(), DecisionTreeClassifier()])
def test_a_one_class_replicate_predicts_that_class(estimator):
    y = np.array(["common"] * 49 + ["rare"])
    with pytest.warns(UserWarning, match="of 40 replicates held only one class"):
        result = study(estimator, X[:50], y, n_replicates=40)
    without_rare = [b for b in range(40) if 49 not in result.train_indices(b)]
    assert 0 < result.n_degenerate == len(without_rare) < 40
    assert (result.predictions[without_rare] == "common").all()


def test_weights_follow_their_rows_and_weight_the_averages():
    weights = np.random.default_rng(0).exponential(size=len(Y_REAL))
    result = study(LinearRegression(), X_REAL, Y_REAL, sample_weight=weights)
    assert_law(result, X_REAL, Y_REAL, weights)
    errors = ((result.predictions - Y_REAL[result.test_indices]) ** 2).mean(axis=0)
    assert result.loss == pytest.approx(np.average(errors, weights=weights[result.test_indices]))
    piped = study(make_pipeline(LinearRegression()), X_REAL, Y_REAL, sample_weight=weights)
    assert piped.loss == result.loss


def test_weighted_classes_add_up():
    result = study(sample_weight=np.arange(150.0))
    classes = result.per_class()
    assert classes.share @ classes.variance == pytest.approx(result.variance)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_reach_a_pipeline_as_frames(frame):
    table = frame({"length": X[:, 2], "note": ["text"] * 150})
    by_name = make_column_transformer((StandardScaler(), ["length"]))
    result = study(make_pipeline(by_name, LogisticRegression()), table)
    expected = study(make_pipeline(StandardScaler(), LogisticRegression()), X[:, [2]])
    np.testing.assert_array_equal(result.predictions, expected.predictions)


def test_a_precomputed_kernel_is_indexed_on_both_axes():
    result = study(SVC(kernel="precomputed"), X @ X.T)
    np.testing.assert_array_equal(result.predictions, study(SVC(kernel="linear")).predictions)


def test_every_replicate_starts_fresh_and_nothing_of_the_users_changes():
    forest = RandomForestClassifier(3, warm_start=True).fit(X, Y[::-1])
    trees, X_test = list(forest.estimators_), X.copy()
    fitted, fresh = (
        study(make_pipeline(StandardScaler(copy=False), each), X_test=X_test, y_test=Y)
        for each in (forest, RandomForestClassifier(3))
    )
    np.testing.assert_array_equal(fitted.predictions, fresh.predictions)
    np.testing.assert_array_equal(X_test, X)
    assert (forest.estimators_, forest.random_state) == (trees, None)


def test_memory_is_flat_in_the_number_of_replicates():
    X_test, y_test = np.tile(X, (100, 1)), np.tile(Y, 100)

    def peak(n_replicates):
        tracemalloc.start()
        study(X_test=X_test, y_test=y_test, n_replicates=n_replicates, keep_predictions=False)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    study()
    assert peak(400) < 1.5 * peak(20)


def test_progress(capsys):
    study()
    assert capsys.readouterr() == ("", "")
    study(progress=True)
    assert "/12" in capsys.readouterr().err


class PredictsNaN(RegressorMixin, BaseEstimator):
    def __init__(self, value=np.nan):
        self.value = value

    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.full(len(X), self.value)


@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e200])
def test_an_estimators_error_names_the_replicate(value):
    with pytest.raises(ValueError, match=r"(?s)predicted NaN.*replicate 0 .* PredictsNaN"):
        study(PredictsNaN(value))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimator": Ridge(), "loss": "zero_one"}, "Ridge is a regressor"),
        ({"y": np.where(Y == 2, np.nan, Y)}, "y contains NaN"),
        ({"estimator": Ridge(), "y": np.where(Y == 2, np.nan, Y)}, "y contains NaN"),
        ({"y": ["a", "b"] * 74 + ["a", np.nan]}, "y contains missing"),
        ({"y": X[:, 0]}, "continuous"),
        ({"estimator": Ridge(), "y": Y.astype(str)}, "needs numbers"),
        ({"y": Y[:-1]}, "150 rows, but y has 149"),
        ({"y": None}, "both X and y"),
        ({"X": X[:0], "y": Y[:0]}, "one or more rows"),
        ({"X": np.where(X > 7, np.inf, X)}, "infinity"),
        ({"X": sparse.csc_array(([1.0], [10**8], [0, 1]), shape=(150, 1))}, "indices"),
        ({"X_test": X}, "together"),
        ({"X_test": X[:, :2], "y_test": Y}, "2 features"),
        ({"X_test": X, "y_test": Y.astype(str)}, "all text or all numbers"),
        ({"X_test": X, "y_test": Y, "test_size": 0.2}, "not both"),
        ({"test_size": 1.0}, "leaves none"),
        ({"test_size": 0}, "test_size"),
        ({"n_replicates": 0}, "n_replicates"),
        ({"n_replicates": 2.5}, "n_replicates"),
        ({"sampler": "other"}, "sampler"),
        ({"loss": "mse"}, "loss must be"),
        ({"memory_limit": "2GB"}, "memory_limit"),
        ({"progress": "yes"}, "progress"),
        ({"random_state": -1}, "random_state"),
        ({"sample_weight": -np.ones(150)}, "Negative"),
        ({"estimator": KNeighborsClassifier(), "sample_weight": np.ones(150)}, "does not take"),
        ({"estimator": DecisionTreeClassifier(max_depth=-1)}, "max_depth"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        study(**options)


def test_a_replicate_that_does_not_exist():
    with pytest.raises(IndexError, match="the study has 12"):
        study().train_indices(12)
