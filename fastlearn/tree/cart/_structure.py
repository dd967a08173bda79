"""The fitted tree that estimators expose as `tree_`."""

from typing import Any

import numpy as np
from scipy import sparse

from fastlearn._compat.scikit_learn import sparse_output
from fastlearn._compat.versioned import STATE_VERSION, without_version
from fastlearn._data.validation import is_clean_csr, trusted_copy
from fastlearn._parallel.threads import Workers
from fastlearn.tree.cart._queries import Queries, lay_out
from fastlearn_kernels.arrays import Array, Floats, Indices, Ints, readonly
from fastlearn_kernels.tree import structure
from fastlearn_kernels.tree.layout import LEAF, NODE, PERFECT

_FIELDS = NODE.names or ()
_BITSET_WORDS = 8


def _node_field(name: str) -> Any:
    def view(tree: "Tree") -> Array:
        # Whoever holds the view may edit the tree at any time.
        tree._kept_route, tree._is_exposed = None, True
        field: Array = tree._nodes[name]
        return field

    return property(view)


class Tree:
    """A binary tree as parallel arrays, with the attributes and methods of scikit-learn's.

    Node 0 is the root, and children come after their parent. A row goes left if its feature is at
    most the threshold. A categorical split has `listed_categories` in place of a threshold.
    """

    children_left = _node_field("left_child")
    children_right = _node_field("right_child")
    feature = _node_field("feature")
    threshold = _node_field("threshold")
    impurity = _node_field("impurity")
    n_node_samples = _node_field("n_node_samples")
    weighted_n_node_samples = _node_field("weighted_n_node_samples")
    missing_go_to_left = _node_field("missing_go_to_left")

    _kept_route: Any = None
    _is_exposed = False
    _category_counts: Ints | None = None  # set by the estimator, if any feature is categorical

    def __init__(
        self,
        n_features: int,
        n_classes: Any,
        nodes: Array,
        value: Floats,
        listed: tuple[Ints, Indices] | None = None,
    ) -> None:
        """`listed` holds where each node's categories start, and their codes."""
        self.n_features = n_features
        self.n_classes = np.asarray(n_classes, np.intp)
        self.value = value
        self._nodes, self._listed = nodes, listed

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
        return int(np.count_nonzero(self._nodes["left_child"] == LEAF))

    @property
    def max_depth(self) -> int:
        return int(self._parents_and_depths()[1].max())

    @property
    def split_kind(self) -> Array:
        """-1 for a leaf, 0 for a numeric split and 1 for a categorical one, as in scikit-learn 1.10."""
        kinds = 0 if self._listed is None else np.diff(self._listed[0]) > 0
        return np.where(self._nodes["left_child"] == LEAF, -1, kinds).astype(np.int8)

    def listed_categories(self, node: int) -> Indices:
        """Return the categories that a split sends the other way than missing values.

        They are positions in the estimator's `categories_` of the node's feature. Every other
        category, seen in training or not, goes where `missing_go_to_left` says.
        """
        if self._listed is None:
            return np.empty(0, np.uint32)
        starts, codes = self._listed
        return readonly(codes[starts[:-1][node] : starts[1:][node]])

    @property
    def _n_categories(self) -> Ints:
        """Each feature's number of categories, or -1 if it is numeric, as in scikit-learn 1.10."""
        counts = self._category_counts
        return np.full(self.n_features, -1, np.int64) if counts is None else counts

    @property
    def _left_cat_bitset(self) -> Indices:
        """[node, word] bits of the categories that go left: scikit-learn's 256, or more if needed."""
        if self._listed is None:
            return np.zeros((self.node_count, _BITSET_WORDS), np.uint32)
        starts, codes = self._listed
        codes = codes[starts[0] : starts[-1]]
        highest = max(int(self._n_categories.max()) - 1, int(codes.max(initial=0)))
        words = np.zeros((self.node_count, max(highest // 32 + 1, _BITSET_WORDS)), np.uint32)
        owners = np.repeat(np.arange(self.node_count), np.diff(starts))
        np.bitwise_or.at(words, (owners, codes // 32), np.uint32(1) << codes % 32)
        words[(self.split_kind == 1) & (self._nodes["missing_go_to_left"] != 0)] ^= 0xFFFFFFFF
        return words

    def _route(self) -> Any:
        """Return the tree in the form that rows descend."""
        route = self._kept_route or lay_out(self._nodes, self.n_features, self._listed)
        if not self._is_exposed:
            self._kept_route = route
        return route

    def apply(self, X: Any, *, n_jobs: int | None = 1) -> Ints:
        """Return the index of the leaf that each row reaches."""
        if not sparse.issparse(X):
            X = np.asarray(X)
        elif not is_clean_csr(X):
            X = trusted_copy(X).tocsr()
            X.sum_duplicates()
        if X.ndim != 2 or X.shape[1] != self.n_features:
            raise ValueError(f"X must have shape (rows, {self.n_features}), got {X.shape}.")
        queries = Queries(X)
        with Workers(n_jobs, worthwhile=queries.are_many) as workers:
            return queries.leaves(self._route(), workers)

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
        structure.list_paths(parents, leaves, starts, paths)
        shape = (len(leaves), self.node_count)
        return sparse_output(sparse.csr_array((np.ones_like(paths), paths, starts), shape=shape))

    def compute_node_depths(self) -> Ints:
        """Return the number of nodes on the path to each node, itself included."""
        return self._parents_and_depths()[1] + 1

    def compute_feature_importances(self, normalize: bool = True) -> Floats:
        """Return the impurity decrease that each feature brings."""
        self._require_impurities()
        nodes = self._nodes
        weights = nodes["weighted_n_node_samples"]
        risks = weights / weights[0] * nodes["impurity"]
        splits = np.flatnonzero(nodes["left_child"] != LEAF)
        left, right = nodes["left_child"][splits], nodes["right_child"][splits]
        gains = risks[splits] - risks[left] - risks[right]
        gains[gains < risks[splits] / PERFECT] = 0  # rounding, which normalising would blow up
        importances = np.zeros(self.n_features)
        np.add.at(importances, nodes["feature"][splits], gains)
        total = importances.sum()
        return importances / total if normalize and total > 0 else importances

    def compute_partial_dependence(self, X: Any, target_features: Any, out: Floats) -> None:
        """Add to `out` the mean prediction with `target_features` set to each row of X."""
        if (self._n_categories[target_features] >= 0).any():
            raise ValueError("Partial dependence on a categorical feature needs method='brute'.")
        grid = readonly(X, np.float64)
        if grid.shape != (len(out), len(target_features)):
            raise ValueError("X must have a row per result and a column per target feature.")
        places = np.full(self.n_features, -1, np.int64)
        places[target_features] = np.arange(len(target_features))
        values = self.value[np.arange(self.node_count), 0, 0]
        means, shares = np.zeros(len(grid)), np.empty(self.node_count)
        structure.add_partial_dependence(readonly(self._nodes), values, grid, places, shares, means)
        out += means

    def _require_impurities(self) -> None:
        """A regression tree grows at any scale of y, but float64 may not hold its impurities."""
        root, is_regression = self._nodes["impurity"][0], self.max_n_classes == 1
        if is_regression and self.node_count > 1 and not np.finfo(float).tiny <= root < np.inf:
            raise ValueError(
                f"The impurity of y {'underflows' if root < 1 else 'overflows'}, so its decrease is "
                "not known. Scale y, so that it is nearer to 1."
            )

    def _parents_and_depths(self) -> tuple[Ints, Ints]:
        parents, depths = np.zeros((2, self.node_count), np.int64)
        structure.find_parents(readonly(self._nodes), self.n_features, parents, depths)
        return parents, depths

    def __getstate__(self) -> dict[str, Any]:
        return {
            "_state_version": STATE_VERSION,
            "n_features": self.n_features,
            "n_classes": self.n_classes,
            "value": self.value,
            "category_counts": self._category_counts,
            "listed_starts": None if self._listed is None else self._listed[0],
            "listed_codes": None if self._listed is None else self._listed[1],
            **{name: np.ascontiguousarray(self._nodes[name]) for name in _FIELDS},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = without_version(state)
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
        self._listed, self._category_counts = None, state["category_counts"]
        if state["listed_starts"] is not None:
            starts = np.array(state["listed_starts"], np.int64)
            self._listed = starts, np.array(state["listed_codes"], np.uint32)
            bounds = np.concatenate([[0], starts, [len(self._listed[1])]])
            if starts.shape != (len(value) + 1,) or (np.diff(bounds) < 0).any():
                raise ValueError("This saved tree is damaged: its lists of categories do not fit.")
