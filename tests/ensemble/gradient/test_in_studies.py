"""Gradient boosting under the law of replicates."""

from unittest import mock

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression

from fastlearn import run_study
from fastlearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from fastlearn.replicates import Pool, Query, Replicate, check_learner, prepare_pool
from fastlearn.tree.cart._builder import TreeBuilder

rng = np.random.default_rng(0)
X = rng.normal(size=(160, 3))
y = X[:, 0] + rng.normal(size=160)
DRAWING = {"subsample": 0.6, "max_features": 2, "min_samples_leaf": 0.05}
STOPPING = {"n_iter_no_change": 1, "validation_fraction": 0.3, "learning_rate": 0.9}


@pytest.mark.parametrize(
    "estimator",
    [
        GradientBoostingClassifier(**DRAWING),
        GradientBoostingClassifier(**STOPPING, init="zero"),
        GradientBoostingRegressor(**DRAWING, **STOPPING, loss="huber"),
        GradientBoostingRegressor(loss="quantile", random_state=np.random.RandomState(0)),
    ],
)
def test_the_law_holds(estimator):
    check_learner(estimator, param_grid={"n_estimators": [4, 1]})


def test_the_law_holds_on_sparse_rows():
    model = GradientBoostingClassifier(n_estimators=2, loss="exponential")
    check_learner(model, sparse.csr_array(X * (X > 0)), y > 0)


def test_a_sweep_shares_one_fit_which_sees_only_the_replicates_rows():
    settings = [GradientBoostingRegressor(n_estimators=size, max_depth=1) for size in (2, 5, 3)]
    (shared_fit,) = prepare_pool(settings, Pool(X, y, None, {"test": X}, None))
    counts = (np.arange(160) % 8 == 0).astype(np.uint32)
    with mock.patch.object(
        TreeBuilder, "grow", autospec=True, side_effect=TreeBuilder.grow
    ) as grow:
        (model,) = shared_fit.fit([Replicate(counts, 0)])
    assert [len(call.args[1].counts) for call in grow.call_args_list] == [20] * 5
    assert model.sizes() == [4, 10, 6]
    assert len(model.predict(Query())) == 3


def test_an_initial_estimator_is_refitted():
    grid = {"init": [None, LinearRegression()]}
    model = GradientBoostingRegressor(n_estimators=2)
    study = run_study(model, X, y, param_grid=grid, sampler="bootstrap", n_replicates=3, n_jobs=1)
    assert [each.path for each in study] == ["shared", "refit"]
