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
from fastlearn_kernels.arrays import Array, Floats, Ints

_KINDS = {"date": "Dates, as days since 1970", "time": "Times, as seconds"}
_GAP_WORDS = ("NA", "N/A", "n/a", "NULL", "null")
_DATE_NAME = re.compile("(?i)date|time|^day$")
_Columns = dict[str, Any]  # of float64, or categorical
_KEEPING = "(--numeric or --categorical keeps a column)"


class Examples(NamedTuple):
    X: pd.DataFrame  # columns of float64, or categorical with the categories of both files
    y: Array
    rows: Ints  # in the file, counted from 1 below the header
    weights: Floats | None = None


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
    weights = None if first.weights is None else first.weights[rows[0]]
    if any(table.weights is not None for table in tables):
        notes.append("Row weights are used, except those of a --test file.")
    files, n_rows, n_train = [table.name for table in tables], first.n_rows, len(rows[0])
    n_features = sum(not name.startswith((ROW_NAMES, "__index_")) for name in first.columns) - 1
    del first, tables[:]  # the text is as large as the frame that is about to be made
    pa.default_memory_pool().release_unused()

    used = np.concatenate(rows)
    for name in columns:
        columns[name] = columns[name][used]
        if not notations[name]:
            columns[name] = _respelled(name, columns[name], name == target, asked[name], notes)
    y = pd.Series(columns.pop(target), name=target)
    task, reason = rules.choose_task(y[:n_train], roles)
    values = rules.as_labels(y) if task == "classification" else y.to_numpy(np.float64)
    free = [name for name in columns if asked[name] in ("any", "declared")]
    n_runs = np.count_nonzero(values[1:n_train] != values[: n_train - 1]) + 1
    by_class = n_runs == y[:n_train].nunique() <= n_train / 3 and len(columns) > 1
    judged = {n: columns[n][:n_train] for n in free if kinds[n] in ("number", "category")}
    if ids := [name for name in judged if rules.is_identifier(name, judged[name], by_class)]:
        notes.append(f"Left out, as each is like an identifier: {listed(ids)} {_KEEPING}.")
    if (X := pd.DataFrame({n: columns[n] for n in columns if n not in ids})).empty:
        raise ValueError(" ".join([f"{files[0]} has no column left beside the target.", *notes]))
    notes += _describe(X, notations)
    train, test = Examples(X[:n_train], values[:n_train], rows[0] + 1, weights), None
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
    kinds = dict.fromkeys(table.columns, "any") | dict.fromkeys(table.categorical, "declared")
    if roles.task == "regression" or (roles.task and kinds[target] == "any"):
        kinds[target] = "any" if roles.task == "regression" else "label"
    unwanted = {*dropped, *index} - {target}
    return target, {name: kind for name, kind in (kinds | given).items() if name not in unwanted}


def _aligned(test: Table, train: Table, needed: list[str], notes: list[str]) -> Table:
    """Give a test file's columns the names that they have in the file to study."""
    names, columns = list(train.columns), test.columns
    if test.omits_zeros and train.omits_zeros:
        columns = dict.fromkeys(names, pa.array(np.zeros(test.n_rows))) | columns
    elif not (test.has_header and train.has_header):
        if len(columns) != len(names):
            sizes = f"{test.name} has {len(columns)} columns, and {train.name} has {len(names)}"
            raise ValueError(f"--test {sizes}. Without headers, they need the same ones, in order.")
        columns = dict(zip(names, columns.values(), strict=True))
    by_folded = {name.casefold(): name for name in names if name not in columns}
    columns = {by_folded.get(name.casefold(), name): cells for name, cells in columns.items()}
    if absent := [name for name in needed if name not in columns]:
        lack = f"--test {test.name} lacks columns of {train.name}: {listed(absent)}."
        raise ValueError(f"{lack} It needs the target, and each feature that --drop does not name.")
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
            advice = f"Add --not-missing {word} if that is a class, or --missing {word} if a gap."
            raise ValueError(f"The target {y.name!r} is {word} in {n_rows:,} rows. {advice}")


