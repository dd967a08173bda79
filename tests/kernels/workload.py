"""A seeded program that reaches every kernel, for `compare_back_ends.py`.

Each case yields the names and values of its results. A new kernel needs a case that calls it.
"""

import importlib
import pickle
import pkgutil
from pathlib import Path

import numba
import numpy as np
from scipy import sparse
from sklearn.inspection import partial_dependence

import fastlearn_kernels
from fastlearn import bias_variance, ensemble, linear_model, naive_bayes, neighbors, svm, tree
from fastlearn.metrics import pairwise
from fastlearn.preprocessing import MDLDiscretizer
from fastlearn.stats import bootstrap
from fastlearn_kernels.compiler import BACK_END

N_ROWS = 700
rng = np.random.default_rng(0)
NUMBERS = rng.normal(size=(N_ROWS, 7))
CODES = rng.integers(0, 6, (N_ROWS, 2)).astype(float)
VALUES = NUMBERS[:, 0] * NUMBERS[:, 1] + NUMBERS[:, 2] + CODES[:, 0] % 2 + rng.normal(size=N_ROWS)
LABELS = np.digitize(VALUES, [0, 1.5])
WEIGHTS = rng.uniform(0.2, 3, N_ROWS)
# Wide and empty enough that no estimator makes it dense.
SPARSE = sparse.csr_array(rng.normal(size=(N_ROWS, 2500)) * (rng.random((N_ROWS, 2500)) < 0.002))
# Two columns of categories, and then numbers, of which some are missing.
MIXED = np.hstack([CODES, np.where(rng.random(NUMBERS.shape) < 0.05, np.nan, NUMBERS)])
CATEGORICAL = {"categorical_features": [0, 1]}


def fitted(estimator, X, y, **fit_parameters):
    """Fit on the first rows, and return the name and all the outputs for the others."""
    fit_parameters = {name: value[:500] for name, value in fit_parameters.items()}
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=0)
    estimator.fit(X[:500], y[:500], **fit_parameters)
    methods = ("predict", "predict_proba", "decision_function", "kneighbors", "transform", "apply")
    outputs = [getattr(estimator, each)(X[500:]) for each in methods if hasattr(estimator, each)]
    return f"{estimator!r} on {type(X).__name__} {X.shape}", outputs


def studied(estimator, X, y):
    result = bias_variance(
        estimator, X, y, sampler="bootstrap", n_replicates=9, keep_predictions=True, random_state=0
    )
    return f"study of {estimator!r}", [result.predictions, result.variance]


def classification_trees():
    Tree = tree.DecisionTreeClassifier
    yield fitted(Tree(), MIXED, LABELS, sample_weight=WEIGHTS)
    yield fitted(Tree(criterion="entropy", min_samples_leaf=3), SPARSE, LABELS)
    yield fitted(Tree(splitter="random", max_leaf_nodes=20, max_features=3), NUMBERS, LABELS)
    yield fitted(Tree(**CATEGORICAL), MIXED, LABELS)
    yield fitted(Tree(), sparse.csr_array(np.hstack([NUMBERS, NUMBERS > 0])), LABELS)
    yield fitted(Tree(), np.hstack([NUMBERS, NUMBERS > 0]), LABELS)
    yield fitted(pruned := Tree(ccp_alpha=0.004), NUMBERS, LABELS)
    yield "paths", [pruned.decision_path(NUMBERS).toarray()]
    yield fitted(ensemble.RandomForestClassifier(5), NUMBERS, LABELS, sample_weight=WEIGHTS)
    yield fitted(ensemble.AdaBoostClassifier(n_estimators=9), NUMBERS, LABELS)
    yield studied(ensemble.RandomForestClassifier(3), NUMBERS, LABELS)
    yield studied(ensemble.AdaBoostClassifier(n_estimators=5), NUMBERS, LABELS)
    yield fitted(MDLDiscretizer(), NUMBERS, LABELS)


def regression_trees():
    Tree = tree.DecisionTreeRegressor
    yield fitted(Tree(), MIXED, VALUES, sample_weight=WEIGHTS)
    yield fitted(Tree(criterion="poisson"), NUMBERS, np.exp(VALUES / 3))
    yield fitted(Tree(criterion="absolute_error"), MIXED, VALUES, sample_weight=WEIGHTS)
    yield fitted(Tree(**CATEGORICAL), MIXED, VALUES)
    yield fitted(monotonic := Tree(monotonic_cst=[0, 0, 1, 0, 0, 0, 0]), NUMBERS, VALUES)
    yield fitted(ensemble.GradientBoostingRegressor(n_estimators=5, subsample=0.7), NUMBERS, VALUES)
    yield fitted(ensemble.GradientBoostingClassifier(n_estimators=3, **CATEGORICAL), MIXED, LABELS)
    yield fitted(ensemble.GradientBoostingClassifier(n_estimators=3), SPARSE, VALUES > 0)
    yield "partial dependence", [partial_dependence(monotonic, NUMBERS, [2]).average]


def multiway_trees():
    for settings in ({}, {"criterion": "information_gain", "max_depth": 3}):
        estimator = tree.MultiwayTreeClassifier(**CATEGORICAL, **settings)
        yield fitted(estimator, MIXED, LABELS, sample_weight=WEIGHTS)
        yield "class shares", [estimator.tree_.value]
    yield studied(estimator, MIXED, LABELS)


