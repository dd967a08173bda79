"""Naive Bayes."""

import numpy as np

from bench.contenders import (
    OURS,
    Race,
    fit_and_predict,
    mlxtend_study,
    source_of,
    study,
    weighted_loop,
)
from bench.workloads import FLOAT32, THE_SIX, Workload

CLASSIFICATION = tuple(name for name in THE_SIX if name != "casp")


def bayes(package, name):
    return lambda _data: getattr(source_of(f"{package}.naive_bayes"), name)()


def on_categories(contender):
    """Give a contender each feature as one of ten equal intervals."""

    def enter(data):
        both = np.vstack([data.X, data.X_test])
        spans = np.ptp(data.X, axis=0)
        shares = (both - data.X.min(axis=0)) / np.where(spans > 0, spans, np.inf)
        X, X_test = np.split((10 * shares).clip(0, 9).astype(np.int64), [len(data.X)])
        return contender(Workload(X, data.y, X_test, data.y_test))

    return enter


# intelex has neither classifier, so scikit-learn is the fastest peer.
ours, theirs = bayes(OURS, "GaussianNB"), bayes("sklearn", "GaussianNB")
GAUSSIAN = {OURS: fit_and_predict(ours), "scikit-learn": fit_and_predict(theirs)}
CATEGORICAL = {
    name: on_categories(fit_and_predict(bayes(package, "CategoricalNB")))
    for name, package in ((OURS, OURS), ("scikit-learn", "sklearn"))
}

RACES = [
    Race(
        "GaussianNB study",
        "loss",
        ("synth", "iris"),
        {
            OURS: study(ours),
            "mlxtend": mlxtend_study(theirs, 20),
            "weighted loop": weighted_loop(theirs, 20),
        },
        {("mlxtend",): "60×", ("weighted loop",): "10×"},
    ),
    Race(
        "GaussianNB fit + predict",
        "loss",
        (*CLASSIFICATION, FLOAT32, "iris"),
        GAUSSIAN,
        {("scikit-learn",): "3× on synth"},
    ),
    Race(
        "CategoricalNB fit + predict",
        "loss",
        ("iris", *CLASSIFICATION),
        CATEGORICAL,
        {("scikit-learn",): "1×"},
    ),
]
