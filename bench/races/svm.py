"""Support vector machines and Gram matrices."""

import importlib

import numpy as np

from bench.contenders import (
    OURS,
    Entry,
    Race,
    fit_and_predict,
    mlxtend_study,
    refit_loop,
    source_of,
    study,
)
from bench.workloads import FLOAT32, THE_SIX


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

RACES = [
    Race(
        "SVC study, 20,000 rows",
        "loss",
        ("synth",),
        {
            OURS: on_first(20_000, study(our_svm)),
            "mlxtend": on_first(20_000, mlxtend_study(their_svm, 2)),
            "intelex loop": on_first(20_000, refit_loop(intel_svm, 4)),
        },
        {("mlxtend",): "80×", ("intelex loop",): "10×"},
    ),
    Race(
        "SVM fit + predict",
        "loss",
        (*THE_SIX, FLOAT32),
        {
            OURS: on_first(15_000, fit_and_predict(our_svm)),
            "intelex": on_first(15_000, fit_and_predict(intel_svm)),
            "scikit-learn": on_first(15_000, fit_and_predict(their_svm)),
        },
        {("intelex", "scikit-learn"): "mean 2×, none under 1×"},
    ),
    Race(
        "SVC",
        "loss",
        ("iris",),
        {OURS: fit_and_predict(our_svm), "scikit-learn": fit_and_predict(their_svm)},
        {("scikit-learn",): "1×"},
    ),
    Race(
        "rbf_kernel, 10,000 × 10,000 × 20",
        "mean",
        ("synth", FLOAT32),
        {
            OURS: gram("fastlearn.metrics.pairwise"),
            "scikit-learn": gram("sklearn.metrics.pairwise"),
        },
        {("scikit-learn",): "5×"},
    ),
]
