"""Forests, bagging and boosting."""

from bench.contenders import OURS, Entry, Race, fit, fit_and_predict, learner, loss_of
from bench.workloads import FLOAT32, THE_SIX


def predict(make):
    def enter(data):
        model = make(data).fit(data.X, data.y)
        return Entry(lambda: model.predict(data.X_test), lambda found: loss_of(data, found))

    return enter


def forests(enter):
    options = {"n_estimators": 50, "random_state": 0}
    return {
        OURS: enter(learner("fastlearn.ensemble", "RandomForest", **options)),
        "intelex": enter(learner("sklearnex.ensemble", "RandomForest", **options)),
        "scikit-learn": enter(learner("sklearn.ensemble", "RandomForest", n_jobs=-1, **options)),
    }


def against_namesake(enter, family):
    return {
        OURS: enter(learner("fastlearn.ensemble", family, random_state=0)),
        "scikit-learn": enter(learner("sklearn.ensemble", family, random_state=0)),
    }


PEERS = ("intelex", "scikit-learn")
RACES = [
    Race(
        "Forest of 50, fit",
        "score",
        (*THE_SIX, FLOAT32),
        forests(fit),
        {PEERS: "mean 1.5×, none under 1×"},
    ),
    Race(
        "Forest of 50, predict", "loss", (*THE_SIX, FLOAT32), forests(predict), {PEERS: "mean 1.5×"}
    ),
    Race(
        "AdaBoost of 50 stumps, fit",
        "score",
        ("synth",),
        against_namesake(fit, "AdaBoost"),
        {("scikit-learn",): "40×"},
    ),
    *(
        Race(
            family,
            "loss",
            ("iris",),
            against_namesake(fit_and_predict, family),
            {("scikit-learn",): "1×"},
        )
        for family in ("RandomForest", "ExtraTrees", "Bagging", "AdaBoost")
    ),
]
