import copy
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import AdaBoostClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge, SGDRegressor
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fastlearn._compat.accelerate import accelerate
from fastlearn.evaluate import bias_variance_decomp
from fastlearn.sources import Friedman1, Waveform

LABELS = (*Waveform().sample(120, 0), *Waveform().sample(80, 1))
NUMBERS = (*Friedman1().sample(120, 0), *Friedman1().sample(80, 1))


def plain_loop(estimator, X, y, X_test, y_test, loss, **fit_params):
    model, rng = copy.deepcopy(estimator), np.random.RandomState(5)
    draws = [rng.choice(len(y), len(y)) for _ in range(12)]
    made = np.array([model.fit(X[rows], y[rows], **fit_params).predict(X_test) for rows in draws])
    if loss == "mse":
        return (
            ((made - y_test) ** 2).mean(),
            ((made.mean(0) - y_test) ** 2).mean(),
            made.var(0).mean(),
        )
    main = stats.mode(made).mode
    return (made != y_test).mean(), (main != y_test).mean(), (made != main).mean()


def decomp(estimator, *data, loss="0-1_loss", **fit_params):
    return bias_variance_decomp(estimator, *data, loss, 12, 5, **fit_params)


def test_mlxtends_published_example():
    X, y = load_iris(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, random_state=123, stratify=y)
    tree = DecisionTreeClassifier(random_state=123)
    terms = bias_variance_decomp(tree, X, y, X_test, y_test, random_seed=123)
    assert_allclose(terms, [0.0615556, 0.0222222, 0.04], atol=1e-7)


@pytest.mark.parametrize(
    ("estimator", "data", "loss"),
    [
        (
            DecisionTreeClassifier(max_features=2, random_state=np.random.RandomState(0)),
            LABELS,
            "0-1_loss",
        ),
        (GaussianNB(), LABELS, "mse"),
        (RandomForestRegressor(3, random_state=0), NUMBERS, "mse"),
        (SGDRegressor(warm_start=True, max_iter=3, tol=None, random_state=0), NUMBERS, "mse"),
    ],
)
def test_one_copy_is_refitted_on_the_rows_as_drawn(estimator, data, loss):
    before = pickle.dumps(estimator)
    assert_allclose(decomp(estimator, *data, loss=loss), plain_loop(estimator, *data, loss), 1e-13)
    assert pickle.dumps(estimator) == before


@pytest.mark.parametrize(
    ("estimator", "data", "loss"),
    [
        (DecisionTreeClassifier(random_state=0), LABELS, "0-1_loss"),
        (KNeighborsClassifier(), LABELS, "0-1_loss"),
        (SVC(tol=1e-7), LABELS, "0-1_loss"),
        (GaussianNB(), LABELS, "0-1_loss"),
        (GaussianNB(), (LABELS[0], 5 * LABELS[1] - 1, LABELS[2], 5 * LABELS[3] - 1), "mse"),
        (DecisionTreeRegressor(random_state=0), NUMBERS, "mse"),
        (Ridge(), NUMBERS, "mse"),
        (SVR(tol=1e-7), NUMBERS, "mse"),
    ],
)
def test_our_learners_share_the_same_draws(estimator, data, loss, monkeypatch):
    ours = accelerate(estimator)
    expected, before = plain_loop(ours, *data, loss), pickle.dumps(ours)
    monkeypatch.delattr("fastlearn.evaluate._rounds._OneCopy")
    assert_allclose(decomp(ours, *data, loss=loss), expected, rtol=1e-5)
    assert pickle.dumps(ours) == before


@pytest.mark.parametrize("estimator", [RandomForestRegressor(4), DecisionTreeRegressor(), Ridge()])
def test_the_seed_fixes_the_bits_for_any_n_jobs(estimator):
    ours = accelerate(estimator)
    results = {decomp(ours.set_params(n_jobs=n), *NUMBERS, loss="mse") for n in (1, 2, 5)}
    assert len(results) == 1


