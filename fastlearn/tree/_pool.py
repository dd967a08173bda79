"""Trees in a study: the pool is ranked once, and each replicate grows from its counts."""

import copy
import threading
from collections.abc import Sequence
from typing import Any

from sklearn.base import clone

from fastlearn._random import as_seed
from fastlearn._replicates import Pool, Replicate
from fastlearn._threads import Workers
from fastlearn.tree._builder import Grower
from fastlearn.tree._prediction import leaf_predictions
from fastlearn.tree._pruning import prune
from fastlearn.tree._ranking import rank_features
from fastlearn.tree._structure import Queries
from fastlearn.tree._training import Training
from fastlearn_kernels.arrays import Array


class PreparedTrees:
    """A `PreparedPool` for decision trees."""

    block_size = 1

    def __init__(self, settings: Sequence[Any], pool: Pool, workers: Workers) -> None:
        self._settings = settings
        checker = clone(settings[0])
        X = checker._check_features(pool.X, reset=True)
        self._queries = Queries(checker._check_features(pool.X_test, reset=False))
        self._trainings = [Training(each, X, pool.y, pool.sample_weight) for each in settings]
        self._outcomes = [pool.encode(classes) for classes in self._trainings[0].classes]
        self._features = rank_features(X, workers)
        self._scratch = threading.local()

    def predict(self, replicates: Sequence[Replicate]) -> list[list[Array]]:
        return [
            [self._predict(position, replicate) for position in range(len(self._settings))]
            for replicate in replicates
        ]

    def _predict(self, position: int, replicate: Replicate) -> Array:
        setting, training = self._settings[position], self._trainings[position]
        if getattr(self._scratch, "training", None) is not training:
            self._scratch.grower = Grower(training, self._features, len(replicate.counts))
            self._scratch.training = training
        grower = self._scratch.grower
        problem = training.problem(self._features, replicate.counts)
        # A clone would draw from its own copy of a RandomState.
        seed = as_seed(copy.deepcopy(replicate.random_state(setting.random_state)))
        grower.plant_root(problem, seed)
        grower.finish(problem)
        prune(grower.nodes, setting.ccp_alpha)
        return leaf_predictions(grower.values, self._queries.leaves(grower.nodes), self._outcomes)
