"""Find or make the axes of a picture."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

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


def add_scale(ax: Any, colored: Any) -> Any:
    scale = ax.figure.colorbar(colored, ax=ax, pad=0.03)
    scale.ax.tick_params(labelsize="small")
    return scale
