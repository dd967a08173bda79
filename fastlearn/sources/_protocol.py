"""What a study asks of a source."""

from typing import Any, Protocol, runtime_checkable

import numpy as np

from fastlearn_kernels.arrays import Array, Floats


@runtime_checkable
class ClassificationSource(Protocol):
    """A distribution of labelled rows, with its true class probabilities.

    Any object with these three members will do; it need not inherit from this class. It should be
    picklable, with a `repr` that shows its parameters, because saved studies record that.
    """

    @property
    def classes(self) -> Array:
        """The labels, sorted."""

    def sample(self, n: int, rng: np.random.Generator) -> tuple[Any, Array]:
        """Return X and y for `n` independent rows.

        Parameters
        ----------
        n : int
        rng : numpy.random.Generator
            The only source of randomness.
        """

    def class_probabilities(self, X: Any) -> Floats:
        """Return the probability of each label that `sample` gives, of shape (n, n_classes).

        Parameters
        ----------
        X : array-like of shape (n, n_features)
        """


@runtime_checkable
class RegressionSource(Protocol):
    """A distribution of rows and targets, with the targets' true mean and variance.

    Any object with these three methods will do; it need not inherit from this class. It should be
    picklable, with a `repr` that shows its parameters, because saved studies record that.
    """

    def sample(self, n: int, rng: np.random.Generator) -> tuple[Any, Array]:
        """Return X and y for `n` independent rows.

        Parameters
        ----------
        n : int
        rng : numpy.random.Generator
            The only source of randomness.
        """

    def mean(self, X: Any) -> Floats:
        """Return the expected target of each row.

        Parameters
        ----------
        X : array-like of shape (n, n_features)
        """

    def variance(self, X: Any) -> Floats:
        """Return the variance of each row's target.

        Parameters
        ----------
        X : array-like of shape (n, n_features)
        """
