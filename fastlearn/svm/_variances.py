"""How widely the rows are spread, which sets `gamma="scale"` and the scale of the cache."""

from typing import Any

import numpy as np
from scipy import sparse

from fastlearn.svm._solver import require_finite
from fastlearn_kernels.arrays import Array, Floats


class RowVariances:
    """Each row's mean and variance, which serve any counts of the rows."""

    def __init__(self, X: Any) -> None:
        self._n_features = n_features = X.shape[1]
        with np.errstate(over="ignore", invalid="ignore"):
            self._means = means = X.mean(axis=1)
            self._variances = (
                X.power(2).mean(axis=1) - means**2 if sparse.issparse(X) else X.var(axis=1)
            )
            # A typical row's, so that an outlier cannot push the others out of float32's range.
            self.typical: float = n_features * _middle(
                self._variances + (means - _middle(means)) ** 2
            )

    def among(self, counts: Array) -> float:
        """Return the number of features times the variance of all entries of the counted rows."""
        with np.errstate(over="ignore", invalid="ignore"):
            (counted,) = counts.nonzero()
            shares = counts[counted] / counts.sum()
            offsets = self._means[counted] - self._means[counted[0]]
            offsets -= (offsets * shares).sum()
            spread = self._n_features * ((self._variances[counted] + offsets**2) * shares).sum()
        require_finite(spread)
        return float(spread)


def _middle(values: Floats) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])
