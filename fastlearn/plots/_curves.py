"""Terms against a parameter or the training size."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from fastlearn.plots._axes import ABOVE, BESIDE, lighten, one_or_all, panels, use_log_scale
from fastlearn.plots._levels import Levels, levels_of
from fastlearn.plots._terms import Look, Terms, error_bars, looks_of, nth_look
from fastlearn.plots._text import add_legend, name_axis, set_ticks, shorten_all, text_width
from fastlearn_kernels.arrays import Floats, Ints

_MOST_TICKS = 13
_MOST_MARKERS = 25
# Characters of tick labels that fit side by side in an inch of axis.
_PER_INCH = 12


def plot_curves(
    frame: Any,
    x: str,
    *,
    by: str | None = None,
    terms: str | Sequence[str] | None = None,
    log_x: bool | None = None,
    log_y: bool | None = None,
    loss_label: str = "loss",
    ax: Any = None,
) -> Any:
    """Draw terms against a parameter or the training size, with their intervals as bands.

    Parameters
    ----------
    frame : DataFrame or dict of columns
        A row for each point and a column for each term. Columns `<term>_low` and `<term>_high` give
        a band. Without a `noise` column, the bias is labelled as including the noise.
    x : str
        The column along the x axis. Values that are not numbers, such as None, stand to the right
        of those that are, and are not joined by the line.
    by : str, default=None
        A column that parts the rows into curves. Each term then has a panel of its own.
    terms : str or list of str, default=None
        The columns to draw. By default the loss, its parts and the training loss; with `by`, the
        loss, bias and variance, or only the loss if `ax` is a single axes.
    log_x : bool, default=None
        By default the axis is logarithmic if that spreads the values much more evenly.
    log_y : bool, default=None
        By default the axis is logarithmic if the highest point would flatten the others.
    loss_label : str, default="loss"
        The name of the loss, such as "0/1 loss".
    ax : Axes, list of Axes or empty Figure, default=None
        Where to draw; by default in a new pyplot figure.

    Returns
    -------
    Axes, or an array of them if there are several panels

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from fastlearn.plots import plot_curves
    >>> table = {"k": [1, 10, 100], "bias": [0.1, 0.2, 0.4], "variance": [0.3, 0.1, 0.0]}
    >>> plot_curves(table, "k", ax=Figure()).get_xscale()
    'log'
    """
    table = Terms(frame, x, *([] if by is None else [by]))
    scale = _Scale(levels_of(table.frame[x]), x, log_x, log_y)
    if by is None:
        return _terms_together(table, scale, terms, loss_label, ax)
    return _panel_for_each_term(table, scale, by, terms, loss_label, ax)


def _terms_together(table: Terms, scale: "_Scale", terms: Any, loss_label: str, ax: Any) -> Any:
    net = [] if table.variance_is_net() and table.has("variance") else ["net_variance"]
    terms = table.choose(terms, ["loss", "bias", "variance", *net, "noise", "train_loss"])
    rows = scale.in_order(np.arange(len(table.frame)))
    estimates = [table.with_interval(term) for term in terms]
    (ax,) = panels(ax, 1, (5.6, 3.7))
    entries = [
        (scale.draw(ax, rows, each, look), table.label(term))
        for term, each, look in zip(terms, estimates, looks_of(terms), strict=True)
    ]
    name_axis(ax.yaxis, table.label(terms[0], loss_label) if len(terms) == 1 else loss_label)
    scale.finish(ax, np.array(estimates)[:, 0])
    if len(terms) > 1:
        add_legend(ax, entries, ncols=2 if len(terms) == 4 else 3, handlelength=3, **ABOVE)
    return ax


def _panel_for_each_term(
    table: Terms, scale: "_Scale", by: str, terms: Any, loss_label: str, ax: Any
) -> Any:
    terms = table.choose_panels(terms, ax)
    groups = levels_of(table.frame[by])
    curves = [
        scale.in_order(np.flatnonzero(groups.codes == at)) for at in range(len(groups.labels))
    ]
    named = [f"{by}={label}" for label in groups.labels] if len(groups.numbers) else groups.labels
    labels = shorten_all(named, 32)
    entry_inches = 0.7 + 0.07 * max(map(text_width, labels))
    if len(terms) == 1:
        legend = ABOVE | {"ncols": max(int(3.4 / entry_inches), 1)}
        inches = 4.0, 3.0 + 0.19 * -(-len(labels) // legend["ncols"])
    else:
        legend, inches = (
            BESIDE,
            (3.0 * len(terms) + entry_inches, max(3.2, 0.2 * len(labels) + 0.6)),
        )
    axes = panels(ax, len(terms), inches)
    for each, term in zip(axes, terms, strict=True):
        estimates = table.with_interval(term)
        lines = [scale.draw(each, rows, estimates, nth_look(at)) for at, rows in enumerate(curves)]
        name_axis(each.yaxis, table.label(term, loss_label))
        scale.finish(each, estimates[:1])
    add_legend(axes[-1], list(zip(lines, labels, strict=True)), handlelength=3, **legend)
    return one_or_all(axes)


class _Scale:
    """The axes: where each value of the parameter stands, and how the terms are scaled."""

    def __init__(self, levels: Levels, name: str, log: bool | None, log_y: bool | None) -> None:
        numbers = levels.numbers
        if log and not (len(numbers) and numbers[0] > 0):
            raise ValueError(f"log_x needs positive numbers, but {name} has {levels.labels[0]}.")
        self._levels, self._name, self._log_y = levels, name, log_y
        self._is_log = _suits_log(numbers) if log is None else log
        # A zero among log-spaced values, as in alpha=[0, 0.01, 1], stands apart on the left.
        self._first = int(self._is_log and numbers[0] == 0)
        steps = np.log10(numbers[self._first :]) if self._is_log else numbers
        gap = np.ptp(steps) / min(len(steps) - 1, 7) if len(steps) > 1 else 1.0
        others = np.arange(1, len(levels.labels) - len(numbers) + 1)
        before, after = steps[: self._first] - gap, (steps[-1] if len(steps) else 0) + gap * others
        self._steps = np.concatenate([before, steps, after])
        self._positions = 10**self._steps if self._is_log else self._steps

    def in_order(self, rows: Ints) -> Ints:
        codes = self._levels.codes[rows]
        if (counts := np.bincount(codes)).max() > 1:
            raise ValueError(
                f"{counts.max()} rows of one curve have {self._name}="
                f"{self._levels.labels[counts.argmax()]}. Part them with by, or leave some out."
            )
        ordered: Ints = rows[np.argsort(codes)]
        return ordered

    def draw(self, ax: Any, rows: Ints, estimates: Floats, look: Look) -> Line2D:
        """Draw one curve, and return its line."""
        codes, estimates = self._levels.codes[rows], estimates[:, rows]
        x = self._positions[codes]
        joined = (codes >= self._first) & (codes < len(self._levels.numbers))
        style = {"color": look.color, "marker": look.marker, "markersize": 4.5}
        line: Line2D = ax.plot(
            x[joined],
            estimates[0, joined],
            linestyle=look.linestyle,
            linewidth=1.5,
            markevery=int(joined.sum()) // _MOST_MARKERS + 1,
            **style,
        )[0]
        in_band = joined & (joined.sum() > 1)
        if np.isfinite(estimates[1:, in_band]).any():
            ax.fill_between(x[joined], *estimates[1:, joined], color=look.color, alpha=0.14, lw=0)
        if not joined.all():
            ax.plot(x[~joined], estimates[0, ~joined], linestyle="none", **style)
        error_bars(ax, x[~in_band], estimates[:, ~in_band], "y", color=look.color, alpha=0.6)
        return line

    def finish(self, ax: Any, values: Floats) -> None:
        """`values` has what was drawn, as [term, point]."""
        numbers, labels = self._levels.numbers, self._levels.labels
        if self._is_log:
            ax.set_xscale("log")
        if len(numbers) < len(labels) or self._first or len(labels) <= _MOST_TICKS:
            shown = self._ticks()
            room = int(ax.bbox.width / ax.figure.dpi * _PER_INCH)
            texts = shorten_all((labels[at] for at in shown), 20)
            set_ticks(ax.xaxis, self._positions[shown], texts, room=room)
        elif not self._is_log and not (numbers % 1).any():
            ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
        if not len(numbers):
            ax.set_xlim(0.5, len(labels) + 0.5)
        name_axis(ax.xaxis, self._name)
        lighten(ax, "y")
        if use_log_scale(ax, "y", values, self._log_y):
            return
        if ax.dataLim.ymin >= 0:
            ax.update_datalim([(self._positions[0], 0)])
            ax.autoscale_view()
            # Just enough room for a marker at zero.
            ax.set_ylim(bottom=-0.015 * ax.get_ylim()[1], auto=None)
        else:
            ax.axhline(0, color="0.5", linewidth=0.6, zorder=1)

    def _ticks(self) -> list[int]:
        """Return the levels that get a tick: all but the numbers that crowd the one before."""
        least, shown = np.ptp(self._steps) / (_MOST_TICKS + 4), [0]
        for at in range(1, len(self._steps)):
            if at >= len(self._levels.numbers) or self._steps[at] - self._steps[shown[-1]] >= least:
                shown.append(at)
        return shown


def _suits_log(numbers: Floats) -> bool:
    positive = numbers[numbers > 0]
    if len(positive) < 3 or numbers[0] < 0 or positive[-1] < 8 * positive[0]:
        return False
    on_log, on_linear = np.diff(np.log(positive)), np.diff(positive)
    return bool(on_log.max() / on_log.sum() < 0.8 * on_linear.max() / on_linear.sum())
