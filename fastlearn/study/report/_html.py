"""Build HTML in which every string is text, unless it was made here."""

import html
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fastlearn.study.report._words import writable

# Longer tables are folded in the page, and cut in a notebook.
MOST_ROWS = 30


class Markup(str):
    """HTML, as opposed to text that must be escaped."""


def join(*children: Any) -> Markup:
    """Join markup, text and lists of them. None is left out."""
    parts = []
    for child in children:
        if isinstance(child, list):
            parts.append(join(*child))
        elif child is not None:
            parts.append(child if isinstance(child, Markup) else _escape(child))
    return Markup("".join(parts))


def tag(name: str, /, *children: Any, **attributes: Any) -> Markup:
    """Return an element. The attribute `class_` is written "class", and `aria_label` "aria-label"."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_escape(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{written}>{join(*children)}</{name}>")


def table(headings: Sequence[str], rows: Iterable[Sequence[Any]], *, n_names: int = 1) -> Markup:
    """Return a table whose first `n_names` columns hold names, and whose others hold numbers."""

    def cells(name: str, row: Sequence[Any]) -> list[Markup]:
        return [
            tag(name, each, style="text-align:left" if at < n_names else None)
            for at, each in enumerate(row)
        ]

    return tag(
        "table",
        tag("thead", tag("tr", cells("th", headings))),
        tag("tbody", [tag("tr", cells("td", row)) for row in rows]),
    )


def scrolling(table: Markup) -> Markup:
    """Let a wide table scroll, and fold a long one."""
    box = tag("div", table, class_="scroll", tabindex=0)
    return folded("Show the table", box) if table.count("<tr>") > MOST_ROWS + 1 else box


def folded(summary: str, *children: Any) -> Markup:
    return tag("details", tag("summary", summary), *children)


def paragraphs(texts: Iterable[str]) -> Markup:
    return join([tag("p", each) for each in texts])


def bullets(texts: Iterable[str]) -> Markup:
    return tag("ul", [tag("li", each) for each in texts])


def definitions(meanings: Mapping[str, str]) -> Markup:
    return tag("dl", [[tag("dt", word), tag("dd", text)] for word, text in meanings.items()])


def aside(text: str) -> Markup:
    return tag("p", text, class_="aside")


def _escape(value: Any) -> Markup:
    return Markup(html.escape(writable(value)))
