"""Routes that look at every row in blocks: any metric, sparse rows, and precomputed distances."""

from typing import Any

import numpy as np
from scipy import sparse

from fastlearn._data.layouts import as_sparse_rows
from fastlearn._parallel.threads import blocks, stop_if_abandoned
from fastlearn.metrics._metric import Metric
from fastlearn.metrics._rows import RowDistances, index_sparse
from fastlearn_kernels.neighbors.heaps import Heaps, push_block, push_sparse

_BLOCK_ROWS = 2048


class Scan:
    """Measures each block of rows, and keeps the nearest."""

    def __init__(self, metric: Metric, rows: Any) -> None:
        self._rows, self._n_rows = RowDistances(metric, rows), rows.shape[0]

    def search(self, queries: Any, heaps: Heaps) -> None:
        for part in blocks(self._n_rows, _BLOCK_ROWS):
            stop_if_abandoned()
            block = np.empty((queries.shape[0], part.stop - part.start))
            self._rows.fill(queries, part, block)
            push_block(heaps, block, part.start)


class SparseScan:
    """Sparse rows and squared differences. Dot products spare most direct differences."""

    def __init__(self, metric: Metric, rows: Any) -> None:
        self._terms, self._indexed = metric.terms, index_sparse(rows, metric.terms.weights)
        self._longest = int(np.diff(rows.indptr).max())

    def search(self, queries: Any, heaps: Heaps) -> None:
        # The rounding of the norms and the product grows with the number of terms in them.
        margin = (4 * (self._longest + int(np.diff(queries.indptr).max())) + 16) * 2.0**-53
        products = np.empty(len(self._indexed.norms))
        shape = 1, heaps.rows.shape[1]
        ceilings = Heaps(np.empty(shape), np.zeros(shape, np.int64))
        queries = as_sparse_rows(queries)
        push_sparse(heaps, self._terms, queries, self._indexed, margin, products, ceilings)


def search_graph(graph: sparse.csr_array, heaps: Heaps) -> None:
    """Fill sorted lists from a precomputed sparse graph, in which only stored entries are neighbours."""
    queries = np.repeat(np.arange(graph.shape[0]), np.diff(graph.indptr))
    order = np.lexsort((graph.indices, graph.data, queries))
    places = np.arange(len(order)) - graph.indptr[queries]
    kept = (places < heaps.rows.shape[1]) & (graph.data[order] <= heaps.distances[queries, 0])
    heaps.rows[queries[kept], places[kept]] = graph.indices[order][kept]
    heaps.distances[queries[kept], places[kept]] = graph.data[order][kept]
