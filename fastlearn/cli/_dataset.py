"""Turn tables into features and a target, and say what was inferred."""

import difflib
import functools
import shlex
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastlearn.cli._cells import Part, check_date_format, convert, place_of
from fastlearn.cli._doubts import doubts, header_doubts, unseen_categories
from fastlearn.cli._options import MISSING, Layout, Roles
from fastlearn.cli._table import Table, listed
from fastlearn.cli._task import as_labels, choose_task, reconciled
from fastlearn_kernels.arrays import Array, Ints

_KIND_NOTES = {"number": "Numbers", "date": "Dates, as days since 1970", "category": "Categories"}


class Examples(NamedTuple):
    X: pd.DataFrame  # columns of float64, or categorical with the categories of both files
    y: Array
    rows: Ints  # in the file, counted from 1 below the header


class Dataset(NamedTuple):
    train: Examples
    test: Examples | None
    n_rows: int  # in the file, before any is dropped
    n_features: int  # in the file, before any is dropped or encoded
    target: str
    task: str
    notes: list[str]


def make_dataset(tables: Sequence[Table], layout: Layout, roles: Roles) -> Dataset:
    """`tables` are the file to study, and perhaps a test file."""
    first = tables[0]
    notes = [note for table in tables for note in table.notes]
    notes += [
        f"{each.name} has no header: its first row is data (--header reads it as names)."
        for each in tables
        if not each.has_header
    ]
    if layout.date_format:
        check_date_format(layout.date_format)
    target = _choose_target(first, roles)
    names = _choose_features(first, target, roles, notes)
    frames = [first.cells, *(_aligned(each, first, [*names, target], notes) for each in tables[1:])]
    files = [first.name, *(f"the test file {each.name}" for each in tables[1:])]
    frames = [
        frame.set_axis(pd.MultiIndex.from_product([[file], frame.index]))
        for file, frame in zip(files, frames, strict=True)
    ]
    for each, frame in zip(tables, frames, strict=True):
        notes += header_doubts(each, list(frame.columns).index(target))
    table, kinds = _converted(tables, frames, [*names, target], layout, roles, notes)
    if layout.date_format and "date" not in kinds.values():
        notes.append(
            f"Warning: --date-format {layout.date_format} is not used: no feature holds such dates "
            "as text. Plain digits, such as 20240131, are read as numbers."
        )
    has_marks = not all(each.has_own_gaps for each in tables)

    is_labelled = table[target].notna()
    is_test = np.arange(len(table))[is_labelled] >= len(first.cells)
    if not is_labelled.all():
        hint = _mark_hint(layout) if has_marks and kinds[target] == "category" else ""
        notes.append(f"Rows without a target are left out: {(~is_labelled).sum():,}.{hint}")
    if is_labelled.iloc[: len(first.cells)].mean() < 0.5:
        notes.append(f"Warning: most rows lack the target {target!r} (--target names another).")
    table = table[is_labelled]
    y = table[target]
    task, reason = choose_task(y[~is_test], roles)
    if len(tables) > 1:
        y = reconciled(y, is_test, task, tables[1].name, notes)
    n_rows, n_features = len(first.cells), first.cells.shape[1] - 1
    headline = (
        f"{first.name} has {n_rows:,} rows and {n_features:,} features. "
        f"The target is {target!r}: {task}, {reason}."
    )
    hint = _mark_hint(layout) if has_marks else ""
    notes = [headline, *notes, *_describe(table[names], kinds, hint)]
    notes += doubts(table[~is_test], target)
    if len(tables) > 1:
        notes += unseen_categories(table.loc[~is_test, names], table.loc[is_test, names])

    X = table[names].astype({name: "category" for name in names if kinds[name] == "category"})
    values = as_labels(y) if task == "classification" else y.to_numpy(np.float64)
    rows = table.index.get_level_values(1).to_numpy() + 1
    train, test = (
        Examples(X[part].reset_index(drop=True), values[part], rows[part])
        for part in (~is_test, is_test)
    )
    return Dataset(train, test if is_test.any() else None, n_rows, n_features, target, task, notes)


