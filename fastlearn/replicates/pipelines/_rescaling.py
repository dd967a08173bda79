"""Describe a replicate's front by how its columns differ from those of the pool's."""

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fastlearn.replicates._protocol import Query
from fastlearn.replicates._rescaling import NotCoveredError
from fastlearn.replicates.pipelines._blocks import Block, Numbers, are_equal_blocks, fill_gaps
from fastlearn.replicates.pipelines._front import Front
from fastlearn.replicates.pipelines._moments import Moments, measure
from fastlearn.replicates.pipelines._sources import POOL, Sample
from fastlearn_kernels.arrays import Array, Floats, Indices, Ints

# How much a mean may depend on the order of its sum, as a share of the values.
_SUMMING_ERROR = 1e-11


class _Line(NamedTuple):
    """What the maps of blocks come to: `base * factors + offsets`. A gap in the base is its fill."""

    factors: Floats
    offsets: Floats
    fills: Floats

    @classmethod
    def of(cls, blocks: Sequence[Block]) -> "_Line":
        if len(blocks) > 1:
            lines = (cls.of([each]) for each in blocks)
            return cls(*map(np.concatenate, zip(*lines, strict=True)))
        (block,) = blocks
        factors, offsets = np.ones(block.width), np.zeros(block.width)
        fills = offsets
        for function, operand, _ in block.maps:
            if function is fill_gaps:
                fills = np.where(block.has_gaps, (operand - offsets) / factors, 0)
            elif function in (np.multiply, np.divide):
                factors, offsets = function(factors, operand), function(offsets, operand)
            elif function in (np.add, np.subtract):
                offsets = function(offsets, operand)
            else:
                raise NotCoveredError("MinMaxScaler clips the test rows")
        return cls(factors, offsets, fills)


class FrontRescaler:
    """The `Rescaler` of a front."""

    def __init__(self, front: Front) -> None:
        self.front, self.blocks = front, front.of_pool
        if not all(_with_maps(each, ()).is_steady for each in self.blocks):
            raise NotCoveredError("a transformer makes new columns of each replicate's own")
        self.line = _Line.of(self.blocks)
        self._gaps: dict[str, Any] = {}
        self.starts = [0, *itertools.accumulate(each.width for each in self.blocks)]
        scaled = (each for each in self.blocks if not each.is_steady)
        self.noise = max((_noise(each, front.whole_pool) for each in scaled), default=0.0)
        self.fills_gaps = any(each.fills_gaps for each in self.blocks)
        self.moves_gaps = any(
            function is fill_gaps and (at > 0 or not is_steady)
            for block in self.blocks
            for at, (function, _, is_steady) in enumerate(block.maps)
        )

    def unscaled(self, name: str) -> Any:
        filled = [_with_maps(each, each.maps[: _n_fills(each)]) for each in self.blocks]
        return self.front.form.write(filled, Query(name))

    @functools.cached_property
    def rounding(self) -> Floats:
        table = self.front.form.write(self.blocks, POOL)
        share = max(16 * max(map(_step, self.blocks)), _SUMMING_ERROR)
        largest = max(float(table.max()), -float(table.min()))
        return np.asarray(share * (1 + largest + np.abs(self.line.offsets)))

    def gaps(self, name: str) -> Any:
        if name not in self._gaps:
            parts = [each.gaps(Query(name)) for each in self.blocks]
            self._gaps[name] = sparse.hstack(parts, "csr", np.float64)
        return self._gaps[name]

    def fit(
        self,
        counts: Indices,
        *,
        is_exact: bool = False,
        moments: tuple[Floats, Floats] | None = None,
    ) -> "FrontRescaling":
        known = (
            {}
            if moments is None
            else self._base_moments(int(counts.sum(dtype=np.uint32)), *moments)
        )
        return self._rescaling(self.front.fit(counts, is_exact=is_exact, known=known))

    def fit_block(self, all_counts: Sequence[Indices]) -> list["FrontRescaling"]:
        scaled = [
            each.source for each in self.blocks if isinstance(each, Numbers) and not each.is_steady
        ]
        found = {each: measure(each.tables[POOL.name], all_counts) for each in scaled}
        return [
            self._rescaling(
                self.front.fit(
                    counts,
                    is_exact=False,
                    known={source: each[at] for source, each in found.items()},
                )
            )
            for at, counts in enumerate(all_counts)
        ]

    def _rescaling(self, blocks: list[Block]) -> "FrontRescaling":
        columns = [own.columns_in(other) for own, other in zip(blocks, self.blocks, strict=True)]
        kept = []
        for start, own in zip(self.starts, columns, strict=False):
            if own is None:
                raise NotCoveredError("its encoder gives other codes than the pool's")
            kept.append(start + own)
        return FrontRescaling(self, blocks, np.concatenate(kept))

    def _base_moments(self, n_rows: int, means: Floats, variances: Floats) -> dict[Any, Moments]:
        factors, offsets, _ = self.line
        means, variances = (means - offsets) / factors, variances / factors / factors
        return {
            block.source: Moments(np.full(block.width, float(n_rows)), means[own], variances[own])
            for block, own in zip(
                self.blocks, map(slice, self.starts, self.starts[1:]), strict=True
            )
            if isinstance(block, Numbers) and not block.has_gaps.any()
        }


