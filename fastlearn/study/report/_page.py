"""A study as one self-contained HTML page. It leads with the decision."""

import os
import re
from collections.abc import Mapping
from functools import partial
from importlib import resources
from typing import Any

from fastlearn._data.files import replacing
from fastlearn.study.decomposition._losses import custom_losses
from fastlearn.study.decomposition._result import Result
from fastlearn.study.decomposition._results import Results, remarks_of
from fastlearn.study.report import _details
from fastlearn.study.report._cautions import cautions, cautions_of_method
from fastlearn.study.report._decision import Decision
from fastlearn.study.report._figures import figure, overview, with_unique_ids
from fastlearn.study.report._html import (
    Markup,
    aside,
    bullets,
    definitions,
    folded,
    join,
    paragraphs,
    scrolling,
    tag,
)
from fastlearn.study.report._pictures import plot_learning_curve
from fastlearn.study.report._summary import line_through, loss_label, main_terms, name_of
from fastlearn.study.report._sweeps import describe_sweeps
from fastlearn.study.report._tables import (
    advice_table,
    costs_table,
    differences_table,
    frame_table,
    standings_table,
    terms_table,
)
from fastlearn.study.report._words import count

_HEAD = Markup(
    '<meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">"
    # Otherwise a browser asks the server for one.
    '<link rel="icon" href="data:,">'
)
_MAIN_PREDICTIONS = {
    "zero_one": "majority vote",
    "balanced_zero_one": "majority vote",
    "poisson": "geometric mean",
    "kohavi_wolpert": "shares of the vote",
    "log_loss": "geometric mean, scaled to sum to 1",
}
_SETTING_NAMES = {
    "source": "source",
    "n_rows": "rows to train from",
    "n_groups": "their groups",
    "n_test": "test rows",
    "ordered": "rows in time order",
    "is_weighted": "weighted rows",
    "sampler": "sampler",
    "n_replicates": "replicates",
    "loss": "loss",
    "preprocess": "preprocessing",
    "seed": "seed",
    "fingerprint": "fingerprint of the data",
}


def write_report(study: Results[Result], path: str | os.PathLike[str], groups: Any) -> None:
    """Write the page. A file at `path` is replaced only once the whole page is written."""
    page = _page(study, groups).encode()
    with replacing(path) as file:
        file.write(page)


def _page(whole: Results[Result], groups: Any) -> str:
    parts = whole.by_loss()
    sections = [
        _section(title + f": {loss_label(study[0])}" * (len(parts) > 1), body)
        for study in parts.values()
        for title, body in _bodies(study, groups).items()
        if body is not None
    ]
    title = "Bias and variance"
    style = resources.files(__package__).joinpath("_page.css").read_text(encoding="utf-8")
    losses, first = " and ".join(loss_label(each[0]) for each in parts.values()), whole[0]
    facts = (
        f"{count(len(whole) // len(parts), 'configuration')}, {losses}, "
        f"{count(first.n_replicates, 'replicate')}"
    )
    head = tag("head", _HEAD, tag("title", f"{title}: {facts}"), tag("style", Markup(style)))
    body = tag("body", tag("main", tag("h1", title), aside(facts), sections))
    return with_unique_ids(f"<!DOCTYPE html>\n{tag('html', head, body, lang='en')}\n")


def _bodies(study: Results[Result], groups: Any) -> dict[str, Markup | None]:
    """Return the sections for one loss, by their titles."""
    decision = Decision(study)
    best, results = decision.best, decision.results
    # Then the learning curve has drawn all there is.
    is_one_curve = 1 < len(results) == len(line_through(best, "train_size", results))
    return {
        "The best model": join(
            _lead(decision.on_the_best()),
            scrolling(standings_table(decision)),
            [tag("p", each, class_="remark") for each in remarks_of(study)],
        ),
        "What to do": _what_to_do(decision),
        "Learning curve": _learning_curve(decision),
        "Bias and variance": join(
            paragraphs([decision.on_the_terms(), *describe_sweeps(results, decision.level)]),
            None if is_one_curve else overview(results),
            scrolling(terms_table(decision, results)),
        ),
        "Differences": _differences(decision),
        "Classes": _details.classes(best),
        "Groups": _details.groups(best, groups),
        "Hardest examples": _details.hardest_examples(decision),
        "Seed or data": _details.seeds(decision),
        "Diversity": _details.diversity(decision),
        "Instability": _details.instability(decision),
        "Scores and statistics": _details.stability(decision),
        "Bear in mind": bullets(cautions(results) + cautions_of_method(study)),
        "What was run": _what_was_run(study),
        "The words": _glossary(best),
    }


