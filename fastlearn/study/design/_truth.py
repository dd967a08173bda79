"""What predictions are measured against."""

from typing import NamedTuple

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Ints


class Truth(NamedTuple):
    """The test rows. A *case* is one output of one row."""

    observed: Array  # [row] or [row, output]: positions among `classes`, or numbers
    classes: Array | None
    weights: Floats | None = None  # [row]
    groups: Ints | None = None  # [row]
    # Known only to a source.
    probabilities: Floats | None = None  # [row, class]
    mean: Floats | None = None
    noise: Floats | None = None

    @property
    def is_known(self) -> bool:
        return self.probabilities is not None or self.mean is not None

    def cases_of(self, rows: Ints | None) -> Ints | slice:
        """Return the cases of some rows, or of all for None."""
        if rows is None or self.observed.ndim == 1:
            return slice(None) if rows is None else rows
        n_outputs = self.observed.shape[1]
        cases: Ints = (rows[:, None] * n_outputs + np.arange(n_outputs)).ravel()
        return cases

    def prediction_shape(self, kind: str) -> tuple[int, ...]:
        """Return the shape of one replicate's "labels", "probabilities" or "numbers"."""
        if kind != "probabilities":
            return self.observed.shape
        assert self.classes is not None
        return (*self.observed.shape, len(self.classes))

    def distribution(self) -> Floats:
        """Return the probability of each class as [class, case]. An observed label has all of it."""
        assert self.classes is not None
        if self.probabilities is not None:
            return self.probabilities.T
        return np.equal.outer(np.arange(len(self.classes)), self.observed.ravel()).astype(
            np.float64
        )

    def expected(self) -> Floats:
        return self.observed.ravel() if self.mean is None else self.mean


def are_probabilities(shares: Array) -> bool:
    """Say whether the last axis holds probabilities, to the precision of float32 sums."""
    return bool((shares >= 0).all() and (abs(shares.sum(axis=-1) - 1) <= 1e-4).all())
