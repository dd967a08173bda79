"""What the built-in sources share: checks, label noise and additive noise."""

import math
import numbers
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.utils import check_array

from fastlearn_kernels.arrays import Array, Floats, Ints


def check_count(value: Any, name: str, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, got {value!r}.")


def check_amount(value: Any, name: str, most: float = math.inf) -> None:
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (is_number and math.isfinite(value) and 0 <= value <= most):
        allowed = "that is finite and not negative" if most == math.inf else f"from 0 to {most}"
        raise ValueError(f"{name} must be a number {allowed}, got {value!r}.")


class _Source(ABC):
    @property
    @abstractmethod
    def _width(self) -> int:
        """The number of features."""

    @abstractmethod
    def _sample(self, n: int, rng: np.random.Generator) -> tuple[Floats, Array]: ...

    def sample(self, n: int, rng: np.random.Generator | int | None = None) -> tuple[Floats, Array]:
        """Draw independent rows.

        Parameters
        ----------
        n : int
            The number of rows.
        rng : numpy.random.Generator, int or None, default=None
            The generator, or a seed for one.

        Returns
        -------
        X : ndarray of shape (n, n_features)
        y : ndarray of shape (n,)
        """
        check_count(n, "n", 0)
        return self._sample(n, np.random.default_rng(rng))

    def _check_rows(self, X: Any) -> Floats:
        rows: Floats = check_array(X, dtype=np.float64, input_name="X")
        if rows.shape[1] != self._width:
            raise ValueError(
                f"X has {rows.shape[1]} features, but this {type(self).__name__} has {self._width}."
            )
        return rows


class LabelSource(_Source):
    """Replaces a share `label_noise` of the labels, each by one of the other classes at random."""

    label_noise: float

    def __post_init__(self) -> None:
        check_amount(self.label_noise, "label_noise", 1)

    @property
    @abstractmethod
    def classes(self) -> Array:
        """The labels, sorted."""

    @abstractmethod
    def _draw(self, n: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        """Return rows, and their clean labels as positions among the classes."""

    @abstractmethod
    def _log_joint(self, X: Floats) -> Floats:
        """Return the log density of [row, clean class], up to a constant for each row."""

    def _sample(self, n: int, rng: np.random.Generator) -> tuple[Floats, Array]:
        X, clean = self._draw(n, rng)
        classes = self.classes
        # Drawn last and at every level, so that one seed gives the same rows whatever the noise.
        is_flipped = rng.random(n) < self.label_noise
        steps = rng.integers(1, len(classes), n)
        return X, classes[(clean + is_flipped * steps) % len(classes)]

    def class_probabilities(self, X: Any) -> Floats:
        """Return the true probability of each label, label noise included.

        Parameters
        ----------
        X : array-like of shape (n, n_features)

        Returns
        -------
        ndarray of shape (n, n_classes)
            The columns follow `classes`.
        """
        log_joint = self._log_joint(self._check_rows(X))
        impossible = np.flatnonzero(~np.isfinite(log_joint.max(axis=1)))
        if len(impossible):
            raise ValueError(f"Row {impossible[0]} of X cannot come from {self!r}.")
        clean: Floats = softmax(log_joint, axis=1)
        to_each_other = self.label_noise / (clean.shape[1] - 1)
        return clean * (1 - self.label_noise) + (1 - clean) * to_each_other


class CurveSource(_Source):
    """Features uniform on [0, 1], and a function of them plus normal noise of deviation `noise`."""

    noise: float

    def __post_init__(self) -> None:
        check_amount(self.noise, "noise")

    @abstractmethod
    def _curve(self, X: Floats) -> Floats: ...

    def _sample(self, n: int, rng: np.random.Generator) -> tuple[Floats, Array]:
        X = rng.random((n, self._width))
        return X, self._curve(X) + self.noise * rng.standard_normal(n)

    def mean(self, X: Any) -> Floats:
        """Return the expected target of each row.

        Parameters
        ----------
        X : array-like of shape (n, n_features)

        Returns
        -------
        ndarray of shape (n,)
        """
        return self._curve(self._check_rows(X))

    def variance(self, X: Any) -> Floats:
        """Return the variance of each row's target, which is `noise` squared.

        Parameters
        ----------
        X : array-like of shape (n, n_features)

        Returns
        -------
        ndarray of shape (n,)
        """
        return np.full(len(self._check_rows(X)), float(self.noise) ** 2)
