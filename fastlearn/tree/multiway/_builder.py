"""Drive the kernels that grow and prune multiway trees, in short calls that Ctrl-C can end."""

import statistics
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fastlearn._data.columns import Categories
from fastlearn._data.validation import require_some_weight
from fastlearn._parallel.threads import Workers, stop_if_abandoned
from fastlearn.tree.cart._ranking import all_ranks, rank_features
from fastlearn.tree.multiway._structure import MultiwayTree
from fastlearn_kernels.arrays import Array, Indices
from fastlearn_kernels.multiway.growth import grow
from fastlearn_kernels.multiway.layout import (
    COLUMN,
    FRAME,
    LEAST_WEIGHT,
    NODE,
    NONE,
    PROGRESS,
    Scratch,
    Table,
    Walk,
    reaches,
)
from fastlearn_kernels.multiway.pruning import Pessimism, cut_back, list_by_level, prune
from fastlearn_kernels.multiway.search import CELLS_PER_SAMPLE, RULES, TEST, Search
from fastlearn_kernels.multiway.walk import mark_present
from fastlearn_kernels.sorting import DIGITS
from fastlearn_kernels.tree.layout import NO_MISSING

# The parameters that act on a grown tree. Settings that differ only in these share its growth.
AFTER_GROWTH = ("max_depth", "prune", "confidence", "subtree_raising")

# About a tenth of a second.
_SAMPLES_PER_CALL = 2**23
_FIRST_NODES, _FIRST_FRAMES = 256, 32
_UNLIMITED = 2**62
# Beyond this, w log w is not finite.
_MOST_WEIGHT = 1e300
# C4.5 calls a feature many-valued if it has this many categories for each training row.
_MANY_VALUED = 0.3


def rank_table(X: Array, categories: Categories, workers: Workers) -> Table:
    """Rank encoded features. The search reads one at a time, so each is stored in full."""
    ranked = rank_features(X, workers)
    ranks = all_ranks(ranked)
    columns = np.empty(len(categories), COLUMN)
    columns["first_value"] = first = ranked.columns["first_value"]
    columns["has_missing"] = ranked.columns["missing_rank"] != NO_MISSING
    columns["n_known"] = np.append(first[1:], len(ranked.values)) - first - columns["has_missing"]
    columns["is_categorical"] = [each is not None for each in categories]
    whole = np.arange(len(X) + 1.0)
    return Table(columns, ranks, ranked.values, whole * np.log2(np.maximum(whole, 1)))


