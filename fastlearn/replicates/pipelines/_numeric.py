"""Scalers and the imputer, fitted from counts. Each does the arithmetic of scikit-learn's, in its order."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from fastlearn.replicates._protocol import Query
from fastlearn.replicates._rescaling import NotCoveredError
from fastlearn.replicates.pipelines._blocks import Block, Filling, Levels, Map, fill_gaps
from fastlearn.replicates.pipelines._moments import Moments, measure_plainly
from fastlearn.replicates.pipelines._sources import POOL, Sample, label
from fastlearn.replicates.pipelines._tables import Form
from fastlearn_kernels.arrays import Array

_EMPTY_COLUMN = "a column has no value in the rows"
_EPSILON = np.finfo(np.float64).eps


def standardise(scaler: Any, form: Form, blocks: list[Block], sample: Sample) -> list[Block]:
    if sample.is_exact and (
        form.sparse_class or form.dtype != np.float64 or any(_gaps(each).any() for each in blocks)
    ):
        fitted = clone(scaler).fit(form.write(blocks, sample.rows()))
        means, scales, n_values = fitted.mean_, fitted.scale_, fitted.n_samples_seen_
    else:
        n_values, means, variances = (
            measure_plainly(form.write(blocks, sample.rows()))
            if sample.is_exact
            else _moments(blocks, sample)
        )
        rounding = n_values * _EPSILON
        is_constant = variances <= rounding * variances + (rounding * means) ** 2
        scales = np.where(is_constant, 1.0, np.sqrt(variances))
    if not np.all(n_values):
        raise NotCoveredError(_EMPTY_COLUMN)
    maps = [Map(np.subtract, means)] * scaler.with_mean
    if scaler.with_std:
        maps.append(Map(np.multiply, 1 / scales) if form.sparse_class else Map(np.divide, scales))
    return _with_maps(blocks, maps, form)


def stretch(scaler: Any, form: Form, blocks: list[Block], sample: Sample) -> list[Block]:
    """Fit a `MinMaxScaler`."""
    dtype = form.dtype
    telling = [each.at(Query(POOL.name, each.telling_rows(sample))) for each in blocks]
    least, most = (
        np.concatenate([extreme.reduce(each.astype(dtype, copy=False)) for each in telling])
        for extreme in (np.fmin, np.fmax)
    )
    low, high = (np.full(len(least), each, dtype) for each in scaler.feature_range)
    ranges = most - least
    factors = (high - low) / np.where(ranges < 10 * np.finfo(dtype).eps, 1, ranges)
    maps = [Map(np.multiply, factors), Map(np.add, low - least * factors)]
    return _with_maps(
        blocks, maps + [Map(np.maximum, low), Map(np.minimum, high)] * scaler.clip, form
    )


def impute_numbers(imputer: Any, form: Form, blocks: list[Block], sample: Sample) -> list[Block]:
    gaps = list(map(_gaps, blocks))
    if not any(each.any() for each in gaps):
        return blocks
    if imputer.strategy == "mean" and sample.is_exact:
        fills = clone(imputer).fit(form.write(blocks, sample.rows())).statistics_
    elif imputer.strategy == "mean":
        n_values, means, _ = _moments(blocks, sample)
        fills = np.where(n_values > 0, means, 0 if imputer.keep_empty_features else np.nan)
    else:
        fills = np.array(list(_fills(imputer, form.dtype, blocks, gaps, sample)))
    fills = np.where(np.concatenate(gaps), fills, 0)
    filled = _with_maps(blocks, [Map(fill_gaps, fills, imputer.strategy != "mean")], form)
    return [new if has.any() else old for old, new, has in zip(blocks, filled, gaps, strict=True)]


def _fills(
    imputer: Any, dtype: Any, blocks: list[Block], gaps: list[Array], sample: Sample
) -> Iterator[float]:
    """Yield each column's median, commonest value or constant. It is NaN if the column is dropped."""
    is_constant = imputer.strategy == "constant"
    constant = imputer.fill_value if is_constant and imputer.fill_value is not None else 0
    for block, has_gaps in zip(blocks, gaps, strict=True):
        if not has_gaps.any() or (is_constant and imputer.keep_empty_features):
            yield from [constant] * block.width
            continue
        for column in block.as_levels():
            values, totals = column.values.astype(dtype), sample.totals(column.coding)
            is_there = (totals > 0) & ~np.isnan(values)
            if not is_there.any():
                yield constant if imputer.keep_empty_features else np.nan
                continue
            values, places = np.unique(values[is_there], return_inverse=True)
            totals = np.bincount(places, totals[is_there])
            if imputer.strategy == "median":
                ends = np.cumsum(totals)
                middle = np.searchsorted(ends, [(ends[-1] - 1) // 2, ends[-1] // 2], "right")
                yield values[middle].mean()
            else:
                yield constant if is_constant else values[totals.argmax()]


def impute_text(imputer: Any, blocks: list[Block], sample: Sample) -> list[Block]:
    filled: list[Block] = []
    missing = label(imputer.missing_values)
    for column in (each for block in blocks for each in block.as_levels()):
        values = np.fromiter(map(label, column.values.tolist()), object, len(column.values))
        is_gap = np.array([each is missing or each == missing for each in values], bool)
        filling = column.filling
        if is_gap.any():
            totals = np.where(is_gap, 0, sample.totals(column.coding))
            if not totals.any():
                raise NotCoveredError(_EMPTY_COLUMN)
            if imputer.strategy == "constant":
                filling = None
                fill = "missing_value" if imputer.fill_value is None else imputer.fill_value
            else:
                by_value = totals_by_value(values, totals)
                most = max(by_value.values())
                fill = min(value for value, total in by_value.items() if total == most)
                filling = Filling(is_gap, values.tolist().index(fill))
            values[is_gap] = fill
        filled.append(Levels(column.coding, values, column.is_steady, filling))
    return filled


def totals_by_value(values: Array, totals: Array) -> dict[Any, float]:
    """Add up the levels that have one value, and leave out those that no row has."""
    found: dict[Any, float] = {}
    for value, total in zip(map(label, values.tolist()), totals.tolist(), strict=True):
        if total:
            found[value] = found.get(value, 0) + total
    return found


def _gaps(block: Block) -> Array:
    """Return for each column whether it may still hold NaN."""
    return block.has_gaps & (not block.fills_gaps)


def _moments(blocks: Sequence[Block], sample: Sample) -> Moments:
    if len(blocks) == 1:
        return blocks[0].moments(sample)
    return Moments(
        *map(np.concatenate, zip(*(each.moments(sample) for each in blocks), strict=True))
    )


def _with_maps(blocks: Sequence[Block], maps: Sequence[Map], form: Form) -> list[Block]:
    """Give each block its columns' part of the maps."""
    operands = np.array([each.operand for each in maps], form.dtype)
    if not np.isfinite(operands).all():
        raise NotCoveredError(f"{_EMPTY_COLUMN}, or values that overflow")
    mapped, start = [], 0
    for block in blocks:
        own = slice(start, start := start + block.width)
        parts = (
            Map(each.function, operands[at, own], each.is_steady) for at, each in enumerate(maps)
        )
        mapped.append(block.then(*parts))
    return mapped
