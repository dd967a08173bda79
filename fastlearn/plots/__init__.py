"""Pictures of bias and variance, from plain frames and arrays.

`Study.plot` and `Decomposition.plot` choose among these, and supply their data.
"""

from fastlearn._compat.public_names import publish
from fastlearn.plots._bars import plot_bars, plot_classes
from fastlearn.plots._curves import plot_curves
from fastlearn.plots._heat_map import plot_heat_map
from fastlearn.plots._plane import plot_plane

__all__ = ["plot_bars", "plot_classes", "plot_curves", "plot_heat_map", "plot_plane"]
publish(__name__)
