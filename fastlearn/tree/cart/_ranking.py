"""Prepare a feature matrix for the tree builder: rank each column, and choose how to store it."""

from typing import Any

import numpy as np
from scipy import sparse

from fastlearn._parallel.memory import require_memory
from fastlearn._parallel.threads import Workers, blocks
from fastlearn_kernels.arrays import Array, Floats, Indices, Ints
from fastlearn_kernels.tree import ranking
from fastlearn_kernels.tree.layout import (
    COLUMN,
    CUTS,
    NO_MISSING,
    PACKED,
    SPARSE,
    WIDE,
    RankedFeatures,
)

# A column is stored sparsely if at most this share of its rows differs from its commonest value.
_SPARSE_SHARE = 1 / 8
# Two-valued columns are packed into bits, unless on average even fewer of their rows differ than this.
_PACKED_SHARE = 1 / 64
# For fewer rows of an array, or fewer columns, another form costs more than it saves.
_LEAST_ROWS, _LEAST_COLUMNS = 1000, 4
_BLOCK_CELLS = 2**17
# One task stores the ranks of this many cells by row, and of at least this many rows.
_STORED_CELLS, _LEAST_STORED_ROWS = 2**20, 64


def rank_features(X: Any, workers: Workers, is_categorical: Array | None = None) -> RankedFeatures:
    """Rank a checked array or CSC matrix. Only an array may have categorical columns."""
    return _rank_sparse(X) if sparse.issparse(X) else _rank_dense(X, workers, is_categorical)


def column_values(features: RankedFeatures) -> list[Floats]:
    """Return each column's distinct values, in which infinity stands for missing."""
    return np.split(features.values, features.columns["first_value"][1:])


def select_columns(features: RankedFeatures, kept: Ints) -> RankedFeatures:
    """Return the ranking of some ascending columns. The others stay in `bits` and the dense matrix."""
    columns, by_column = features.columns[kept], column_values(features)
    values = [by_column[at] for at in kept]
    columns["first_value"] = np.cumsum([0, *map(len, values[:-1])])
    entries = None
    if (columns["place"] == SPARSE).any():
        listed = features.entry_ranks, features.entry_features, features.row_starts
        shape = len(features.row_starts) - 1, len(by_column)
        entries = sparse.csr_array(listed, shape=shape)[:, kept].tocsc()
    return features._replace(columns=columns, values=np.concatenate(values), **_listed(entries))


def reorder_rows(features: RankedFeatures, order: Ints) -> RankedFeatures:
    """Return the ranking of the rows in this order. No column may be sparse."""

    def reordered(by_row: Array) -> Array:
        stored = np.zeros(by_row.shape, by_row.dtype)  # with its spare rows
        if len(by_row):
            by_row.take(order, axis=0, out=stored[: len(order)], mode="clip")
        return stored

    return features._replace(
        narrow=reordered(features.narrow), wide=reordered(features.wide), bits=features.bits[order]
    )


def all_ranks(features: RankedFeatures) -> Indices:
    """Return the ranks as [feature, row], however they are stored."""
    columns, n_rows = features.columns, len(features.bits)
    places = columns["place"]
    ranks = np.empty((len(columns), n_rows), np.uint32)
    dense = features.narrow if len(features.narrow) else features.wide
    ranks[places >= 0] = dense[:n_rows].T[places[places >= 0]]
    is_lower = np.unpackbits(features.bits.view(np.uint8), axis=1, bitorder="little")
    ranks[places == PACKED] = 1 - is_lower.T[columns["bit"][places == PACKED]]
    if (places == SPARSE).any():
        ranks[places == SPARSE] = columns["common_rank"][places == SPARSE, None]
        rows = np.repeat(np.arange(n_rows), np.diff(features.row_starts))
        ranks[features.entry_features, rows] = features.entry_ranks
    return ranks


