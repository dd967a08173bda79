"""The losses, and their decompositions.

Each loss needs only *sums* over replicates, as [sum, case]. So the sums of any set of replicates give
that set's terms, and memory does not grow with their number.
"""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import logsumexp, xlogy
from sklearn.utils import get_tags

from fastlearn._data.spelling import option
from fastlearn.study.design._description import describe
from fastlearn.study.design._truth import Truth
from fastlearn_kernels.arrays import Array, Floats, Ints, readonly
from fastlearn_kernels.tallies import tally_offsets, tally_votes

# Every term that some loss reports, in the order of display.
TERMS = (
    "loss",
    "bias",
    "variance",
    "net_variance",
    "unbiased_variance",
    "biased_variance",
    "noise",
    "bayes_error",
)
Cases = Ints | slice
Terms = dict[str, Floats]

_DEFAULT_LOSSES = {"classifier": "zero_one", "regressor": "squared_error"}
_ALL_CASES = readonly([], np.int64)


class Loss:
    name: ClassVar[str]
    _takes: ClassVar[str]  # "labels", "probabilities" or "numbers"

    def _options(self) -> dict[str, Any]:
        """Return its parameters, as JSON."""
        return {name: describe(each) for name, each in vars(self).items()}

    def _start(self, n_groups: int, truth: Truth) -> tuple[Array, Floats]:
        """Return empty sums for each group, and the loss's own notes by case, if it keeps any."""
        raise NotImplementedError

    def _add(
        self, sums: Array, notes: Floats, cases: Cases, predicted: Array, truth: Truth
    ) -> None:
        raise NotImplementedError

    def _count(self, sums: Array) -> Array:
        """Return how many replicates have predicted each case."""
        counts: Array = sums[0]
        return counts

    def _split(self, sums: Array, notes: Floats, truth: Truth) -> tuple[Array, Terms]:
        """Return the main prediction and the terms of each case."""
        raise NotImplementedError

    def _of(self, predicted: Array, observed: Array) -> Array:
        """Return the loss of one replicate's predictions, in the shape of `observed`."""
        raise NotImplementedError


def _listed(cases: Cases) -> Ints:
    """Return the cases as the kernels take them."""
    return _ALL_CASES if isinstance(cases, slice) else readonly(cases, np.int64)


def _summed_up(bias: Floats, variance: Floats, noise: Floats | None) -> Terms:
    terms = {"loss": bias + variance, "bias": bias, "variance": variance, "net_variance": variance}
    return terms if noise is None else terms | {"loss": bias + variance + noise, "noise": noise}


class _OfVotes(Loss):
    _takes = "labels"

    def _start(self, n_groups: int, truth: Truth) -> tuple[Array, Floats]:
        assert truth.classes is not None
        return np.zeros((n_groups, len(truth.classes), truth.observed.size), np.uint16), np.empty(0)

    def _add(
        self, sums: Array, notes: Floats, cases: Cases, predicted: Array, truth: Truth
    ) -> None:
        tally_votes(readonly(predicted.ravel(), np.int64), _listed(cases), sums)

    def _count(self, sums: Array) -> Array:
        counts: Array = sums.sum(axis=0)
        return counts

    def _of(self, predicted: Array, observed: Array) -> Array:
        wrong: Array = predicted != observed
        return wrong


@dataclass(frozen=True)
class ZeroOne(_OfVotes):
    """The 0/1 loss, split as by Domingos (2000). The main prediction is the class with most votes."""

    name = "zero_one"

    def _split(self, sums: Array, notes: Floats, truth: Truth) -> tuple[Array, Terms]:
        cases, total, main = np.arange(sums.shape[1]), self._count(sums), sums.argmax(axis=0)
        q = truth.probabilities
        optimal = truth.observed.ravel()
        if q is not None:  # of equally likely classes, each is optimal
            optimal = np.where(
                q[cases, main] >= q.max(axis=1) * (1 - 1e-12), main, q.argmax(axis=1)
            )
        optimal_votes, is_biased = sums[optimal, cases], main != optimal
        variance = (total - sums[main, cases]) / total
        unbiased_variance = np.where(is_biased, 0.0, variance)
        # Of the votes against a wrong main prediction, only those for the optimal class help.
        biased_variance = np.where(is_biased, optimal_votes / total, 0.0)
        terms = {
            "loss": (total - optimal_votes) / total,
            "bias": is_biased.astype(np.float64),
            "variance": variance,
            "net_variance": unbiased_variance - biased_variance,
            "unbiased_variance": unbiased_variance,
            "biased_variance": biased_variance,
        }
        if q is not None:
            hits = (sums * q.T).sum(axis=0) / total
            noise = optimal_votes / total - hits
            terms |= {"loss": 1 - hits, "noise": noise, "bayes_error": 1 - q[cases, optimal]}
        return main, terms


