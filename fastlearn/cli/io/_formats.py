"""Choose a file's format, open it, and read it as a table."""

import bz2
import contextlib
import datetime
import gzip
import io
import lzma
import re
import warnings
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import openpyxl
import pyarrow as pa
from pyarrow import parquet
from sklearn.datasets import load_svmlight_file

from fastlearn._parallel.memory import require_memory
from fastlearn.cli._options import Layout
from fastlearn.cli.io._arff import read_arff
from fastlearn.cli.io._finding import find_table
from fastlearn.cli.io._notations import spelled
from fastlearn.cli.io._table import UNCALCULATED, Table, grid_of, listed
from fastlearn.cli.io._text import read_text

_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path, mode: io.BufferedReader(pa.CompressedInputStream(path.open(mode), "zstd")),
}
_EXTENSIONS = {f".{each}": each for each in ("csv", "parquet", "xlsx", "arff", "libsvm")}
_EXTENSIONS |= {".tsv": "csv", ".data": "csv", ".pq": "parquet", ".xlsm": "xlsx"}
_EXTENSIONS |= {".svm": "libsvm", ".svmlight": "libsvm"}
_UNREAD = {
    **dict.fromkeys((".xls", ".ods", ".numbers", ".json", ".jsonl"), "Save it as .xlsx or CSV"),
    **dict.fromkeys((".zip", ".tar", ".tgz", ".7z"), "Unpack it"),
}
# The flags that only some formats have a use for.
_FLAGS = {
    "csv": {"encoding", "separator", "quote", "header", "skip"},
    "xlsx": {"header", "skip", "sheet"},
    "arff": {"encoding"},
}
# A study holds the table, its pool and test rows, and their encoding.
_DENSE_COPIES = 4


def read_tables(paths: list[Path], layout: Layout) -> list[Table]:
    """Read a file, and perhaps a test file. One whose extension says nothing is like the first."""
    formats: list[str] = []
    for path in paths:
        formats.append(_choose_format(path, layout, formats[0] if formats else "csv"))
    for flag in sorted(set().union(*_FLAGS.values())):
        is_used = any(flag in _FLAGS.get(format, ()) for format in formats)
        if not is_used and getattr(layout, flag) != getattr(Layout(), flag):
            raise ValueError(f"--{flag} does not apply to {formats[0]} files.")
    tables = [_READERS[format](path, layout) for path, format in zip(paths, formats, strict=True)]
    pa.default_memory_pool().release_unused()
    if empty := [table.name for table in tables if not table.n_rows]:
        raise ValueError(f"{empty[0]} holds no data.")
    return tables


def _choose_format(path: Path, layout: Layout, default: str) -> str:
    if layout.format:
        return _EXTENSIONS[f".{layout.format}"]
    extension = (Path(path.stem) if path.suffix.lower() in _OPENERS else path).suffix.lower()
    if extension in _UNREAD:
        advice = f"{_UNREAD[extension]}, or name its real format with --format."
        raise ValueError(f"Cannot read {extension} files such as {path.name}. {advice}")
    if extension not in _EXTENSIONS and Path(path.stem).suffix.lower() in (".parquet", ".pq"):
        return "parquet"  # pandas' manual names a file after its inner codec: df.parquet.gzip
    return _EXTENSIONS.get(extension, default)


def _open(path: Path) -> Any:
    return _OPENERS.get(path.suffix.lower(), open)(path, "rb")


def _lines(path: Path, layout: Layout) -> Iterator[str]:
    try:
        with _open(path) as file, io.TextIOWrapper(file, layout.encoding) as text:
            for line in text:
                yield line.lstrip("\ufeff")
    except LookupError:
        raise ValueError(f"Unknown --encoding {layout.encoding!r}. Try cp1252 or utf-16.") from None
    except UnicodeError:
        raise ValueError(
            f"{path.name} is not {layout.encoding.upper()} text. Name its encoding with --encoding "
            "(Windows often saves cp1252 or utf-16), or its format with --format."
        ) from None
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        raise ValueError(f"Cannot read {path.name}: {error}.") from error


