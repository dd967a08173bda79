"""Recognise identifiers, rows of totals, an order in time, and the task that a target sets."""

import re
import statistics
from typing import Any

import numpy as np
import pandas as pd

from fastlearn.cli._options import Roles
from fastlearn_kernels.arrays import Array, Floats, Ints

_THING = "row|record|case|sample|subject|patient|passenger|cust(omer)?|emp|user|account|order|item"
IDENTIFIER_NAME = re.compile(
    rf"\b((uu?|gu|z?p|{_THING})?id\d?|identifier)\b|^({_THING})$"
    rf"|\b({_THING}|invoice|code) ?(no|nr|num|number)$"
)
# These may also measure something, as in "votes no", so they count only where no value repeats.
_NUMBER_NAME = re.compile(r"\b(no|nb?r|num(ber)?|key|ref|serial|code|index|idx|obs|unnamed \d+)$")
_MEASURE_NAME = re.compile(
    r"\b(age|year|yr|month|week|day|date|hour|minute|second|time|timestamp|price|cost|rent|amount"
    r"|salary|income|revenue|sales|population|size|area|sqft|weight|mass|height|length|depth"
    r"|distance|mileage|dose|temp|temperature|score|count|rank|value)s?\b"
)
_CLASS_NAME = re.compile(r"\b(class|category|code|type|species|group|id)\b")
# In fewer rows, values are often distinct or in order by chance.
_TELLING_ROWS = 10
_MAX_INTEGER_CLASSES = 30


def words_of(name: object) -> str:
    """Turn PassengerId and passenger_id into "passenger id"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", str(name)))).lower()


def is_identifier(title: object, column: Any, is_by_class: bool = False) -> bool:
    """Say whether a column names its rows, and measures nothing. The rows may be sorted by class."""
    values, name = column[~pd.isna(column)], words_of(title)
    n_values, is_text = len(values), column.dtype == "category"
    if n_values < _TELLING_ROWS or not (is_text or (values == np.rint(values)).all()):
        return False
    if (n_distinct := len(pd.unique(values))) < n_values / 2 or is_text:
        return n_distinct >= n_values * (2 / 3 if n_values >= 2 * _TELLING_ROWS else 1)
    steps, first, span = np.diff(values), values.min(), np.ptp(values) + 1
    is_sorted = (steps > 0).all() or (steps < 0).all()
    is_counter = (steps == 1).mean() > 0.9 or n_distinct == n_values == span
    if IDENTIFIER_NAME.search(name) or (is_by_class and is_sorted and is_counter and first < 2):
        return True
    if _MEASURE_NAME.search(name) or name in ("x", "y", "target", "label"):
        return False
    if (is_by_class and is_sorted) or (n_distinct == n_values and _NUMBER_NAME.search(name)):
        return True
    are_years = 1800 <= first <= 2100 - span
    return bool((is_counter or (is_sorted and span < 3 * n_values)) and not are_years)


def rows_of_totals(columns: list[Floats], n_rows: int) -> range:
    """Return the row that holds the sums of the others, with any last rows that it does not count."""
    peak = statistics.mode([int(np.fmax(abs(each), 0).argmax()) for each in columns] or [0])
    ends = [(peak, range(first, n_rows)) for first in range(peak, max(3, n_rows - 6), -1)]
    summed = [(each, np.nansum(each)) for each in columns]
    for row, totals in [*((at, range(at, at + 1)) for at in (n_rows - 1, peak)), *ends]:
        filled = [(each, whole) for each, whole in summed if not np.isnan(each[row])]
        sums = [
            abs(each[row]) / np.nanmax(rest)
            for each, whole in filled
            if abs(whole - np.nansum(each[totals]) - each[row]) < 0.002 * abs(each[row])
            and ((rest := abs(np.delete(each, totals))) > 0).sum() >= 3
        ]
        # At the end, one sum is enough if it is far beyond the values: no chance explains that.
        is_clear = totals.stop == n_rows and max(sums, default=0) > 4 ** len(totals)
        if is_clear or len(sums) >= max(2, len(filled) / 2):
            return totals
    return range(0)


def order_in_time(days: Floats, clock: Floats | float) -> Ints | None:
    """Return the rising order of rows that are sorted either way. `clock` holds times of day."""
    moments, rows = days + clock / 86_400, np.arange(len(days))
    for key in (moments, days):
        steps = np.diff(key[~np.isnan(key)])
        if np.count_nonzero(steps) > 1 and (steps >= 0).all():
            return rows
        if np.count_nonzero(steps) > 1 and (steps <= 0).all():
            return rows[::-1] if np.isnan(moments).any() else np.lexsort((-rows, moments))
    return None


def choose_task(y: pd.Series, roles: Roles) -> tuple[str, str]:
    """Return the task, and the reason for it."""
    n_distinct, is_text = y.nunique(), y.dtype.kind != "f"
    other = "" if roles.target else " It is the last column, unless --target names another."
    if n_distinct < 2:
        raise ValueError(f"The target {y.name!r} needs two or more values.{other}")
    if roles.task == "regression" and is_text:
        raise ValueError(f"Regression needs numbers, but {y.name!r} has {y.iloc[0]!r}.{other}")
    if is_identifier(y.name, y.values) and not (roles.task if is_text else roles.target):
        advice = "If it holds classes, add --task classification." * is_text
        raise ValueError(f"The target {y.name!r} is like an identifier.{other} {advice}".strip())
    if roles.task is not None:
        return roles.task, "as asked"
    values = "texts" if is_text else "numbers, not all whole" if (y % 1).any() else "integers"
    are_few = values == "integers" and n_distinct <= _MAX_INTEGER_CLASSES
    if values == "integers" and not are_few and _may_be_class_codes(y):
        raise ValueError(
            f"The target {y.name!r} holds {n_distinct:,} integers that recur, which may be classes or "
            "amounts. Add --task classification or --task regression."
        )
    task = "classification" if is_text or are_few else "regression"
    return task, f"as it holds {n_distinct:,} distinct {values} (--task overrides this)"


def _may_be_class_codes(y: pd.Series) -> bool:
    """Amounts thin out towards one end at least. Codes are as frequent there as in the middle."""
    counts, name = y.value_counts().sort_index().to_numpy(), words_of(y.name)
    quarter, is_dense = len(counts) // 4, y.max() - y.min() < 1.2 * len(counts)
    is_flat = min(counts[:quarter].mean(), counts[-quarter:].mean()) > 0.65 * counts.mean()
    # LIBSVM's targets are all called "label", whatever they hold.
    is_named = _CLASS_NAME.search(name) or (name == "label" and is_dense and y.min() in (0, 1))
    is_like_codes = is_flat and (is_dense or counts.min() >= 3) and not _MEASURE_NAME.search(name)
    return bool(counts.mean() >= 2 and (is_named or is_like_codes))


def as_labels(y: pd.Series) -> Array:
    """Return text or integers, which sort as the target's values do: the order breaks ties."""
    if y.dtype.kind != "f":
        return np.asarray(y, object)
    distinct, codes = np.unique(y, return_inverse=True)
    if (distinct % 1 == 0).all() and abs(distinct).max() < 2**53:
        return np.asarray(y, np.int64)
    if (labels := [repr(float(each)).removesuffix(".0") for each in distinct]) != sorted(labels):
        labels = [f"{at:0{len(str(len(labels)))}}: {each}" for at, each in enumerate(labels, 1)]
    return np.take(np.array(labels, object), codes)
