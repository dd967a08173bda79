"""Send rows down trees."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from fastlearn._data.layouts import as_sparse_rows
from fastlearn._parallel.threads import Workers, blocks, stop_if_abandoned
from fastlearn_kernels.arrays import Array, Floats, Indices, Ints, readonly
from fastlearn_kernels.tree import traversal

_ROWS_PER_TASK = 2**13
_VALUES_PER_TASK = 2**20
# A sparse row has about this many marks for each entry, so that few absent features share one.
_MARKS_PER_ENTRY = 64


def lay_out(nodes: Array, n_features: int, listed: tuple[Ints, Indices] | None) -> Any:
    """Return a tree's route: the form in which rows descend it."""
    dtypes = (traversal.STEP, np.uint32, np.bool_)
    route = traversal.Route(*(np.empty(len(nodes), dtype) for dtype in dtypes))
    n_steps = traversal.lay_out(readonly(nodes), n_features, route)
    route = traversal.Route(*(each[:n_steps] for each in route))
    return route if listed is None else traversal.CategoricalRoute(*route, *listed)


class Queries:
    """Checked rows to predict, in the form that the traversal kernel reads."""

    def __init__(self, X: Any) -> None:
        self.n_rows = X.shape[0]
        # A sparse row takes longer, as its tree splits off a few rows at a time and so is deep.
        self.are_many = self.n_rows * (8 if sparse.issparse(X) else 1) > 2 * _ROWS_PER_TASK
        self._n_values = X.size
        self._rows: traversal.DenseRows | traversal.MarkedRows
        if sparse.issparse(X):
            n_marks = min(_MARKS_PER_ENTRY * X.nnz // max(self.n_rows, 1), X.shape[1] - 1)
            marks = np.zeros((self.n_rows, 1 << int(n_marks // 64).bit_length()), np.uint64)
            self._rows = traversal.MarkedRows(as_sparse_rows(X), marks)
            traversal.mark_entries(self._rows)
        else:
            dtype = np.float32 if X.dtype == np.float32 else np.float64
            self._rows = traversal.DenseRows(readonly(X, dtype))

    def leaves(self, route: Any, workers: Workers) -> Ints:
        """Return the index of each row's leaf."""
        leaves = np.empty(self.n_rows, np.int64)

        def descend(part: slice) -> None:
            traversal.find_leaves(route, self._rows, part.start, leaves[part], _scratch())

        parts = self._parts(workers, 8 * _ROWS_PER_TASK)
        (workers.share if len(parts) == workers.n_threads else workers.map)(descend, parts)
        return leaves

    def sum_values(
        self, routes: Sequence[Any], values: Sequence[Floats], workers: Workers
    ) -> Floats:
        """Return the sum of each row's leaves, in the order of the trees. `values` are [node, :]."""
        sums = np.zeros((self.n_rows, values[0].shape[1]))

        def add_up(part: slice) -> None:
            leaves, scratch, totals = np.empty(len(sums[part]), np.int64), _scratch(), sums[part]
            for route, by_node in zip(routes, values, strict=True):
                stop_if_abandoned()
                traversal.find_leaves(route, self._rows, part.start, leaves, scratch)
                traversal.add_leaf_values(by_node, leaves, totals)

        # Each part fetches every tree anew, so parts are long, unless their rows crowd the cache.
        n_fitting = _VALUES_PER_TASK * self.n_rows // max(self._n_values, 1)
        most_rows = min(max(n_fitting, _ROWS_PER_TASK // 8), 2 * _ROWS_PER_TASK)
        workers.map(add_up, self._parts(workers, most_rows))
        return sums

    def _parts(self, workers: Workers, most_rows: int) -> list[slice]:
        """Cut the rows into equal parts, as many for each thread."""
        n_parts = workers.n_threads * -(-self.n_rows // (workers.n_threads * most_rows))
        return blocks(self.n_rows, -(-self.n_rows // max(n_parts, 1)))


class RecurringQueries(Queries):
    """Rows that many trees descend. A stump reads a copy of its one column, not a cache line a row."""

    def __init__(self, X: Any) -> None:
        super().__init__(X)
        self._X, self._columns = X, dict[int, Floats]()

    def leaves(self, route: Any, workers: Workers) -> Ints:
        if len(route.steps) != 3 or sparse.issparse(self._X) or type(route) is not traversal.Route:
            return super().leaves(route, workers)
        feature = int(route.steps["feature"][0])
        if feature not in self._columns:
            self._columns[feature] = readonly(self._X[:, feature], np.float64)
        leaves = np.empty(self.n_rows, np.int64)
        traversal.find_stump_leaves(route, self._columns[feature], leaves)
        return leaves


def _scratch() -> Indices:
    return np.empty((3, traversal.BLOCK_ROWS), np.uint32)