@dataclass(frozen=True)
class KohaviWolpert(_OfVotes):
    """The 0/1 loss, split as by Kohavi and Wolpert (1996).

    Parameters
    ----------
    correction : bool, default=False
        Few replicates overstate the bias. Move the expected excess into the variance, as Weka takes
        it off the bias. A row's bias may then be negative.
    """

    name = "kohavi_wolpert"
    correction: bool = False

    def __post_init__(self) -> None:
        if self.correction not in (True, False):
            raise ValueError(f"correction must be True or False, got {self.correction!r}.")

    def _split(self, sums: Array, notes: Floats, truth: Truth) -> tuple[Array, Terms]:
        total, q = self._count(sums), truth.distribution()
        p = sums / total
        bias, variance = ((q - p) ** 2).sum(axis=0) / 2, (p * (1 - p)).sum(axis=0) / 2
        if self.correction:
            excess = variance / np.maximum(total - 1.0, 1)
            bias, variance = bias - excess, variance + excess
        noise = (q * (1 - q)).sum(axis=0) / 2 if truth.is_known else None
        return p.argmax(axis=0), _summed_up(bias, variance, noise)


@dataclass(frozen=True)
class Brier(Loss):
    """The squared error of class probabilities, summed over the classes."""

    name = "brier"
    _takes = "probabilities"

    def _start(self, n_groups: int, truth: Truth) -> tuple[Array, Floats]:
        assert truth.classes is not None
        return np.zeros((n_groups, 2 + len(truth.classes), truth.observed.size)), np.empty(0)

    def _add(
        self, sums: Array, notes: Floats, cases: Cases, predicted: Array, truth: Truth
    ) -> None:
        shares = predicted.reshape(-1, predicted.shape[-1])
        sums[0, cases] += 1
        sums[1, cases] += np.einsum("ij,ij->i", shares, shares)
        sums[2:, cases] += shares.T

    def _split(self, sums: Array, notes: Floats, truth: Truth) -> tuple[Array, Terms]:
        mean, q = sums[2:] / sums[0], truth.distribution()
        variance = np.maximum(sums[1] / sums[0] - (mean**2).sum(axis=0), 0)
        noise = (q * (1 - q)).sum(axis=0) if truth.is_known else None
        return mean.argmax(axis=0), _summed_up(((mean - q) ** 2).sum(axis=0), variance, noise)

    def _of(self, predicted: Array, observed: Array) -> Array:
        errors = predicted - (observed[..., None] == np.arange(predicted.shape[-1]))
        losses: Array = (errors**2).sum(axis=-1)
        return losses


@dataclass(frozen=True)
class LogLoss(Loss):
    """The negative logarithm of the true class's probability, in nats.

    Parameters
    ----------
    clip : float, default=1e-15
        Smaller probabilities are raised to this, and all are then scaled to sum to 1. For a model
        that gives probability 0 the terms depend heavily on it, and a study warns of that.
    """

    name = "log_loss"
    _takes = "probabilities"
    clip: float = 1e-15

    def __post_init__(self) -> None:
        if not (isinstance(self.clip, numbers.Real) and 0 < float(self.clip) < 0.5):
            raise ValueError(f"clip must be above 0 and under 0.5, got {self.clip!r}.")

    def _start(self, n_groups: int, truth: Truth) -> tuple[Array, Floats]:
        """The notes sum the loss that comes from clipped probabilities."""
        assert truth.classes is not None
        n_cases = truth.observed.size
        return np.zeros((n_groups, 1 + len(truth.classes), n_cases)), np.zeros(n_cases)

    def _logarithms(self, predicted: Array) -> Floats:
        clipped = np.maximum(predicted, self.clip)
        logarithms: Floats = np.log(clipped / clipped.sum(axis=-1, keepdims=True))
        return logarithms

    def _add(
        self, sums: Array, notes: Floats, cases: Cases, predicted: Array, truth: Truth
    ) -> None:
        shares = predicted.reshape(-1, predicted.shape[-1])
        logarithms, is_clipped = self._logarithms(shares), shares < self.clip
        sums[0, cases] += 1
        sums[1:, cases] += logarithms.T
        if is_clipped.any():
            notes[cases] -= (truth.distribution()[:, cases].T * logarithms * is_clipped).sum(axis=1)

    def _split(self, sums: Array, notes: Floats, truth: Truth) -> tuple[Array, Terms]:
        mean, q = sums[1:] / sums[0], truth.distribution()
        # What the geometric mean lacks to sum to 1 is its mean divergence from the replicates.
        variance = np.maximum(-logsumexp(mean, axis=0), 0)
        entropy = -xlogy(q, q).sum(axis=0)
        bias = np.maximum(-(q * (mean + variance)).sum(axis=0) - entropy, 0)
        return mean.argmax(axis=0), _summed_up(bias, variance, entropy if truth.is_known else None)

    def _of(self, predicted: Array, observed: Array) -> Array:
        return -np.take_along_axis(self._logarithms(predicted), observed[..., None], -1)[..., 0]