def test_a_learner_that_declines_is_refitted():
    ours = accelerate(KNeighborsClassifier(metric="seuclidean"))
    assert_allclose(decomp(ours, *LABELS), plain_loop(ours, *LABELS, "0-1_loss"))


@pytest.mark.parametrize("estimator", [Ridge(), accelerate(Ridge())])
def test_fit_params_are_passed_as_they_are(estimator):
    weights = np.linspace(0.1, 3, 120)
    with pytest.warns(UserWarning, match="sample_weight is not resampled"):
        terms = decomp(estimator, *NUMBERS, loss="mse", sample_weight=weights)
    assert_allclose(terms, plain_loop(estimator, *NUMBERS, "mse", sample_weight=weights))


@pytest.mark.parametrize("estimator", [KNeighborsClassifier(), accelerate(KNeighborsClassifier())])
@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        (
            lambda X: pd.DataFrame(X, index=-np.arange(len(X))),
            lambda y: pd.Series(y, -np.arange(len(y))),
        ),
        (np.asarray, lambda y: pd.Categorical(np.array(["a", "b", "c"])[y])),
        (sparse.coo_array, lambda y: y - 1),
        (np.ndarray.tolist, lambda y: np.array(["a", "b", "c"])[y].tolist()),
        (np.asarray, lambda y: y[:, None].astype(float)),
    ],
)
def test_forms_of_input(estimator, rows, labels):
    X, y, X_test, y_test = LABELS
    terms = decomp(estimator, rows(X), labels(y), rows(X_test), labels(y_test))
    assert terms == decomp(estimator, *LABELS)


def test_columns_by_name():
    X, y, X_test, y_test = LABELS
    frame, test_frame = (pd.DataFrame(each).add_prefix("x") for each in (X, X_test))
    pipeline = make_pipeline(make_column_transformer(("passthrough", ["x6", "x9"])), GaussianNB())
    expected = decomp(GaussianNB(), X[:, [6, 9]], y, X_test[:, [6, 9]], y_test)
    assert decomp(pipeline, frame, y, test_frame, y_test) == expected


def test_a_step_that_works_in_place_leaves_the_arrays_alone():
    data = copy.deepcopy(LABELS)
    decomp(make_pipeline(StandardScaler(copy=False), GaussianNB()), *data)
    for used, original in zip(data, LABELS, strict=True):
        assert_array_equal(used, original)


def test_a_precomputed_kernel():
    X, y, X_test, y_test = LABELS
    terms = decomp(SVC(kernel="precomputed"), X @ X.T, y, X_test @ X.T, y_test)
    assert terms == decomp(SVC(kernel="linear"), *LABELS)


@pytest.mark.parametrize("estimator", [Ridge(), accelerate(Ridge())])
def test_several_outputs_are_averaged(estimator):
    X, y, X_test, y_test = NUMBERS
    terms = decomp(estimator, X, np.c_[y, 3 * y], X_test, np.c_[y_test, 3 * y_test], loss="mse")
    assert_allclose(terms, 5 * np.array(decomp(estimator, *NUMBERS, loss="mse")))


@pytest.mark.parametrize("estimator", [SVC(), accelerate(SVC()), accelerate(SVC(max_iter=999))])
def test_a_round_of_one_class(estimator):
    X, y = np.arange(8.0)[:, None], np.arange(8) == 7
    rng = np.random.RandomState(5)
    n_alike = sum(7 not in rng.choice(8, 8) for _ in range(12))
    with pytest.warns(UserWarning, match=f"^{n_alike} of 12 rounds held only one class"):
        assert decomp(estimator, X, y, X[:2], y[:2]) == (0, 0, 0)


