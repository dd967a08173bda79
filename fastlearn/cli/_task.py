"""Decide whether a target holds classes or numbers, and make labels of the classes."""

import numpy as np
import pandas as pd

from fastlearn.cli._cells import number_as_text
from fastlearn.cli._options import Roles
from fastlearn.cli._table import listed
from fastlearn_kernels.arrays import Array

_MAX_INTEGER_CLASSES = 30
_MAX_TEXT_CLASSES = 1000


def choose_task(y: pd.Series, roles: Roles) -> tuple[str, str]:
    """Return the task, and the reason for it."""
    n_distinct, is_text = y.nunique(), y.dtype.kind != "f"
    other = "" if roles.target else " It is the last column, unless --target names another."
    if n_distinct < 2:
        raise ValueError(f"The target {y.name!r} needs two or more values.{other}")
    if roles.task == "regression" and is_text:
        raise ValueError(
            f"Regression needs numbers, but the target {y.name!r} has {y.iloc[0]!r}.{other}"
        )
    if roles.task is not None:
        return roles.task, "as asked"
    if is_text and n_distinct > max(_MAX_TEXT_CLASSES, len(y) / 2):
        raise ValueError(
            f"The target {y.name!r} has {n_distinct:,} different texts, like an identifier.{other} "
            "If they are classes, add --task classification."
        )
    if is_text:
        task, values = "classification", "texts"
    elif (y % 1 != 0).any():
        task, values = "regression", "numbers, not all whole"
    else:
        task = "classification" if n_distinct <= _MAX_INTEGER_CLASSES else "regression"
        values = "integers"
    return task, f"as it holds {n_distinct:,} distinct {values} (--task overrides this)"


def reconciled(y: pd.Series, is_test: Array, task: str, name: str, notes: list[str]) -> pd.Series:
    """Match a test file's labels with those to learn. UCI's often end in a full stop."""
    if not is_test.any():
        raise ValueError(f"--test {name} has no row with a target {y.name!r}.")
    if task != "classification":
        return y
    known = set(y[~is_test].unique())
    if y.dtype.kind != "f":
        by_stem = {label.removesuffix("."): label for label in sorted(known)}
        unknown = sorted(set(y[is_test].unique()) - known)
        same = {
            each: by_stem[each.removesuffix(".")]
            for each in unknown
            if each.removesuffix(".") in by_stem
        }
        if same:
            notes.append(f"Test labels are matched without a final full stop: {listed(same)}.")
            y = y.replace(same)
    tested = set(y[is_test].unique())
    if not tested & known:
        raise ValueError(
            f"The labels of --test {name} ({listed(sorted(tested), 4)}) are not those to learn "
            f"({listed(sorted(known), 4)}). Spell them alike, or check --target."
        )
    if new := sorted(tested - known):
        notes.append(
            f"Warning: labels that only the test file has are always wrong: {listed(new)}."
        )
    return y


def as_labels(y: pd.Series) -> Array:
    """Return text or integers, which sort as the target's values do: the order breaks ties."""
    codes, distinct = pd.factorize(y, sort=True)
    if y.dtype.kind != "f":
        labels = list(distinct)
    elif (distinct % 1 == 0).all() and abs(distinct).max() < 2**53:
        return np.asarray(y, np.int64)
    elif (labels := [number_as_text(each) for each in distinct]) != sorted(labels):
        labels = [f"{at:0{len(str(len(labels)))}}: {each}" for at, each in enumerate(labels, 1)]
    return np.take(np.array(labels, object), np.asarray(codes, np.int64))
