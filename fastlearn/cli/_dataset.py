"""Turn a table into features and a target, and say what was inferred."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastlearn.cli._reading import is_unnamed
from fastlearn_kernels.arrays import Array, Floats

_MAX_INTEGER_CLASSES = 30
_MAX_CATEGORIES = 1000


class Dataset(NamedTuple):
    X: Floats
    is_number: Array  # by column of X; the others are one-hot
    y: Array
    n_rows: int  # in the file, before any is dropped
    n_features: int  # in the file, before encoding
    target: str
    task: str
    notes: list[str]


def make_dataset(table: pd.DataFrame, task: str | None) -> Dataset:
    """Take the last column as the target. `task` overrides what its values suggest."""
    target = table.columns[-1]
    for name, column in table.select_dtypes("number").items():
        if np.isinf(column).any():
            raise ValueError(
                f"Column {name!r} is infinite in data row {np.isinf(column).idxmax() + 1}."
            )
    labelled = table.dropna(subset=[target])
    features, y = labelled.drop(columns=target), labelled[target]
    task, reason = _choose_task(y, task)
    notes = [
        f"{len(table):,} rows and {features.shape[1]:,} features. "
        f"The target is {target!r}: {task}, {reason}."
    ]
    if is_unnamed(table).all():
        notes.append("The file has no header: its first row is data.")
    if len(labelled) < len(table):
        notes.append(f"Rows without a target are left out: {len(table) - len(labelled):,}.")

    notes += _doubts(labelled)
    text = [name for name in features if not _is_numeric(features[name])]
    for name in text:
        if features[name].nunique() > _MAX_CATEGORIES:
            raise ValueError(
                f"Column {name!r} has {features[name].nunique():,} different texts, and at most "
                f"{_MAX_CATEGORIES:,} are encoded. Remove it if it is an identifier."
            )
    if text:
        notes.append(f"Text columns are one-hot encoded: {', '.join(text)}.")
    X = pd.get_dummies(features, columns=text).to_numpy(np.float64)
    values = pd.factorize(y, sort=True)[0] if task == "classification" else y.to_numpy(np.float64)
    is_number = np.arange(X.shape[1]) < features.shape[1] - len(text)
    return Dataset(X, is_number, values, len(table), features.shape[1], target, task, notes)


def standardised(data: Dataset) -> Floats:
    """Return X with its number columns at mean 0 and deviation 1, and their gaps at the mean."""
    X = data.X.copy()
    numbers = pd.DataFrame(X[:, data.is_number])
    X[:, data.is_number] = ((numbers - numbers.mean()) / numbers.std(ddof=0).replace(0, 1)).fillna(
        0
    )
    return X


def _doubts(table: pd.DataFrame) -> Iterator[str]:
    """Yield a warning for each sign that a text column is not what its author meant."""
    for name in table.columns[~table.apply(_is_numeric)]:
        texts = pd.Series(table[name].dropna().unique())
        alike = texts[texts.str.casefold().str.rstrip(".").duplicated(keep=False)]
        if len(texts) == len(table):
            yield f"Warning: column {name!r} differs in every row, like an identifier."
        elif len(alike):
            spellings = ", ".join(map(repr, sorted(alike, key=str.casefold)[:4]))
            yield f"Warning: column {name!r} has spellings that count as different: {spellings}."
        if str(table[name].iloc[-1]).casefold().rstrip(":") in ("total", "sum", "grand total"):
            yield "Warning: the last row looks like a total, and counts as data."


def _choose_task(y: pd.Series, task: str | None) -> tuple[str, str]:
    """Return the task, and the reason for it."""
    n_distinct = y.nunique()
    if n_distinct < 2:
        raise ValueError(f"The target {y.name!r}, the last column, needs two or more values.")
    if task == "regression" and not _is_numeric(y):
        raise ValueError(f"Regression needs numbers, but the target {y.name!r} has {y.iloc[0]!r}.")
    if task is not None:
        return task, "as asked"
    if not _is_numeric(y):
        task, values = "classification", "texts"
    elif (y % 1 != 0).any():
        task, values = "regression", "numbers, not all whole"
    else:
        task = "classification" if n_distinct <= _MAX_INTEGER_CLASSES else "regression"
        values = "integers"
    return task, f"as it holds {n_distinct:,} distinct {values} (--task overrides this)"


def _is_numeric(column: pd.Series) -> bool:
    return bool(pd.api.types.is_numeric_dtype(column))
