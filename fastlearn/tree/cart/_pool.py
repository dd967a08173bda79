"""Trees on a pool: it is ranked once, and each replicate grows from its counts.

Settings that differ only in `max_depth` and `ccp_alpha` are cut from one tree.
"""

import copy
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from fastlearn._data.seeds import as_seed
from fastlearn._data.validation import check_matrix
from fastlearn._parallel.threads import Workers, current_workers
from fastlearn.replicates import (
    Capabilities,
    Declined,
    NotCoveredError,
    Pool,
    Query,
    Replicate,
    Rescaler,
    Rescaling,
    SharedFit,
    group_settings,
)
from fastlearn.replicates._capacity import Capacity, multiples, of_depth, whole_multiples
from fastlearn.tree.cart._builder import TreeBuilder
from fastlearn.tree.cart._prediction import leaf_predictions, leaf_shares
from fastlearn.tree.cart._pruning import collapse, prune
from fastlearn.tree.cart._queries import Queries, RecurringQueries, lay_out
from fastlearn.tree.cart._ranking import column_values, rank_features, reorder_rows, select_columns
from fastlearn.tree.cart._structure import Tree
from fastlearn.tree.cart._training import Training
from fastlearn_kernels.arrays import Array, Floats, Ints
from fastlearn_kernels.tree.layout import LEAF, RankedFeatures

# From this many rows on, the ranks outgrow the cache, and a deep tree waits for each row that it reads.
_LEAST_GROUPED_ROWS = 2**19
_GROUPING_DEPTH = 8


def prepare_trees(settings: Sequence[Any], pool: Pool) -> list[SharedFit]:
    ranked = rank_pools(settings, pool, current_workers())
    for setting, each in zip(settings, ranked, strict=True):
        if not setting.max_leaf_nodes and (setting.max_depth or math.inf) > 2 * _GROUPING_DEPTH:
            each.group_rows(setting)
    return [
        Trees([settings[at] for at in positions], positions, ranked[positions[0]])
        for positions in _cut_together(settings)
    ]


def prepare_rescaled_trees(settings: Sequence[Any], pool: Pool, rescaler: Rescaler) -> list[Any]:
    """A scaler changes no ranks, so the columns are ranked as they are before it."""
    if rescaler.moves_gaps:
        reason = "Each replicate fills the gaps with its own values, which changes their ranks."
        return [Declined(range(len(settings)), reason)]
    if any(each.categorical_features is not None for each in settings):
        return []
    unscaled = pool._replace(
        X=rescaler.unscaled("train"),
        queries={name: rescaler.unscaled(name) for name in pool.queries},
    )
    return [_RescaledTrees(each, rescaler) for each in prepare_trees(settings, unscaled)]


def capacity_of_trees(setting: Any, n_rows: int, *, is_one_tree: bool = True) -> Capacity:
    """The capacity is the depth, unless the user has limited the trees in another way."""
    leaves, least, alpha = setting.max_leaf_nodes, setting.min_samples_leaf, setting.ccp_alpha
    if leaves:
        fewer, more = (whole_multiples(leaves, each, 2) for each in ((1 / 2, 1 / 6), (2, 6)))
        return Capacity("max_leaf_nodes", fewer, more)
    if setting.max_depth is None and alpha > 0:
        up, down = (multiples(alpha, each) for each in ((3, 10, 1.5, 30), (0.3, 0.1, 0.6, 0.01)))
        return Capacity("ccp_alpha", up, down, grows=False, shares_fits=is_one_tree)
    if setting.max_depth is None and least > 1:
        larger, smaller = (whole_multiples(least, each) for each in ((3, 9), (1 / 3, 1 / 9)))
        return Capacity("min_samples_leaf", larger, smaller, grows=False, depends_on_rows=True)
    return of_depth(setting.max_depth, n_rows, shares_fits=is_one_tree)


CAPABILITIES = Capabilities(
    prepare_trees,
    prepare_rescaled=prepare_rescaled_trees,
    capacity=capacity_of_trees,
    tolerance=0,
    serves_ensembles=True,
    gives_estimators=True,
    fits_one_class=True,
)


def _cut_together(settings: Sequence[Any]) -> Iterator[list[int]]:
    # Best-first growth would spend on other nodes the leaves that a depth limit saves.
    for is_best_first in (False, True):
        chosen = [
            at for at, each in enumerate(settings) if bool(each.max_leaf_nodes) == is_best_first
        ]
        cut = ("ccp_alpha",) if is_best_first else ("ccp_alpha", "max_depth")
        for group in group_settings([settings[at] for at in chosen], ignoring=cut):
            yield [chosen[at] for at in group]


