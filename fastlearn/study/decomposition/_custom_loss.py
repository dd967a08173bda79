"""The base class of a user's own loss."""

from typing import Any, ClassVar

import numpy as np

from fastlearn.study.decomposition._loss import Cases, Loss, Terms, summed_up
from fastlearn.study.design._truth import Truth
from fastlearn_kernels.arrays import Array, Floats


class CustomLoss(Loss):
    """The base of your own loss. Define `__call__`, and `link` and `inverse_link` if it needs them.

    The main prediction is the replicates' mean on the scale of the link. The bias is its loss, and the
    variance is the rest of the replicates' mean loss. For a Bregman divergence with its own link, that
    is also their mean divergence from the main prediction. The bias includes the noise.

    Attributes
    ----------
    name : str
        What results call it; by default the name of the class.
    takes : {"numbers", "probabilities"}
        What the estimator predicts: by default numbers.

    Examples
    --------
    >>> from fastlearn import decompose
    >>> from fastlearn.study import CustomLoss
    >>> class AbsoluteError(CustomLoss):
    ...     def __call__(self, observed, predicted):
    ...         return abs(observed - predicted)
    >>> result = decompose([[1.0], [4.0]], [2.0], loss=AbsoluteError())
    >>> result.loss, result.bias, result.variance
    (1.5, 0.5, 1.0)
    """

    takes: ClassVar[str] = "numbers"

    def __init_subclass__(cls) -> None:
        cls._takes = cls.takes
        cls.name = vars(cls).get("name", cls.__name__)

    def __call__(self, observed: Array, predicted: Floats) -> Floats:
        """Return the loss of each of n predictions.

        Parameters
        ----------
        observed : ndarray of shape (n,)
            Numbers, or positions among the sorted classes.
        predicted : ndarray of shape (n,) or (n, n_classes)
            Numbers, or probabilities.
        """
        raise NotImplementedError

    def link(self, predicted: Floats) -> Floats:
        """Return predictions on the scale on which they are averaged; by default their own.

        Parameters
        ----------
        predicted : ndarray of shape (n,) or (n, n_classes)
        """
        return predicted

    def inverse_link(self, linked: Floats) -> Floats:
        """Undo `link`.

        Parameters
        ----------
        linked : ndarray of shape (n,) or (n, n_classes)
        """
        return linked

    def _truth(self, truth: Truth) -> Truth:
        """A source knows too little of its targets' distribution to give the noise under any loss."""
        return truth._replace(probabilities=None, mean=None, noise=None)

    def _start(self, n_groups: int, truth: Truth) -> tuple[Array, Floats]:
        """The sums are the count, the loss, and the linked predictions."""
        width = 1 if truth.classes is None else len(truth.classes)
        return np.zeros((n_groups, 2 + width, truth.observed.size)), np.empty(0)

    def _by_case(self, predicted: Array) -> Floats:
        return predicted.reshape(-1, *([] if self.takes == "numbers" else predicted.shape[-1:]))

    def _checked(self, values: Any, shape: tuple[int, ...], what: str) -> Floats:
        checked = np.asarray(values, np.float64)
        if checked.shape != shape:
            raise ValueError(f"The {what} of {self.name} has shape {checked.shape}, not {shape}.")
        if not np.isfinite(checked).all():
            raise ValueError(f"The {what} of {self.name} is NaN or infinite for some prediction.")
        return checked

    def _add(
        self, sums: Array, notes: Floats, cases: Cases, predicted: Array, truth: Truth
    ) -> None:
        values = self._by_case(predicted)
        losses = self._of(values, truth.observed.ravel()[cases])
        linked = self._checked(self.link(values), values.shape, "link")
        sums[0, cases] += 1
        sums[1, cases] += losses
        sums[2:, cases] += linked.T

    def _split(self, sums: Array, notes: Floats, truth: Truth) -> tuple[Array, Terms]:
        seen, takes_numbers = sums[0] > 0, self.takes == "numbers"
        linked = sums[2:, seen] / sums[0, seen]
        central = np.asarray(self.inverse_link(linked[0] if takes_numbers else linked.T))
        main, bias = np.zeros(len(seen), float if takes_numbers else int), np.zeros(len(seen))
        main[seen] = central if takes_numbers else central.argmax(axis=1)
        bias[seen] = self._of(central, truth.observed.ravel()[seen])
        variance = sums[1] / sums[0] - bias
        variance[abs(variance) <= 1e-12 * abs(bias)] = 0  # rounding
        return main, summed_up(bias, variance, None)

    def _of(self, predicted: Array, observed: Array) -> Array:
        losses = self(observed.ravel(), self._by_case(predicted))
        return self._checked(losses, (observed.size,), "value").reshape(observed.shape)

    def _spread(self, predictions: Array, observed: Array) -> Floats:
        """Return by case twice what a pair of fits gains by being averaged: near their variance."""
        fits, observed = [self._by_case(each) for each in predictions], observed.ravel()
        gains = [
            self._of(one, observed)
            + self._of(other, observed)
            - 2 * self._of(self.inverse_link((self.link(one) + self.link(other)) / 2), observed)
            for one, other in zip(fits[::2], fits[1::2], strict=False)
        ]
        spread: Floats = np.maximum(np.mean(gains, axis=0), 0)
        return spread
