"""A study of another library's model, against the best parallel loop that a user can write."""

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone

from bench.contenders import OURS, Entry, Race, learner, loss_of
from fastlearn import bias_variance

N_FITS = 20
MODELS = {
    "LightGBM": learner("lightgbm", "LGBM", verbose=-1, n_jobs=1, random_state=0),
    "XGBoost": learner("xgboost", "XGB", n_jobs=1, random_state=0),
    "HistGradientBoosting": learner("sklearn.ensemble", "HistGradientBoosting", random_state=0),
}


def study(make):
    def enter(data):
        options = {"sampler": "bootstrap", "n_replicates": N_FITS, "random_state": 0}
        options |= {"X_test": data.X_test, "y_test": data.y_test}
        return Entry(lambda: bias_variance(make(data), data.X, data.y, **options).loss)

    return enter


def replicate(model, data, seed):
    rows = np.random.default_rng(seed).integers(len(data.y), size=len(data.y))
    return loss_of(data, clone(model).fit(data.X[rows], data.y[rows]).predict(data.X_test))


def loop(make, prefer):
    def enter(data):
        tasks = [delayed(replicate)(make(data), data, seed) for seed in range(N_FITS)]
        return Entry(lambda: np.mean(Parallel(-1, prefer=prefer)(tasks)))

    return enter


RACES = [
    Race(
        f"{name} study, {N_FITS} fits",
        "loss",
        ("adult", "casp"),
        {
            OURS: study(make),
            "a loop on processes": loop(make, "processes"),
            "a loop on threads": loop(make, "threads"),
        },
        {("a loop on processes", "a loop on threads"): "0.87×"},
        "Other libraries' models",
    )
    for name, make in MODELS.items()
]
