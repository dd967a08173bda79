"""Compile the kernels that the learners usually need, by running small studies and fits."""

import time
import warnings

import numpy as np
import pandas as pd

from fastlearn.cli._encoding import table_encoder
from fastlearn.cli._failures import tell
from fastlearn.cli._models import ModelSpec, models_for
from fastlearn.cli._options import Roles, StudyFlags
from fastlearn.cli._running import run
from fastlearn.cli.io import Dataset, dataset_of_frame

# Kernels differ with the width of a table, and with whether a column's ranks fit in a byte.
_SHAPES = ((150, 3), (3000, 3), (600, 40))
_ENSEMBLES = ("forest", "extra-trees", "bagging", "adaboost", "boosting")


def warm_up(names: list[str]) -> None:
    steps = [
        (name, task)
        for name in names
        for task in ("classification", "regression")
        if name in models_for(task)
    ]
    for number, (name, task) in enumerate(steps, 1):
        start = time.perf_counter()
        model = ModelSpec(name, {"n_estimators": 3} if name in _ENSEMBLES else {})
        with warnings.catch_warnings(action="ignore"):  # about data that is not the user's
            for shape in _SHAPES:
                _exercise(model, _example(task, *shape))
        tell(f"[{number}/{len(steps)}] {name}, {task}: {time.perf_counter() - start:.1f} s")


def _exercise(model: ModelSpec, data: Dataset) -> None:
    run(data, [model], StudyFlags(replicates=30, seed=0), progress=False)
    X = data.train.X
    if model.encoding != "table":
        X = table_encoder(X, model.encoding).fit_transform(X)
    fitted = model.estimator(data.task).fit(X, data.train.y)
    fitted.predict(X)
    if hasattr(fitted, "predict_proba"):
        fitted.predict_proba(X)


def _example(task: str, n_rows: int, n_columns: int) -> Dataset:
    rng = np.random.default_rng(0)
    cells = pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("x")
    y = cells["x0"] + rng.normal(scale=0.3, size=n_rows)
    if n_columns > 3:
        cells.loc[::17, "x1"] = np.nan
        cells["kind"] = rng.choice(list("abcdefghijklmnopqrstuvwxyz"), n_rows)
    cells["y"] = y if task == "regression" else y.round().clip(-1, 1)
    return dataset_of_frame("example", cells, Roles(task=task))
