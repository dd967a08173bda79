"""Say in plain sentences what a study shows, and no more than its intervals support."""

import math
import numbers
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from fastlearn.study.decomposition._result import Result
from fastlearn.study.decomposition._results import Results
from fastlearn.study.report._summary import (
    by_model,
    coordinates,
    has_classes,
    interval_of,
    loss_label,
    name_of,
    varying,
)

if TYPE_CHECKING:
    import pandas as pd


Gaps = dict[str, "pd.DataFrame"]

CONFIDENCE = 0.95
_MOST_NAMED, _MOST_CHARACTERS = 4, 120
# With fewer replicates than this, the majority vote is often not that of many.
_FEW_REPLICATES = 100
_FEW_EXAMPLES = 10


def number(value: float) -> str:
    """Write three significant digits, or the whole of a number in the thousands."""
    text = f"{value:,.0f}" if 999.5 <= abs(value) < 1e9 else f"{value:z#.3g}".rstrip(".")
    return "0" if value == 0 else text.replace("-", "−")


def best_of(results: Sequence[Result]) -> int:
    """Return the position of the least loss."""
    return min(range(len(results)), key=lambda at: (math.isnan(results[at].loss), results[at].loss))


def gaps_to_best(study: Results[Result]) -> Gaps:
    """Compare each other configuration with the best, nearest first; or none, without intervals."""
    best = best_of(study)
    others = sorted(set(range(len(study))) - {best}, key=lambda at: study[at].loss)
    if not others or study[best].n_replicates < 2:
        return {}
    return {name_of(study[at]): study.compare(at, best, _joint_level(study)) for at in others}


def _joint_level(study: Results[Result]) -> float:
    """The best is picked after the fact, so comparisons share one chance of error (Bonferroni)."""
    return 1 - (1 - CONFIDENCE) / (len(study) - 1)


def findings(study: Results[Result], gaps: Gaps) -> list[str]:
    best = study[best_of(study)]
    found = [
        _ranking(best, len(study) - 1, gaps),
        _balance(best),
        _hardest_class(best),
        *_trends(study),
    ]
    return [sentence for sentence in found if sentence]


def cautions(results: Sequence[Result]) -> list[str]:
    first, said = results[0], list[str]()
    if first.noise is None:
        said.append(
            "The noise in the targets is unknown, so the bias includes it. No learner can remove "
            "that part."
        )
    if first.n_replicates < 2:
        said.append("One replicate cannot vary: its variance is 0, and there are no intervals.")
    elif (
        first.biased_variance is not None
        and first.n_replicates < _FEW_REPLICATES
        and not first._state.is_calibrated
    ):
        said.append(
            f"With only {first.n_replicates} replicates, the 0/1 bias tends to be overstated."
        )
    if degenerate := max(result.n_degenerate for result in results):
        most = "Up to " if len({result.n_degenerate for result in results}) > 1 else ""
        said.append(
            f"{most}{degenerate:,} replicates could not be fitted, and "
            "predict their commonest class."
        )
    if untested := max(result.n_untested for result in results):
        said.append(f"Rows that no replicate tested are left out: {untested:,}.")
    return said


def cautions_of_method(study: Results[Result]) -> list[str]:
    settings, said = study.settings, []
    if study[0].n_replicates > 1:
        pool = (
            "" if settings["source"] else ", but not the luck of having this data set to train from"
        )
        if settings["sampler"] == "auto":
            pool = ", that of having this data set to train from, and the doubt of the calibration"
        said.append(
            f"Ranges and bands are {CONFIDENCE:.0%} intervals. They cover the luck of the replicates "
            f"and of the test rows{pool}."
        )
    if settings["sampler"] in ("bootstrap", "out_of_bag", "stratified"):
        said.append(
            "Bootstrap samples overlap, so they understate the variance of a learner that memorises "
            "its rows, such as one nearest neighbour, and overstate its bias."
        )
    if any(interval_of(each, "bias", CONFIDENCE) == (0, 0) for each in study):
        said.append(
            "An interval from 0 to 0 means that no test row showed anything else. More rows might."
        )
    if settings["loss"] == "log_loss":
        said.append(
            "The log loss of a learner that gives probabilities of 0 depends on where they are "
            "clipped. The clip is listed under “What was run”."
        )
    if len(study) > 1:
        said.append(
            "The lowest loss was picked on the test rows that measured it, so it tends to be a "
            "little optimistic."
        )
    return said


def _estimate(result: Result, term: str) -> str:
    interval = interval_of(result, term, CONFIDENCE)
    value = number(getattr(result, term))
    if interval is None or not all(map(math.isfinite, interval)):
        return value
    return f"{value} ({number(interval[0])} to {number(interval[1])})"


