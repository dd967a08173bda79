"""The columns that are read once for all replicates, and the rows that one of them is fitted on."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from fastlearn.replicates._protocol import Query
from fastlearn.replicates.pipelines._moments import Moments
from fastlearn_kernels.arrays import Array, Indices, Ints

POOL = Query("train")
# One replicate in 25 million that has an eighth of the rows lacks all of this many.
_N_EXTREMES = 128


class Source:
    """Numbers in the pool and in each query, with what is worth knowing of them for every replicate."""

    is_steady = True

    def __init__(self, tables: Mapping[str, Array]) -> None:
        self.tables = tables

    def at(self, query: Query) -> Array:
        whole = self.tables[query.name]
        return whole if query.positions is None else whole.take(query.positions, axis=0)

    @functools.cached_property
    def has_gaps(self) -> Array:
        """For each column, whether any of the tables holds NaN in it."""
        found = np.zeros(self.tables[POOL.name].shape[1], bool)
        for table in self.tables.values():
            if np.isnan(table.min()):
                found |= np.isnan(table).any(axis=0)
        return found

    @functools.cached_property
    def extremes(self) -> Ints:
        """For each column and each of its two ends, the pool's rows from that end inwards."""
        lines, n_kept = [], min(_N_EXTREMES, len(self.at(POOL)))
        for column in np.ascontiguousarray(self.at(POOL).T):
            for values in (column, -column):
                rows = np.argpartition(values, n_kept - 1)[:n_kept]
                lines.append(rows[np.argsort(values[rows])])
        return np.array(lines)

    @functools.cached_property
    def codings(self) -> list["Coding"]:
        return [
            Coding({name: table[:, column] for name, table in self.tables.items()})
            for column in range(self.at(POOL).shape[1])
        ]


class Derived(Source):
    """What a fitted transformer makes of other blocks. Rows are transformed when they are asked for."""

    def __init__(
        self, transform: Callable[[Query], Array], names: Sequence[str], is_steady: bool
    ) -> None:
        self._transform, self._names, self.is_steady = transform, names, is_steady

    @functools.cached_property
    def tables(self) -> dict[str, Array]:  # type: ignore[override]
        return {name: self._transform(Query(name)) for name in self._names}

    def at(self, query: Query) -> Array:
        return super().at(query) if "tables" in vars(self) else self._transform(query)


class Coding:
    """A column as its distinct values, the *levels*, and each row's position among them."""

    def __init__(
        self, columns: Mapping[str, Array], picks: Mapping[str, Ints] | None = None
    ) -> None:
        """With `picks`, each table's rows are those positions in its column."""
        whole = np.concatenate(list(columns.values()))
        if whole.dtype == object:
            items = whole.tolist()
            code_of = {item: code for code, item in enumerate(dict.fromkeys(items))}
            codes = np.fromiter(map(code_of.__getitem__, items), np.intp, len(items))
            # No NaN equals another, but they are one level.
            merged: dict[Any, int] = {}
            codes = np.array([merged.setdefault(label(each), len(merged)) for each in code_of])[
                codes
            ]
            self.levels = np.fromiter(merged, object, len(merged))
        else:
            self.levels, codes = np.unique(whole, return_inverse=True)
        stops = np.cumsum([len(each) for each in columns.values()])
        self.codes: dict[str, Ints] = dict(zip(columns, np.split(codes, stops[:-1]), strict=True))
        self.codes |= {name: self.codes[name][each] for name, each in (picks or {}).items()}


def label(value: Any) -> Any:
    """Return the value as a key, which for any NaN is the same."""
    return np.nan if isinstance(value, float | np.floating) and np.isnan(value) else value


@dataclasses.dataclass
class Sample:
    """The rows that the transformers are being fitted on."""

    counts: Indices
    is_exact: bool  # whether statistics must have a plain fit's bits, or may be rounded otherwise
    asked: Sequence[str]  # the queries that must be free of errors
    known: dict[Source, Moments] = dataclasses.field(default_factory=dict)
    _totals: dict[Coding, Array] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        self.n_rows = int(self.counts.sum(dtype=np.uint32))

    def rows(self) -> Query:
        return Query(POOL.name, np.repeat(np.arange(len(self.counts)), self.counts))

    def totals(self, coding: Coding) -> Array:
        """Return how many of the rows have each level."""
        if coding not in self._totals:
            codes = coding.codes[POOL.name]
            self._totals[coding] = np.bincount(codes, self.counts, len(coding.levels))
        return self._totals[coding]
