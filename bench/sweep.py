"""Time every twin against scikit-learn on every kind of data, and list where it is slower.

    python -m bench.sweep
    python -m bench.sweep --learner SVC Ridge --kind text wide --one-thread

The exit status is 1 if a case of over a millisecond is slower, or if the answers differ.
"""

import argparse
import contextlib
import importlib
import math
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
from joblib import parallel_config
from scipy import sparse
from sklearn.base import is_regressor
from sklearn.utils import get_tags
from threadpoolctl import threadpool_limits

from bench.workloads import KINDS, Workload, load
from fastlearn._parallel.threads import serial

WORKS = ("fit", "batch", "one row")
_NOTICEABLE_SECONDS = 1e-3
# A call is repeated until it has taken this long, and the quickest counts.
_SECONDS_PER_CASE = 0.03
# A stall of the machine can take about this long, so a shorter call is always made twice.
_STALL_SECONDS = 0.2


@dataclass(frozen=True)
class Learner:
    """A twin with its settings. The limits keep scikit-learn's side of the sweep short."""

    module: str
    name: str
    params: dict = field(default_factory=dict)
    fixed: dict = field(default_factory=dict)  # settings that the label leaves out
    converged: dict = field(default_factory=dict)  # under which scikit-learn reaches the optimum
    most_rows: int = 100_000
    most_classes: int = 5000
    most_values: int = 10**7  # stored in X; further columns are left out

    @property
    def label(self) -> str:
        return " ".join([self.name, *(f"{key}={value}" for key, value in self.params.items())])

    def make(self, library: str):
        twin = getattr(importlib.import_module(f"{library}.{self.module}"), self.name)
        model = twin(**self.params, **self.fixed)
        shared = {"random_state": 0, "n_jobs": -1}.items()
        return model.set_params(**{key: each for key, each in shared if key in model.get_params()})


def _both(module: str, family: str, **options) -> list[Learner]:
    return [Learner(module, family + kind, **options) for kind in ("Classifier", "Regressor")]


_TREES = {"most_rows": 5000, "most_classes": 200, "most_values": 300_000}
_FORESTS = _TREES | {"fixed": {"n_estimators": 10, "max_features": "sqrt"}}
_ENSEMBLES = _TREES | {"fixed": {"n_estimators": 5}, "most_rows": 2000}
_MACHINES = {"most_rows": 1500, "most_classes": 200}
LEARNERS = [
    *_both("tree", "DecisionTree", **_TREES),
    *_both("ensemble", "RandomForest", **_FORESTS),
    *_both("ensemble", "ExtraTrees", **_FORESTS),
    *_both("ensemble", "Bagging", **_ENSEMBLES),
    *_both("ensemble", "AdaBoost", **_ENSEMBLES),
    *_both("ensemble", "GradientBoosting", **_ENSEMBLES | {"most_classes": 26}),
    *_both("neighbors", "KNeighbors", most_rows=10_000),
    Learner("svm", "SVC", **_MACHINES),
    Learner("svm", "SVC", {"kernel": "linear", "C": 0.01}, **_MACHINES),
    Learner("svm", "SVC", {"probability": True}, most_rows=600, most_classes=200),
    Learner("svm", "SVR", **_MACHINES),
    Learner("naive_bayes", "GaussianNB"),
    Learner("naive_bayes", "CategoricalNB", fixed={"min_categories": 4}, most_values=400_000),
    Learner("linear_model", "LinearRegression", converged={"tol": 1e-12}),
    Learner("linear_model", "Ridge"),
    Learner("linear_model", "LogisticRegression", converged={"tol": 1e-8}, most_classes=200),
]


