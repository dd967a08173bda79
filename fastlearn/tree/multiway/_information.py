"""Entropy and information gain, in bits."""

import math
from typing import Any

import numpy as np
from scipy import special

from fastlearn._data.validation import check_weights
from fastlearn_kernels.arrays import Floats, Ints


def entropy(labels: Any, *, sample_weight: Any = None) -> float:
    """Return the entropy of a column of labels, in bits.

    Parameters
    ----------
    labels : array-like of shape (n_samples,)
        Values of any hashable type, with no gaps.
    sample_weight : array-like of shape (n_samples,), default=None
        How much each row counts.

    Returns
    -------
    float

    Examples
    --------
    >>> round(entropy(["yes"] * 9 + ["no"] * 5), 3)
    0.94
    """
    return _entropy(*_weighted_labels(labels, sample_weight))


def information_gain(attribute: Any, labels: Any, *, sample_weight: Any = None) -> float:
    """Return how far knowing an attribute lowers the entropy of the labels, in bits.

    Parameters
    ----------
    attribute : array-like of shape (n_samples,)
        Each distinct value is a category, numbers too: for a threshold, pass `column <= threshold`.
        None and NaN are missing. As in C4.5, the gain is then that of the other rows, times their
        share of all rows.
    labels, sample_weight
        As for `entropy`.

    Returns
    -------
    float

    Examples
    --------
    >>> information_gain(["sun", "sun", "rain", "rain"], ["out", "out", "in", "in"])
    1.0
    """
    values = _codes(attribute, "attribute")
    classes, weights = _weighted_labels(labels, sample_weight)
    if len(values) != len(classes):
        raise ValueError(f"attribute has {len(values)} rows, but labels has {len(classes)}.")
    is_known, total = values >= 0, weights.sum()
    values, classes, weights = values[is_known], classes[is_known], weights[is_known]
    if not weights.any():
        return 0.0
    pairs = np.unique(values * (classes.max() + 1) + classes, return_inverse=True)[1]
    gain = _entropy(classes, weights) + (_entropy(values, weights) - _entropy(pairs, weights))
    return max(gain, 0.0) * float(weights.sum() / total)


def entropies(weights: Floats) -> Floats:
    """Return the entropy of class weights, along the last axis."""
    shares = weights / weights.sum(axis=-1, keepdims=True)
    bits: Floats = special.entr(shares).sum(axis=-1) / math.log(2) + 0.0  # never -0.0
    return bits


def _entropy(codes: Ints, weights: Floats) -> float:
    return float(entropies(np.bincount(codes, weights).astype(np.float64)))


def _weighted_labels(labels: Any, sample_weight: Any) -> tuple[Ints, Floats]:
    classes = _codes(labels, "labels")
    if classes.min() < 0:
        raise ValueError(f"labels has a missing value, at position {classes.argmin()}.")
    weights = check_weights(sample_weight, classes)
    return classes, np.ones(len(classes)) if weights is None else weights


def _codes(column: Any, name: str) -> Ints:
    """Number the distinct values of a column. A missing one is -1."""
    import pandas as pd

    # Without `object`, NumPy would turn the 1 and the NaN of ["a", 1, nan] into text.
    values = np.asarray(column, object if isinstance(column, list | tuple) else None)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1 or len(values) == 0:
        raise ValueError(f"{name} must be one column with some rows, got shape {values.shape}.")
    codes: Ints = pd.factorize(values)[0].astype(np.int64)
    return codes
