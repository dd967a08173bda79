"""The built-in losses, and their decompositions."""

import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import kl_div, logsumexp, xlogy

from fastlearn._data.spelling import option
from fastlearn.study.decomposition import _sparse_votes
from fastlearn.study.decomposition._custom_loss import CustomLoss
from fastlearn.study.decomposition._loss import Cases, Loss, Terms, listed_cases, summed_up
from fastlearn.study.design._truth import Truth
from fastlearn.study.engine._collectors import Sums
from fastlearn_kernels.arrays import Array, Floats, readonly
from fastlearn_kernels.tallies import tally_offsets, tally_votes


class _OfVotes(Loss):
    _takes = "labels"

    def _start(self, n_groups: int, truth: Truth) -> tuple[Array, Floats]:
        assert truth.classes is not None
        return np.zeros((n_groups, len(truth.classes), truth.observed.size), np.uint16), np.empty(0)

    def _add(
        self, sums: Array, notes: Floats, cases: Cases, predicted: Array, truth: Truth
    ) -> None:
        tally_votes(readonly(predicted.ravel(), np.int64), listed_cases(cases), sums)

    def _start_growing(self, n_groups: int, truth: Truth) -> Sums:
        assert truth.classes is not None
        if _sparse_votes.suit(len(truth.classes), truth.probabilities):
            return _sparse_votes.start(n_groups, truth.observed.size)
        return super()._start_growing(n_groups, truth)

    def _make_room(self, collected: Sums, cases: Cases, predicted: Array, truth: Truth) -> Array:
        if not _sparse_votes.are_sparse(collected["notes"]):
            return predicted
        return _sparse_votes.slots_for(collected, listed_cases(cases), predicted, truth)

    def _count(self, sums: Array) -> Array:
        counts: Array = sums.sum(axis=0)
        return counts

    def _split(self, sums: Array, notes: Floats, truth: Truth) -> tuple[Array, Terms]:
        if not _sparse_votes.are_sparse(notes):
            return self._split_votes(sums, truth)
        votes, labels, in_slots = _sparse_votes.in_class_order(sums, notes)
        main, terms = self._split_votes(votes, in_slots)
        return labels[main, np.arange(len(main))].clip(0).astype(np.int64), terms

    def _split_votes(self, sums: Array, truth: Truth) -> tuple[Array, Terms]:
        """As `_split`, for votes by [class, case]."""
        raise NotImplementedError

    def _of(self, predicted: Array, observed: Array) -> Array:
        wrong: Array = predicted != observed
        return wrong


@dataclass(frozen=True)
class ZeroOne(_OfVotes):
    """The 0/1 loss, split as by Domingos (2000). The main prediction is the class with most votes."""

    name = "zero_one"

    def _split_votes(self, sums: Array, truth: Truth) -> tuple[Array, Terms]:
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
class BalancedZeroOne(ZeroOne):
    """The 0/1 loss, in which every class has the same total weight: 1 less the balanced accuracy."""

    name = "balanced_zero_one"

    def _truth(self, truth: Truth) -> Truth:
        if truth.observed.ndim > 1:
            raise ValueError(f"{option('loss', self.name)} needs one column of labels.")
        if truth.probabilities is None:
            weights = np.ones(len(truth.observed)) if truth.weights is None else truth.weights
            return truth._replace(weights=self._weights(truth.observed, weights))
        # A source's rows are weighed as if it drew each class equally often.
        priors = truth.probabilities.mean(axis=0)
        joint = truth.probabilities / np.where(priors > 0, priors, 1)
        weights = joint.sum(axis=1)
        return truth._replace(
            weights=weights / weights.mean(), probabilities=joint / weights[:, None]
        )

    def _weights(self, observed: Array, weights: Array) -> Array:
        totals = np.bincount(observed, weights)
        balanced: Array = weights / np.where(totals > 0, totals, 1)[observed]
        return balanced * float(totals.sum() / np.count_nonzero(totals))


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

    def _split_votes(self, sums: Array, truth: Truth) -> tuple[Array, Terms]:
        total, q = self._count(sums), truth.distribution()
        p = sums / total
        bias, variance = ((q - p) ** 2).sum(axis=0) / 2, (p * (1 - p)).sum(axis=0) / 2
        if self.correction:
            excess = variance / np.maximum(total - 1.0, 1)
            bias, variance = bias - excess, variance + excess
        noise = (q * (1 - q)).sum(axis=0) / 2 if truth.is_known else None
        return p.argmax(axis=0), summed_up(bias, variance, noise)


@dataclass(frozen=True)
class Brier(Loss):
    """The squared error of class probabilities, summed over the classes."""

    name = "brier"
    _takes = "probabilities"
    _is_quadratic = True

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
        return mean.argmax(axis=0), summed_up(((mean - q) ** 2).sum(axis=0), variance, noise)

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
        return mean.argmax(axis=0), summed_up(bias, variance, entropy if truth.is_known else None)

    def _of(self, predicted: Array, observed: Array) -> Array:
        return -np.take_along_axis(self._logarithms(predicted), observed[..., None], -1)[..., 0]


