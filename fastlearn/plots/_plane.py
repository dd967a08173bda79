"""What replicates predict over the plane of two features, and where they err."""

from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from fastlearn.plots._axes import add_scale, one_or_all, panels
from fastlearn.plots._colors import class_colors
from fastlearn.plots._levels import label_of
from fastlearn.plots._terms import term_label
from fastlearn.plots._text import add_legend, name_axis, shorten_all
from fastlearn_kernels.arrays import Array, Floats

_MARKERS = "o^sDvPX*"
_MOST_POINTS = 600


def plot_plane(
    x: Any,
    y: Any,
    predictions: Any,
    *,
    bias: Any,
    variance: Any,
    classes: Any = None,
    points: Any = None,
    targets: Any = None,
    optimal: Any = None,
    feature_names: Sequence[str] = ("feature 0", "feature 1"),
    max_lines: int = 25,
    ax: Any = None,
) -> Any:
    """Draw the replicates' decision boundaries, a map of bias and a map of variance.

    `fastlearn.study.plot_boundaries` computes all of these arrays from an estimator.

    Parameters
    ----------
    x, y : array-like of shape (n_x,) and (n_y,)
        The grid: evenly spaced, ascending values of each feature.
    predictions : array-like of shape (n_replicates, n_y, n_x)
        Labels, or for regression numbers, whose mean is drawn in place of boundaries.
    bias : array-like of shape (n_y, n_x) or (n_points,)
        On the grid, where the truth is known. Or else at `points`, where it includes the noise.
    variance : array-like of shape (n_y, n_x)
        On the grid.
    classes : array-like, default=None
        Every label, sorted. None means regression.
    points : array-like of shape (n_points, 2), default=None
        Examples, of which up to 600 are drawn over the boundaries.
    targets : array-like of shape (n_points,), default=None
        Their labels or values.
    optimal : array-like of shape (n_y, n_x), default=None
        The labels of the Bayes classifier, whose boundary is then drawn too.
    feature_names : pair of str, default=("feature 0", "feature 1")
        For the axes.
    max_lines : int, default=25
        The number of replicates whose boundaries are drawn. The shading is the vote of all.
    ax : list of three Axes or empty Figure, default=None
        Where to draw; by default in a new pyplot figure.

    Returns
    -------
    array of three Axes
    """
    grid = _Grid(x, y)
    predictions, bias = np.asarray(predictions), np.asarray(bias, np.float64)
    if predictions.shape[1:] != grid.shape or not len(predictions):
        raise ValueError(
            f"predictions must have the shape (n_replicates, {grid.shape[0]}, {grid.shape[1]}), "
            f"got {predictions.shape}."
        )
    variance = grid.check("variance", variance).astype(np.float64)
    points, targets = _check_examples(points, targets)
    is_on_grid = bias.shape != targets.shape
    if is_on_grid:
        grid.check("bias, unless it has a value for each of the points,", bias)
    if max_lines < 0:
        raise ValueError(f"max_lines must not be negative, got {max_lines!r}.")
    shown = np.linspace(0, len(points) - 1, min(len(points), _MOST_POINTS)).astype(int)
    if classes is not None:
        classes = np.asarray(classes)
        predictions, targets = _encode(predictions, classes), _encode(targets, classes)
        optimal = None if optimal is None else _encode(grid.check("optimal", optimal), classes)

    axes: list[Any] = panels(ax, 3, (10.5, 3.7))
    first, second, third = axes
    if classes is None:
        _draw_mean(first, grid, predictions, points[shown], targets[shown])
    else:
        entries = _draw_examples(first, classes, points[shown], targets[shown])
        entries += _draw_boundaries(first, grid, len(classes), predictions, max_lines, optimal)
        below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.17), "borderaxespad": 0}
        if entries:
            add_legend(first, entries, ncols=3, columnspacing=0.8, handletextpad=0.3, **below)
    _draw_bias(second, grid, bias, None if is_on_grid else points)
    add_scale(third, grid.paint(third, variance, cmap="Oranges", norm=_from_zero(variance)))
    second.set_title(term_label("bias", noise_is_known=is_on_grid), fontsize="medium")
    third.set_title("variance", fontsize="medium")
    for each in axes:
        each.set(xlim=grid.extent[:2], ylim=grid.extent[2:])
        each.grid(visible=False)
        name_axis(each.xaxis, feature_names[0])
        name_axis(each.yaxis, feature_names[1])
    return one_or_all(axes)