def rank_pools(trees: Sequence[Any], pool: Pool, workers: Workers) -> list["RankedPool"]:
    """Return the pool as each tree reads it. It is ranked once for each `categorical_features`."""
    ranked: dict[int, RankedPool] = {}
    others = set(trees[0].get_params()) - {"categorical_features"}
    for positions in group_settings(trees, ignoring=others):
        reader = clone(trees[positions[0]])
        X = reader._check_features(pool.X, reset=True)
        ranked |= dict.fromkeys(positions, RankedPool(reader, X, pool, workers))
    return [ranked[at] for at in range(len(trees))]


class RankedPool:
    def __init__(self, reader: Any, X: Any, pool: Pool, workers: Workers) -> None:
        """`reader` is a tree that has learnt the pool's features, and X is what it made of them."""
        self.reader, self.X, self.pool = reader, X, pool
        self.features = rank_features(X, workers, reader.is_categorical_)
        self.order: Ints | None = None  # of the rows in `features`, if it is not the pool's
        self.queries = pool.read_queries(lambda each: reader._check_features(each, reset=False))
        self.whole_queries = {name: RecurringQueries(each) for name, each in self.queries.items()}

    def group_rows(self, setting: Any) -> None:
        """Store a large pool by the leaves of a shallow tree, so that a node's rows lie close together.

        No tree depends on the order of the rows.
        """
        n_rows, is_sparse = len(self.pool.y), len(self.features.row_starts) > 0
        if n_rows < _LEAST_GROUPED_ROWS or is_sparse or self.order is not None:
            return
        shallow = Trees([clone(setting).set_params(max_depth=_GROUPING_DEPTH)], [0], self)
        tree = shallow._builder.grow(Replicate(np.ones(n_rows, np.uint32), seed=0), seed=0)
        leaves = Queries(self.X.tocsr() if sparse.issparse(self.X) else self.X).leaves(
            tree._route(), current_workers()
        )
        self.order = np.argsort(leaves.astype(np.uint16), kind="stable")
        self.features = reorder_rows(self.features, self.order)

    def take(self, query: Query) -> Queries:
        whole = query.positions is None
        return self.whole_queries[query.name] if whole else Queries(query.of(self.queries))


class Trees:
    """The `SharedFit` of settings that are cut from one tree."""

    block_size = 1

    def __init__(self, settings: Sequence[Any], positions: list[int], ranked: RankedPool) -> None:
        self.settings, self.positions, self.ranked = settings, positions, ranked
        self._largest = copy.copy(ranked.reader).set_params(**settings[0].get_params())
        if len(settings) > 1:
            deepest = max(settings, key=lambda each: each.max_depth or math.inf)
            self._largest.set_params(max_depth=deepest.max_depth, ccp_alpha=0.0)
        pool = ranked.pool
        self.training = Training(self._largest, ranked.X, pool.y, pool.sample_weight, ranked.order)
        self.training.check_categorical(ranked.reader.is_categorical_)
        self.outcomes = [pool.encode(classes) for classes in self.training.classes]
        self._builder = TreeBuilder(self.training, ranked.features)

    def fit(self, replicates: Sequence[Replicate]) -> list["_Cuts"]:
        return [
            _Cuts(self, self._grow(each), each.random_state(self._largest.random_state))
            for each in replicates
        ]

    def _grow(self, replicate: Replicate) -> Tree:
        # A clone would draw from its own copy of a RandomState.
        random_state = copy.deepcopy(replicate.random_state(self._largest.random_state))
        return self._builder.grow(replicate, as_seed(random_state))

    def estimator(self, model: "_Cuts") -> Any:
        fitted = copy.copy(self._largest)
        fitted.random_state = model.random_state
        fitted._adopt(self.training, model.tree)
        return fitted


