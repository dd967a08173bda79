"""Read back what a picture shows."""

import io
import warnings

import numpy as np
from matplotlib.text import Text


def render(axes):
    """Draw for real. A missing glyph, bad mathtext or a collapsed layout is an error."""
    figure = np.ravel(axes)[0].figure
    with warnings.catch_warnings(action="error"):
        figure.savefig(io.BytesIO(), format="png", dpi=60)
    return figure


def texts(artists):
    return [each.get_text() for each in artists]


def legend(ax):
    return texts(ax.get_legend().get_texts())


def curves(ax):
    """Return the lines that have markers, which the line at zero has not."""
    return [line for line in ax.lines if line.get_marker() != "None"]


def spans(bars):
    return np.array([sorted(bar.get_bbox().intervalx) for bar in bars])


def cut_off(axes):
    """Return the labels, titles and legend entries that do not lie within the figure."""
    figure = render(axes)
    figure.draw_without_rendering()
    shown = []
    for ax in np.ravel(axes):
        shown += [ax.xaxis.label, ax.yaxis.label, ax.title]
        shown += ax.get_legend().findobj(Text) if ax.get_legend() else []
        low, high = sorted(ax.get_ylim())
        shown += [each for each in ax.get_yticklabels() if low <= each.get_position()[1] <= high]
    page = figure.bbox.padded(1)
    return [
        text.get_text()
        for text in shown
        if text.get_text() and page.count_contains(text.get_window_extent().corners()) < 4
    ]
