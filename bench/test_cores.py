"""What limits a study on more cores than this machine has."""

import functools
import sys
import time
import timeit

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin

from bench import workloads
from bench.report import CORES
from bench.serial_share import sample
from bench.test_costs import record
from fastlearn import bias_variance, run_study
from fastlearn.ensemble import (
    AdaBoostClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from fastlearn.linear_model import LinearRegression
from fastlearn.naive_bayes import GaussianNB
from fastlearn.neighbors import KNeighborsClassifier
from fastlearn.replicates import Capabilities
from fastlearn.svm import SVC
from fastlearn.tree import DecisionTreeClassifier

DATA = {
    "synth": workloads.synth,
    "letter": lambda: workloads.load("letter"),
    "20,000 rows": lambda: workloads.synth().head(20_000, 5000),
    "1,000,000 rows": lambda: workloads.synth(1_000_000, 250_000),
}
# The learner, its data, and the percentage of its study that may be serial.
STUDIES = {
    "tree": (DecisionTreeClassifier(), "synth", 1.5),
    "small tree": (DecisionTreeClassifier(), "letter", 1.5),
    "forest of 10": (RandomForestClassifier(10), "synth", 1.5),
    "AdaBoost of 50": (AdaBoostClassifier(), "synth", 1.5),
    "gradient boosting of 20": (GradientBoostingClassifier(n_estimators=20), "synth", 1.5),
    "5-NN": (KNeighborsClassifier(), "synth", 1.5),
    "SVC": (SVC(), "20,000 rows", 1.5),
    "GaussianNB": (GaussianNB(), "1,000,000 rows", 4),
    "LinearRegression": (LinearRegression(), "1,000,000 rows", 4),
}
# A study is repeated for this much processor time, which gives some thousands of samples.
_SAMPLED_SECONDS = 12
_SLEEP_SECONDS = 0.1


@functools.lru_cache(maxsize=1)
def load(name):
    return DATA[name]()


def warmed_up(name, sampler="auto"):
    """Return a function that runs a study on some threads."""
    learner, data = STUDIES[name][0], load(STUDIES[name][1])

    def study(n_jobs, data=data, n_replicates=200):
        options = {"sampler": sampler, "n_replicates": n_replicates, "n_jobs": n_jobs}
        test_set = {"X_test": data.X_test, "y_test": data.y_test}
        bias_variance(learner, data.X, data.y, **test_set, **options, random_state=0)

    study(2, data.head(5000), 4)
    return study


@pytest.mark.skipif(sys.platform != "linux", reason="samples by Linux's signals")
@pytest.mark.parametrize("sampler", ["auto", "bootstrap"])
@pytest.mark.parametrize("name", STUDIES)
def test_serial_share(benchmark, name, sampler):
    study, (_, data, limit) = warmed_up(name, sampler), STUDIES[name]

    def repeat():
        end = time.process_time() + _SAMPLED_SECONDS
        while time.process_time() < end:
            study(n_jobs=2)

    cost = f"Serial share, {name}, {data}, {'default' if sampler == 'auto' else sampler}"
    record(benchmark, cost, "%", limit, lambda: 100 * sample(repeat).serial_share, CORES)


@pytest.mark.parametrize("name", STUDIES)
def test_two_threads(benchmark, name):
    study = warmed_up(name)

    def speed_up():
        rounds, end = [], time.monotonic() + _SAMPLED_SECONDS
        while time.monotonic() < end:
            rounds.append([timeit.timeit(functools.partial(study, n), number=1) for n in (1, 2)])
        one, two = np.min(rounds, axis=0)
        return one / two

    cost = f"Two threads against one, {name}, {STUDIES[name][1]}"
    record(benchmark, cost, "×", "at least 1.85", speed_up, CORES)


class Sleeper(RegressorMixin, BaseEstimator):
    """Its fits take time but no processor, so any number of threads can be tried."""

    replicate_capabilities = Capabilities(
        lambda settings, pool: [Sleeping([at], pool) for at in range(len(settings))]
    )

    def __init__(self, variant=0):
        self.variant = variant

    def fit(self, X, y):
        raise NotImplementedError("It has only its fast path.")

    predict = fit


class Sleeping:
    """The `SharedFit`, and also its model."""

    block_size = 1

    def __init__(self, positions, pool):
        self.positions, self.pool = positions, pool

    def fit(self, replicates):
        time.sleep(_SLEEP_SECONDS * len(replicates))
        return [self] * len(replicates)

    def sizes(self):
        return [1.0]

    def predict(self, query):
        return [np.zeros(len(query.of(self.pool.queries)))]


@pytest.mark.parametrize(("n_settings", "n_replicates"), [(1, 200), (20, 10)])
def test_sleeping_learner(benchmark, n_settings, n_replicates):
    X, y, X_test, y_test = workloads.synth(1000, 250)
    options = {"sampler": "bootstrap", "n_replicates": n_replicates, "random_state": 0}
    options |= {"param_grid": {"variant": range(n_settings)}, "X_test": X_test, "y_test": y_test}

    def seconds(n_jobs):
        return timeit.timeit(lambda: run_study(Sleeper(), X, y, n_jobs=n_jobs, **options), number=1)

    def speed_up():
        return seconds(1) / min(seconds(64) for _ in range(3))

    cost = f"64 threads against one, {n_settings} × {n_replicates} fits that sleep"
    record(benchmark, cost, "×", "at least 45", speed_up, CORES)
