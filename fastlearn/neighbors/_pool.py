"""k-NN in a study: neighbours are listed once, and each replicate walks the lists with its counts."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from fastlearn._replicates import Family, Pool, Replicate, Rows, group_settings
from fastlearn._threads import Workers, blocks
from fastlearn.metrics._metric import Metric
from fastlearn.neighbors import _voting
from fastlearn.neighbors._index import require_enough_rows, require_finite
from fastlearn_kernels.arrays import Array, Floats, Indices, readonly
from fastlearn_kernels.neighbors.heaps import Heaps
from fastlearn_kernels.neighbors.voting import walk_lists

# Entries of the longer lists that are held at once, for the queries whose list ran out.
_EXTENDED_ENTRIES = 2**21
# Shared lists grow to this many entries in all, to suit replicates that hold few of the rows.
_SHARED_ENTRIES = 2**26


def prepare_neighbors(settings: Sequence[Any], pool: Pool, workers: Workers) -> list[Family]:
    """Share a search among settings with the same distances, unless a replicate changes those."""
    return [
        _Neighborhoods([settings[at] for at in positions], positions, pool, workers)
        for positions in group_settings(settings, ignoring=("n_neighbors", "weights"))
        if all(_can_share(settings[at], pool) for at in positions)
    ]


def _can_share(setting: Any, pool: Pool) -> bool:
    return not (
        Metric.depends_on_rows(setting.metric, setting.metric_params)
        or (setting.metric == "precomputed" and sparse.issparse(pool.X))  # cannot be extended
        or setting.n_neighbors is None
        or pool.sample_weight is not None  # refitting explains that k-NN takes no weights
    )


class _Neighborhoods:
    """The `Family` of settings that differ at most in `n_neighbors` and `weights`."""

    block_size = 1

    def __init__(
        self, settings: Sequence[Any], positions: list[int], pool: Pool, workers: Workers
    ) -> None:
        self.settings, self.positions, self.pool = settings, positions, pool
        self.fitted = fitted = clone(settings[0]).fit(pool.X, pool.y)
        self.outcomes = [pool.encode(classes) for classes in fitted._classes]
        self._queries = [fitted._check_rows(each, reset=False) for each in pool.queries]
        self.by_weights = group_settings(settings, ignoring=("n_neighbors",))
        self._most = max(int(each.n_neighbors) for each in settings)
        length = self._length(pool.train_share)
        self._lists = [self._search(each, length, workers.n_threads) for each in self._queries]

    def _length(self, share: float) -> int:
        """Return a length of list at which about one walk in a million runs out.

        A replicate has `share` times as many rows on a list as the list is long, give or take the
        square root.
        """
        usual = self._most + math.ceil(5 * math.sqrt(self._most)) + 8
        affordable = _SHARED_ENTRIES // max(sum(each.shape[0] for each in self._queries), 1)
        return max(min(math.ceil(usual / share), affordable), usual)

    def fit(self, replicates: Sequence[Replicate]) -> list["_Voters"]:
        return [_Voters(self, replicate.counts) for replicate in replicates]

    def neighbors(self, counts: Indices, rows: Rows) -> Heaps:
        lists = Heaps(*(rows.of(part) for part in zip(*self._lists, strict=True)))
        require_enough_rows(self._most, int(counts.sum()), len(lists.rows))
        found, short = self._walk(lists, counts)
        length = lists.rows.shape[1]
        while len(short):
            length, still_short = 4 * length, []
            for part in blocks(len(short), _EXTENDED_ENTRIES // length):
                at = short[part]
                queries = Rows(rows.matrix, at if rows.positions is None else rows.positions[at])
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
    def __init__(self, family: _Neighborhoods, counts: Indices) -> None:
        self._family, self._counts = family, counts

    def sizes(self) -> list[float]:
        return [float(self._counts.sum())] * len(self._family.settings)

    def predict(self, rows: Rows) -> list[Array]:
        family, found = self._family, self._family.neighbors(self._counts, rows)
        targets, is_flat = family.fitted._targets, family.fitted._is_flat
        predictions: dict[int, Array] = {}
        for positions in family.by_weights:
            counts = [int(family.settings[at].n_neighbors) for at in positions]
            weights = family.settings[positions[0]].weights
            answers = _voting.predict(found, counts, weights, targets, family.outcomes)
            predictions.update(zip(positions, answers, strict=True))
        return [predictions[at][:, 0] if is_flat else predictions[at] for at in sorted(predictions)]

    def predict_proba(self, rows: Rows) -> list[Floats]:
        family, found = self._family, self._family.neighbors(self._counts, rows)
        targets, classes = family.fitted._targets, family.outcomes
        return [
            family.pool.spread(
                _voting.shares(found, int(each.n_neighbors), each.weights, targets, classes),
                classes,
            )
            for each in family.settings
        ]
