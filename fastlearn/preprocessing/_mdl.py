"""Fayyad and Irani's cut points: the tree builder's best cuts, while they pay for their description."""

import math
from collections.abc import Sequence

import numpy as np

from fastlearn._parallel.threads import Workers
from fastlearn.preprocessing._frequencies import Weighing, weight_per_row
from fastlearn.tree import DecisionTreeClassifier
from fastlearn.tree.cart._growth import Grower
from fastlearn.tree.cart._ranking import rank_features
from fastlearn.tree.cart._training import Training
from fastlearn_kernels.arrays import Array, Floats, Indices
from fastlearn_kernels.tree.layout import RankedFeatures

# Under this seed, the builder takes the lowest of equally good cuts.
_SEED = 0


class RankedColumns:
    """Columns that are ranked once, and then serve any weights of their rows."""

    def __init__(self, X: Array, columns: Sequence[int], labels: Indices, workers: Workers) -> None:
        self._labels = labels
        self._columns = workers.map(
            lambda at: (rank_features(X[:, at, None], Workers(1)), ~np.isnan(X[:, at])), columns
        )

    def cut_points(self, weighing: Weighing, workers: Workers) -> list[Floats]:
        weights = weighing.totals / weight_per_row(weighing.totals.sum(), weighing.n_weighted)
        stump = DecisionTreeClassifier(criterion="entropy", max_depth=1)
        training = Training(stump, weights[:, None], self._labels, weights)
        has_weight = weights > 0
        return workers.map(
            lambda column: _cut(training, column[0], column[1] & has_weight), self._columns
        )


def _cut(training: Training, features: RankedFeatures, is_present: Array) -> Floats:
    """Grow a stump on each interval in turn, so that none is searched below a refused cut."""
    if not is_present.any():
        return np.empty(0)
    problem = training.problem(features, is_present.astype(np.uint32))
    grower = Grower(training, features, len(is_present))
    cuts, intervals = [], [problem.samples]
    while intervals:
        interval = problem._replace(samples=intervals.pop())
        grower.plant_root(interval, _SEED)
        grower.finish(interval)
        nodes = grower.nodes
        if len(nodes) > 1 and _pays(nodes, np.count_nonzero(grower.values[:, 0], axis=1)):
            cuts.append(nodes["threshold"][0])
            # The builder has moved the left child's rows to the front.
            intervals += np.split(interval.samples, [nodes["n_node_samples"][1]])
    return np.sort(np.array(cuts, np.float64))


def _pays(stump: Array, n_classes: Array) -> bool:
    """Say whether a cut saves more bits than it costs. The nodes are the whole, left and right."""
    sizes, entropies = stump["weighted_n_node_samples"], stump["impurity"]
    signs = np.array([1, -1, -1])
    saved = signs @ (sizes * entropies)
    position = math.log2(max(sizes[0] - 1, 1))
    classes = math.log2(3 ** int(n_classes[0]) - 2) - signs @ (n_classes * entropies)
    return bool(saved > position + classes)