def _find(table: Table, flag: str, wanted: str) -> str:
    """Return the column that has this name, or else this number, counted from 1."""
    names: list[str] = list(table.cells.columns)
    if wanted.strip() in names:
        return wanted.strip()
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    by_folded = {name.casefold(): name for name in names}
    close = difflib.get_close_matches(wanted.casefold(), by_folded, n=1)
    hint = f"Did you mean {by_folded[close[0]]!r}?" if close else f"It has: {listed(names)}."
    raise ValueError(
        f"{flag} {wanted}: {table.name} has no such column. {hint} Numbers run from 1 to {len(names)}."
    )


def _find_all(table: Table, flag: str, wanted: Sequence[str]) -> list[str]:
    """A value that is no column's name may list several, with commas."""
    return [
        _find(table, flag, part)
        for each in wanted
        for part in ([each] if each in table.cells else each.split(","))
    ]


def _choose_target(table: Table, roles: Roles) -> str:
    dropped = _find_all(table, "--drop", roles.drop)
    if roles.target is None:
        left = table.cells.columns.drop([*dropped, *table.row_names], errors="ignore")
        return str(([*left] or [*table.cells.columns])[-1])
    target = _find(table, "--target", roles.target)
    if target in dropped:
        raise ValueError(f"Column {target!r} is the --target, so --drop cannot name it.")
    return target


def _choose_features(table: Table, target: str, roles: Roles, notes: list[str]) -> list[str]:
    dropped = _find_all(table, "--drop", roles.drop)
    if dropped:
        notes.append(f"Columns left out: {listed(dict.fromkeys(dropped))}.")
    asked = [target, *dropped, *_find_all(table, "--numeric", roles.numeric)]
    asked += _find_all(table, "--categorical", roles.categorical)
    if (index := _index_column(table)) and index not in asked:
        notes.append(
            "The unnamed first column is an index, and is left out (--numeric 1 keeps it)."
        )
        dropped.append(index)
    if stored := [name for name in table.row_names if name in table.cells and name not in asked]:
        notes.append(
            f"The index that pandas stored is left out: {listed(stored)} (--numeric, --categorical "
            "or --target keeps a column)."
        )
        dropped += stored
    names: list[str] = list(table.cells.columns.drop([*dropped, target]))
    if not names:
        raise ValueError(f"{table.name} has no column left beside the target {target!r}.")
    return names


def _index_column(table: Table) -> str | None:
    """Return the column of row names that pandas and R write first, under an empty name."""
    first = table.cells.iloc[:, 0]
    is_blank = first.name in (*table.unnamed, "Unnamed: 0")
    is_index = is_blank and table.has_header and table.cells.shape[1] > 2 and first.is_unique
    is_measured = first.dtype.kind == "f" and (first % 1 != 0).any()
    return str(first.name) if is_index and not is_measured else None


def _aligned(test: Table, train: Table, needed: list[str], notes: list[str]) -> pd.DataFrame:
    """Give a test file's columns the names that they have in the file to study."""
    cells, names = test.cells, train.cells.columns
    if test.omits_zeros and train.omits_zeros:
        return cells.reindex(columns=names, fill_value=0.0)
    if not (test.has_header and train.has_header):
        if cells.shape[1] != len(names):
            raise ValueError(
                f"--test {test.name} has {cells.shape[1]} columns, and {train.name} has "
                f"{len(names)}. Unless both have a header, they need the same ones, in order."
            )
        return cells.set_axis(names, axis="columns")
    by_folded = {name.casefold(): name for name in names if name not in cells}
    cells = cells.rename(columns=lambda name: by_folded.get(name.casefold(), name))
    if absent := [name for name in needed if name not in cells]:
        raise ValueError(
            f"--test {test.name} lacks columns of {train.name}: {listed(absent)}. It needs the "
            "target, and each feature that --drop does not name."
        )
    if len(extra := cells.columns.difference(names)):
        notes.append(f"Columns that only the test file has are left out: {listed(extra)}.")
    return cells


