"""The colours of a drawn tree's boxes. Importing this imports Matplotlib."""

from typing import Any

import numpy as np
from matplotlib.colors import to_rgba_array

from fastlearn.plots._colors import BLUE, class_colors
from fastlearn.tree.export._outline import Outline
from fastlearn_kernels.arrays import Floats


def node_colors(outline: Outline, fill_colors: Any) -> Floats:
    """Return each node's red, green and blue: a colour, thinned with white."""
    values = outline.values[:, 0]
    n_classes = len(outline.classes[0]) if len(outline.classes) == 1 else 0
    if fill_colors is not None and len(fill_colors) != max(n_classes, 1):
        raise ValueError(f"fill_colors has {len(fill_colors)} colours, not {max(n_classes, 1)}.")
    usual = class_colors(n_classes) if n_classes else [BLUE]
    palette = to_rgba_array(usual if fill_colors is None else fill_colors)
    if n_classes:
        ranked = np.sort(np.pad(values, ((0, 0), (1, 0))), axis=1)
        colors = palette[values.argmax(axis=1)]
        strengths = (ranked[:, -1] - ranked[:, -2]) / (1 - ranked[:, -2])
    else:
        measure = values[:, 0] if outline.values.shape[1] == 1 else -outline.impurities
        colors, strengths = palette, (measure - measure.min()) / (np.ptp(measure) or 1.0)
    tinted: Floats = 1 - (1 - colors[:, :3]) * colors[:, 3:] * strengths[:, None].clip(0, 1)
    return tinted
