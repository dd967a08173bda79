"""Decompose predictions that were made elsewhere."""

from typing import Any

import numpy as np

from fastlearn._data.targets import (
    as_array,
    as_numbers,
    as_targets,
    encode_together,
    without_missing,
)
from fastlearn.study._study import Decomposition
from fastlearn.study._warnings import warn_of_clipping
from fastlearn.study.decomposition._loss import Loss
from fastlearn.study.decomposition._loss_choice import check_loss
from fastlearn.study.decomposition._state import StudyState, settings_of
from fastlearn.study.design._configurations import GIVEN_PREDICTIONS
from fastlearn.study.design._truth import Truth, are_probabilities
from fastlearn.study.engine._merging import Totals
from fastlearn_kernels.arrays import Array, Floats


def decompose(predictions: Any, y_true: Any, *, loss: Any, classes: Any = None) -> Decomposition:
    """Split the loss of some models' predictions into bias and variance.

    Parameters
    ----------
    predictions : array-like of shape (B, n) or (B, n, k)
        What B models predicted for n test rows. A third axis holds the outputs if `y_true` has
        several. Otherwise it holds class probabilities, and a model votes for its likeliest class
        under a loss of labels. Masked entries mark the rows that a model was not tested on.
    y_true : array-like of shape (n,) or (n, k)
        The observed targets.
    loss : str or loss
        As for `bias_variance`, without "auto". "brier" and "log_loss" need probabilities.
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
    loss, y_true = check_loss(loss), as_targets(y_true, "y_true")
    predictions, is_tested = _unmask(predictions)
    if loss._takes == "probabilities":
        truth, encoded = _read_probabilities(predictions, y_true, classes)
    else:
        if predictions.ndim == 3 and y_true.ndim == 1:
            if predictions.shape[2] == 1:
                predictions = predictions[:, :, 0]
            elif loss._takes == "labels":
                names, shares = _sorted_columns(predictions, y_true, classes)
                predictions = names[shares.argmax(axis=-1)]  # a tie goes to the first
        _check_shape(predictions.shape[1:], y_true)
        truth, encoded = _read_predictions(predictions, y_true, classes, loss)

    result = decompose_encoded(encoded, truth, loss, is_tested)
    warn_of_clipping(result)
    return result


def decompose_encoded(
    predictions: Array, truth: Truth, loss: Loss, is_tested: Array | None = None
) -> Decomposition:
    """Like `decompose`, for checked predictions in which labels are positions among the classes."""
    settings = {
        "n_replicates": len(predictions),
        "keep_predictions": True,
        "return_train_loss": False,
    }
    state = StudyState(settings | settings_of([loss]), [GIVEN_PREDICTIONS], [loss], truth)
    totals = Totals.start(state.collectors())
    *collectors, _costs = state.collectors()
    for number, replicate in enumerate(predictions):
        tested = None if is_tested is None else np.flatnonzero(is_tested[number])
        part = tested, replicate if tested is None else replicate[tested]
        for collector in collectors:
            collector.merge(totals.sums[collector.name], number, part)
    state.totals, totals.n_replicates = [totals], len(predictions)
    return Decomposition(state, 0, loss)


def _unmask(predictions: Any) -> tuple[Array, Array | None]:
    """Return the predictions, with a real one wherever a row is masked, and which rows are not."""
    is_masked = np.ma.is_masked(predictions)
    values = as_array(predictions.data if is_masked else predictions, "predictions")
    if values.ndim not in (2, 3, 4) or values.size == 0:
        raise ValueError(f"predictions must have a row per model, got shape {values.shape}.")
    is_tested = None
    if is_masked:
        is_tested = ~predictions.mask.reshape(*values.shape[:2], -1).any(axis=2)
        if not is_tested.any():
            raise ValueError("All predictions are masked.")
        values = values.copy()
        values[~is_tested] = values[is_tested][0]
    return without_missing(values, "predictions"), is_tested


def _check_shape(shape: tuple[int, ...], y_true: Array) -> None:
    if shape != y_true.shape:
        raise ValueError(
            f"Each model's predictions have shape {shape}, but y_true has shape {y_true.shape}."
        )


def _read_predictions(
    predictions: Array, y_true: Array, classes: Any, loss: Loss
) -> tuple[Truth, Array]:
    if loss._takes == "numbers":
        if classes is not None:
            raise ValueError(f"classes does not apply to loss={loss.name!r}.")
        return Truth(as_numbers(y_true, "y_true").copy(), None), as_numbers(
            predictions, "predictions"
        )
    if classes is not None and not np.isin(predictions, classes).all():
        raise ValueError("predictions holds labels that are not among the given classes.")
    all_classes, (observed, encoded) = encode_together(y_true=y_true, predictions=predictions)
    return Truth(observed, all_classes), encoded


def _read_probabilities(predictions: Array, y_true: Array, classes: Any) -> tuple[Truth, Array]:
    if predictions.ndim != y_true.ndim + 2:
        raise ValueError(
            "This loss needs probabilities, with a last axis for the classes; got predictions of "
            f"shape {predictions.shape}."
        )
    _check_shape(predictions.shape[1:-1], y_true)
    names, shares = _sorted_columns(predictions, y_true, classes)
    if not are_probabilities(shares):
        raise ValueError("Probabilities must not be negative, and must sum to 1 over the classes.")
    all_classes, (observed, columns) = encode_together(y_true=y_true, classes=names)
    spread = np.zeros((*shares.shape[:-1], len(all_classes)))
    spread[..., columns] = shares
    return Truth(observed, all_classes), spread


def _sorted_columns(probabilities: Array, y_true: Array, classes: Any) -> tuple[Array, Floats]:
    names = as_targets(np.unique(y_true) if classes is None else classes, "classes")
    if names.shape != probabilities.shape[-1:] or len(np.unique(names)) != len(names):
        raise ValueError(
            f"predictions has {probabilities.shape[-1]} columns of probabilities, but there are "
            f"{len(np.unique(names))} classes. Name the class of each column with `classes`."
        )
    order = np.argsort(names)
    return names[order], as_numbers(probabilities, "predictions")[..., order]
