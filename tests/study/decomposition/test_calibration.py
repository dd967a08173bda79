"""How close the default sampler comes to the terms of fresh training sets."""

import itertools

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.dummy import DummyClassifier, DummyRegressor

from bench.workloads import load
from fastlearn import bias_variance, decompose, run_study
from fastlearn.linear_model import LinearRegression, Ridge
from fastlearn.naive_bayes import GaussianNB
from fastlearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from fastlearn.sources import GaussianMixture
from fastlearn.study import Brier, KohaviWolpert, LogLoss, SquaredError
from fastlearn.study.decomposition._calibration import spread_of
from fastlearn.tree import DecisionTreeClassifier

NORMALS = GaussianMixture()


def data(sample, n_pool, seed=0, n_test=1000):
    """Return a pool, and a test set that is the same for every seed."""
    X, y = sample(n_pool, np.random.default_rng(1 + seed))
    X_test, y_test = sample(n_test, np.random.default_rng(0))
    return {"X": X, "y": y, "X_test": X_test, "y_test": y_test, "random_state": seed}


def plane(n_features):
    def sample(n, rng):
        X = rng.normal(size=(n, n_features))
        return X, X.sum(axis=1) * 3 / n_features**0.5 + rng.normal(size=n)

    return sample


def truth_of(model, n_rows, rows):
    fresh = (model.fit(*NORMALS.sample(n_rows, 100 + seed)) for seed in range(60))
    predictions = [each.predict(rows["X_test"]) for each in fresh]
    return decompose(predictions, rows["y_test"], loss="zero_one")


def holds(interval, value):
    return interval[0] <= value <= interval[1]


def divergence(p, q):
    return (p * np.log(p / q)).sum(axis=-1)


@pytest.mark.parametrize(
    ("loss", "distance"),
    [
        (KohaviWolpert(), lambda a, b: (a != b) / 2),
        (SquaredError(), lambda a, b: (a - b) ** 2 / 2),
        (Brier(), lambda a, b: ((a - b) ** 2).sum(axis=-1) / 2),
        (LogLoss(), lambda a, b: (divergence(a, b) + divergence(b, a)) / 4),
    ],
)
@pytest.mark.parametrize("n_fits", [2, 5])
def test_the_spread_is_the_mean_distance_of_two_fits(loss, distance, n_fits):
    shares = np.random.default_rng(0).dirichlet(np.ones(3), (n_fits, 7, 2))
    by_kind = {"probabilities": shares, "labels": shares.argmax(-1), "numbers": shares[..., 0]}
    fits = by_kind[loss._takes]
    by_pair = [distance(a, b).ravel() for a, b in itertools.combinations(fits, 2)]
    np.testing.assert_allclose(spread_of(loss, fits), np.mean(by_pair, axis=0))


def test_least_squares_with_many_features_ranks_as_a_plain_fit():
    rows = data(plane(120), 200)
    models = {"line": LinearRegression(), "mean": DummyRegressor()}
    line, mean = run_study(models, **rows, n_replicates=58)
    plain = LinearRegression().fit(rows["X"], rows["y"]).predict(rows["X_test"])
    assert line.loss == pytest.approx(np.mean((plain - rows["y_test"]) ** 2))
    assert line.loss < mean.loss / 3
    assert "no smooth trend" in line.remarks[0]
    assert mean.remarks == []
    assert holds(line.interval("variance"), 120 / (200 - 120 - 1))
    assert holds(line.interval("bias"), 1)


def test_the_loss_of_5_nn_on_letter():
    X, y, X_test, y_test = load("letter").head(6000, 2000)
    result = bias_variance(
        KNeighborsClassifier(), X, y, X_test=X_test, y_test=y_test, n_replicates=30, random_state=0
    )
    plain = 1 - KNeighborsClassifier().fit(X, y).score(X_test, y_test)
    assert result.loss == pytest.approx(plain, rel=0.05)
    assert holds(result.interval("loss"), 0.104)  # of fresh samples, against the bootstrap's 0.144


