"""A study's pictures as inline SVG, made without pyplot. Importing this imports Matplotlib."""

import io
import itertools
import re
import threading
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from fastlearn.study.decomposition._result import Result
from fastlearn.study.report._html import Markup, tag
from fastlearn.study.report._pictures import fitting_kind, plot_decomposition, plot_study
from fastlearn.study.report._summary import by_model, name_of, varying

# Matplotlib's settings belong to the process, and a page changes them while it draws.
_DRAWING = threading.Lock()
_LEAST_SCALE = 0.62
# Where an id starts, or a reference to one. Only inside a tag, so never in a user's text.
_SVG_ID = re.compile(r'(?: id="|href="#|url\(#)(?=[^<>]*>)')
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


def overview(results: list[Result]) -> list[Markup]:
    """Return the picture of the whole study, and then of each model's sweep."""
    if len(results) == 1:
        caption = f"The terms of {name_of(results[0])}."
        return [figure(caption, partial(plot_decomposition, results[0], "bars"))]
    figures = [_picture_of(results, "All configurations")]
    groups = by_model(results)
    for model, group in groups.items():
        if len(groups) > 1 and len(group) > 1 and fitting_kind(group) != "bars":
            figures.append(_picture_of(group, str(model)))
    return figures


def _picture_of(results: list[Result], subject: str) -> Markup:
    kind, keys = fitting_kind(results), varying(results)
    has_intervals = results[0].n_replicates > 1
    draw = partial(plot_study, results, kind)
    # A figure for each panel, so that they can stack on a narrow screen.
    panels = [partial(draw, terms=term) for term in ("loss", "bias", "variance")]
    if kind == "bars":
        lines = " Thin lines are intervals." if has_intervals else ""
        return figure(f"{subject}: the loss and its parts.{lines}", draw)
    if kind == "heat_map":
        caption = f"{subject}: the terms over {' and '.join(keys)}. The least loss is outlined."
        return figure(caption, *panels)
    bands = " Bands are intervals." if has_intervals else ""
    is_one_curve = len(keys) == 1 and len(by_model(results)) == 1
    caption = f"{subject}: the terms by {' and '.join(keys)}.{bands}"
    return figure(caption, *([draw] if is_one_curve else panels))


def figure(caption: str, *panels: Callable[..., Any]) -> Markup:
    """Return pictures side by side, under their caption. Each panel draws on `ax`."""
    drawn = []
    for draw in panels:
        svg, inches = _svg(draw)
        # On a phone it scrolls, rather than shrink until it cannot be read.
        size = f"flex:1 0 {inches * _LEAST_SCALE:.2f}in;max-width:{inches:.2f}in"
        drawn.append(tag("div", svg, role="img", aria_label=caption, style=size))
    row = tag("div", drawn, class_="panels scroll", tabindex=0)
    return tag("figure", tag("figcaption", caption), row)


def with_unique_ids(page: str) -> str:
    """Number the ids in each picture of a page, since equal shapes get equal ids in all of them."""
    numbers = itertools.count()

    def renumbered(picture: re.Match[str]) -> str:
        return _SVG_ID.sub(rf"\g<0>{next(numbers)}-", picture[0])

    return re.sub(r"<svg.*?</svg>", renumbered, page, flags=re.DOTALL)


def _svg(draw: Callable[..., Any]) -> tuple[Markup, float]:
    """Return a picture, and its width in inches.

    Its text stays text, because a browser has fonts for more scripts than Matplotlib finds.
    """
    settings = {"svg.fonttype": "none", "svg.hashsalt": "fastlearn"}
    with _DRAWING, matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        canvas, file = Figure(), io.StringIO()
        draw(ax=canvas)
        canvas.savefig(
            file, format="svg", metadata=_NO_METADATA, bbox_inches="tight", transparent=True
        )
    svg = file.getvalue()
    # Groups are numbered alike in every picture, and nothing refers to them.
    return Markup(re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])), canvas.get_figwidth()