@pytest.mark.parametrize("prepare", [clone, accelerate])
def test_a_round_that_boosting_cannot_start_on_predicts_its_commonest_class(prepare):
    X, y = np.zeros((4, 1)), np.array([0, 0, 1, 1])
    with pytest.warns(UserWarning, match="no better than chance"):
        terms = decomp(prepare(AdaBoostClassifier(n_estimators=2)), X, y, X[:3], y[:3])
    assert_allclose(terms, plain_loop(DummyClassifier(), X, y, X[:3], y[:3], "0-1_loss"))


def test_any_other_error_names_its_round():
    with pytest.raises(ValueError, match="in round 0 of bias_variance_decomp"):
        decomp(SVC(C=-1), *LABELS)


def test_a_label_absent_from_training_is_bias():
    X, y, X_test, y_test = LABELS
    with pytest.warns(UserWarning, match="No label of y_test is in y_train"):
        assert decomp(accelerate(GaussianNB()), X, y, X_test, y_test - 3)[:2] == (1, 1)


class Accumulating:
    """Like a Keras model: it has no `get_params`, and `fit` goes on from where it was."""

    level = 0

    def fit(self, X, y, step):
        self.level += step

    def predict(self, X):
        return np.full((len(X), 1), self.level)


class Sequential(Accumulating):
    pass


def test_objects_that_are_not_scikit_learns():
    assert decomp(Accumulating(), *NUMBERS, loss="mse", step=1)[2] == pytest.approx(
        np.arange(12).var()
    )
    assert decomp(Sequential(), *NUMBERS, loss="mse", step=1)[2] == 0


def test_blocks_agree_and_keep_memory_flat(monkeypatch):
    X, y = NUMBERS[:2]
    X_test, y_test = Friedman1().sample(5000, 2)
    ours = accelerate(Ridge()).set_params(n_jobs=1)

    def run(num_rounds):
        tracemalloc.start()
        try:
            terms = bias_variance_decomp(
                ours, X, y + 1e6, X_test, y_test + 1e6, "mse", num_rounds, 0
            )
            return terms, tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    whole, _ = run(40)
    monkeypatch.setattr("fastlearn.evaluate._terms._BLOCK_PREDICTIONS", 35_000)
    (in_blocks, peak), (_, longer_peak) = run(40), run(200)
    assert_allclose(in_blocks, whole, rtol=1e-8)
    assert longer_peak < 1.2 * peak


class PredictsNaN(DummyRegressor):
    def predict(self, X):
        return np.full(len(X), np.nan)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"loss": "mae"}, NotImplementedError, "loss must be one of"),
        ({"num_rounds": 0}, ValueError, "num_rounds"),
        ({"estimator": GaussianNB}, TypeError, "instance"),
        ({"estimator": Ridge()}, ValueError, "is a regressor"),
        ({"estimator": SVC(kernel="precomputed")}, ValueError, "square"),
        ({"estimator": PredictsNaN(), "loss": "mse"}, ValueError, "predicted NaN"),
        ({"y_train": LABELS[1][1:]}, ValueError, "X_train has 120 rows, but y_train has 119"),
        ({"y_test": np.full(80, np.nan)}, ValueError, "y_test contains NaN"),
        ({"y_test": ["a"] * 80}, ValueError, "all text or all numbers"),
        ({"y_test": ["a"] * 80, "loss": "mse"}, ValueError, "needs numbers"),
    ],
)
def test_bad_input(changes, error, message):
    data = dict(zip(["X_train", "y_train", "X_test", "y_test"], LABELS, strict=True))
    with pytest.raises(error, match=message):
        bias_variance_decomp(**{"estimator": GaussianNB(), "num_rounds": 2, **data, **changes})


def test_a_bad_parameter_is_not_excused_by_a_single_class():
    X, y = np.arange(20.0)[:, None], np.zeros(20, int)
    with pytest.raises(ValueError, match="'C' parameter"):
        bias_variance_decomp(LogisticRegression(C=-1), X, y, X, y, num_rounds=2)