def _converted(
    tables: Sequence[Table],
    frames: list[pd.DataFrame],
    names: list[str],
    layout: Layout,
    roles: Roles,
    notes: list[str],
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return the named columns of all the files, the target last, and the kind of each."""
    first = tables[0]
    categorical = _find_all(first, "--categorical", roles.categorical)
    numeric = _find_all(first, "--numeric", roles.numeric)
    if both := [name for name in numeric if name in categorical]:
        raise ValueError(f"Both --numeric and --categorical name {listed(both)}.")
    declared = set(first.categorical) - ({names[-1]} if roles.task == "regression" else set())
    asked = dict.fromkeys(first.dates, "date") | dict.fromkeys(
        [*declared, *categorical], "category"
    )
    asked |= dict.fromkeys(numeric, "number")
    if roles.task == "classification":
        asked.setdefault(names[-1], "label")
    elif roles.task == "regression":
        asked.setdefault(names[-1], "measure")
    layouts = [
        layout._replace(not_missing=MISSING[1:]) if t.has_own_gaps else layout for t in tables
    ]
    may_be_text = [
        name
        for name in names
        if name == names[-1]
        or asked.get(name) == "category"
        or any(frame[name].dtype.kind != "f" for frame in frames)
    ]
    readers = [_written_reader(*each, may_be_text) for each in zip(tables, frames, strict=True)]
    columns, kinds = {}, {}
    for name in names:
        parts = [
            Part(frame[name], own, functools.partial(reader, name))
            for frame, own, reader in zip(frames, layouts, readers, strict=True)
        ]
        column, kinds[name] = convert(parts, asked.get(name), notes, is_target=name == names[-1])
        if name in numeric and (n_lost := sum(p.cells.count() for p in parts) - column.count()):
            notes.append(f"Cells of {name!r} that are not numbers count as gaps: {n_lost:,}.")
        if kinds[name] == "number" and np.isinf(column).any():
            raise ValueError(
                f"Column {name!r} is infinite in {place_of(np.isinf(column).idxmax())}. Add "
                f"--missing={column[np.isinf(column)].iloc[0]} if that marks a gap, or "
                f"--drop {shlex.quote(name)}."
            )
        columns[name] = column.array
    return pd.DataFrame(columns, index=column.index), kinds


def _written_reader(
    table: Table, frame: pd.DataFrame, names: list[str]
) -> Callable[[str], pd.Series]:
    """Return a reader of numbers as they are written, which goes back to the file once at most.

    `frame` is the table's cells, perhaps under the names of another file.
    """
    if (read := table.read_as_written) is None:
        return lambda name: frame[name]
    wanted = frame.columns.isin(names) & [each.kind == "f" for each in frame.dtypes]

    @functools.cache
    def written() -> pd.DataFrame:
        cells = read(list(table.cells.columns[wanted])).loc[table.cells.index]
        return cells.set_axis(frame.index).set_axis(frame.columns[wanted], axis="columns")

    return lambda name: written()[name]


def _mark_hint(layout: Layout) -> str:
    marks = [each for each in ("NA", "null", *MISSING[1:]) if each not in layout.not_missing]
    return (
        f" If a mark such as {marks[0]} is a value, add --not-missing {shlex.quote(marks[0])}."
        if marks
        else ""
    )


def _describe(features: pd.DataFrame, kinds: dict[str, str], hint: str) -> Iterator[str]:
    for kind, title in _KIND_NOTES.items():
        if names := [name for name in features if kinds[name] == kind]:
            yield f"{title}: {listed(names)}."
    if (n_gaps := features.isna().sum()).any():
        gapped = features.columns[n_gaps > 0]
        has_text = any(kinds[name] == "category" for name in gapped)
        yield f"Gaps: {n_gaps.sum():,}, in {listed(gapped)}.{hint * has_text}"
