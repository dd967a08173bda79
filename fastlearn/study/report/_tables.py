"""Frames of results as HTML tables, for the report and for notebooks."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastlearn.study.decomposition._loss import TERMS
from fastlearn.study.decomposition._result import Result
from fastlearn.study.report._decision import ACTIONS, Decision
from fastlearn.study.report._html import Markup, join, table, tag
from fastlearn.study.report._ranking import gap
from fastlearn.study.report._summary import interval_of, main_terms, name_of, summarize
from fastlearn.study.report._words import CONFIDENCE, number

if TYPE_CHECKING:
    import pandas as pd

_MISSING = "–"
_HEADINGS = {
    "name": "configuration",
    "train_size": "rows",
    "train_loss": "training loss",
    "bayes_error": "Bayes error",
    "std": "standard deviation",
    "fit_time": "fit (s)",
    "predict_time": "predict (s)",
    "n_degenerate": "replicates not fitted",
}


def heading(column: str, result: Result) -> str:
    if column in ("bias", "member_bias") and result.noise is None:
        return f"{column.replace('_', ' ')} (includes noise)"
    return _HEADINGS.get(column, column.replace("y_true", "truth").replace("_", " "))


def frame_table(
    frame: "pd.DataFrame",
    names: Sequence[str],
    terms: Sequence[str],
    result: Result,
    *,
    in_loss_units: bool = True,
) -> Markup:
    """Return some columns of names, and some of numbers above their intervals.

    A column without a value is left out. Numbers in the units of the result's loss share their decimals.
    Names are bold where the column `is_bold` says so.
    """
    figures = NumberFormat(result.loss if in_loss_units else math.nan)
    terms = [term for term in terms if term in frame and frame[term].notna().any()]
    rows = [
        [
            *(name_cell(tag("strong", row[k]) if row.get("is_bold") else row[k]) for k in names),
            *(figures.both(row[k], (row.get(f"{k}_low"), row.get(f"{k}_high"))) for k in terms),
        ]
        for row in frame.to_dict("records")
    ]
    return table([heading(each, result) for each in (*names, *terms)], rows, n_names=len(names))


def terms_table(decision: Decision, results: Sequence[Result]) -> Markup:
    """Return a row for each configuration, with the best in bold; or for one, a row for each term."""
    best = decision.best
    if len(decision.results) == 1:
        return _single_table(best)
    frame, terms = summarize(results, CONFIDENCE), [*main_terms(best), "bayes_error", "train_loss"]
    frame["is_bold"] = [each is best and decision.has_winner for each in results]
    return frame_table(
        frame.drop(columns="bayes_error_low", errors="ignore"), ["name"], terms, best
    )


def standings_table(decision: Decision) -> Markup:
    import pandas as pd

    frame = pd.DataFrame(decision.standings())
    return frame_table(
        frame, ["name"], ["loss", "balanced loss", "rare rows missed"], decision.best
    )


def _single_table(result: Result) -> Markup:
    figures, rows = NumberFormat(result.loss), []
    for term in (*TERMS, "train_loss"):
        value = getattr(result, term)
        if value is not None and (term != "net_variance" or result.biased_variance is not None):
            interval = interval_of(result, term, CONFIDENCE) if term in TERMS else None
            rows.append([heading(term, result), figures.one(value), figures.range(interval)])
    return table(["term", "estimate", f"{CONFIDENCE:.0%} interval"], rows)


def advice_table(decision: Decision) -> Markup:
    figures = NumberFormat(decision.best.loss / 10)
    rows = [
        [
            ACTIONS[each.action],
            each.evidence,
            figures.both(each.gain, (each.gain_low, each.gain_high)),
        ]
        for each in decision.advice.itertuples()
        if each.action != "none"
    ]
    return table(["step", "evidence", "gain"], rows, n_names=2) if rows else join()


def differences_table(decision: Decision) -> Markup:
    best, figures, rows = decision.best, NumberFormat(decision.best.loss), []
    terms = [term for term in main_terms(best) if term != "noise"]
    for other in sorted(decision.results, key=lambda each: each.loss):
        if other is not best:
            gaps = (gap(other, best, term, decision.level) for term in terms)
            rows.append([name_cell(name_of(other)), *(figures.both(k[0], k[1:]) for k in gaps)])
    return table(["configuration", *(heading(term, best) for term in terms)], rows)


def costs_table(results: Sequence[Result]) -> Markup:
    frame = summarize(results, None).assign(path=[each.path for each in results])
    if any(each.n_degenerate for each in results):
        frame["n_degenerate"] = [each.n_degenerate for each in results]
    columns = ["path", "model_size", "fit_time", "predict_time", "n_degenerate"]
    return frame_table(frame, ["name"], columns, results[0], in_loss_units=False)


class NumberFormat:
    """Writes a table's numbers with the same decimals: those that give `scale` three digits."""

    def __init__(self, scale: float) -> None:
        is_moderate = 1e-4 <= scale < 1e9
        self._decimals = max(2 - math.floor(math.log10(scale)), 0) if is_moderate else None

    def one(self, value: Any) -> str:
        if isinstance(value, int | np.integer):
            return f"{value:,}"
        if not isinstance(value, float | np.floating):
            return _MISSING if value is None else str(value)
        value = float(value)
        if self._decimals is None or not abs(value) < 10.0 ** (6 - self._decimals):
            return _MISSING if math.isnan(value) else number(value)
        # Rounding must not hide on which side of zero an interval ends.
        if abs(value) > 1e-9 * 10.0**-self._decimals and not round(value, self._decimals):
            return f"{value:.1g}".replace("-", "−")
        return f"{value:z,.{self._decimals}f}".replace("-", "−")

    def range(self, interval: Sequence[Any] | None) -> str:
        ends = [_MISSING] if interval is None else list(map(self.one, interval))
        return _MISSING if _MISSING in ends else " to ".join(ends)

    def both(self, value: Any, interval: Sequence[Any]) -> str:
        """Return a number, above its interval in small print if it has one."""
        if (ends := self.range(interval)) == _MISSING:
            return self.one(value)
        return join(self.one(value), Markup("<br>"), tag("small", ends))


def name_cell(text: Any) -> Markup:
    """Keep a name's direction of writing to itself."""
    return tag("bdi", text)
