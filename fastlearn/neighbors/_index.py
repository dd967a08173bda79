"""The search for neighbours. Every route finds the same ones, ordered by (distance, row)."""

import copy
import functools
import math
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from fastlearn._parallel.memory import require_memory
from fastlearn._parallel.threads import Workers, blocks
from fastlearn.metrics._metric import Metric
from fastlearn.metrics._rows import prepare_queries, prepare_rows
from fastlearn.neighbors._filter import FilteredScan
from fastlearn.neighbors._scan import Scan, SparseScan, search_graph
from fastlearn.neighbors._tree import TreeSearch
from fastlearn_kernels.arrays import Floats, Ints, readonly
from fastlearn_kernels.distances.metrics import PANEL_ROWS, Gower, Mismatches, Squares
from fastlearn_kernels.neighbors.heaps import NO_ROW, Heaps, sort_heaps

# Queries times rows times features in one task: a few hundredths of a second of brute force.
_TASK_WORK = 2**30
_THREADED_WORK = 2**23
# A task's queries share each block of rows while it is cached.
_TASK_QUERIES = (48, 384)

# What "auto" weighs, in the time that the tree takes to visit one node.
_FILTERED_PANEL_COST = 0.06
_SCANNED_PANEL_COST = 0.3
# Keeping a neighbour costs the same with any number of features, while a visit costs 12 + that many.
_NEIGHBOR_COST = 130
_VISIT_COST = 12
# Within a radius that holds little more than the neighbours, keeping costs only this share of that.
_BOUNDED_KEEPING = 0.15
_BUILD_COST_PER_ROW = 2
_PROBES = 24
# The tree is first tried on every eighth row. Where it fails to pay, all rows cost about this much more.
_TRIAL_STEP = 8
_TRIAL_GROWTH = 2
_MAX_TREE_FEATURES = 64
# Up to this many queries are measured against every row sooner than a filter is built.
_UNFILTERED_QUERIES = 32
# A long list ends at the distance of this neighbour in a sample of the rows.
_SAMPLED_NEIGHBORS = 12


def require_enough_rows(
    count: int, n_rows: int, n_queries: int, *, without_self: bool = False
) -> None:
    if count + without_self > n_rows:
        raise ValueError(
            f"Expected n_neighbors {'<' if without_self else '<='} n_samples_fit, but n_neighbors = "
            f"{count}, n_samples_fit = {n_rows}, n_samples = {n_queries}"
        )


def require_finite(distances: Floats) -> None:
    """Among rows that are all infinitely far, the "nearest" would just be the first."""
    if not np.isfinite(distances).all():
        raise ValueError(
            "The distance to a neighbor is NaN or infinite: the metric is not defined for some row, "
            "or the features are so large that it overflows."
        )


class _Route(Protocol):
    def search(self, queries: Any, heaps: Heaps, /) -> object: ...