def _ranking(best: Result, n_others: int, gaps: Gaps) -> str:
    name, loss = name_of(best), loss_label(best)
    if not n_others:
        return f"The {loss} of {name} is {_estimate(best, 'loss')}."
    lead = f"The lowest {loss} measured is that of {name}: {_estimate(best, 'loss')}."
    if best.n_replicates < 2:
        return f"{lead} Without intervals, that may be chance."
    close = [other for other, gap in gaps.items() if not gap.loc["loss", "low"] > 0]
    if not close:
        rest = next(iter(gaps)) if n_others == 1 else "every other configuration"
        return f"{lead} Paired comparisons put it ahead of {rest}."
    beaten = n_others - len(close)
    tail = f" They put it ahead of the remaining {beaten:,}." if beaten > 1 else ""
    tail = " They put it ahead of the remaining one." if beaten == 1 else tail
    return f"{lead} Paired comparisons cannot tell it from {_listed(close)}.{tail}"


def _listed(names: list[str]) -> str:
    if len(names) > _MOST_NAMED or (len(names) > 2 and sum(map(len, names)) > _MOST_CHARACTERS):
        return f"{len(names):,} others, of which the nearest is {names[0]}"
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} or {names[-1]}"


def _bias_name(result: Result) -> str:
    return "bias with noise" if result.noise is None else "bias"


def _balance(result: Result) -> str:
    """Say which part of the loss is the larger, if their intervals do not overlap."""
    if result.n_replicates < 2 or result.loss == 0:
        return ""
    variance = "net variance" if result.biased_variance is not None else "variance"
    bias = _bias_name(result)
    noise = "" if result.noise is None else f", beside a noise of {number(result.noise)}"
    parts = (
        f"Its loss is made of {bias}, {_estimate(result, 'bias')}, and "
        f"{variance}, {_estimate(result, 'net_variance')}{noise}."
    )
    bias_low, bias_high = result.interval("bias", CONFIDENCE)
    low, high = result.interval("net_variance", CONFIDENCE)
    if result.noise is not None and result.interval("noise", CONFIDENCE)[0] > max(bias_high, high):
        return f"{parts} The noise is larger than either."
    if high < 0:
        return (
            f"{parts} The net variance is negative: replicates that stray from the majority mend "
            "more errors than they make."
        )
    if low > bias_high:
        return (
            f"{parts} The {variance} is the larger of the two. More data, a simpler model or bagging "
            "usually lowers it."
        )
    if bias_low > high:
        proviso = ", unless it is mostly noise" if result.noise is None else ""
        return (
            f"{parts} The {bias} is the larger of the two. Better features or a more flexible model "
            f"may lower it{proviso}."
        )
    return f"{parts} Their intervals overlap, so they do not show which is the larger."


def _trends(study: Results[Result]) -> Iterator[str]:
    """Compare the ends of each model's sweep, if it varies one numeric thing."""
    position = {id(result): at for at, result in enumerate(study)}
    for model, group in by_model(study).items():
        keys = varying(group)
        if len(keys) != 1 or group[0].n_replicates < 2:
            continue
        ends = {
            value: position[id(result)]
            for result in group
            if isinstance(value := coordinates(result).get(keys[0]), numbers.Real)
            and not isinstance(value, bool)
        }
        if len(ends) < 2:
            continue
        first, last = min(ends), max(ends)
        changes = study.compare(ends[last], ends[first], _joint_level(study))
        bias, variance, loss = (
            _change(*changes.loc[term, ["difference", "low", "high"]])
            for term in ("bias", "variance", "loss")
        )
        yield (
            f"For {model}, as {keys[0]} goes from {float(first):.7g} to {float(last):.7g}, the "
            f"{_bias_name(group[0])} {bias}, the variance {variance}, and the loss {loss}."
        )


def _change(difference: float, low: float, high: float) -> str:
    if low > 0 or high < 0:
        return f"{'rises' if low > 0 else 'falls'} by {number(abs(difference))}"
    return "shows no clear change"


def _hardest_class(result: Result) -> str:
    if not has_classes(result):
        return ""
    classes = result.per_class(None)
    label = classes["loss"].idxmax()
    loss, count = classes.loc[label, "loss"], int(classes.loc[label, "examples"])
    if len(classes) < 2 or count < _FEW_EXAMPLES or not loss >= 1.5 * result.loss > 0:
        return ""
    return (
        f"On this test set, it does worst on the class “{label}”: a loss of "
        f"{number(loss)} over {count:,} examples, against {number(result.loss)} over all. The "
        "classes' figures have no intervals."
    )
