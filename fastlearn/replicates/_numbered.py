"""XGBoost's classifiers take only the labels 0, 1, 2, ... with none left out.

A replicate may lack a rare class, and a file's labels are often text. So they are numbered for it.
"""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from fastlearn_kernels.arrays import Array


def needs_numbered_classes(estimator: Any) -> bool:
    if isinstance(estimator, Pipeline):
        return needs_numbered_classes(estimator.steps[-1][1])
    is_xgboost = any(each.__module__.startswith("xgboost.") for each in type(estimator).__mro__)
    return is_xgboost and is_classifier(estimator)


class NumberedClasses:
    """A classifier that was fitted on positions in `classes`, and answers with the labels."""

    def __init__(self, fitted: Any, classes: Array) -> None:
        self._fitted, self.classes_ = fitted, classes

    def predict(self, X: Any) -> Any:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def predict_proba(self, X: Any) -> Any:
        # A `num_class` that the user set may count classes that the replicate lacks.
        shares = np.asarray(self._fitted.predict_proba(X), np.float64)[:, : len(self.classes_)]
        return shares / shares.sum(axis=1, keepdims=True)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_fitted"), name)
