"""k-NN in a study: neighbours are listed once, and each replicate walks the lists with its counts."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from fastlearn._parallel.threads import Workers, current_workers
from fastlearn.metrics._metric import Metric
from fastlearn.neighbors import _voting
from fastlearn.neighbors._index import require_enough_rows, require_finite
from fastlearn.neighbors._reranking import Reranking
from fastlearn.replicates import (
    Capabilities,
    Declined,
    Pool,
    Query,
    Replicate,
    Rescaler,
    SharedFit,
    group_settings,
)
from fastlearn.replicates._capacity import Capacity
from fastlearn_kernels.arrays import Array, Floats, Indices, Ints, readonly
from fastlearn_kernels.neighbors.heaps import NO_ROW, Heaps
from fastlearn_kernels.neighbors.voting import walk_lists

# Shared lists grow to this many entries in all, to suit replicates that hold few of the rows.
_SHARED_ENTRIES = 2**26
# What one query costs a replicate, in nanoseconds. An entry of its list is walked, and its making is
# shared among some 100 replicates. A search of the replicate's own rows reads cells and keeps rows.
_ENTRY_COST, _CELL_COST, _KEEPING_COST = 5, 0.03, 200
_WIDEST_WRITTEN_OUT = 1000
# Under a scaler, lists must reach past the last neighbour. They are made as if for this share of the rows.
_RESCALED_SHARE = 0.6


def prepare_neighbors(
    settings: Sequence[Any], pool: Pool, rescaler: Rescaler | None = None
) -> list[SharedFit | Declined]:
    """Share a search among settings with the same distances, unless a replicate changes those."""
    offers: list[SharedFit | Declined] = []
    for positions in group_settings(settings, ignoring=("n_neighbors", "weights")):
        own = [settings[at] for at in positions]
        if Metric.depends_on_rows(own[0].metric, own[0].metric_params):
            reason = f"The {own[0].metric} distance of two rows depends on the other training rows."
            offers.append(Declined(positions, reason))
        elif not all(_can_share(each, pool) for each in own):
            continue
        elif rescaler is None:
            offers.append(_Neighborhoods(own, positions, pool, current_workers()))
        elif _can_rerank(own[0], pool):
            offers.append(_RescaledNeighborhoods(own, positions, pool, rescaler))
    return offers


def _capacity(setting: Any, n_rows: int) -> Capacity | None:
    """The numbers are odd, so that two classes do not tie."""
    if (k := setting.n_neighbors) is None:
        return None
    ladder = [1, *(each * 5**power for power in range(6) for each in (3, 5, 9))]
    more = [each for each in ladder if k < each <= min(max(5 * k, 25), n_rows / 2)]
    fewer = [each for each in reversed(ladder) if each < k]
    return Capacity("n_neighbors", more, fewer, grows=False, shares_fits=True, depends_on_rows=True)


CAPABILITIES = Capabilities(
    prepare_neighbors,
    prepare_rescaled=prepare_neighbors,
    capacity=_capacity,
    tolerance=0,
    serves_ensembles=True,
    is_lazy=True,
)


def _can_share(setting: Any, pool: Pool) -> bool:
    return not (
        (setting.metric == "precomputed" and sparse.issparse(pool.X))  # cannot be extended
        or setting.n_neighbors is None
    )


def _can_rerank(setting: Any, pool: Pool) -> bool:
    """The distance must be a norm of the rows' differences, which are written out to be measured."""
    is_minkowski = setting.metric == "minkowski" and (setting.p or 0) >= 1
    return (
        (is_minkowski or setting.metric in ("euclidean", "manhattan", "chebyshev"))
        and setting.feature_weights is None
        and not setting.metric_params
        and not (sparse.issparse(pool.X) and pool.X.shape[1] > _WIDEST_WRITTEN_OUT)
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
        length = self._choose_length(pool.train_share)
        lists = {
            name: fitted._index.lists(each, length, workers.n_threads)
            for name, each in self._queries.items()
        }
        self._distances = {name: each.distances for name, each in lists.items()}
        self._rows = {name: each.rows for name, each in lists.items()}
        # Equal votes need no distances, unless one of those may be infinite, which is an error.
        self._reads_distances = any(each.weights not in (None, "uniform") for each in settings) or (
            any(np.isinf(each.distances[:, -1]).any() for each in lists.values())
        )

    def _choose_length(self, share: float) -> int:
        """Return the length of the lists, for replicates that have `share` of the rows or more.

        A list holds that share of a replicate's rows, give or take the square root. One walk in a
        million runs out for a bootstrap, and one in a few thousand for an eighth, which is quick to search.
        """
        k, n_cells = self._most, len(self.pool.y) * self.fitted.n_features_in_
        n_queries = sum(each.shape[0] for each in self._queries.values())
        while True:
            length = math.ceil((k + 4 * math.sqrt(k)) / min(share, 1) + math.sqrt(k) + 8)
            pays = _ENTRY_COST * length < _CELL_COST * share * n_cells + _KEEPING_COST * k
            if share >= 1 or (pays and length * n_queries <= _SHARED_ENTRIES):
                return length
            share *= 2

    def fit(self, replicates: Sequence[Replicate]) -> list["_Voters"]:
        return [_Voters(self, each.counts, self.neighbors) for each in replicates]

    def neighbors(self, counts: Indices, n_rows: int, query: Query) -> Heaps:
        """Walk the lists. Where one runs out, search the replicate's own rows, as a plain fit would."""
        lists = Heaps(query.of(self._distances), query.of(self._rows))
        require_enough_rows(self._most, n_rows, len(lists.rows))
        found, short = self._walk(lists, counts)
        if len(short):
            (own,) = (counts > 0).nonzero()
            queries, n_jobs = query.of(self._queries)[short], current_workers().n_threads
            lists = self.fitted._index.nearest_among(
                own, queries, min(self._most, len(own)), n_jobs
            )
            require_finite(lists.distances[lists.rows == NO_ROW])
            more, _ = self._walk(lists, counts[own], with_distances=True)
            require_finite(more.distances[:, -1])
            found.rows[short] = own[more.rows]
            found.distances[short] = more.distances[:, : found.distances.shape[1]]
        require_finite(found.distances[:, -1:])
        return found

    def _walk(
        self, lists: Heaps, counts: Indices, *, with_distances: bool = False
    ) -> tuple[Heaps, Ints]:
        """Return the replicate's neighbours, and the queries whose lists ran out."""
        n_queries = len(lists.rows)
        n_distances = self._most if with_distances or self._reads_distances else 0
        found = Heaps(
            np.empty((n_queries, n_distances)), np.empty((n_queries, self._most), np.int64)
        )
        short = np.empty(n_queries, np.int64)
        return found, short[: walk_lists(lists, readonly(counts), found, short)]


class _RescaledNeighborhoods(_Neighborhoods):
    """The lists are in the pool's units, and each replicate has its own."""

    def __init__(
        self, settings: Sequence[Any], positions: list[int], pool: Pool, rescaler: Rescaler
    ) -> None:
        longer = pool._replace(train_share=min(pool.train_share, 1) * _RESCALED_SHARE)
        super().__init__(settings, positions, longer, current_workers())
        self._rescaler = rescaler

    def fit(self, replicates: Sequence[Replicate]) -> list["_Voters"]:
        rerankings = (
            Reranking(
                self.fitted, self._rescaler, each.counts, reads_distances=self._reads_distances
            )
            for each in replicates
        )
        return [
            _Voters(self, each.counts, functools.partial(self._reranked, each))
            for each in rerankings
        ]

    def _reranked(self, reranking: Reranking, counts: Indices, n_rows: int, query: Query) -> Heaps:
        if reranking.rescaling.is_unchanged:
            return self.neighbors(counts, n_rows, query)
        lists = Heaps(query.of(self._distances), query.of(self._rows))
        require_enough_rows(self._most, n_rows, len(lists.rows))
        found, short = self._walk(lists, counts, with_distances=True)
        found.distances[short] = np.inf
        # An equal vote of all the neighbours does not depend on their order.
        needs_order = self._reads_distances or any(
            each.n_neighbors < self._most for each in self.settings
        )
        for chosen, own in reranking.corrections(
            query, query.of(self._queries), lists, found, needs_order=needs_order
        ):
            walked, _ = self._walk(own, counts, with_distances=True)
            found.distances[chosen], found.rows[chosen] = walked
        return found


class _Voters:
    def __init__(
        self,
        shared_fit: _Neighborhoods,
        counts: Indices,
        find: Callable[[Indices, int, Query], Heaps],
    ) -> None:
        self._find = find
        self._shared_fit, self._counts, self._n_rows = shared_fit, counts, int(counts.sum())

    def sizes(self) -> list[float]:
        return [float(self._n_rows)] * len(self._shared_fit.settings)

    def _neighbors(self, query: Query) -> Heaps:
        return self._find(self._counts, self._n_rows, query)

    def predict(self, query: Query) -> list[Array]:
        shared_fit, found = self._shared_fit, self._neighbors(query)
        targets, is_flat = shared_fit.fitted._targets, shared_fit.fitted._is_flat
        predictions: dict[int, Array] = {}
        for positions in shared_fit.by_weights:
            counts = [int(shared_fit.settings[at].n_neighbors) for at in positions]
            weights = shared_fit.settings[positions[0]].weights
            answers = _voting.predict(found, counts, weights, targets, shared_fit.outcomes)
            predictions.update(zip(positions, answers, strict=True))
        return [predictions[at][:, 0] if is_flat else predictions[at] for at in sorted(predictions)]

    def predict_proba(self, query: Query) -> list[Floats]:
        shared_fit, found = self._shared_fit, self._neighbors(query)
        targets, classes = shared_fit.fitted._targets, shared_fit.outcomes
        return [
            shared_fit.pool.align(
                _voting.shares(found, int(each.n_neighbors), each.weights, targets, classes),
                classes,
            )
            for each in shared_fit.settings
        ]
