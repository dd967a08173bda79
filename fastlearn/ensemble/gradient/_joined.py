"""Predict with many small trees in one call of a kernel."""

import functools
import operator
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from fastlearn._data.layouts import as_sparse_rows
from fastlearn._parallel.threads import Workers, blocks
from fastlearn.tree.cart._structure import Tree
from fastlearn_kernels.arrays import Floats, Ints, readonly
from fastlearn_kernels.tree import traversal

# Trees times rows in one task: some milliseconds.
DESCENTS_PER_TASK = 2**19
_CELLS_PER_TABLE = 2**16


class _JoinedRoutes:
    """The routes of several trees, end to end."""

    def __init__(self, trees: Sequence[Tree]) -> None:
        self.routes = routes = [tree._route() for tree in trees]
        # The kernel trusts these, and users do assemble ensembles from the trees of others.
        if len({(type(tree._route()), tree.n_features) for tree in trees}) > 1:
            raise ValueError("The trees of this ensemble differ in their features.")
        self.n_features = trees[0].n_features
        sizes = [len(route.steps) for route in routes]
        self.roots, first_nodes = _starts(sizes), _starts([tree.node_count for tree in trees])
        self.n_nodes = first_nodes[-1]
        steps, nodes, missing_right = (
            np.concatenate([route[at] for route in routes], dtype=routes[0][at].dtype)
            for at in range(3)
        )
        steps["left"] += np.repeat(self.roots[:-1], sizes).astype(np.uint32)
        nodes += np.repeat(first_nodes[:-1], sizes).astype(np.uint32)
        self.route: Any = traversal.Route(steps, nodes, missing_right)
        if isinstance(routes[0], traversal.CategoricalRoute):
            starts = _starts(np.concatenate([np.diff(each.starts) for each in routes]))
            codes = np.concatenate(
                [each.codes[each.starts[0] : each.starts[-1]] for each in routes]
            )
            self.route = traversal.CategoricalRoute(steps, nodes, missing_right, starts, codes)

    @functools.cached_property
    def narrowed(self) -> tuple[Ints, Any]:
        """Each feature's place in a table of only those that the trees read, and that table's route.

        All the other features share place 0, which nothing reads.
        """
        steps, places = self.route.steps.copy(), np.zeros(self.n_features, np.int64)
        features = np.unique(steps["feature"])
        places[features] = 1 + np.arange(len(features))
        steps["feature"] = places[steps["feature"]]
        return places, self.route._replace(steps=steps)


def _starts(sizes: Any) -> Ints:
    return np.append(0, np.cumsum(sizes, dtype=np.int64))


# Joining takes longer than predicting a row. So it is kept for as long as the first tree lives.
_kept: weakref.WeakKeyDictionary[Tree, _JoinedRoutes] = weakref.WeakKeyDictionary()


def _join(trees: Sequence[Tree]) -> _JoinedRoutes:
    joined, routes = _kept.get(trees[0]), [tree._kept_route for tree in trees]
    if not (
        joined
        and len(routes) == len(joined.routes)
        and all(map(operator.is_, routes, joined.routes))
    ):
        joined = _kept[trees[0]] = _JoinedRoutes(trees)
    return joined


class JoinedTrees:
    """The trees of all the stages, in order, as they are now."""

    def __init__(self, trees: Sequence[Tree], learning_rate: float) -> None:
        self._joined = _join(trees)
        values = np.concatenate([tree.value for tree in trees], dtype=np.float64)
        if values.shape != (self._joined.n_nodes, 1, 1):
            raise ValueError("The trees of this ensemble must have one value for each node.")
        self._values = learning_rate * values.take(self._joined.route.nodes)

    def add(self, X: Any, scores: Floats, stages: range, workers: Workers) -> None:
        """Add some stages to the scores, [column, row], of checked rows."""
        joined, n_columns = self._joined, len(scores)
        if X.shape[1] != joined.n_features:
            raise ValueError("The trees of this ensemble were grown on other features.")
        route, roots = (
            joined.route,
            joined.roots[stages.start * n_columns : stages.stop * n_columns + 1],
        )
        n_rows, entries = max(DESCENTS_PER_TASK // len(roots), traversal.BLOCK_ROWS), None
        if sparse.issparse(X):
            # Making a few rows dense costs less than searching them for each feature.
            (places, route), entries = joined.narrowed, as_sparse_rows(X)
            width = int(places.max()) + 1
            n_rows = min(n_rows, _CELLS_PER_TABLE // width)

        def add_part(part: slice) -> None:
            if entries is None:
                table = X[part]
            else:
                table = np.zeros((part.stop - part.start, width))
                traversal.spread_rows(entries, part.start, places, table)
            rows = traversal.DenseRows(readonly(table))
            sums = scores[:, part].copy()
            ends = np.empty(traversal.BLOCK_ROWS, np.int64)
            scratch = np.empty((3, traversal.BLOCK_ROWS), np.uint32)
            traversal.add_joined_trees(route, roots, self._values, rows, sums, ends, scratch)
            scores[:, part] = sums

        workers.map(add_part, blocks(X.shape[0], n_rows))