class FrontRescaling:
    """The `Rescaling` of one replicate."""

    def __init__(self, rescaler: FrontRescaler, blocks: list[Block], kept: Ints) -> None:
        self._rescaler, self._blocks, self.kept = rescaler, blocks, kept
        self.is_unchanged = rescaler.front.is_steady and are_equal_blocks(blocks, rescaler.blocks)
        own, of_pool = _Line.of(blocks), rescaler.line
        self.factors, self.moves = np.ones(len(of_pool.factors)), np.zeros(len(of_pool.factors))
        self.factors[kept] = own.factors / of_pool.factors[kept]
        if rescaler.fills_gaps:
            self.moves[kept] = own.fills - of_pool.fills[kept]
            pairs = zip(blocks, rescaler.blocks, strict=True)
            self.moves += np.concatenate([one.moves_from(other) for one, other in pairs])
            self.moves *= of_pool.factors

    def table(self, query: Query) -> Any:
        return self._rescaler.front.form.write(self._blocks, query)

    def with_gaps_moved(self, table: Any, name: str) -> Any:
        if not self.moves.any():
            return table
        gaps = self._rescaler.gaps(name).copy()
        gaps.data = self.moves[gaps.indices]
        gaps.eliminate_zeros()
        return table + gaps

    def scale(self, columns: Sequence[Array]) -> list[Array]:
        scaled, values = [], iter(columns)
        for block in self._blocks:
            scaling = _with_maps(block, block.maps[_n_fills(block) :])
            dtype = _with_maps(block, block.maps[: _n_fills(block)]).dtype
            scaled += [
                scaling.mapped(next(values).astype(dtype, copy=False), at)
                for at in range(block.width)
            ]
        return scaled


def _step(block: Block) -> float:
    """Return how much the arithmetic on a block rounds at most, as a share of its values."""
    dtypes = [each.operand.dtype for each in block.maps] or [np.dtype(np.float64)]
    return max(float(np.finfo(each).eps) for each in dtypes)


def _noise(block: Block, sample: Sample) -> float:
    """Rounding grows with the offset, whether the scaler takes that away or leaves it in the values."""
    offsets = np.abs([_Line.of([block]).offsets, block.moments(sample).means])
    return _step(block) * (1 + float(offsets.max(initial=0)))


def _with_maps(block: Block, maps: Any) -> Block:
    return dataclasses.replace(block, maps=maps)


def _n_fills(block: Block) -> int:
    """Return 1 if the block's gaps are filled before anything else is done to it, and otherwise 0."""
    return int(bool(block.maps) and block.maps[0].function is fill_gaps)
