"""Clone and refit: the `SharedFit` that serves any estimator."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sklearn
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from fastlearn._compat.scikit_learn import count_rows, index_fit_params, take_rows
from fastlearn.replicates._numbered import NumberedClasses, needs_numbered_classes
from fastlearn.replicates._protocol import Pool, Query, Replicate
from fastlearn_kernels.arrays import Array, Floats, Ints

_THREAD_COUNTS = {"n_jobs", "nthread", "num_threads", "thread_count"}


class RefitAloneError(RuntimeError):
    """One of the settings of a shared fit failed, and the others may not. Each must be refitted."""


class Refit:
    """Fits a fresh clone of one setting on a copy of each replicate's rows."""

    block_size = 1
    refits = True
    path = "refit"

    def __init__(self, setting: Any, position: int, pool: Pool, reason: str = "") -> None:
        self.positions, self._setting, self._pool, self.reason = [position], setting, pool, reason
        self._weight_name = "" if pool.sample_weight is None else _weight_parameter(setting)

    def fit(self, replicates: Sequence[Replicate]) -> list["Refitted"]:
        return [
            Refitted(self._fit(each, fit_clone), self._pool, each.rows()) for each in replicates
        ]

    def fit_in_place(self, replicate: Replicate) -> Any:
        """Return the estimator of a replicate that has each row once. It may overwrite the pool's X."""
        return self._fit(replicate, _fit_uncopied)

    def _fit(self, replicate: Replicate, fit: Callable[..., Any]) -> Any:
        pool, setting = self._pool, self._setting
        weights = {} if pool.sample_weight is None else {self._weight_name: pool.sample_weight}
        if pool.y.ndim > 1 or not needs_numbered_classes(setting):
            return fit(setting, replicate, pool.X, pool.y, weights)
        classes = np.unique(pool.y[replicate.rows()])
        numbers = np.searchsorted(classes, pool.y)
        return NumberedClasses(fit(setting, replicate, pool.X, numbers, weights), classes)

    def estimator(self, model: "Refitted") -> Any:
        return model.estimator


def single_threaded(estimator: Any) -> Any:
    """Return the estimator with one thread wherever another library, such as LightGBM, counts its own."""
    parts = {"": estimator} | {f"{path}__": each for path, each in estimator.get_params().items()}
    counts = {
        prefix + name: 1
        for prefix, part in parts.items()
        if hasattr(part, "get_params") and not isinstance(part, type)
        # These two are kept to one thread from outside, and scikit-learn warns of some `n_jobs`.
        if not type(part).__module__.startswith(("sklearn.", "fastlearn."))
        for name in part.get_params(deep=False).keys() & _THREAD_COUNTS
    }
    return clone(estimator).set_params(**counts) if counts else estimator


def fit_clone(
    setting: Any, replicate: Replicate, X: Any, y: Array, fit_params: dict[str, Any]
) -> Any:
    """Return a seeded clone, fitted on a copy of the replicate's rows."""
    estimator, rows = replicate.seeded(setting), replicate.rows()
    fit_params = index_fit_params(X, params=fit_params, indices=rows)
    if replicate.bag is not None or replicate.weights is not None:
        fit_params["sample_weight"] = replicate.totals(None)[rows] / replicate.counts[rows]
    if is_pairwise(estimator) and np.shape(X) != (len(y), len(y)):
        raise ValueError(f"A precomputed matrix must be a square matrix, got shape {np.shape(X)}.")
    X, y = take_rows(X, rows), y if replicate.targets is None else replicate.targets
    estimator.fit(
        take_rows(X, rows, axis=1) if is_pairwise(estimator) else X, y[rows], **fit_params
    )
    return estimator


def _fit_uncopied(
    setting: Any, replicate: Replicate, X: Any, y: Array, fit_params: dict[str, Any]
) -> Any:
    estimator = replicate.seeded(setting)
    estimator.fit(X, y, **fit_params)
    return estimator


@dataclass(frozen=True)
class Refitted:
    estimator: Any
    pool: Pool
    rows: Ints  # of the pool, in the order of its fit

    def sizes(self) -> list[float]:
        return [model_size(self.estimator)]

    def predict(self, query: Query) -> list[Array]:
        return [encoded_predictions(self.estimator, self._queries(query), self.pool)]

    def predict_proba(self, query: Query) -> list[Floats]:
        return [aligned_probabilities(self.estimator, self._queries(query), self.pool)]

    def _queries(self, query: Query) -> Any:
        X = self.pool.queries[query.name]
        X = copy_rows(X) if query.positions is None else take_rows(X, query.positions)
        return take_rows(X, self.rows, axis=1) if is_pairwise(self.estimator) else X


def copy_rows(X: Any) -> Any:
    """Return a copy of any kind of table, for a step with `copy=False` to overwrite."""
    return take_rows(X, np.arange(count_rows(X)))


def encoded_predictions(estimator: Any, X: Any, pool: Pool) -> Array:
    """Return what any fitted estimator predicts, in the shape and the encoding of the pool."""
    predictions = np.asarray(estimator.predict(X))
    shape = (count_rows(X), *pool.y.shape[1:])
    if predictions.shape not in (shape, (*shape, 1)):
        raise ValueError(f"Expected predictions of shape {shape}, got {predictions.shape}.")
    return pool.encode(predictions.reshape(shape))


def aligned_probabilities(estimator: Any, X: Any, pool: Pool) -> Floats:
    """Return any fitted classifier's probabilities, with a column for each of the pool's classes."""
    shares, classes = estimator.predict_proba(X), estimator.classes_
    by_output = shares if isinstance(shares, list) else [np.asarray(shares, np.float64)]
    classes = classes if pool.y.ndim == 2 else [classes]
    return pool.align(by_output, [pool.encode(np.asarray(each)) for each in classes])


def is_pairwise(estimator: Any) -> bool:
    """Say whether the estimator takes a precomputed kernel or distance matrix."""
    return hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.pairwise


def model_size(estimator: Any) -> float:
    """Return a fitted estimator's leaves, support vectors, stored rows or fitted numbers, or NaN."""
    if isinstance(estimator, Pipeline):
        return model_size(estimator[-1])
    if hasattr(estimator, "best_estimator_"):
        return model_size(estimator.best_estimator_)
    if hasattr(estimator, "estimators_"):
        members = estimator.estimators_
        return sum(map(model_size, members.flat if isinstance(members, np.ndarray) else members))
    if hasattr(estimator, "_size"):
        return float(estimator._size())
    if isinstance(estimator, DummyClassifier):
        return 1.0
    if hasattr(estimator, "get_n_leaves"):
        return float(estimator.get_n_leaves())
    if hasattr(estimator, "n_samples_fit_"):
        return float(estimator.n_samples_fit_)
    if hasattr(estimator, "support_"):
        return float(len(estimator.support_))
    if hasattr(estimator, "coef_"):
        return float(np.prod(np.shape(estimator.coef_)))
    return np.nan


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
