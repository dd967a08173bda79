"""The terms in a frame, and how each looks in every picture."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastlearn.plots._axes import is_single
from fastlearn.plots._colors import BLUE, GREEN, GREY, ORANGE, PURPLE, SKY, VERMILION, ink
from fastlearn_kernels.arrays import Floats


class Look(NamedTuple):
    """A term differs from the others in each of these, so that it can be printed in grey."""

    color: Any
    linestyle: Any
    marker: str
    hatch: str = ""


_LOOKS = (
    Look(None, "-", "o"),
    Look(BLUE, "--", "s"),
    Look(VERMILION, "-.", "^", "\\\\\\\\"),
    Look(ORANGE, ":", "v", "////"),
    Look(GREY, (0, (6, 2)), "x", "xxxx"),
    Look(GREEN, (0, (3, 1, 1, 1, 1, 1)), "D", "----"),
    Look(PURPLE, (0, (2, 1)), "P", "||||"),
    Look(SKY, (0, (8, 1, 1, 1)), "*", "++++"),
)
MAIN_TERMS = ("loss", "bias", "variance")
_WITH_OWN_LOOK = (*MAIN_TERMS, "net_variance", "noise", "train_loss")
_LOOKS_LIKE = {"member_bias": "bias", "member_variance": "variance", "diversity": "train_loss"}
_WORDS = {"train_loss": "training loss", "train_gap": "training gap", "bayes_error": "Bayes error"}


def nth_look(position: int) -> Look:
    """Return one of 64 looks, in which the first 8 share neither colour, dashes nor marker."""
    lap, at = divmod(position, len(_LOOKS))
    look = _LOOKS[at]
    return look._replace(color=look.color or ink(), marker=_LOOKS[(at + lap) % len(_LOOKS)].marker)


def looks_of(terms: Sequence[str]) -> list[Look]:
    alike = [_LOOKS_LIKE.get(term, term) for term in terms]
    terms = alike if len(set(alike)) == len(terms) else terms
    order = list(dict.fromkeys([*_WITH_OWN_LOOK, *terms]))
    return [nth_look(order.index(term)) for term in terms]


class Terms:
    """Reads a frame whose columns are terms, with their intervals in `<term>_low` and `<term>_high`."""

    def __init__(self, frame: Any, *needed: Any) -> None:
        self.frame = pd.DataFrame(frame)
        if self.frame.empty:
            raise ValueError("There is nothing to draw: the frame is empty.")
        for name in needed:
            if name not in self.frame:
                columns = ", ".join(map(repr, self.frame.columns))
                raise ValueError(f"The frame has no column {name!r}. It has {columns}.")

    def has(self, term: str) -> bool:
        return bool(np.isfinite(self.values(term)).any())

    def values(self, term: str) -> Floats:
        """Return a column, with NaN wherever there is no finite value."""
        if term not in self.frame:
            return np.full(len(self.frame), np.nan)
        try:
            values = self.frame[term].to_numpy(np.float64, na_value=np.nan)
        except (TypeError, ValueError):
            raise ValueError(f"The column {term!r} must hold numbers to be drawn.") from None
        return np.where(np.isfinite(values), values, np.nan)

    def with_interval(self, term: str) -> Floats:
        """Return the values, the lower ends and the upper ends, as three rows."""
        return np.array([self.values(term + end) for end in ("", "_low", "_high")])

    def variance_is_net(self) -> bool:
        """Whether all of the variance adds to the loss, as it does under every loss but 0/1."""
        if self.has("unbiased_variance"):
            return False
        return not self.has("net_variance") or np.array_equal(
            self.values("variance"), self.values("net_variance"), equal_nan=True
        )

    def choose(self, terms: str | Sequence[str] | None, usual: Sequence[str]) -> list[str]:
        """Return the terms that were asked for, or else those of the usual ones that are there."""
        if terms is None:
            chosen = [term for term in usual if self.has(term)] or list(usual)
        else:
            chosen = [terms] if isinstance(terms, str) else list(terms)
        if not chosen:
            raise ValueError("terms is empty, so there is nothing to draw.")
        for term in chosen:
            if not self.has(term):
                numeric = self.frame.select_dtypes("number").dropna(axis=1, how="all")
                known = [name for name in map(str, numeric) if not name.endswith(("_low", "_high"))]
                raise ValueError(f"There are no values of {term!r}, only of {', '.join(known)}.")
        return chosen

    def choose_panels(self, terms: str | Sequence[str] | None, ax: Any) -> list[str]:
        """Like `choose`, for a panel each. A single axes gets only the first of the usual ones."""
        chosen = self.choose(terms, MAIN_TERMS)
        return chosen[:1] if terms is None and is_single(ax) else chosen

    def label(self, term: str, loss_label: str | None = None) -> str:
        if term == "loss" and loss_label:
            return loss_label
        return term_label(term, noise_is_known=self.has("noise"))


def term_label(term: str, *, noise_is_known: bool) -> str:
    if term in ("bias", "member_bias") and not noise_is_known:
        return f"{term.replace('_', ' ')} (includes noise)"
    return _WORDS.get(term, term.replace("_", " "))


def error_bars(ax: Any, positions: Any, estimates: Floats, axis: str, **style: Any) -> None:
    """Draw the intervals of `Terms.with_interval` that are known, along the x or the y axis."""
    known = np.isfinite(estimates).all(axis=0)
    if known.any():
        draw = ax.hlines if axis == "x" else ax.vlines
        draw(np.asarray(positions)[known], *estimates[1:, known], linewidth=1.2, **style)