@dataclass(frozen=True)
class SquaredError(Loss):
    """The squared error. The main prediction is the mean."""

    name = "squared_error"
    _takes = "numbers"
    _is_quadratic = True

    def _start(self, n_groups: int, truth: Truth) -> tuple[Array, Floats]:
        """The notes hold each case's first prediction. Sums from there lose nothing to an offset."""
        return np.zeros((n_groups, 3, truth.observed.size)), np.full(truth.observed.size, np.nan)

    def _add(
        self, sums: Array, notes: Floats, cases: Cases, predicted: Array, truth: Truth
    ) -> None:
        tally_offsets(readonly(predicted.ravel(), np.float64), listed_cases(cases), notes, sums)

    def _absorb(self, sums: Array, notes: Floats, more: Array, more_notes: Floats) -> None:
        np.copyto(notes, more_notes, where=np.isnan(notes))
        shift = np.nan_to_num(more_notes - notes)
        sums += more
        sums[1] += more[0] * shift
        sums[2] += (2 * more[1] + more[0] * shift) * shift

    def _split(self, sums: Array, notes: Floats, truth: Truth) -> tuple[Array, Terms]:
        offset = sums[1] / sums[0]
        bias = (notes - truth.expected() + offset) ** 2
        variance = np.maximum(sums[2] / sums[0] - offset**2, 0)
        return notes + offset, summed_up(bias, variance, truth.noise)

    def _of(self, predicted: Array, observed: Array) -> Array:
        losses: Array = (predicted - observed) ** 2
        return losses


@dataclass(frozen=True)
class Poisson(CustomLoss):
    """Half the Poisson deviance, for counts and rates. The main prediction is the geometric mean.

    Parameters
    ----------
    clip : float, default=1e-15
        Smaller predictions are raised to this. For a model that predicts 0 or less where something
        was counted, the terms depend heavily on it, and a study warns of that.
    """

    name = "poisson"
    clip: float = 1e-15

    def __post_init__(self) -> None:
        if not (isinstance(self.clip, numbers.Real) and 0 < float(self.clip) < np.inf):
            raise ValueError(f"clip must be a positive number, got {self.clip!r}.")

    def __call__(self, observed: Array, predicted: Floats) -> Floats:
        """Return `y log(y / f) - y + f` for each observed y and predicted f.

        Parameters
        ----------
        observed, predicted : ndarray of shape (n,)
        """
        losses: Floats = np.maximum(kl_div(observed, np.maximum(predicted, self.clip)), 0)
        return losses

    def link(self, predicted: Floats) -> Floats:
        """Return the logarithms.

        Parameters
        ----------
        predicted : ndarray of shape (n,)
        """
        return np.log(np.maximum(predicted, self.clip))

    def inverse_link(self, linked: Floats) -> Floats:
        """Undo `link`.

        Parameters
        ----------
        linked : ndarray of shape (n,)
        """
        return np.exp(linked)

    def _truth(self, truth: Truth) -> Truth:
        if (least := truth.observed.min()) < 0:
            raise ValueError(
                f"{option('loss', self.name)} is for counts and rates, but a target is {least:g}."
            )
        return super()._truth(truth)

    def _start(self, n_groups: int, truth: Truth) -> tuple[Array, Floats]:
        """The notes sum the loss that comes from clipped predictions."""
        return super()._start(n_groups, truth)[0], np.zeros(truth.observed.size)

    def _add(
        self, sums: Array, notes: Floats, cases: Cases, predicted: Array, truth: Truth
    ) -> None:
        super()._add(sums, notes, cases, predicted, truth)
        if (is_clipped := predicted.ravel() < self.clip).any():
            notes[cases] += is_clipped * self(truth.observed.ravel()[cases], predicted.ravel())


LOSSES: dict[str, type[Loss]] = {
    each.name: each
    for each in (ZeroOne, KohaviWolpert, Brier, LogLoss, SquaredError, BalancedZeroOne, Poisson)
}


def clipped_loss(loss: LogLoss | Poisson, collected: dict[str, Array], by_stage: bool) -> float:
    """Return the mean loss that comes from clipped predictions. Of stages, only the first counts."""
    sums, notes = collected["sums"], collected["notes"]
    sums, notes = (sums[0], notes[0]) if by_stage else (sums.sum(axis=0), notes)
    counts = loss._count(sums)
    return float(np.mean(notes[counts > 0] / counts[counts > 0]))


def custom_losses(losses: Any) -> list[CustomLoss]:
    """Return those of a loss, or of a list of them, that a user wrote."""
    listed = losses if isinstance(losses, list | tuple) else [losses]
    return [
        each
        for each in listed
        if isinstance(each, CustomLoss) and type(each) not in LOSSES.values()
    ]
