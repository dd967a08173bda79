"""Clone and refit: the `PreparedPool` that serves any estimator."""

import inspect
from collections.abc import Sequence
from typing import Any

import joblib
import numpy as np
import sklearn
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from fastlearn._replicates import Pool, Replicate
from fastlearn._sklearn import count_rows, take_rows
from fastlearn._threads import serial
from fastlearn_kernels.arrays import Array


class Refit:
    """Fits a fresh clone on a copy of each replicate's rows."""

    block_size = 1

    def __init__(self, settings: Sequence[Any], pool: Pool) -> None:
        self._settings, self._pool = settings, pool
        weighted = pool.sample_weight is not None
        self._weight_names = [_weight_parameter(each) if weighted else "" for each in settings]

    def predict(self, replicates: Sequence[Replicate]) -> list[list[Array]]:
        with serial(), joblib.parallel_config(backend="sequential"):
            return [
                [self._predict(position, replicate) for position in range(len(self._settings))]
                for replicate in replicates
            ]

    def _predict(self, position: int, replicate: Replicate) -> Array:
        pool, estimator = self._pool, replicate.seeded(self._settings[position])
        rows = np.repeat(np.arange(len(replicate.counts)), replicate.counts)
        # The test rows are copied too: a step with `copy=False` would change them for good.
        X, X_test = (
            take_rows(pool.X, rows),
            take_rows(pool.X_test, np.arange(count_rows(pool.X_test))),
        )
        if is_pairwise(estimator):
            X, X_test = take_rows(X, rows, axis=1), take_rows(X_test, rows, axis=1)
        weights = {}
        if pool.sample_weight is not None:
            weights[self._weight_names[position]] = pool.sample_weight[rows]
        estimator.fit(X, pool.y[rows], **weights)
        predictions = np.asarray(estimator.predict(X_test))

        shape = (count_rows(X_test), *pool.y.shape[1:])
        if predictions.shape not in (shape, (*shape, 1)):
            raise ValueError(f"Expected predictions of shape {shape}, got {predictions.shape}.")
        return pool.encode(predictions.reshape(shape))


def is_pairwise(estimator: Any) -> bool:
    """Say whether the estimator takes a precomputed kernel or distance matrix."""
    return hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.pairwise


def _weight_parameter(estimator: Any) -> str:
    """Return the keyword under which `fit` takes sample weights."""
    if isinstance(estimator, Pipeline) and not sklearn.get_config()["enable_metadata_routing"]:
        name, last_step = estimator.steps[-1]
        return f"{name}__{_weight_parameter(last_step)}"
    parameters = inspect.signature(estimator.fit).parameters.values()
    if not any(
        each.name == "sample_weight" or each.kind == each.VAR_KEYWORD for each in parameters
    ):
        raise ValueError(f"{type(estimator).__name__}.fit does not take sample_weight.")
    return "sample_weight"
