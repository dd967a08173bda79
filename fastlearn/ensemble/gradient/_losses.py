"""The losses that gradient boosting descends.

A *score* is what the trees add up to: a prediction, or a logit. Scores are held as [column, row],
with a column for each tree of a stage. Labels are given as their positions among the classes.
"""

import abc
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit
from sklearn.dummy import DummyClassifier, DummyRegressor

from fastlearn_kernels.arrays import Array, Floats, Ints
from fastlearn_kernels.ensemble.logistic import LANES, exponentiate, logistic, softplus

# A leaf whose loss is flatter than this takes no step.
_LEAST_CURVATURE = 1e-150
_EPSILON = float(np.finfo(np.float64).eps)


class Descent(NamedTuple):
    """The rows that one tree was grown on."""

    leaves: Ints
    y: Floats
    scores: Floats  # of the tree's own column, as are the slopes
    slopes: Floats
    weights: Floats | None

    def take(self, rows: Array) -> "Descent":
        return Descent(*(None if each is None else each[rows] for each in self))  # type: ignore[arg-type]


class Loss(abc.ABC):
    n_columns = 1
    delta: float | None = None  # Huber's

    @abc.abstractmethod
    def by_row(self, y: Floats, scores: Floats) -> Array:
        """Return each row's loss, on the scale of scikit-learn's `train_score_`."""

    @abc.abstractmethod
    def slopes(self, y: Floats, scores: Floats) -> Array:
        """Return the negative gradient, which the trees are fitted to, as [column, row]."""

    @abc.abstractmethod
    def set_steps(self, values: Floats, node_weights: Floats, rows: Descent) -> None:
        """Replace each leaf's value, its mean slope, by the step that lowers the loss most."""

    @abc.abstractmethod
    def constant_model(self) -> Any:
        """Return the estimator that boosting starts from by default."""

    def first_scores(self, model: Any, X: Any) -> Array:
        return np.array(model.predict(X), np.float64).reshape(1, X.shape[0])

    def adapt(self, y: Floats, scores: Floats, weights: Floats | None) -> None:  # noqa: B027
        """Prepare for the next stage."""


class SquaredError(Loss):
    def by_row(self, y: Floats, scores: Floats) -> Array:
        losses: Array = np.square(y - scores[0])
        return losses

    def slopes(self, y: Floats, scores: Floats) -> Array:
        return y - scores

    def set_steps(self, values: Floats, node_weights: Floats, rows: Descent) -> None:
        """The mean residual is already the best step."""

    def constant_model(self) -> Any:
        return DummyRegressor(strategy="mean")


class Pinball(Loss):
    """The loss of a quantile. Twice that of the median is the absolute error."""

    def __init__(self, level: float, scale: float = 1.0) -> None:
        self._level, self._scale = level, scale

    def by_row(self, y: Floats, scores: Floats) -> Array:
        losses: Array = (self.slopes(y, scores) * (y - scores))[0]
        return losses

    def slopes(self, y: Floats, scores: Floats) -> Array:
        return self._scale * (self._level - (y < scores))

    def set_steps(self, values: Floats, node_weights: Floats, rows: Descent) -> None:
        # NumPy sorts small integers by their digits, which is many times faster.
        order = np.argsort(rows.leaves.astype(np.min_scalar_type(len(values))), kind="stable")
        residuals, sizes = rows.y - rows.scores, np.bincount(rows.leaves)
        stops = sizes.cumsum()
        for leaf in np.flatnonzero(sizes):
            own = order[stops[leaf] - sizes[leaf] : stops[leaf]]
            weights = None if rows.weights is None else rows.weights[own]
            values[leaf] = self._step(residuals[own], weights)

    def _step(self, residuals: Floats, weights: Floats | None) -> float:
        return _quantile(residuals, weights, self._level)

    def constant_model(self) -> Any:
        return DummyRegressor(strategy="quantile", quantile=self._level)


class Huber(Pinball):
    """Squared error up to `delta`, a quantile of the absolute errors, and linear beyond it."""

    delta: float

    def __init__(self, alpha: float) -> None:
        super().__init__(0.5)
        self._alpha, self.delta = alpha, math.inf

    def adapt(self, y: Floats, scores: Floats, weights: Floats | None) -> None:
        self.delta = _quantile(np.abs(y - scores[0]), weights, self._alpha)

    def by_row(self, y: Floats, scores: Floats) -> Array:
        clipped = self.slopes(y, scores)
        losses: Array = (clipped * (y - scores - clipped / 2))[0]
        return losses

    def slopes(self, y: Floats, scores: Floats) -> Array:
        return np.clip(y - scores, -self.delta, self.delta)

    def _step(self, residuals: Floats, weights: Floats | None) -> float:
        median = super()._step(residuals, weights)
        clipped = np.clip(residuals - median, -self.delta, self.delta)
        return median + float(np.average(clipped, weights=weights))