def _usable_rows(
    tables: list[Table], columns: _Columns, target: str, kinds: dict[str, str], notes: list[str]
) -> list[Ints]:
    """Return each file's rows, without those of totals and those that lack a target."""
    numbers = [cells for name, cells in columns.items() if kinds[name] == "number"]
    usable, end = [], 0
    for table in tables:
        start, end = end, end + table.n_rows
        if totals := rules.rows_of_totals([each[start:end] for each in numbers], table.n_rows):
            notes.append(
                f"Rows of {table.name} with totals are left out: {listed(np.add(totals, 1))}."
            )
        rows = np.delete(np.arange(start, end), totals)
        is_labelled = pd.notna(columns[target])[rows]
        if not is_labelled.any():
            raise ValueError(f"The target {target!r} is empty in {table.name}. Check --target.")
        if n_lacking := (~is_labelled).sum():
            notes.append(f"Rows of {table.name} without a target are left out: {n_lacking:,}.")
        if is_labelled.mean() < 0.5:
            notes.append(f"Warning: most rows lack the target {target!r} (--target names another).")
        usable.append(rows[is_labelled])
    return usable


def _find_time(
    table: Table, columns: _Columns, target: str, kinds: dict[str, str], rows: Ints, layout: Layout
) -> tuple[str | None, Ints]:
    """Return the column of dates that the rows are sorted by, and their rising order."""
    clock = next((columns[name][rows] for name in kinds if kinds[name] == "time"), 0)
    for name in [each for each in table.columns if each != target]:
        kind, readings = kinds.get(name, "category"), []
        if kind == "category":  # dates that are dropped or kept as text still show the order
            cells = Column(name, [table]).cells(layout)
            dates = read_dates(cells, layout) if cells.type == pa.large_string() else {}
            whole = [n for n, days in dates.items() if np.isnan(days).sum() == cells.null_count]
            readings = [dates[each] for each in whole if kind_of(each) == "date"]
        elif kind == "date" or (_DATE_NAME.search(name) and (columns[name] > 1e7).all()):
            readings = [columns[name]]  # 20240131 and seconds since 1970 count by their name
        for days in readings:
            if (order := rules.order_in_time(days[rows], clock)) is not None:
                return name, order
    return None, rows


def _respelled(name: str, cells: Any, is_target: bool, asked: str, notes: list[str]) -> Any:
    """Join texts that differ in case, and labels that differ in a final full stop, as UCI's do."""
    keys = cells.categories.str.removesuffix(".") if is_target else cells.categories
    # Case tells apart letters and short codes, such as the genotypes AA and Aa.
    if asked in ("any", "label") and keys[keys.str.lower().duplicated()].str.match("...").any():
        keys = keys.str.lower()
    if not keys.is_unique:
        groups = np.append(keys.factorize()[0], -1)[cells.codes]
        same = pd.Series(cells).groupby(groups).transform("first").array
        others = listed(cells[same != cells].dropna().unique())
        notes.append(f"In {name!r}, these count as the spelling that comes first: {others}.")
    return (cells if keys.is_unique else same).remove_unused_categories()


def _describe(X: pd.DataFrame, notations: dict[str, str]) -> Iterator[str]:
    for kind, title in {"number": "Numbers", **_KINDS, "category": "Categories"}.items():
        if names := [name for name in X if kind_of(notations[name]) == kind]:
            yield f"{title}: {listed(names)}."
    for notation in dict.fromkeys(each for each in notations.values() if each not in ("", ".")):
        names = [name for name in notations if notations[name] == notation]
        form = {",": "with decimal commas", "%H.%M.%S": "as h:m:s"}.get(notation, f"as {notation}")
        yield f"Read {form}: {listed(names)}."
    if (n_gaps := X.isna().sum()).any():
        yield f"Gaps: {n_gaps.sum():,}, in {listed(X.columns[n_gaps > 0])}."


def _compare(train: Examples, test: Examples, target: str, task: str, name: str) -> Iterator[str]:
    """Refuse a test file that cannot test anything, and say what only it has."""
    known, tested = (each.X.assign(**{target: each.y}) for each in (train, test))
    hashes = (np.sort(pd.util.hash_pandas_object(each, index=False)) for each in (known, tested))
    if len(known) == len(tested) and np.array_equal(next(hashes), next(hashes)):
        raise ValueError(f"--test {name} has the very rows of the training file. Leave --test out.")
    for column in [*test.X.select_dtypes("category"), *[target] * (task == "classification")]:
        if len(unseen := tested[column][~tested[column].isin(known[column])].dropna()):
            where = f"{len(unseen):,} of its {len(tested):,} rows: {listed(unseen.unique(), 4)}"
            yield f"Warning: column {column!r} has values that only the test file has, in {where}."
