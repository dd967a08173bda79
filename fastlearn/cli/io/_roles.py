"""Recognise identifiers, a row of sums, an order in time, and the task that a target sets."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from fastlearn.cli._options import Roles
from fastlearn_kernels.arrays import Array, Floats, Ints

_THING = "(row|record|case|sample|subject|patient|passenger|customer|user|account|order|item)"
_IDENTIFIER_NAME = re.compile(
    rf"\b(u?id|key|no|nr|ref|(serial|code)( num(ber)?)?|{_THING} ?(id|num|number))$|^id "
    rf"|^({_THING}|index|idx|obs|number|unnamed \d+)$"
)
_MEASURE_NAME = re.compile(
    r"\b(age|year|month|week|day|hour|minute|second|time|price|cost|amount|salary|income|sales|size"
    r"|area|weight|height|length|depth|distance|dose|temp|temperature|score|count|rank|value)s?\b"
)
_ROLE_NAMES = ("x", "y", "target", "label")
_CLASS_NAME = re.compile(r"\b(class|category|code|type|species|group|id)\b")
# In fewer rows, values are often distinct or in order by chance.
_TELLING_ROWS = 10
_MAX_INTEGER_CLASSES = 30


def words_of(name: object) -> str:
    """Turn PassengerId and passenger_id into "passenger id"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", str(name)))).lower()


def is_identifier(title: object, column: Any) -> bool:
    """Say whether a column of categories or numbers names its rows, and measures nothing."""
    values, name = column[~pd.isna(column)], words_of(title)
    if column.dtype == "category":
        share = 2 / 3 if len(values) >= 2 * _TELLING_ROWS else 1
        return len(values) >= _TELLING_ROWS and len(values.unique()) >= share * len(values)
    if len(values) < _TELLING_ROWS or (values != np.rint(values)).any():
        return False
    if (n_distinct := len(pd.unique(values))) < len(values) / 2:
        return False
    if _IDENTIFIER_NAME.search(name):
        return True
    if _MEASURE_NAME.search(name) or name in _ROLE_NAMES:
        return False
    steps, span = np.diff(values), np.ptp(values) + 1
    is_regular = (steps == np.median(steps)).mean() > 0.9
    is_thinned = span < 3 * len(values) and ((steps > 0).all() or (steps < 0).all())
    return bool(is_regular or is_thinned or n_distinct == len(values) == span)


def ends_in_sums(columns: Iterable[Floats]) -> bool:
    """Say whether the last values of these columns are the sums of the others."""
    filled = [(column[:-1], column[-1]) for column in columns if not np.isnan(column[-1])]
    sums = [
        abs(last) / np.nanmax(abs(rest))
        for rest, last in filled
        if abs(np.nansum(rest) - last) <= 0.002 * abs(last) and (abs(rest) > 0).sum() >= 3
    ]
    # One sum is enough if it is far beyond the values, since no chance explains that.
    return len(sums) >= max(2, len(filled) / 2) or max(sums, default=0) > 4


def order_in_time(days: Floats, clock: Floats | None) -> Ints | None:
    """Return the rising order of rows that are sorted either way. `clock` holds times of day."""
    moments, rows = days if clock is None else days + clock / 86_400, np.arange(len(days))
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
    if is_text:
        task, values = "classification", "texts"
    elif (y % 1 != 0).any():
        task, values = "regression", "numbers, not all whole"
    elif n_distinct > _MAX_INTEGER_CLASSES and _may_be_class_codes(y):
        raise ValueError(
            f"The target {y.name!r} holds {n_distinct:,} integers that recur, which may be classes or "
            "amounts. Add --task classification or --task regression."
        )
    else:
        task = "classification" if n_distinct <= _MAX_INTEGER_CLASSES else "regression"
        values = "integers"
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
