"""Matrices whose entries are a function of the squared distances, or dot products, of rows."""

from typing import Any

import numpy as np
from scipy import sparse

from fastlearn._data.layouts import as_sparse_rows
from fastlearn.metrics._rows import index_sparse, pack, robust_centre
from fastlearn_kernels.arrays import Array, Floats, SparseRows, readonly
from fastlearn_kernels.distances.matrices import (
    CHUNK_ROWS,
    LINE_ROWS,
    STRIDE,
    Dots,
    Packed,
    fill_pairs,
    fill_products,
    fill_sparse_pairs,
    fill_sparse_products,
)
from fastlearn_kernels.distances.metrics import Squares
from fastlearn_kernels.distances.tiles import TILE_ROWS


class Products:
    """Rows that are ready for `fill`. An entry depends only on its two rows and on the centre."""

    def __init__(self, terms: Squares | Dots, rows: Any, centre: Floats | None = None) -> None:
        self._terms, self._rows, self._centre, self._factors = terms, rows, centre, None
        if sparse.issparse(rows):
            weights = terms.weights if isinstance(terms, Squares) else np.ones(rows.shape[1])
            self._indexed = index_sparse(rows, weights)
        else:
            if isinstance(terms, Squares):
                # Centring keeps a common offset from cancelling in |x|² + |y|² − 2x·y.
                self._centre = robust_centre(rows) if centre is None else centre
                self._factors = np.sqrt(terms.weights)
            self._others = self._pack(rows, LINE_ROWS)

    @classmethod
    def for_kernel(cls, name: str, rows: Any) -> "Products":
        return cls(_terms_of(name, rows.shape[1]), rows)

    def among(self, rows: Any) -> "Products":
        """Return the products with some of these rows. Every entry keeps its bits."""
        return Products(self._terms, rows, self._centre)

    def _pack(self, X: Floats, group_rows: int) -> Packed:
        X = readonly(X, np.float64)
        return Packed(X, *pack(X, group_rows, centre=self._centre, factors=self._factors))

    def fill(self, function: Any, queries: Any, out: Array) -> None:
        """Write a C-ordered [query, row] block. Columns beyond the rows are left alone."""
        if not sparse.issparse(self._rows):
            queries = queries.toarray() if sparse.issparse(queries) else queries
            fill_products(
                function,
                self._terms,
                self._pack(queries, TILE_ROWS),
                self._others,
                np.zeros((TILE_ROWS, CHUNK_ROWS)),
                out,
            )
            return
        scratch = np.empty(self._rows.shape[0] + STRIDE)
        fill_sparse_products(function, self._terms, _entries(queries), self._indexed, scratch, out)


def fill_for_few(kernel: str, function: Any, rows: Any, queries: Any, out: Floats) -> None:
    """Like `Products.fill`, but the rows are read as they are."""
    if sparse.issparse(rows):
        terms, spread = _terms_of(kernel, rows.shape[1]), np.zeros(rows.shape[1])
        scratch = np.zeros((2, rows.shape[0] + STRIDE))
        fill_sparse_pairs(function, terms, _entries(queries), _entries(rows), spread, scratch, out)
        return
    queries = queries.toarray() if sparse.issparse(queries) else queries
    both = readonly(queries, np.float64), readonly(rows, np.float64)
    fill_pairs(function, kernel == "rbf", *both, np.zeros(len(rows) + STRIDE), out)


def _terms_of(kernel: str, n_features: int) -> Squares | Dots:
    return Squares(np.ones(n_features), 1.0, 1.0) if kernel == "rbf" else Dots()


def _entries(X: Any) -> SparseRows:
    return as_sparse_rows(X if sparse.issparse(X) else sparse.csr_array(X))
