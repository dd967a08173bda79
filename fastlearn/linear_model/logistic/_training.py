"""The checked data of a fit, and the loss that they give. Plain fits and replicates both start here."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.class_weight import compute_class_weight

from fastlearn._compat.scikit_learn import take_rows
from fastlearn._data.class_weight import balanced_weights
from fastlearn._data.validation import check_labels, check_weights
from fastlearn._parallel.threads import blocks
from fastlearn.linear_model.logistic._loss import Loss
from fastlearn_kernels.arrays import Array, Floats, Indices, readonly

_32_BIT_SOLVERS = ("liblinear", "newton-cd", "sag", "saga")
_SMALL_CELLS = 2**20


class Training(NamedTuple):
    X: Any
    classes: Array
    codes: Indices
    weights: Floats

    @classmethod
    def checked(cls, estimator: Any, X: Any, y: Any, sample_weight: Any) -> "Training":
        """Check the data, and record its features on the estimator."""
        if sparse.issparse(X) and estimator.solver in _32_BIT_SOLVERS:
            check_array(X, accept_sparse="csr", accept_large_sparse=False, ensure_all_finite=False)
        X = _read_rows(estimator, X)
        check_consistent_length(X, y)
        classes, codes = check_labels(estimator, y, X.shape[0])
        weights = check_weights(sample_weight, X)
        X = X if sparse.issparse(X) else readonly(X)
        return cls(X, classes, codes, np.ones(len(codes)) if weights is None else weights)

    def loss_for(self, estimator: Any) -> Loss:
        n_classes, class_weight, weights = len(self.classes), estimator.class_weight, self.weights
        if n_classes < 2:
            raise ValueError(
                "This solver needs samples of at least 2 classes, but the data contains only one "
                f"class: {self.classes[0]}"
            )
        if n_classes > 2 and estimator.solver == "liblinear":
            raise ValueError(
                "The 'liblinear' solver does not support multiclass classification. Use another."
            )
        if class_weight == "balanced":
            weights = weights * balanced_weights(self.codes, weights)[self.codes]
        elif class_weight is not None:
            by_class = compute_class_weight(class_weight, classes=self.classes, y=self.classes)
            if not np.all(np.isfinite(by_class) & (by_class >= 0)):
                raise ValueError(f"class_weight must be finite and not negative: {class_weight}.")
            weights = weights * by_class[self.codes]
        return Loss(self.X, self.codes, n_classes, weights)


def _read_rows(estimator: Any, X: Any) -> Any:
    """Check X. A large frame, or array of integers, is converted in parts.

    As a whole it would be copied twice: to make it floats, and to put its rows in order.
    """
    needs_floats = X.dtype.kind != "f" if isinstance(X, np.ndarray) else hasattr(X, "columns")
    shape = getattr(X, "shape", ())
    if needs_floats and len(shape) == 2 and math.prod(shape) > _SMALL_CELLS:
        first = estimator._check_rows(take_rows(X, [0]), reset=True)
        if not sparse.issparse(first):  # a frame may hold sparse columns
            table = np.empty(shape, first.dtype)
            for rows in blocks(len(table), len(table) // 16 + 1):
                table[rows] = estimator._check_rows(take_rows(X, rows), reset=False)
            return table
    return estimator._check_rows(X, reset=True)
