"""k-NN in a study: neighbours are listed once, and each replicate walks the lists with its counts."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from fastlearn._parallel.threads import Workers, blocks, current_workers
from fastlearn.metrics._metric import Metric
from fastlearn.neighbors import _voting
from fastlearn.neighbors._index import require_enough_rows, require_finite
from fastlearn.replicates import Capabilities, Pool, Query, Replicate, SharedFit, group_settings
from fastlearn_kernels.arrays import Array, Floats, Indices, readonly
from fastlearn_kernels.neighbors.heaps import Heaps
from fastlearn_kernels.neighbors.voting import walk_lists

# Entries of the longer lists that are held at once, for the queries whose list ran out.
_EXTENDED_ENTRIES = 2**21
# Shared lists grow to this many entries in all, to suit replicates that hold few of the rows.
_SHARED_ENTRIES = 2**26


def prepare_neighbors(settings: Sequence[Any], pool: Pool) -> list[SharedFit]:
    """Share a search among settings with the same distances, unless a replicate changes those."""
    return [
        _Neighborhoods([settings[at] for at in positions], positions, pool, current_workers())
        for positions in group_settings(settings, ignoring=("n_neighbors", "weights"))
        if all(_can_share(settings[at], pool) for at in positions)
    ]


CAPABILITIES = Capabilities(prepare_neighbors, tolerance=0, serves_ensembles=True, is_lazy=True)


def _can_share(setting: Any, pool: Pool) -> bool:
    return not (
        Metric.depends_on_rows(setting.metric, setting.metric_params)
        or (setting.metric == "precomputed" and sparse.issparse(pool.X))  # cannot be extended
        or setting.n_neighbors is None
    )


class _Neighborhoods:
    """The `SharedFit` of settings that differ at most in `n_neighbors` and `weights`."""

    block_size = 1

    def __init__(
        self, settings: Sequence[Any], positions: list[int], pool: Pool, workers: Workers
    ) -> None:
        self.settings, self.positions, self.pool = settings, positions, pool
        self.fitted = fitted = clone(settings[0]).fit(pool.X, pool.y)
        self.outcomes = [pool.encode(classes) for classes in fitted._classes]
        self._queries = pool.read_queries(lambda each: fitted._check_rows(each, reset=False))
        self.by_weights = group_settings(settings, ignoring=("n_neighbors",))
        self._most = max(int(each.n_neighbors) for each in settings)
        length = self._length(pool.train_share)
        lists = {
            name: self._search(each, length, workers.n_threads)
            for name, each in self._queries.items()
        }
        self._distances = {name: each.distances for name, each in lists.items()}
        self._rows = {name: each.rows for name, each in lists.items()}

    def _length(self, share: float) -> int:
        """Return a length of list at which about one walk in a million runs out.

        A replicate has `share` times as many rows on a list as the list is long, give or take the
        square root.
        """
        usual = self._most + math.ceil(5 * math.sqrt(self._most)) + 8
        affordable = _SHARED_ENTRIES // max(
            sum(each.shape[0] for each in self._queries.values()), 1
        )
        return max(min(math.ceil(usual / share), affordable), usual)

    def fit(self, replicates: Sequence[Replicate]) -> list["_Voters"]:
        return [_Voters(self, replicate.counts) for replicate in replicates]

    def neighbors(self, counts: Indices, query: Query) -> Heaps:
        lists = Heaps(query.of(self._distances), query.of(self._rows))
        require_enough_rows(self._most, int(counts.sum()), len(lists.rows))
        found, short = self._walk(lists, counts)
        length = lists.rows.shape[1]
        while len(short):
            length, still_short = 4 * length, []
            for part in blocks(len(short), _EXTENDED_ENTRIES // length):
                at = short[part]
                queries = Query(query.name, at if query.positions is None else query.positions[at])
                more, ran_out = self._walk(
                    self._search(queries.of(self._queries), length, 1), counts
                )
                found.distances[at], found.rows[at] = more
                still_short.append(at[ran_out])
            short = np.concatenate(still_short)
        require_finite(found.distances[:, -1])
        return found

    def _search(self, queries: Any, length: int, n_jobs: int) -> Heaps:
        index = self.fitted._index
        lists: Heaps = index.nearest(queries, min(length, index.n_rows), n_jobs, spare=True)
        return lists

    def _walk(self, lists: Heaps, counts: Indices) -> tuple[Heaps, Array]:
        shape = (len(lists.rows), self._most)
        found = Heaps(np.empty(shape), np.empty(shape, np.int64))
        short = np.empty(shape[0], np.int64)
        return found, short[: walk_lists(lists, readonly(counts), found, short)]


class _Voters:
    def __init__(self, shared_fit: _Neighborhoods, counts: Indices) -> None:
        self._shared_fit, self._counts = shared_fit, counts

    def sizes(self) -> list[float]:
        return [float(self._counts.sum())] * len(self._shared_fit.settings)

    def predict(self, query: Query) -> list[Array]:
        shared_fit, found = self._shared_fit, self._shared_fit.neighbors(self._counts, query)
        targets, is_flat = shared_fit.fitted._targets, shared_fit.fitted._is_flat
        predictions: dict[int, Array] = {}
        for positions in shared_fit.by_weights:
            counts = [int(shared_fit.settings[at].n_neighbors) for at in positions]
            weights = shared_fit.settings[positions[0]].weights
            answers = _voting.predict(found, counts, weights, targets, shared_fit.outcomes)
            predictions.update(zip(positions, answers, strict=True))
        return [predictions[at][:, 0] if is_flat else predictions[at] for at in sorted(predictions)]

    def predict_proba(self, query: Query) -> list[Floats]:
        shared_fit, found = self._shared_fit, self._shared_fit.neighbors(self._counts, query)
        targets, classes = shared_fit.fitted._targets, shared_fit.outcomes
        return [
            shared_fit.pool.align(
                _voting.shares(found, int(each.n_neighbors), each.weights, targets, classes),
                classes,
            )
            for each in shared_fit.settings
        ]
