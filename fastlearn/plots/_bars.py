"""Bars that compare learners, or classes."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastlearn.plots._axes import ABOVE, lighten, panels, use_log_scale, would_flatten
from fastlearn.plots._colors import ink
from fastlearn.plots._levels import label_of
from fastlearn.plots._terms import MAIN_TERMS, Look, Terms, error_bars, looks_of
from fastlearn.plots._text import (
    add_legend,
    isolated,
    name_axis,
    set_ticks,
    shorten_all,
    text_width,
)


def plot_bars(
    frame: Any,
    label: str | None = None,
    *,
    terms: str | Sequence[str] | None = None,
    max_bars: int | None = 30,
    log_x: bool | None = None,
    loss_label: str = "loss",
    ax: Any = None,
) -> Any:
    """Draw a bar for each learner: the parts of its loss end to end, and the loss with its interval.

    A negative net variance lies to the left of zero, and the mark of the loss is then inside the bar.

    Parameters
    ----------
    frame : DataFrame or dict of columns
        A row for each learner and a column for each term. Columns `<term>_low` and `<term>_high` give
        intervals. Without a `noise` column, the bias is labelled as including the noise.
    label : str, default=None
        The column that names the rows; by default the index does.
    terms : str or list of str, default=None
        Columns to draw side by side, each with its interval, in place of the parts of the loss.
    max_bars : int or None, default=30
        Of more rows than this, draw those with the least loss (or first of `terms`), and say so.
    log_x : bool, default=None
        By default the axis is logarithmic if the longest bar would flatten the others. The parts then
        stand side by side.
    loss_label : str, default="loss"
        The name of the loss, such as "0/1 loss".
    ax : Axes or empty Figure, default=None
        Where to draw; by default in a new pyplot figure.

    Returns
    -------
    Axes
    """
    table = Terms(frame, *([] if label is None else [label]))
    table = table if label is None else Terms(table.frame.set_index(label, drop=False))
    table, remark = _extremes(table, terms, max_bars, "lowest")
    labels = shorten_all(map(label_of, table.frame.index), 64)
    return _draw(table, labels, terms, log_x, loss_label, remark, ax)


def plot_classes(
    frame: Any,
    *,
    terms: str | Sequence[str] | None = None,
    max_bars: int | None = 30,
    log_x: bool | None = None,
    loss_label: str = "loss",
    ax: Any = None,
) -> Any:
    """Draw the parts of the loss on each true class, with a line at the loss on all of them.

    Parameters
    ----------
    frame : DataFrame
        As `Decomposition.per_class` returns it: indexed by class, with a column for each term. The
        columns `examples` and `share` are optional, and give the counts and the line.
    terms : str or list of str, default=None
        Columns to draw side by side, in place of the parts of the loss.
    max_bars : int or None, default=30
        Of more classes than this, draw those with the most loss (or first of `terms`), and say so.
    log_x : bool, default=None
        By default the axis is logarithmic if the longest bar would flatten the others. The parts then
        stand side by side.
    loss_label : str, default="loss"
        The name of the loss, such as "0/1 loss".
    ax : Axes or empty Figure, default=None
        Where to draw; by default in a new pyplot figure.

    Returns
    -------
    Axes
    """
    return _draw_groups(frame, ("class", "classes"), terms, max_bars, log_x, loss_label, ax)


def plot_groups(
    frame: Any,
    *,
    terms: str | Sequence[str] | None = None,
    max_bars: int | None = 30,
    log_x: bool | None = None,
    loss_label: str = "loss",
    ax: Any = None,
) -> Any:
    """Draw the parts of the loss on each group of test rows, with a line at the loss on all of them.

    Parameters
    ----------
    frame : DataFrame
        As `Decomposition.per_group` returns it.
    terms, max_bars, log_x, loss_label, ax
        As for `plot_classes`.

    Returns
    -------
    Axes
    """
    return _draw_groups(frame, ("group", "groups"), terms, max_bars, log_x, loss_label, ax)


def _draw_groups(
    frame: Any,
    nouns: tuple[str, str],
    terms: Any,
    max_bars: int | None,
    log_x: bool | None,
    loss_label: str,
    ax: Any,
) -> Any:
    table, overall = Terms(frame), None
    if terms is None and table.has("share") and table.has("loss"):
        mean = float(np.average(table.values("loss"), weights=table.values("share")))
        overall = mean, f"loss on all {nouns[1]}"
    table, remark = _extremes(table, terms, max_bars, "highest")
    labels = shorten_all(map(label_of, table.frame.index), 32)
    has_counts = table.has("examples")
    if has_counts:
        counts = zip(labels, table.values("examples"), strict=True)
        labels = [f"{isolated(label)} ({count:,.0f})" for label, count in counts]
    ax = _draw(table, labels, terms, log_x, loss_label, remark, ax, overall)
    name_axis(ax.yaxis, f"{nouns[0]} (test examples)" if has_counts else nouns[0])
    return ax


def _extremes(table: Terms, terms: Any, most: int | None, end: str) -> tuple[Terms, str]:
    """Return the rows that are drawn, and a remark if those are not all."""
    if most is not None and not (isinstance(most, numbers.Integral) and most > 0):
        raise ValueError(f"max_bars must be a positive integer or None, got {most!r}.")
    if most is None or len(table.frame) <= most:
        return table, ""
    term = table.choose(terms, MAIN_TERMS)[0]
    order = np.argsort(table.values(term) * (1 if end == "lowest" else -1), kind="stable")
    remark = f"the {most} of {len(order):,} with the {end} {term.replace('_', ' ')}"
    return Terms(table.frame.iloc[order[:most]]), remark


def _draw(
    table: Terms,
    labels: list[str],
    terms: Any,
    log_x: bool | None,
    loss_label: str,
    remark: str,
    ax: Any,
    overall: tuple[float, str] | None = None,
) -> Any:
    variance = "variance" if table.variance_is_net() else "net_variance"
    are_parts, terms = terms is None, table.choose(terms, ["noise", "bias", variance, "loss"])
    values = np.array([table.values(term) for term in terms])
    log_x = would_flatten(np.nan_to_num(values).max(axis=0)) if log_x is None else log_x
    # On a logarithmic axis, lengths do not add up.
    is_stacked = are_parts and not log_x
    row_height = 0.24 if is_stacked else 0.1 + 0.14 * len(terms)
    width = 4.9 + 0.075 * max(map(text_width, labels))
    (ax,) = panels(ax, 1, (width, 1.5 + row_height * len(labels)))
    entries = _stack(ax, table, terms) if is_stacked else _side_by_side(ax, table, terms)
    if overall is not None:
        line = ax.axvline(overall[0], color=ink(), linestyle="--", linewidth=0.9)
        entries.append((line, overall[1]))
    ax.axvline(0, color="0.5", linewidth=0.6)
    set_ticks(ax.yaxis, np.arange(len(labels)), labels)
    ax.tick_params(axis="y", length=0)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    # Otherwise the axis ends where a bar starts, which cuts a mark there in half.
    ax.use_sticky_edges = False
    ax.margins(x=0.03)
    lighten(ax, "x")
    ax.spines["left"].set_visible(False)
    name = table.label(terms[0], loss_label) if len(terms) == 1 else loss_label
    name_axis(ax.xaxis, name)
    use_log_scale(ax, "x", values, log_x)
    if remark:
        ax.xaxis.label.set_text(f"{ax.get_xlabel()}\n({remark})")
    if len(entries) > 1:
        add_legend(ax, entries, ncols=2 if len(entries) == 4 else 3, **ABOVE)
    return ax


def _stack(ax: Any, table: Terms, terms: list[str]) -> list[tuple[Any, str]]:
    rows = np.arange(len(table.frame))
    left, right = np.zeros((2, len(rows)))
    entries = []
    for term, look in zip(terms, looks_of(terms), strict=True):
        if term == "loss":
            estimates = table.with_interval(term)
            error_bars(ax, rows, estimates, "x", color=look.color, zorder=3)
            style = {"color": look.color, "markeredgecolor": ax.get_facecolor(), "zorder": 4}
            (artist,) = ax.plot(estimates[0], rows, "o", markeredgewidth=0.7, **style)
        else:
            values = np.nan_to_num(table.values(term))
            starts = np.where(values < 0, left, right)
            artist = ax.barh(rows, values, 0.68, starts, **_fill(look))
            left, right = left + values.clip(max=0), right + values.clip(min=0)
        entries.append((artist, table.label(term)))
    return entries


def _side_by_side(ax: Any, table: Terms, terms: list[str]) -> list[tuple[Any, str]]:
    height, entries = 0.8 / len(terms), []
    for at, (term, look) in enumerate(zip(terms, looks_of(terms), strict=True)):
        rows = np.arange(len(table.frame)) - 0.4 + height * (at + 0.5)
        estimates = table.with_interval(term)
        # A pale bar, so that its interval shows.
        fill = _fill(look._replace(color="0.75") if term == "loss" else look)
        entries.append((ax.barh(rows, estimates[0], height * 0.9, **fill), table.label(term)))
        error_bars(ax, rows, estimates, "x", color=ink(), zorder=3)
    return entries


def _fill(look: Look) -> dict[str, Any]:
    return {"color": look.color, "hatch": look.hatch, "edgecolor": "white", "linewidth": 0}
