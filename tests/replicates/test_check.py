"""Every learner of ours passes `check_learner`, and each way of breaking the law fails it."""

import importlib

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.linear_model import LogisticRegression

from fastlearn import bias_variance, ensemble, naive_bayes, neighbors, svm, tree
from fastlearn._compat.borrowed_names import own_names
from fastlearn.replicates import Capabilities, Query, check_learner, prepare_pool

PACKAGES = ("ensemble", "linear_model", "naive_bayes", "neighbors", "svm", "tree")
LEARNERS = [
    getattr(package, name)
    for package in (importlib.import_module(f"fastlearn.{each}") for each in PACKAGES)
    for name in own_names(package)
    if hasattr(getattr(package, name), "score")
]


@pytest.mark.filterwarnings("ignore:KNeighbors.*CV.*nothing to check")
@pytest.mark.parametrize("learner", LEARNERS)
def test_every_learner_keeps_the_law(learner):
    is_ensemble = "n_estimators" in learner().get_params()
    check_learner(learner(), param_grid={"n_estimators": [2, 5]} if is_ensemble else None)


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (tree.DecisionTreeRegressor(), {"criterion": ["absolute_error"], "max_depth": [2, 4]}),
        (tree.DecisionTreeRegressor(criterion="poisson"), None),
        (neighbors.KNeighborsClassifier(metric="precomputed"), {"n_neighbors": [1, 7]}),
        (svm.SVC(kernel="precomputed"), {"C": [0.1, 10]}),
        (naive_bayes.MixedNB(), {"numeric": ["kde", "mdl"]}),
        (ensemble.BaggingClassifier(neighbors.KNeighborsClassifier(), 3), None),
    ],
)
def test_other_settings(estimator, grid):
    check_learner(estimator, param_grid=grid)


class Mean(RegressorMixin, BaseEstimator):
    """Predicts the weighted mean. Its fast path has the `flaw` that is named."""

    replicate_capabilities = Capabilities(
        lambda settings, pool: [SharedMean(settings[0].flaw, pool)]
    )

    def __init__(self, flaw=None):
        self.flaw = flaw

    def fit(self, X, y, sample_weight=None):
        self.mean_ = np.average(y, weights=sample_weight)
        return self

    def predict(self, X):
        return self.mean_ + np.asarray(X)[:, 0]


class SharedMean:
    block_size = 4

    def __init__(self, flaw, pool):
        self.flaw, self.pool, self.positions = flaw, pool, [0] * (2 if flaw == "twice" else 1)

    def fit(self, replicates):
        pool = self.pool
        weights = [
            each.totals(None if self.flaw == "weights" else pool.sample_weight)
            for each in replicates
        ]
        if self.flaw == "repeats":
            weights = [each > 0 for each in weights]
        means = [np.average(pool.y, weights=each) for each in weights]
        if self.flaw == "blocks":
            means = [np.mean(means)] * len(means)
        return [FittedMean(self, each) for each in means]


class FittedMean:
    def __init__(self, shared, mean):
        self.shared, self.mean = shared, mean

    def sizes(self):
        return [1]

    def predict(self, query):
        query = query._replace(positions=None) if self.shared.flaw == "rows" else query
        return [self.mean + query.of(self.shared.pool.queries)[:, 0]]


@pytest.mark.parametrize(
    ("flaw", "message"),
    [
        ("repeats", "breaks the law.*a bootstrap sample"),
        ("weights", "breaks the law.*with sample_weight"),
        ("blocks", "depends on the other replicates"),
        ("rows", "train rows.*has shape"),
        ("twice", "each setting once"),
    ],
)
def test_a_broken_law_is_named(flaw, message):
    check_learner(Mean())
    with pytest.raises(AssertionError, match=message):
        check_learner(Mean(flaw))


def test_a_promise_that_is_not_kept_is_found():
    class Boastful(Mean):
        replicate_capabilities = Capabilities(
            Mean.replicate_capabilities.prepare, takes_targets=True
        )

    with pytest.raises(AssertionError, match="its own targets"):
        check_learner(Boastful())


class TwoStages(RegressorMixin, BaseEstimator):
    """Wraps a learner, and fits it once more to its own residuals."""

    replicate_capabilities = Capabilities(
        lambda settings, pool: [
            SharedStages(inner, pool)
            for inner in prepare_pool(
                [settings[0].estimator], pool._replace(queries={**pool.queries, "train": pool.X})
            )
        ]
    )

    def __init__(self, estimator):
        self.estimator = estimator

    def fit(self, X, y):
        first = clone(self.estimator).fit(X, y)
        self.stages_ = [first, clone(self.estimator).fit(X, y - first.predict(X))]
        return self

    def predict(self, X):
        return sum(each.predict(X) for each in self.stages_)


class SharedStages:
    positions, block_size = (0,), 1

    def __init__(self, inner, pool):
        self.inner, self.y = inner, pool.y

    def fit(self, replicates):
        firsts = self.inner.fit(replicates)
        residuals = (self.y - each.predict(Query("train"))[0] for each in firsts)
        seconds = self.inner.fit(
            [r._replace(targets=y) for r, y in zip(replicates, residuals, strict=True)]
        )
        return [Stages(each) for each in zip(firsts, seconds, strict=True)]


class Stages(tuple):
    def sizes(self):
        return [sum(each.sizes()[0] for each in self)]

    def predict(self, query):
        return [sum(each.predict(query)[0] for each in self)]


def test_a_learner_may_wrap_another_and_give_it_targets():
    boosted = TwoStages(tree.DecisionTreeRegressor(max_depth=2, random_state=0))
    check_learner(boosted)
    X = np.random.default_rng(0).normal(size=(60, 2))
    y = X.prod(axis=1)
    result = bias_variance(boosted, X, y, sampler="bootstrap", n_replicates=1, random_state=0)
    rows = result.train_indices(0)
    n_leaves = sum(each.get_n_leaves() for each in boosted.fit(X[rows], y[rows]).stages_)
    assert (result.path, result.model_size) == ("shared", n_leaves)


def test_a_learner_with_no_fast_path_passes_with_a_warning():
    with pytest.warns(UserWarning, match="nothing to check"):
        check_learner(LogisticRegression())


def test_refusals():
    with pytest.raises(TypeError, match="an instance with fit and predict"):
        check_learner(tree.DecisionTreeClassifier)
    with pytest.raises(ValueError, match="together"):
        check_learner(Mean(), np.eye(9))
