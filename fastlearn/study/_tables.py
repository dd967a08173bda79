"""Results as HTML tables, for the report and for notebooks."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastlearn.study._html import Markup, join, table, tag
from fastlearn.study._losses import TERMS
from fastlearn.study._pictures import main_terms
from fastlearn.study._reading import CONFIDENCE, Gaps, best_of, number
from fastlearn.study._summary import interval_of, name_of

if TYPE_CHECKING:
    from fastlearn.study._result import Decomposition

_MISSING = "–"
_HEADINGS = {
    "train_loss": "training loss",
    "bayes_error": "Bayes error",
    "y_true": "truth",
    "fit_time": "fit (s)",
    "predict_time": "predict (s)",
    "n_degenerate": "replicates not fitted",
}


def heading(column: str, result: "Decomposition") -> str:
    if column == "bias" and result.noise is None:
        return "bias (includes noise)"
    return _HEADINGS.get(column, column.replace("y_true", "truth").replace("_", " "))


def terms_table(results: Sequence["Decomposition"]) -> Markup:
    """Return a row for each configuration, with the least loss in bold."""
    terms = main_terms(results[0])
    extras = _known(results, ["train_loss"])
    best = best_of(results) if len(results) > 1 else None
    rows = [
        [
            _name(tag("strong", name_of(result)) if at == best else name_of(result)),
            *(_above(getattr(result, t), interval_of(result, t, CONFIDENCE)) for t in terms),
            *(_cell(getattr(result, name)) for name in extras),
        ]
        for at, result in enumerate(results)
    ]
    headings = ["configuration", *(heading(name, results[0]) for name in [*terms, *extras])]
    return table(headings, rows)


def single_table(result: "Decomposition") -> Markup:
    """Return a row for each term."""
    rows = []
    for term in _known([result], [*TERMS, "train_loss"]):
        if term != "net_variance" or result.loss_name == "zero_one":
            interval = interval_of(result, term, CONFIDENCE) if term in TERMS else None
            rows.append([heading(term, result), _cell(getattr(result, term)), _range(interval)])
    headings = ["term", "estimate", f"{CONFIDENCE:.0%} interval"]
    return table(headings, rows)


def differences_table(best: "Decomposition", gaps: Gaps) -> Markup:
    terms = [term for term in main_terms(best) if term != "noise"]
    rows = []
    for name, gap in gaps.items():
        figures = gap.loc[terms, ["difference", "low", "high"]].to_numpy(float)
        rows.append([_name(name), *(_above(value, ends) for value, *ends in figures)])
    return table(["configuration", *(heading(term, best) for term in terms)], rows)


def costs_table(results: Sequence["Decomposition"]) -> Markup:
    columns = _known(results, ["path", "model_size", "fit_time", "predict_time"])
    columns += ["n_degenerate"] if any(result.n_degenerate for result in results) else []
    rows = [
        [_name(name_of(result)), *(_cell(getattr(result, name)) for name in columns)]
        for result in results
    ]
    return table(["configuration", *(heading(name, results[0]) for name in columns)], rows)


def classes_table(result: "Decomposition") -> Markup:
    frame = result.per_class()
    columns = ["examples", *main_terms(result)]
    rows = [
        [_name(label), *map(_cell, row)] for label, *row in frame[columns].itertuples(name=None)
    ]
    return table(["class", *(heading(name, result) for name in columns)], rows)


def examples_table(result: "Decomposition", most: int) -> Markup | None:
    """Return the test rows with the highest loss, or None if none has any."""
    frame = result.per_example()
    frame = frame[frame["loss"] > 0].sort_values("loss", ascending=False, kind="stable").head(most)
    if frame.empty:
        return None
    # Of several outputs, the first few.
    truths, mains = (
        [name for name in frame if name.startswith(start)][:3]
        for start in ("y_true", "main_prediction")
    )
    labels, terms = truths + mains, main_terms(result)
    show = str if result.loss_name != "squared_error" else lambda value: f"{value:.6g}"
    rows = [
        [
            index,
            *(_name(show(each)) for each in row[: len(labels)]),
            *map(_cell, row[len(labels) :]),
        ]
        for index, *row in frame[labels + terms].itertuples(name=None)
    ]
    headings = ["row", *(heading(name, result) for name in labels + terms)]
    return table(headings, rows, n_names=1 + len(labels))


def _known(results: Sequence["Decomposition"], names: list[str]) -> list[str]:
    return [name for name in names if any(getattr(each, name) is not None for each in results)]


def _name(text: Any) -> Markup:
    """Keep a name's direction of writing to itself."""
    return tag("bdi", text)


def _cell(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return _MISSING if math.isnan(value) else number(float(value))
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    return _MISSING if value is None else str(value)


def _range(interval: Sequence[float] | None) -> str:
    if interval is None or any(map(math.isnan, interval)):
        return _MISSING
    return f"{number(interval[0])} to {number(interval[1])}"


def _above(value: float, interval: Sequence[float] | None) -> str:
    """Return a number, with its interval in small print."""
    if interval is None:
        return _cell(value)
    return join(_cell(value), Markup("<br>"), tag("small", _range(interval)))
