"""A table between two transformers, as blocks of columns.

A block refers to values that were read once, and holds only what one replicate's transformers do to
them. So fitting a transformer copies no rows, and any rows can be written out when they are wanted.
"""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from fastlearn.replicates._protocol import Query
from fastlearn.replicates._rescaling import NotCoveredError
from fastlearn.replicates.pipelines._moments import Moments, apply_by_column, measure
from fastlearn.replicates.pipelines._sources import POOL, Coding, Sample, Source
from fastlearn_kernels.arrays import Array, Floats, Ints


class Map(NamedTuple):
    """An operation on each value, with an operand for each column."""

    function: Callable[..., Array]
    operand: Array
    is_steady: bool = False  # whether most replicates have the same operand


def fill_gaps(values: Array, fills: Array) -> Array:
    return np.where(np.isnan(values), fills, values)


class Filling(NamedTuple):
    """The levels that are gaps, and the level whose value an imputer gave them."""

    is_gap: Array
    level: int


@dataclasses.dataclass(frozen=True, eq=False)
class Block:
    """Some columns: their *base*, and the maps that are applied to it in turn."""

    maps: tuple[Map, ...] = dataclasses.field(default=(), kw_only=True)

    def base(self, query: Query) -> Array:
        raise NotImplementedError

    def base_moments(self, sample: Sample) -> Moments:
        raise NotImplementedError

    def columns_in(self, other: Any) -> Ints | None:
        """Return where this base's columns are in the base of the same step's block for other rows.

        Any other column there is constant in these rows, once the gaps are moved. None means that the
        two differ by more.
        """
        raise NotImplementedError

    def moves_from(self, other: Any) -> Floats:
        """Return what this base adds to each column of the other's, in the rows that had gaps."""
        return np.zeros(other.width)

    def gaps(self, query: Query) -> Any:
        """Return where the base has gaps, or had them, as a sparse array."""
        base = self.base(query)
        return sparse.csr_array(np.isnan(base) if self.has_gaps.any() else base.shape)

    @property
    def has_gaps(self) -> Array:
        """For each column of the base, whether it may hold NaN."""
        raise NotImplementedError

    @property
    def width(self) -> int:
        return len(self.has_gaps)

    @property
    def dtype(self) -> Any:
        return np.result_type(self._base_dtype, *(each.operand.dtype for each in self.maps))

    @property
    def _base_dtype(self) -> Any:
        raise NotImplementedError

    @property
    def is_steady(self) -> bool:
        """Whether most replicates can be expected to have this very block."""
        return all(each.is_steady for each in self.maps)

    @property
    def fills_gaps(self) -> bool:
        return any(each.function is fill_gaps for each in self.maps)

    def then(self, *maps: Map) -> Self:
        return dataclasses.replace(self, maps=(*self.maps, *maps))

    def at(self, query: Query) -> Array:
        """Return some rows. They may be the source's own memory."""
        return self.mapped(self.base(query))

    def mapped(self, values: Array, columns: Any = slice(None)) -> Array:
        for at, (function, operand, _) in enumerate(self.maps):
            if isinstance(function, np.ufunc) and values.dtype == operand.dtype:
                out = values if at else np.empty_like(values)
                values = apply_by_column(function, values, operand[columns], out)
            else:
                values = function(values, operand[columns])
        return values

    def moments(self, sample: Sample) -> Moments:
        moments = self.base_moments(sample)
        for function, operand, _ in self.maps:
            if function is fill_gaps:
                moments = moments.filled(operand, sample.n_rows)
            else:
                moments = moments.mapped(function, operand)
        return moments

    def telling_rows(self, sample: Sample) -> Ints:
        """Return rows of the sample that hold the least and the greatest value of each column."""
        return np.flatnonzero(sample.counts)

    def as_levels(self) -> list["Levels"]:
        raise NotCoveredError("a step encodes columns that are already encoded")

    def equals(self, other: "Block") -> bool:
        return (
            len(self.maps) == len(other.maps)
            and self.width == other.width
            and self.columns_in(other) is not None
            and not self.moves_from(other).any()
            and all(
                one.function is two.function and np.array_equal(one.operand, two.operand)
                for one, two in zip(self.maps, other.maps, strict=True)
            )
        )


@dataclasses.dataclass(frozen=True, eq=False)
class Numbers(Block):
    source: Source
    n_columns: int
    source_dtype: Any

    @classmethod
    def of(cls, tables: Mapping[str, Array]) -> Self:
        return cls(Source(tables), tables[POOL.name].shape[1], tables[POOL.name].dtype)

    def base(self, query: Query) -> Array:
        return self.source.at(query)

    def base_moments(self, sample: Sample) -> Moments:
        if self.source not in sample.known:
            sample.known[self.source] = measure(self.source.tables[POOL.name], [sample.counts])[0]
        return sample.known[self.source]

    def columns_in(self, other: Any) -> Ints | None:
        is_same = isinstance(other, Numbers) and other.source is self.source
        return np.arange(self.width) if is_same else None

    @property
    def has_gaps(self) -> Array:
        return self.source.has_gaps

    @property
    def width(self) -> int:
        return self.n_columns

    @property
    def _base_dtype(self) -> Any:
        return self.source_dtype

    @property
    def is_steady(self) -> bool:
        return self.source.is_steady and super().is_steady

    def telling_rows(self, sample: Sample) -> Ints:
        if self.source.is_steady and not self.has_gaps.any():
            extremes = self.source.extremes
            is_drawn = sample.counts[extremes] > 0
            if is_drawn.any(axis=1).all():
                return np.unique(extremes[np.arange(len(extremes)), is_drawn.argmax(axis=1)])
        return super().telling_rows(sample)

    def as_levels(self) -> list["Levels"]:
        return [
            Levels(coding, self.mapped(coding.levels, column), self.is_steady)
            for column, coding in enumerate(self.source.codings)
        ]


