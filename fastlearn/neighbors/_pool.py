"""k-NN in a study: neighbours are listed once, and each replicate walks the lists with its counts."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from fastlearn._replicates import Pool, Replicate
from fastlearn._threads import Workers, blocks
from fastlearn.metrics._metric import Metric
from fastlearn.neighbors import _voting
from fastlearn.neighbors._index import require_finite
from fastlearn_kernels.arrays import Array, Indices, readonly
from fastlearn_kernels.neighbors.heaps import Heaps
from fastlearn_kernels.neighbors.voting import walk_lists

# Entries of the longer lists that are held at once, for the queries whose list ran out.
_EXTENDED_ENTRIES = 2**21


def prepare_neighbors(
    settings: Sequence[Any], pool: Pool, workers: Workers
) -> "PreparedNeighbors | None":
    """Share one search, unless a replicate or a setting would change the distances."""
    searches = [
        {
            name: value
            for name, value in each.get_params().items()
            if name not in ("n_neighbors", "weights")
        }
        for each in settings
    ]
    first = settings[0]
    if (
        Metric.depends_on_rows(first.metric, first.metric_params)
        or (
            first.metric == "precomputed" and sparse.issparse(pool.X)
        )  # its lists cannot be extended
        or any(each.n_neighbors is None for each in settings)
        or not all(
            np.array_equal(each[name], searches[0][name]) for each in searches[1:] for name in each
        )
        or pool.sample_weight is not None  # refitting explains that k-NN takes no weights
    ):
        return None
    return PreparedNeighbors(settings, pool, workers)


class PreparedNeighbors:
    """A `PreparedPool` for settings that differ at most in `n_neighbors` and `weights`."""

    block_size = 1

    def __init__(self, settings: Sequence[Any], pool: Pool, workers: Workers) -> None:
        self._settings = settings
        self._fitted = fitted = clone(settings[0]).fit(pool.X, pool.y)
        self._queries = fitted._check_rows(pool.X_test, reset=False)
        self._outcomes = [pool.encode(classes) for classes in fitted._classes]
        self._most = max(int(each.n_neighbors) for each in settings)
        # A bootstrap sample has about as many rows on a list as the list is long, give or take the
        # square root. At this length, about one walk in a million runs out.
        self._lists = self._search(
            self._queries, self._most + math.ceil(5 * math.sqrt(self._most)) + 8, workers.n_threads
        )

    def predict(self, replicates: Sequence[Replicate]) -> list[list[Array]]:
        return [self._predict(self._neighbors(replicate.counts)) for replicate in replicates]

    def _predict(self, found: Heaps) -> list[Array]:
        targets, is_flat = self._fitted._targets, self._fitted._is_flat
        predictions = (
            _voting.predict(found, int(each.n_neighbors), each.weights, targets, self._outcomes)
            for each in self._settings
        )
        return [each[:, 0] if is_flat else each for each in predictions]

    def _neighbors(self, counts: Indices) -> Heaps:
        if (n_rows := int(counts.sum())) < self._most:
            raise ValueError(
                f"Expected n_neighbors <= n_samples_fit, but n_neighbors = {self._most}, "
                f"n_samples_fit = {n_rows}."
            )
        found, short = self._walk(self._lists, counts)
        length = self._lists.rows.shape[1]
        while len(short):
            length, still_short = 4 * length, []
            for part in blocks(len(short), _EXTENDED_ENTRIES // length):
                queries = short[part]
                more, ran_out = self._walk(self._search(self._queries[queries], length, 1), counts)
                found.distances[queries], found.rows[queries] = more
                still_short.append(queries[ran_out])
            short = np.concatenate(still_short)
        require_finite(found.distances[:, -1])
        return found

    def _search(self, queries: Any, length: int, n_jobs: int) -> Heaps:
        index = self._fitted._index
        lists: Heaps = index.nearest(queries, min(length, index.n_rows), n_jobs, spare=True)
        return lists

    def _walk(self, lists: Heaps, counts: Indices) -> tuple[Heaps, Array]:
        shape = (len(lists.rows), self._most)
        found, short = (
            Heaps(np.empty(shape), np.empty(shape, np.int64)),
            np.empty(shape[0], np.int64),
        )
        return found, short[: walk_lists(lists, readonly(counts), found, short)]
