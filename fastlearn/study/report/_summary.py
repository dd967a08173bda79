"""Decompositions as the frame that pictures and pages are made from."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from fastlearn.study.decomposition._losses import TERMS
from fastlearn.study.decomposition._result import Result
from fastlearn.study.decomposition._results import column_of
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
