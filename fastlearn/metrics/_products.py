"""Matrices of dense rows through the float64 register tile."""

from typing import Any

import numpy as np

from fastlearn.metrics._rows import pack, robust_centre
from fastlearn_kernels.arrays import Array, Floats, readonly
from fastlearn_kernels.distances.matrices import LINE_ROWS, Packed, fill_products
from fastlearn_kernels.distances.metrics import Squares
from fastlearn_kernels.distances.tiles import TILE_ROWS


class Products:
    """Dense rows, packed so that `fill` can write a function of the squared distances to them."""

    def __init__(self, terms: Squares, rows: Floats) -> None:
        self._terms = terms
        # Centring keeps a common offset from cancelling in |x|² + |y|² − 2x·y.
        self._centre, self._factors = robust_centre(rows), np.sqrt(terms.weights)
        self._others = self._pack(rows, LINE_ROWS)

    def _pack(self, X: Floats, group_rows: int) -> Packed:
        X = readonly(X, np.float64)
        return Packed(X, *pack(X, group_rows, centre=self._centre, factors=self._factors))

    def fill(self, function: Any, queries: Floats, out: Array) -> None:
        fill_products(function, self._terms, self._pack(queries, TILE_ROWS), self._others, out)