class _RescaledTrees:
    """Grows each tree on the pool's ranks, and with the values that its replicate's scalers give them.

    The thresholds then round as a plain fit's do, and so a row that lies midway between two training
    values goes the same way.
    """

    block_size = 1

    def __init__(self, trees: Any, rescaler: Rescaler) -> None:
        self._trees, self._rescaler, self.positions = trees, rescaler, trees.positions

    def fit(self, replicates: Sequence[Replicate]) -> list["_Cuts"]:
        return [self._trees_of(each).fit([each])[0] for each in replicates]

    def _trees_of(self, replicate: Replicate) -> Any:
        rescaling = self._rescaler.fit(replicate.counts, is_exact=True)
        if rescaling.is_unchanged:
            return self._trees
        if rescaling.moves.any():
            raise NotCoveredError("it fills the gaps with other values than the pool")
        trees = copy.copy(self._trees)
        trees.ranked = _RescaledPool(trees.ranked, rescaling)
        trees._builder = trees._builder.on(trees.ranked.features)
        return trees


class _RescaledPool(RankedPool):
    def __init__(self, ranked: RankedPool, rescaling: Rescaling) -> None:
        self.reader, self.pool, self._rescaling = ranked.reader, ranked.pool, rescaling
        features: RankedFeatures = ranked.features
        if len(rescaling.kept) < len(features.columns):
            features = select_columns(features, rescaling.kept)
        values = np.concatenate(rescaling.scale(column_values(features)), dtype=np.float64)
        is_above = values[1:] > values[:-1]
        is_above[features.columns["first_value"][1:] - 1] = True
        if not is_above.all():
            raise NotCoveredError("its scaler rounds two values to one")
        self.features = features._replace(values=values)

    def take(self, query: Query) -> Queries:
        table = self._rescaling.table(query)
        if sparse.issparse(table):
            table = check_matrix(table, "X", sparse_format="csr", finite=False)
        return Queries(table)


class _Cuts:
    def __init__(self, shared_fit: Trees, tree: Tree, random_state: Any) -> None:
        self._shared_fit, self.tree, self.random_state = shared_fit, tree, random_state
        self._pruned: dict[int, Any] = {}
        if len(shared_fit.settings) > 1:
            self._parents, self._depths = tree._parents_and_depths()
            for at, setting in enumerate(shared_fit.settings):
                if setting.ccp_alpha > 0:
                    nodes = tree._nodes.copy()
                    collapse(nodes, self._depths >= (setting.max_depth or math.inf))
                    prune(nodes, setting.ccp_alpha)
                    self._pruned[at] = lay_out(nodes, tree.n_features, tree._listed)

    def sizes(self) -> list[float]:
        settings = self._shared_fit.settings
        if len(settings) == 1:
            return [self.tree.n_leaves]
        # Each split adds a leaf.
        by_depth = 1 + np.bincount(self._depths, self.tree._nodes["left_child"] != LEAF).cumsum()
        return [
            (len(self._pruned[at].steps) + 1) // 2
            if at in self._pruned
            else by_depth[min(each.max_depth or len(by_depth), len(by_depth)) - 1]
            for at, each in enumerate(settings)
        ]

    def predict(self, query: Query) -> list[Array]:
        leaves, outcomes = self._leaves(query), self._shared_fit.outcomes
        if len(leaves) == 1:
            return [leaf_predictions(self.tree.value, leaves[0], outcomes)]
        by_node = leaf_predictions(self.tree.value, np.arange(self.tree.node_count), outcomes)
        return [by_node.take(each, axis=0) for each in leaves]

    def predict_proba(self, query: Query) -> list[Floats]:
        pool, outcomes = self._shared_fit.ranked.pool, self._shared_fit.outcomes
        return [pool.align(leaf_shares(self.tree, each), outcomes) for each in self._leaves(query)]

    def attribute(self, name: str) -> list[Floats] | None:
        if name != "feature_importances_" or len(self._shared_fit.settings) > 1:
            return None
        return [self._shared_fit.estimator(self).feature_importances_]

    def _leaves(self, query: Query) -> list[Ints]:
        ranked, settings = self._shared_fit.ranked, self._shared_fit.settings
        queries, workers = ranked.take(query), current_workers()
        if len(settings) == 1:
            return [queries.leaves(self.tree._route(), workers)]
        found = {at: queries.leaves(route, workers) for at, route in self._pruned.items()}
        # The deepest tree's leaves climb to each lower limit in turn.
        leaves, depth = queries.leaves(self.tree._route(), workers), int(self._depths.max())
        limits = {
            at: each.max_depth or depth for at, each in enumerate(settings) if at not in found
        }
        above = np.arange(self.tree.node_count)
        for at in sorted(limits, key=limits.__getitem__, reverse=True):
            while depth > limits[at]:
                leaves = np.where(self._depths == depth, self._parents, above).take(leaves)
                depth -= 1
            found[at] = leaves
        return [found[at] for at in range(len(settings))]
