"""Logistic regression. A single fit runs until it is as good as scikit-learn's default fit."""

import bisect
import warnings

import numpy as np
from sklearn.metrics import log_loss

from bench.contenders import OURS, Entry, Race, mlxtend_study, source_of, study
from bench.workloads import THE_SIX

TOPIC = "Logistic regression"
_MOST_ITERATIONS = 200


def model(library, **params):
    return lambda _: source_of(f"{library}.linear_model").LogisticRegression(**params)


def objective(fitted, data):
    penalty = np.sum(np.square(fitted.coef_)) / (2 * len(data.y))
    return log_loss(data.y, fitted.predict_proba(data.X)) + penalty


def fitted_by(library, data, **params):
    with warnings.catch_warnings(action="ignore"):  # of the limit on iterations
        return model(library, **params)(data).fit(data.X, data.y)


def fit_to_the_same_objective(library):
    """Each contender gets the fewest iterations with which it reaches that objective."""

    def enter(data):
        params = {}
        if library != "sklearn":
            goal = objective(fitted_by("sklearn", data), data)

            def is_enough(n_iter):
                return objective(fitted_by(library, data, max_iter=n_iter), data) <= goal

            most = next((2**power for power in range(8) if is_enough(2**power)), _MOST_ITERATIONS)
            params["max_iter"] = bisect.bisect(range(most), False, most // 2 + 1, key=is_enough)
        return Entry(lambda: fitted_by(library, data, **params), lambda each: objective(each, data))

    return enter


RACES = [
    Race(
        "LogisticRegression study",
        "loss",
        ("synth",),
        {OURS: study(model(OURS)), "mlxtend": mlxtend_study(model("sklearn"), 20)},
        {("mlxtend",): "30×"},
        TOPIC,
    ),
    Race(
        "LogisticRegression fit",
        "objective",
        tuple(name for name in THE_SIX if name != "casp"),
        {
            OURS: fit_to_the_same_objective(OURS),
            "intelex": fit_to_the_same_objective("sklearnex"),
            "scikit-learn": fit_to_the_same_objective("sklearn"),
        },
        {("intelex", "scikit-learn"): "mean 1.5×, none under 1×"},
        TOPIC,
    ),
]
