"""Read a user's file, by one library call for each format."""

import bz2
import contextlib
import glob
import gzip
import io
import itertools
import json
import lzma
import re
import warnings
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import duckdb
import numpy as np
import pandas as pd
import zstandard
from sklearn.datasets import load_svmlight_file

from fastlearn._memory import require_memory
from fastlearn._sklearn import arff
from fastlearn.cli._delimited import read_delimited
from fastlearn.cli._options import Layout
from fastlearn.cli._table import Table, listed

_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstandard.open,
}
_READ_ERRORS = (EOFError, OSError, zlib.error, lzma.LZMAError, zstandard.ZstdError)
_EXTENSIONS = {
    **dict.fromkeys((".csv", ".tsv", ".data"), "csv"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    **dict.fromkeys((".libsvm", ".svm", ".svmlight"), "libsvm"),
    ".arff": "arff",
}
_UNREAD = {
    **dict.fromkeys((".xls", ".ods", ".numbers"), "Save it as .xlsx or CSV"),
    **dict.fromkeys((".zip", ".tar", ".tgz", ".7z"), "Unpack it"),
}
# The flags that only some formats have a use for.
_LAYOUT_FLAGS = {
    "csv": {"encoding", "separator", "quote", "header", "skip"},
    "xlsx": {"header", "skip", "sheet"},
    "arff": {"encoding"},
}
_ARFF_DATE = re.compile(r"""^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)date\b.*""", re.IGNORECASE)
# A study holds the table, its pool and test rows, and their encoding.
_DENSE_COPIES = 4


def read_tables(paths: list[Path], layout: Layout) -> list[Table]:
    """Read a file, and perhaps a test file. One whose extension says nothing is like the first."""
    formats: list[str] = []
    for path in paths:
        formats.append(_choose_format(path, layout, formats[0] if formats else "csv"))
    unused = (
        set()
        .union(*_LAYOUT_FLAGS.values())
        .difference(*(_LAYOUT_FLAGS.get(each, ()) for each in formats))
    )
    for flag in sorted(unused):
        if getattr(layout, flag) != getattr(Layout(), flag):
            raise ValueError(f"--{flag} does not apply to {formats[0]} files.")
    return [
        _tidied(_READERS[format](path, layout)) for path, format in zip(paths, formats, strict=True)
    ]


def _choose_format(path: Path, layout: Layout, default: str) -> str:
    if layout.format:
        return _EXTENSIONS[f".{layout.format}"]
    extension = (Path(path.stem) if path.suffix.lower() in _OPENERS else path).suffix.lower()
    if extension in _UNREAD:
        raise ValueError(
            f"Cannot read {extension} files such as {path.name}. {_UNREAD[extension]}, or name "
            "its real format with --format."
        )
    if extension not in _EXTENSIONS and Path(path.stem).suffix.lower() in (".parquet", ".pq"):
        return "parquet"  # pandas' manual names a file after its inner codec: df.parquet.gzip
    return _EXTENSIONS.get(extension, default)


def _tidied(table: Table) -> Table:
    cells = table.cells.dropna(how="all")
    # A separator at the end of each line makes an empty column.
    cells = cells.loc[:, cells.notna().any() | ~cells.columns.isin(table.unnamed)]
    if cells.empty:
        raise ValueError(f"{table.name} holds no data.")
    return table._replace(cells=cells)


def _open(path: Path, mode: str, encoding: str | None = None) -> IO[Any]:
    file: IO[Any] = _OPENERS.get(path.suffix.lower(), open)(path, mode, encoding=encoding)
    return file


def _lines(path: Path, layout: Layout) -> Iterator[str]:
    try:
        with _open(path, "rt", layout.encoding) as file:
            for line in file:
                yield line.lstrip("\ufeff")
    except LookupError:
        raise ValueError(
            f"Unknown --encoding {layout.encoding!r}. Usual ones are utf-8, cp1252 and utf-16."
        ) from None
    except UnicodeError:
        raise ValueError(
            f"{path.name} is not {layout.encoding.upper()} text. Name its encoding with --encoding "
            "(Windows often saves cp1252 or utf-16), or its format with --format."
        ) from None
    except _READ_ERRORS as error:
        raise ValueError(f"Cannot read {path.name}: {error}.") from error


def _unreadable(path: Path, kind: str, error: Exception) -> ValueError:
    cause = str(error).partition("\n")[0].rstrip(".")[:200]
    return ValueError(f"Cannot read {path.name} as {kind}: {cause}. --format names another format.")


def _read_text(path: Path, layout: Layout) -> Table:
    return read_delimited(path.name, _lines(path, layout), layout)


def _read_workbook(path: Path, layout: Layout) -> Table:
    try:
        # openpyxl warns about styles and other parts of a workbook that hold no data.
        with warnings.catch_warnings(action="ignore"), _open(path, "rb") as file:
            book = pd.ExcelFile(file, engine="openpyxl")
            names = [str(each) for each in book.sheet_names]
            by_number = {str(at): name for at, name in enumerate(names, 1)}
            sheet = layout.sheet or names[0]
            sheet = sheet if sheet in names else by_number.get(sheet, sheet)
            if sheet in names:
                grid = book.parse(sheet, header=None, dtype=object, keep_default_na=False)
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # a damaged workbook fails in zipfile, an XML parser or openpyxl
        raise _unreadable(path, "an xlsx workbook", error) from error
    if sheet not in names:
        raise ValueError(f"{path.name} has no --sheet {sheet!r}. It has: {listed(names)}.")

    name = path.name if len(names) == 1 else f"sheet {sheet!r} of {path.name}"
    choice = f" --sheet chooses among: {listed(names)}." if len(names) > 1 else ""
    grid = grid.map(lambda cell: _as_field(cell, layout.decimal))
    grid = grid.loc[:, (grid != "").any()]
    if grid.shape[1] < 2:
        raise ValueError(f"There is no table in {name}.{choice}")
    # From here a sheet is like any other table that was typed: its header and titles are found alike.
    lines = io.StringIO(grid.to_csv(header=False, index=False, lineterminator="\n"))
    try:
        table = read_delimited(name, lines, layout._replace(separator=",", quote='"'))
    except ValueError as error:
        raise ValueError(f"{error}{choice}") from error
    return table._replace(notes=(f"Read {name}.{choice}", *table.notes) if choice else table.notes)


def _as_field(cell: Any, decimal: str) -> str:
    if pd.isna(cell):
        return ""
    return repr(cell).replace(".", decimal) if type(cell) is float else " ".join(str(cell).split())


def _read_parquet(path: Path, layout: Layout) -> Table:
    with _parquet(path) as (stored, metadata):
        kinds = dict(
            zip(stored.columns, (t.kind for t in stored.limit(0).df().dtypes), strict=True)
        )
        index = json.loads(metadata.get(b"pandas", "{}")).get("index_columns", [])

    def read(names: list[str], number_kinds: str) -> pd.DataFrame:
        places = {name: at for at, name in enumerate(kinds, 1)}
        casts = [
            f"#{places[n]}::{'DOUBLE' if kinds[n] in number_kinds else 'VARCHAR'}" for n in names
        ]
        with _parquet(path) as (stored, _):
            return stored.project(", ".join(casts)).df().set_axis(names, axis="columns")

    # pandas stores an index after the columns, where it would pass for the target.
    names = [name for name in kinds if not re.fullmatch(r"__index_level_\d+__", name)]
    if not names:
        raise ValueError(f"{path.name} holds no data.")
    return Table(
        path.name,
        read(names, "iuf"),
        dates=tuple(name for name in names if kinds[name] == "M"),
        row_names=tuple(name for name in names if name in index),
        has_own_gaps=True,
        read_as_written=lambda wanted: read(wanted, "f"),
    )


@contextlib.contextmanager
def _parquet(path: Path) -> Iterator[tuple[Any, dict[bytes, bytes]]]:
    """Yield a file's rows, still unread, and its metadata."""
    pattern = glob.escape(str(path.resolve()))
    try:
        with duckdb.connect() as connection:
            connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            query = "SELECT key, value FROM parquet_kv_metadata(?)"
            metadata = dict(connection.execute(query, [pattern]).fetchall())
            yield connection.read_parquet(pattern, hive_partitioning=False), metadata
    except (duckdb.Error, json.JSONDecodeError) as error:
        raise _unreadable(path, "Parquet", error) from error


def _read_arff(path: Path, layout: Layout) -> Table:
    # The parser knows no dates, so they are read as text, and recognised with those of other formats.
    is_date: list[bool] = []

    def without_dates(line: str) -> str:
        if line.lstrip()[:10].lower() == "@attribute":
            is_date.append(bool(_ARFF_DATE.match(line)))
        return _ARFF_DATE.sub(r"\1string", line)

    try:
        content = arff.load(map(without_dates, _lines(path, layout)))
    except (arff.ArffException, IndexError) as error:
        raise _unreadable(path, "ARFF", error) from error
    kinds = dict(content["attributes"])
    numbers = {
        name: float for name, kind in kinds.items() if kind in ("NUMERIC", "REAL", "INTEGER")
    }
    cells = pd.DataFrame(content["data"], columns=list(kinds), dtype=object).astype(numbers)
    nominal = tuple(name for name, kind in kinds.items() if isinstance(kind, list))
    dates = tuple(itertools.compress(kinds, is_date))
    return Table(path.name, cells, categorical=nominal, dates=dates, has_own_gaps=True)


def _read_libsvm(path: Path, layout: Layout) -> Table:
    try:
        with _open(path, "rb") as file:
            # Features keep the file's numbers, so that two files agree whichever ones they use.
            X, y = load_svmlight_file(file, zero_based=True)
    except (ValueError, OverflowError, *_READ_ERRORS) as error:
        raise _unreadable(path, "LIBSVM", error) from error
    first = 0 if (X.indices == 0).any() else 1
    n_bytes = _DENSE_COPIES * np.float64().itemsize * X.shape[0] * X.shape[1]
    require_memory(n_bytes, f"{path.name}, as a dense table of {X.shape[0]:,} × {X.shape[1]:,},")
    names = [f"feature{at}" for at in range(first, X.shape[1])]
    cells = pd.DataFrame(X[:, first:].toarray(), columns=names).assign(label=y)
    return Table(path.name, cells, omits_zeros=True)


_READERS = {
    "csv": _read_text,
    "xlsx": _read_workbook,
    "parquet": _read_parquet,
    "arff": _read_arff,
    "libsvm": _read_libsvm,
}