@contextlib.contextmanager
def _read_as(format: str, path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # a damaged file fails in a codec, in zipfile or in any parser
        cause = str(error).partition("\n")[0].rstrip(".")[:200] or type(error).__name__
        advice = "--format names another format."
        raise ValueError(f"Cannot read {path.name} as {format}: {cause}. {advice}") from error


def _read_workbook(path: Path, layout: Layout) -> Table:
    # openpyxl warns about styles and other parts of a workbook that hold no data.
    quietly = warnings.catch_warnings(action="ignore")
    with _read_as("an xlsx workbook", path), quietly, _open(path) as file:
        sheets = openpyxl.load_workbook(file, read_only=True).worksheets
        named = {str(at): each for at, each in enumerate(sheets, 1)} | {s.title: s for s in sheets}
        visible = [each for each in sheets if each.sheet_state == "visible"]
        sheet = named.get(layout.sheet) if layout.sheet else (visible or sheets)[0]
        rows = _sheet_rows(file, sheet, layout) if sheet else []
    titles = listed(each.title for each in sheets)
    if sheet is None:
        raise ValueError(f"{path.name} has no --sheet {layout.sheet!r}. It has: {titles}.")
    name = f"sheet {sheet.title!r} of {path.name}" if sheets[1:] else path.name
    choice = f" --sheet chooses among: {titles}." if sheets[1:] else ""
    used = sorted({at for row in rows for at, cell in enumerate(row) if cell})
    if len(used) < 2:
        raise ValueError(f"There is no table in {name}.{choice}")
    rows = [[row[at] if at < len(row) else "" for at in used] for row in rows]
    table = find_table(grid_of(name, iter([*enumerate(rows, 1)][layout.skip :])), layout)
    return table._replace(notes=[f"Read {name}.{choice}", *table.notes]) if choice else table


def _sheet_rows(file: IO[bytes], sheet: Any, layout: Layout) -> list[list[str]]:
    sheet.reset_dimensions()  # some programs record a wrong size
    rows = [[_cell_text(cell, layout) for cell in row] for row in sheet.iter_rows()]
    # openpyxl gives either formulas or their stored values, so those take a second pass.
    if any(cell.startswith(UNCALCULATED) for row in rows for cell in row):
        sheet = openpyxl.load_workbook(file, read_only=True, data_only=True)[sheet.title]
        sheet.reset_dimensions()
        for row, stored in zip(rows, sheet.iter_rows(), strict=True):
            for at, cell in enumerate(stored):
                if cell.value is not None or cell.data_type != "n":
                    row[at] = _cell_text(cell, layout)
    return rows


def _cell_text(cell: Any, layout: Layout) -> str:
    if (value := cell.value) is None or cell.data_type == "e":
        return ""
    if cell.data_type == "f":
        return f"{UNCALCULATED}{value}"
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return spelled(value, layout) if type(value) is float else " ".join(str(value).split())


def _read_parquet(path: Path, layout: Layout) -> Table:
    with _read_as("Parquet", path), path.open("rb") as file:
        stored = parquet.ParquetFile(file).read()
        about = stored.schema.pandas_metadata or {}
    columns = dict(zip(stored.column_names, map(_flattened, stored.columns), strict=True))
    kinds = {each.get("field_name"): each.get("pandas_type") for each in about.get("columns", [])}
    categorical = [name for name in columns if kinds.get(name) == "categorical"]
    # pandas stores an index after the columns, where it would pass for the target.
    index = [n for n in columns if n in about.get("index_columns", []) or n.startswith("__index_")]
    return Table(path.name, columns, row_names=index, categorical=categorical, has_own_gaps=True)


def _flattened(chunks: pa.ChunkedArray) -> pa.Array:
    cells = chunks.combine_chunks()
    if pa.types.is_nested(cells.type) or re.search("binary|extension", str(cells.type)):
        return pa.array([None if each is None else str(each) for each in cells.to_pylist()])
    if pa.types.is_duration(cells.type):
        return cells.cast(pa.int64())
    return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells


def _read_libsvm(path: Path, layout: Layout) -> Table:
    with _read_as("LIBSVM", path), _open(path) as file:
        # Features keep the file's numbers, so that two files agree whichever ones they use.
        X, y = load_svmlight_file(file, zero_based=True)
    first = 0 if (X.indices == 0).any() else 1
    n_bytes = _DENSE_COPIES * np.float64().itemsize * X.shape[0] * X.shape[1]
    require_memory(n_bytes, f"{path.name}, as a dense table of {X.shape[0]:,} × {X.shape[1]:,},")
    dense = X.toarray(order="F")
    columns = {f"feature{at}": pa.array(dense[:, at]) for at in range(first, X.shape[1])}
    return Table(path.name, columns | {"label": pa.array(y)}, omits_zeros=True)


_READERS: dict[str, Callable[[Path, Layout], Table]] = {
    "csv": lambda path, layout: read_text(path.name, _lines(path, layout), layout),
    "arff": lambda path, layout: read_arff(path.name, _lines(path, layout)),
    "xlsx": _read_workbook,
    "parquet": _read_parquet,
    "libsvm": _read_libsvm,
}
