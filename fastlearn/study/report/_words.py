"""Numbers and names as the report writes them."""

import math
import re
from collections.abc import Sequence
from typing import Any

from fastlearn.study.advice._action import shown_loss
from fastlearn.study.decomposition._result import Result
from fastlearn.study.report._summary import interval_of

CONFIDENCE = 0.95
_MOST_NAMED = 3
# Control characters and lone surrogates, which HTML, UTF-8 or a terminal cannot take.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def writable(value: Any) -> str:
    return _UNWRITABLE.sub(lambda found: ascii(found[0])[1:-1], str(value))


def number(value: float) -> str:
    return shown_loss(value).replace("-", "−")


def percent(share: float) -> str:
    """Write a share, with more digits where it would round to none or to all."""
    rest = abs(1 - share) if 0.99 < share < 1 else abs(share)
    decimals = -math.floor(math.log10(rest)) - 1 if 1e-7 < rest < 0.1 else 0
    return f"{share:,.{decimals}%}"


def with_range(value: float, interval: Sequence[float] | None) -> str:
    if interval is None or not all(map(math.isfinite, interval)):
        return number(value)
    return f"{number(value)} ({number(interval[0])} to {number(interval[1])})"


def estimate(result: Result, term: str) -> str:
    return with_range(getattr(result, term), interval_of(result, term, CONFIDENCE))


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listed(names: Sequence[str], conjunction: str = "and") -> str:
    if len(names) > _MOST_NAMED:
        names = [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1:,} others"]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} {conjunction} {names[-1]}"
