"""What `sampler="auto"` promises, apart from how close it comes to the truth."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from fastlearn import Study, bias_variance, load_study, run_study
from fastlearn.linear_model import Ridge
from fastlearn.naive_bayes import GaussianNB
from fastlearn.neighbors import KNeighborsClassifier
from fastlearn.sources import Sine
from fastlearn.svm import SVC
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tests.replicates.test_law import assert_law

pytestmark = pytest.mark.filterwarnings("ignore:.*log loss")
X, y = load_wine(return_X_y=True)
N_POOL = 133
TREE = DecisionTreeClassifier()


def study(estimator=TREE, X=X, y=y, **options):
    return bias_variance(estimator, X, y, **({"random_state": 0} | options))


@pytest.fixture(scope="module")
def result():
    return study(keep_predictions=True, return_train_loss=True)


def test_no_row_repeats_and_the_law_holds(result):
    draws = [result.train_indices(b) for b in range(result.n_replicates)]
    assert result.n_replicates == len(result.predictions) == 200
    assert all(len(set(rows)) == len(rows) for rows in draws)
    assert {len(rows) for rows in draws} == {N_POOL, N_POOL // 2, N_POOL // 4, N_POOL // 8}
    assert not set(np.concatenate(draws)) & set(result.test_indices)
    assert_law(result, X, y)
    assert result.remarks == []


@pytest.mark.parametrize(("asked", "made"), [(1, 30), (30, 30), (37, 37)])
def test_too_few_replicates_are_raised_to_the_minimum(asked, made):
    assert study(n_replicates=asked).n_replicates == made


@pytest.mark.parametrize(
    "loss", ["zero_one", "kohavi_wolpert", "brier", "log_loss", "squared_error"]
)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sample_weight": np.arange(178) % 5},
        {"groups": np.arange(178) % 40},
        {"y": np.column_stack([y, y == 1])},
        {"train_size": 20},
        {"y": np.where(np.arange(178) < 3, 7, y)},
    ],
    ids=["plain", "weights", "groups", "outputs", "direct", "rare class"],
)
def test_the_terms_add_up_and_average_to_the_totals(loss, options):
    result = study(
        DecisionTreeClassifier(min_samples_leaf=2), loss=loss, n_replicates=44, **options
    )
    frames = [(rows := result.per_example(), rows.get("weight"))]
    if loss != "squared_error":
        frames.append((classes := result.per_class(), classes["share"]))
    for frame, weights in frames:
        np.testing.assert_allclose(frame["loss"], frame["bias"] + frame["net_variance"], atol=1e-9)
        for term in ("loss", "bias", "variance", "net_variance"):
            value, (low, high) = getattr(result, term), result.interval(term)
            assert np.average(frame[term], weights=weights) == pytest.approx(value)
            assert low <= value < high


def test_sizes_and_the_training_loss_are_those_of_the_wanted_size(result):
    rows = result.train_indices(0)
    plain = result.replicate_estimator(0).fit(X[rows], y[rows])
    assert result.model_size == pytest.approx(plain.get_n_leaves(), abs=1)
    assert result.measured[0].model_size < result.model_size / 2
    assert result.train_loss == 0


def test_measured_is_a_study_of_each_size(result, tmp_path):
    measured = result.measured
    assert isinstance(measured, Study)
    assert measured.to_frame()["train_size"].tolist() == [16, 33, 66, N_POOL]
    assert sum(each.n_replicates for each in measured) == 200
    drawn = [line.get_ydata() for line in measured.plot(terms=["loss", "variance"]).lines]
    assert [np.isfinite(np.asarray(each, float)).sum() for each in drawn if len(each) > 2] == [4, 3]
    measured.save(tmp_path / "measured")
    for each, loaded in zip(measured, load_study(tmp_path / "measured"), strict=True):
        assert each.loss == pytest.approx(
            np.mean(each.predictions != y[each.test_indices]), rel=1e-3
        )
        assert len(each.train_indices(-1)) == each.train_size
        assert_law(each, X, y)
        assert loaded.per_example().equals(pickle.loads(pickle.dumps(each)).per_example())


def test_the_forecast(result):
    frame = result.forecast([N_POOL, 2 * N_POOL, 4 * N_POOL])
    assert frame.loc[N_POOL, "loss"] == pytest.approx(result.loss)
    assert frame["loss"].is_monotonic_decreasing
    assert ((frame["bias_low"] <= frame["bias"]) & (frame["bias"] < frame["bias_high"])).all()
    np.testing.assert_allclose(frame["loss"], frame["bias"] + frame["net_variance"])
    assert result.forecast().index.tolist() == [2 * N_POOL, 3 * N_POOL, 4 * N_POOL]
    ax = result.plot("forecast")
    drawn = next(line for line in ax.lines if len(line.get_xdata()) == 6)
    assert list(drawn.get_xdata()) == pytest.approx([16, 33, 66, N_POOL, 2 * N_POOL, 4 * N_POOL])
    assert list(drawn.get_ydata()[3:]) == pytest.approx(frame["loss"].tolist())
    for sizes in ([5 * N_POOL], [10], [], [2.5]):
        with pytest.raises(ValueError, match="from 133, which were studied, to 532"):
            result.forecast(sizes)


def test_other_designs_say_what_they_cannot_give():
    named = study(sampler="bootstrap", n_replicates=5)
    assert "this pool only" in repr(named).splitlines()[1]
    sourced = bias_variance(DecisionTreeRegressor(), source=Sine(), test_size=9, n_replicates=5)
    assert sourced.remarks == []
    for each in (named, sourced):
        with pytest.raises(ValueError, match="default sampler"):
            each.forecast()
        with pytest.raises(ValueError, match="default sampler"):
            _ = each.measured


def test_the_variance_of_a_learning_curve_does_not_collapse():
    data = load_diabetes(return_X_y=True)
    curve = run_study(Ridge(0.01), *data, train_sizes=[0.25, 0.5, 0.75, 1.0], random_state=0)
    scaled = curve.to_frame().eval("variance * train_size")  # which least squares keeps about level
    assert scaled.max() < 1.6 * scaled.min()


def test_a_setting_that_small_parts_do_not_suit_gives_what_it_gives_alone():
    grid = {"n_neighbors": [3, 20, 50, 100]}
    sweep = run_study(
        KNeighborsClassifier(), X, y, param_grid=grid, keep_predictions=True, random_state=0
    )
    for row, n_sizes in zip(sweep, [4, 3, 2, 1], strict=True):
        alone = study(KNeighborsClassifier(**row.varied), keep_predictions=True)
        assert row.per_example().equals(alone.per_example())
        assert row.predictions.tolist() == alone.predictions.tolist()
        assert (len(row.measured), row.path.removeprefix("partly ")) == (n_sizes, "shared")
        assert any(
            "first gave ValueError: Expected n_neighbors" in each for each in row.remarks
        ) == (n_sizes < 4)
        assert any("too small" in each for each in row.remarks) == (n_sizes <= 2)
    rows = row.train_indices(0)
    plain = KNeighborsClassifier(100).fit(X[rows], y[rows])
    assert row.loss == pytest.approx(
        1 - plain.score(X[row.test_indices], y[row.test_indices]), abs=1e-6
    )
    assert np.ptp(row.interval("variance")) > row.loss / 2
    with pytest.raises(ValueError, match=r"(?s)n_neighbors.*replicate 0"):
        study(KNeighborsClassifier(150))


@pytest.mark.parametrize(
    ("estimator", "X"),
    [
        (GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 3]}, cv=9), X),
        (make_pipeline(OneHotEncoder(), LogisticRegression()), (X[:, [0]].round()).clip(12, 14)),
        (CategoricalNB(), (np.arange(178) % 20 == 0)[:, None] + y[:, None] * [0, 1]),
    ],
    ids=["inner folds", "a category that a part lacks", "an IndexError"],
)
@pytest.mark.filterwarnings("ignore:The least populated")
def test_a_refitted_estimator_that_fails_on_small_parts(estimator, X):
    assert 0 < study(estimator, X, n_replicates=30, n_jobs=1).loss < 0.6


@pytest.mark.filterwarnings("error")
def test_the_clip_is_named_only_if_it_moves_the_loss():
    study(GaussianNB(), *load_iris(return_X_y=True), loss="log_loss")


@pytest.mark.filterwarnings("error")
def test_small_parts_of_one_class_are_no_cause_for_a_warning():
    result = study(SVC(), y=np.arange(178) < 4)
    assert result.n_degenerate == 0 < result.measured[0].n_degenerate


@pytest.mark.parametrize("n_rows", [2, 3, 5, 9])
def test_a_tiny_pool_gives_its_loss_and_says_that_the_split_is_uncertain(n_rows):
    rows, values = np.arange(30.0)[:, None], np.sin(np.arange(30.0))
    result = study(Ridge(), rows[:n_rows], values[:n_rows], X_test=rows[9:], y_test=values[9:])
    assert "uncertain" in repr(result).splitlines()[1]
    assert np.isfinite(result.interval("bias")).all()


@pytest.mark.parametrize("sampler", ["auto", "bootstrap"])
def test_precision_stops_at_the_same_replicate_however_it_is_run(sampler, tmp_path):
    rows, labels = load_breast_cancer(return_X_y=True)
    options = {
        "X": rows,
        "y": labels,
        "sampler": sampler,
        "loss": "brier",
        "keep_predictions": True,
    }
    first, *others = (
        study(GaussianNB(), precision=0.12, **options, **more)
        for more in ({"n_jobs": 1}, {"n_jobs": 5}, *[{"checkpoint": tmp_path / "study"}] * 2)
    )
    assert 30 <= first.n_replicates == len(first.predictions) < 200
    fixed = study(GaussianNB(), n_replicates=first.n_replicates, **options)
    for other in (*others, fixed, load_study(tmp_path / "study")[0]):
        pd.testing.assert_frame_equal(first.per_example(), other.per_example(), check_exact=True)
    longer = study(GaussianNB(), precision=1e-4, checkpoint=tmp_path / "study", **options)
    assert (longer.n_replicates, "was not reached" in repr(longer)) == (200, True)
    assert longer.bias == pytest.approx(first.bias, abs=0.12 * first.loss)


def test_a_checkpoint_keeps_its_sampler_unless_the_call_names_another(tmp_path):
    options = {"n_replicates": 30, "checkpoint": tmp_path / "study"}
    study(sampler="subsample", n_replicates=9, checkpoint=tmp_path / "study")
    with pytest.raises(ValueError, match="its sampler is 'subsample', not 'auto'"):
        study(sampler="auto", **options)
    assert study(**options).loss == study(sampler="subsample", n_replicates=30).loss
