"""Terms over the grid of two parameters."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.patches import Rectangle

from fastlearn.plots._axes import add_scale, one_or_all, panels, would_flatten
from fastlearn.plots._colors import ink_for
from fastlearn.plots._levels import Levels, levels_of
from fastlearn.plots._terms import Terms
from fastlearn.plots._text import PLAIN, name_axis, set_ticks, shorten_all, text_width
from fastlearn_kernels.arrays import Floats

_MOST_TICKS = 16
# Of a grid whose cells hold their values.
_MOST_COLUMNS, _MOST_ROWS = 8, 14


def plot_heat_map(
    frame: Any,
    x: str,
    y: str,
    *,
    terms: str | Sequence[str] | None = None,
    loss_label: str = "loss",
    ax: Any = None,
) -> Any:
    """Draw a map of each term over the grid of two parameters, and outline the least loss.

    The colours are on a log scale if the highest cell would leave the others one colour.

    Parameters
    ----------
    frame : DataFrame or dict of columns
        A row for each cell and a column for each term. A cell without a row is left blank.
    x, y : str
        The columns of the parameters. Their values may be of any type.
    terms : str or list of str, default=None
        The columns to draw, a panel for each. By default the loss, bias and variance, or only the
        loss if `ax` is a single axes.
    loss_label : str, default="loss"
        The name of the loss, such as "0/1 loss".
    ax : Axes, list of Axes or empty Figure, default=None
        Where to draw; by default in a new pyplot figure.

    Returns
    -------
    Axes, or an array of them if there are several panels
    """
    table = Terms(frame, x, y)
    terms = table.choose_panels(terms, ax)
    across, up = levels_of(table.frame[x]), levels_of(table.frame[y])
    shape = len(up.labels), len(across.labels)
    if np.bincount(np.ravel_multi_index((up.codes, across.codes), shape)).max() > 1:
        raise ValueError(f"Several rows have the same {x} and {y}, but a cell can show only one.")
    grids = np.full((len(terms), *shape), np.nan)
    grids[:, up.codes, across.codes] = [table.values(term) for term in terms]

    width = 1.7 + 0.42 * float(np.clip(shape[1], 4, _MOST_COLUMNS))
    height = 1.3 + 0.28 * float(np.clip(shape[0], 6, _MOST_ROWS))
    room = (width - 1.4) * 12
    (columns, column_labels), (rows, row_labels) = _ticks(across), _ticks(up)
    # Long names and labels get room of their own.
    width = max(width, _inches([x]) + 1) + max(_inches(row_labels) - 0.4, 0)
    height = max(height, _inches([y]) + 1) + max(0.6 * _inches(column_labels) - 0.25, 0)
    axes = panels(ax, len(terms), (width * len(terms), height))
    for each, term, grid in zip(axes, terms, grids, strict=True):
        _draw_cells(each, grid)
        if term == "loss":
            _outline_least(each, grid)
        title = table.label(term, loss_label)
        each.set_title(title, fontsize="medium", **PLAIN)
        set_ticks(each.xaxis, columns, column_labels, room=room)
        set_ticks(each.yaxis, rows, row_labels)
        each.tick_params(length=0)
        name_axis(each.xaxis, x)
        name_axis(each.yaxis, y)
    return one_or_all(axes)


def _draw_cells(ax: Any, grid: Floats) -> None:
    edges = [np.arange(n + 1) - 0.5 for n in grid.shape[::-1]]
    ax.grid(visible=False)
    known = grid[np.isfinite(grid)]
    is_log = known.min() > 0 and would_flatten(known)
    scale = "log" if is_log else "linear"
    mesh = ax.pcolormesh(*edges, np.ma.masked_invalid(grid), cmap="viridis", norm=scale)
    add_scale(ax, mesh)
    if grid.shape[0] > _MOST_ROWS or grid.shape[1] > _MOST_COLUMNS:
        return
    largest = np.abs(known).max() or 1.0
    decimals = int(np.clip(2 - np.floor(np.log10(largest)), 0, 3))
    form = f"z.{decimals}f" if 0.01 <= largest < 1e5 and not is_log else ".2g"
    for row, column in np.argwhere(np.isfinite(grid)):
        value = grid[row, column]
        color = ink_for(mesh.to_rgba(value)[:3])
        text = format(value, form).replace("e-0", "e-").replace("e+0", "e").replace("+", "")
        ax.text(column, row, text, color=color, ha="center", va="center", fontsize="x-small")


def _outline_least(ax: Any, grid: Floats) -> None:
    row, column = divmod(int(np.nanargmin(grid)), grid.shape[1])
    corner = (column - 0.46, row - 0.44)
    ax.add_patch(Rectangle(corner, 0.92, 0.88, fill=False, edgecolor="white", linewidth=1.3))


def _ticks(levels: Levels) -> tuple[list[int], list[str]]:
    count, n_numbers = len(levels.labels), len(levels.numbers)
    shown = [*range(0, n_numbers, n_numbers // _MOST_TICKS + 1), *range(n_numbers, count)]
    return shown, shorten_all((levels.labels[at] for at in shown), 20)


def _inches(texts: Sequence[Any]) -> float:
    return 0.085 * min(max(text_width(str(text)) for text in texts), 48)