class Index:
    """Training rows under a metric. Routes are built when first needed, and never pickled."""

    def __init__(self, metric: Metric, X: Any, algorithm: str) -> None:
        self.metric, self._algorithm, self.n_rows = metric, algorithm, X.shape[0]
        self._rows = prepare_rows(metric, X)
        self._tree: TreeSearch | None = None
        self._tree_is_cheaper: dict[int, bool] = {}
        self._n_searched = 0

    @property
    def uses_tree(self) -> bool:
        """Whether the tree was asked for and can serve, or has been found to pay."""
        return self._allows_tree and (
            self._algorithm != "auto" or any(self._tree_is_cheaper.values())
        )

    @property
    def _allows_tree(self) -> bool:
        terms = self.metric.terms
        has_boxes = terms is not None and not isinstance(terms, Gower | Mismatches)
        return has_boxes and not sparse.issparse(self._rows) and self._algorithm != "brute"

    def nearest(self, X: Any, n_neighbors: int, n_jobs: int | None) -> Heaps:
        """Return each row's nearest training rows."""
        found = self._search(X, n_neighbors, np.full(X.shape[0], math.inf), n_jobs)
        if (found.rows[:, -1] == NO_ROW).any() and self.metric.name == "precomputed":
            raise ValueError(
                f"{n_neighbors} neighbors per samples are required, but some samples have only "
                f"{np.diff(X.indptr).min()} neighbors in precomputed graph matrix."
            )
        require_finite(found.distances[:, -1])
        return found

    def nearest_among(self, rows: Ints, X: Any, n_neighbors: int, n_jobs: int | None) -> Heaps:
        """Return the nearest of some ascending training rows, as positions among those."""
        part = copy.copy(self)
        vars(part).pop("_brute_force", None)
        part.n_rows, part._tree, part._tree_is_cheaper, part._n_searched = len(rows), None, {}, 0
        if self.metric.name == "precomputed":
            X, part._rows = X[:, rows], self._rows[: len(rows)]  # whose values are never read
        elif sparse.issparse(self._rows):
            part._rows = self._rows[rows]
        else:
            part._rows = readonly(self._rows.take(rows, axis=0))
            if X.shape[0] <= _UNFILTERED_QUERIES:
                part._algorithm, part._brute_force = "brute", Scan(self.metric, part._rows)
        return part._search(X, n_neighbors, np.full(X.shape[0], math.inf), n_jobs)

    def lists(self, X: Any, length: int, n_jobs: int | None) -> Heaps:
        """Return each row's nearest training rows: `length` of them, or fewer and then `NO_ROW`.

        Most of the cost of a long list is in keeping rows that nearer ones then replace. A radius from
        a sample of the rows spares that, and now and then cuts a list short.
        """
        if length <= 4 * _SAMPLED_NEIGHBORS or self.n_rows <= 32 * length:
            return self._search(X, min(length, self.n_rows), np.full(X.shape[0], math.inf), n_jobs)
        sample = np.arange(0, self.n_rows, math.ceil(1.5 * length / _SAMPLED_NEIGHBORS))
        radii = self.nearest_among(sample, X, _SAMPLED_NEIGHBORS, n_jobs).distances[:, -1]
        return self._search(X, length, radii, n_jobs, _BOUNDED_KEEPING)

    def within(self, X: Any, radii: Floats, n_jobs: int | None) -> tuple[list[Floats], list[Ints]]:
        """Return the distances and training rows within each row's radius."""
        distances: list[Any] = [None] * X.shape[0]
        rows: list[Any] = [None] * X.shape[0]
        # Search for ever more neighbours, until each list ends with room to spare.
        open_queries, room = np.arange(X.shape[0]), 32
        while len(open_queries):
            room, still_open = min(room, self.n_rows + 1), []
            for part in blocks(len(open_queries), 2**22 // room):
                queries = open_queries[part]
                found = self._search(X[queries], room, radii[queries], n_jobs)
                for query, near, near_rows in zip(queries, *found, strict=True):
                    size = np.count_nonzero(near_rows != NO_ROW)
                    if size == room:
                        still_open.append(query)
                    else:
                        distances[query], rows[query] = near[:size].copy(), near_rows[:size].copy()
            open_queries, room = np.array(still_open, np.int64), 8 * room
        return distances, rows

    def _search(
        self, X: Any, n_neighbors: int, radii: Floats, n_jobs: int | None, keeping: float = 1
    ) -> Heaps:
        shape = (X.shape[0], n_neighbors)
        require_memory(
            16 * math.prod(shape), f"Listing {n_neighbors:,} neighbours of {shape[0]:,} rows"
        )
        heaps = Heaps(np.empty(shape), np.empty(shape, np.int64))

        def emptied(part: slice) -> Heaps:
            heaps.distances[part], heaps.rows[part] = radii[part, None], NO_ROW
            return Heaps(heaps.distances[part], heaps.rows[part])

        if self.metric.name == "precomputed" and sparse.issparse(X):
            search_graph(X, emptied(slice(None)))
            return heaps

        cells = self._rows.nnz if sparse.issparse(self._rows) else self._rows.size
        # A callable holds the GIL, and need not be safe to call from two threads.
        worthwhile = self.metric.name is not None and shape[0] * cells > _THREADED_WORK
        with Workers(n_jobs, worthwhile=worthwhile) as workers:
            route = self._choose_route(X, n_neighbors, workers, keeping)

            def search(part: slice) -> None:
                own = emptied(part)
                route.search(prepare_queries(self.metric, X[part], self._rows), own)
                sort_heaps(own)

            fewest, most = _TASK_QUERIES
            n_tasks = max(_TASK_WORK // (fewest * max(cells, 1)), 1)
            even_share = -(-shape[0] // workers.n_threads)
            workers.map(search, blocks(shape[0], min(n_tasks * fewest, most, even_share)))
        return heaps

    def _choose_route(
        self, X: Any, n_neighbors: int, workers: Workers, keeping: float = 1
    ) -> _Route:
        if not self._allows_tree:
            return self._brute_force
        if self._algorithm != "auto":
            return self._built_tree(workers)

        is_squares = isinstance(self.metric.terms, Squares)
        panel_cost = _FILTERED_PANEL_COST if is_squares else _SCANNED_PANEL_COST
        neighbor_cost = keeping * _NEIGHBOR_COST / (_VISIT_COST + self._rows.shape[1])
        brute_cost = panel_cost * self.n_rows / PANEL_ROWS + neighbor_cost * n_neighbors
        self._n_searched += X.shape[0]
        if n_neighbors not in self._tree_is_cheaper:
            # Until brute force has cost as much as building the tree, the tree cannot have paid.
            if (
                self._n_searched * brute_cost < _BUILD_COST_PER_ROW * self.n_rows
                or self._rows.shape[1] > _MAX_TREE_FEATURES
            ):
                return self._brute_force
            self._tree_is_cheaper[n_neighbors] = self._try_tree(X, n_neighbors, brute_cost, workers)
        return (
            self._built_tree(workers) if self._tree_is_cheaper[n_neighbors] else self._brute_force
        )

    def _try_tree(self, X: Any, n_neighbors: int, brute_cost: float, workers: Workers) -> bool:
        """Count the nodes that some queries visit. A count, unlike a clock, always chooses alike."""
        probes = prepare_queries(self.metric, X[:: X.shape[0] // _PROBES + 1], self._rows)

        def visits(tree: TreeSearch) -> float:
            shape = (len(probes), n_neighbors)
            heaps = Heaps(np.full(shape, math.inf), np.full(shape, NO_ROW))
            return tree.search(probes, heaps) / len(probes)

        if self._tree is None:
            trial = TreeSearch(self.metric.terms, readonly(self._rows[::_TRIAL_STEP]), workers)
            if visits(trial) * _TRIAL_GROWTH > brute_cost:
                return False
        return visits(self._built_tree(workers)) < brute_cost

    def _built_tree(self, workers: Workers) -> TreeSearch:
        self._tree = self._tree or TreeSearch(self.metric.terms, self._rows, workers)
        return self._tree

    @functools.cached_property
    def _brute_force(self) -> _Route:
        if not isinstance(self.metric.terms, Squares):
            return Scan(self.metric, self._rows)
        return (SparseScan if sparse.issparse(self._rows) else FilteredScan)(
            self.metric, self._rows
        )