class MultiwayBuilder:
    """Builds trees on one weighting of a table's rows."""

    def __init__(
        self, table: Table, labels: Indices, n_classes: int, totals: Array, counts: Array
    ) -> None:
        """Each row stands for `counts` rows, whose weights add up to `totals`."""
        rows = np.flatnonzero(totals)
        require_some_weight(len(rows))
        self._table, self._n_classes = table, n_classes
        self._samples = labels[rows].astype(np.int64) << 32 | rows
        self._weights = _in_rows(totals[rows].astype(np.float64), int(counts[rows].sum()))
        self._is_present = np.zeros(len(table.values), np.bool_)
        for feature in range(len(table.columns)):
            mark_present(table, feature, self._samples, self._is_present)
        # By feature, which of its categories have weight. A numeric one has none.
        sizes = table.columns["n_known"] * table.columns["is_categorical"]
        self._is_seen = [
            self._is_present[first : first + size]
            for first, size in zip(table.columns["first_value"], sizes, strict=True)
        ]
        self._scratch = Scratch(
            words=np.empty(len(rows) + 1, np.int64),
            spare=np.empty(len(rows) + DIGITS, np.int64),
            weights=np.empty(len(rows) + 1),
            histogram=np.zeros(CELLS_PER_SAMPLE * len(rows)),
            by_class=np.empty((3, n_classes)),
        )

    def build(self, settings: Sequence[Any]) -> list[MultiwayTree]:
        """Return a tree for each of some settings that differ at most in `AFTER_GROWTH`."""
        depths = [min(each.max_depth or _UNLIMITED, _UNLIMITED) for each in settings]
        root = np.zeros(1, NODE)
        root["feature"] = root["first_child"] = root["next_sibling"] = NONE
        search = self._plan_search(settings[0], max(depths))
        grown_nodes, grown_weights = self._walk(grow, search, root, np.empty((1, self._n_classes)))
        trees = []
        for setting, depth in zip(settings, depths, strict=True):
            nodes, weights = grown_nodes.copy(), grown_weights
            cut_back(nodes, weights, int(depth), bool(setting.prune), np.empty(len(nodes)))
            if setting.prune:
                confidence = float(setting.confidence)
                deviate = -statistics.NormalDist().inv_cdf(confidence)
                pessimism = Pessimism(confidence, deviate, bool(setting.subtree_raising))
                nodes, weights = self._walk(prune, pessimism, nodes, weights)
            trees.append(self._finish(nodes, weights))
        return trees

    def _plan_search(self, setting: Any, max_depth: int) -> Search:
        columns, by_ratio = self._table.columns, setting.criterion == "gain_ratio"
        least = min(setting.min_samples_branch or (2 if by_ratio else 1), _UNLIMITED)
        n_classes = np.count_nonzero(np.bincount(self._samples >> 32))
        tests, many = np.zeros(len(columns), TEST), _MANY_VALUED * self._weights.sum()
        tests["is_many_valued"] = [reaches(each.sum(), many) for each in self._is_seen]
        rules = np.array([(by_ratio, least, max_depth, n_classes)], RULES)
        return Search(rules, tests, self._is_present)

    def _walk(
        self, kernel: Callable[..., None], rules: Any, nodes: Array, class_weights: Array
    ) -> tuple[Array, Array]:
        """Run a kernel from the root with all samples. Return the new nodes and class weights."""
        frames = np.zeros(_FIRST_FRAMES, FRAME)
        frames["stop"][0] = frames["free"][0] = len(self._samples)
        progress = np.array([(len(nodes), 1)], PROGRESS)
        # Every array but the frames is full, so the kernel only ever sees copies.
        walk = Walk(progress, nodes, class_weights, frames, self._samples, self._weights)
        while progress["n_frames"][0] > 0:
            stop_if_abandoned()
            walk = _with_room(walk)
            kernel(self._table, walk, self._scratch, rules, _SAMPLES_PER_CALL)
        n_nodes = progress["n_nodes"][0]
        return walk.nodes[:n_nodes], walk.class_weights[:n_nodes]

    def _finish(self, nodes: Array, class_weights: Array) -> MultiwayTree:
        order, n_children = np.empty((2, len(nodes)), np.int64)
        n_nodes = list_by_level(nodes, order, n_children)
        order, n_children = order[:n_nodes], n_children[:n_nodes].copy()
        table, nodes = self._table, nodes[order]
        tested = table.columns[nodes["feature"]]
        is_cut = (n_children > 0) & ~tested["is_categorical"]
        threshold = np.full(n_nodes, np.nan)
        threshold[is_cut] = table.values[(tested["first_value"] + nodes["cut"])[is_cut]]
        is_category = np.append(False, np.repeat(~is_cut, n_children))
        return MultiwayTree(
            feature=nodes["feature"],
            threshold=threshold,
            n_children=n_children,
            category=np.where(is_category, nodes["branch"], NONE),
            class_weights=class_weights[order],
            category_starts=np.cumsum([0, *map(len, self._is_seen)]),
            is_seen=np.concatenate(self._is_seen),
            had_missing=bool(self._is_present[np.isinf(table.values)].any()),
        )


def _in_rows(weights: Array, n_rows: int) -> Array:
    """Return weights that count as rows: scaled up if their mean is below 1, else as they are."""
    total = weights.sum()
    if not n_rows <= total <= _MOST_WEIGHT:
        weights = weights / total * (n_rows if total < n_rows else _MOST_WEIGHT)
    floored: Array = np.maximum(weights, LEAST_WEIGHT)
    return floored


def _with_room(walk: Walk) -> Walk:
    """Return the walk with room for its next step."""
    n_nodes, n_frames = walk.progress[0].item()
    frame = walk.frames[n_frames - 1]
    n_samples = frame["free"] + frame["stop"] - frame["start"]
    n_nodes = max(n_nodes + 1, _FIRST_NODES)
    sizes = (n_nodes, n_nodes, n_frames + 1, n_samples, n_samples)
    return Walk(walk.progress, *map(_at_least, walk[1:], sizes))


def _at_least(array: Array, size: int) -> Array:
    if len(array) >= size:
        return array
    larger = np.empty((max(size, 2 * len(array)), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger
