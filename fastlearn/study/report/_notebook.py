"""Results as a notebook shows them: the decision and the terms. The notebook supplies the style."""

from collections.abc import Sequence

from fastlearn.study.decomposition._result import Result
from fastlearn.study.decomposition._results import remarks_of
from fastlearn.study.report._cautions import cautions
from fastlearn.study.report._decision import Decision
from fastlearn.study.report._html import MOST_ROWS, paragraphs, tag
from fastlearn.study.report._summary import loss_label
from fastlearn.study.report._tables import terms_table
from fastlearn.study.report._words import CONFIDENCE, count


def notebook_view(title: str, results: Sequence[Result]) -> str:
    """Return the HTML of results under one loss."""
    decision, first, small_print = Decision(results), results[0], cautions(results)
    shown = list(results)
    if len(results) > MOST_ROWS:
        shown = sorted(results, key=lambda each: (each is not decision.best, each.loss))[:MOST_ROWS]
        small_print.insert(0, f"These are the best {MOST_ROWS}; to_frame() has all.")
    if first.n_replicates > 1:
        small_print.insert(0, f"The ranges are {CONFIDENCE:.0%} intervals.")
    facts = f": {loss_label(first)}, {count(first.n_replicates, 'replicate')}"
    summary = {} if decision.is_of_stages else decision.summary()
    view = tag(
        "div",
        tag("p", tag("strong", title), facts),
        [tag("p", tag("strong", f"{topic}."), f" {text}") for topic, text in summary.items()],
        paragraphs(remarks_of(results)),
        terms_table(decision, shown),
        tag("p", tag("small", " ".join(small_print))),
    )
    return str(view)
