"""Pictures of bias and variance, from plain frames and arrays.

`Study.plot` and `Decomposition.plot` choose among these, and supply their data.
"""

from fastlearn._compat.public_names import publish
from fastlearn.plots._bars import plot_bars, plot_classes, plot_groups
from fastlearn.plots._curves import plot_curves
from fastlearn.plots._heat_map import plot_heat_map
from fastlearn.plots._plane import plot_plane
from fastlearn.plots._stability import plot_instability, plot_stability

__all__ = [
    "plot_bars",
    "plot_classes",
    "plot_curves",
    "plot_groups",
    "plot_heat_map",
    "plot_instability",
    "plot_plane",
    "plot_stability",
]
publish(__name__)
