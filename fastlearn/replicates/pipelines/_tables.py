"""Read the user's tables into blocks, and write blocks out as the matrix that a step would be given."""

import functools
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from fastlearn._compat.scikit_learn import take_rows
from fastlearn._data.frames import as_pandas, column_names
from fastlearn.replicates._protocol import Query
from fastlearn.replicates._rescaling import NotCoveredError
from fastlearn.replicates.pipelines._blocks import Block, Indicators, Levels, Numbers
from fastlearn.replicates.pipelines._sources import POOL, Coding

_FLOATS = [np.float64, np.float32, np.float16]


class Raw:
    """Some columns of the user's tables. They are read as the first step that gets them would."""

    def __init__(self, tables: Mapping[str, Any]) -> None:
        self.tables = tables

    @classmethod
    def checked(cls, tables: Mapping[str, Any]) -> Self:
        X = tables[POOL.name]
        for table in tables.values():
            if (
                not (type(table) is np.ndarray or hasattr(table, "columns"))
                or len(table.shape) != 2
            ):
                raise NotCoveredError("X is neither a dense array nor a frame")
            if _layout(table) != _layout(X):
                raise NotCoveredError("the test rows have other columns than X")
        return cls(tables)

    def select(self, columns: Any) -> "Raw":
        return Raw({name: take_rows(each, columns, axis=1) for name, each in self.tables.items()})

    def numbers(self) -> list[Block]:
        tables = {
            name: check_array(each, dtype=_FLOATS, order="C", ensure_all_finite="allow-nan")
            for name, each in self.tables.items()
        }
        if {each.dtype.name for each in tables.values()} not in ({"float64"}, {"float32"}):
            raise NotCoveredError("the training and test rows are not all float64 or all float32")
        return [Numbers.of(tables)]

    def levels(self) -> list[Block]:
        read = functools.partial(
            check_array, ensure_2d=False, dtype=None, ensure_all_finite="allow-nan"
        )
        blocks: list[Block] = []
        for at in range(self.tables[POOL.name].shape[1]):
            columns, picks = {}, {}
            for name, table in self.tables.items():
                column = take_rows(table, at, axis=1)
                if _is_quick_to_code(column):
                    picks[name], distinct = column.factorize(use_na_sentinel=False)
                    column = distinct.to_series()
                columns[name] = read(column)
            if len({each.dtype.kind for each in columns.values()}) > 1:
                raise NotCoveredError("a column is of another type in the test rows")
            coding = Coding(columns, picks)
            blocks.append(Levels(coding, coding.levels))
        return blocks


def _is_quick_to_code(column: Any) -> bool:
    """pandas finds the distinct values of these without making an object for each row."""
    dtype = getattr(column, "dtype", None)
    return hasattr(dtype, "ordered") or getattr(dtype, "storage", None) == "pyarrow"


def _holds_text(table: Any) -> bool:
    """Say whether any cell is no number. Numbers beside booleans may come as a matrix of objects."""
    dtypes = getattr(table := as_pandas(table), "dtypes", None)
    if all(each.kind in "biuf" for each in ([table.dtype] if dtypes is None else dtypes)):
        return False
    return not all(isinstance(each, Real | np.bool_) for each in np.asarray(table).flat)


def _layout(table: Any) -> tuple[Any, ...]:
    return type(table), table.shape[1], column_names(table)


class Form(NamedTuple):
    """How a step holds its floats. Even the order matters, since that decides how NumPy's sums round.

    It is never a type of integers, since other rows than the probe's may have gaps or fractions.
    """

    dtype: Any
    order: Any
    sparse_class: Any

    @staticmethod
    def read(table: Any) -> Any:
        """Return the floats that a step makes of a table."""
        if _holds_text(table):
            raise NotCoveredError("columns that are not numbers are passed on")
        return check_array(table, accept_sparse=True, dtype=_FLOATS, ensure_all_finite=False)

    @classmethod
    def of(cls, table: Any) -> Self:
        matrix = cls.read(table)
        if sparse.issparse(matrix):
            return cls(matrix.dtype, None, type(matrix))
        return cls(matrix.dtype, "F" if matrix.strides[0] < matrix.strides[1] else "C", None)

    def write(self, blocks: Sequence[Block], query: Query) -> Any:
        """Return some rows of the blocks. They may be a source's own memory."""
        if self.sparse_class is not None:
            parts = [
                each.sparse_at(query)
                if isinstance(each, Indicators)
                else sparse.csr_array(each.at(query))
                for each in blocks
            ]
            return self.sparse_class(sparse.hstack(parts, "csr", self.dtype))
        parts = [each.at(query) for each in blocks]
        if len(parts) == 1:
            return np.asarray(parts[0], self.dtype, self.order)
        shape = len(parts[0]), sum(each.width for each in blocks)
        out = np.empty(shape, self.dtype, self.order)
        return np.concatenate(parts, axis=1, out=out, casting="unsafe")
