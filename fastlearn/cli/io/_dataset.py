"""Turn tables into features and a target, and say what was inferred."""

import difflib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fastlearn.cli._options import Layout, Roles
from fastlearn.cli.io import _roles as rules
from fastlearn.cli.io._columns import Column, read_columns
from fastlearn.cli.io._formats import read_tables
from fastlearn.cli.io._notations import kind_of, read_dates
from fastlearn.cli.io._table import ROW_NAMES, Table, listed
from fastlearn_kernels.arrays import Array, Ints

_KINDS = {"number": "Numbers", "date": "Dates, as days since 1970", "time": "Times, as seconds"}
_GAP_WORDS = ("NA", "N/A", "n/a", "NULL", "null")
_Columns = dict[str, Any]  # of float64, or categorical
_KEEPING = "(--numeric or --categorical keeps a column)"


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
    time_column: str | None  # the dates by which the training rows are sorted, earliest first


def read_dataset(paths: list[Path], layout: Layout, roles: Roles) -> Dataset:
    """Read the file to study, and perhaps a test file."""
    if layout.decimal is None and layout.thousands in (".", ","):
        layout = layout._replace(decimal=".,".replace(layout.thousands, ""))
    return _dataset(read_tables(paths, layout), layout, roles)


def dataset_of_frame(name: str, frame: pd.DataFrame, roles: Roles) -> Dataset:
    columns = {str(column): pa.array(cells.to_numpy()) for column, cells in frame.items()}
    return _dataset([Table(name, columns)], Layout(), roles)


def _dataset(tables: list[Table], layout: Layout, roles: Roles) -> Dataset:
    first, notes = tables[0], [note for table in tables for note in table.notes]
    target, asked = _choose_columns(first, roles, notes)
    tables[1:] = [_aligned(each, first, list(asked), notes) for each in tables[1:]]
    columns, notations = read_columns(tables, asked, layout)
    if _has_merged_labels(Column(target, tables), columns[target], asked[target], layout):
        columns[target] = read_columns(tables, {target: "category"}, layout)[0][target]
        notations[target] = ""
    kinds = {name: kind_of(notation) for name, notation in notations.items()}
    if layout.date_format and layout.date_format not in notations.values():
        notes.append(f"Warning: --date-format {layout.date_format} is not used: it fits no column.")
    if kinds[target] == "date" and not roles.target:
        raise ValueError(f"The last column, {target!r}, holds dates. --target names the target.")
    _check_gaps(first, pd.Series(columns[target], name=target), kinds, layout)
    rows = _usable_rows(tables, columns, target, kinds, notes)
    time_column, order = _find_time(first, columns, target, kinds, rows[0], layout)
    if time_column:
        notes.append(f"The rows are {'put in' if order[0] else 'in'} the order of {time_column!r}.")
        rows[0] = rows[0][order]
    files, n_rows, n_train = [table.name for table in tables], first.n_rows, len(rows[0])
    n_features = sum(not name.startswith((ROW_NAMES, "__index_")) for name in first.columns) - 1
    del first, tables[:]  # the text is as large as the frame that is about to be made
    pa.default_memory_pool().release_unused()

    used = np.concatenate(rows)
    for name, cells in columns.items():
        columns[name] = cells[used] if notations[name] else cells[used].remove_unused_categories()
    y = _without_full_stops(pd.Series(columns.pop(target), name=target), notes)
    task, reason = rules.choose_task(y[:n_train], roles)
    values = rules.as_labels(y) if task == "classification" else y.to_numpy(np.float64)
    judged = [n for n in columns if asked[n] == "any" and kinds[n] in ("number", "category")]
    if identifiers := [n for n in judged if rules.is_identifier(n, columns[n][:n_train])]:
        notes.append(f"Left out, as each is like an identifier: {listed(identifiers)} {_KEEPING}.")
    if (X := pd.DataFrame({n: columns[n] for n in columns if n not in identifiers})).empty:
        raise ValueError(f"{files[0]} has no column left beside the target. {notes[-1]}")
    notes += _describe(X, y, notations)
    train, test = Examples(X[:n_train], values[:n_train], rows[0] + 1), None
    if files[1:]:
        test = Examples(X[n_train:].reset_index(drop=True), values[n_train:], rows[1] + 1 - n_rows)
        notes += _compare(train, test, target, task, files[1])
    size = f"{files[0]} has {n_rows:,} rows and {n_features:,} features."
    notes.insert(0, f"{size} The target is {target!r}: {task}, {reason}.")
    return Dataset(train, test, n_rows, n_features, target, task, notes, time_column)


def _find(table: Table, flag: str, wanted: str) -> str:
    """Return the column that has this name, or else this number, counted from 1."""
    if wanted.strip() in table.columns:
        return wanted.strip()
    names = list(table.columns)
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    by_folded = {name.casefold(): name for name in names}
    close = difflib.get_close_matches(wanted.casefold(), by_folded, n=1)
    hint = f"Did you mean {by_folded[close[0]]!r}?" if close else f"It has: {listed(names)}."
    hint += f" Numbers run from 1 to {len(names)}."
    raise ValueError(f"{flag} {wanted}: {table.name} has no such column. {hint}")


