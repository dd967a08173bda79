"""The fitted tree that estimators expose as `tree_`."""

from typing import Any

import numpy as np
from scipy import sparse

from fastlearn._layouts import as_sparse_rows
from fastlearn._sklearn import sparse_output
from fastlearn._threads import Workers, blocks
from fastlearn._validation import check_state_version, trusted_copy
from fastlearn_kernels.arrays import Array, Floats, Ints, SparseRows, readonly
from fastlearn_kernels.tree import traversal
from fastlearn_kernels.tree.layout import LEAF, NODE, PERFECT

_STATE_VERSION = 1
_FIELDS = NODE.names or ()
_ROWS_PER_TASK = 2**13


class Queries:
    """Checked rows to predict, in the form that the traversal kernel reads."""

    def __init__(self, X: Any) -> None:
        self.n_rows, self.n_features = X.shape
        self._rows: traversal.DenseRows | SparseRows
        if sparse.issparse(X):
            self._rows = as_sparse_rows(X)
        else:
            dtype = np.float32 if X.dtype == np.float32 else np.float64
            self._rows = traversal.DenseRows(readonly(X, dtype))

    def leaves(self, nodes: Array, n_jobs: int | None = 1) -> Ints:
        """Return the index of each row's leaf."""
        nodes, leaves = readonly(nodes), np.empty(self.n_rows, np.int64)

        def descend(part: slice) -> None:
            scratch = np.empty((3, traversal.BLOCK_ROWS), np.uint32)
            traversal.find_leaves(
                nodes, self._rows, self.n_features, part.start, part.stop, leaves, scratch
            )

        with Workers(n_jobs, worthwhile=self.n_rows > 2 * _ROWS_PER_TASK) as workers:
            workers.map(descend, blocks(self.n_rows, _ROWS_PER_TASK))
        return leaves


def _node_field(name: str) -> Any:
    return property(lambda tree: tree._nodes[name])


class Tree:
    """A binary tree as parallel arrays, with the attributes and methods of scikit-learn's.

    Node 0 is the root, and children come after their parent. A row goes left if its feature is at
    most the threshold.
    """

    children_left = _node_field("left_child")
    children_right = _node_field("right_child")
    feature = _node_field("feature")
    threshold = _node_field("threshold")
    impurity = _node_field("impurity")
    n_node_samples = _node_field("n_node_samples")
    weighted_n_node_samples = _node_field("weighted_n_node_samples")
    missing_go_to_left = _node_field("missing_go_to_left")

    def __init__(self, n_features: int, n_classes: Any, nodes: Array, value: Floats) -> None:
        self.n_features = n_features
        self.n_classes = np.asarray(n_classes, np.intp)
        self.value = value
        self._nodes = nodes

    @property
    def node_count(self) -> int:
        return len(self._nodes)

    capacity = node_count

    @property
    def n_outputs(self) -> int:
        return int(self.value.shape[1])

    @property
    def max_n_classes(self) -> int:
        return int(self.value.shape[2])

    @property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(self.children_left == LEAF))

    @property
    def max_depth(self) -> int:
        return int(self._parents_and_depths()[1].max())

    @property
    def split_kind(self) -> Array:
        """-1 for a leaf and 0 for a numeric split, as in scikit-learn 1.10."""
        return np.where(self.children_left == LEAF, -1, 0).astype(np.int8)

    def apply(self, X: Any, *, n_jobs: int | None = 1) -> Ints:
        """Return the index of the leaf that each row reaches."""
        if sparse.issparse(X):
            X = trusted_copy(X).tocsr()
            X.sum_duplicates()
        else:
            X = np.asarray(X)
        if X.ndim != 2 or X.shape[1] != self.n_features:
            raise ValueError(f"X must have shape (rows, {self.n_features}), got {X.shape}.")
        return Queries(X).leaves(self._nodes, n_jobs)

    def predict(self, X: Any) -> Floats:
        """Return the value of the leaf that each row reaches."""
        values = self.value[:, 0] if self.n_outputs == 1 else self.value
        return values.take(self.apply(X), axis=0)

    def decision_path(self, X: Any, *, n_jobs: int | None = 1) -> Any:
        """Return a CSR matrix that marks the nodes that each row passes."""
        leaves = self.apply(X, n_jobs=n_jobs)
        parents, depths = self._parents_and_depths()
        starts = np.append(0, np.cumsum(depths[leaves] + 1))
        paths = np.empty(starts[-1], np.int64)
        traversal.list_paths(parents, leaves, starts, paths)
        shape = (len(leaves), self.node_count)
        return sparse_output(sparse.csr_array((np.ones_like(paths), paths, starts), shape=shape))

    def compute_node_depths(self) -> Ints:
        """Return the number of nodes on the path to each node, itself included."""
        return self._parents_and_depths()[1] + 1

    def compute_feature_importances(self, normalize: bool = True) -> Floats:
        """Return the impurity decrease that each feature brings."""
        weights = self.weighted_n_node_samples
        risks = weights / weights[0] * self.impurity
        splits = np.flatnonzero(self.children_left != LEAF)
        gains = (
            risks[splits] - risks[self.children_left[splits]] - risks[self.children_right[splits]]
        )
        gains[gains < risks[splits] / PERFECT] = 0  # rounding, which normalising would blow up
        importances = np.zeros(self.n_features)
        np.add.at(importances, self.feature[splits], gains)
        total = importances.sum()
        return importances / total if normalize and total > 0 else importances

    def compute_partial_dependence(self, X: Any, target_features: Any, out: Floats) -> None:
        """Add to `out` the mean prediction with `target_features` set to each row of X."""
        grid = readonly(X, np.float64)
        if grid.shape != (len(out), len(target_features)):
            raise ValueError("X must have a row per result and a column per target feature.")
        places = np.full(self.n_features, -1, np.int64)
        places[target_features] = np.arange(len(target_features))
        values = self.value[np.arange(self.node_count), 0, 0]
        means, shares = np.zeros(len(grid)), np.empty(self.node_count)
        traversal.add_partial_dependence(readonly(self._nodes), values, grid, places, shares, means)
        out += means

    def _parents_and_depths(self) -> tuple[Ints, Ints]:
        parents, depths = np.zeros((2, self.node_count), np.int64)
        traversal.find_parents(readonly(self._nodes), self.n_features, parents, depths)
        return parents, depths

    def __getstate__(self) -> dict[str, Any]:
        return {
            "version": _STATE_VERSION,
            "n_features": self.n_features,
            "n_classes": self.n_classes,
            "value": self.value,
            **{name: np.ascontiguousarray(self._nodes[name]) for name in _FIELDS},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_state_version(state["version"], _STATE_VERSION)
        value = np.asarray(state["value"], np.float64)
        if len(value) == 0 or any(len(state[name]) != len(value) for name in _FIELDS):
            raise ValueError(
                "This saved tree is damaged: its arrays differ in length or are empty."
            )
        self.n_features, self.value = int(state["n_features"]), value
        self.n_classes = np.asarray(state["n_classes"], np.intp)
        self._nodes = np.zeros(len(value), NODE)
        for name in _FIELDS:
            self._nodes[name] = state[name]
