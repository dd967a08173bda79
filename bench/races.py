"""What is timed against what. One table drives the benchmarks and the report."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest
from joblib import Parallel, delayed
from scipy.stats import mode
from sklearn.base import clone

from bench.workloads import THE_SIX, Workload
from fastlearn import bias_variance

OURS = "fastlearn"
REPLICATES = 200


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


def study(make, n_jobs=None):
    def enter(data):
        model = make(data)
        options = {"n_replicates": REPLICATES, "n_jobs": n_jobs, "random_state": 0}
        test_set = {"X_test": data.X_test, "y_test": data.y_test}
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


def neighbor_search(search):
    """A peer that only finds neighbours. Its time leaves out the vote, which gives the answer."""

    def enter(data):
        def answer(rows):
            votes = data.y[rows.astype(np.intp)]
            return loss_of(
                data, votes.mean(axis=1) if data.is_regression else mode(votes, axis=1).mode
            )

        return Entry(lambda: search(data), answer)

    return enter


def faiss_search(data):
    index = peer("faiss").IndexFlatL2(data.X.shape[1])
    index.add(data.X.astype(np.float32))
    return index.search(data.X_test.astype(np.float32), 5)[1]


def pykdtree_search(data):
    if data.X.shape[1] > 127:
        pytest.skip("pykdtree takes at most 127 features")
    return peer("pykdtree.kdtree").KDTree(data.X).query(data.X_test, 5)[1]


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


def svm(module):
    def make(data):
        source = source_of(module)
        return source.SVR() if data.is_regression else source.SVC()

    return make


def on_first(n_train, enter):
    """SVMs train on the first rows only, a third as many of wide data, and predict 5,000."""
    return lambda data: enter(data.head(n_train // 3 if data.X.shape[1] > 500 else n_train, 5000))


def gram(module):
    def enter(data):
        rbf_kernel, rows = importlib.import_module(module).rbf_kernel, data.head(10_000)
        return Entry(lambda: rbf_kernel(rows.X, rows.X_test), np.mean)

    return enter


our_svm, their_svm, intel_svm = svm("fastlearn.svm"), svm("sklearn.svm"), svm("sklearnex.svm")
our_knn = learner("fastlearn.neighbors", "KNeighbors")
their_knn = learner("sklearn.neighbors", "KNeighbors", n_jobs=-1)
intel_knn = learner("sklearnex.neighbors", "KNeighbors")
intel_brute_knn = learner("sklearnex.neighbors", "KNeighbors", algorithm="brute")
KNN_PEERS = {
    "faiss": neighbor_search(faiss_search),
    "pykdtree": neighbor_search(pykdtree_search),
    "intelex": fit_and_predict(intel_knn),
    "intelex brute force": fit_and_predict(intel_brute_knn),
    "scikit-learn": fit_and_predict(their_knn),
}

our_tree = learner("fastlearn.tree", "DecisionTree", random_state=0)
their_tree = learner("sklearn.tree", "DecisionTree", random_state=0)

RACES = [
    Race(
        "Tree study",
        "loss",
        THE_SIX,
        {
            OURS: study(our_tree),
            "mlxtend": mlxtend_study(their_tree, 4),
            "weighted loop": weighted_loop(their_tree, 8),
        },
        {("mlxtend",): "60× on synth, 20× on each", ("weighted loop",): "10× on synth"},
    ),
    Race(
        "Tree study, two threads",
        "loss",
        ("synth",),
        {OURS: study(our_tree, n_jobs=2), "one thread": study(our_tree, n_jobs=1)},
        {("one thread",): "1.8×"},
    ),
    Race(
        "Tree fit",
        "score",
        THE_SIX,
        {OURS: fit(our_tree), "scikit-learn": fit(their_tree)},
        {("scikit-learn",): "15× on synth, mean 8×, none under 3×"},
    ),
    Race(
        "Tree fit + predict",
        "loss",
        ("iris",),
        {OURS: fit_and_predict(our_tree), "scikit-learn": fit_and_predict(their_tree)},
        {("scikit-learn",): "1×"},
    ),
    Race(
        "5-NN study",
        "loss",
        ("synth",),
        {
            OURS: study(our_knn),
            "mlxtend": mlxtend_study(their_knn, 2),
            "intelex loop": refit_loop(intel_knn, 2),
        },
        {("mlxtend",): "300×", ("intelex loop",): "10×"},
    ),
    Race(
        "5-NN fit + predict",
        "loss",
        THE_SIX,
        {OURS: fit_and_predict(our_knn), **KNN_PEERS},
        {tuple(KNN_PEERS): "2.5× on synth, mean 1.5×, none under 1×"},
    ),
    Race(
        "5-NN on small data",
        "loss",
        ("iris",),
        {
            OURS: fit_and_predict(our_knn),
            "scikit-learn": fit_and_predict(learner("sklearn.neighbors", "KNeighbors")),
        },
        {("scikit-learn",): "1×"},
    ),
    Race(
        "SVC study, 20,000 rows",
        "loss",
        ("synth",),
        {
            OURS: on_first(20_000, study(our_svm)),
            "mlxtend": on_first(20_000, mlxtend_study(their_svm, 2)),
            "intelex loop": on_first(20_000, refit_loop(intel_svm, 4)),
        },
        {("mlxtend",): "50×", ("intelex loop",): "10×"},
    ),
    Race(
        "SVM fit + predict",
        "loss",
        THE_SIX,
        {
            OURS: on_first(15_000, fit_and_predict(our_svm)),
            "intelex": on_first(15_000, fit_and_predict(intel_svm)),
            "scikit-learn": on_first(15_000, fit_and_predict(their_svm)),
        },
        {("intelex", "scikit-learn"): "mean 2×, none under 1×"},
    ),
    Race(
        "SVC on small data",
        "loss",
        ("iris",),
        {OURS: fit_and_predict(our_svm), "scikit-learn": fit_and_predict(their_svm)},
        {("scikit-learn",): "1×"},
    ),
    Race(
        "rbf_kernel, 10,000 × 10,000 × 20",
        "mean",
        ("synth",),
        {
            OURS: gram("fastlearn.metrics.pairwise"),
            "scikit-learn": gram("sklearn.metrics.pairwise"),
        },
        {("scikit-learn",): "5×"},
    ),
]
