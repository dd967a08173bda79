"""What bagging would gain.

The variance is no measure of that. It is what averaging models of *fresh* training sets would remove,
while bagging has only one. But fits on random halves of the pool vary about as fits on its bootstraps
do, so their mean prediction is near the bagged one, and the default sampler has already made them.

A half also has fewer rows, which makes a penalty or a number of neighbours smooth more than it would in a
bootstrap. So the bagged prediction is taken to lie on the line from the pool's own model to the halves'
mean. The *slope* says how far along it, and is measured on a real bootstrap or two.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from fastlearn.study.advice._action import (
    Action,
    measured,
    probed,
    probes_of,
    unmeasured,
    why_unprobed,
)
from fastlearn.study.advice._gains import Gains, ScoredRows, loss_by_row
from fastlearn.study.advice._settings import direction_of
from fastlearn.study.decomposition._result import Result
from fastlearn.study.decomposition._trend import share
from fastlearn.study.decomposition.questions._averaging import HALVES, by_case, mean_prediction
from fastlearn.study.decomposition.questions._basis import Estimated
from fastlearn.study.decomposition.questions._instability import reference_of
from fastlearn_kernels.arrays import Array, Floats

N_MEMBERS = 50
_ALL_ROWS = 2**20
# Where only the rows' identity matters, as for a tree, a bootstrap is a little nearer the pool than a
# half is. A slope just under 1 leaves a tied vote to the pool's own model.
_USUAL_SLOPE, _MOST_SLOPE = 0.9, 0.99
# The standard error of such a stand-in for bagging, as shares of its gain and of the loss.
_DOUBT_OF_GAIN, _DOUBT_OF_LOSS = 0.12, 0.008


def has_halves(result: Result) -> bool:
    """Say whether the training set is the whole pool, and its halves were fitted."""
    rounds = result._basis.rounds
    return rounds is not None and rounds.size == rounds.n_units and HALVES in result._measurements


def _averageable(result: Result, predictions: Array, kind: str | None = None) -> Floats:
    n_classes = 0 if result.classes is None else len(result.classes)
    return by_case(predictions, kind or result._loss._takes, n_classes)


def slope_of_bootstraps(result: Result, rows: ScoredRows, fits: Sequence[Array]) -> float:
    """`fits` has the predictions of the pool's own model, and then those of some bootstraps."""
    halves = mean_prediction(result._basis, rows.cases)
    assert halves is not None
    own = _averageable(result, fits[0])
    moved = sum(_averageable(result, each) for each in fits[1:]) / (len(fits) - 1) - own
    line = halves[0] - own
    return min(max(share((line * moved).sum(), (line**2).sum()), 0), _MOST_SLOPE)


def bagged_losses(result: Result, rows: ScoredRows, fits: Sequence[dict[str, Array]]) -> Floats:
    """Return by row the loss of bagging with `N_MEMBERS`, from a few.

    `fits` has the predictions, by kind, of the training set's own model and then of the members. Bagging
    averages probabilities where there are any, also to choose a label.
    """
    loss, n = result._loss, len(fits) - 1
    kind = "probabilities" if "probabilities" in fits[0] else loss._takes
    own, *members = (_averageable(result, each[kind], kind) for each in fits)
    bagged = rows.losses_of_mean(loss, own + _MOST_SLOPE * (sum(members) / n - own))
    if not (loss._is_quadratic or loss._takes == "labels"):
        return bagged
    # What is left of the members' own variance falls as 1 / n.
    single = np.mean([rows.losses(loss, each[loss._takes]) for each in fits[1:]], axis=0)
    return np.asarray(bagged - (single - bagged) * (1 / n - 1 / N_MEMBERS) / (1 - 1 / n))


def _with_doubt(result: Result, gains: Gains, confidence: float) -> Estimated:
    """Widen the interval of a gain that stands in for that of real bagging."""
    gain = gains.best(confidence)[1]
    doubt = math.hypot(_DOUBT_OF_GAIN * gain.value, _DOUBT_OF_LOSS * result.loss)
    return gain._replace(margin=math.hypot(gain.margin, doubt * ndtri((1 + confidence) / 2)))


def average(result: Result, confidence: float) -> Action:
    if found := probed(result, "bagging"):
        evidence = f"Measured with {found[0]['n_members']} fits on bootstraps of one training set."
        gain = _with_doubt(result, found[1], confidence)
        return measured("average", gain, evidence, {"n_estimators": N_MEMBERS})
    state = result._state
    is_given = result._configuration.estimator is None
    if not (has_halves(result) or is_given or (state.design and not state.is_calibrated)):
        return unmeasured("average", why_unprobed(result))
    rows = ScoredRows.for_predictions(result, _ALL_ROWS)
    mean, counts = mean_prediction(result._basis, rows.cases) or (None, np.zeros(1))
    if mean is None or not counts.all():
        return unmeasured("average", "this study did not record its replicates' mean prediction.")
    if counts.max() < 2:
        return unmeasured("average", "no test row was predicted by two replicates.")
    of_fits = _of_halves if state.is_calibrated else _of_replicates
    return of_fits(result, rows, mean, int(np.median(counts)), confidence)


def _of_halves(
    result: Result, rows: ScoredRows, mean: Floats, n_fits: int, confidence: float
) -> Action:
    loss, anchors = result._loss, result._measurements[0]
    evidence = (
        f"The mean prediction of {n_fits} fits on halves of the pool, against the fit of all of it."
    )
    changes: dict[str, object] = {"n_estimators": N_MEMBERS}
    slope, direction = probes_of(result).get("slopes", {}).get(loss.name), direction_of(result)
    if slope is not None:
        evidence += f" Fits on bootstraps move {slope:.0%} as far, and only that much is counted."
    elif direction and not direction["depends_on_rows"]:
        slope = _USUAL_SLOPE
    else:
        slope = _MOST_SLOPE
        evidence += " It holds for bagging with max_samples=0.5 and bootstrap=False."
        changes |= {"max_samples": 0.5, "bootstrap": False}
    own = _averageable(result, result._sums[loss._takes]["kept"][0][rows.positions])
    bagged = rows.losses_of_mean(loss, own + slope * (mean - own))
    single = rows.by_row(loss._split(anchors.sums, anchors.notes, result._basis.truth)[1]["loss"])
    gain = _with_doubt(result, rows.gains(loss, single, [bagged]), confidence)
    return measured("average", gain, evidence, changes)


def _of_replicates(
    result: Result, rows: ScoredRows, mean: Floats, n_fits: int, confidence: float
) -> Action:
    """Under a named sampler, the replicates are themselves an ensemble on this pool."""
    loss, design = result._loss, result._state.design
    # A fit of the whole pool has seen the rows that the pool's own sampler tests.
    whole = None if design is None or design.tests_the_pool else reference_of(result._basis)
    single = (
        loss_by_row(result, rows) if whole is None else rows.losses(loss, whole[rows.positions])
    )
    gain = rows.gains(loss, single, [rows.losses_of_mean(loss, mean)]).best(confidence)[1]
    against = "one of them" if whole is None else "the fit of the whole pool"
    evidence = f"The mean prediction of {n_fits} {'replicates' if design else 'models'}, against {against}."
    action = measured("average", gain, evidence, {"n_estimators": n_fits})
    if design is None or whole is not None:
        return action
    evidence += (
        " This is an upper bound: the study lacks a fit of the whole pool, which may do as well."
    )
    return action._replace(gain_low=min(action.gain_low, 0), evidence=evidence)
