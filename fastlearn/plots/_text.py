"""Put names from users' data on a picture, as the text that they are."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

# In a user's names, $ and _ are not mathematics.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


def shorten(text: str, most: int) -> str:
    """Return one printable line of about `most` narrow characters, without its middle if need be."""
    text = "".join(each if _is_visible(each) else ascii(each)[1:-1] for each in text)
    width = text_width(text)
    if width <= most:
        return text
    kept = max(len(text) * (most - 1) // width // 2, 1)
    return f"{text[:kept]}…{text[-kept:]}"


def shorten_all(texts: Iterable[str], most: int) -> list[str]:
    """Shorten labels, and number those that this would make the same."""
    texts = list(texts)
    short = [shorten(text, most) for text in texts]
    if len(set(short)) == len(set(texts)):
        return short
    return [
        f"{each} ({at + 1})" if short.count(each) > 1 else each for at, each in enumerate(short)
    ]


def isolated(text: str) -> str:
    """Keep a right-to-left name from reordering the text around it."""
    is_reversed = any(unicodedata.bidirectional(each) in ("R", "AL") for each in text)
    return f"\u200e{text}\u200e" if is_reversed else text


def text_width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text)


def _is_visible(character: str) -> bool:
    # Persian, Hindi and emoji are spelled with joiners.
    return character.isprintable() or character in "\u00a0\u200c\u200d\u3000"


def name_axis(axis: Any, name: Any) -> None:
    text = shorten(str(name), 48)
    axis.set_label_text(text, **PLAIN)


def set_ticks(axis: Any, positions: Any, labels: Sequence[str], *, room: float = math.inf) -> None:
    """Label ticks, at a slant if the labels need more than `room` characters side by side."""
    crowded = (max(map(text_width, labels)) + 1) * len(labels) > room
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axis.set_ticks(positions, labels, **PLAIN, **slant)
    axis.set_ticks([], minor=True)


def add_legend(ax: Any, entries: Sequence[tuple[Any, str]], **options: Any) -> None:
    """Add a legend of (artist, label) pairs."""
    handles, labels = zip(*entries, strict=True)
    # The labels are filled in afterwards, because Matplotlib drops those that start with "_".
    legend = ax.legend(handles, ["-"] * len(labels), frameon=False, fontsize="small", **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **PLAIN)