class LabelLoss(Loss):
    """A loss of classes. Each leaf takes one step of Newton's method."""

    _damping = 1.0

    @abc.abstractmethod
    def probabilities(self, scores: Floats) -> Array:
        """Return them as [row, class]."""

    @abc.abstractmethod
    def _scores_of(self, probabilities: Floats) -> Array:
        """The inverse of `probabilities`."""

    def _curvatures(self, slopes: Floats) -> Array:
        sizes = np.abs(slopes)
        curvatures: Array = sizes * (1 - sizes)
        return curvatures

    def set_steps(self, values: Floats, node_weights: Floats, rows: Descent) -> None:
        curvatures = self._curvatures(rows.slopes)
        if rows.weights is not None:
            curvatures *= rows.weights
        means = np.bincount(rows.leaves, curvatures, len(values)) / node_weights
        values *= self._damping / np.where(means < _LEAST_CURVATURE, np.inf, means)

    def constant_model(self) -> Any:
        return DummyClassifier(strategy="prior")

    def first_scores(self, model: Any, X: Any) -> Array:
        probabilities = np.asarray(model.predict_proba(X), np.float64)
        return self._scores_of(probabilities.clip(_EPSILON, 1 - _EPSILON))


class Binomial(LabelLoss):
    def by_row(self, y: Floats, scores: Floats) -> Array:
        return 2 * _apply(softplus, (1 - 2 * y) * scores[0])

    def slopes(self, y: Floats, scores: Floats) -> Array:
        signs = 2 * y - 1
        return signs * _apply(logistic, -signs * scores)

    def probabilities(self, scores: Floats) -> Array:
        return _apply(logistic, scores.T * [-1.0, 1.0])

    def _scores_of(self, probabilities: Floats) -> Array:
        logits: Array = logit(probabilities[None, :, 1])
        return logits


class Exponential(Binomial):
    """AdaBoost's loss. Its scores are half the logits."""

    def by_row(self, y: Floats, scores: Floats) -> Array:
        losses: Array = np.exp((1 - 2 * y) * scores[0])
        return losses

    def slopes(self, y: Floats, scores: Floats) -> Array:
        return (2 * y - 1) * self.by_row(y, scores)[None]

    def _curvatures(self, slopes: Floats) -> Array:
        return np.abs(slopes)

    def probabilities(self, scores: Floats) -> Array:
        return super().probabilities(2 * scores)

    def _scores_of(self, probabilities: Floats) -> Array:
        return super()._scores_of(probabilities) / 2


class Multinomial(LabelLoss):
    def __init__(self, n_classes: int) -> None:
        self.n_columns, self._damping = n_classes, (n_classes - 1) / n_classes

    def by_row(self, y: Floats, scores: Floats) -> Array:
        shifted = scores - scores.max(axis=0)
        own = shifted[y.astype(np.intp), np.arange(len(y))]
        losses: Array = np.log(_apply(exponentiate, shifted).sum(axis=0)) - own
        return losses

    def slopes(self, y: Floats, scores: Floats) -> Array:
        slopes: Array = (y == np.arange(self.n_columns)[:, None]) - _softmax(scores)
        return slopes

    def probabilities(self, scores: Floats) -> Array:
        return np.ascontiguousarray(_softmax(scores).T)

    def _scores_of(self, probabilities: Floats) -> Array:
        logs = np.log(probabilities)
        return np.ascontiguousarray((logs - logs.mean(axis=1, keepdims=True)).T)


def make_loss(name: str, n_classes: int, alpha: float) -> Loss:
    if name == "exponential" and n_classes > 2:
        raise ValueError(
            "loss='exponential' is only suitable for a binary classification, and y has "
            f"{n_classes} classes. Use loss='log_loss'."
        )
    return {
        "squared_error": SquaredError(),
        "absolute_error": Pinball(0.5, scale=2.0),
        "quantile": Pinball(alpha),
        "huber": Huber(alpha),
        "exponential": Exponential(),
        "log_loss": Multinomial(n_classes) if n_classes > 2 else Binomial(),
    }[name]


def likeliest(scores: Floats) -> Array:
    """Return the position of each row's most probable class."""
    codes: Array = (scores[0] >= 0).astype(np.intp) if len(scores) == 1 else scores.argmax(axis=0)
    return codes


def _apply(kernel: Callable[[Floats], None], values: Array) -> Floats:
    """Return a kernel's function of the values."""
    padded = np.zeros(-(-values.size // LANES) * LANES)
    results = padded[: values.size].reshape(values.shape)
    results[...] = values
    kernel(padded)
    return results


def _softmax(scores: Floats) -> Floats:
    odds = _apply(exponentiate, scores - scores.max(axis=0))
    odds /= odds.sum(axis=0)
    return odds


def _quantile(values: Floats, weights: Floats | None, level: float) -> float:
    """Return the lowest value that has `level` of the weight up to it."""
    if weights is None:
        at = math.ceil(level * len(values)) - 1
        return float(np.partition(values, at)[at])
    order = np.argsort(values)
    cumulative = weights[order].cumsum()
    return float(values[order[np.searchsorted(cumulative, level * cumulative[-1])]])
