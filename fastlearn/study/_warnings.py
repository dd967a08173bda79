"""Warnings about studies that would mislead, or take longer than they need."""

import math
import time
from collections.abc import Sequence
from typing import Any

from fastlearn._compat.accelerate import would_help
from fastlearn._compat.warnings import warn
from fastlearn._data.spelling import option
from fastlearn.study.decomposition._loss import MUCH_CLIPPED
from fastlearn.study.decomposition._losses import LogLoss, Poisson, clipped_loss
from fastlearn.study.decomposition._result import Result
from fastlearn.study.decomposition._state import StudyState
from fastlearn.study.decomposition.questions._statistics import Statistic
from fastlearn.study.engine._collectors import Costs

# A refitted study has run this long before it is worth a word.
_LONG_SECONDS = 10.0


def warn_of_repeats(state: StudyState) -> None:
    if state.design is None or not state.design.sampler._repeats_rows:
        return
    nearest, validating = (
        next((each.name for each in state.configurations if test(each.estimator)), None)
        for test in (_uses_one_neighbor, _validates_inside)
    )
    if nearest:
        warn(
            f"The bootstrap understates the variance of one nearest neighbour ({nearest}): a test "
            "row's nearest is in 63% of the replicates, and wins the vote. The default "
            "sampler does not.",
        )
    if validating:
        warn(
            f"{validating} cross-validates inside its fit. The bootstrap repeats rows, which leak "
            f"across those folds and favour models that memorise. The default sampler repeats none.",
        )


def _parameters(estimator: Any) -> list[tuple[str, Any]]:
    return [(name.rpartition("__")[2], each) for name, each in estimator.get_params().items()]


def _uses_one_neighbor(estimator: Any) -> bool:
    return any(name == "n_neighbors" and str(each) == "1" for name, each in _parameters(estimator))


def _validates_inside(estimator: Any) -> bool:
    return any(
        (name == "cv" and str(each) != "prefit")
        or (name in ("early_stopping", "probability") and each is True)
        or (name == "validation_fraction" and _stops_early(estimator))
        for name, each in _parameters(estimator)
    )


def _stops_early(estimator: Any) -> bool:
    """Gradient boosting holds rows out once `n_iter_no_change` is set."""
    params = dict(_parameters(estimator))
    return "early_stopping" not in params and params.get("n_iter_no_change") is not None


def warn_of_results(results: Sequence[Result]) -> None:
    worst = max(results, key=lambda each: each.n_degenerate)
    subject = f" of {worst.name}" if len(results) > 1 else ""
    n_fits = worst._sums[Costs.name]["totals"][0, 0]  # those of the wanted size
    warn_of_degenerate(worst.n_degenerate, f"{n_fits:.0f} replicates{subject}")
    if (remark := results[0]._remark_on_few_predictions()) is not None:
        warn(remark)
    for name in results[0]._state.settings["statistics"] or ():
        if not any(len(each._sums[Statistic(name).name]["layout"]) for each in results):
            warn(f"No fitted estimator of this study has the statistic {name!r}.")
    for result in results:
        warn_of_clipping(result)


def warn_of_degenerate(n_degenerate: int, among: str) -> None:
    if n_degenerate:
        warn(
            f"{n_degenerate} of {among} held only one class, or gave boosting a first learner no "
            "better than chance. They predict their commonest class.",
        )


def warn_of_clipping(result: Result) -> None:
    loss, sums = result._loss, result._sums[result.loss_name]
    if not isinstance(loss, LogLoss | Poisson):
        return
    clipped = clipped_loss(loss, sums, result._state.is_calibrated)
    if clipped > MUCH_CLIPPED * result.loss:
        share, subject = min(clipped / result.loss, 1), result.name or "these predictions"
        name, values, other = (
            ("log loss", "probabilities", "brier")
            if isinstance(loss, LogLoss)
            else ("Poisson loss", "predictions", "squared_error")
        )
        warn(
            f"{share:.0%} of the {name} of {subject} comes from {values} that were raised to "
            f"clip={loss.clip:g}, so its terms depend on that number. Set it with "
            f"{type(loss).__name__}(clip=...), or use {option('loss', other)}.",
        )


class SlowRefits:
    """Mentions `accelerate` once, when refitting has taken long and it would help."""

    def __init__(self, state: StudyState) -> None:
        self._state, self._due = state, time.monotonic() + _LONG_SECONDS

    def warn_if_due(self) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _LONG_SECONDS
        pairs = zip(self._state.configurations, self._state.totals, strict=True)
        refitted = {each.model: each for each, totals in pairs if totals.path_reason}
        for configuration in refitted.values():
            if would_help(configuration.estimator):
                self._due = math.inf
                warn(
                    f"{configuration.name} is refitted for each replicate with scikit-learn's code. "
                    "fastlearn.accelerate(estimator) gives the same model on much faster learners.",
                )
                return