def _choose_columns(table: Table, roles: Roles, notes: list[str]) -> tuple[str, dict[str, str]]:
    """Return the target, and the kind that is asked of it and of each feature."""

    def find_all(flag: str, values: tuple[str, ...]) -> list[str]:
        lists = ([each] if each in table.columns else each.split(",") for each in values)
        return [_find(table, flag, name) for names in lists for name in names]

    dropped, numeric = find_all("--drop", roles.drop), find_all("--numeric", roles.numeric)
    given = dict.fromkeys(find_all("--categorical", roles.categorical), "category")
    if both := [name for name in numeric if name in given]:
        raise ValueError(f"Both --numeric and --categorical name {listed(both)}.")
    given |= dict.fromkeys(numeric, "number")
    left = [name for name in table.columns if name not in dropped and name not in table.row_names]
    target = (left or list(table.columns))[-1]
    if roles.target is not None and (target := _find(table, "--target", roles.target)) in dropped:
        raise ValueError(f"Column {target!r} is the --target, so --drop cannot name it.")
    if dropped:
        notes.append(f"Columns left out: {listed(dict.fromkeys(dropped))}.")
    if index := [name for name in table.row_names if name not in (target, *dropped, *given)]:
        notes.append(f"Row names are left out: {listed(index)} {_KEEPING}.")
    kinds = dict.fromkeys(table.columns, "any") | dict.fromkeys(table.categorical, "category")
    if roles.task == "regression" or (roles.task and kinds[target] == "any"):
        kinds[target] = "any" if roles.task == "regression" else "label"
    unwanted = {*dropped, *index} - {target}
    if len(kinds) - len(unwanted) < 2:
        raise ValueError(f"{table.name} has no column left beside the target {target!r}.")
    return target, {name: kind for name, kind in (kinds | given).items() if name not in unwanted}


def _aligned(test: Table, train: Table, needed: list[str], notes: list[str]) -> Table:
    """Give a test file's columns the names that they have in the file to study."""
    names, columns = list(train.columns), test.columns
    if test.omits_zeros and train.omits_zeros:
        columns = dict.fromkeys(names, pa.array(np.zeros(test.n_rows))) | columns
    elif not (test.has_header and train.has_header):
        if len(columns) != len(names):
            raise ValueError(
                f"--test {test.name} has {len(columns)} columns, and {train.name} has "
                f"{len(names)}. Unless both have a header, they need the same ones, in order."
            )
        columns = dict(zip(names, columns.values(), strict=True))
    by_folded = {name.casefold(): name for name in names if name not in columns}
    columns = {by_folded.get(name.casefold(), name): cells for name, cells in columns.items()}
    if absent := [name for name in needed if name not in columns]:
        raise ValueError(
            f"--test {test.name} lacks columns of {train.name}: {listed(absent)}. It needs the "
            "target, and each feature that --drop does not name."
        )
    if extra := [name for name in columns if name not in train.columns]:
        notes.append(f"Columns that only the test file has are left out: {listed(extra)}.")
    return test._replace(columns=columns)


def _has_merged_labels(column: Column, y: Any, asked: str, layout: Layout) -> bool:
    """Say whether only their text tells some labels apart: 3.1 and 3.10, but not 1, +1 and 1.0."""
    if y.dtype.kind != "f" or asked == "number":
        return False
    numbers = pd.unique(y[~np.isnan(y)])
    if asked != "label" and not (len(numbers) <= 30 and (abs(numbers) >= 2**53).any()):  # codes
        return False
    texts = column.cells(layout, as_text=True).filter(~np.isnan(y)).unique()
    return len(pc.replace_substring_regex(texts, r"^\+|[.,]0*$", "").unique()) > len(numbers)


def _check_gaps(table: Table, y: pd.Series, kinds: dict[str, str], layout: Layout) -> None:
    """A word such as NA may be a class, unless it is rare, or marks gaps among numbers too."""
    if y.dtype != "category" or table.has_own_gaps or not y.hasnans:
        return
    numeric = [table.columns[name] for name, kind in kinds.items() if kind == "number"]
    for word in [each for each in _GAP_WORDS if each not in layout.missing + layout.not_missing]:
        n_rows = pc.equal(table.columns[str(y.name)], word).true_count
        is_common = n_rows > min(0.05, 0.5 / (y.nunique() + 1)) * table.n_rows
        is_code = n_rows and word == "NA" and y.cat.categories.str.fullmatch("[A-Z]{2,5}").all()
        if is_code or (is_common and not any(pc.equal(each, word).true_count for each in numeric)):
            raise ValueError(
                f"The target {y.name!r} is {word} in {n_rows:,} rows. Add --not-missing {word} if that "
                f"is a class, or --missing {word} to leave those rows out."
            )


