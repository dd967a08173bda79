"""Gradient boosting of 100 trees of depth 3, against exact and against binned splits."""

import dataclasses

from bench.contenders import OURS, Entry, Race, fit, learner, loss_of
from bench.workloads import THE_SIX

TOPIC, STAGES = "Gradient boosting", 100
# On a table of more cells than this, scikit-learn is too slow to wait for, and runs fewer stages.
MANY_CELLS, FEW_STAGES = 10**7, 3


def exact(module, **params):
    return learner(module, "GradientBoosting", random_state=0, **params)


def slow_fit(data):
    n_stages = FEW_STAGES if data.X.size > MANY_CELLS else STAGES
    entry = fit(exact("sklearn.ensemble", n_estimators=n_stages))(data)
    return dataclasses.replace(entry, scale=STAGES / n_stages)


def predict(n_rows, convert):
    """Both libraries predict with the very same trees."""

    def enter(data):
        model = convert(exact("fastlearn.ensemble")(data).fit(data.X, data.y))
        asked = data.head(1, n_rows or len(data.y_test))
        return Entry(lambda: model.predict(asked.X_test), lambda found: loss_of(asked, found))

    return enter


BINNED = {
    "HistGradientBoosting": fit(
        learner(
            "sklearn.ensemble",
            "HistGradientBoosting",
            max_iter=STAGES,
            max_depth=3,
            early_stopping=False,
            random_state=0,
        )
    ),
    "LightGBM": fit(
        learner("lightgbm", "LGBM", n_estimators=STAGES, max_depth=3, num_leaves=8, verbose=-1)
    ),
}
RACES = [
    Race(
        "Gradient boosting, fit",
        "score",
        THE_SIX,
        {OURS: fit(exact("fastlearn.ensemble")), "scikit-learn": slow_fit, **BINNED},
        {("scikit-learn",): "40× on synth; mean 15×", tuple(BINNED): "0.33×"},
        topic=TOPIC,
    ),
    *(
        Race(
            f"Gradient boosting, predict {what}",
            "loss",
            ("synth", "letter", "casp"),
            {
                OURS: predict(n_rows, lambda model: model),
                "scikit-learn": predict(n_rows, lambda model: model.to_sklearn(approximate=True)),
            },
            {("scikit-learn",): "1×"},
            topic=TOPIC,
        )
        for what, n_rows in (("a batch", None), ("one row", 1))
    ),
]