def _choose_places(census: Array, n_rows: int, may_be_compact: Array | bool) -> Ints:
    """Return each column's place in the dense matrix, or SPARSE or PACKED."""
    may_be_compact = may_be_compact & ~census["has_missing"]
    shares = 1 - census["n_common"] / n_rows
    is_packed = may_be_compact & (census["n_values"] == 2)
    is_packed &= is_packed.sum() >= _LEAST_COLUMNS and shares[is_packed].mean() >= _PACKED_SHARE
    is_sparse = may_be_compact & ~is_packed & (shares <= _SPARSE_SHARE)
    is_sparse &= is_sparse.sum() >= _LEAST_COLUMNS
    places: Ints = np.cumsum(~(is_sparse | is_packed)) - 1
    places[is_sparse], places[is_packed] = SPARSE, PACKED
    return places


def _rank_dense(X: Array, workers: Workers, is_categorical: Array | None) -> RankedFeatures:
    n_rows, n_features = X.shape
    require_memory(8 * X.size, f"Ranking {n_rows:,} × {n_features:,} values")
    ranks = np.empty((n_features, n_rows), np.uint32)
    census = np.zeros(n_features, ranking.CENSUS)
    values = workers.map(
        lambda part: _rank_block(X[:, part], ranks[part], census[part]),
        blocks(n_features, _BLOCK_CELLS // n_rows),
    )

    is_numeric = True if is_categorical is None else ~is_categorical
    places = _choose_places(census, n_rows, is_numeric & (n_rows >= _LEAST_ROWS))
    entries = None
    if (places == SPARSE).any():
        rows = [
            np.flatnonzero(ranks[feature] != int(common)) if listed else np.empty(0, np.intp)
            for feature, (listed, common) in enumerate(
                zip(places == SPARSE, census["common_rank"], strict=True)
            )
        ]
        entry_ranks = np.concatenate([ranks[feature, at] for feature, at in enumerate(rows)])
        starts = np.cumsum([0, *map(len, rows)])
        entries = sparse.csc_array((entry_ranks, np.concatenate(rows), starts), shape=X.shape)
    dense, bits = _allocate(census, places, n_rows)
    features = _assemble(census, np.concatenate(values), places, dense, bits, entries)
    workers.map(
        lambda rows: ranking.store_by_row(ranks, features, rows.start, rows.stop),
        blocks(n_rows, max(_STORED_CELLS // n_features, _LEAST_STORED_ROWS)),
    )
    if is_categorical is not None:
        features.columns["n_categories"] = census["n_values"] * is_categorical
    return features


def _rank_block(X: Array, ranks: Indices, census: Array) -> Floats:
    """Fill the ranks and the census of some columns, and return their distinct values."""
    block = np.array(X.T, np.float64, order="C")
    ranking.rank_few_values(
        block,
        ranks,
        census,
        np.empty(ranking.TABLE_SIZE, np.int64),
        np.empty(ranking.FEW_VALUES),
        np.empty(ranking.FEW_VALUES, np.uint32),
    )
    for index in np.flatnonzero(census["n_values"] == 0):
        _rank_by_sorting(block[index], ranks[index], census[index : index + 1])
    return np.concatenate([block[index, :size] for index, size in enumerate(census["n_values"])])


def _rank_by_sorting(values: Floats, ranks: Indices, census: Array) -> None:
    """Rank one column, and move its distinct values to its front."""
    # Sorting words is three times faster than `argsort`. The row takes the place of a value's last
    # bits, so the few values that differ only there are put in order afterwards.
    column, order = values.copy(), np.empty(len(values), np.int64)
    row_mask = (1 << len(values).bit_length()) - 1
    ranking.pack_rows(column.view(np.int64), row_mask, order)
    order.sort()
    order &= row_mask
    while not ranking.rank_sorted(column, order, ranks, census, values):
        order = order[np.argsort(values, kind="stable")]


def _rank_sparse(X: Any) -> RankedFeatures:
    n_rows, n_features = X.shape
    n_stored = np.diff(X.indptr)
    # Zero is ranked along with each column's entries.
    features = np.concatenate([np.repeat(np.arange(n_features), n_stored), np.arange(n_features)])
    values = np.concatenate([X.data.astype(np.float64), np.zeros(n_features)])
    order = np.lexsort((values, features))
    features, values = features[order], values[order]
    is_new = np.append(True, (values[1:] != values[:-1]) | (features[1:] != features[:-1]))

    census = np.zeros(n_features, ranking.CENSUS)
    census["n_values"] = np.bincount(features[is_new])
    ranks = np.empty(len(order), np.uint32)
    ranks[order] = np.cumsum(is_new) - 1 - _first_values(census)[features]
    census["common_rank"] = ranks[len(X.data) :]
    census["n_common"] = n_rows - n_stored

    places = _choose_places(census, n_rows, may_be_compact=True)
    dense, bits = _allocate(census, places, n_rows)
    ranked = sparse.csc_array((ranks[: len(X.data)], X.indices, X.indptr), shape=X.shape)
    dense[:] = census["common_rank"][places >= 0]
    stored = ranked[:, places >= 0].tocoo()
    dense[stored.row, stored.col] = stored.data

    # Every row starts with the bits of zeros, and each of its other entries flips one.
    zeros, stored = census["common_rank"][places == PACKED], ranked[:, places == PACKED].tocoo()
    packed = np.packbits(zeros == 0, bitorder="little")
    bits.view(np.uint8)[:, : len(packed)] = packed
    flips = (stored.data != zeros[stored.col]) << stored.col % 8
    np.bitwise_xor.at(bits.view(np.uint8), (stored.row, stored.col // 8), flips.astype(np.uint8))

    listed = np.repeat(places == SPARSE, n_stored)
    starts = np.append(0, np.cumsum(n_stored * (places == SPARSE)))
    entries = sparse.csc_array((ranked.data[listed], X.indices[listed], starts), shape=X.shape)
    return _assemble(census, values[is_new], places, dense, bits, entries)


def _first_values(census: Array) -> Array:
    first: Array = np.cumsum(census["n_values"]) - census["n_values"]
    return first


def _allocate(census: Array, places: Ints, n_rows: int) -> tuple[Array, Array]:
    """Return the dense matrix, of bytes if its ranks fit, and the words of the packed columns."""
    n_values, n_words = census["n_values"][places >= 0], -(-np.sum(places == PACKED) // CUTS)
    dtype = np.uint8 if n_values.max(initial=0) <= 256 else np.uint32
    dense = np.zeros((n_rows + WIDE // max(len(n_values), 1) + 1, len(n_values)), dtype)
    return dense, np.zeros((n_rows, n_words), np.uint64)


def _assemble(
    census: Array, values: Floats, places: Ints, dense: Array, bits: Array, entries: Any
) -> RankedFeatures:
    columns, is_packed = np.zeros(len(census), COLUMN), places == PACKED
    columns["place"] = places
    columns["bit"] = np.where(is_packed, np.cumsum(is_packed) - 1, bits.shape[1] * CUTS)
    columns["common_rank"], columns["n_values"] = census["common_rank"], census["n_values"]
    columns["missing_rank"] = np.where(census["has_missing"], census["n_values"] - 1, NO_MISSING)
    columns["first_value"] = _first_values(census)
    return RankedFeatures(
        columns,
        values,
        narrow=dense if dense.dtype == np.uint8 else np.empty((0, 0), np.uint8),
        wide=dense if dense.dtype == np.uint32 else np.empty((0, 0), np.uint32),
        bits=bits,
        **_listed(entries if (places == SPARSE).any() else None),
    )


def _listed(entries: Any) -> dict[str, Array]:
    """Return the fields for a CSC matrix of the sparse columns' uncommon ranks, or for None."""
    by_row = None if entries is None else entries.tocsr()
    return {
        "row_starts": np.array([] if by_row is None else by_row.indptr, np.int64),
        "entry_features": np.array([] if by_row is None else by_row.indices, np.uint32),
        "entry_ranks": np.array([] if by_row is None else by_row.data, np.uint32),
        "column_starts": np.array([] if by_row is None else entries.indptr, np.int64),
    }
