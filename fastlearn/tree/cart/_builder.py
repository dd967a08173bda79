"""Grow finished trees from ranked features, for plain fits, ensembles and studies alike."""

import copy
import threading

import numpy as np

from fastlearn._parallel.threads import current_workers
from fastlearn.replicates import Replicate
from fastlearn.tree.cart._growth import Grower, ParallelGrower
from fastlearn.tree.cart._pruning import in_preorder, prune
from fastlearn.tree.cart._structure import Tree
from fastlearn.tree.cart._training import Training
from fastlearn_kernels.tree.layout import RankedFeatures

# Boosting on fewer cells than this gains nothing from threads.
THREADED_CELLS = 2**16


class TreeBuilder:
    """Grows one estimator's trees. Each tree is shared among the current workers."""

    def __init__(self, training: Training, features: RankedFeatures) -> None:
        self.training, self._features = training, features
        self._scratch = threading.local()

    def on(self, features: RankedFeatures) -> "TreeBuilder":
        """Return the builder of the same rows, with other values or with only some of the columns."""
        if len(features.columns) < len(self._features.columns):
            return TreeBuilder(self.training.with_features(len(features.columns)), features)
        twin = copy.copy(self)
        twin._features = features
        return twin

    def grow(self, replicate: Replicate, seed: int) -> Tree:
        training, workers = self.training, current_workers()
        if replicate.targets is not None:
            training = training.with_targets(replicate.targets)
        problem = training.problem(
            self._features, replicate.counts, replicate.weights, replicate.bag
        )
        growers = vars(self._scratch).setdefault("growers", [])
        while len(growers) < workers.n_threads:
            growers.append(Grower(training, self._features, len(replicate.counts)))
        for grower in growers:
            grower.use_targets(training, len(replicate.counts))
        grown = ParallelGrower(growers[: workers.n_threads], workers).grow(problem, seed)

        estimator = training.estimator
        prune(grown.nodes, estimator.ccp_alpha)
        if estimator.max_leaf_nodes is None or estimator.ccp_alpha > 0:
            grown = in_preorder(grown)
        else:
            # Like scikit-learn, best-first growth numbers the nodes as they were made.
            grown = grown.take(np.arange(len(grown.nodes)))
        listed = growers[0].list_categories(problem, grown)
        n_features = len(self._features.columns)
        return Tree(n_features, training.n_classes, grown.nodes, grown.values, listed)
