import numpy as np
import pytest
from scipy import sparse

from fastlearn import run_study
from fastlearn.linear_model import LogisticRegression
from fastlearn.replicates import Pool, Query, Replicate, check_learner, prepare_pool
from tests.linear_model.logistic.tables import table

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::FutureWarning")

ALPHAS = {"alpha": [0.01, 100, 1]}


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"class_weight": "balanced", "fit_intercept": False},
        {"class_weight": {"a": 3, "b": 1, "c": 0.5}},
        {"solver": "liblinear", "intercept_scaling": 3},
        {"solver": "auto", "l1_ratio": 1},
        {"solver": "auto", "l1_ratio": 0.5},
    ],
    ids=str,
)
def test_the_law_of_replicates(params):
    check_learner(LogisticRegression(**params), param_grid=ALPHAS)


@pytest.mark.parametrize("l1_ratio", [0, 0.9])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_law_on_wide_sparse_rows(n_classes, l1_ratio):
    X, y = table(200, 400, n_classes, density=0.05)
    check_learner(LogisticRegression(solver="auto", l1_ratio=l1_ratio), sparse.csr_array(X), y)


@pytest.mark.parametrize("alpha", [1, 1e-4])
@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("unit", [1, 1000])
def test_a_replicate_keeps_nothing_that_only_other_rows_taught_the_pool(alpha, l1_ratio, unit):
    X, y = table(20_000, 3, 2)
    is_late = np.arange(len(y)) >= 15_000
    X, y = np.column_stack([X, unit * is_late]), np.where(is_late & (X[:, 0] > 0), 1, y)
    setting = LogisticRegression(alpha=alpha, l1_ratio=l1_ratio, solver="auto")
    (path,) = prepare_pool([setting], Pool(X, y, None, {"test": X[is_late]}, np.arange(2)))
    (model,) = path.fit([Replicate((~is_late).astype(np.uint32), 0)])
    expected = setting.fit(X[~is_late], y[~is_late]).predict_proba(X[is_late])
    np.testing.assert_allclose(model.predict_proba(Query())[0], expected, atol=0.01)


@pytest.mark.parametrize("n_features", [40, 200, 2000])
@pytest.mark.parametrize(
    ("unit", "params"),
    [(100, {}), (1000, {"alpha": 1e-8}), (1, {"alpha": 0.01, "tol": 0.01}), (1e4, {"l1_ratio": 1})],
    ids=str,
)
def test_a_replicate_does_not_know_the_labels_that_the_pool_learnt_by_heart(
    n_features, unit, params
):
    X, y = np.random.default_rng(0).normal(0, unit, (60, n_features)), np.arange(60) % 2
    options = {"sampler": "out_of_bag", "n_replicates": 6, "random_state": 0}
    (result,) = run_study(LogisticRegression(solver="auto", **params), X, y, **options)
    assert result.path == "shared"
    assert result.loss > 0.3  # the labels are noise


@pytest.mark.parametrize("n_features", [40, 2000])
def test_the_law_on_separable_rows_in_large_units(n_features):
    X, y = np.random.default_rng(0).normal(0, 1000, (60, n_features)), np.arange(60) % 2
    check_learner(LogisticRegression(), X, y, param_grid=ALPHAS)


def test_the_pool_does_not_choose_between_columns_that_are_equal_in_a_replicate():
    y, is_late = np.arange(200) % 2, np.arange(200) >= 100
    X = np.column_stack([y, np.where(is_late, 1 - y, y)])
    setting = LogisticRegression(l1_ratio=1, solver="auto")
    (path,) = prepare_pool([setting], Pool(X, y, None, {"test": X[is_late]}, np.arange(2)))
    (model,) = path.fit([Replicate((~is_late).astype(np.uint32), 0)])
    expected = setting.fit(X[~is_late], y[~is_late]).predict_proba(X[is_late])
    np.testing.assert_allclose(model.predict_proba(Query())[0], expected, atol=0.01)


def test_a_sweep_gives_what_each_setting_gives_alone_and_the_same_on_any_threads():
    X, y = table(600, 5, 3)
    options = {"loss": "log_loss", "n_replicates": 30, "random_state": 0}
    sweep, threaded = (
        run_study(LogisticRegression(), X, y, param_grid=ALPHAS, n_jobs=n_jobs, **options)
        for n_jobs in (1, 3)
    )
    for at, alpha in enumerate(ALPHAS["alpha"]):
        (alone,) = run_study(LogisticRegression(alpha=alpha), X, y, **options)
        assert sweep[at].path == "shared"
        assert sweep[at].loss == threaded[at].loss == pytest.approx(alone.loss, rel=1e-3)


@pytest.mark.parametrize("params", [{"alpha": 0}, {"max_iter": 1}])
def test_a_setting_whose_answer_depends_on_its_start_is_declined(params):
    X, y = table(100, 3, 2)
    pool = Pool(X, y, None, {"test": X}, np.arange(2))
    assert prepare_pool([LogisticRegression(**params)], pool) == []
