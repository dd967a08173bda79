"""Find or make the axes of a picture."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from fastlearn_kernels.arrays import Floats

# On a linear axis, values under this share of the largest cannot be told apart.
_FLAT = 0.1

# Where a legend cannot hide the data.
ABOVE: dict[str, Any] = {
    "loc": "lower left",
    "bbox_to_anchor": (0, 1.01),
    "borderaxespad": 0,
    "borderpad": 0.2,
    "columnspacing": 1.2,
    "handletextpad": 0.5,
}
BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.02, 1), "borderaxespad": 0}


def is_single(ax: Any) -> bool:
    return isinstance(ax, Axes)


def panels(ax: Any, count: int, inches: tuple[float, float]) -> list[Axes]:
    """Return `count` axes: the caller's, or new ones side by side in a figure of this size."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.figure()
    if isinstance(ax, Figure):
        if ax.axes:
            raise ValueError("A figure given as ax must be empty. Pass some of its axes instead.")
        ax.set_size_inches(inches)
        ax.set_layout_engine("constrained")
        return list(ax.subplots(1, count, squeeze=False)[0])
    given = list(np.ravel(np.asarray(ax, dtype=object)))
    if not all(map(is_single, given)):
        raise TypeError(f"ax must be Matplotlib axes or an empty figure, got {ax!r}.")
    if len(given) != count:
        raise ValueError(f"This picture needs {count} axes, but ax has {len(given)}.")
    return given


def one_or_all(axes: list[Axes]) -> Any:
    return axes[0] if len(axes) == 1 else np.array(axes, dtype=object)


def lighten(ax: Axes, grid: Any) -> None:
    """Leave two spines, and a faint grid across the axis that is named."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(visible=True, axis=grid, color="0.5", alpha=0.2, linewidth=0.6)
    ax.set_axisbelow(True)
    # A multiplier such as 1e15 stands above the ticks, clear of the legend.
    ax.yaxis.get_offset_text().set_horizontalalignment("right")


def would_flatten(sizes: Floats) -> bool:
    """Say whether the largest size would press half of the positive ones flat against 0."""
    positive = sizes[sizes > 0]
    return len(positive) > 1 and np.quantile(positive, 0.5, method="lower") < _FLAT * positive.max()


def use_log_scale(ax: Any, axis: str, values: Floats, wanted: bool | None = None) -> bool:
    """Make the "x" or "y" axis logarithmic, if that is wanted or needed. Call it once the axis has a name.

    `values` is [term, point], and a point's size is that of its largest term. If some value is 0,
    negative or far smaller, the axis stays linear near 0.
    """
    sizes = np.abs(np.nan_to_num(values)).max(axis=0)
    if not sizes.any() or not (would_flatten(sizes) if wanted is None else wanted):
        return False
    # A size that is 0 but for rounding would stretch the axis over many empty decades.
    least = max(sizes[sizes > 0].min(), 1e-4 * np.median(sizes[sizes > 0]))
    set_scale, line = getattr(ax, f"set_{axis}scale"), getattr(ax, f"{axis}axis")
    set_limits, lowest = getattr(ax, f"set_{axis}lim"), np.nanmin(values)
    if lowest > least / 30:
        set_scale("log")
        if sizes.max() < 100 * lowest:
            line.set_major_locator(LogLocator(subs=(1, 2, 5)))
        set_limits(lowest / 2, 2 * sizes.max())
    else:
        # Decades on both sides of 0 leave less room for each.
        linear = 10 ** np.floor(np.log10(least * (10 if lowest < -least else 0.5)))
        # At some exact powers of ten, rounding would put a tick a decade inside the linear part.
        set_scale("symlog", linthresh=1.001 * linear, linscale=1)
        set_limits(min(2 * lowest, -linear / 20), max(2 * np.nanmax(values), linear / 20))
    line.set_major_formatter("{x:g}")
    line.set_ticks([], minor=True)
    line.label.set_text(f"{line.label.get_text()} (log scale)")
    return True


def add_scale(ax: Any, colored: Any) -> Any:
    scale = ax.figure.colorbar(colored, ax=ax, pad=0.03)
    scale.ax.tick_params(labelsize="small")
    return scale
