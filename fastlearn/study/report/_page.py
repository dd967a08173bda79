"""A study as one self-contained HTML page, and results as a notebook shows them."""

import os
import re
from collections.abc import Mapping
from importlib import resources
from typing import Any

from fastlearn._data.files import replacing
from fastlearn.study.decomposition._result import Result
from fastlearn.study.decomposition._results import Results, remarks_of
from fastlearn.study.report import _tables
from fastlearn.study.report._findings import (
    CONFIDENCE,
    Gaps,
    best_of,
    cautions,
    cautions_of_method,
    findings,
    gaps_to_best,
)
from fastlearn.study.report._html import Markup, join, tag
from fastlearn.study.report._summary import has_classes, loss_label, name_of

_HARDEST_EXAMPLES = 15
# Longer tables are folded in the page, and cut in a notebook.
_MOST_ROWS = 30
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


def write_report(study: Results[Result], path: str | os.PathLike[str]) -> None:
    """Write the page. A file at `path` is replaced only once the whole page is written."""
    page = _page(study).encode()
    with replacing(path) as file:
        file.write(page)


def notebook_view(shown: Any) -> str:
    """Return the HTML of a study or a decomposition. The notebook supplies the style."""
    if isinstance(shown, Results) and len(parts := shown.by_loss()) > 1:
        return "".join(map(notebook_view, parts.values()))
    if isinstance(shown, Result):
        title, first = f"Decomposition of {name_of(shown)}", shown
        body, remarks = _tables.single_table(shown), cautions([shown])
    else:
        results = list(shown)
        title, first = f"Study of {_count(len(results), 'configuration')}", results[0]
        remarks = cautions(results)
        if len(results) > _MOST_ROWS:
            remarks.insert(0, f"These {_MOST_ROWS} have the least loss; to_frame() has all.")
            results = sorted(results, key=lambda result: result.loss)[:_MOST_ROWS]
        if first.n_replicates > 1:
            remarks.insert(0, f"The ranges are {CONFIDENCE:.0%} intervals.")
        body = _tables.terms_table(results)
    lead = [tag("p", tag("strong", title), f": {_facts(first)}")]
    lead += (tag("p", each) for each in remarks_of([shown] if first is shown else shown))
    return str(
        tag("div", lead, body, tag("p", tag("small", " ".join(remarks))) if remarks else None)
    )


def _page(whole: Results[Result]) -> str:
    parts = whole.by_loss()
    sections = [
        _sections(study, suffix=f": {loss_label(study[0])}" if len(parts) > 1 else "")
        for study in parts.values()
    ]
    title = "Bias and variance"
    style = resources.files(__package__).joinpath("_page.css").read_text(encoding="utf-8")
    losses, first = " and ".join(loss_label(each[0]) for each in parts.values()), whole[0]
    facts = (
        f"{_count(len(whole) // len(parts), 'configuration')}, {losses}, "
        f"{_count(first.n_replicates, 'replicate')}"
    )
    head = tag("head", _HEAD, tag("title", f"{title}: {facts}"), tag("style", Markup(style)))
    body = tag("body", tag("main", tag("h1", title), _aside(facts), sections))
    return f"<!DOCTYPE html>\n{tag('html', head, body, lang='en')}\n"


def _sections(study: Results[Result], suffix: str) -> list[Markup]:
    """Return the page for one loss. `suffix` tells its headings from those of another."""
    from fastlearn.study.report import _figures

    results = list(study)
    best, gaps = study[best_of(study)], gaps_to_best(study)
    caveats = [tag("h3", "Bear in mind"), _list(cautions(results) + cautions_of_method(study))]
    bodies = {
        "What it shows": [_list(remarks_of(results) + findings(study, gaps)), caveats],
        "Pictures": _figures.overview(results),
        "Terms": _terms(study),
        "Differences": _differences(best, gaps) if gaps else None,
        "Classes": _classes(best, _figures.classes(best)) if has_classes(best) else None,
        "Hardest examples": _examples(best),
        "What was run": _what_was_run(study),
        "The words": _glossary(best),
    }
    return [_section(title + suffix, body) for title, body in bodies.items() if body is not None]


