"""What the order of the rows shows: that they follow each other in time, or give the target away.

A frame must be one of pandas.
"""

import datetime
import math
import re
from typing import Any

import numpy as np

from fastlearn_kernels.arrays import Array, Ints

# Blocks should be long, to hold what neighbouring rows share, but an eighth of them must be two or more.
_LEAST_BLOCKS = 16
# A column gives the target away if, along it, the target changes this much less than by chance.
_GIVEN_AWAY = 0.1
# So many of the dates may be out of order, and so many of the ids may repeat.
_FEW_STRAYS = 0.01
_FEW_ROWS, _GLANCE_ROWS = 20, 64


def time_direction(X: Any, y: Any) -> int:
    """Return 1 if the rows are sorted by an index or a column of dates, -1 if latest first, or else 0."""
    indexes = [each.index for each in (X, y) if hasattr(each, "iloc")]
    candidates = [each.get_level_values(at) for each in indexes for at in range(each.nlevels)]
    if _is_frame(X):
        candidates += (X.iloc[:, at] for at, each in enumerate(X.dtypes) if not _is_numeric(each))
    for candidate in candidates:
        steps = np.diff(_as_times(candidate))
        n_rises, n_falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
        if min(n_rises, n_falls) < _FEW_STRAYS * (n_rises + n_falls):
            return 1 if n_rises > n_falls else -1
    return 0


def _as_times(column: Any) -> Ints:
    """Return dates, times, periods or ISO text as numbers, without the gaps; of anything else, nothing."""
    import pandas as pd

    if _is_numeric(column.dtype):
        return np.empty(0, np.int64)
    values = pd.Index(column).dropna()
    if not hasattr(values, "asi8") or values.asi8 is None:
        first = values[0] if len(values) else None
        if not (isinstance(first, datetime.date) or re.match(r"\d{4}-\d\d-\d\d", str(first))):
            return np.empty(0, np.int64)
        texts = values.astype(str)
        values = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True).dropna()
    return np.asarray(values.asi8)


def _is_numeric(dtype: Any) -> bool:
    return str(dtype).lower().startswith(
        ("int", "uint", "float", "double")
    ) and "terval" not in str(dtype)


def number_blocks(n_rows: int, share: float = 1.0) -> Ints:
    """Cut rows into blocks of neighbours, enough for training sets of this `share` of them."""
    n_blocks = 8 * math.ceil(max(_LEAST_BLOCKS, n_rows ** (1 / 3)) / share / 8)
    return np.arange(n_rows) * min(n_blocks, n_rows) // n_rows


def find_giveaway(X: Any, targets: Array, are_classes: bool) -> str | None:
    """Return the name of a column of distinct whole numbers that tells the target all by itself."""
    if isinstance(X, list) and np.ndim(X[0]) == 1 and len(set(map(len, X))) == 1:
        X = np.asarray(X)
    is_table = _is_frame(X) or (isinstance(X, np.ndarray) and X.ndim == 2)
    if not is_table or targets.ndim > 1 or len(targets) < _FEW_ROWS:
        return None
    for at in _like_row_numbers(X):
        values = np.asarray(X.iloc[:, at] if _is_frame(X) else X[:, at], np.float64)
        order = np.argsort(values, kind="stable")
        are_distinct = np.mean(np.diff(values[order]) >= 1) >= 1 - _FEW_STRAYS
        if are_distinct and _runs_smoothly(targets[order], are_classes):
            return repr(X.columns[at] if _is_frame(X) else int(at))
    return None


def _like_row_numbers(X: Any) -> Ints:
    """Return the columns whose first cells are whole numbers, of which two at most are equal."""
    first = X.iloc[:_GLANCE_ROWS] if _is_frame(X) else X[:_GLANCE_ROWS]
    dtypes = X.dtypes if _is_frame(X) else [X.dtype]
    numeric = np.flatnonzero(np.broadcast_to([_is_numeric(each) for each in dtypes], X.shape[1]))
    if not len(numeric):
        return numeric
    chosen = first.iloc[:, numeric].astype(np.float64) if _is_frame(X) else first[:, numeric]
    cells = np.sort(np.asarray(chosen, np.float64), axis=0)
    n_ties = np.count_nonzero(cells[1:] == cells[:-1], axis=0)
    like: Ints = numeric[(cells == np.rint(cells)).all(axis=0) & (n_ties <= 1)]
    return like


def _runs_smoothly(targets: Array, are_classes: bool) -> bool:
    if not are_classes:  # a file that is sorted by its target
        steps = np.diff(targets)
        return bool(steps.any() and ((steps >= 0).all() or (steps <= 0).all()))
    shares = np.bincount(targets) / len(targets)
    needless = np.count_nonzero(np.diff(targets)) - (np.count_nonzero(shares) - 1)
    by_chance = len(targets) * (1 - shares @ shares)
    return bool(by_chance > np.count_nonzero(shares) * 2 and needless <= _GIVEN_AWAY * by_chance)


def _is_frame(X: Any) -> bool:
    return hasattr(X, "iloc") and X.ndim == 2