def distances():
    for metric in ("euclidean", "cosine", "manhattan", "chebyshev", "hamming"):
        yield metric, [pairwise.pairwise_distances(NUMBERS[:50].round(1), NUMBERS, metric=metric)]
    yield "minkowski", [pairwise.pairwise_distances(NUMBERS[:50], metric="minkowski", p=2.5)]
    yield "gower", [pairwise.pairwise_distances(MIXED[:50], metric="gower")]
    yield "sparse", [pairwise.pairwise_distances(SPARSE[:50], SPARSE, metric="manhattan")]
    for name in ("rbf_kernel", "polynomial_kernel", "linear_kernel", "sigmoid_kernel"):
        yield name, [getattr(pairwise, name)(NUMBERS[:50], NUMBERS)]
    yield "sparse rbf_kernel", [pairwise.rbf_kernel(SPARSE[:50], SPARSE)]


def nearest_neighbors():
    for settings in ({"algorithm": "brute"}, {"algorithm": "kd_tree"}, {"metric": "hamming"}):
        yield fitted(neighbors.KNeighborsClassifier(**settings), NUMBERS.round(1), LABELS)
    yield fitted(neighbors.KNeighborsRegressor(weights="distance"), SPARSE, VALUES)
    yield studied(neighbors.KNeighborsClassifier(), NUMBERS, LABELS)
    yield studied(neighbors.KNeighborsClassifier(3), NUMBERS, np.arange(N_ROWS) % 140)


def support_vector_machines():
    yield fitted(svm.SVC(), NUMBERS, LABELS, sample_weight=WEIGHTS)
    yield fitted(calibrated := svm.SVC(probability=True), NUMBERS, np.arange(N_ROWS) % 9)
    yield "one row", [calibrated.decision_function(NUMBERS[:1])]
    yield "one sparse row", [svm.SVR().fit(SPARSE, VALUES).predict(SPARSE[:1])]
    many = np.random.default_rng(0).normal(size=(3000, 4))
    yield "shrinking", [svm.SVC().fit(many[:, 1:], many.sum(axis=1) > 0).dual_coef_]
    yield fitted(svm.SVR(kernel="poly"), NUMBERS, VALUES)
    yield studied(svm.SVC(), NUMBERS, LABELS)


def naive_bayes_models():
    yield fitted(naive_bayes.GaussianNB(), NUMBERS, LABELS, sample_weight=WEIGHTS)
    yield fitted(naive_bayes.CategoricalNB(), CODES, LABELS)
    yield fitted(naive_bayes.MixedNB(numeric="kde", **CATEGORICAL), MIXED, LABELS)
    yield studied(naive_bayes.GaussianNB(), NUMBERS, LABELS)


def linear_models():
    yield fitted(linear_model.Ridge(), NUMBERS, VALUES, sample_weight=WEIGHTS)
    yield studied(linear_model.LinearRegression(), NUMBERS, VALUES)
    thin = sparse.random_array((N_ROWS, 150), density=0.05, format="csr", rng=0)
    yield fitted(linear_model.Ridge(), thin, VALUES, sample_weight=WEIGHTS)
    yield fitted(linear_model.LogisticRegression(), np.tile(NUMBERS, 300), LABELS)
    yield fitted(linear_model.LogisticRegression(), NUMBERS, LABELS, sample_weight=WEIGHTS)
    for X in (NUMBERS, SPARSE):
        yield fitted(linear_model.LogisticRegression(), X, LABELS[0] == LABELS)


@numba.njit
def largest(values):
    return values.max()


def bootstraps():
    for statistic, data, method in (
        ("mean", VALUES, "bca"),
        ("var", VALUES, "studentized"),
        ("correlation", (VALUES, NUMBERS[:, 2]), "bca"),
        ("median", VALUES, "bca"),
        (np.ptp, VALUES, "percentile"),
        (largest, VALUES, "percentile"),
    ):
        for groups in (None, np.arange(N_ROWS) // 3):
            options = {"method": method, "groups": groups, "paired": True}
            result = bootstrap(data, statistic, n_resamples=99, rng=0, **options)
            name = f"{getattr(statistic, '__name__', statistic)}, groups: {groups is not None}"
            yield name, [result.bootstrap_distribution, result.confidence_interval]


# Each share runs in a process of its own. They take about equally long to compile.
SHARES = [
    [classification_trees, multiway_trees, naive_bayes_models, linear_models, bootstraps],
    [regression_trees, distances, nearest_neighbors, support_vector_machines],
]


def definitions():
    """Return everything that the modules of kernels define, by its full name."""
    found = pkgutil.walk_packages(fastlearn_kernels.__path__, "fastlearn_kernels.")
    modules = [importlib.import_module(each.name) for each in found if "compiler" not in each.name]
    return {
        f"{module.__name__}.{name}": value
        for module in modules
        for name, value in vars(module).items()
        if getattr(value, "__module__", None) == module.__name__
    }


def run(share, path):
    """Store the results of one share of the cases, and the signatures that each kernel met."""
    results = [result for case in SHARES[share] for result in case()]
    signatures = {
        name: list(map(str, value.overloads))
        for name, value in definitions().items()
        if hasattr(value, "overloads")
    }
    Path(path).write_bytes(pickle.dumps((BACK_END, results, signatures)))
