"""Drive the growth kernel: in short calls that Ctrl-C can end, and on several threads."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastlearn._data.seeds import stream_key
from fastlearn._parallel.threads import Workers, stop_if_abandoned
from fastlearn.tree.cart._training import Training
from fastlearn_kernels.arrays import Array, Floats, Indices, Ints, Record
from fastlearn_kernels.tree.growth import PROGRESS, Sapling, grow
from fastlearn_kernels.tree.layout import (
    BUD,
    LANES,
    LEAF,
    NODE,
    RankedFeatures,
    Subsets,
    allocate_workspace,
)
from fastlearn_kernels.tree.medians import Medians
from fastlearn_kernels.tree.nodes import Problem
from fastlearn_kernels.tree.subsets import list_categories

# Rows times features that one kernel call searches: about a tenth of a second.
_CELLS_PER_CALL = 2**26
# A cell costs about this many times more under absolute error.
_MEDIAN_COST = 128
# A node with fewer cells than this is searched sooner than threads can be told to.
_SHARED_CELLS = 2**17
# A grower starts with room for this many nodes, unless they would have more than this many values.
_FIRST_NODES, _FIRST_VALUES = 2**13, 2**16
_SHALLOW = 4


class Grown(NamedTuple):
    """A tree's nodes, and what belongs to each. Some nodes may not be linked to the root."""

    nodes: Array
    values: Floats
    spans: (
        Ints | None
    )  # [node, (start, middle, stop)] in the samples, if any feature is categorical

    def take(self, order: Ints) -> "Grown":
        return Grown(*(None if each is None else each.take(order, axis=0) for each in self))  # type: ignore[arg-type]