def _facts(result: Result) -> str:
    return f"{loss_label(result)}, {_count(result.n_replicates, 'replicate')}"


def _terms(study: Results[Result]) -> Markup:
    if len(study) == 1:
        return join(_scrolling(_tables.single_table(study[0])))
    remark = _aside("The configuration with the least loss is in bold.")
    return join(remark, _scrolling(_tables.terms_table(list(study)), len(study)))


def _differences(best: Result, gaps: Gaps) -> Markup:
    widened = " They are widened so that those of a column all hold together." * (len(gaps) > 1)
    remark = _aside(
        f"Each configuration minus {name_of(best)}, on the same replicates and test rows. An interval "
        f"that holds 0 does not show a difference.{widened}"
    )
    return join(remark, _scrolling(_tables.differences_table(best, gaps), len(gaps)))


def _classes(best: Result, figure: Markup) -> Markup:
    table = _scrolling(_tables.classes_table(best), len(best.per_class(None)))
    return join(figure, table)


def _examples(best: Result) -> Markup:
    table = _tables.examples_table(best, _HARDEST_EXAMPLES)
    if table is None:
        return join(tag("p", f"{name_of(best)} has no loss on any row."))
    remark = _aside(
        f"The test rows on which {name_of(best)} has the highest loss. A row's number is its "
        "position, from 0, in the data or in the separate test set. It is not a file's row number, "
        "as rows that were left out do not count: the command's examples.csv lists both, as "
        "position and row."
    )
    return join(remark, _scrolling(table))


def _what_was_run(study: Results[Result]) -> Markup:
    settings = study.settings
    for key in ("loss", "sampler"):
        if options := settings.pop(f"{key}_options", None):
            settings[key] += f" ({_as_text(options)})"
    sizes = sorted({result.train_size for result in study if result.train_size})
    settings["rows in a replicate"] = ", ".join(f"{size:,}" for size in sizes) or None
    origins = [result._configuration for result in study]
    estimators = _definitions({each.name: repr(each.estimator) for each in origins})
    order = [key for key in dict.fromkeys([*_SETTING_NAMES, *settings]) if key in settings]
    shown = {
        _SETTING_NAMES.get(key, key.replace("_", " ")): _as_text(settings[key])
        for key in order
        if settings[key] is not None and settings[key] is not False
    }
    return join(
        _list(study.notes) if study.notes else None,
        _definitions(shown),
        tag("details", tag("summary", "Show each configuration's estimator"), estimators),
        tag("h3", "Cost of a replicate"),
        _scrolling(_tables.costs_table(list(study)), len(study)),
    )


def _as_text(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key}: {_as_text(each)}" for key, each in value.items())
    return "yes" if value is True else str(value)


def _glossary(result: Result) -> Markup:
    is_zero_one = result.biased_variance is not None
    main = _MAIN_PREDICTIONS.get(result.loss_name, "mean")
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
    return join(_definitions(meanings))


def _section(title: str, *children: Any) -> Markup:
    return tag("section", tag("h2", title), *children, id=re.sub(r"\W+", "-", title.lower()))


def _scrolling(table: Markup, n_rows: int = 0) -> Markup:
    box = tag("div", table, class_="scroll", tabindex=0)
    return tag("details", tag("summary", "Show the table"), box) if n_rows > _MOST_ROWS else box


def _list(items: list[str]) -> Markup:
    return tag("ul", [tag("li", item) for item in items])


def _definitions(meanings: Mapping[str, str]) -> Markup:
    return tag("dl", [[tag("dt", word), tag("dd", text)] for word, text in meanings.items()])


def _aside(text: str) -> Markup:
    return tag("p", text, class_="aside")


def _count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"
