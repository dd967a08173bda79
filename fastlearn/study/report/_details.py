"""The page's sections on classes, groups and single rows, and on the questions beyond the terms.

Each returns None if the study has no such answer.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from fastlearn import plots
from fastlearn.study.report._decision import Decision
from fastlearn.study.report._figures import figure
from fastlearn.study.report._hardest import hardest_rows, losses_by_row, recorded_hardest
from fastlearn.study.report._html import Markup, aside, join, paragraphs, scrolling, table, tag
from fastlearn.study.report._pictures import QUESTION_TERMS, plot_study
from fastlearn.study.report._ranking import by_loss
from fastlearn.study.report._summary import (
    diversity_frame,
    has_classes,
    loss_label,
    main_terms,
    name_of,
    summarize,
)
from fastlearn.study.report._tables import NumberFormat, frame_table, heading, name_cell
from fastlearn.study.report._words import CONFIDENCE, count, estimate, number, percent, with_range

_MOST_OUTPUTS = 3
_FEW_EXAMPLES = 10


def classes(best: Any) -> Markup | None:
    if not has_classes(best):
        return None
    return _by_group(best, best.per_class(CONFIDENCE), "class", plots.plot_classes)


def groups(best: Any, labels: Any) -> Markup | None:
    if labels is None:
        return None
    shown = _by_group(best, best.per_group(labels, CONFIDENCE), "group", plots.plot_groups)
    gaps = best.group_gaps(labels, confidence=CONFIDENCE)
    if gaps.empty:
        return shown
    remark = aside(f"Each group minus the largest, “{gaps['reference'].iloc[0]}”.")
    named = gaps.assign(group=list(map(str, gaps.index)))
    return join(shown, remark, scrolling(frame_table(named, ["group"], main_terms(best), best)))


def _by_group(best: Any, frame: Any, noun: str, plot: Any) -> Markup:
    named, said = frame.assign(**{noun: list(map(str, frame.index))}), []
    large = named[named["examples"] >= _FEW_EXAMPLES]
    if len(large) > 1 and best.loss > 0:
        worst = large.iloc[large["loss"].argmax()]
        among = f" of those with {_FEW_EXAMPLES} test rows or more" * (len(large) < len(named))
        clearly = "clearly" if worst.get("loss_low", 0) > best.loss else "not clearly"
        said.append(
            f"The {noun} “{worst[noun]}” has the highest loss{among}: {_estimate(worst, 'loss')}, on "
            f"{count(worst['examples'], 'row')}. That is {clearly} above the {number(best.loss)} on all."
        )
    caption = f"The parts of the loss of {name_of(best)} on each {noun}."
    return join(
        paragraphs(said),
        figure(caption, partial(plot, frame, loss_label=loss_label(best))),
        scrolling(frame_table(named, [noun], ["examples", *main_terms(best)], best)),
    )


def _estimate(row: Any, column: str) -> str:
    ends = [row[f"{column}_low"], row[f"{column}_high"]] if f"{column}_low" in row else None
    return with_range(row[column], ends)


def _featured(decision: Decision, having: Sequence[Any]) -> Any:
    """Return the best of the configurations that have an answer."""
    return decision.best if decision.best in having else by_loss(having)[0]


def seeds(decision: Decision) -> Markup | None:
    if not (results := [each for each in decision.results if each.seed_variance is not None]):
        return None
    one = _featured(decision, [each for each in results if each.seed_variance > 0] or results)
    said = (
        f"Of the variance of {name_of(one)}, {estimate(one, 'seed_variance')} comes from the seed, and "
        f"{estimate(one, 'data_variance')} from the training rows."
    )
    return _question(said, "seeds", results, summarize(results, CONFIDENCE), one)


def diversity(decision: Decision) -> Markup | None:
    results = [each for each in decision.results if each._has_diversity and each.n_replicates > 1]
    if not results:
        return None
    one, frame = _featured(decision, results), diversity_frame(results, CONFIDENCE)
    terms = frame.iloc[results.index(one)]
    said = (
        f"A member of {name_of(one)} has a loss of {number(terms['loss'] + terms['diversity'])} on "
        f"average, and the ensemble has {number(terms['loss'])}. The difference is its diversity: "
        f"{_estimate(terms, 'diversity')}."
    )
    return _question(said, "diversity", results, frame, one)


def _question(said: str, kind: str, results: list[Any], frame: Any, one: Any) -> Markup:
    terms = QUESTION_TERMS[kind]
    caption = f"The {terms[0]} and its parts."
    return join(
        tag("p", said),
        figure(caption, partial(plot_study, results, kind)),
        scrolling(frame_table(frame, ["name"], [*terms, *["noise"] * (kind == "diversity")], one)),
    )


def instability(decision: Decision) -> Markup | None:
    results = [each for each in decision.results if each._has_instability and each.n_replicates > 1]
    if not results or decision.is_of_stages:
        return None
    one = _featured(decision, results)
    frame = one.instability()
    said = [f"Fit {name_of(one)} once, and then again on other training rows."]
    if "disagreement" in frame:
        shares = frame["disagreement"]
        said.append(
            f"On average, {percent(shares.mean())} of its labels change. For "
            f"{percent((shares > 0.5).mean())} of the test rows, most other fits give another label."
        )
    if "mean_absolute_difference" in frame:
        moves, what = (
            frame["mean_absolute_difference"],
            "probability" if has_classes(one) else "prediction",
        )
        said.append(
            f"A {what} moves by {number(moves.mean())} on average, and by {number(moves.quantile(0.95))} "
            "or more for the least stable 5% of the test rows."
        )
    caption = "How far each test row's prediction is from those of other fits."
    return join(tag("p", " ".join(said)), figure(caption, partial(plots.plot_instability, frame)))


def stability(decision: Decision) -> Markup | None:
    """Show the scores of every configuration, and each statistic of the best one that has it."""
    import pandas as pd

    results = [each for each in decision.results if each.n_replicates > 1]
    frames = {
        each: each.stability() for each in results if each.statistics or each._recorded("scoring")
    }
    if not frames:
        return None
    settings, shown = decision.best._state.settings, []
    scores = pd.concat(
        {name_of(k): each for k, each in frames.items()}, names=["name"]
    ).reset_index()
    scores = scores[scores["statistic"].isin(settings["scoring"] or ())]
    spread = partial(frame_table, terms=["mean", "std"], result=decision.best, in_loss_units=False)
    if len(scores):
        shown.append(
            scrolling(spread(scores.rename(columns={"statistic": "score"}), ["name", "score"]))
        )
    for name in settings["statistics"] or ():
        if having := [each for each in frames if name in each.statistics]:
            one = _featured(decision, having)
            frame = frames[one].loc[[name]]
            caption = f"How {name} of {name_of(one)} varies with the training rows."
            shown.append(figure(caption, partial(plots.plot_stability, frame)))
            shown.append(scrolling(spread(frame.reset_index(), ["statistic", "element"])))
    return join(shown)


def hardest_examples(decision: Decision) -> Markup:
    best, record = decision.best, recorded_hardest(decision.best)
    rows = np.array(record["rows"]) if record else hardest_rows(best, decision.results)
    if not len(rows):
        return tag("p", f"{name_of(best)} has no loss on any row.")
    frame = best.per_example().iloc[
        rows if best._rows is None else np.searchsorted(best._rows, rows)
    ]
    show = str if has_classes(best) else "{:.6g}".format
    names = {"row": frame.index} | ({"position": frame["position"]} if "position" in frame else {})
    for start in ("y_true", "main_prediction"):
        for name in [each for each in frame if each.startswith(start)][:_MOST_OUTPUTS]:
            names[heading(name, best)] = map(show, frame[name])
    figures = NumberFormat(frame["loss"].min())
    columns: list[list[str]] = [list(map(name_cell, each)) for each in names.values()]
    columns += [list(map(figures.one, frame[term])) for term in ("loss", "variance")]
    features = record or {"columns": [], "cells": []}
    columns += [list(map(name_cell, each)) for each in zip(*features["cells"], strict=True)]
    headings = [*names, "loss", "variance", *map(name_cell, features["columns"])]
    shown = table(headings, zip(*columns, strict=True), n_names=len(names))
    remark = aside(
        "Rows have the index of their frame, or else their position from 0 in the data or in the "
        "separate test set. The command's examples.csv gives each position's row in the file."
    )
    return join(tag("p", _on_the_examples(decision, rows, record)), scrolling(shown), remark)


def _on_the_examples(decision: Decision, rows: Any, record: dict[str, Any] | None) -> str:
    losses = losses_by_row(decision.best)
    said = [f"These are the test rows on which {name_of(decision.best)} has the highest loss."]
    last = losses[rows[-1]]
    if (n_tied := int((losses == last).sum())) > (losses[rows] == last).sum():
        first = ", first those that the whole study finds hardest" * (len(decision.results) > 1)
        said.append(
            f"{n_tied:,} rows tie at {number(last)}, so a sample of them is shown, with each kind of "
            f"mistake in turn{first}."
        )
    if record is None:
        said.append("This study does not hold their features.")
    elif len(record["columns"]) < record["n_columns"]:
        said.append(
            f"Of their {record['n_columns']:,} features, {len(record['columns'])} are shown."
        )
    return " ".join(said)
