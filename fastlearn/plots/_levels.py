"""The distinct values of a parameter: numbers in order, then the rest as they came."""

import math
import numbers
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from fastlearn_kernels.arrays import Floats, Ints


class Levels(NamedTuple):
    codes: Ints  # the level of each row
    labels: list[str]
    numbers: Floats  # the values of the first levels, which are the numeric ones


def levels_of(column: Iterable[Any]) -> Levels:
    values = [_plain(value) for value in column]
    # By repr, because values may be lists or dicts, and because 1, 1.0 and True mean different things.
    distinct = {repr(value): value for value in values}
    numeric = sorted(
        (key for key in distinct if _is_number(distinct[key])), key=distinct.__getitem__
    )
    keys = numeric + [key for key in distinct if not _is_number(distinct[key])]
    labels = [label_of(distinct[key]) for key in keys]
    positions = np.array([distinct[key] for key in numeric], np.float64)
    code_of = {key: code for code, key in enumerate(keys)}
    return Levels(
        np.array([code_of[repr(value)] for value in values], np.int64),
        labels if len(set(labels)) == len(labels) else keys,
        positions if np.diff(positions).all() else positions[:0],
    )


def label_of(value: Any) -> str:
    value = _plain(value)
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e9 else f"{value:.4g}"
    # An estimator's repr is wrapped and indented.
    return value if isinstance(value, str) else re.sub(r"\n\s*", " ", str(value))


def _plain(value: Any) -> Any:
    """Undo what a frame does to a value: it boxes numbers, and turns None into NaN."""
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and math.isnan(value) else value


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)
