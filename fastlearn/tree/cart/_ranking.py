"""Prepare a feature matrix for the tree builder: rank each column, and choose how to store it."""

from typing import Any

import numpy as np
from scipy import sparse

from fastlearn._parallel.memory import require_memory
from fastlearn._parallel.threads import Workers, blocks
from fastlearn_kernels.arrays import Array, Floats, Indices, Ints
from fastlearn_kernels.tree import ranking
from fastlearn_kernels.tree.layout import COLUMN, NO_MISSING, SPARSE, RankedFeatures

# A column is stored sparsely if at most this share of its rows differs from its commonest value.
_SPARSE_SHARE = 1 / 8
# For fewer rows than this, building the sparse form costs more than it saves.
_SPARSE_ROWS = 1000
_BLOCK_CELLS = 2**18


def rank_features(X: Any, workers: Workers, is_categorical: Array | None = None) -> RankedFeatures:
    """Rank a checked array or CSC matrix. Only an array may have categorical columns."""
    return _rank_sparse(X) if sparse.issparse(X) else _rank_dense(X, workers, is_categorical)


def column_values(features: RankedFeatures) -> list[Floats]:
    """Return each column's distinct values, in which infinity stands for missing."""
    return np.split(features.values, features.columns["first_value"][1:])


def select_columns(features: RankedFeatures, kept: Ints) -> RankedFeatures:
    """Return the ranking of some ascending columns, none of which is categorical."""
    columns, by_column = features.columns[kept], column_values(features)
    values = [by_column[at] for at in kept]
    census = np.zeros(len(kept), ranking.CENSUS)
    census["n_values"], census["common_rank"] = list(map(len, values)), columns["common_rank"]
    census["has_missing"] = columns["missing_rank"] != NO_MISSING
    is_sparse, entries = columns["place"] == SPARSE, None
    dense = features.narrow if len(features.narrow) else features.wide
    if is_sparse.any():
        listed = features.entry_ranks, features.entry_features, features.row_starts
        entries = sparse.csr_array(listed, shape=(len(dense), len(by_column)))[:, kept].tocsc()
    dense = dense.take(columns["place"][~is_sparse], axis=1)
    return _assemble(census, np.concatenate(values), is_sparse, dense, entries)


def _rank_dense(X: Array, workers: Workers, is_categorical: Array | None) -> RankedFeatures:
    n_rows, n_features = X.shape
    require_memory(8 * X.size, f"Ranking {n_rows:,} × {n_features:,} values")
    ranks = np.empty((n_features, n_rows), np.uint32)
    census = np.zeros(n_features, ranking.CENSUS)
    values = workers.map(
        lambda part: _rank_block(X[:, part], ranks[part], census[part]),
        blocks(n_features, _BLOCK_CELLS // n_rows),
    )

    is_sparse = (census["n_common"] >= (1 - _SPARSE_SHARE) * n_rows) & ~census["has_missing"]
    is_sparse &= n_rows >= _SPARSE_ROWS
    if is_categorical is not None:
        is_sparse &= ~is_categorical
    dense_features = np.flatnonzero(~is_sparse)
    dense = np.empty((n_rows, len(dense_features)), _rank_dtype(census, is_sparse))

    def transpose(rows: slice) -> None:
        dense[rows] = ranks[dense_features, rows].T

    workers.map(transpose, blocks(n_rows, _BLOCK_CELLS // max(len(dense_features), 1)))
    entries = None
    if is_sparse.any():
        rows = [
            np.flatnonzero(ranks[feature] != int(common)) if listed else np.empty(0, np.intp)
            for feature, (listed, common) in enumerate(
                zip(is_sparse, census["common_rank"], strict=True)
            )
        ]
        entry_ranks = np.concatenate([ranks[feature, at] for feature, at in enumerate(rows)])
        starts = np.cumsum([0, *map(len, rows)])
        entries = sparse.csc_array((entry_ranks, np.concatenate(rows), starts), shape=X.shape)
    features = _assemble(census, np.concatenate(values), is_sparse, dense, entries)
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

    is_sparse = n_stored <= _SPARSE_SHARE * n_rows
    ranked = sparse.csc_array((ranks[: len(X.data)], X.indices, X.indptr), shape=X.shape)
    dense = np.empty((n_rows, np.count_nonzero(~is_sparse)), _rank_dtype(census, is_sparse))
    dense[:] = census["common_rank"][~is_sparse]
    stored = ranked[:, ~is_sparse].tocoo()
    dense[stored.row, stored.col] = stored.data

    listed = np.repeat(is_sparse, n_stored)
    starts = np.append(0, np.cumsum(n_stored * is_sparse))
    entries = sparse.csc_array((ranked.data[listed], X.indices[listed], starts), shape=X.shape)
    return _assemble(census, values[is_new], is_sparse, dense, entries)


def _first_values(census: Array) -> Array:
    first: Array = np.cumsum(census["n_values"]) - census["n_values"]
    return first


def _rank_dtype(census: Array, is_sparse: Array) -> type[np.unsignedinteger[Any]]:
    return np.uint8 if census["n_values"][~is_sparse].max(initial=0) <= 256 else np.uint32


def _assemble(
    census: Array, values: Floats, is_sparse: Array, dense: Array, entries: Any
) -> RankedFeatures:
    """`entries` is a CSC matrix of the sparse columns' uncommon ranks, or None."""
    columns = np.zeros(len(census), COLUMN)
    columns["place"] = np.where(is_sparse, SPARSE, np.cumsum(~is_sparse) - 1)
    columns["common_rank"] = census["common_rank"]
    columns["missing_rank"] = np.where(census["has_missing"], census["n_values"] - 1, NO_MISSING)
    columns["first_value"] = _first_values(census)
    by_row = None if entries is None else entries.tocsr()
    return RankedFeatures(
        columns,
        values,
        narrow=dense if dense.dtype == np.uint8 else np.empty((0, 0), np.uint8),
        wide=dense if dense.dtype == np.uint32 else np.empty((0, 0), np.uint32),
        row_starts=np.array([] if by_row is None else by_row.indptr, np.int64),
        entry_features=np.array([] if by_row is None else by_row.indices, np.uint32),
        entry_ranks=np.array([] if by_row is None else by_row.data, np.uint32),
        column_starts=np.array([] if by_row is None else entries.indptr, np.int64),
    )