class _Grid:
    def __init__(self, x: Any, y: Any) -> None:
        self._x, self._y = np.asarray(x, np.float64), np.asarray(y, np.float64)
        self.extent: list[float] = []
        for name, values in (("x", self._x), ("y", self._y)):
            steps = np.diff(values) if values.ndim == 1 else np.empty(0)
            if not (len(steps) and steps[0] > 0 and np.allclose(steps, steps[0], 1e-2, 0)):
                raise ValueError(f"{name} must be two or more evenly spaced, ascending numbers.")
            self.extent += [values[0] - steps[0] / 2, values[-1] + steps[0] / 2]
        self.shape = len(self._y), len(self._x)

    def check(self, name: str, values: Any) -> Array:
        if np.shape(values) != self.shape:
            raise ValueError(f"{name} must have the shape {self.shape}, got {np.shape(values)}.")
        return np.asarray(values)

    def paint(self, ax: Any, values: Array, **colors: Any) -> Any:
        placing = {"extent": self.extent, "origin": "lower", "aspect": "auto"}
        return ax.imshow(values, interpolation="nearest", **placing, **colors)

    def outline(self, ax: Any, codes: Array, **style: Any) -> list[Any]:
        """Draw the borders between classes. The last class's are all shared with the others."""
        return [
            ax.contour(self._x, self._y, (codes == code).astype(float), [0.5], **style)
            for code in np.unique(codes)[:-1]
        ]


def _check_examples(points: Any, targets: Any) -> tuple[Floats, Array]:
    if points is None and targets is None:
        return np.empty((0, 2)), np.empty(0)
    if np.ndim(targets) != 1 or np.shape(points) != (len(targets), 2):
        raise ValueError(
            "points and targets must have the shapes (n, 2) and (n,), "
            f"got {np.shape(points)} and {np.shape(targets)}."
        )
    return np.asarray(points, np.float64), np.asarray(targets)


def _encode(labels: Array, classes: Array) -> Array:
    if not labels.size:
        return labels
    codes: Array = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
    if (unknown := classes[codes] != labels).any():
        label = labels[unknown].tolist()[0]
        raise ValueError(f"classes must be sorted, and hold every label; {label!r} was not found.")
    return codes


def _draw_examples(ax: Any, classes: Array, points: Floats, codes: Array) -> list[tuple[Any, str]]:
    entries, labels = [], shorten_all(map(label_of, classes), 14)
    for code, color in enumerate(class_colors(len(classes))):
        style = {"color": color, "marker": _MARKERS[code % len(_MARKERS)], "edgecolors": "0.15"}
        dots = ax.scatter(*points[codes == code].T, s=12, linewidths=0.3, zorder=1.5, **style)
        entries.append((dots, labels[code]))
    return entries if len(entries) <= len(_MARKERS) else []


def _draw_boundaries(
    ax: Any, grid: _Grid, n_classes: int, codes: Array, max_lines: int, optimal: Array | None
) -> list[tuple[Any, str]]:
    main = np.argmax([(codes == code).sum(axis=0) for code in range(n_classes)], axis=0)
    tints = 1 - 0.25 * (1 - to_rgba_array(class_colors(n_classes))[:, :3])
    grid.paint(ax, tints[main])
    drawn, entries = codes[:max_lines], []
    for replicate in drawn:
        alpha = float(np.clip(6 / len(drawn), 0.1, 0.8))
        grid.outline(ax, replicate, colors="0.15", linewidths=0.6, alpha=alpha)
    if len(drawn):
        entries.append((Line2D([], [], color="0.5", linewidth=0.6), "replicate"))
    if optimal is not None:
        for lines in grid.outline(ax, optimal, colors="black", linewidths=1.6, zorder=3):
            lines.set_path_effects([withStroke(linewidth=3.2, foreground="white")])
        entries.append((Line2D([], [], color="black", linewidth=1.6), "optimal"))
    counted = f"{len(drawn):,} of " * (len(drawn) < len(codes)) + f"{len(codes):,}"
    ax.set_title(f"boundaries of {counted} replicate{'s' * (len(codes) > 1)}", fontsize="medium")
    return entries


def _draw_mean(ax: Any, grid: _Grid, predictions: Array, points: Floats, targets: Array) -> None:
    mean = predictions.mean(axis=0, dtype=np.float64)
    both = np.append(mean, targets)
    colors = {"cmap": "viridis", "norm": Normalize(np.nanmin(both), np.nanmax(both))}
    add_scale(ax, grid.paint(ax, mean, **colors))
    ax.scatter(*points.T, c=targets, s=12, edgecolors="white", linewidths=0.3, **colors)
    ax.set_title("mean prediction", fontsize="medium")


def _draw_bias(ax: Any, grid: _Grid, bias: Floats, points: Floats | None) -> None:
    is_known = np.isfinite(bias)
    is_binary = bool(np.isin(bias[is_known], [0, 1]).all())  # as under 0/1 loss
    shades = matplotlib.colormaps["Blues"].resampled(2 if is_binary else 256)
    colors = {"cmap": shades, "norm": _from_zero(bias)}
    if points is None:
        colored = grid.paint(ax, bias, **colors)
    else:
        order = np.argsort(bias)[: is_known.sum()]  # the most biased on top
        style = {"s": 14, "edgecolors": "0.45", "linewidths": 0.3, "rasterized": len(bias) > 5000}
        colored = ax.scatter(*points[order].T, c=bias[order], **style, **colors)
    scale = add_scale(ax, colored)
    if is_binary:
        scale.set_ticks([0.25, 0.75], labels=["unbiased", "biased"], rotation=90, va="center")


def _from_zero(values: Floats) -> Normalize:
    return Normalize(0, float(values[np.isfinite(values)].max(initial=0)) or 1.0)
