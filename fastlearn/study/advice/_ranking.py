"""Put the actions in order."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar

from fastlearn.study.advice._action import Action
from fastlearn.study.advice._average import average
from fastlearn.study.advice._more_data import more_data
from fastlearn.study.advice._settings import n_training_rows, steps, switch
from fastlearn.study.decomposition._intervals import check_confidence
from fastlearn.study.decomposition._result import Result

if TYPE_CHECKING:
    import pandas as pd

Item = TypeVar("Item", bound=Result)

# A gain under this share of the loss is not worth advising, however sure it is.
_NEGLIGIBLE = 0.01
# One over this share is worth a mention, however unsure it is.
_PROMISING = 0.05


def best_of(results: Sequence[Item]) -> Item:
    """Return the result with the lowest loss, among those of the largest training size."""
    return min(results, key=lambda each: (-n_training_rows(each), each.loss))


def advice_for(result: Result, others: Sequence[Result], confidence: float) -> "pd.DataFrame":
    """`others` are the rest of its study, under the same loss."""
    import pandas as pd

    check_confidence(confidence)
    others = [each for each in others if each.train_size == result.train_size]
    actions = [
        more_data(result, confidence),
        average(result, confidence),
        *steps(result, others, confidence),
        *switch(result, others, confidence),
    ]
    lacking = [each for each in actions if math.isnan(each.gain)]
    ranked = sorted(
        (each for each in actions if not math.isnan(each.gain)), key=lambda each: -each.gain
    )
    clear = [
        each for each in ranked if each.gain_low > 0 and each.gain >= _NEGLIGIBLE * result.loss
    ]
    unclear = [each for each in ranked if each not in clear]
    first = clear or [Action("none", 0.0, 0.0, 0.0, _why_none(ranked, lacking, result.loss))]
    frame = pd.DataFrame([*first, *unclear, *lacking]).drop(columns="changes")
    frame.attrs = {
        "subject": result.name,
        "loss": result.loss,
        "clear": [each.action for each in clear],
        "changes": {each.action: each.changes for each in (*clear, *unclear)},
    }
    return frame


def _why_none(ranked: Sequence[Action], lacking: Sequence[Action], loss: float) -> str:
    if not ranked:
        return "No action could be measured."
    evidence = f"No action that was measured clearly lowers the loss by {_NEGLIGIBLE:.0%} or more."
    if ranked[0].gain > _PROMISING * loss:
        evidence += f" The most promising is {ranked[0].action!r}, but its interval includes 0."
    names = ", ".join(each.action for each in lacking)
    return f"{evidence} Not measured: {names}." if lacking else evidence
