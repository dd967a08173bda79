"""What twice the rows would gain."""

import math

from scipy.special import ndtri

from fastlearn.study.advice._action import (
    Action,
    measured,
    probed,
    shown_loss,
    unmeasured,
    why_unprobed,
)
from fastlearn.study.advice._gains import ScoredRows
from fastlearn.study.advice._settings import direction_of, n_training_rows
from fastlearn.study.decomposition._result import Result
from fastlearn.study.decomposition._trend import share

# The standard error of the logarithm of a forecast gain, with a smooth trend and without one.
_DOUBT, _DOUBT_WITHOUT_TREND = 0.45, 0.8


def more_data(result: Result, confidence: float) -> Action:
    state = result._state
    if result._configuration.estimator is None:
        return unmeasured("more_data", "given predictions show no learning curve.")
    n_rows = 2 * n_training_rows(result)
    changes = {"train_size": n_rows}
    if found := probed(result, "doubling"):
        evidence = f"Measured with {found[0]['n_fits']} fits on fresh samples of {n_rows:,} rows."
        return measured("more_data", found[1].best(confidence)[1], evidence, changes)
    if state.design is None:
        return unmeasured("more_data", why_unprobed(result))
    if not state.is_calibrated:
        return unmeasured("more_data", "only the default sampler, 'auto', gives a forecast.")
    stages = list(result._measurements.values())
    if len(stages) < 2:
        return unmeasured("more_data", "no smaller part of the pool could be fitted.")

    forecast = result.forecast([n_rows], confidence).iloc[0].to_dict()
    gain = max(result.loss - forecast["loss"], 0)
    # The forecast carries on the fall of the loss so far, and is in doubt by the same share as that.
    rows, loss, basis = ScoredRows(result), result._loss, result._basis
    smaller = stages[min(2, len(stages) - 1)]
    now, before = (
        rows.by_row(loss._split(each.sums, each.notes, basis.truth)[1]["loss"])
        for each in (stages[0], smaller)
    )
    fall = rows.gains(loss, before, [now]).best(confidence)[1]
    doublings = math.log2(stages[0].size / smaller.size)
    margin = fall.margin * min(max(share(gain, fall.value), 1 / (2 * doublings)), 1 / doublings)
    doubt = _DOUBT if result._estimate._trend.is_smooth else _DOUBT_WITHOUT_TREND
    factor = math.exp(doubt * ndtri((1 + confidence) / 2))
    low = min(gain - margin, (gain - margin) / factor)
    high = min(gain + math.hypot(gain * factor - gain, margin), result.loss)
    evidence = (
        f"The loss went from {shown_loss(smaller.losses.mean())} on "
        f"{state.design.in_rows(smaller.size):,} rows to {shown_loss(result.loss)} on "
        f"{n_rows // 2:,}. The forecast for {n_rows:,} is {shown_loss(forecast['loss'])}"
    )
    if _nears_a_peak(result):
        low = min(low, result.loss - forecast["loss_high"], 0)
        evidence += ", but the loss may peak where the rows are as many as the fitted numbers"
    elif fall.value <= fall.margin:
        low = min(low, 0)
        evidence += ", but the loss has not clearly fallen so far"
    return Action("more_data", gain, low, high, evidence + ".", changes)


def _nears_a_peak(result: Result) -> bool:
    """Say whether twice the rows might just be fitted exactly, by a learner with no penalty to vary."""
    numbers_per_row = (result.model_size or 0) / n_training_rows(result)
    is_rising = result._estimate._trend.is_rising
    return bool(is_rising and 1.5 < numbers_per_row < 3 and direction_of(result) is None)
