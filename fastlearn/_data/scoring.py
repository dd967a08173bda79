"""scikit-learn's R², at any scale of the targets."""

from typing import Any

import numpy as np
import sklearn.base
import sklearn.metrics

from fastlearn._data.magnitudes import unit_of


def r2_score(y: Any, predictions: Any, sample_weight: Any = None) -> float:
    """Return R², computed in a unit in which no square overflows or underflows."""
    y, predictions = np.asarray(y, np.float64), np.asarray(predictions, np.float64)
    unit = unit_of(y)
    return float(
        sklearn.metrics.r2_score(y / unit, predictions / unit, sample_weight=sample_weight)
    )


class RegressorMixin(sklearn.base.RegressorMixin):
    """scikit-learn's, whose `score` would be 1 for tiny targets and NaN for huge ones."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R², the share of the targets' variance that the predictions explain.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, as for `predict`.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Their weights.
        """
        return r2_score(y, self.predict(X), sample_weight)
