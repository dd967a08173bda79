"""The colours of a drawn tree's boxes. Importing this imports Matplotlib."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import to_rgba_array

from fastlearn.tree._outline import Outline
from fastlearn_kernels.arrays import Floats

# Okabe and Ito's colours, which stay apart under each common kind of colour blindness.
_OKABE_ITO = (
    "#E69F00",
    "#56B4E9",
    "#009E73",
    "#F0E442",
    "#0072B2",
    "#D55E00",
    "#CC79A7",
    "#999999",
)
_BLUE = _OKABE_ITO[4]
_LUMINANCE = (0.2126, 0.7152, 0.0722)
# White and black text have the same contrast on a colour this bright.
_DARK = 0.18


def node_colors(outline: Outline, fill_colors: Any) -> Floats:
    """Return each node's red, green and blue: a colour, thinned with white."""
    values = outline.values[:, 0]
    n_classes = len(outline.classes[0]) if len(outline.classes) == 1 else 0
    if fill_colors is not None and len(fill_colors) != max(n_classes, 1):
        raise ValueError(f"fill_colors has {len(fill_colors)} colours, not {max(n_classes, 1)}.")
    palette = to_rgba_array(_default_colors(n_classes) if fill_colors is None else fill_colors)
    if n_classes:
        ranked = np.sort(np.pad(values, ((0, 0), (1, 0))), axis=1)
        colors = palette[values.argmax(axis=1)]
        strengths = (ranked[:, -1] - ranked[:, -2]) / (1 - ranked[:, -2])
    else:
        measure = values[:, 0] if outline.values.shape[1] == 1 else -outline.impurities
        colors, strengths = palette, (measure - measure.min()) / (np.ptp(measure) or 1.0)
    tinted: Floats = 1 - (1 - colors[:, :3]) * colors[:, 3:] * strengths[:, None].clip(0, 1)
    return tinted


def _default_colors(n_classes: int) -> Any:
    if n_classes > len(_OKABE_ITO):
        return matplotlib.colormaps["viridis"](np.linspace(0, 1, n_classes))
    return _OKABE_ITO[:n_classes] or [_BLUE]


def ink_for(color: Any) -> str:
    """Return the colour of text that is easiest to read on a background."""
    return "white" if np.dot(_LUMINANCE, np.power(color, 2.2)) < _DARK else "black"