def _usable_rows(
    tables: list[Table], columns: _Columns, target: str, kinds: dict[str, str], notes: list[str]
) -> list[Ints]:
    """Return each file's rows, without a last row of sums and those that lack a target."""
    numbers = [cells for name, cells in columns.items() if kinds[name] == "number"]
    usable, end = [], 0
    for table in tables:
        start, end = end, end + table.n_rows
        if has_sums := rules.ends_in_sums(each[start:end] for each in numbers):
            notes.append(f"The last row of {table.name} holds totals, and is left out.")
        is_labelled = pd.notna(columns[target])[start : end - has_sums]
        if not is_labelled.any():
            raise ValueError(f"The target {target!r} is empty in {table.name}. Check --target.")
        if n_lacking := (~is_labelled).sum():
            notes.append(f"Rows of {table.name} without a target are left out: {n_lacking:,}.")
        if is_labelled.mean() < 0.5:
            notes.append(f"Warning: most rows lack the target {target!r} (--target names another).")
        usable.append(start + np.flatnonzero(is_labelled))
    return usable


def _find_time(
    table: Table, columns: _Columns, target: str, kinds: dict[str, str], rows: Ints, layout: Layout
) -> tuple[str | None, Ints]:
    """Return the column of dates that the rows are sorted by, and their rising order."""
    found = []
    for name in [each for each in table.columns if each != target]:
        kind = kinds.get(name, "category")
        if kind == "category":  # dates that are dropped or kept as text still show the order
            cells = Column(name, [table]).cells(layout)
            dates = read_dates(cells, layout) if cells.type == pa.large_string() else {}
            for notation, values in dates.items():
                if np.isnan(values).sum() == cells.null_count:
                    found.append((kind_of(notation), name, values[rows]))
        elif kind != "number":
            found.append((kind, name, columns[name][rows]))
        elif re.search("(?i)date|time|^day$", name) and (columns[name] > 1e7).all():
            found.append(("date", name, columns[name][rows]))  # 20240131, or seconds since 1970
    clock = next((values for kind, _, values in found if kind == "time"), None)
    for kind, name, days in found:
        if kind == "date" and (order := rules.order_in_time(days, clock)) is not None:
            return name, order
    return None, rows


def _without_full_stops(y: pd.Series, notes: list[str]) -> pd.Series:
    """Join labels that differ in a final full stop, as those of UCI's test files do."""
    seen: dict[str, str] = {}
    labels = y.unique() if y.dtype == "category" else []
    same = {each: seen.setdefault(each.removesuffix("."), each) for each in labels}
    if changed := [old for old, new in same.items() if old != new]:
        notes.append(f"Labels are matched without a final full stop: {listed(changed)}.")
    return y.map(same).astype("category") if changed else y


def _describe(X: pd.DataFrame, y: pd.Series, notations: dict[str, str]) -> Iterator[str]:
    for kind, title in (_KINDS | {"category": "Categories"}).items():
        if names := [name for name in X if kind_of(notations[name]) == kind]:
            yield f"{title}: {listed(names)}."
    for notation in dict.fromkeys(each for each in notations.values() if each not in ("", ".")):
        names = [name for name in notations if notations[name] == notation]
        form = {",": "with decimal commas", "%H.%M.%S": "as h:m:s"}.get(notation, f"as {notation}")
        yield f"Read {form}: {listed(names)}."
    if (n_gaps := X.isna().sum()).any():
        yield f"Gaps: {n_gaps.sum():,}, in {listed(X.columns[n_gaps > 0])}."
    for name, cells in [*X.select_dtypes("category").items(), (y.name, y)]:
        texts = cells.cat.categories if cells.dtype == "category" else pd.Index([], dtype=str)
        if len(alike := texts[texts.str.casefold().str.rstrip(".").duplicated(keep=False)]):
            spellings = listed(map(repr, sorted(alike, key=str.casefold)), 4)
            yield f"Warning: column {name!r} has spellings that count as different: {spellings}."


def _compare(train: Examples, test: Examples, target: str, task: str, name: str) -> Iterator[str]:
    """Refuse a test file that cannot test anything, and say what only it has."""
    known, tested = (each.X.assign(**{target: each.y}) for each in (train, test))
    hashes = (np.sort(pd.util.hash_pandas_object(each, index=False)) for each in (known, tested))
    if len(known) == len(tested) and np.array_equal(next(hashes), next(hashes)):
        raise ValueError(f"--test {name} has the very rows of the training file. Leave --test out.")
    for column in [*test.X.select_dtypes("category"), *[target] * (task == "classification")]:
        cells, usual = tested[column].dropna(), known[column].dropna().unique()
        unseen = cells[~cells.isin(usual)]
        if column == target and len(unseen) == len(cells):
            raise ValueError(
                f"The labels of --test {name} ({listed(unseen.unique(), 4)}) are not those to learn "
                f"({listed(usual, 4)}). Spell them alike, or check --target."
            )
        if len(unseen):
            yield (
                f"Warning: column {column!r} has values that only the test file has, in "
                f"{len(unseen):,} of its {len(tested):,} rows: {listed(unseen.unique(), 4)}."
            )
