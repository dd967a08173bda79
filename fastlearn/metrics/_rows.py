"""Reference rows, laid out for measuring blocks of distances to them."""

from typing import Any

import numpy as np
from scipy import sparse

from fastlearn._data.layouts import as_sparse_rows
from fastlearn._parallel.threads import blocks, current_workers
from fastlearn.metrics._metric import Metric
from fastlearn_kernels.arrays import Array, Floats, Ints, readonly
from fastlearn_kernels.distances.matrices import Indexed, fill_direct, fill_sparse
from fastlearn_kernels.distances.metrics import PANEL_ROWS
from fastlearn_kernels.distances.tiles import allocate_groups, pack_groups

# Sparse rows with at least this share of entries, or this few cells, are quicker to measure dense.
_DENSE_SHARE = 0.1
_FEW_CELLS = 2**16
# Likewise for one column of sparse rows.
_COMMON_SHARE = 0.2
# A centre is found from this many cells, within these numbers of rows.
_SAMPLED_CELLS, _SAMPLED_ROWS = 2**17, (9, 255)
_TASK_CELLS = 2**18


def densified(X: Any) -> Any:
    """Return X as a dense array, unless it is large and really sparse."""
    if not sparse.issparse(X):
        return X
    n_cells = X.shape[0] * X.shape[1]
    return (
        X.toarray()
        if n_cells <= _FEW_CELLS or X.nnz >= _DENSE_SHARE * n_cells
        else sparse.csr_array(X)
    )


def prepare_rows(metric: Metric, X: Any) -> Any:
    """Return checked reference rows in the form that is measured."""
    rows = metric.prepare(X if metric.terms is None else densified(X))
    return rows if sparse.issparse(rows) else readonly(rows)


def prepare_queries(metric: Metric, X: Any, rows: Any) -> Any:
    """Likewise for a block of queries, which a kernel needs dense or sparse as the `rows` are."""
    if metric.terms is None:
        return metric.prepare(X, are_queries=True)
    if sparse.issparse(rows):
        return metric.prepare(sparse.csr_array(X), are_queries=True)
    return readonly(metric.prepare(X.toarray() if sparse.issparse(X) else X, are_queries=True))


def robust_centre(X: Array) -> Floats:
    """Return each column's median in a sample. It is one of the values, so integers stay whole."""
    fewest, most = _SAMPLED_ROWS
    n_sampled = min(max(_SAMPLED_CELLS // X.shape[1], fewest), most)
    sample = np.sort(X[:: len(X) // n_sampled + 1], axis=0)
    centre: Floats = sample[len(sample) // 2].astype(np.float64)
    return centre


def pack(
    X: Floats,
    group_rows: int,
    dtype: Any = np.float64,
    *,
    rows: Ints | None = None,
    centre: Floats | None = None,
    factors: Floats | None = None,
) -> tuple[Array, Floats]:
    """Return `(X[rows] - centre) * factors` as [group, feature, row], and its squared norms."""
    rows = np.arange(len(X)) if rows is None else rows
    centre = np.zeros(X.shape[1]) if centre is None else centre
    factors = np.ones(X.shape[1]) if factors is None else factors
    groups = allocate_groups(len(rows), X.shape[1], group_rows, dtype)
    norms = np.empty(len(groups) * group_rows)
    X = readonly(X, np.float64)

    def pack_some(some: slice) -> None:
        at = slice(some.start * group_rows, some.stop * group_rows)
        pack_groups(X, rows[at], centre, factors, groups[some], norms[at])

    if groups.size <= 2 * _TASK_CELLS:
        pack_groups(X, rows, centre, factors, groups, norms)
    else:
        current_workers().map(pack_some, blocks(len(groups), _TASK_CELLS // groups[0].size))
    return groups, norms


def index_sparse(rows: Any, weights: Floats) -> Indexed:
    """Return CSR rows in the form that sparse queries are multiplied with."""
    with np.errstate(all="ignore"):
        squares = np.square(rows.data, dtype=np.float64) * weights[rows.indices]
    owners = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
    norms = np.bincount(owners, squares, rows.shape[0]).astype(np.float64, copy=False)
    columns = rows.tocsc()
    is_common = np.diff(columns.indptr) > _COMMON_SHARE * rows.shape[0]
    places = np.where(is_common, is_common.cumsum() - 1, -1)
    common = np.zeros((np.count_nonzero(is_common), rows.shape[0]))
    (entries,) = is_common[rows.indices].nonzero()
    common[places[rows.indices[entries]], owners[entries]] = rows.data[entries]
    both = as_sparse_rows(rows), as_sparse_rows(columns)
    return Indexed(*both, readonly(weights), norms, places, common)


class RowDistances:
    """Prepared rows. `fill` writes exact distances to a part of them."""

    def __init__(self, metric: Metric, rows: Any) -> None:
        self._metric, self._rows = metric, rows
        if metric.terms is not None and not sparse.issparse(rows):
            self._panels, _ = pack(rows, PANEL_ROWS)

    def fill(self, queries: Any, part: slice, out: Floats) -> None:
        """`part` starts at a multiple of `PANEL_ROWS`, and `out` is C-ordered."""
        terms = self._metric.terms
        if self._metric.name == "precomputed":
            out[:] = queries[:, part]
        elif terms is None:
            out[:] = self._metric.measure_elsewhere(queries, self._rows[part])
        elif sparse.issparse(self._rows):
            fill_sparse(terms, as_sparse_rows(queries), as_sparse_rows(self._rows[part]), out)
        else:
            panels = self._panels[part.start // PANEL_ROWS : -(-part.stop // PANEL_ROWS)]
            fill_direct(terms, queries, panels, out)
