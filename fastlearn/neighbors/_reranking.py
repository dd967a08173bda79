"""Find a replicate's neighbours in the pool's lists, when it scales each column in its own way.

If the columns are stretched by factors between `least` and `most`, so is every distance. A row that is
more than `most / least` times as far as the k-th nearest in the pool's units can then be no neighbour.
Only the rows within that reach are measured again, in the replicate's own units.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from fastlearn._parallel.threads import blocks, current_workers, stop_if_abandoned
from fastlearn.metrics._metric import Metric
from fastlearn.metrics._rows import RowDistances
from fastlearn.neighbors._index import Index
from fastlearn.replicates import Query, Rescaler, Rescaling
from fastlearn_kernels.arrays import Array, Floats, Indices, Ints, readonly
from fastlearn_kernels.neighbors.heaps import NO_ROW, Heaps

_BLOCK_CELLS = 2**17
# How much a scale may depend on the order of the sums that gave it.
_SCALE_ERROR = 1e-9


class Reranking:
    """One replicate's view of the lists that `fitted` made on the pool."""

    def __init__(
        self, fitted: Any, rescaler: Rescaler, counts: Indices, *, reads_distances: bool
    ) -> None:
        self._fitted, self._rescaler, self.counts = fitted, rescaler, counts
        is_exact = reads_distances or fitted.effective_metric_ != "euclidean" or rescaler.moves_gaps
        self.rescaling = rescaler.fit(counts, is_exact=is_exact)
        self._exact = self.rescaling if is_exact else None
        self._may_estimate = not (is_exact or self.rescaling.moves.any())

    def _exactly(self) -> Rescaling:
        """Return the rescaling with a plain fit's bits, on which only ties depend."""
        self._exact = self._exact or self._rescaler.fit(self.counts, is_exact=True)
        return self._exact

    def corrections(
        self, query: Query, queries: Any, lists: Heaps, found: Heaps, *, needs_order: bool
    ) -> Iterator[tuple[Ints, Heaps]]:
        """Yield the queries for which `found` may be wrong, with their lists in the replicate's units.

        `queries`, `lists` and `found` are in the pool's. A later answer replaces an earlier one.
        """
        factors = self.rescaling.factors
        stretch = np.max(factors[self.rescaling.kept]) / np.min(factors[self.rescaling.kept])
        stretch *= 1 + _SCALE_ERROR
        # Under any Minkowski distance, these sums bound how far rounding and gaps move a pair.
        rounding = float(self._rescaler.rounding @ (1 + 1 / factors))
        slack, last = rounding + np.abs(self.rescaling.moves).sum(), found.distances[:, -1]
        sure, reach = (last - slack) / stretch - slack, (last + slack) * stretch + slack

        is_listed = (lists.distances[:, -1] > reach) & ~self._has_lacking(queries)
        is_near = (self.counts > 0).take(lists.rows, mode="clip")
        is_near &= lists.distances <= reach[:, None]
        is_open = is_listed
        if not needs_order:
            is_rival = is_near & (lists.distances >= sure[:, None])
            is_open = is_listed & (np.einsum("ij->i", is_rival, dtype=np.int32) > 1)
        chosen = np.flatnonzero(is_open)
        if len(chosen) and self._may_estimate:
            own = self._estimated(queries[chosen], *_packed(lists, is_near, chosen))
            yield chosen, own
            nearer, farther = own.distances[:, :-1], own.distances[:, 1:]
            is_tied = farther < nearer * (1 + _SCALE_ERROR) + 2 * rounding * factors.max()
            chosen = chosen[is_tied.any(axis=1)]
        if len(chosen):
            rows = np.sort(_packed(lists, is_near, chosen).rows, axis=1)
            yield chosen, self._measured(_part(query, chosen), rows)
        if len(chosen := np.flatnonzero(~is_listed)):
            yield chosen, self._searched(_part(query, chosen), found.rows.shape[1])

    def _has_lacking(self, queries: Any) -> Any:
        """Say which queries are of a category that the replicate lacks.

        That column adds to their distances in the pool's units only, so the bounds do not hold.
        """
        lacking = np.delete(np.arange(queries.shape[1]), self.rescaling.kept)
        if not len(lacking):
            return np.False_
        row = int(self.counts.argmax())
        constants = _dense(self._fitted._fit_X[row : row + 1])[:, lacking]
        return (_dense(queries[:, lacking]) != constants).any(axis=1)

    def _metric(self, rows: Any) -> Metric:
        return Metric(
            self._fitted.effective_metric_, self._fitted.effective_metric_params_, None, rows
        )

    def _estimated(self, queries: Any, distances: Floats, rows: Ints) -> Heaps:
        """Correct Euclidean distances by the columns that are stretched, which may be few of all."""
        X, factors, (owners, places) = (
            self._fitted._fit_X,
            self.rescaling.factors,
            np.nonzero(rows != NO_ROW),
        )
        if len(stretched := np.flatnonzero(factors != 1)) < len(factors):
            X, queries = (_columns(each, stretched) for each in (X, queries))
            factors = factors[stretched]
        listed, squares = rows[owners, places], distances[owners, places] ** 2
        for part in blocks(len(listed), _BLOCK_CELLS // max(len(factors), 1)):
            stop_if_abandoned()
            differences = np.subtract(
                _take(X, listed[part]), _take(queries, owners[part]), dtype=np.float64
            )
            squares[part] += np.square(differences, out=differences) @ (factors**2 - 1)
        distances[owners, places] = np.sqrt(np.maximum(squares, 0))
        return _nearest_first(distances, rows)

    def _measured(self, query: Query, rows: Ints) -> Heaps:
        """Return lists of each query's ascending rows, ordered as a plain search orders them."""
        rescaling = self._exactly()
        queries, (owners, places) = rescaling.table(query), np.nonzero(rows != NO_ROW)
        metric, origin = self._metric(queries), readonly(np.zeros((1, queries.shape[1])))
        listed, measured = rows[owners, places], np.empty((1, len(owners)))
        for part in blocks(len(listed), _BLOCK_CELLS // queries.shape[1]):
            stop_if_abandoned()
            ends = rescaling.table(Query("train", listed[part])), queries[owners[part]]
            differences = readonly(np.subtract(*map(_dense, ends), dtype=np.float64))
            RowDistances(metric, differences).fill(
                origin, slice(0, len(differences)), measured[:, part]
            )
        distances = np.full(rows.shape, np.inf)
        distances[owners, places] = measured[0]
        return _nearest_first(distances, rows)

    def _searched(self, query: Query, n_neighbors: int) -> Heaps:
        """Search the replicate's own rows, as a plain fit would."""
        own, rescaling = np.flatnonzero(self.counts), self._exactly()
        rows = rescaling.table(Query("train", own))
        index = Index(self._metric(rows), rows, self._fitted.algorithm)
        n_neighbors, n_jobs = min(n_neighbors, len(own)), current_workers().n_threads
        nearest = index.nearest(rescaling.table(query), n_neighbors, n_jobs)
        return Heaps(nearest.distances, own[nearest.rows])


def _packed(lists: Heaps, is_kept: Array, chosen: Ints) -> Heaps:
    """Return the kept entries of the chosen lists, moved to the front."""
    owners, places = np.nonzero(is_kept[chosen])
    new_places = np.arange(len(owners)) - np.searchsorted(owners, np.arange(len(chosen)))[owners]
    shape = len(chosen), new_places.max() + 1
    packed = Heaps(np.full(shape, np.inf), np.full(shape, NO_ROW))
    for new, old in zip(packed, lists, strict=True):
        new[owners, new_places] = old[chosen[owners], places]
    return packed


def _nearest_first(distances: Floats, rows: Ints) -> Heaps:
    order = np.argsort(distances, axis=1, kind="stable")
    return Heaps(np.take_along_axis(distances, order, 1), np.take_along_axis(rows, order, 1))


def _columns(table: Any, columns: Ints) -> Any:
    return table[:, columns] if sparse.issparse(table) else table.take(columns, axis=1)


def _take(table: Any, rows: Ints) -> Any:
    return table[rows].toarray() if sparse.issparse(table) else table.take(rows, axis=0)


def _part(query: Query, chosen: Ints) -> Query:
    return Query(query.name, chosen if query.positions is None else query.positions[chosen])


def _dense(table: Any) -> Any:
    return table.toarray() if sparse.issparse(table) else table