def test_double_descent_peaks_where_the_features_equal_the_rows():
    rows, widths = data(plane(20), 100, n_test=200), [25, 50, 63, 80, 100, 125, 200]
    directions = np.random.default_rng(0).normal(size=(20, 200))
    results = []
    for width in widths:
        features = {k: np.maximum(rows[k] @ directions[:, :width], 0) for k in ("X", "X_test")}
        model = LinearRegression(fit_intercept=False)
        results.append(bias_variance(model, **(rows | features), n_replicates=30))
    assert widths[np.argmax([each.loss for each in results])] == 100
    assert widths[np.argmax([each.variance for each in results])] == 100


def test_the_variance_of_5_nn_holds_up_to_the_whole_pool():
    model, pools = KNeighborsClassifier(), [data(NORMALS.sample, 800, seed) for seed in range(5)]
    curves = [
        run_study(model, **rows, train_sizes=[200, 400, 600, 800], n_replicates=30).to_frame()
        for rows in pools
    ]
    truths = [truth_of(model, size, pools[0]).variance for size in (200, 400, 600, 800)]
    assert np.mean([each["variance"] for each in curves], axis=0) == pytest.approx(truths, rel=0.2)


def test_1_nn_shows_all_of_its_variance():
    rows = data(NORMALS.sample, 1500)
    result = bias_variance(KNeighborsClassifier(1), **rows, loss="kohavi_wolpert", n_replicates=58)
    truth = NORMALS.class_probabilities(rows["X_test"]).prod(axis=1).mean()
    assert result.variance == pytest.approx(truth, rel=0.15)


@pytest.mark.parametrize("n_pool", [200, 300, 500, 2000])
def test_least_squares_has_its_known_variance_from_any_pool(n_pool):
    model = LinearRegression(fit_intercept=False)
    results = [
        bias_variance(model, **data(plane(20), n_pool, seed), train_size=200, n_replicates=100)
        for seed in range(6)
    ]
    truth = 20 / (200 - 20 - 1)
    assert np.mean([each.variance for each in results]) == pytest.approx(truth, rel=0.15)
    assert sum(holds(each.interval("variance"), truth) for each in results) >= 5
    forecasts = [each.forecast([400]).loc[400, "variance"] for each in results]
    assert np.mean(forecasts) == pytest.approx(20 / (400 - 20 - 1), rel=0.25)


@pytest.mark.parametrize("model", [LinearRegression(), Ridge()])
def test_more_features_than_rows(model):
    result = bias_variance(model, **data(plane(200), 100), n_replicates=58)
    # Half of the features are spanned, so a quarter of the signal is bias and a quarter variance.
    bias, variance = 9 / 4 + 1, 9 / 4 + 100 / (200 - 100 - 1)
    assert holds(result.interval("bias"), bias)
    assert holds(result.interval("variance"), variance)
    assert "uncertain" in result.remarks[0]


def test_ridge_just_past_its_peak():
    pools = [data(plane(120), 260, seed) for seed in range(3)]
    found = [bias_variance(Ridge(30), **rows, n_replicates=58).variance for rows in pools]
    assert np.mean(found) == pytest.approx(0.6, rel=0.3)  # of 200 fresh samples


@pytest.mark.filterwarnings("ignore:.*log loss")
@pytest.mark.parametrize("seed", range(4))
def test_a_rare_class_that_small_parts_learn_badly_leaves_some_variance(seed):
    source = GaussianMixture(np.outer([0, 1.1], np.ones(5)), weights=[96, 4])
    result = bias_variance(GaussianNB(), **data(source.sample, 400, seed), loss="log_loss")
    assert result.variance > 0
    assert holds(result.interval("variance"), 0.0097)  # of 200 fresh samples
    assert "uncertain" in result.remarks[0]


@pytest.mark.parametrize("seed", range(4))
def test_a_random_walk_has_variance_and_a_wide_interval(seed):
    walk = np.random.default_rng(seed).normal(size=800).cumsum()
    result = bias_variance(
        KNeighborsRegressor(), np.arange(800.0)[:, None], walk, ordered=True, random_state=0
    )
    assert result.variance > 0
    assert np.ptp(result.interval("variance")) > result.loss / 4
    assert "uncertain" in result.remarks[-1]


