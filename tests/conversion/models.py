"""Every twin, fitted, for the tests of whatever reads a fitted model."""

import re

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor

from fastlearn._compat.twins import all_twins

_rng = np.random.default_rng(0)
X, QUERIES = _rng.normal(size=(2, 150, 4)).astype(np.float32).astype(np.float64)
VALUES = 2 * X[:, 0] + X[:, 1] * X[:, 2] + _rng.normal(0, 0.5, len(X))
SUPERVISED = [twin for twin in all_twins() if hasattr(twin, "predict")]


def labels(n_classes):
    edges = np.quantile(VALUES, np.arange(1, n_classes) / n_classes)
    return np.array(["low", "mid", "top"])[np.searchsorted(edges, VALUES)]


def small(twin):
    wanted, model = {"n_estimators": 5, "random_state": 0}, twin()
    return model.set_params(**{name: wanted[name] for name in wanted.keys() & model.get_params()})


def every_twin():
    """Yield each twin with its number of classes: a classifier comes twice."""
    for model in map(small, SUPERVISED):
        yield from ((model, n_classes) for n_classes in ([0] if is_regressor(model) else [2, 3]))


def fitted(model, n_classes=3, rows=X, queries=QUERIES):
    """Return a fitted clone, and rows to ask it about."""
    if type(model).__name__ == "CategoricalNB":
        rows, queries = (np.searchsorted([-0.5, 0.5], each) for each in (rows, queries))
    return clone(model).fit(rows, labels(n_classes) if is_classifier(model) else VALUES), queries


def with_gaps(rows):
    return np.where(np.random.default_rng(1).random(rows.shape) < 0.2, np.nan, rows)


def short(value):
    return re.sub(r" at 0x\w+", "", " ".join(repr(value).split()))[:70]
