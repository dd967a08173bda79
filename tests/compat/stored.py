"""The estimators and other objects that a release pickles for later ones to open.

`python -m tests.compat.stored` writes them to the fixtures of the installed version. Those of a
release are never written again. Only public names are used here, so that any release can run it.
"""

import copy
import importlib
import lzma
import pickle
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import fastlearn
from fastlearn import (
    ensemble,
    linear_model,
    naive_bayes,
    neighbors,
    preprocessing,
    sources,
    svm,
    tree,
)
from fastlearn.metrics.pairwise import rbf_kernel
from fastlearn.stats import bootstrap

FIXTURES = Path(__file__).parents[1] / "fixtures"
PACKAGES = ["fastlearn", "fastlearn.metrics.pairwise"]
PACKAGES += [f"fastlearn.{name}" for name in dir(fastlearn) if name not in fastlearn.__all__]
METHODS = ["predict", "predict_proba", "decision_function", "kneighbors", "transform", "apply"]
TREE_FIELDS = ["feature", "threshold", "value", "impurity", "n_leaves", "max_depth"]

NUMBERS = np.random.RandomState(0).normal(size=(36, 3))
GAPS = np.where(np.arange(108).reshape(36, 3) % 7 == 0, np.nan, NUMBERS)
COLOURS = np.array(["red", "green", None, "ç"], object)[
    np.digitize(NUMBERS[:, 0], [-0.5, 0.5, 0.8])
]
X = {
    "numbers": NUMBERS,
    "float32": NUMBERS.astype(np.float32),
    "gaps": GAPS,
    "codes": np.digitize(NUMBERS, [-0.5, 0, 0.5]),
    "sparse": sparse.csr_array(np.maximum(NUMBERS, 0)),
    "frame": pd.DataFrame(NUMBERS, columns=["a", "b", "c"]),
    "table": pd.DataFrame({"colour": COLOURS, "size": GAPS[:, 1], "age": NUMBERS[:, 2]}),
    "gram": NUMBERS @ NUMBERS.T,
    "distances": np.abs(NUMBERS[:, None] - NUMBERS).sum(axis=2),
}
Y = {
    "labels": np.array(["a", "b", "c"])[np.digitize(NUMBERS[:, :2].sum(axis=1), [-0.4, 0.8])],
    "two labels": (NUMBERS[:, :2] > 0).astype(int),
    "values": NUMBERS.prod(axis=1),
    "two values": NUMBERS[:, :2] ** 2,
}


def trees():
    for kind, y in (("Classifier", "labels"), ("Regressor", "values")):
        learner = getattr(tree, f"DecisionTree{kind}")
        for name in ("numbers", "gaps", "sparse", "frame"):
            yield learner(max_depth=3), name, y
        yield learner(max_depth=3, categorical_features=["colour"]), "table", y
        yield learner(max_depth=3, ccp_alpha=0.01), "float32", f"two {y}"
    yield tree.MultiwayTreeClassifier(), "table", "labels"
    yield tree.MultiwayTreeClassifier(categorical_features=[0, 1]), "codes", "labels"


def ensembles():
    for kind, y in (("Classifier", "labels"), ("Regressor", "values")):
        bagging, boosting = (getattr(ensemble, each + kind) for each in ("Bagging", "AdaBoost"))
        for family in ("RandomForest", "ExtraTrees"):
            forest = getattr(ensemble, family + kind)
            yield forest(3, max_depth=2, bootstrap=True, oob_score=True), "gaps", y
            yield forest(2, max_depth=2, warm_start=True), "sparse", f"two {y}"
            yield (
                forest(2, max_depth=2, categorical_features=["colour"], warm_start=True),
                "table",
                y,
            )
        lazy = getattr(neighbors, f"KNeighbors{kind}")(3)
        yield bagging(n_estimators=2, max_features=2, warm_start=True), "frame", y
        yield bagging(lazy, 3, oob_score=True), "numbers", y
        yield bagging(lazy, 2, warm_start=True), "sparse", y
        yield boosting(n_estimators=3), "numbers", y
        gradient = getattr(ensemble, "GradientBoosting" + kind)
        yield gradient(n_estimators=2, subsample=0.8, warm_start=True), "table", y
    yield ensemble.BaggingClassifier(svm.SVC(), 2, voting="hard"), "numbers", "labels"
    yield ensemble.AdaBoostClassifier(naive_bayes.MixedNB(), n_estimators=2), "table", "labels"


def neighbours():
    classifier, regressor = neighbors.KNeighborsClassifier, neighbors.KNeighborsRegressor
    compiled = ("manhattan", "chebyshev", "sqeuclidean", "cosine")
    for metric in (*compiled, "seuclidean", "mahalanobis", "canberra"):
        yield regressor(metric=metric, weights="distance"), "numbers", "values"
    yield regressor(p=3, algorithm="kd_tree"), "frame", "two values"
    yield classifier(feature_weights=[1, 2, 3]), "float32", "two labels"
    yield classifier(), "sparse", "labels"
    yield classifier(metric="hamming"), "codes", "labels"
    yield classifier(metric="gower"), "table", "labels"
    yield classifier(metric="nan_euclidean"), "gaps", "labels"
    yield classifier(metric="precomputed"), "distances", "labels"
    yield neighbors.KNeighborsClassifierCV(7), "numbers", "labels"
    yield neighbors.KNeighborsRegressorCV(7), "numbers", "values"
    yield neighbors.NearestNeighbors(), "numbers", "values"