def test_a_forecast_from_one_size_is_wide():
    rows = data(NORMALS.sample, 400)
    result = bias_variance(KNeighborsClassifier(60), **rows, train_size=100, n_replicates=30)
    assert len(result.measured) == 1
    assert holds(
        result.forecast(400).loc[400, ["loss_low", "loss_high"]].to_numpy(), result.loss / 2
    )


def test_a_rare_class_has_the_loss_that_whole_fits_give_it():
    source = GaussianMixture([[-1, 0], [1, 0], [0, 2.5]], [1, 1, 0.2], weights=[60, 38, 2])
    rows = data(source.sample, 800, n_test=4000)
    result = bias_variance(KNeighborsClassifier(), **rows, n_replicates=58)
    whole, eighths = (result.measured[at].per_class()["loss"][2] for at in (-1, 0))
    assert eighths > whole + 0.3
    assert result.per_class()["loss"][2] == pytest.approx(whole, abs=0.08)


@pytest.mark.parametrize("seed", [0, 1])
def test_the_bias_of_shallow_trees_on_many_classes_falls_with_their_depth(seed):
    grid, digits = {"max_depth": [1, 3, 8]}, load_digits(return_X_y=True)
    stump, middling, deep = run_study(
        DecisionTreeClassifier(), *digits, param_grid=grid, random_state=seed
    )
    assert stump.bias > middling.bias > deep.bias
    assert stump.bias > stump.loss / 2
    assert "makes their votes close" in stump.remarks[0]
    assert deep.remarks == []
    assert np.ptp(stump.interval("bias")) > stump.loss / 2


def test_paired_intervals_hold_the_true_difference_and_are_narrower():
    trees = {f"depth {k}": DecisionTreeClassifier(max_depth=k, random_state=0) for k in (7, 9)}
    rows = data(NORMALS.sample, 400)
    study = run_study(trees | {"twin": trees["depth 9"]}, **rows)
    shallow, deep = (truth_of(tree, 400, rows) for tree in trees.values())
    frame = study.compare("depth 7", "depth 9")
    for term in ("loss", "bias", "variance"):
        interval = frame.loc[term, ["low", "high"]].to_numpy()
        assert holds(interval, getattr(shallow, term) - getattr(deep, term))
        assert np.ptp(interval) < np.ptp(study["depth 9"].interval(term))
    np.testing.assert_allclose(study.compare("twin", "depth 9")[["low", "high"]], 0, atol=1e-6)


@pytest.mark.filterwarnings("ignore:.*log loss", "error::RuntimeWarning")
@pytest.mark.parametrize(
    "loss", ["zero_one", "kohavi_wolpert", "brier", "log_loss", "squared_error"]
)
@pytest.mark.parametrize("is_perfect", [False, True])
def test_a_learner_without_variance(loss, is_perfect):
    rows = data(GaussianMixture([[-50], [50]]).sample, 400, n_test=50)
    model = (
        DecisionTreeClassifier() if is_perfect else DummyClassifier(strategy="constant", constant=1)
    )
    result = bias_variance(model, **rows, loss=loss, n_replicates=30, n_jobs=1)
    assert result.variance == pytest.approx(0, abs=1e-12)
    assert (result.loss < 1e-12) == is_perfect
    assert result.remarks == []
    assert np.isfinite(result.forecast()).all(axis=None)
    assert result.interval("loss")[1] > 0.04 or loss not in ("zero_one", "kohavi_wolpert")


def test_a_pool_that_lacks_a_rare_kind_of_row_is_not_sure_of_no_variance():
    # One row in 100 lies beside the rows of class 0, but is of class 1.
    X_test = np.random.default_rng(0).choice([0, 1, -1], (20_000, 1), p=[0.495, 0.495, 0.01])
    y = np.arange(100) % 2
    test_set = {"X_test": X_test, "y_test": np.abs(X_test[:, 0])}
    result = bias_variance(DecisionTreeClassifier(), y[:, None], y, **test_set, groups=range(100))
    # A fresh pool of 100 rows lacks that kind 37 times in 100, and then misses those test rows.
    assert result.variance == 0
    assert holds(result.interval("variance"), 0.01 * 0.99**100)
