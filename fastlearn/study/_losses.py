"""The decompositions. Each tallies replicates one by one, so memory is flat in their number.

A tally holds a flat array of *cases*: the test rows times the outputs.
"""

from typing import Any, Protocol

import numpy as np

from fastlearn_kernels.arrays import Array, Floats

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
LOSSES = ("zero_one", "squared_error")


def check_loss(loss: Any) -> str:
    if not isinstance(loss, str) or loss not in LOSSES:
        raise ValueError(f"loss must be one of {', '.join(map(repr, LOSSES))}; got {loss!r}.")
    return loss


class Tally(Protocol):
    def add(self, predictions: Array) -> None:
        """Count one replicate's predictions."""

    def main_predictions(self) -> Array: ...

    def terms(self) -> dict[str, Floats]:
        """Return each term by case."""


def start_tally(truth: Array, classes: Array | None) -> Tally:
    """`truth` holds positions among `classes`, or numbers if there are none."""
    if classes is None:
        return _SquaredError(truth.ravel())
    return _ZeroOne(truth.ravel(), len(classes))


class _ZeroOne:
    """Domingos' decomposition, with the observed label in place of the optimal prediction."""

    def __init__(self, truth: Array, n_classes: int) -> None:
        self._truth = truth
        self._votes = np.zeros((len(truth), n_classes), np.uint32)
        self._first_cells = np.arange(len(truth)) * n_classes
        self._n_replicates = 0

    def add(self, predictions: Array) -> None:
        self._votes.reshape(-1)[self._first_cells + predictions.ravel()] += 1
        self._n_replicates += 1

    def main_predictions(self) -> Array:
        main: Array = self._votes.argmax(axis=1)
        return main

    def terms(self) -> dict[str, Floats]:
        cases, main, total = (
            np.arange(len(self._truth)),
            self.main_predictions(),
            self._n_replicates,
        )
        right_votes = self._votes[cases, self._truth]
        is_biased = main != self._truth
        variance = (total - self._votes[cases, main]) / total
        unbiased_variance = np.where(is_biased, 0.0, variance)
        # Of the votes against a wrong main prediction, only those for the right class help.
        biased_variance = np.where(is_biased, right_votes / total, 0.0)
        return {
            "loss": (total - right_votes) / total,
            "bias": is_biased.astype(np.float64),
            "variance": variance,
            "net_variance": unbiased_variance - biased_variance,
            "unbiased_variance": unbiased_variance,
            "biased_variance": biased_variance,
        }


class _SquaredError:
    def __init__(self, truth: Floats) -> None:
        self._truth = truth
        self._mean_error = np.zeros(len(truth))
        self._spread = np.zeros(len(truth))
        self._n_replicates = 0

    def add(self, predictions: Array) -> None:
        # Welford's update, on errors so that an offset in the targets costs no precision.
        errors = predictions.ravel() - self._truth
        self._n_replicates += 1
        surprise = errors - self._mean_error
        self._mean_error += surprise / self._n_replicates
        self._spread += surprise * (errors - self._mean_error)

    def main_predictions(self) -> Array:
        return self._truth + self._mean_error

    def terms(self) -> dict[str, Floats]:
        bias, variance = self._mean_error**2, self._spread / self._n_replicates
        return {
            "loss": bias + variance,
            "bias": bias,
            "variance": variance,
            "net_variance": variance,
        }
