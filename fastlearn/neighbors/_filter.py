"""The brute-force route for dense rows and squared differences."""

import math

import numpy as np

from fastlearn.metrics._metric import Metric
from fastlearn.metrics._rows import pack, robust_centre
from fastlearn.neighbors._scan import Scan
from fastlearn_kernels.arrays import Floats, Ints
from fastlearn_kernels.distances.tiles import TILE_ROWS
from fastlearn_kernels.neighbors import filtered
from fastlearn_kernels.neighbors.heaps import Heaps

# Beyond this range the squares of direct differences underflow or overflow, and the filter's do not.
_SAFE_EXTENTS = (1e-100, 1e100)
_MAX_FEATURES = 2**20


class FilteredScan:
    """Filters all rows with the float32 register tile, and measures the few that pass."""

    def __init__(self, metric: Metric, rows: Floats) -> None:
        self._metric, self._rows = metric, rows
        self._exact_scan: Scan | None = None
        self._centre, roots = robust_centre(rows), np.sqrt(metric.terms.weights)
        with np.errstate(over="ignore", invalid="ignore"):
            extent = float(((rows.max(axis=0) - rows.min(axis=0)) * roots).max()) or 1.0
        self._usable = _SAFE_EXTENTS[0] < extent < _SAFE_EXTENTS[1] and len(roots) < _MAX_FEATURES
        if not self._usable:
            return
        unit = 2.0 ** -math.ceil(math.log2(extent))
        self._factors = roots * unit
        # In sorted data every row would be the nearest so far. No result depends on the order.
        order = np.random.default_rng(0).permutation(len(rows))
        lines, norms = pack(
            rows,
            filtered.LINE_ROWS,
            np.float32,
            rows=order,
            centre=self._centre,
            factors=self._factors,
        )
        margin = filtered.margin(rows.shape[1])
        self._repeats = np.pad(_count_earlier_copies(rows)[order], (0, len(norms) - len(rows)))
        self._most_repeats = self._repeats.max()
        norms[len(rows) :] = np.nan
        lowered = (norms * (1 - margin)).astype(np.float32)
        self._index = filtered.Filter(rows, order, lines, lowered, margin, unit * unit)

    def search(self, queries: Floats, heaps: Heaps) -> None:
        if self._usable:
            factors = -2 * self._factors
            tiles, norms = pack(
                queries, TILE_ROWS, np.float32, centre=self._centre, factors=factors
            )
        if not self._usable or not norms.max() < filtered.MAX_NORM:
            self._exact_scan = self._exact_scan or Scan(self._metric, self._rows)
            self._exact_scan.search(queries, heaps)
            return
        n_queries, n_neighbors = heaps.rows.shape
        room = (n_queries, 8 * n_neighbors + 32)
        scratch = filtered.Queries(
            queries,
            tiles,
            norms / 4,
            bars=np.empty(len(norms), np.float32),
            ceilings=Heaps(np.empty(heaps.rows.shape), np.zeros(heaps.rows.shape, np.int64)),
            n_entered=np.zeros((2, n_queries), np.int64),
            n_waiting=np.empty(n_queries, np.int64),
            waiting=np.empty(room, np.int64),
            floors=np.empty(room),
            sums=np.empty(TILE_ROWS * filtered.LINE_ROWS, np.float32),
        )
        index = self._index
        if self._most_repeats >= n_neighbors:
            # Only the first k copies of a point can be neighbours, and all would pass the filter.
            norms = np.where(self._repeats < n_neighbors, index.norms, np.float32(np.nan))
            index = index._replace(norms=norms)
        filtered.search_filtered(self._metric.terms, index, scratch, heaps)


def _count_earlier_copies(rows: Floats) -> Ints:
    """Return how many earlier rows equal each row. Missing some costs only time."""
    mixture = np.random.default_rng(0).uniform(1, 2, rows.shape[1])
    prints = np.einsum("ij,j->i", rows, mixture)
    counts = np.zeros(len(rows), np.int64)
    if np.count_nonzero(np.diff(np.sort(prints)) == 0) * 8 > len(rows):
        order = np.argsort(prints, kind="stable")
        is_copy = np.append(False, (rows[order[1:]] == rows[order[:-1]]).all(axis=1))
        places = np.arange(len(rows))
        counts[order] = places - np.maximum.accumulate(np.where(is_copy, 0, places))
    return counts
