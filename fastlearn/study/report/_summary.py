"""Decompositions as the frame that pictures and pages are made from."""

import numbers
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from fastlearn.study.decomposition._loss import TERMS
from fastlearn.study.decomposition._result import Result
from fastlearn.study.decomposition._results import Results, column_of
from fastlearn.study.decomposition.questions._seeds import SEED_TERMS

if TYPE_CHECKING:
    import pandas as pd


_LOSS_LABELS = {
    "zero_one": "0/1 loss",
    "kohavi_wolpert": "0/1 loss (Kohavi–Wolpert)",
    "brier": "Brier score",
    "log_loss": "log loss",
    "squared_error": "squared error",
    "balanced_zero_one": "balanced 0/1 loss",
    "poisson": "Poisson loss",
}
_MEASURES = ("train_loss", "model_size", "fit_time", "predict_time")


def loss_label(result: Result) -> str:
    return _LOSS_LABELS.get(result.loss_name, result.loss_name)


def name_of(result: Result) -> str:
    return result._configuration.name


def has_classes(result: Result) -> bool:
    return result.classes is not None


def main_terms(result: Result) -> list[str]:
    net = ["net_variance"] if result.biased_variance is not None else []
    return ["loss", "bias", "variance", *net, *([] if result.noise is None else ["noise"])]


def coordinates(result: Result) -> dict[str, Any]:
    """Return what sets a configuration apart from others of its model.

    A parameter that is named like a term, as AdaBoost's `loss` is, gets the prefix "param_".
    """
    varied = {column_of(key): at for key, at in result.varied.items()}
    return varied if result.train_size is None else varied | {"train_size": result.train_size}


def varying(results: Iterable[Result]) -> list[str]:
    """Return the coordinates that take more than one value, in the order of the grid."""
    seen: dict[str, set[str]] = {}
    for result in results:
        for key, value in coordinates(result).items():
            seen.setdefault(key, set()).add(repr(value))
    return [key for key, values in seen.items() if len(values) > 1]


def by_model(results: Iterable[Result]) -> dict[Any, list[Result]]:
    groups: dict[Any, list[Result]] = {}
    for result in results:
        groups.setdefault(result.model, []).append(result)
    return groups


def is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def line_through(point: Result, key: str, results: Iterable[Result]) -> list[Result]:
    """Return the results that differ from one only in a numeric coordinate, in its order.

    None comes last, since it stands for no limit.
    """

    def others(result: Result) -> str:
        return repr((result.model, coordinates(result) | {key: None}))

    if key not in coordinates(point):
        return []
    line = [each for each in results if key in coordinates(each) and others(each) == others(point)]
    by_number = {at: each for each in line if is_number(at := coordinates(each)[key])}
    unlimited = [each for each in line if coordinates(each)[key] is None]
    return [by_number[at] for at in sorted(by_number)] + unlimited[:1]


def interval_of(result: Result, term: str, confidence: float | None) -> tuple[float, float] | None:
    if confidence is None or result.n_replicates < 2:
        return None
    return result.interval(term, confidence)


def summarize(results: Sequence[Result], confidence: float | None) -> "pd.DataFrame":
    """Return a row for each result. Unlike in `Study.to_frame`, a parameter's values keep their types."""
    import pandas as pd

    rows = []
    for result in results:
        row: dict[str, Any] = {"name": name_of(result), "model": result.model}
        row |= {name: getattr(result, name) for name in (*TERMS, *SEED_TERMS, *_MEASURES)}
        if result._shows_only_the_loss:
            row |= dict.fromkeys(TERMS[1:])
        row["train_gap"] = None if result.train_loss is None else result.loss - result.train_loss
        for term in (*TERMS, *SEED_TERMS):
            if row[term] is not None and (interval := interval_of(result, term, confidence)):
                row[f"{term}_low"], row[f"{term}_high"] = interval
        rows.append(row)
    frame = pd.DataFrame(rows)
    places = [coordinates(result) for result in results]
    for key in dict.fromkeys(key for place in places for key in place):
        frame[key] = pd.Series([place.get(key) for place in places], dtype=object)
    return frame


def learning_curve(line: Sequence[Result], confidence: float | None) -> "pd.DataFrame":
    """Return the terms of one setting by `train_size`, with `is_forecast` for those beyond its largest.

    `line` has the setting at each size that was studied. The default sampler adds the forecast and,
    below a single size, what it measured on parts of the pool.
    """
    import pandas as pd

    largest = line[-1]
    if not largest._state.is_calibrated or largest._configuration.stage_of is not None:
        return summarize(line, confidence).assign(is_forecast=False)
    *parts, full = Results[Result](largest._measured_state())
    *smaller, _ = line if len(line) > 1 else [*parts, full]
    n_rows = largest.train_size or full.train_size or 0
    so_far = summarize([*smaller, largest], confidence).assign(is_forecast=False)
    so_far["train_size"] = [*(each.train_size for each in smaller), n_rows]
    ahead = largest.forecast([2 * n_rows, 4 * n_rows], confidence or 0.95).reset_index()
    ahead = ahead[ahead.columns.intersection(so_far.columns)].assign(is_forecast=True)
    return pd.concat([so_far, ahead], ignore_index=True)


def diversity_frame(results: Sequence[Any], confidence: float | None) -> "pd.DataFrame":
    """Like `summarize`, with the terms of each ensemble's members."""
    import pandas as pd

    terms = pd.DataFrame([each._diversity(confidence or 0.95) for each in results])
    terms = terms if confidence else terms.filter(regex="(?<!_low)(?<!_high)$")
    return summarize(results, None).assign(**terms)
