"""Each replicate's score under a scikit-learn scorer, from the predictions that the study has anyway."""

import contextlib
import functools
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier

from fastlearn.replicates import Query
from fastlearn.study.decomposition.questions._statistics import JACKKNIFE_BLOCKS, Statistic
from fastlearn.study.decomposition.questions._sums import append
from fastlearn.study.design._truth import Truth
from fastlearn.study.engine._collectors import FittedReplicate, Sums
from fastlearn_kernels.arrays import Array, Ints

_METHODS = ("predict", "predict_proba", "decision_function")
# The limits of scikit-learn's metrics, by how their names start.
_LIMITS = {
    (0.0, 1.0): (
        *("accuracy", "top_k_accuracy", "balanced_accuracy", "roc_auc", "average_precision"),
        *("f1", "fbeta", "precision", "recall", "jaccard"),
    ),
    (-1.0, 1.0): ("matthews", "cohen_kappa"),
    (-math.inf, 1.0): ("r2", "d2", "explained_variance"),
}


class _Predicted(BaseEstimator):
    """Stands in for a fitted estimator. Its X is positions among the rows that `answer` predicts."""

    def __init__(self, estimator: Any, classes_: Any, answer: Callable[[str], Array]) -> None:
        self.estimator, self.classes_, self.answer = estimator, classes_, answer

    def __sklearn_tags__(self) -> Any:
        return self.estimator.__sklearn_tags__()

    def __getattr__(self, name: str) -> Any:
        if name not in _METHODS or not hasattr(self.estimator, name):
            raise AttributeError(name)

        def method(positions: Ints) -> Array:
            return self.answer(name)[positions]

        method.__name__ = name  # a scorer goes by it
        return method


@dataclass(frozen=True, kw_only=True)
class Score(Statistic):
    """Its `function` is the scorer."""

    function: Any = None
    truth: Truth

    def start(self) -> Sums:
        return super().start() | {"of_rows": np.empty(0), "limits": np.empty((0, 2))}

    def limits(self, sums: Sums) -> tuple[float, float]:
        """They are among the sums, because a saved study has no scorer."""
        least, most = next(iter(sums["limits"]), (-math.inf, math.inf))
        return least, most

    def check(self, estimator: Any) -> None:
        """Score made-up predictions, so that a scorer that cannot apply fails before any fit."""
        truth = self.truth
        if not self._needs_only_predictions(estimator):
            return
        if truth.classes is None:
            made_up = {"predict": np.full(truth.observed.shape, truth.observed.mean(axis=0))}
        else:
            shares = np.eye(len(truth.classes))[truth.observed]
            made_up = dict.fromkeys(_METHODS, shares) | {"predict": truth.classes[truth.observed]}
            made_up["decision_function"] = shares[:, 1] if shares.shape[1] == 2 else shares
        rows = np.arange(len(truth.observed))
        try:
            with warnings.catch_warnings(action="ignore"):
                self._score(_Predicted(estimator, truth.classes, made_up.__getitem__), rows, rows)
        except (AttributeError, TypeError, ValueError) as error:
            cause = str(error).replace(_Predicted.__name__, "It")
            raise ValueError(f"{self.title!r} cannot score {estimator!r} here: {cause}") from None

    def _needs_only_predictions(self, estimator: Any) -> bool:
        """A user's own callable may do anything with the estimator, so it is given the real one."""
        truth = self.truth
        return (
            type(self.function).__module__.startswith("sklearn.")
            and hasattr(self.function, "_response_method")
            and hasattr(estimator, "__sklearn_tags__")
            and is_classifier(estimator) == (truth.classes is not None)
            and (truth.classes is None or truth.observed.ndim == 1)
        )

    def _score(self, estimator: Any, X: Any, rows: Ints) -> float:
        truth = self.truth
        y = truth.observed[rows] if truth.classes is None else truth.classes[truth.observed[rows]]
        weights = {} if truth.weights is None else {"sample_weight": truth.weights[rows]}
        return float(self.function(estimator, X, y, **weights))

    def _measure(self, fitted: FittedReplicate, at: int) -> Any:
        tested, setting = fitted.draw.tested, fitted.fitter.settings[at]
        rows = np.arange(len(self.truth.observed)) if tested is None else tested
        is_shared = self._needs_only_predictions(setting)
        if not len(rows) or (fitted.is_degenerate and not is_shared):
            return None
        answer = functools.cache(functools.partial(_answer, fitted, at))

        def score_of(positions: Ints) -> float:
            chosen = rows[positions]
            if is_shared:
                return self._score(
                    _Predicted(setting, self.truth.classes, answer), positions, chosen
                )
            plain = fitted.plain(at)
            return self._score(plain.estimator, plain._queries(Query("test", chosen)), chosen)

        score = np.array(score_of(np.arange(len(rows))))
        return score, self._luck_of_rows(score_of, rows) if fitted.draw.number == 0 else None

    def _luck_of_rows(self, score_of: Callable[[Ints], float], rows: Ints) -> float:
        """Return the variance of a score over all the test rows, by a jackknife over blocks of some."""
        units = rows if self.truth.groups is None else self.truth.groups[rows]
        distinct, units = np.unique(units, return_inverse=True)
        blocks = np.random.default_rng(0).permutation(len(distinct))[units] % JACKKNIFE_BLOCKS
        scores = []
        for block in np.unique(blocks):
            # Without its block, a class may be missing.
            with contextlib.suppress(ValueError):
                scores.append(score_of(np.flatnonzero(blocks != block)))
        scores = [each for each in scores if np.isfinite(each)]
        if len(scores) < 2:
            return 0.0
        return float(np.var(scores) * (len(scores) - 1) * len(rows) / len(self.truth.observed))

    def merge(self, sums: Sums, number: int, part: Any) -> None:
        score, of_rows = part or (None, None)
        super().merge(sums, number, score)
        if of_rows is not None:
            append(sums, "of_rows", of_rows)
            append(sums, "limits", np.array(_limits_of(self.function)))


def _limits_of(scorer: Any) -> tuple[float, float]:
    metric = getattr(scorer, "_score_func", None)
    if not str(getattr(metric, "__module__", "")).startswith("sklearn.metrics."):
        return -math.inf, math.inf
    name = getattr(metric, "__name__", "")
    otherwise = 0.0 if name.endswith(("_error", "_loss", "_deviance")) else -math.inf, math.inf
    ends = next((k for k, starts in _LIMITS.items() if name.startswith(starts)), otherwise)
    if scorer._kwargs.keys() & {"normalize", "adjusted"}:  # these change the scale
        return -math.inf, math.inf
    return ends if scorer._sign > 0 else (-ends[1], -ends[0])


def _answer(fitted: FittedReplicate, at: int, method: str) -> Array:
    """Return what a method of one setting gives for the replicate's test rows."""
    classes, query = fitted.pool.classes, Query("test", fitted.draw.tested)
    if classes is None:
        return fitted.on_test_rows("numbers")[at]
    if method == "predict":
        return classes[fitted.on_test_rows("labels")[at]]
    if method == "predict_proba" or fitted.is_degenerate:
        shares = fitted.on_test_rows("probabilities")[at]
        return shares[:, 1] if method != "predict_proba" and len(classes) == 2 else shares
    if offered := fitted.offered(method, query):
        return np.asarray(offered[at])
    plain = fitted.plain(at)
    return np.asarray(plain.estimator.decision_function(plain._queries(query)))
