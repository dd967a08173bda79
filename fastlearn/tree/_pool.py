"""Trees in a study: the pool is ranked once, and each replicate grows from its counts."""

import copy

from sklearn.base import clone

from fastlearn._random import as_seed
from fastlearn.tree._builder import Grower
from fastlearn.tree._prediction import leaf_predictions
from fastlearn.tree._pruning import prune
from fastlearn.tree._ranking import rank_features
from fastlearn.tree._structure import Queries
from fastlearn.tree._training import Training


def prepare_trees(settings, pool, workers):
    checker = clone(settings[0])
    X = checker._check_features(pool.X, reset=True)
    queries = [checker._check_features(each, reset=False) for each in pool.queries]
    features = rank_features(X, workers)
    return [
        _Trees(each, [at], Training(each, X, pool.y, pool.sample_weight), features, queries, pool)
        for at, each in enumerate(settings)
    ]


class _Trees:
    block_size = 1

    def __init__(self, setting, positions, training, features, queries, pool):
        self.setting, self.positions, self.training, self.features, self.queries = (
            setting,
            positions,
            training,
            features,
            queries,
        )
        self.outcomes = [pool.encode(classes) for classes in training.classes]

    def fit(self, replicates):
        return [_Grown(self, each) for each in replicates]


class _Grown:
    def __init__(self, family, replicate):
        self.family = family
        self.grower = grower = Grower(family.training, family.features, len(replicate.counts))
        problem = family.training.problem(family.features, replicate.counts)
        grower.plant_root(
            problem, as_seed(copy.deepcopy(replicate.random_state(family.setting.random_state)))
        )
        grower.finish(problem)
        prune(grower.nodes, family.setting.ccp_alpha)

    def predict(self, rows):
        return [
            leaf_predictions(
                self.grower.values,
                Queries(rows.of(self.family.queries)).leaves(self.grower.nodes),
                self.family.outcomes,
            )
        ]