@dataclasses.dataclass(frozen=True, eq=False)
class Levels(Block):
    """One column that has a value for each level of a coding. The values may be text."""

    coding: Coding
    values: Array
    has_steady_values: bool = True
    filling: Filling | None = None

    def base(self, query: Query) -> Array:
        return np.asarray(self.values.take(query.of(self.coding.codes)))[:, None]

    def base_moments(self, sample: Sample) -> Moments:
        return measure(self.values[:, None], [sample.totals(self.coding)])[0]

    def columns_in(self, other: Any) -> Ints | None:
        is_same = (
            isinstance(other, Levels)
            and other.coding is self.coding
            and np.array_equal(self.values, other.values, equal_nan=True)
        )
        return np.arange(1) if is_same else None

    @property
    def has_gaps(self) -> Array:
        return np.array([np.isnan(self.values).any()])

    @property
    def width(self) -> int:
        return 1

    @property
    def _base_dtype(self) -> Any:
        return self.values.dtype

    @property
    def is_steady(self) -> bool:
        return self.has_steady_values and super().is_steady

    def as_levels(self) -> list["Levels"]:
        return [Levels(self.coding, self.mapped(self.values), self.is_steady, self.filling)]


@dataclasses.dataclass(frozen=True, eq=False)
class Indicators(Block):
    """The 0/1 columns of a coding."""

    coding: Coding
    places: Ints  # [level]: the column that is 1, or -1 if none is
    n_columns: int
    ones_dtype: Any
    has_steady_places: bool
    is_seen: Callable[[], Array]  # [level]: whether the sample has it
    filling: Filling | None

    def base(self, query: Query) -> Array:
        places = self.places.take(query.of(self.coding.codes))
        table, rows = (
            np.zeros((len(places), self.width), self.ones_dtype),
            np.flatnonzero(places + 1),
        )
        table[rows, places[rows]] = 1
        return table

    def sparse_at(self, query: Query) -> Any:
        """Return some rows as a CSR array, without ever writing their zeros if those stay 0."""
        zeros, ones = self.mapped(np.array([[0], [1]], self.ones_dtype).repeat(self.width, axis=1))
        if zeros.any():
            return sparse.csr_array(self.at(query))
        places = self.places.take(query.of(self.coding.codes))
        starts, listed = np.append(0, np.cumsum(places >= 0)), places[places >= 0]
        indices = (each.astype(np.int32) for each in (listed, starts))
        return sparse.csr_array((ones[listed], *indices), shape=(len(places), self.width))

    def count_ones(self, sample: Sample) -> Array:
        return np.bincount(self.places + 1, sample.totals(self.coding), self.width + 1)[1:]

    def base_moments(self, sample: Sample) -> Moments:
        shares = self.count_ones(sample) / sample.n_rows
        return Moments(np.full(self.width, float(sample.n_rows)), shares, shares * (1 - shares))

    def columns_in(self, other: Any) -> Ints | None:
        if not isinstance(other, Indicators) or other.coding is not self.coding:
            return None
        theirs = self._refilled(other)
        if self.width == other.width and np.array_equal(self.places, theirs):
            return np.arange(self.width)
        kept = np.unique(theirs[(self.places >= 0) & (theirs >= 0)])
        renumbered = np.full(other.width + 1, -1)  # its last entry serves the place -1
        renumbered[kept] = np.arange(len(kept))
        is_lost = (self.places < 0) & (theirs >= 0)
        is_part = len(kept) == self.width and np.array_equal(renumbered[theirs], self.places)
        return kept if is_part and not self.is_seen()[is_lost].any() else None

    @property
    def fills_gaps(self) -> bool:
        return self.filling is not None

    def _refilled(self, other: "Indicators") -> Ints:
        """Return the other's places, had its gaps been given the category that ours were."""
        if self.filling is None:
            return other.places
        return np.where(self.filling.is_gap, other.places[self.filling.level], other.places)

    def moves_from(self, other: Any) -> Floats:
        moves = np.zeros(other.width + 1)
        if self.filling is not None:
            moves[other.places[self.filling.level]] += 1
            moves[other.places[self.filling.is_gap.argmax()]] -= 1
        return moves[:-1]

    def gaps(self, query: Query) -> Any:
        codes = query.of(self.coding.codes)
        if self.filling is None:
            return sparse.csr_array((len(codes), self.width))
        rows = sparse.csr_array(self.filling.is_gap[codes][:, None])
        return rows @ sparse.csr_array(np.ones((1, self.width)))

    @property
    def has_gaps(self) -> Array:
        return np.zeros(self.n_columns, bool)

    @property
    def _base_dtype(self) -> Any:
        return self.ones_dtype

    @property
    def is_steady(self) -> bool:
        return self.has_steady_places and super().is_steady

    def telling_rows(self, sample: Sample) -> Ints:
        rows, by_level = np.flatnonzero(sample.counts), np.full(len(self.places), -1)
        by_level[self.coding.codes[POOL.name][rows]] = rows
        return by_level[by_level >= 0]


def are_equal_blocks(ones: Sequence[Block], others: Sequence[Block]) -> bool:
    return len(ones) == len(others) and all(map(Block.equals, ones, others))