def _lead(sentences: list[str]) -> Markup:
    first, *others = sentences
    return join(tag("p", first, class_="lead"), tag("p", " ".join(others)) if others else None)


def _what_to_do(decision: Decision) -> Markup | None:
    if decision.is_of_stages:
        return None
    lead, steps = _lead(decision.on_what_to_do()), advice_table(decision)
    if not steps:
        return lead
    remark = aside(
        f"A gain is the fall in the {loss_label(decision.best)} of {name_of(decision.best)}. It is clear "
        "if its interval lies above 0, and it is at least 1% of the loss."
    )
    return join(lead, scrolling(steps), remark)


def _learning_curve(decision: Decision) -> Markup:
    best, curve = decision.best, decision.curve
    if curve is None:
        return tag(
            "p",
            "This study has one size of training set. Several training sizes give a learning curve, "
            "and the default sampler gives one with a forecast.",
        )
    sizes = [
        f"{each.train_size:,}{' (forecast)' * each.is_forecast}" for each in curve.itertuples()
    ]
    numbers = frame_table(curve.assign(train_size=sizes), ["train_size"], main_terms(best), best)
    caption = f"The terms of {name_of(best)}, and of the same learner on other numbers of rows."
    return join(
        tag("p", " ".join(decision.on_the_curve())),
        figure(caption, partial(plot_learning_curve, curve, best)),
        folded("Show the numbers", scrolling(numbers)),
    )


def _differences(decision: Decision) -> Markup | None:
    n_others = len(decision.results) - 1
    if not n_others or decision.best.n_replicates < 2:
        return None
    widened = " They are widened so that those of a column all hold together." * (n_others > 1)
    remark = aside(
        f"Each configuration minus {name_of(decision.best)}, on the same replicates and test rows. An "
        f"interval that holds 0 does not show a difference.{widened}"
    )
    return join(remark, scrolling(differences_table(decision)))


def _what_was_run(study: Results[Result]) -> Markup:
    settings = study.settings
    for key in ("loss", "sampler"):
        if options := settings.pop(f"{key}_options", None):
            settings[key] += f" ({_as_text(options)})"
    sizes = sorted({result.train_size for result in study if result.train_size})
    settings["rows in a replicate"] = ", ".join(f"{size:,}" for size in sizes) or None
    origins = [result._configuration for result in study]
    estimators = definitions({each.name: repr(each.estimator) for each in origins})
    order = [key for key in dict.fromkeys([*_SETTING_NAMES, *settings]) if key in settings]
    shown = {
        _SETTING_NAMES.get(key, key.replace("_", " ")): _as_text(settings[key])
        for key in order
        if settings[key] is not None and settings[key] is not False
    }
    return join(
        bullets(study.notes) if study.notes else None,
        definitions(shown),
        folded("Show each configuration's estimator", estimators),
        tag("h3", "Cost of a replicate"),
        scrolling(costs_table(study)),
    )


def _as_text(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key}: {_as_text(each)}" for key, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(_as_text, value))
    return "yes" if value is True else str(value)


def _glossary(result: Result) -> Markup:
    is_zero_one = result.biased_variance is not None
    usual = "mean, on the scale of the loss's link" if custom_losses(result._loss) else "mean"
    main = _MAIN_PREDICTIONS.get(result.loss_name, usual)
    truth = (
        "the observed target, noise and all" if result.noise is None else "the best possible one"
    )
    meanings = {
        "replicate": "The learner, fitted on one sample of the training data.",
        "main prediction": f"The replicates' {main}.",
        "bias": f"How far the main prediction is from {truth}.",
        "variance": "How far a replicate is from the main prediction, on average.",
    }
    if is_zero_one:
        meanings["net variance"] = (
            "What the variance adds to the loss. It hurts where the main prediction is right, and "
            "helps where that is wrong, so it can be negative."
        )
    if result.noise is not None:
        meanings["noise"] = "What the randomness of the targets adds to the loss." + (
            " Under 0/1 loss it depends on the learner: the Bayes error is the least loss possible."
            * is_zero_one
        )
    parts = ["bias", "net variance" if is_zero_one else "variance"]
    parts += [] if result.noise is None else ["noise"]
    meanings["loss"] = f"The mean {loss_label(result)} of a replicate: {' + '.join(parts)}."
    return definitions(meanings)


def _section(title: str, body: Markup) -> Markup:
    return tag("section", tag("h2", title), body, id=re.sub(r"\W+", "-", title.lower()))
