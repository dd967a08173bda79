"""Grow finished trees from ranked features, for plain fits, ensembles and studies alike."""

import threading

import numpy as np

from fastlearn._replicates import Replicate
from fastlearn._threads import Workers
from fastlearn.tree._builder import Crew, Grower
from fastlearn.tree._pruning import in_preorder, prune
from fastlearn.tree._structure import Tree
from fastlearn.tree._training import Training
from fastlearn_kernels.tree.layout import RankedFeatures

# A fit of fewer cells than this is over before threads have started.
THREADED_CELLS = 2**16


class Nursery:
    """Grows one estimator's trees. A call from outside the workers is shared among them."""

    def __init__(self, training: Training, features: RankedFeatures, workers: Workers) -> None:
        self.training, self._features, self._workers = training, features, workers
        self._scratch = threading.local()

    def grow(self, replicate: Replicate, seed: int) -> Tree:
        training, workers = self.training, self._workers.here()
        problem = training.problem(
            self._features, replicate.counts, replicate.weights, replicate.bag
        )
        growers = vars(self._scratch).setdefault("growers", [])
        while len(growers) < workers.n_threads:
            growers.append(Grower(training, self._features, len(replicate.counts)))
        grown = Crew(growers[: workers.n_threads], workers).grow(problem, seed)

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
