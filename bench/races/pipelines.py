"""Pipelines. Against the bare learner, a ratio of 0.67× means 1.5 times its time."""

import numpy as np
from joblib import Parallel, cpu_count, delayed
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from bench.contenders import OURS, REPLICATES, Entry, Race, loss_of, study
from bench.races.logistic import model as logistic
from bench.workloads import RAW_ADULT
from fastlearn.linear_model import LinearRegression, Ridge
from fastlearn.naive_bayes import GaussianNB
from fastlearn.neighbors import KNeighborsClassifier
from fastlearn.tree import DecisionTreeClassifier

TOPIC = "Pipelines"
BARE, LOOP = "the bare learner", "a loop of Pipelines"


def scaler_before(name, make, target="0.67×"):
    contenders = {
        OURS: study(lambda data: make_pipeline(StandardScaler(), make(data))),
        BARE: study(make),
    }
    return Race(
        f"Scaler and {name}, study", "loss", ("synth",), contenders, {(BARE,): target}, TOPIC
    )


def encoded(make):
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    text = make_pipeline(
        SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
    )
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), remainder=text
    )
    return lambda data: make_pipeline(columns, make(data))


def parallel_loop(make, n_replicates):
    """The best that a user can write: a process on each core, each given the data once."""

    def enter(data):
        model = make(data)

        def losses(seeds):
            draws = (
                np.random.default_rng(seed).integers(len(data.y), size=len(data.y))
                for seed in seeds
            )
            fits = (clone(model).fit(data.X.iloc[rows], data.y[rows]) for rows in draws)
            return [loss_of(data, each.predict(data.X_test)) for each in fits]

        tasks = [delayed(losses)(each) for each in np.array_split(range(n_replicates), cpu_count())]
        return Entry(
            lambda: np.concatenate(Parallel(-1)(tasks)).mean(), scale=REPLICATES / n_replicates
        )

    return enter


RACES = [
    scaler_before("tree", lambda _: DecisionTreeClassifier()),
    scaler_before("GaussianNB", lambda _: GaussianNB()),
    scaler_before("LinearRegression", lambda _: LinearRegression()),
    scaler_before("Ridge", lambda _: Ridge()),
    scaler_before("LogisticRegression", logistic(OURS)),
    scaler_before("5-NN", lambda _: KNeighborsClassifier(), "0.2×"),
    Race(
        "Imputer, one-hot, scaler and LogisticRegression, study",
        "loss",
        (RAW_ADULT,),
        {
            OURS: study(encoded(logistic(OURS))),
            LOOP: parallel_loop(encoded(logistic("sklearn")), 10 * cpu_count()),
        },
        {(LOOP,): "15×"},
        TOPIC,
    ),
]
