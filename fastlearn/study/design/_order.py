"""What the order of the rows shows: that they follow each other in time, or give the target away."""

import math
from typing import Any

import numpy as np

from fastlearn_kernels.arrays import Array, Ints

# Blocks should be long, to hold what neighbouring rows share, but an eighth of them must be two or more.
_LEAST_BLOCKS = 16
# A column gives the target away if, along it, the target changes this much less than by chance.
_GIVEN_AWAY = 0.1
_FEW_ROWS, _GLANCE_ROWS = 20, 64


def time_direction(X: Any, y: Any) -> int:
    """Return 1 if the rows are sorted by an index or a column of dates, -1 if latest first, or else 0."""
    candidates = [each.index for each in (X, y) if hasattr(each, "iloc")]
    if hasattr(X, "columns"):
        is_date = [
            str(each).lower().startswith(("date", "period", "timestamp")) for each in X.dtypes
        ]
        candidates += (_column(X, at) for at in np.flatnonzero(is_date))
    for dates in candidates:
        dates = dates.get_level_values(0) if hasattr(dates, "levels") else dates
        if not str(dates.dtype).lower().startswith(("date", "period", "timestamp")):
            continue
        values = np.asarray(dates)
        rises, falls = values[1:] > values[:-1], values[1:] < values[:-1]
        if rises.any() != falls.any():
            return 1 if rises.any() else -1
    return 0


def number_blocks(n_rows: int, share: float = 1.0) -> Ints:
    """Cut rows into blocks of neighbours, enough for training sets of this `share` of them."""
    n_blocks = 8 * math.ceil(max(_LEAST_BLOCKS, n_rows ** (1 / 3)) / share / 8)
    return np.arange(n_rows) * min(n_blocks, n_rows) // n_rows


def find_giveaway(X: Any, targets: Array, are_classes: bool) -> str | None:
    """Return the name of a column of distinct whole numbers that tells the target all by itself."""
    is_table = hasattr(X, "columns") or (isinstance(X, np.ndarray) and X.ndim == 2)
    if not is_table or targets.ndim > 1 or len(targets) < _FEW_ROWS:
        return None
    for at in _like_row_numbers(X):
        values = np.asarray(_column(X, at), np.float64)
        order = np.argsort(values)
        if (np.diff(values[order]) >= 1).all() and _runs_smoothly(targets[order], are_classes):
            return repr(X.columns[at] if hasattr(X, "columns") else int(at))
    return None


def _like_row_numbers(X: Any) -> Ints:
    """Return the columns whose first cells are distinct whole numbers."""
    first = X[:_GLANCE_ROWS] if not hasattr(X, "iloc") else X.iloc[:_GLANCE_ROWS]
    dtypes = X.dtypes if hasattr(X, "columns") else [X.dtype] * X.shape[1]
    (numeric,) = np.nonzero(
        [str(each).lower().startswith(("int", "uint", "float")) for each in dtypes]
    )
    if not len(numeric):
        return numeric
    chosen = first.iloc[:, numeric].astype(np.float64) if hasattr(X, "iloc") else first[:, numeric]
    cells = np.sort(np.asarray(chosen, np.float64), axis=0)
    like: Ints = numeric[
        (cells == np.rint(cells)).all(axis=0) & (cells[1:] > cells[:-1]).all(axis=0)
    ]
    return like


def _runs_smoothly(targets: Array, are_classes: bool) -> bool:
    if not are_classes:  # a file that is sorted by its target
        steps = np.diff(targets)
        return bool(steps.any() and ((steps >= 0).all() or (steps <= 0).all()))
    shares = np.bincount(targets) / len(targets)
    needless = np.count_nonzero(np.diff(targets)) - (np.count_nonzero(shares) - 1)
    by_chance = len(targets) * (1 - shares @ shares)
    return bool(by_chance > np.count_nonzero(shares) * 2 and needless <= _GIVEN_AWAY * by_chance)


def _column(X: Any, at: Any) -> Any:
    return X.iloc[:, at] if hasattr(X, "iloc") else X[:, int(at)]