def prepared(learner: Learner, data: Workload) -> Workload | None:
    """Return the data as this learner takes it, or None if it cannot."""
    model = learner.make("sklearn")
    X, y, X_test, y_test = data.head(learner.most_rows)
    if sparse.issparse(X) and not get_tags(model).input_tags.sparse:
        return None
    if X.size > learner.most_values:
        columns = slice(X.shape[1] * learner.most_values // X.size)
        X, X_test = X[:, columns].copy(), X_test[:, columns].copy()
    if learner.name == "CategoricalNB":
        quartiles = np.quantile(X, [0.25, 0.5, 0.75], axis=0)[:, None]
        X, X_test = (quartiles < X).sum(axis=0), (quartiles < X_test).sum(axis=0)
    if is_regressor(model):
        rng = np.random.default_rng(0)
        means = rng.normal(size=data.y.max() + 1)
        y, y_test = rng.normal(means[y], 0.1), rng.normal(means[y_test], 0.1)
    elif data.y.max() >= learner.most_classes:
        return None
    return Workload(X, y, X_test, y_test)


def seconds(call: Callable[[], object], clock: Callable[[], float]) -> float:
    times: list[float] = []
    while sum(times) < (_SECONDS_PER_CASE if len(times) > 1 else _STALL_SECONDS):
        start = clock()
        call()
        times.append(clock() - start)
    return min(times)


def calls_of(model, data: Workload) -> tuple[Callable[[], object], ...]:
    """Return a call for each of `WORKS`."""
    row = data.X_test[:1]
    predict = "predict_proba" if getattr(model, "probability", None) is True else "predict"
    return (
        lambda: model.fit(data.X, data.y),
        lambda: getattr(model, predict)(data.X_test),
        lambda: getattr(model, predict)(row),
    )


def measure(model, data: Workload, clock: Callable[[], float]) -> tuple[list[float], np.ndarray]:
    """Return the time of each of `WORKS`, and the predictions."""
    return [seconds(call, clock) for call in calls_of(model, data)], model.predict(data.X_test)


def converged_answers(learner: Learner, data: Workload) -> np.ndarray:
    """Return scikit-learn's predictions at the optimum. Its default and sparse solvers stop short."""
    X = data.X.toarray() if sparse.issparse(data.X) else data.X
    return (
        learner.make("sklearn").set_params(**learner.converged).fit(X, data.y).predict(data.X_test)
    )


def compare(data: Workload, ours: np.ndarray, theirs: np.ndarray) -> tuple[bool, str]:
    """Say whether the losses agree within chance. Random draws and ties let single answers differ."""
    our_loss, their_loss = (
        (each - data.y_test) ** 2 if data.is_regression else 1.0 * (each != data.y_test)
        for each in (ours, theirs)
    )
    chance = 4 * np.std(our_loss - their_loss) / math.sqrt(len(ours))
    agree = abs(our_loss.mean() - their_loss.mean()) <= chance + 0.02 * their_loss.mean()
    same = np.mean(np.abs(ours - theirs) <= 0.01 * (data.y.std() if data.is_regression else 1))
    return agree, f"{our_loss.mean():8.3g} {their_loss.mean():8.3g} {same:5.0%}"


def sweep(learners: list[Learner], kinds: list[str], clock: Callable[[], float]) -> Iterator[str]:
    """Print a line for each learner on each kind, and yield the faults."""
    works = "".join(f"{work + ', ms':>12}{'faster':>8}" for work in WORKS)
    print(f"{'kind':12}{'learner':28}{'shape':>13}{works}     loss   theirs  same")
    for kind in kinds:
        for learner in learners:
            if (data := prepared(learner, load(kind))) is None:
                continue
            model, case = learner.make("fastlearn"), f"{learner.label} on {kind}"
            for call in calls_of(model, data):
                call()  # compiles
            ours, our_answers = measure(model, data, clock)
            theirs, their_answers = measure(learner.make("sklearn"), data, clock)
            agree, answers = compare(data, our_answers, their_answers)
            if not agree and learner.converged:
                agree, answers = compare(data, our_answers, converged_answers(learner, data))
            times = list(zip(WORKS, ours, theirs, strict=True))
            cells = "".join(f"{our * 1e3:12.2f}{their / our:7.2f}×" for _, our, their in times)
            shape = "{}×{}".format(*data.X.shape)
            print(f"{kind:12}{learner.label:28}{shape:>13}{cells} {answers}", flush=True)
            if not agree:
                yield f"{case}: the losses differ"
            for work, our, their in times:
                if our > max(their, _NOTICEABLE_SECONDS):
                    yield f"{case}, {work}: {our * 1e3:.1f} ms, {our / their:.2f} times as slow"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--learner", nargs="+", default=[""], help="parts of learners' names")
    parser.add_argument("--kind", nargs="+", default=[""], help=f"parts of: {', '.join(KINDS)}")
    parser.add_argument(
        "--one-thread", action="store_true", help="compare processor time, for a busy machine"
    )
    options = parser.parse_args()
    learners = [each for each in LEARNERS if any(part in each.label for part in options.learner)]
    kinds = [each for each in KINDS if any(part in each for part in options.kind)]
    if not (learners and kinds):
        parser.error(f"no {'kind' if learners else 'learner'} has such a name")
    warnings.simplefilter("ignore")
    with contextlib.ExitStack() as limits:
        if options.one_thread:
            limits.enter_context(threadpool_limits(1))
            limits.enter_context(serial())
            limits.enter_context(parallel_config("sequential"))
        clock = time.process_time if options.one_thread else time.perf_counter
        faults = list(sweep(learners, kinds, clock))
    print("", *faults or ["No case is slower, and all answers agree."], sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
