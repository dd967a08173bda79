"""The ways in which fastlearn and its peers enter a race."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest
from joblib import Parallel, delayed
from sklearn.base import clone

from bench.workloads import Workload
from fastlearn import bias_variance

OURS = "fastlearn"
REPLICATES = 200
# What the price of the default study is counted in.
ONE_FIT = "one scikit-learn fit"
PRICES, RELEASE = "The price of the default study", "Against the last release"


@dataclass(frozen=True)
class Entry:
    """A contender, ready to run. `answer` turns what `run` returns into a number to compare."""

    run: Callable[[], object]
    answer: Callable[[object], float] = float
    scale: float = 1  # a slow peer runs fewer replicates, and its time is multiplied by this


@dataclass(frozen=True)
class Race:
    """fastlearn against the fastest of each group of peers, with the ratio that is the target."""

    work: str
    answer: str
    workloads: tuple[str, ...]
    contenders: dict[str, Callable[[Workload], Entry]]
    targets: dict[tuple[str, ...], str]
    topic: str | None = None  # its table, if its work and its data do not decide that


def peer(module):
    return pytest.importorskip(module, reason=f"the peer {module} is not installed")


def source_of(module):
    """A missing peer is skipped, but a missing module of ours is an error."""
    return importlib.import_module(module) if module.startswith(OURS) else peer(module)


def learner(module, family, **params):
    """Return a function that makes the family's classifier or regressor for a workload."""

    def make(data):
        source = source_of(module)
        kind = "Regressor" if data.is_regression else "Classifier"
        return getattr(source, family + kind)(**params)

    return make


def loss_of(data, predictions):
    errors = (predictions - data.y_test) ** 2 if data.is_regression else predictions != data.y_test
    return float(np.mean(errors))


def fit(make):
    def enter(data):
        model = make(data)
        return Entry(
            lambda: model.fit(data.X, data.y), lambda _: model.score(data.X_test, data.y_test)
        )

    return enter


def fit_and_predict(make):
    def enter(data):
        model = make(data)
        return Entry(
            lambda: model.fit(data.X, data.y).predict(data.X_test),
            lambda predictions: loss_of(data, predictions),
        )

    return enter


def study(make, sampler="bootstrap", **options):
    """The bootstrap is what the peers draw, so that both sides do the same work."""
    options |= {"sampler": sampler, "n_replicates": REPLICATES, "random_state": 0}

    def enter(data):
        model, test_set = make(data), {"X_test": data.X_test, "y_test": data.y_test}
        return Entry(lambda: bias_variance(model, data.X, data.y, **test_set, **options).loss)

    return enter


def mlxtend_study(make, n_replicates):
    def enter(data):
        decompose, model = peer("mlxtend.evaluate").bias_variance_decomp, make(data)
        loss = "mse" if data.is_regression else "0-1_loss"
        return Entry(
            lambda: decompose(model, *data, loss, n_replicates, random_seed=0)[0],
            scale=REPLICATES / n_replicates,
        )

    return enter


def weighted_loop(make, n_replicates):
    """The best that a user can write: counts as `sample_weight`, a replicate on each core."""

    def enter(data):
        model = make(data)

        def replicate(seed):
            rows = np.random.default_rng(seed).integers(len(data.y), size=len(data.y))
            fitted = clone(model).fit(data.X, data.y, np.bincount(rows, minlength=len(rows)))
            return loss_of(data, fitted.predict(data.X_test))

        tasks = [delayed(replicate)(seed) for seed in range(n_replicates)]
        return Entry(
            lambda: np.mean(Parallel(-1, prefer="threads")(tasks)), scale=REPLICATES / n_replicates
        )

    return enter


def refit_loop(make, n_replicates):
    """The best loop for a learner without `sample_weight` that itself uses every core."""

    def enter(data):
        model = make(data)

        def replicate(seed):
            rows = np.random.default_rng(seed).integers(len(data.y), size=len(data.y))
            return loss_of(data, model.fit(data.X[rows], data.y[rows]).predict(data.X_test))

        return Entry(
            lambda: np.mean([replicate(seed) for seed in range(n_replicates)]),
            scale=REPLICATES / n_replicates,
        )

    return enter
