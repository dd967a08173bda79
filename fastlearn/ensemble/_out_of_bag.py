"""Out-of-bag estimates."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score

from fastlearn._compat.warnings import warn
from fastlearn._data.scoring import r2_score
from fastlearn_kernels.arrays import Array, Floats, Ints

ATTRIBUTES = ("oob_score_", "oob_prediction_", "oob_decision_function_")


def check_out_of_bag(ensemble: Any) -> None:
    if ensemble.oob_score and not ensemble.bootstrap:
        raise ValueError("Out of bag estimation only available if bootstrap=True")


def set_out_of_bag(
    ensemble: Any,
    answers: Iterable[tuple[Ints, Floats]],
    truth: Array,
    n_classes: int | None,
    metric: Callable[[Array, Array], float] | None = None,
) -> None:
    """Average each member's answers for the rows that it left out, and score the averages.

    `truth` is [row, output], and an answer is [row, output, class], with one class for numbers.
    """
    sums, n_answers = np.zeros((*truth.shape, n_classes or 1)), np.zeros(len(truth))
    for rows, answer in answers:
        sums[rows] += answer.reshape(len(rows), *sums.shape[1:])
        n_answers[rows] += 1
    scored = n_answers > 0
    if not scored.all():
        warn(
            "Some inputs do not have OOB scores. This probably means too few estimators were used to "
            f"compute any reliable oob estimates. {np.count_nonzero(~scored):,} rows were in every "
            "bag: their estimates are NaN, and oob_score_ leaves them out.",
        )
    means = sums / np.where(scored, n_answers, np.nan)[:, None, None]
    outputs = 0 if truth.shape[1] == 1 else slice(None)
    if n_classes is None:
        predictions = ensemble.oob_prediction_ = means[:, outputs, 0]
    else:
        ensemble.oob_decision_function_ = means.transpose(0, 2, 1)[..., outputs]
        predictions = means.argmax(axis=2)[:, outputs]
    metric = metric or (r2_score if n_classes is None else accuracy_score)
    ensemble.oob_score_ = (
        metric(truth[scored, outputs], predictions[scored]) if scored.any() else np.nan
    )


def forget_out_of_bag(ensemble: Any) -> None:
    for name in ATTRIBUTES:
        vars(ensemble).pop(name, None)
