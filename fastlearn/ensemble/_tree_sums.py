"""Predict with many trees at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastlearn._parallel.threads import Workers
from fastlearn.replicates._capabilities import shares_work
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from fastlearn.tree.cart._queries import Queries
from fastlearn.tree.cart._structure import Tree
from fastlearn_kernels.arrays import Floats, readonly

# Trees times rows under which a prediction is over before threads have started.
_THREADED_DESCENTS = 2**15


def mean_of_trees(trees: Sequence[Tree], X: Any, n_jobs: int | None) -> Floats:
    """Return the mean of the leaves that checked rows reach, as [row, output, class]."""
    shape = trees[0].value.shape[1:]
    # The kernels trust these, and users do assemble forests from the trees of others.
    for tree in trees:
        if tree.value.shape != (tree.node_count, *shape) or tree.n_features != X.shape[1]:
            raise ValueError("The trees of this ensemble differ in their features or classes.")
    values = [readonly(tree.value.reshape(tree.node_count, -1), np.float64) for tree in trees]
    with Workers(n_jobs, worthwhile=X.shape[0] * len(trees) >= _THREADED_DESCENTS) as workers:
        routes = [tree._kept_route for tree in trees]
        if not all(routes):
            routes = workers.map(Tree._route, trees)
        sums = Queries(X).sum_values(routes, values, workers)
    sums /= len(trees)
    return sums.reshape(-1, *shape)


def are_trees(members: Sequence[Any]) -> bool:
    """Say whether all members are our own trees, and read X alike."""
    return all(
        isinstance(each, DecisionTreeClassifier | DecisionTreeRegressor)
        and shares_work(each)  # which a subclass that may predict differently does not
        and each.categories_ is members[0].categories_
        for each in members
    )