@dataclass(frozen=True)
class SquaredError(Loss):
    """The squared error. The main prediction is the mean."""

    name = "squared_error"
    _takes = "numbers"

    def _start(self, n_groups: int, truth: Truth) -> tuple[Array, Floats]:
        """The notes hold each case's first prediction. Sums from there lose nothing to an offset."""
        return np.zeros((n_groups, 3, truth.observed.size)), np.full(truth.observed.size, np.nan)

    def _add(
        self, sums: Array, notes: Floats, cases: Cases, predicted: Array, truth: Truth
    ) -> None:
        tally_offsets(readonly(predicted.ravel(), np.float64), _listed(cases), notes, sums)

    def _split(self, sums: Array, notes: Floats, truth: Truth) -> tuple[Array, Terms]:
        offset = sums[1] / sums[0]
        bias = (notes - truth.expected() + offset) ** 2
        variance = np.maximum(sums[2] / sums[0] - offset**2, 0)
        return notes + offset, _summed_up(bias, variance, truth.noise)

    def _of(self, predicted: Array, observed: Array) -> Array:
        losses: Array = (predicted - observed) ** 2
        return losses


LOSSES: dict[str, type[Loss]] = {
    each.name: each for each in (ZeroOne, KohaviWolpert, Brier, LogLoss, SquaredError)
}


def check_loss(loss: Any) -> Loss:
    if isinstance(loss, Loss):
        return loss
    if not isinstance(loss, str) or loss not in LOSSES:
        raise ValueError(
            f"loss must be one of {', '.join(map(repr, LOSSES))}, or a loss object; got {loss!r}."
        )
    return LOSSES[loss]()


def choose_losses(estimators: Sequence[Any], loss: Any) -> list[Loss]:
    """Return the loss, or each of a list, if all the estimators can be measured by it."""
    kinds = {
        get_tags(each).estimator_type if hasattr(each, "__sklearn_tags__") else None: type(
            each
        ).__name__
        for each in estimators
    }
    listed = loss if isinstance(loss, list | tuple) else [loss]
    losses = [_default_loss(kinds) if each == "auto" else check_loss(each) for each in listed]
    names = [each.name for each in losses]
    if not names or len(set(names)) < len(names):
        raise ValueError(f"loss must list one or more losses, each once; got {names}.")
    if len({each._takes == "numbers" for each in losses}) > 1:
        raise ValueError(
            f"The losses of one study must be all for classes or all for numbers: {names}."
        )
    for chosen in losses:
        spelled = option("loss", chosen.name)
        if chosen._takes != "numbers" and "regressor" in kinds:
            raise ValueError(
                f"{spelled} is for classifiers, but {kinds['regressor']} is a regressor. "
                "Use 'squared_error'."
            )
        for each in estimators:
            if chosen._takes == "probabilities" and not hasattr(each, "predict_proba"):
                raise ValueError(f"{spelled} needs predict_proba, which {each!r} lacks.")
    return losses


def _default_loss(kinds: dict[Any, str]) -> Loss:
    """`kinds` names an estimator of each kind that the study has."""
    for kind, name in kinds.items():
        if kind not in _DEFAULT_LOSSES:
            raise ValueError(f"{name} is neither a classifier nor a regressor, so name the loss.")
    if len(kinds) > 1:
        raise ValueError(
            f"{kinds['classifier']} is a classifier and {kinds['regressor']} a regressor, but no "
            "loss suits both."
        )
    return check_loss(_DEFAULT_LOSSES[next(iter(kinds))])
