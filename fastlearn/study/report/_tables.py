"""Results as HTML tables, for the report and for notebooks."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastlearn.study.decomposition._losses import TERMS
from fastlearn.study.decomposition._result import Result
from fastlearn.study.report._findings import CONFIDENCE, Gaps, best_of, number
from fastlearn.study.report._html import Markup, join, table, tag
from fastlearn.study.report._summary import has_classes, interval_of, main_terms, name_of

_MISSING = "–"
_MOST_OUTPUTS = 3
_HEADINGS = {
    "train_loss": "training loss",
    "bayes_error": "Bayes error",
    "y_true": "truth",
    "fit_time": "fit (s)",
    "predict_time": "predict (s)",
    "n_degenerate": "replicates not fitted",
}


def heading(column: str, result: Result) -> str:
    if column == "bias" and result.noise is None:
        return "bias (includes noise)"
    return _HEADINGS.get(column, column.replace("y_true", "truth").replace("_", " "))


def terms_table(results: Sequence[Result]) -> Markup:
    """Return a row for each configuration, with the least loss in bold."""
    best = results[best_of(results)]
    terms, extras = main_terms(best), _known(results, ["bayes_error", "train_loss"])
    figures, rows = _NumberFormat(best.loss), []
    for result in results:
        is_marked = result is best and len(results) > 1
        rows.append(
            [
                _name(tag("strong", name_of(result)) if is_marked else name_of(result)),
                *(
                    figures.both(getattr(result, t), interval_of(result, t, CONFIDENCE))
                    for t in terms
                ),
                *(figures.one(getattr(result, name)) for name in extras),
            ]
        )
    return table(["configuration", *(heading(name, best) for name in terms + extras)], rows)


def single_table(result: Result) -> Markup:
    """Return a row for each term."""
    figures, rows = _NumberFormat(result.loss), []
    for term in _known([result], [*TERMS, "train_loss"]):
        if term != "net_variance" or result.biased_variance is not None:
            interval = interval_of(result, term, CONFIDENCE) if term in TERMS else None
            value = figures.one(getattr(result, term))
            rows.append([heading(term, result), value, figures.range(interval)])
    return table(["term", "estimate", f"{CONFIDENCE:.0%} interval"], rows)


def differences_table(best: Result, gaps: Gaps) -> Markup:
    terms = [term for term in main_terms(best) if term != "noise"]
    figures, rows = _NumberFormat(best.loss), []
    for name, gap in gaps.items():
        by_term = gap.loc[terms, ["difference", "low", "high"]].to_numpy(float)
        rows.append([_name(name), *(figures.both(value, ends) for value, *ends in by_term)])
    return table(["configuration", *(heading(term, best) for term in terms)], rows)


def costs_table(results: Sequence[Result]) -> Markup:
    columns = _known(results, ["path", "model_size", "fit_time", "predict_time"])
    columns += ["n_degenerate"] if any(result.n_degenerate for result in results) else []
    rows = [
        [_name(name_of(result)), *(_cell(getattr(result, name)) for name in columns)]
        for result in results
    ]
    return table(["configuration", *(heading(name, results[0]) for name in columns)], rows)


def classes_table(result: Result) -> Markup:
    terms, figures = main_terms(result), _NumberFormat(result.loss)
    rows = [
        [_name(label), _cell(count), *map(figures.one, row)]
        for label, count, *row in result.per_class(None)[["examples", *terms]].itertuples(name=None)
    ]
    return table(["class", "examples", *(heading(name, result) for name in terms)], rows)


def examples_table(result: Result, most: int) -> Markup | None:
    """Return the test rows with the highest loss, or None if none has any."""
    frame = result.per_example()
    frame = frame[frame["loss"] * frame.get("weight", 1) > 0].nlargest(most, "loss")
    if frame.empty:
        return None
    labels = [
        name
        for start in ("y_true", "main_prediction")
        for name in [each for each in frame if each.startswith(start)][:_MOST_OUTPUTS]
    ]
    terms, figures = main_terms(result), _NumberFormat(frame["loss"].min())
    show = str if has_classes(result) else "{:.6g}".format
    columns = [frame.index]
    columns += [[_name(show(each)) for each in frame[name]] for name in labels]
    columns += [list(map(figures.one, frame[term])) for term in terms]
    headings = ["row", *(heading(name, result) for name in labels + terms)]
    return table(headings, zip(*columns, strict=True), n_names=1 + len(labels))


class _NumberFormat:
    """Writes a table's numbers with the same decimals: those that give `scale` three digits."""

    def __init__(self, scale: float) -> None:
        is_moderate = 1e-4 <= scale < 1e9
        self._decimals = max(2 - math.floor(math.log10(scale)), 0) if is_moderate else None

    def one(self, value: float | None) -> str:
        if value is None or self._decimals is None or not abs(value) < 1e9:
            return _cell(value)
        # Rounding must not hide on which side of zero an interval ends.
        if abs(value) > 1e-9 * 10.0**-self._decimals and not round(value, self._decimals):
            return f"{value:.1g}".replace("-", "−")
        return f"{value:z,.{self._decimals}f}".replace("-", "−")

    def range(self, interval: Sequence[float] | None) -> str:
        return _MISSING if interval is None else " to ".join(map(self.one, interval))

    def both(self, value: float, interval: Sequence[float] | None) -> str:
        """Return a number, above its interval in small print."""
        if interval is None:
            return self.one(value)
        return join(self.one(value), Markup("<br>"), tag("small", self.range(interval)))


def _known(results: Sequence[Result], names: list[str]) -> list[str]:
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
