"""What a study asks of a loss.

Each loss needs only *sums* over replicates, as [sum, case]. So the sums of any set of replicates give
that set's terms, and memory does not grow with their number.
"""

from typing import Any, ClassVar

import numpy as np

from fastlearn.study.design._description import describe
from fastlearn.study.design._truth import Truth
from fastlearn.study.engine._collectors import Sums
from fastlearn_kernels.arrays import Array, Floats, Ints, readonly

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

# A clip matters once this share of the loss comes from clipped predictions.
MUCH_CLIPPED = 0.01
_ALL_CASES = readonly([], np.int64)


class Loss:
    name: ClassVar[str]
    _takes: ClassVar[str]  # "labels", "probabilities" or "numbers"
    _is_quadratic: ClassVar = False  # then an average of models has the bias of those models

    def _options(self) -> dict[str, Any]:
        """Return its parameters, as JSON."""
        return {name: describe(each) for name, each in vars(self).items()}

    def _truth(self, truth: Truth) -> Truth:
        """Return the test rows as this loss sees them, or say why it cannot measure them."""
        return truth

    def _weights(self, observed: Array, weights: Array) -> Array:
        """Return what some rows count in a mean of this loss."""
        return weights

    def _start(self, n_groups: int, truth: Truth) -> tuple[Array, Floats]:
        """Return empty sums for each group, and the loss's own notes by case, if it keeps any."""
        raise NotImplementedError

    def _add(
        self, sums: Array, notes: Floats, cases: Cases, predicted: Array, truth: Truth
    ) -> None:
        raise NotImplementedError

    def _start_growing(self, n_groups: int, truth: Truth) -> Sums:
        """As `_start`, for sums that `_make_room` may replace by larger ones."""
        sums, notes = self._start(n_groups, truth)
        return {"sums": sums, "notes": notes}

    def _make_room(self, collected: Sums, cases: Cases, predicted: Array, truth: Truth) -> Array:
        """Let growing sums take these predictions, and return them as `_add` then needs them."""
        return predicted

    def _absorb(self, sums: Array, notes: Floats, more: Array, more_notes: Floats) -> None:
        """Add the sums and the notes of other replicates."""
        sums += more
        notes += more_notes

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


def listed_cases(cases: Cases) -> Ints:
    """Return the cases as the kernels take them."""
    return _ALL_CASES if isinstance(cases, slice) else readonly(cases, np.int64)


def summed_up(bias: Floats, variance: Floats, noise: Floats | None) -> Terms:
    terms = {"loss": bias + variance, "bias": bias, "variance": variance, "net_variance": variance}
    return terms if noise is None else terms | {"loss": bias + variance + noise, "noise": noise}
