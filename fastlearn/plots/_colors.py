"""Colours that stay apart under each common kind of colour blindness."""

from typing import Any

import matplotlib
import numpy as np

# Okabe and Ito's palette.
_OKABE_ITO = ORANGE, SKY, GREEN, YELLOW, BLUE, VERMILION, PURPLE, GREY = (
    "#E69F00",
    "#56B4E9",
    "#009E73",
    "#F0E442",
    "#0072B2",
    "#D55E00",
    "#CC79A7",
    "#999999",
)
_LUMINANCE = (0.2126, 0.7152, 0.0722)
# White and black text have the same contrast on a colour this bright.
_DARK = 0.18


def class_colors(n_classes: int) -> Any:
    if n_classes > len(_OKABE_ITO):
        return matplotlib.colormaps["viridis"](np.linspace(0, 1, n_classes))
    return _OKABE_ITO[:n_classes]


def ink() -> Any:
    """Return the colour of text in the user's style: black, or white on a dark background."""
    return matplotlib.rcParams["text.color"]


def ink_for(color: Any) -> str:
    """Return the colour of text that is easiest to read on a background."""
    return "white" if np.dot(_LUMINANCE, np.power(color, 2.2)) < _DARK else "black"
