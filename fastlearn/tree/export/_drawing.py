"""Draw boxes of text as a tree. Importing this imports Matplotlib.

Lengths are in ems, and so are the axes' coordinates, with y pointing down. Boxes are placed in those
and the text is sized to suit, so no size of figure can make them overlap.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyBboxPatch
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from fastlearn._compat.warnings import warn
from fastlearn.plots._text import PLAIN
from fastlearn.tree.export._arrangement import centres
from fastlearn_kernels.arrays import Floats

_LINE_HEIGHT = 1.25
_PADDING = 0.55
_BETWEEN_BOXES = 0.9
# Each stretch of a branch's line: down from the parent, and down to the label.
_STEM = 0.8
# Small text is fitted to pixels, which widens it.
_HINTING = 1.08
# Spare room is used to spread the boxes, up to this factor.
_MOST_SPREAD = 1.4
# In points. Matplotlib has no smaller text than the first.
_LEAST_FONT, _USUAL_FONT, _LARGEST_FONT = 1.0, 9.0, 14.0
# In inches.
_LEAST_FIGURE, _LARGEST_FIGURE = 2.0, 24.0


class Box(NamedTuple):
    parent: int  # its position among the boxes, or -1
    label: list[str]  # of the branch that leads to it
    lines: list[str]
    color: tuple[float, ...]
    ink: str


class _Geometry(NamedTuple):
    """By box: where the middle of its top is, its size, and that of the label above it."""

    anchors: Floats
    sizes: Floats
    label_sizes: Floats
    forks: Floats  # the height at which its branch leaves its siblings'

    def bounds(self) -> Floats:
        """Return the least and the greatest x and y, with a margin."""
        x, y = self.anchors.T
        reach = np.maximum(self.sizes[:, 0], self.label_sizes[:, 0]) / 2
        corners = [[(x - reach).min(), 0], [(x + reach).max(), (y + self.sizes[:, 1]).max()]]
        return np.array(corners, np.float64) + np.array([[-_PADDING], [_PADDING]], np.float64)

    def extent(self) -> Floats:
        size: Floats = np.ptp(self.bounds(), axis=0)
        return size

    def spread(self, factors: Floats) -> "_Geometry":
        return self._replace(anchors=self.anchors * factors, forks=self.forks * factors[1])


def draw(boxes: Sequence[Box], ax: Any, fontsize: float | None, *, rounded: bool) -> list[Text]:
    """Draw boxes, which are listed depth first, and return their texts."""
    plan = _arrange(boxes)
    ax = _default_axes(plan.extent(), fontsize) if ax is None else ax
    ax.clear()
    ax.set_axis_off()
    points = _size_in_points(ax)
    fitting = float((points / plan.extent()).min())
    room = points / (fontsize or min(fitting, _LARGEST_FONT))
    plan = plan.spread((room / plan.extent()).clip(1, _MOST_SPREAD))
    x, y = plan.bounds().mean(axis=0)
    ax.set(xlim=(x - room[0] / 2, x + room[0] / 2), ylim=(y + room[1] / 2, y - room[1] / 2))
    spills = fontsize is not None and fontsize > fitting * 1.001
    if spills:
        problem = (
            f"At fontsize={fontsize} the tree spills out of its axes; {fitting:.2g} would fit."
        )
        warn(f"{problem} Use max_depth, or a larger figure.")
    elif fitting < _LEAST_FONT:
        problem = "The tree is too large for its text to be drawn."
        warn(f"{problem} Use max_depth or a larger figure, or zoom in.")

    strokes = [_lines(boxes, plan), _frames(boxes, plan, rounded=rounded)]
    for each in strokes:
        ax.add_collection(each, autolim=False)
    texts, labels = [], []
    for box, (x, y), size, label_size in zip(boxes, *plan[:3], strict=True):
        texts.append(_write(ax, box.lines, x, y + size[1] / 2, box.ink))
        if box.label:
            labels.append(_write(ax, box.label, x, y - label_size[1] / 2, None))
    for artist in (*strokes, *texts, *labels):
        artist.set(clip_on=not spills, in_layout=spills)
    sizer = _Sizer([*texts, *labels], strokes, fontsize)
    ax.add_artist(sizer)
    sizer.resize()
    return texts


def _arrange(boxes: Sequence[Box]) -> _Geometry:
    width_of = functools.cache(_character_width)

    def measure(lines: list[str]) -> tuple[float, float]:
        width = max((sum(map(width_of, line)) for line in lines), default=0.0)
        return width * _HINTING, len(lines) * _LINE_HEIGHT

    sizes = np.array([measure(box.lines) for box in boxes]) + 2 * _PADDING
    label_sizes = np.array([measure(box.label) for box in boxes])
    label_sizes[:, 1] += _PADDING * (label_sizes[:, 1] > 0)
    widths = np.maximum(sizes[:, 0], label_sizes[:, 0]) + _BETWEEN_BOXES
    levels = np.zeros(len(boxes), np.intp)
    for at, box in enumerate(boxes[1:], 1):
        levels[at] = levels[box.parent] + 1
    heights, label_heights = np.zeros((2, levels.max() + 1))
    np.maximum.at(heights, levels, sizes[:, 1])
    np.maximum.at(label_heights, levels, label_sizes[:, 1])
    tops = np.append(0, np.cumsum(heights[:-1] + 2 * _STEM + label_heights[1:]))
    anchors = np.column_stack([centres([box.parent for box in boxes], widths), tops[levels]])
    return _Geometry(anchors, sizes, label_sizes, (tops - label_heights - _STEM)[levels])


def _character_width(character: str) -> float:
    """Measure between two bars, so that the space on either side of the character counts."""
    font = FontProperties(size=1)
    between, bars = (
        text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
        for text in (f"|{character}|", "||")
    )
    return float(between - bars)


def _default_axes(extent: Floats, fontsize: float | None) -> Any:
    import matplotlib.pyplot as plt

    if plt.get_fignums():
        return plt.gca()
    inches = extent * (fontsize or _USUAL_FONT) / 72
    inches *= min(_LARGEST_FIGURE / inches.max(), 1)
    figure = plt.figure(figsize=np.maximum(inches / 0.96, _LEAST_FIGURE))
    return figure.add_subplot(figure.add_gridspec(left=0.02, right=0.98, bottom=0.02, top=0.98)[0])


def _size_in_points(ax: Any) -> Floats:
    points: Floats = ax.bbox.size * 72 / ax.figure.dpi
    return points


def _lines(boxes: Sequence[Box], plan: _Geometry) -> LineCollection:
    lines = []
    for at, box in enumerate(boxes[1:], 1):
        (x, y), (parent_x, parent_y) = plan.anchors[[at, box.parent]]
        start, fork = parent_y + plan.sizes[box.parent, 1], plan.forks[at]
        end = y - plan.label_sizes[at, 1]
        lines.append([(parent_x, start), (parent_x, fork), (x, fork), (x, end)])
    return LineCollection(lines, colors="0.45")


def _frames(boxes: Sequence[Box], plan: _Geometry, *, rounded: bool) -> PatchCollection:
    style = f"round,pad=0,rounding_size={_PADDING}" if rounded else "square,pad=0"
    frames = [
        FancyBboxPatch((x - width / 2, y), width, height, boxstyle=style)
        for (x, y), (width, height) in zip(plan.anchors, plan.sizes, strict=True)
    ]
    return PatchCollection(frames, facecolors=[box.color for box in boxes], edgecolors="0.3")


def _write(ax: Any, lines: list[str], x: float, y: float, ink: str | None) -> Text:
    color = ink or matplotlib.rcParams["text.color"]
    text: Text = ax.text(x, y, "\n".join(lines), ha="center", va="center", color=color, **PLAIN)
    return text


class _Sizer(Artist):
    """Before anything else is drawn, sizes the text for the axes as they are now."""

    zorder = -1

    def __init__(self, texts: list[Text], strokes: list[Any], fontsize: float | None) -> None:
        super().__init__()
        self._texts, self._strokes, self._fontsize, self._size = texts, strokes, fontsize, 0.0
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        self.resize()

    def resize(self) -> None:
        assert self.axes is not None
        points_per_em = _size_in_points(self.axes) / np.abs(self.axes.viewLim.size)
        size = round(min(float(points_per_em.min()), self._fontsize or np.inf), 6)
        if size == self._size:
            return  # which also keeps any size that the user has set since
        self._size = size
        for text in self._texts:
            text.set_fontsize(max(size, _LEAST_FONT))
            text.set_visible(size >= _LEAST_FONT)
        for each in self._strokes:
            each.set_linewidth(np.clip(size / 11, 0.1, 1.2))