def machines():
    for learner, y in ((svm.SVC, "labels"), (svm.SVR, "values")):
        for kernel in ("linear", "poly", "rbf", "sigmoid", rbf_kernel):
            yield learner(kernel=kernel), "numbers", y
        yield learner(kernel="precomputed"), "gram", y
        yield learner(kernel="linear"), "sparse", y
    yield svm.SVC(probability=True, class_weight="balanced"), "frame", "labels"


def others():
    yield naive_bayes.GaussianNB(), "frame", "labels"
    yield naive_bayes.GaussianNB(), "float32", "labels"
    yield naive_bayes.CategoricalNB(), "codes", "labels"
    for numeric in ("gaussian", "kde", "mdl", "quantile", "uniform"):
        yield naive_bayes.MixedNB(numeric=numeric, n_bins=3), "table", "labels"
    yield preprocessing.MDLDiscretizer(), "gaps", "labels"
    for learner in (linear_model.LinearRegression, linear_model.Ridge):
        yield learner(), "frame", "values"
        yield learner(), "sparse", "two values"
    yield linear_model.LogisticRegression(), "frame", "labels"
    yield linear_model.LogisticRegression(l1_ratio=0.5, solver="auto"), "sparse", "labels"


def plain(value):
    """Return a value as dicts, lists and arrays, in which a fitted part is its public attributes."""
    if sparse.issparse(value):
        return value.toarray()
    if isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 2:
        value = value.tolist()  # the trees of gradient boosting
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if hasattr(value, "node_count"):
        return {name: getattr(value, name) for name in TREE_FIELDS}
    if hasattr(value, "get_params"):
        fitted = [name for name in vars(value) if name.endswith("_") and not name.startswith("_")]
        return {name: plain(getattr(value, name)) for name in [*value.get_params(False), *fitted]}
    return value.__name__ if callable(value) else value


def answers(estimator, rows):
    methods = [name for name in METHODS if hasattr(estimator, name)]
    return {name: plain(getattr(estimator, name)(rows)) for name in methods}


def facts_of_estimator(estimator, data):
    facts = {"attributes": plain(estimator)}
    if data is None:
        return facts
    rows, y = X[data[0]], Y[data[1]]
    facts["answers"] = answers(estimator, rows)
    for name in ("feature_importances_", "estimators_samples_", "coef_"):
        facts[name] = plain(getattr(estimator, name, None))
    further = copy.deepcopy(estimator)
    if getattr(further, "warm_start", False):
        facts["further"] = answers(further.set_params(n_estimators=4).fit(rows, y), rows)
    elif hasattr(further, "partial_fit"):
        facts["further"] = answers(further.partial_fit(rows[:20], y[:20]), rows)
    return facts


def facts_of(value, data):
    """Return all that a stored object tells. `data` is what it was made from."""
    if hasattr(value, "get_params"):
        return facts_of_estimator(value, data)
    if hasattr(value, "sample"):
        return {"repr": repr(value), "sample": plain(value.sample(3, rng=0))}
    if isinstance(value, Sequence):
        return {"text": str(value), "rules": [repr(rule) for rule in value]}
    further = bootstrap(
        NUMBERS[:, 0], "mean", method=data, n_resamples=20, rng=1, bootstrap_result=value
    )
    names = ["confidence_interval", "bootstrap_distribution", "standard_error", "estimate", "bias"]
    return [{name: plain(getattr(each, name)) for name in names} for each in (value, further)]


def objects():
    """Yield each object to store, with what it was made from."""
    unfitted = {}
    for estimator, rows, y in (*trees(), *ensembles(), *neighbours(), *machines(), *others()):
        if "random_state" in estimator.get_params():
            estimator.set_params(random_state=0)
        unfitted.setdefault(type(estimator), copy.deepcopy(estimator))
        yield estimator.fit(X[rows], Y[y]), (rows, y)
        if rows == "table" and hasattr(estimator, "tree_"):
            yield tree.export_rules(estimator), None
    for estimator in unfitted.values():
        yield estimator, None
    mixture = sources.GaussianMixture([[0, 0], [1, 1]], 0.5, labels=["a", "b"], label_noise=0.1)
    for name in ("LED", "Friedman1", "Ringnorm", "Sine", "Twonorm", "Waveform", None):
        source = getattr(sources, name)() if name else mixture
        source.sample(1)  # so that it holds whatever it works out on first use
        yield source, None
    for method in ("percentile", "studentized"):
        yield bootstrap(NUMBERS[:, 0], "mean", method=method, n_resamples=30, rng=0), method


def public_names():
    """Return every public class and function. A pickle holds one as the name of its module."""
    return {
        (package, name): value
        for package in PACKAGES
        for name in importlib.import_module(package).__all__
        if callable(value := getattr(importlib.import_module(package), name))
        and value.__module__.startswith("fastlearn")
    }


def write(folder):
    """Each thing is pickled by itself, so that one that fails to open does not hide the others."""
    stored = {
        "names": {key: pickle.dumps(value, 5) for key, value in public_names().items()},
        "objects": [
            (pickle.dumps(value, 5), data, facts_of(value, data)) for value, data in objects()
        ],
    }
    with lzma.open(folder / "objects.pickle.xz", "xb") as file:
        pickle.dump(stored, file, 5)


if __name__ == "__main__":
    target = FIXTURES / fastlearn.__version__
    target.mkdir(exist_ok=True)
    with warnings.catch_warnings(action="ignore"):
        write(target)
