"""One row of the advice."""

import math
from typing import Any, NamedTuple

from fastlearn._data.spelling import option
from fastlearn.study.advice._gains import Gains
from fastlearn.study.decomposition._result import Result
from fastlearn.study.decomposition.questions._basis import Estimated


class Action(NamedTuple):
    action: str
    gain: float
    gain_low: float
    gain_high: float
    evidence: str
    changes: dict[str, Any] | None = None


def measured(action: str, gain: Estimated, evidence: str, changes: dict[str, Any]) -> Action:
    return Action(action, *gain.with_interval(least=-math.inf), evidence, changes)


def unmeasured(action: str, reason: str) -> Action:
    return Action(action, math.nan, math.nan, math.nan, f"Not measured: {reason}")


def shown_loss(loss: float) -> str:
    """Write three significant digits, or the whole of a number in the thousands."""
    text = f"{loss:,.0f}" if 999.5 <= abs(loss) < 1e9 else f"{loss:z#.3g}".rstrip(".")
    return "0" if loss == 0 else text


def probes_of(result: Result) -> dict[str, Any]:
    return result._state.totals[result._position].probes


def probed(result: Result, name: str) -> tuple[dict[str, Any], Gains] | None:
    """Return the record of one kind of probe, and its gains under the result's loss."""
    record = probes_of(result).get(name)
    if record is None or result.loss_name not in record["gains"]:
        return None
    return record, Gains.of(record["gains"][result.loss_name])


def why_unprobed(result: Result) -> str:
    if error := probes_of(result).get("error"):
        return f"the extra fits failed with {error}"
    return f"that takes extra fits, which this study did not make. Run it with {option('advice', True)}."
