"""How much predictions, and the models themselves, change with the training rows."""

import numbers
from typing import Any

import numpy as np

from fastlearn.plots._axes import ABOVE, lighten, one_or_all, panels, use_log_scale, would_flatten
from fastlearn.plots._colors import BLUE, SKY, ink
from fastlearn.plots._terms import Terms, error_bars
from fastlearn.plots._text import add_legend, name_axis, set_ticks, shorten_all, text_width

_MOST_POINTS = 3000


def plot_instability(frame: Any, *, ax: Any = None) -> Any:
    """Draw how far each prediction is from those of other models.

    Numbers and probabilities get a point for each row, or for 3,000 that are spread evenly. Labels get
    a histogram of the disagreement.

    Parameters
    ----------
    frame : DataFrame
        As `Decomposition.instability` returns it.
    ax : Axes or empty Figure, default=None
        Where to draw; by default in a new pyplot figure.

    Returns
    -------
    Axes
    """
    measure = (
        "disagreement" if "mean_absolute_difference" not in frame else "mean_absolute_difference"
    )
    table = Terms(frame, measure)
    values = table.values(measure)
    (ax,) = panels(ax, 1, (5.6, 3.7))
    style = {"color": ink(), "linestyle": "--", "linewidth": 0.9}
    along = next((each for each in ("probability", "prediction") if each in frame), None)
    if along and measure != "disagreement":
        shown = slice(None, None, -(-len(values) // _MOST_POINTS))
        ax.scatter(table.values(along)[shown], values[shown], 9, BLUE, alpha=0.4, linewidths=0)
        line = ax.axhline(values.mean(), **style)
        name_axis(
            ax.xaxis, "probability of the predicted label" if along == "probability" else along
        )
        name_axis(ax.yaxis, "mean absolute difference from other models")
        ax.set_ylim(bottom=0)
        # Points near 0 are usual here, so only one that stands far above nearly all is in the way.
        if would_flatten(np.quantile(values, [0.9, 1])):
            use_log_scale(ax, "y", values[None], True)
    else:
        is_share = measure == "disagreement"
        ax.hist(
            values,
            10 if is_share else 20,
            range=(0, 1) if is_share else None,
            color=BLUE,
            rwidth=0.94,
        )
        line = ax.axvline(values.mean(), **style)
        name = "share of other models that give another label" if is_share else measure
        name_axis(ax.xaxis, name.replace("_", " "))
        name_axis(ax.yaxis, "test rows")
    lighten(ax, "y")
    add_legend(ax, [(line, f"mean: {values.mean():.3g}")], **ABOVE)
    return ax


def plot_stability(frame: Any, *, max_rows: int | None = 30, ax: Any = None) -> Any:
    """Draw a panel for each statistic: its mean with its interval, and two standard deviations each way.

    Parameters
    ----------
    frame : DataFrame
        As `Decomposition.stability` returns it.
    max_rows : int or None, default=30
        Of a statistic with more elements than this, draw those whose mean is furthest from 0.
    ax : Axes, list of Axes or empty Figure, default=None
        Where to draw; by default in a new pyplot figure.

    Returns
    -------
    Axes, or an array of them if there are several statistics
    """
    if max_rows is not None and not (isinstance(max_rows, numbers.Integral) and max_rows > 0):
        raise ValueError(f"max_rows must be a positive integer or None, got {max_rows!r}.")
    by_statistic = dict(list(Terms(frame, "mean", "std").frame.groupby(level=0, sort=False)))
    tables, names = [], []
    for name, part in by_statistic.items():
        largest = np.argsort(-np.nan_to_num(np.abs(part["mean"].to_numpy())), kind="stable")[
            :max_rows
        ]
        tables.append(Terms(part.iloc[np.sort(largest)]))
        is_cut = len(largest) < len(part)
        names.append(f"{name} (the largest {len(largest)} of {len(part):,})" if is_cut else name)
    labels = [shorten_all(map(str, each.frame.index.get_level_values(-1)), 28) for each in tables]
    widths = [2.6 + 0.075 * max(map(text_width, each)) for each in labels]
    axes = panels(ax, len(tables), (max(sum(widths), 5.2), 1.3 + 0.22 * max(map(len, labels))))
    for each, table, name, texts in zip(axes, tables, names, labels, strict=True):
        entries = _draw_spread(each, table, texts)
        name_axis(each.xaxis, name)
        mean, reach = table.values("mean"), 2 * table.values("std")
        use_log_scale(each, "x", np.array([mean, mean - reach, mean + reach]))
    add_legend(axes[0], entries, ncols=2, **ABOVE)
    if len(axes) > 1 and (legend := axes[0].get_legend()):
        # It may be wider than its panel, so a blank title makes room for it.
        legend.set_in_layout(False)
        axes[0].set_title(" ")
    return one_or_all(axes)


def _draw_spread(ax: Any, table: Terms, labels: list[str]) -> list[tuple[Any, str]]:
    rows, mean, reach = np.arange(len(labels)), table.with_interval("mean"), 2 * table.values("std")
    spread = ax.hlines(rows, mean[0] - reach, mean[0] + reach, color=SKY, linewidth=7, alpha=0.6)
    error_bars(ax, rows, mean, "x", color=ink())
    (dots,) = ax.plot(mean[0], rows, "o", color=ink(), markersize=4)
    if ax.dataLim.xmin < 0 < ax.dataLim.xmax:
        ax.axvline(0, color="0.5", linewidth=0.6, zorder=0)
    set_ticks(ax.yaxis, rows, labels)
    ax.tick_params(axis="y", length=0)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    lighten(ax, "x")
    ax.spines["left"].set_visible(False)
    return [(dots, "mean, with its interval"), (spread, "± 2 standard deviations")]
