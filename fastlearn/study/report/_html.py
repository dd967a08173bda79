"""Build HTML in which every string is text, unless it was made here."""

import html
import re
from collections.abc import Iterable, Sequence
from typing import Any

# Control characters and lone surrogates, which HTML or UTF-8 cannot hold.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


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


def _escape(value: Any) -> Markup:
    return Markup(html.escape(_UNWRITABLE.sub(lambda found: ascii(found[0])[1:-1], str(value))))
