"""The fitted tree that `MultiwayTreeClassifier` exposes as `tree_`."""

from typing import Any

import numpy as np

from fastlearn._compat.versioned import STATE_VERSION, without_version
from fastlearn._parallel.threads import blocks
from fastlearn.tree.multiway._information import entropies
from fastlearn_kernels.arrays import Array, Floats, Ints, readonly
from fastlearn_kernels.multiway.layout import TIE
from fastlearn_kernels.multiway.prediction import Branches, add_class_shares, settle_shares

_SAVED = {
    "feature": np.int64,
    "threshold": np.float64,
    "n_children": np.int64,
    "category": np.int64,
    "class_weights": np.float64,
    "category_starts": np.int64,
    "is_seen": np.bool_,
}
# A row of missing values visits every node.
_VISITS_PER_CALL = 2**26


def _field(name: str) -> Any:
    return property(lambda tree: getattr(tree._branches, name))


class MultiwayTree:
    """A tree as read-only parallel arrays. Nodes are numbered level by level, from the root, 0.

    Attributes
    ----------
    first_child, n_children : ndarray of shape (n_nodes,)
        A node's children are consecutive. A leaf has none.
    feature : ndarray of shape (n_nodes,)
        The feature that the node tests, or -1.
    threshold : ndarray of shape (n_nodes,)
        Values up to it go to the first child, and others to the second. NaN if there is none.
    category : ndarray of shape (n_nodes,)
        The position in `categories_[feature]` of the category that leads to the node, or -1.
    weight, impurity : ndarray of shape (n_nodes,)
        The training rows that reach the node, fractions included, and their entropy in bits.
    class_weights, value : ndarray of shape (n_nodes, n_classes)
        Those rows by class, and as shares.
    """

    first_child = _field("first_child")
    n_children = _field("n_children")
    feature = _field("feature")
    threshold = _field("threshold")
    category = _field("category")
    weight = _field("weight")
    class_weights = _field("class_weights")

    def __init__(self, *, had_missing: bool, **arrays: Any) -> None:
        saved = {name: readonly(arrays[name], dtype) for name, dtype in _SAVED.items()}
        n_children = saved["n_children"]
        self.had_missing = had_missing
        self._branches = Branches(
            first_child=readonly(1 + np.cumsum(n_children) - n_children),
            weight=readonly(saved["class_weights"].sum(axis=-1)),
            **saved,
        )

    @property
    def node_count(self) -> int:
        return len(self.feature)

    @property
    def n_features(self) -> int:
        return len(self._branches.category_starts) - 1

    @property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(self.n_children == 0))

    @property
    def max_depth(self) -> int:
        # The last node is a deepest one.
        parents, node, depth = self._parents(), self.node_count - 1, 0
        while node > 0:
            node, depth = parents[node - 1], depth + 1
        return depth

    @property
    def value(self) -> Floats:
        shares: Floats = self.class_weights.copy()
        settle_shares(shares)
        return shares

    @property
    def impurity(self) -> Floats:
        return entropies(self.class_weights)

    def seen_categories(self, feature: int) -> Ints:
        """Return the positions of the feature's categories that had weight in training."""
        start, stop = self._branches.category_starts[feature : feature + 2]
        return np.flatnonzero(self._branches.is_seen[start:stop])

    def compute_feature_importances(self) -> Floats:
        """Return each feature's share of the entropy that the tests remove."""
        bits = self.weight / self.weight[0] * self.impurity
        gains = bits - np.bincount(self._parents(), bits[1:], self.node_count)
        counted = (self.n_children > 0) & (gains > TIE * bits)
        importances = np.zeros(self.n_features)
        np.add.at(importances, self.feature[counted], gains[counted])
        return importances / importances.sum() if counted.any() else importances

    def predict(self, X: Array) -> Floats:
        """Return the class probabilities of rows that hold numbers, category positions and NaN."""
        X = readonly(X, np.float64)
        if X.ndim != 2 or X.shape[1] != self.n_features:
            raise ValueError(f"X must have shape (rows, {self.n_features}), got {X.shape}.")
        shares = np.zeros((len(X), self.class_weights.shape[1]))
        waiting, fractions = np.empty(self.node_count, np.int64), np.empty(self.node_count)
        for part in blocks(len(X), _VISITS_PER_CALL // self.class_weights.size):
            add_class_shares(self._branches, X[part], shares[part], waiting, fractions)
        return shares

    def _parents(self) -> Ints:
        """Return the parent of each node but the root."""
        return np.repeat(np.arange(self.node_count), self.n_children)

    def __getstate__(self) -> dict[str, Any]:
        arrays = {name: getattr(self._branches, name) for name in _SAVED}
        return {"_state_version": STATE_VERSION, "had_missing": self.had_missing, **arrays}

    def __setstate__(self, state: dict[str, Any]) -> None:
        MultiwayTree.__init__(self, **without_version(state))
        if not _is_sound(self._branches):
            raise ValueError("This saved tree is damaged: its arrays do not form a tree.")


def _is_sound(tree: Branches) -> bool:
    """Say whether no row can lead the prediction kernel out of bounds."""
    by_node = (tree.feature, tree.threshold, tree.n_children, tree.category, tree.weight)
    n_nodes = tree.feature.size
    if any(each.shape != (n_nodes,) for each in by_node) or tree.class_weights.size == 0:
        return False
    splits = np.flatnonzero(tree.n_children)
    features = tree.feature[splits]
    return bool(
        tree.category_starts.ndim == tree.is_seen.ndim == 1
        and np.all((tree.n_children >= 0) & (tree.n_children < n_nodes))
        and tree.n_children.sum() == n_nodes - 1
        and np.all(tree.first_child[splits] > splits)
        and np.all((features >= 0) & (features < len(tree.category_starts) - 1))
        and np.all(np.isnan(tree.threshold[splits]) | (tree.n_children[splits] == 2))
    )
