"""The loss of a model that ignores the features: it predicts the commonest class, or the mean."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastlearn.study.decomposition._result import Result
from fastlearn.study.decomposition.questions._sums import running_tally
from fastlearn.study.design._truth import Truth

# A custom loss may take the logarithm of a share.
_LEAST_SHARE = 1e-15


class Baseline(NamedTuple):
    prediction: str  # in words
    loss: float
    margin: float  # half the width of an interval for its loss less the model's


def typical_targets(truth: Truth) -> Any:
    """Return each output's mean, or the shares of its classes, as lists."""
    columns = truth.observed.reshape(len(truth.observed), -1).T
    if truth.classes is None:
        return np.average(columns, axis=1, weights=truth.weights).tolist()
    counts = np.array([np.bincount(each, truth.weights, len(truth.classes)) for each in columns])
    return (counts / counts.sum(axis=1, keepdims=True)).tolist()


def baseline_of(result: Result, confidence: float) -> Baseline:
    """Measure it on the result's test rows. It needs no fit, so every study has one.

    It is learnt from the pool. A source, given predictions and a file of 0.2.0 have only the test rows.
    """
    state, loss, basis = result._state, result._loss, result._basis
    typical = np.array(state.settings.get("typical") or typical_targets(state.truth))
    if loss._takes == "numbers":
        words = "the mean"
    elif loss._takes == "probabilities":
        typical, words = np.maximum(typical, _LEAST_SHARE), "the shares of the classes"
    else:
        typical, words = typical.argmax(axis=1), "the commonest class"
        if len(typical) == 1 and result.classes is not None:
            words += f", “{result.classes[typical[0]]}”"
    truth = basis.truth
    predicted = np.broadcast_to(typical, (len(truth.observed), *typical.shape))
    (tallied,) = running_tally(loss, truth, slice(None), [predicted])
    by_row = basis.by_row(tallied.term("loss", loss, truth))
    margin = math.inf
    if result.n_replicates > 1:
        gains = by_row - basis.by_row(basis.estimate.terms["loss"])
        margin = math.hypot(
            basis.rows.margin(gains, [], confidence), basis.margin_beyond_rows("loss", confidence)
        )
    return Baseline(words, basis.mean(by_row), margin)