class Grower:
    """One thread's scratch memory and growing nodes. It can grow many trees in turn."""

    def __init__(self, training: Training, features: RankedFeatures, n_rows: int) -> None:
        self._training, self._target = training, training.allocate_target(n_rows)
        self._work = allocate_workspace(
            features, n_rows, training.n_outputs, sum(training.n_classes)
        )
        self._value_shape = (training.n_outputs, max(training.n_classes))
        capacity = min(2 * n_rows, _FIRST_NODES, _FIRST_VALUES // math.prod(self._value_shape))
        self._sapling = self._allocate(capacity + 1, np.zeros(1, PROGRESS))
        self.progress = self._sapling.progress[0]
        self.progress["n_shares"] = 1

        n_searched = min(training.max_features, len(features.columns))
        n_dense = max(features.narrow.shape[1], features.wide.shape[1])
        entries_per_row = len(features.entry_ranks) / max(len(features.row_starts), 1)
        self.n_panels = -(-n_searched // LANES)
        self.row_cost = max(min(n_searched, n_dense + entries_per_row), 1) * training.n_outputs
        if isinstance(self._target, Medians):
            self.row_cost = n_searched * training.n_outputs * _MEDIAN_COST
        self.rows_per_call = max(int(_CELLS_PER_CALL / self.row_cost), 1)

    def use_targets(self, training: Training, n_rows: int) -> None:
        if training is not self._training:
            self._training, self._target = training, training.allocate_target(n_rows)

    @property
    def nodes(self) -> Array:
        return self._sapling.nodes[: self.progress["n_nodes"]]

    @property
    def values(self) -> Floats:
        return self._sapling.values[: self.progress["n_nodes"]]

    @property
    def pending(self) -> Array:
        return self._sapling.pending[: self.progress["n_pending"]]

    @property
    def buds(self) -> Array:
        return self._sapling.buds

    def grown(self) -> Grown:
        """Return the nodes so far, as views that the next tree overwrites."""
        spans = None
        if isinstance(self._work.subsets, Subsets):
            buds = self.buds[: len(self.nodes)]
            spans = np.stack([buds["start"], buds["middle"], buds["stop"]], axis=1)
        return Grown(self.nodes, self.values, spans)

    def list_categories(self, problem: Problem, tree: Grown) -> tuple[Ints, Indices] | None:
        """List the categories that each split sends away from missing values, as a `Tree` does."""
        if tree.spans is None:
            return None
        features = np.ascontiguousarray(tree.nodes["feature"])
        n_categories = problem.features.columns["n_categories"][features.clip(0)] * (features >= 0)
        goes_left = tree.nodes["missing_go_to_left"][:, None]
        spans = (
            np.where(goes_left, tree.spans[:, 1:], tree.spans[:, :2]) * (n_categories > 0)[:, None]
        )
        starts = np.empty(len(spans) + 1, np.int64)
        codes = np.empty(np.minimum(spans[:, 1] - spans[:, 0], n_categories).sum(), np.uint32)
        list_categories(
            problem.features, self._work, problem.samples, features, spans, starts, codes
        )
        tree.nodes["threshold"][n_categories > 0] = np.nan
        return starts, codes[: starts[-1]].copy()

    def plant_root(self, problem: Problem, seed: int) -> None:
        """Forget the last tree, and start a new one."""
        self.progress["n_nodes"] = self.progress["n_pending"] = self.progress["n_queued"] = 0
        root = np.zeros(1, BUD)[0]
        root["stop"], root["key"] = len(problem.samples), stream_key(seed, "tree")
        root["lower"], root["upper"] = -np.inf, np.inf
        self.plant(root)

    def plant(self, bud: Record) -> int:
        """Add a pending node, and return its index."""
        self._make_room()
        index = int(self.progress["n_nodes"])
        self._sapling.buds[index] = bud
        self._sapling.pending[self.progress["n_pending"]] = index
        self.progress["n_nodes"] += 1
        self.progress["n_pending"] += 1
        return index

    def finish(self, problem: Problem, parallel: "ParallelGrower | None" = None) -> None:
        """Grow all pending nodes. The search of a large one is shared with the parallel."""
        parallel = parallel or ParallelGrower([self], Workers(1))
        max_rows = parallel.max_unshared_rows
        while self.progress["n_pending"] or self.progress["n_queued"]:
            if self.progress["n_pending"] and _size(self.buds[self.pending[-1]]) > max_rows:
                parallel.split_next(problem)
            else:
                self.call(problem, max_rows, self.rows_per_call)

    def call(self, problem: Problem, max_rows: int, budget: int) -> None:
        stop_if_abandoned()
        self._make_room()
        grow(problem, self._target, self._work, self._sapling, max_rows, budget)

    def search_share(self, problem: Problem, share: int, n_shares: int) -> Record:
        """Return the best split of the next node among one share of its candidate features."""
        self.progress["share"], self.progress["n_shares"] = share, n_shares
        self.call(problem, len(problem.samples), 1)
        self.progress["share"], self.progress["n_shares"] = 0, 1
        return self._work.search[0].copy()

    def adopt(self, search: Record) -> None:
        """Take `search` as the result for the next node, which this grower has just searched."""
        self._work.search[0] = search
        self.progress["searched"] = True

    def _make_room(self) -> None:
        old = self._sapling
        if self.progress["n_nodes"] + 2 > len(old.nodes):
            self._sapling = self._allocate(4 * len(old.nodes), old.progress)
            for new_array, old_array in zip(self._sapling[1:], old[1:], strict=True):
                new_array[: len(old_array)] = old_array

    def _allocate(self, capacity: int, progress: Array) -> Sapling:
        return Sapling(
            progress,
            nodes=np.zeros(capacity, NODE),
            buds=np.empty(capacity, BUD),
            values=np.empty((capacity, *self._value_shape)),
            pending=np.empty(capacity, np.int64),
            queue=np.empty(capacity, np.int64),
        )


class ParallelGrower:
    """A grower per thread, working on one tree. The first holds the top of the tree."""

    def __init__(self, growers: Sequence[Grower], workers: Workers) -> None:
        self._growers, self._workers = growers, workers
        self._lead = growers[0]
        self.max_unshared_rows = self._lead.rows_per_call
        if len(growers) > 1:
            self.max_unshared_rows = max(int(_SHARED_CELLS / self._lead.row_cost), 1)

    def grow(self, problem: Problem, seed: int) -> Grown:
        """Return a tree, which the next may overwrite."""
        lead = self._lead
        lead.plant_root(problem, seed)
        if len(self._growers) == 1 or problem.limits[0]["max_leaves"] > 0:
            lead.finish(problem, self)
            return lead.grown()

        # Split the largest node together, until the subtrees are small enough to spread evenly.
        # Each thread describes a shared node anew, which the rest of a shallow tree cannot repay. So
        # its subtrees may exceed a thread's share of the rows, while a deep tree's get a third of it.
        rows_each = len(problem.samples) / len(self._growers)
        fair_size = max(int(rows_each / 0.7), self.max_unshared_rows)
        if problem.limits[0]["max_depth"] > _SHALLOW:
            fair_size = max(int(rows_each / 3), self.max_unshared_rows // 4)
        while len(lead.pending):
            lead.pending[:] = sorted(lead.pending, key=lambda index: _size(lead.buds[index]))
            if not _is_large(problem, lead.buds[lead.pending[-1]], fair_size):
                break
            self.split_next(problem)
        if (lead.buds["depth"][lead.pending] < problem.limits[0]["max_depth"]).any():
            return self._grow_subtrees(problem)
        lead.finish(problem)
        return lead.grown()

    def split_next(self, problem: Problem) -> None:
        """Take the lead's next node one step, sharing its features among calls and threads."""
        lead = self._lead
        bud = lead.buds[lead.pending[-1]].copy()
        n_threads = len(self._growers) if _size(bud) > self.max_unshared_rows else 1
        n_calls = max(-(-_size(bud) // lead.rows_per_call), n_threads)
        n_shares = min(n_calls, lead.n_panels)

        def search(position: int) -> list[Record]:
            grower = self._growers[position]
            if grower is not lead:
                grower.plant_root(problem, 0)
                grower.buds[0] = bud
            shares = range(position, n_shares, len(self._growers))
            return [grower.search_share(problem, share, n_shares) for share in shares]

        if n_shares > 1:
            found = self._workers.share(search, range(min(n_shares, len(self._growers))))
            best = max(
                (each for part in found for each in part),
                key=lambda each: (each["score"], -each["priority"]),
            )
            # With no split among the drawn features, the whole search may have to draw more.
            if best["score"] >= 0:
                lead.adopt(best)
        lead.call(problem, len(problem.samples), 1)

    def _grow_subtrees(self, problem: Problem) -> Grown:
        lead = self._lead
        tasks = [(int(index), lead.buds[index].copy()) for index in lead.pending]
        top = lead.grown().take(np.arange(len(lead.nodes)))

        def work(grower: Grower) -> list[tuple[int, int]]:
            grower.progress["n_nodes"] = grower.progress["n_pending"] = 0
            roots: list[tuple[int, int]] = []
            while True:
                try:
                    index, bud = tasks.pop()  # the largest that no other thread has taken
                except IndexError:
                    return roots
                roots.append((index, grower.plant(bud)))
                grower.finish(problem)

        roots = self._workers.share(work, self._growers)
        parts = [top, *(each.grown() for each in self._growers)]
        nodes = np.concatenate([each.nodes for each in parts], dtype=NODE)
        values = np.concatenate([each.values for each in parts])
        spans = None if top.spans is None else np.concatenate([each.spans for each in parts])
        start = len(top.nodes)
        for grower, pairs in zip(self._growers, roots, strict=True):
            part = nodes[start : start + len(grower.nodes)]
            for side in (part["left_child"], part["right_child"]):
                side[side != LEAF] += start
            for index, root in pairs:
                nodes[index], values[index] = part[root], values[start + root]
                if spans is not None:
                    spans[index] = spans[start + root]
                part[root]["left_child"] = LEAF  # so that no node has two parents
            start += len(part)
        return Grown(nodes, values, spans)


def _size(bud: Record) -> int:
    return int(bud["stop"] - bud["start"])


def _is_large(problem: Problem, bud: Record, n_rows: int) -> bool:
    return _size(bud) > n_rows and bool(bud["depth"] < problem.limits[0]["max_depth"])
