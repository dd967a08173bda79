"""Decompose predictions that were made elsewhere."""

from typing import Any

import numpy as np

from fastlearn.study._losses import check_loss, start_tally
from fastlearn.study._result import Decomposition
from fastlearn.study._targets import (
    as_array,
    as_numbers,
    as_targets,
    encode_together,
    without_missing,
)
from fastlearn_kernels.arrays import Array


def decompose(predictions: Any, y_true: Any, *, loss: str, classes: Any = None) -> Decomposition:
    """Split the loss of some models' predictions into bias and variance.

    Parameters
    ----------
    predictions : array-like of shape (B, n) or (B, n, k)
        What B models predicted for n test rows. A third axis holds the outputs if `y_true` has
        several. Otherwise it holds class probabilities, and a model votes for its likeliest class.
    y_true : array-like of shape (n,) or (n, k)
        The observed targets.
    loss : {"zero_one", "squared_error"}
        The loss to split.
    classes : array-like, default=None
        The class of each column of probabilities; by default the sorted labels of `y_true`. With
        predicted labels, every one must be among these.

    Returns
    -------
    Decomposition

    Examples
    --------
    >>> from fastlearn import decompose
    >>> result = decompose([["a", "a"], ["a", "b"], ["b", "a"]], ["a", "b"], loss="zero_one")
    >>> result.loss, result.bias
    (0.5, 0.5)
    """
    loss = check_loss(loss)
    y_true, predictions = as_targets(y_true, "y_true"), as_array(predictions, "predictions")
    if predictions.ndim not in (2, 3) or predictions.size == 0:
        raise ValueError(f"predictions must have a row per model, got shape {predictions.shape}.")
    predictions = without_missing(predictions, "predictions")
    if predictions.ndim == 3 and y_true.ndim == 1:
        if predictions.shape[2] == 1:
            predictions = predictions[:, :, 0]
        elif loss == "zero_one":
            predictions = _likeliest(predictions, np.unique(y_true) if classes is None else classes)
    if predictions.shape[1:] != y_true.shape:
        raise ValueError(
            f"Each model's predictions have shape {predictions.shape[1:]}, "
            f"but y_true has shape {y_true.shape}."
        )

    truth: Array
    encoded: Array
    all_classes = None
    if loss == "zero_one":
        if classes is not None and not np.isin(predictions, classes).all():
            raise ValueError("predictions holds labels that are not among the given classes.")
        all_classes, (truth, encoded) = encode_together(y_true=y_true, predictions=predictions)
    elif classes is not None:
        raise ValueError("classes does not apply to loss='squared_error'.")
    else:
        truth, encoded = as_numbers(y_true, "y_true"), as_numbers(predictions, "predictions")
    tally = start_tally(truth, all_classes)
    for replicate in encoded:
        tally.add(replicate)
    return Decomposition(
        loss_name=loss,
        tally=tally,
        truth=truth,
        classes=all_classes,
        n_replicates=len(predictions),
        predictions=predictions,
    )


def _likeliest(probabilities: Array, classes: Any) -> Array:
    classes = as_targets(classes, "classes")
    if classes.shape != probabilities.shape[2:] or len(np.unique(classes)) != len(classes):
        raise ValueError(
            f"predictions has {probabilities.shape[2]} columns of probabilities, but there are "
            f"{len(np.unique(classes))} classes. Name the class of each column with `classes`."
        )
    order = np.argsort(classes)  # a tie goes to the first class in sorted order
    labels: Array = classes[order][as_numbers(probabilities, "predictions")[:, :, order].argmax(2)]
    return labels
